"""The occlusion boundary map (thesis 3.3.3, figure 3.9), from a clustering of the whole frame."""

import math

import numpy as np
from scipy.spatial import KDTree

from ..numerics.jit import kernel
from ..numerics.spectral import Graph, graph_from_edges
from ..params import Params
from ..scene import Scene
from ..trajectories.affinity import affinity
from ..trajectories.store import DEPTH
from .discontinuities import embed, fragment, merges
from .patch import Patch
from .random_walker import random_walk
from .regions import find_regions

_NEIGHBOUR_RANKS = [2, 3, 4, 5, 6, 8, 11, 16, 24, 40, 64]
_RANDOM_LINKS = 4


def occlusion_boundaries(scene: Scene, params: Params) -> np.ndarray:
    """A float32 map of the whole frame at a reduced size, 0 inside things.

    An outline takes the highest merge threshold at which its two sides are still apart.
    """
    picture, own = scene.picture, params.boundaries
    step = max(math.sqrt(picture.width * picture.height / own.samples), 1)
    patch = Patch.over((0, 0, picture.width, picture.height), step)
    boundaries = np.zeros((patch.height, patch.width), np.float32)
    whole = np.s_[: max(round(picture.height / step), 1), : max(round(picture.width / step), 1)]
    points, graph = frame_graph(scene, params)
    fragments = fragment(embed(graph, own.eigenvectors, params.embedding), points)
    sums, counts = fragments.borders()
    if len(sums) < 2:
        return boundaries[whole]
    parted_until = 1 - np.eye(len(sums), dtype=np.float32)
    for level, groups in merges(sums, counts):
        np.minimum(parted_until, level, out=parted_until, where=groups == groups[:, None])

    regions = find_regions(patch.colours(picture), params.superpixels)
    placed = fragments.labels >= 0
    columns, rows = ((points[placed] + 0.5) / step).astype(int).T
    homes = regions.labels[rows.clip(0, patch.height - 1), columns.clip(0, patch.width - 1)]
    votes = np.zeros((len(sums), len(regions.sizes)), np.float32)
    np.add.at(votes, (fragments.labels[placed], homes), 1)
    largest = np.argsort(-votes.sum(1), kind="stable")[: own.max_clusters]
    total, scale = votes[largest].sum(0), params.superpixels.boundary_scale
    seeds = votes[largest] / np.maximum(total, 1)
    potentials = [random_walk(regions, seed, total, scale, own.tolerance) for seed in seeds]
    # What no walker reaches goes to the largest cluster, which is the background as a rule.
    potentials[0] = potentials[0] + np.maximum(1 - np.sum(potentials, 0), 0)
    clusters = largest[np.argmax(potentials, 0)][regions.labels]
    boundaries[:, 1:] = parted_until[clusters[:, 1:], clusters[:, :-1]]
    boundaries[1:] = np.maximum(boundaries[1:], parted_until[clusters[1:], clusters[:-1]])
    return boundaries[whole]


def frame_graph(scene: Scene, params: Params) -> tuple[np.ndarray, Graph]:
    """The points of the trajectories that have a velocity, and their affinities (equation 3.4).

    The tracker keeps affinities only near people, and a request for boundaries must not change
    them. These come from the ring, between neighbours at every scale.
    """
    store, history = scene.trajectories, scene.history
    span = max(history.frames_within(params.affinity.velocity_span), 1)
    slots = store.living()
    slots = slots[store.age[slots] >= min(span, max(store.age[slots].max(initial=0), 1))]
    points, count = store.positions()[slots], len(slots)
    near = KDTree(points).query(points, _NEIGHBOUR_RANKS)[1]
    far = np.random.default_rng(0).integers(max(count, 1), size=(count, _RANDOM_LINKS))
    partners = np.hstack([near, far])
    first, column = np.nonzero((partners < count) & (partners != np.arange(count)[:, None]))
    second = partners[first, column]
    weights = _affinities(
        slots[first], slots[second], store.ring, history.motion_times, history.tick, store.age,
        span, history.frames_within(params.boundaries.span), scene.picture.height / 5,
        params.boundaries.sigma_factor * params.affinity.sigma,
    )  # fmt: skip
    return points, graph_from_edges(count, np.ascontiguousarray(first), second, weights)


@kernel
def _affinities(
    first: np.ndarray, second: np.ndarray, ring: np.ndarray, times: np.ndarray, tick: int,
    age: np.ndarray, span: int, reach: int, unit: float, sigma: float,
) -> np.ndarray:  # fmt: skip
    weights = np.empty(len(first), np.float32)
    for edge in range(len(first)):
        i, j = first[edge], second[edge]
        shared = min(age[i], age[j], max(reach, 1))
        lag, distance, speed = min(span, shared), 0.0, 0.0
        for back in range(0, shared - lag + 1, lag):
            now, then = (tick - back) % DEPTH, (tick - back - lag) % DEPTH
            dx, dy = ring[now, i, 0] - ring[now, j, 0], ring[now, i, 1] - ring[now, j, 1]
            du = dx - ring[then, i, 0] + ring[then, j, 0]
            dv = dy - ring[then, i, 1] + ring[then, j, 1]
            distance = max(distance, dx * dx + dy * dy)
            speed = max(speed, (du * du + dv * dv) / max(times[now] - times[then], 1e-3) ** 2)
        weight = affinity(np.sqrt(distance) / unit, speed / unit**2, sigma)
        weights[edge] = weight if weight > 1e-3 else 0
    return weights
