"""Each frame's verdict on every track: its depth, its visibility and whether it is reported."""

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import covered, iou, sizes
from .depth import unhidden_shares
from .hindsight import CARRIED, DETECTED, OCCLUDED, UNREPORTED
from .odds import Features, log_odds, probability
from .table import TrackTable

START = (0.55, 0.8)
"""The probability of being right from which a box is reported: alone, and among others.

There a doubtful box costs an identity as well.
"""
START_NEARBY = 0.4
KEEP = (0.35, 0.45)
THRONG = (15, 25)
THRONG_CAUTION = 0.06
"""Added to both where there are so many people, since more of them have no track."""
OWN_DEPTH = 0.15
"""The relative difference in disparity from which two boxes are not of one person."""
MOST_MISSES = 4.0
"""Looks that find nobody in plain view, after which only the pose network can vouch for a box."""
SUPPORT_TIME = 0.3
LEAD_TIME = 1.0
LEAD_REACH = 0.08
"""Heights by which ended trajectories can move a figure's feet in the depth order."""
PRESENCE_TIME = 2.0
LEAST_DOUBT = 0.35
CANDIDATE_TRIAL = 0.2
"""Seconds within which the pose network must find someone in a candidate's box."""


def review(
    table: TrackTable, picture: ImagePyramid, time: float, step: float, nearness: np.ndarray
) -> None:
    """Order the rows by depth and score them. `nearness` is each row's disparity, or NaN."""
    rows, state = table.rows, table.filter
    table.support[rows] += (state.support[rows] - table.support[rows]) * -np.expm1(
        -step / SUPPORT_TIME
    )
    table.coasted[rows] += step * (1 - state.support[rows])
    table.lead[rows] *= np.exp(-step / LEAD_TIME)
    table.presence[rows] *= np.exp(-step / PRESENCE_TIME)

    boxes = state.boxes[rows]
    feet = boxes[:, 3] + LEAD_REACH * sizes(boxes)[:, 1] * np.tanh(table.lead[rows] / 10)
    order = np.argsort(-feet, kind="stable")
    nearness = nearness[rows]
    measured = ~np.isnan(nearness[order])
    order[measured] = order[measured][np.argsort(-nearness[order[measured]], kind="stable")]
    rows = table.rows = rows[order]
    table.unhidden[rows] = unhidden_shares(
        rows, state.boxes, table.shapes, table.reported, picture.width, picture.height
    )
    features = report_features(table, picture, time)
    table.score[rows] = probability(log_odds("report", features))
    crowded = features["crowded"] * ~_at_own_depth(boxes[order], nearness[order])
    table.reported[rows] = table.score[rows] > _thresholds(table, crowded, picture)
    backed = (table.hits[rows] > 0) & (table.misses[rows] < MOST_MISSES)
    table.reported[rows] &= backed | (table.presence[rows] > 0.2)


def _at_own_depth(boxes: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """Which boxes a stereo pair sets apart from all that they overlap."""
    if np.isnan(nearness).all():
        return np.zeros(len(boxes), bool)
    apart = np.abs(nearness - nearness[:, None]) > OWN_DEPTH * nearness
    return (apart | (iou(boxes, boxes) == 0) | np.eye(len(boxes), dtype=bool)).all(1)


def _thresholds(table: TrackTable, crowded: np.ndarray, picture: ImagePyramid) -> np.ndarray:
    rows = table.rows
    start, keep = np.interp(crowded, (0, 1), START), np.interp(crowded, (1, 2), KEEP)
    # Whoever fills the picture matters most, and has few rivals to be mistaken for.
    nearby = np.interp(sizes(table.filter.boxes[rows])[:, 1] / picture.height, (0.4, 0.7), (0, 1))
    start += nearby * (START_NEARBY - start)
    throng = np.interp(np.count_nonzero(table.score[rows] > 0.5), THRONG, (0, THRONG_CAUTION))
    return np.where(table.reported[rows], keep, start) + throng * np.minimum(crowded, 1)


def report_features(table: TrackTable, picture: ImagePyramid, time: float) -> Features:
    rows = table.rows
    boxes = table.filter.boxes[rows]
    unhidden, support, hits = table.unhidden[rows], table.support[rows], table.hits[rows]
    standing = table.detected[rows] + 1e-3 * table.quality[rows]
    fresher = (standing > standing[:, None]) & table.reported[rows]
    overlaps = iou(boxes, boxes) - np.eye(len(rows))
    overlaps[overlaps < 0.01] = 0
    return {
        "quality": table.quality[rows],
        "last_odds": table.last_odds[rows],
        "hits": np.log(0.3 + np.minimum(hits, 6)),
        "misses": np.log1p(2 * table.misses[rows]),
        "missing": table.missing[rows],
        "agile": table.filter.agility[rows] * table.missing[rows],
        "absence": np.log1p(np.maximum(time - table.detected[rows], 0)),
        "coasted": np.log1p(2 * table.coasted[rows]),
        "uncertainty": np.log(0.15 + table.filter.uncertainty(rows)),
        "support": support,
        "hidden": 1 - unhidden,
        "vanished": unhidden * (1 - support),
        "outside": 1 - covered(boxes, np.array([[0, 0, picture.width, picture.height]]))[:, 0],
        "twin": np.maximum((overlaps * fresher).max(1, initial=0) - 0.3, 0),
        "crowded": np.minimum(np.sqrt(overlaps) @ np.sqrt(table.score[rows]), 2),
        "contested": table.contested[rows],
        "candidate": hits == 0,
        "found_by_pose": (hits == 0) * table.presence[rows],
        "present": np.maximum(table.presence[rows], 0),
        "absent": np.maximum(-table.presence[rows], 0),
    }


def visibilities(table: TrackTable) -> np.ndarray:
    """A figure whose trajectories have ended is hidden, even if no track is in front of it."""
    rows = table.rows
    return table.unhidden[rows] * np.where(
        table.missing[rows], np.minimum(1, 1.5 * table.support[rows]), 1
    )


def doubts(table: TrackTable, time: float) -> np.ndarray:
    """How much each track would gain from a look by the pose network."""
    rows = table.rows
    undecided = 4 * table.score[rows] * (1 - table.score[rows])
    doubt = np.maximum(undecided * np.minimum(3 * table.coasted[rows] + 0.3, 1) - LEAST_DOUBT, 0)
    promising = (time - table.born[rows] < CANDIDATE_TRIAL) | (table.presence[rows] > 0)
    doubt = np.where(table.hits[rows] == 0, 0.5 * promising, doubt)
    return doubt * (table.unhidden[rows] > 0.5) * np.clip(1 + 3 * table.presence[rows], 0, 1)


def states(table: TrackTable, detected: np.ndarray) -> np.ndarray:
    rows = table.rows
    codes = np.where(visibilities(table) < 0.3, OCCLUDED, CARRIED)
    return np.where(table.reported[rows], np.where(detected, DETECTED, codes), UNREPORTED)
