"""The objects within one foreground component: a steered cut, merged by its discontinuities."""

import numpy as np

from ...depth.stereo import NOISE
from ...numerics.spectral import Graph
from ...scene import Scene
from ..discontinuities import Fragments, embed, fragment, merge_below
from .topology import Topology

FEWEST_POINTS = 3
MOST_NODES = 160
"""Of one component's trajectories, the oldest so many are cut."""
EIGENVECTORS = (8, 16)
"""The second count is tried if the first leaves a repulsion inside a cluster."""
TOLERATED = 0.06
"""The share of a cluster's pairs that may repel: a point or two drift across any outline."""
REPELLED = 0.3
"""The share of the pairs between two clusters that keeps them apart."""
SMALLEST_SHARE = 0.12
"""Of a component's trajectories, what an object needs that only its motion sets apart."""
LIMB_REACH = 0.6
"""A second's relative travel, in sizes of the component, at which a border counts in full."""
BODY_DEPTH = 0.2
"""The relative difference in depth at which it does."""


def separate(
    scene: Scene, topology: Topology, slots: np.ndarray, size: float, threshold: float
) -> list[np.ndarray]:
    """Divide the slots of a component that is `size` pixels long, oldest first, into objects."""
    nodes = slots[:MOST_NODES]
    if len(nodes) < 2 * FEWEST_POINTS:
        return [slots]
    graph = topology.steer(scene.affinities.graph(nodes), nodes)
    points = scene.trajectories.positions()[nodes]
    fragments, repelling = clean_fragments(graph, points, topology.repulsions(nodes))
    if len(repelling) < 2:
        return [slots]
    sums, counts = fragments.borders()
    membership = fragments.membership()
    sums *= _lasting_difference(scene, nodes, membership, size)
    barred = repelling > REPELLED
    groups = merge_below(threshold, sums, counts, barred)
    objects = []
    for group in np.unique(groups):
        own = nodes[membership[groups == group].any(0)]
        fewest = 0 if barred[groups == group].any() else SMALLEST_SHARE * len(nodes)
        if len(own) >= max(fewest, FEWEST_POINTS):
            objects.append(own)
    return objects if len(objects) > 1 else [slots]


def clean_fragments(
    graph: Graph, points: np.ndarray, repelled: np.ndarray
) -> tuple[Fragments, np.ndarray]:
    """Reject clusters with a repulsion inside. Also gives the repelling share of each pair."""
    for most in EIGENVECTORS:
        fragments = fragment(embed(graph, most), points)
        membership = fragments.membership().astype(np.float32)
        sizes = membership.sum(1)
        shares = membership @ repelled.astype(np.float32) @ membership.T / np.outer(sizes, sizes)
        clean = shares.diagonal() <= TOLERATED
        if clean.all():
            return fragments, shares
    return fragments.without(~clean), shares[clean][:, clean]


def _lasting_difference(
    scene: Scene, nodes: np.ndarray, membership: np.ndarray, size: float
) -> np.ndarray:
    """Per pair of clusters, from 0 to 1: how far one has left the other, or lies behind it.

    A swinging limb moves unlike its body on every frame, but gets nowhere.
    """
    store = scene.trajectories
    reach = max(store.frames_within(1.0), 1)
    apart = np.zeros((len(membership),) * 2)
    for back in sorted({max(reach * quarter // 4, 1) for quarter in (1, 2, 3, 4)}):
        alive = membership & (store.age[nodes] >= back)
        travel = store.positions()[nodes] - store.positions(back)[nodes]
        means = alive @ travel / np.maximum(alive.sum(1, keepdims=True), 1)
        known = alive.sum(1) >= 2
        apart = np.where(
            known & known[:, None], np.linalg.norm(means - means[:, None], axis=2), apart
        )
    apart /= LIMB_REACH * size
    disparities = scene.affinities.disparity[nodes]
    if (measured := np.isfinite(disparities)).any():
        medians = np.array(
            [np.median(disparities[own]) if own.any() else np.nan for own in membership & measured]
        )
        gaps = abs(medians - medians[:, None]) - NOISE
        apart = np.fmax(apart, gaps / (BODY_DEPTH * np.maximum(medians, medians[:, None]) + 1e-6))
    return np.minimum(apart, 1)
