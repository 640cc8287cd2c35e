"""The objects within one foreground component: a steered cut, merged by its discontinuities."""

import numpy as np

from ...numerics.spectral import Graph
from ...params import Params
from ...scene import Scene
from ..discontinuities import Fragments, embed, fragment, merge_below
from .topology import Topology


def separate(
    scene: Scene, topology: Topology, slots: np.ndarray, size: float, threshold: float,
    params: Params,
) -> list[np.ndarray]:  # fmt: skip
    """Divide the slots of a component that is `size` pixels long, oldest first, into objects."""
    limits = params.objects
    nodes = slots[: limits.max_nodes]
    if len(nodes) < 2 * limits.min_points:
        return [slots]
    graph = topology.steer(scene.affinities.graph(nodes), nodes)
    points = scene.trajectories.positions()[nodes]
    fragments, repelling = clean_fragments(graph, points, topology.repulsions(nodes), params)
    if len(repelling) < 2:
        return [slots]
    sums, counts = fragments.borders()
    membership = fragments.membership()
    sums *= _lasting_difference(scene, nodes, membership, size, params)
    barred = repelling > limits.repelled
    groups = merge_below(threshold, sums, counts, barred)
    objects = []
    for group in np.unique(groups):
        own = nodes[membership[groups == group].any(0)]
        fewest = 0 if barred[groups == group].any() else limits.min_share * len(nodes)
        if len(own) >= max(fewest, limits.min_points):
            objects.append(own)
    return objects if len(objects) > 1 else [slots]


def clean_fragments(
    graph: Graph, points: np.ndarray, repelled: np.ndarray, params: Params
) -> tuple[Fragments, np.ndarray]:
    """Reject clusters with a repulsion inside. Also gives the repelling share of each pair."""
    for most in params.objects.eigenvectors:
        fragments = fragment(embed(graph, most, params.embedding), points)
        membership = fragments.membership().astype(np.float32)
        sizes = membership.sum(1)
        shares = membership @ repelled.astype(np.float32) @ membership.T / np.outer(sizes, sizes)
        clean = shares.diagonal() <= params.objects.tolerated
        if clean.all():
            return fragments, shares
    return fragments.without(~clean), shares[clean][:, clean]


def _lasting_difference(
    scene: Scene, nodes: np.ndarray, membership: np.ndarray, size: float, params: Params
) -> np.ndarray:
    """Per pair of clusters, from 0 to 1: how far one has left the other, or lies behind it.

    A swinging limb moves differently from its body on every frame, but does not leave it.
    """
    store = scene.trajectories
    reach = max(scene.history.frames_within(1.0), 1)
    apart = np.zeros((len(membership),) * 2)
    for back in sorted({max(reach * quarter // 4, 1) for quarter in (1, 2, 3, 4)}):
        alive = membership & (store.age[nodes] >= back)
        travel = store.positions()[nodes] - store.positions(back)[nodes]
        means = alive @ travel / np.maximum(alive.sum(1, keepdims=True), 1)
        known = alive.sum(1) >= 2
        apart = np.where(
            known & known[:, None], np.linalg.norm(means - means[:, None], axis=2), apart
        )
    apart /= params.objects.limb_reach * size
    disparities = scene.affinities.disparity[nodes]
    if (measured := np.isfinite(disparities)).any():
        medians = np.array(
            [np.median(disparities[own]) if own.any() else np.nan for own in membership & measured]
        )
        gaps = abs(medians - medians[:, None]) - params.stereo.noise
        full = params.objects.body_depth * np.maximum(medians, medians[:, None])
        apart = np.fmax(apart, gaps / (full + 1e-6))
    return np.minimum(apart, 1)
