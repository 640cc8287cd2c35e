"""Each frame's verdict on every track: its score, its visibility and whether it is reported."""

import numpy as np

from ..geometry import covered, iou, sizes
from ..probe import Features
from .logistic import LogisticModels, probability
from .smoother import CARRIED, DETECTED, OCCLUDED, UNREPORTED
from .table import TrackTable


def score(
    table: TrackTable, models: LogisticModels, apart: np.ndarray, allowed: np.ndarray
) -> None:
    """`apart` marks the tracks that stereo sets apart; only `allowed` ones may be reported."""
    rows, params, features = table.rows, table.params.scoring, report_features(table)
    scores = probability(models.logits("report", features, table.subject(rows)))
    reported = scores > _thresholds(table, scores, features["crowded"] * ~apart)
    backed = (table.seen.hits[rows] > 0) & (table.seen.misses[rows] < params.max_misses)
    backed |= table.pose.presence[rows] > params.vouched
    table.scores.decide(rows, scores, reported & backed & allowed)


def _thresholds(table: TrackTable, scores: np.ndarray, crowded: np.ndarray) -> np.ndarray:
    rows, params = table.rows, table.params.scoring
    # Among others, a doubtful box costs an identity as well.
    start, keep = np.interp(crowded, (0, 1), params.start), np.interp(crowded, (1, 2), params.keep)
    # Whoever fills the picture matters most, and has few rivals to be mistaken for.
    heights = sizes(table.filter.boxes[rows])[:, 1] / table.history.size[1]
    start += np.interp(heights, params.nearby, (0, 1)) * (params.start_nearby - start)
    throng = np.interp(np.count_nonzero(scores > 0.5), params.throng, (0, params.throng_caution))
    return np.where(table.scores.reported[rows], keep, start) + throng * np.minimum(crowded, 1)


def report_features(table: TrackTable) -> Features:
    rows, seen, scores, presence = (
        table.rows,
        table.seen,
        table.scores,
        table.pose.presence[table.rows],
    )
    boxes = table.filter.boxes[rows]
    visible, support, hits = table.depth.visible[rows], scores.support[rows], seen.hits[rows]
    freshness = seen.detected[rows] + 1e-3 * seen.quality[rows]
    fresher = (freshness > freshness[:, None]) & scores.reported[rows]
    overlaps = iou(boxes, boxes) - np.eye(len(rows))
    overlaps[overlaps < 0.01] = 0
    return {
        "quality": seen.quality[rows],
        "last_logit": seen.last_logit[rows],
        "hits": np.log(0.3 + np.minimum(hits, 6)),
        "misses": np.log1p(2 * seen.misses[rows]),
        "missing": seen.missing[rows],
        "manoeuvre": table.filter.manoeuvre[rows] * seen.missing[rows],
        "absence": np.log1p(np.maximum(table.history.time - seen.detected[rows], 0)),
        "coasted": np.log1p(2 * scores.coasted[rows]),
        "uncertainty": np.log(0.15 + table.filter.uncertainty(rows)),
        "support": support,
        "hidden": 1 - visible,
        "vanished": visible * (1 - support),
        "outside": 1 - covered(boxes, np.array([[0, 0, *table.history.size]]))[:, 0],
        "twin": np.maximum((overlaps * fresher).max(1, initial=0) - 0.3, 0),
        "crowded": np.minimum(np.sqrt(overlaps) @ np.sqrt(scores.score[rows]), 2),
        "contested": seen.contested[rows],
        "candidate": hits == 0,
        "found_by_pose": (hits == 0) * presence,
        "present": np.maximum(presence, 0),
        "absent": np.maximum(-presence, 0),
    }


def visibilities(table: TrackTable) -> np.ndarray:
    """A figure whose trajectories have ended is hidden, even if no track is in front of it."""
    rows = table.rows
    supported = np.minimum(1, table.params.scoring.support_visibility * table.scores.support[rows])
    return table.depth.visible[rows] * np.where(table.seen.missing[rows], supported, 1)


def doubts(table: TrackTable) -> np.ndarray:
    """How much each track would gain from a run of the pose network."""
    rows, params = table.rows, table.params.scoring
    scores, presence = table.scores.score[rows], table.pose.presence[rows]
    at_once, rate, least = params.doubt
    stale = np.minimum(rate * table.scores.coasted[rows] + at_once, 1)
    doubt = np.maximum(4 * scores * (1 - scores) * stale - least, 0)
    on_trial = table.history.time - table.start_time[rows] < table.params.candidate.trial
    doubt = np.where(table.seen.hits[rows] == 0, 0.5 * (on_trial | (presence > 0)), doubt)
    return (
        doubt
        * (table.depth.visible[rows] > 0.5)
        * np.clip(1 + params.absent_doubt * presence, 0, 1)
    )


def states(table: TrackTable, detected: np.ndarray) -> np.ndarray:
    codes = np.where(visibilities(table) < table.params.scoring.occluded, OCCLUDED, CARRIED)
    codes = np.where(detected, DETECTED, codes)
    return np.where(table.scores.reported[table.rows], codes, UNREPORTED)
