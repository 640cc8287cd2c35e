"""Which detection continues which track, and which young track is an older one come back.

This is where identities are decided: a logistic model scores each pair, and the Hungarian
method picks the pairs. The numbers inside features only shape them for the fitted weights.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..geometry import centres, covered, iou, sizes
from ..params.identity import MatchingParams
from ..probe import Features
from .measurements import Measurements
from .table import TrackTable

_IMPOSSIBLE = -1e3
_NEAR = 12.0
"""The surprise of a place beyond which a pair is out of the question."""


class Matches(NamedTuple):
    detections: np.ndarray
    tracks: np.ndarray
    sure: np.ndarray
    """Each pair's share of the odds in its row and column: a soft double threshold (4.3.2)."""
    new: np.ndarray
    """The unmatched detections."""
    missed: np.ndarray
    """The unmatched tracks."""


def match(logits: np.ndarray, allowed: np.ndarray, params: MatchingParams) -> Matches:
    """The (detections, tracks) pairs with the greatest sum of logits above the least."""
    logits = np.where(allowed, logits, _IMPOSSIBLE)
    found, tracks = linear_sum_assignment(np.maximum(logits - params.min_link, 0), maximize=True)
    kept = logits[found, tracks] > params.min_link
    found, tracks = found[kept], tracks[kept]
    odds = np.exp(np.minimum(logits, 30))
    own = odds[found, tracks]
    sure = own / (odds[found].sum(1) + odds[:, tracks].sum(0) - own + np.exp(params.min_link))
    new, missed = (
        np.delete(np.arange(n), used) for n, used in zip(logits.shape, (found, tracks), strict=True)
    )
    return Matches(found, tracks, sure, new, missed)


