"""Segments that may be a limb: a steered cut of regions by their motion (6.3.1 to 6.3.3)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...numerics.spectral import Graph, associations, graph_from_edges
from ...params import Params
from ...params.pose import LimbProposalParams
from ...segment.regions import Regions
from ...steering.repulsion import steer
from ..mrf.segmentability import embedding_affinities

_ROUNDS = 5


class LimbWindow(NamedTuple):
    """What is known of the square round a limb's root. Images are (side, side)."""

    regions: Regions
    flow: np.ndarray
    """Complex."""
    torso: np.ndarray
    """M of equation 6.1."""
    out_of_reach: np.ndarray
    """U of equation 6.1."""
    points: np.ndarray
    """The flat pixel index of each point trajectory."""
    affinities: Graph
    """Among those."""


def limb_segments(window: LimbWindow, params: Params) -> Iterator[np.ndarray]:
    """Masks of the clusters that are neither torso nor ground, and that move by themselves."""
    for threshold in params.limb_proposals.boundaries:
        labels = _region_map(window.regions, threshold)
        sides = _sides(window, labels)
        given = set()
        for _ in range(_ROUNDS):
            count = len(sides)
            first, second = _touching(labels, count)
            weights = region_affinities(window, labels, first, second, params.limb_proposals)
            graph = graph_from_edges(count, first, second, weights.astype(np.float32))
            graph = steer(graph, np.zeros((count, 1), np.intp), sides[:, None].copy(), 0.0)  # 6.2
            merged, sides = merge_regions(graph, sides, params)
            inside, degree = associations(graph, merged, len(sides))
            labels = merged[labels]
            # The added 1 lets a region with no links at all pass.
            closed = inside + 1 >= params.limb_proposals.min_association * (degree + 1)
            for cluster in np.flatnonzero((sides == 0) & closed):
                mask = labels == cluster
                if (key := mask.tobytes()) not in given:
                    given.add(key)
                    yield mask
            if len(sides) == count:
                break


def merge_regions(graph: Graph, sides: np.ndarray, params: Params) -> tuple[np.ndarray, np.ndarray]:
    """One round of merges, nearest in the embedding first, that never joins figure and ground.

    Returns each region's cluster, and the clusters' sides.
    """
    count, sides = len(sides), sides.copy()
    first, second = np.repeat(np.arange(count), np.diff(graph.starts)), graph.neighbours
    strong = (first < second) & (graph.weights >= params.limb_proposals.min_affinity)
    first, second = first[strong], second[strong]
    closeness = embedding_affinities(graph, params.segmentability.eigenvectors)[first, second]
    cluster, half = np.arange(count), (len(first) + 1) // 2
    for edge in np.argsort(-closeness * graph.weights[strong], kind="stable")[:half]:
        a, b = cluster[first[edge]], cluster[second[edge]]
        if sides[a] * sides[b] >= 0:
            cluster[cluster == b], sides[a] = a, sides[a] or sides[b]
    kept, cluster = np.unique(cluster, return_inverse=True)
    return cluster, sides[kept]


def region_affinities(
    window: LimbWindow, labels: np.ndarray, first: np.ndarray, second: np.ndarray,
    params: LimbProposalParams,
) -> np.ndarray:  # fmt: skip
    """A_R for these pairs: from trajectories where both are well covered, else from affine flow."""
    count, flat = labels.max() + 1, labels.ravel()
    rows, columns = np.indices(labels.shape).reshape(2, -1)
    basis = np.stack([columns, rows, np.ones(len(flat))], axis=1)

    def sums(values: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(flat, column, count) for column in values.T], axis=1)

    moments = sums((basis[:, :, None] * basis[:, None]).reshape(-1, 9)).reshape(count, 3, 3)
    flow = window.flow.reshape(-1, 1)
    targets = sums(basis * flow.real) + 1j * sums(basis * flow.imag)
    sizes = moments[:, 2, 2]
    stiff = moments + np.diag([8.0, 8.0, 0.0]) * sizes[:, None, None] + 1e-9 * np.eye(3)
    models = np.linalg.solve(stiff, targets[..., None])[..., 0]
    # The models' root mean square difference over both regions follows from the moments.
    gap, both = models[first] - models[second], moments[first] + moments[second]
    square = np.einsum("ei,eij,ej->e", gap.conjugate(), both, gap).real / both[:, 2, 2]
    by_flow = np.exp(-np.sqrt(square.clip(0)) / params.motion_sigma)

    homes = flat[window.points]
    starts, neighbours, weights = window.affinities
    pairs = np.repeat(homes, np.diff(starts)) * count + homes[neighbours]
    wanted = first * count + second
    total, links = (np.bincount(pairs, w, count**2)[wanted] for w in (weights, None))
    covered = np.bincount(homes, minlength=count) > params.coverage * sizes
    by_points = covered[first] & covered[second] & (links > 0)
    return np.where(by_points, total / np.maximum(links, 1), by_flow)


def _region_map(regions: Regions, threshold: float) -> np.ndarray:
    top = np.arange(len(regions.parents))
    for node in top[::-1].tolist():
        parent = regions.parents[node]
        if parent >= 0 and regions.levels[parent] < threshold:
            top[node] = top[parent]
    return np.unique(top[regions.labels], return_inverse=True)[1].reshape(regions.labels.shape)


def _sides(window: LimbWindow, labels: np.ndarray) -> np.ndarray:
    """Equation 6.1: 1 for a region on the torso, -1 for one on the ground, and otherwise 0."""
    flat = labels.ravel()
    torso, beyond = (
        np.bincount(flat, mask.ravel()) / np.bincount(flat)
        for mask in (window.torso, window.out_of_reach)
    )
    return (torso > 0.9).astype(np.int8) - (beyond > 0.5).astype(np.int8)


def _touching(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    touch = np.zeros((count, count), bool)
    touch[labels[:, 1:], labels[:, :-1]] = touch[labels[1:], labels[:-1]] = True
    first, second = np.nonzero(np.triu(touch | touch.T, 1))
    return np.ascontiguousarray(first), np.ascontiguousarray(second)
