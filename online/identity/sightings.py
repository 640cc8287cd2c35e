"""One run of a detector, made ready for linking: calibrated, described and completed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..depth.ground_plane import GroundPlane
from ..geometry import centres, covered, iou, sizes
from ..steering.shapes import OBJECT, PERSON
from ..types import Detections
from .appearance import Thumbnail, describe
from .calibration import Calibration, floor_odds
from .odds import Features, log_odds

LEAST_ODDS = -4.5
EDGE_NOISE = (0.035, 0.026, 0.035, 0.037)
"""Heights by which a good detection's edges are off."""
DOUBT_NOISE = 1.2
"""By how much more a doubtful one's are."""
PIXEL_NOISE = 1.0
CUT_OFF_NOISE = 0.25
"""Heights that may be missing beyond an edge that is cut off."""
ASPECT = 0.375
"""Width over height of a walking person's box."""
ASPECT_PULL = 0.5
"""How far a box is drawn towards that shape; `SIDE_PULL`, where a side is cut off."""
SIDE_PULL = 0.7
WIDEST = 0.46
"""A wider box whose lower edge is cut off lacks its legs."""
LEGS_PULL = 0.7
_BORDER = 0.01
_TILE_EDGE = 0.015
_MOST_SIGHTINGS = 300


@dataclass(frozen=True, slots=True, eq=False)
class Sightings:
    """Arrays have one row per detection, best first. Boxes are in working pixels."""

    boxes: np.ndarray
    labels: np.ndarray
    odds: np.ndarray
    """The log-odds that the box is on an object that no better box is on."""
    noise: np.ndarray
    """(n, 4): the variance of each edge."""
    cut_off: np.ndarray
    """(n, 4), 0 to 1: whether the object may go on past that edge, out of sight."""
    shapes: np.ndarray
    looks: np.ndarray


class Sighter:
    """Learns the detector's scores and the scene's perspective as it goes."""

    def __init__(self) -> None:
        self.perspective = GroundPlane()
        self._calibration = Calibration()

    def sight(
        self,
        detections: Detections,
        scale: float,
        size: np.ndarray,
        thumbnail: Thumbnail | None,
        plausible: Callable[[np.ndarray], np.ndarray],
    ) -> Sightings:
        """`scale` gives working pixels, and `plausible` says which boxes could be a person's."""
        scores = np.asarray(detections.scores, float)
        boxes = np.asarray(detections.boxes, float).reshape(-1, 4) * scale
        names = ["person"] * len(boxes) if detections.labels is None else detections.labels
        labels = np.array(names, object)
        whole = np.array([0, 0, *size], float)
        view = whole if detections.region is None else np.array(detections.region) * scale
        margin = _TILE_EDGE * sizes(view).max()
        on_tile_edge = (np.abs(boxes - view) < margin) & (np.abs(view - whole) > margin)
        usable = (sizes(boxes).min(1) >= 2) & ~on_tile_edge.any(1)
        usable &= plausible(boxes) | (labels != "person")
        order = np.argsort(-scores, kind="stable")
        order = order[usable[order]][:_MOST_SIGHTINGS]
        boxes, labels, scores = boxes[order], labels[order], scores[order]

        odds = self._calibration.odds(scores, detections.typical_score)
        features = detection_features(boxes, labels, odds, view, self.perspective)
        odds = np.maximum(log_odds("detection", features), floor_odds(scores))
        sightings = _prepare(boxes, labels, odds, whole, thumbnail, self.perspective)
        plain = (sightings.odds > 1) & (sightings.cut_off.max(1) < 0.5)
        self.perspective.learn(sightings.boxes[plain & (sightings.labels == "person")])
        return sightings


def _prepare(
    boxes: np.ndarray,
    labels: np.ndarray,
    odds: np.ndarray,
    whole: np.ndarray,
    thumbnail: Thumbnail | None,
    perspective: GroundPlane,
) -> Sightings:
    people = labels == "person"
    kept = np.flatnonzero(odds > LEAST_ODDS)
    kept = kept[np.argsort(-odds[kept], kind="stable")]
    boxes, labels, odds, people = boxes[kept], labels[kept], odds[kept], people[kept]
    width, height = sizes(boxes).T
    shapes = np.where(people[:, None, None], PERSON, OBJECT)

    in_front = (boxes[:, 3] > boxes[:, 3, None]) & (odds > 0) & (iou(boxes, boxes) > 0)
    looks = describe(thumbnail, boxes, shapes, in_front)

    cut_off = (np.abs(boxes - whole) < _BORDER * sizes(whole).max()) * 1.0
    strips = np.repeat(boxes[:, None], 4, 1)
    for edge, opposite in enumerate((2, 3, 0, 1)):
        strips[:, edge, opposite] += 0.85 * (boxes[:, edge] - boxes[:, opposite])
    hidden = covered(strips.reshape(-1, 4), boxes).reshape(len(boxes), 4, len(boxes))
    cut_off = np.maximum(cut_off, (hidden * in_front[:, None]).max(2, initial=0))

    boxes = np.where(people[:, None], _full_bodies(boxes, cut_off, perspective), boxes)

    extent = np.maximum(height, width)[:, None]
    doubt = 1 + DOUBT_NOISE / (1 + np.exp(odds - 1))
    noise = (extent * EDGE_NOISE * doubt[:, None]) ** 2 + PIXEL_NOISE**2
    return Sightings(boxes, labels, odds, noise, cut_off, shapes, looks)


def _full_bodies(boxes: np.ndarray, cut_off: np.ndarray, perspective: GroundPlane) -> np.ndarray:
    """Complete people's boxes past the edges that are cut off, and even out their strides."""
    boxes = boxes.copy()
    width, height = sizes(boxes).T
    usual = np.maximum(width / WIDEST, perspective.heights_below(centres(boxes)[:, 0], boxes[:, 1]))
    boxes[:, 3] += LEGS_PULL * cut_off[:, 3] * np.clip(usual - height, 0, height)
    height = boxes[:, 3] - boxes[:, 1]
    lacking = np.where(width < 0.65 * height, ASPECT * height - width, 0)
    sides = cut_off[:, [0, 2]] * (lacking > 0)[:, None]
    sides /= np.maximum(sides.sum(1, keepdims=True), 1)
    shares = SIDE_PULL * sides + ASPECT_PULL / 2 * (1 - sides.sum(1, keepdims=True))
    boxes[:, [0, 2]] += shares * lacking[:, None] * [-1, 1]
    return boxes


def detection_features(
    boxes: np.ndarray,
    labels: np.ndarray,
    odds: np.ndarray,
    view: np.ndarray,
    perspective: GroundPlane,
) -> Features:
    """What speaks for or against each box, apart from the tracks."""
    people = labels == "person"
    better = np.tri(len(boxes), k=-1) * (labels[:, None] == labels) / (1 + np.exp(-odds - 1))
    overlap, inside = iou(boxes, boxes) * better, covered(boxes, boxes)
    width, height = sizes(boxes).T
    return {
        "odds": np.clip(odds, -5, 3),
        "overlap": np.maximum(overlap.max(1, initial=0) - 0.25, 0),
        "inside": (inside * better).max(1, initial=0) ** 3,
        "around": (inside.T * better).max(1, initial=0) ** 3,
        "company": np.log1p(np.minimum(4 * overlap, 1).sum(1)),
        "large": np.log(
            np.clip(np.maximum(width, height) / np.sqrt(sizes(view).prod()), 0.08, 0.5) / 0.2
        ),
        "thin": people * np.clip(np.log(0.3 * height / width), 0, 1),
        "misplaced": people & ~perspective.plausible(boxes),
    }