def double_threshold(
    scores: np.ndarray, least: float, margin: float
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that score above `least`, and `margin` above all rivals in their row and column."""
    if not scores.size:
        return np.empty(0, np.intp), np.empty(0, np.intp)
    rows = np.arange(len(scores))
    columns = scores.argmax(1)
    best = scores[rows, columns]
    close = best - margin
    alone = ((scores > close[:, None]).sum(1) == 1) & ((scores[:, columns] > close).sum(0) == 1)
    kept = alone & (best > least)
    return rows[kept], columns[kept]


def allow_leaps(
    table: TrackTable, found: Measurements, logits: np.ndarray, features: Features
) -> tuple[np.ndarray, np.ndarray]:
    """Someone who leaps is far from where any walker would be: match them if nothing else fits."""
    rows, params = table.rows, table.params.matching
    leaps = (found.logits[:, None] > params.sure) & (features["overlap"] > params.leap[0])
    leaps &= (features["distance"] < params.leap[1]) & (logits < params.min_link)
    leaps &= table.scores.reported[rows] & ~table.seen.missing[rows]
    return np.where(leaps, params.min_link + 0.1 * features["overlap"], logits), leaps


def _surprise(error: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    """The negative log-density of Student's t with four degrees of freedom, less its constant."""
    return 2.5 * np.log1p(error**2 / (4 * variance))


def placement(
    expected: np.ndarray, variances: np.ndarray, found: np.ndarray, noise: np.ndarray
) -> dict[str, np.ndarray]:
    """How far boxes are from where they were expected, given the variances of their edges."""
    size, found_size = sizes(expected), sizes(found)
    both = variances + noise
    across, down = (both[..., 0] + both[..., 2]) / 2, both[..., 1]
    height = size[..., 1]
    return {
        "across": _surprise(centres(found)[..., 0] - centres(expected)[..., 0], across),
        "top": _surprise(found[..., 1] - expected[..., 1], down),
        "bottom": _surprise(found[..., 3] - expected[..., 3], both[..., 3]),
        "height": _surprise(np.log(found_size[..., 1] / height), 0.01),
        "width": _surprise(np.log(found_size[..., 0] / size[..., 0]), 0.05),
        "spread": 0.5 * np.log(across * down / (0.06 * height) ** 4),
    }


def link_features(
    table: TrackTable,
    boxes: np.ndarray,
    found: Measurements,
    held: np.ndarray,
    contained: np.ndarray,
) -> dict[str, np.ndarray]:
    """(detections, rows) features; `boxes` are the rows' on the frame that the detector saw."""
    rows, seen, time = table.rows, table.seen, table.history.time_of(found.tick)
    variances, logits = table.filter.edge_variances(rows), found.logits[:, None]
    features = placement(boxes, variances, found.boxes[:, None], found.noise[:, None])
    features["short"] = features["height"] * found.cut_off[:, 1::2].max(1, keepdims=True)
    overlap, distance = iou(found.boxes, boxes), table.appearance.distances(found.histograms, rows)
    near = features["across"] + features["top"] < _NEAR
    rivals = np.where(near, distance, 0.3)
    inside = covered(found.boxes, boxes)
    return features | {
        "inside": inside,
        "around": covered(boxes, found.boxes).T,
        "overlap_lead": overlap - overlap.max(1, keepdims=True, initial=0),
        "overlap_rank": overlap - overlap.max(0, keepdims=True, initial=0),
        "distance_lead": np.clip(distance - rivals.min(1, keepdims=True, initial=0.3), 0, 0.3),
        "distance_rank": np.clip(distance - rivals.min(0, keepdims=True, initial=0.3), 0, 0.3),
        "cut_off": found.cut_off.mean(1, keepdims=True),
        "missing": seen.missing[rows],
        "hit_rate": seen.hit_rate[rows],
        "overlap": overlap,
        "manoeuvre": table.filter.manoeuvre[rows] * overlap * (logits > 0),
        "distance": distance,
        "changed": np.maximum(distance - table.appearance.usual_distance[rows] - 0.05, 0),
        "held": np.sqrt(held[:, rows]),
        "held_by_others": held.sum(1, keepdims=True) - held[:, rows],
        "contained": contained[:, rows],
        "left_behind": table.scores.support[rows] * (1 - contained[:, rows]),
        "logit": np.minimum(logits, 3),
        "quality": seen.quality[rows],
        "mismatch": np.abs(np.minimum(logits, 4) - seen.quality[rows]),
        "public": table.life.public(rows),
        "seniority": np.log1p(np.clip(time - table.start_time[rows], 0, 8)),
        "hidden": 1 - table.depth.visible[rows],
        "score": table.scores.score[rows],
        "hits": np.log1p(np.minimum(seen.hits[rows], 12)),
        "candidate": seen.hits[rows] == 0,
        "misses": np.log1p(seen.misses[rows]),
        "absence": np.log1p(np.maximum(time - seen.detected[rows], 0)),
    }


def merge_features(table: TrackTable, young: np.ndarray, old: np.ndarray) -> dict[str, np.ndarray]:
    """(young, old) features for links across a full occlusion (thesis 4.4.2)."""
    state, seen = table.filter, table.seen
    features = placement(
        state.boxes[old], state.edge_variances(old),
        state.boxes[young, None], state.edge_variances(young)[:, None],
    )  # fmt: skip
    heights = sizes(state.boxes[young])[:, 1:]
    gap = table.start_time[young, None] - seen.detected[old]
    turn = np.linalg.norm(state.velocities[young, None] - state.velocities[old], axis=2) / heights
    return features | {
        "distance": table.appearance.distances(table.appearance.histograms[young], old),
        "velocity": _surprise(turn, 0.04),
        "hits": np.log1p(np.minimum(seen.hits[old], 5)),
        "quality": seen.quality[old],
        "absence": np.log1p(np.maximum(gap, 0)),
        "young_quality": seen.quality[young, None],
        "young_hits": np.log1p(seen.hits[young, None]),
        "overlap": iou(state.boxes[young], state.boxes[old]),
    }
