"""Each frame's verdict on every track: its score, its visibility and whether it is reported."""

import numpy as np

from ..geometry import covered, iou, sizes
from ..probe import Features
from .foreground import FILL, KNOWN, Foreground
from .logistic import LogisticModels, probability
from .smoother import CARRIED, DETECTED, OCCLUDED, UNREPORTED
from .table import TrackTable


def score(
    table: TrackTable,
    models: LogisticModels,
    foreground: Foreground,
    apart: np.ndarray,
    allowed: np.ndarray,
) -> None:
    """`apart` marks the tracks that stereo sets apart; only `allowed` ones may be reported."""
    rows, seen, params = table.rows, table.seen, table.params.scoring
    features = report_features(table, foreground, apart)
    scores = probability(models.logits("report", features, table.subject(rows)))
    # A viewer notices most when someone large and in plain view has no box.
    heights = sizes(table.filter.boxes[rows])[:, 1] / table.history.size[1]
    plain = np.interp(heights, params.plain, (0, 1)) * np.maximum(1 - features["crowded"], 0)
    least = np.where(table.life.public(rows), params.keep, params.start)
    reported = scores > least * (1 - params.leniency * plain)
    backed = (seen.hits[rows] > 0) & (seen.misses[rows] < params.max_misses)
    backed |= table.pose.presence[rows] > params.vouched
    # What has never moved, and is only weakly a person, is a mannequin or a coat on a rail.
    travel, foreground_share, moving_share = params.still
    still = (table.scores.travel[rows] < travel) & (table.scores.moving_share[rows] < moving_share)
    still &= features["foreground"] < foreground_share
    scenery = still & (seen.weakness[rows] > params.scenery)
    table.scores.decide(
        rows,
        np.where(scenery, np.minimum(scores, params.scenery_score), scores),
        reported & backed & allowed & ~scenery,
    )


def report_features(table: TrackTable, foreground: Foreground, apart: np.ndarray) -> Features:
    rows, seen, scores, size = table.rows, table.seen, table.scores, table.history.size
    boxes, presence = table.filter.boxes[rows], table.pose.presence[rows]
    visible, support, hits = table.depth.visible[rows], scores.support[rows], seen.hits[rows]
    freshness = seen.detected[rows] + 1e-3 * seen.quality[rows]
    fresher = (freshness > freshness[:, None]) & scores.reported[rows]
    overlaps = (iou(boxes, boxes) - np.eye(len(rows))) * ~apart[:, None]
    overlaps[overlaps < 0.01] = 0
    senior = (hits > hits[:, None]) * scores.score[rows]
    ground, (width, height) = foreground.measure(boxes), sizes(boxes).T
    # Someone who has kept still for long is part of the background, and there all the same.
    unsure = np.maximum(seen.weakness[rows], seen.missing[rows])
    return {
        "quality": seen.quality[rows],
        "last_logit": seen.last_logit[rows],
        "best_logit": seen.best_logit[rows],
        "hits": np.log(0.3 + np.minimum(hits, 12)),
        "streak": np.log1p(np.minimum(seen.streak[rows], 8)),
        "hit_rate": seen.hit_rate[rows],
        "misses": np.log1p(2 * seen.misses[rows]),
        "missing": seen.missing[rows],
        "manoeuvre": table.filter.manoeuvre[rows],
        "absence": np.log1p(2 * np.maximum(table.history.time - seen.detected[rows], 0)),
        "unsearched": np.minimum(table.history.time - seen.searched[rows], 1.5),
        "coasted": np.log1p(2 * scores.coasted[rows]),
        "uncertainty": np.log(0.1 + table.filter.uncertainty(rows)),
        "support": support,
        "hidden": 1 - visible,
        "vanished": visible * (1 - support),
        "outside": 1 - covered(boxes, np.array([[0, 0, *size]]))[:, 0],
        "twin": np.maximum((overlaps * fresher).max(1, initial=0) - 0.3, 0),
        "junior": (overlaps * senior).max(1, initial=0),
        "crowded": np.minimum(np.sqrt(overlaps) @ np.sqrt(scores.score[rows]), 2),
        "contested": seen.contested[rows],
        "large": np.log(np.clip(np.maximum(width, height) / np.sqrt(size.prod()), 0.04, 0.5) / 0.2),
        "unmoved": np.exp(-scores.travel[rows] / 0.2) * np.minimum(hits / 4, 1),
        "foreground": ground[:, FILL],
        "weakness": seen.weakness[rows],
        "background": unsure * (ground[:, KNOWN] - ground[:, FILL]) ** 2,
        "candidate": hits == 0,
        "found_by_pose": (hits == 0) * np.maximum(presence, 0),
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
