"""Re-rank limb candidates by how well motion separates them from their surroundings (5.3.5)."""

import numpy as np
from scipy.special import expit

from ...numerics.spectral import Graph, eigenvectors
from ...params.pose import SegmentabilityParams
from ...probe import Probe, Subject
from ...scene import Scene
from ..skeleton import COUNT, HALF_WIDTHS, LIMBS, as_pairs, as_points, from_segments
from .weights import PART_WEIGHTS

INNER, OUTER = LIMBS[:, :2].ravel(), LIMBS[:, 1:].ravel()
"""The two joints of each of the eight parts."""


def discard_unlikely(
    scene: Scene, params: SegmentabilityParams, probe: Probe, torso: float, points: np.ndarray,
    marginals: np.ndarray, votes: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Which of the (17, candidates) to drop: those whose best part has a low confidence."""
    features = part_features(scene, torso, points, marginals, votes, params)
    ends = np.stack(np.broadcast_arrays(points[INNER, :, None], points[OUTER, None]), axis=-1)
    probe.judged("part", features, Subject(scene.frame.index, as_pairs(ends), scene.history))
    parts = expit(sum(PART_WEIGHTS[name] * values for name, values in features.items()))
    confidence = np.zeros(points.shape)
    np.maximum.at(confidence, INNER, parts.max(axis=2))
    np.maximum.at(confidence, OUTER, parts.max(axis=1))
    return confidence < params.kept_share * confidence.max(axis=1).reshape(COUNT, 1)


def part_features(
    scene: Scene, torso: float, points: np.ndarray, marginals: np.ndarray, votes: np.ndarray,
    params: SegmentabilityParams,
) -> dict[str, np.ndarray]:  # fmt: skip
    """Each is (8 parts, inner candidates, outer candidates)."""
    starts, ends = points[INNER, :, None], points[OUTER, None, :]
    slots = scene.trajectories.living()
    places = as_points(scene.trajectories.positions())[slots]
    gaps = np.abs(places - points[[5, 6, 11, 12]].mean())
    count = min(params.max_points, np.count_nonzero(gaps < params.reach * torso))
    near, (part, inner, outer) = np.argsort(gaps, kind="stable")[:count], params.bands
    widths = torso * HALF_WIDTHS.reshape(-1, 1, 1, 1)
    distances = from_segments(places[near], starts[..., None], ends[..., None]) / widths
    score = segmentability(
        embedding_affinities(scene.affinities.graph(slots[near]), params.eigenvectors),
        distances < part,
        (distances > inner) & (distances < outer),
    )

    def pairs(values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        return combine(values[INNER, :, None], values[OUTER, None, :])

    def normalised(values: np.ndarray) -> np.ndarray:
        return values / (values.max(axis=(1, 2), keepdims=True) + 1e-9)

    likely = np.exp(marginals - marginals.max(axis=1, keepdims=True))
    # The sine stands in for the thesis's tangent, which has no bound.
    angle = np.abs(np.cos(np.angle(ends - points[np.repeat(LIMBS[:, 0], 2), :, None])))
    return {
        "bias": np.ones_like(score),
        "segmentability": normalised(score),
        "max_marginal": normalised(pairs(likely, np.minimum)),
        "angle": angle,
        "votes": pairs(np.exp(votes), np.add),
    }


def segmentability(affinities: np.ndarray, figure: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Equation 5.19, for (..., n) masks over the trajectories."""
    links = figure @ affinities
    inside, across = (links * figure).sum(axis=-1), (links * ground).sum(axis=-1)
    return inside / (inside + across + 1e-9)


def embedding_affinities(graph: Graph, most: int) -> np.ndarray:
    """Equations 5.11 and 5.12, dense and from 0 to 1."""
    size = len(graph.starts) - 1
    if size < 2 or not len(graph.weights):
        return np.eye(size)
    values, vectors = eigenvectors(graph, min(most, size), np.full(size, -1, np.intp), 2)
    products = (vectors * values.clip(0)) @ vectors.T
    nodes = np.repeat(np.arange(size), np.diff(graph.starts))
    strongest = np.full(size, 1e-9)
    np.maximum.at(strongest, nodes, products[nodes, graph.neighbours])
    return (products / np.maximum.outer(strongest, strongest)).clip(0, 1)
