"""One run of a detector, made ready for matching: calibrated, described and completed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..depth.ground_plane import GroundPlane
from ..frames.history import FrameHistory
from ..geometry import areas, centres, covered, iou, sizes
from ..params import Params
from ..probe import Subject
from ..steering.shapes import OBJECT, PERSON
from ..types import Detections
from .appearance import describe
from .calibration import Calibration
from .foreground import FILL, KNOWN, Foreground
from .logistic import LogisticModels


@dataclass(frozen=True, slots=True, eq=False)
class Measurements:
    """Arrays have one row per detection, best first. Boxes are in working pixels."""

    tick: int
    views: np.ndarray
    """(m, 4): what the detector saw: the whole picture, a tile, or crops."""
    sides: np.ndarray
    """(m,): the pixels that the side of its usual input would span, at each view's scale."""
    whole: bool
    indices: np.ndarray
    """Places among the detections as they were given."""
    boxes: np.ndarray
    labels: np.ndarray
    logits: np.ndarray
    """That the box is on an object that no better box is on."""
    weakness: np.ndarray
    """From 0 to 1: how far the detector's own score is from a plainly visible person's."""
    noise: np.ndarray
    """(n, 4): the variance of each edge."""
    cut_off: np.ndarray
    """(n, 4), 0 to 1: whether the object may go on past that edge, out of sight."""
    shapes: np.ndarray
    histograms: np.ndarray


class Measurer:
    """Learns the detector's scores and the ground plane as it goes."""

    def __init__(
        self,
        history: FrameHistory,
        models: LogisticModels,
        params: Params,
        foreground: Foreground,
        colours: bool,
    ) -> None:
        self._foreground = foreground
        self._history, self._models, self._colours = history, models, colours
        self._params, self._every = params.measurement, params
        self._calibration = Calibration(params.calibration)
        self.forget_ground()

    def forget_ground(self) -> None:
        self.ground = GroundPlane(self._every.ground_plane)

    def measure(
        self,
        detections: Detections,
        tick: int,
        scale: float,
        plausible: Callable[[np.ndarray], np.ndarray],
        tracked: np.ndarray,
    ) -> Measurements:
        """`tracked` are the boxes of the reported tracks on that frame, which may hide others."""
        params, history = self._params, self._history
        scores = np.asarray(detections.scores, float)
        boxes = np.asarray(detections.boxes, float).reshape(-1, 4) * scale
        names = ["person"] * len(boxes) if detections.labels is None else detections.labels
        labels = np.array(names, object)
        whole = np.array([0, 0, *history.size], float)
        views, index = whole[None], np.zeros(len(boxes), int)
        if detections.crops is not None:
            views, index = detections.crops * scale, np.asarray(detections.crop_index, int)
        elif detections.region is not None:
            views = np.array([detections.region]) * scale
        is_whole = detections.crops is None and detections.region is None
        sides = np.sqrt(areas(views) / detections.area)
        margins = params.view_border * sizes(views).max(1, keepdims=True)
        inner = (views - whole) * [1, 1, -1, -1] > margins
        clipped = (np.abs(boxes - views[index]) < margins[index]) & inner[index]
        # A crop's own subject may stick out of it. Anybody else is seen better in another view.
        central = (np.abs(centres(boxes) - centres(views)[index]) < sizes(boxes) / 2).all(1)
        usable = (sizes(boxes).min(1) >= 2) & (
            ~clipped.any(1) | (central & (detections.crops is not None))
        )
        usable &= plausible(boxes) | (labels != "person")
        order = np.argsort(clipped.any(1) - scores, kind="stable")
        order = order[usable[order]][: params.max_count]

        if detections.crops is not None:
            order = order[_distinct(boxes[order], index[order], params.same_box)]

        logits, weak = self._calibration.logits(scores[order], detections.typical_score, is_whole)
        features = detection_features(
            boxes[order], labels[order], logits, weak, sides[index[order]], self.ground
        )
        ground = self._foreground.measure(boxes[order])
        features |= {
            "cropped": np.full(len(order), detections.crops is not None),
            "clipped": clipped[order].any(1),
            "at_border": (np.abs(boxes[order] - whole) < params.border * whole.max()).any(1),
            "foreground": ground[:, FILL],
            "background": weak * (ground[:, KNOWN] - ground[:, FILL]) ** 2,
        }
        subject = Subject(history.index_of(tick), boxes[order], history)
        logits = self._models.logits("detection", features, subject)
        logits = np.maximum(logits, self._calibration.floor(scores[order]))
        kept = np.argsort(-logits, kind="stable")[: np.count_nonzero(logits > params.min_logit)]
        order, logits, weak = order[kept], logits[kept], weak[kept]
        boxes, labels = boxes[order], labels[order]

        people = labels == "person"
        shapes = np.where(people[:, None, None], PERSON, OBJECT)
        figures = np.vstack([boxes, tracked])
        overlaps = iou(boxes, figures)
        unseen = overlaps[logits > 0, len(boxes) :].max(0, initial=0) < params.own_track
        overlaps[:, len(boxes) :] *= covered(boxes, tracked) < params.own_track
        in_front = (
            (figures[:, 3] > boxes[:, 3, None]) & np.append(logits > 0, unseen) & (overlaps > 0)
        )
        outlines = np.concatenate([shapes, np.broadcast_to(PERSON, (len(tracked), *PERSON.shape))])
        picture = history.picture_at(tick) if self._colours else None
        histograms = describe(picture, figures, outlines, in_front, self._every.appearance)
        cut_off = self._cut_off(boxes, figures, in_front, whole)
        doubt = 1 + params.doubt_noise / (1 + np.exp(logits - 1))
        extent = sizes(boxes).max(1, keepdims=True)
        noise = (extent * params.edge_noise * doubt[:, None]) ** 2 + params.pixel_noise**2
        boxes = np.where(people[:, None], self._full_bodies(boxes, cut_off), boxes)
        cut_off = np.maximum(cut_off, clipped[order])
        self.ground.learn(boxes[people & (logits > params.plain_logit) & (cut_off.max(1) < 0.5)])
        return Measurements(
            tick,
            views,
            sides,
            is_whole,
            order,
            boxes,
            labels,
            logits,
            weak,
            noise,
            cut_off,
            shapes,
            histograms,
        )

    def _cut_off(
        self, boxes: np.ndarray, figures: np.ndarray, in_front: np.ndarray, whole: np.ndarray
    ) -> np.ndarray:
        at_border = np.abs(boxes - whole) < self._params.border * sizes(whole).max()
        strips, inset = np.repeat(boxes[:, None], 4, 1), 1 - self._params.edge_strip
        for edge, opposite in enumerate((2, 3, 0, 1)):
            strips[:, edge, opposite] += inset * (boxes[:, edge] - boxes[:, opposite])
        hidden = covered(strips.reshape(-1, 4), figures).reshape(len(boxes), 4, len(figures))
        return np.maximum(at_border, (hidden * in_front[:, None]).max(2, initial=0))

    def _full_bodies(self, boxes: np.ndarray, cut_off: np.ndarray) -> np.ndarray:
        """Complete people's boxes past the edges that are cut off, and even out their strides."""
        boxes, params = boxes.copy(), self._params
        width, height = sizes(boxes).T
        usual = self.ground.heights_below(centres(boxes)[:, 0], boxes[:, 1])
        usual = np.maximum(width / params.legless_aspect, usual)
        boxes[:, 3] += params.legs_pull * cut_off[:, 3] * np.clip(usual - height, 0, height)
        height = boxes[:, 3] - boxes[:, 1]
        lacking = np.where(width < params.max_aspect * height, params.aspect * height - width, 0)
        sides = cut_off[:, [0, 2]] * (lacking > 0)[:, None]
        sides /= np.maximum(sides.sum(1, keepdims=True), 1)
        shares = params.side_pull * sides + params.aspect_pull / 2 * (
            1 - sides.sum(1, keepdims=True)
        )
        boxes[:, [0, 2]] += shares * lacking[:, None] * [-1, 1]
        return boxes


def _distinct(boxes: np.ndarray, crops: np.ndarray, overlap: float) -> np.ndarray:
    """Which boxes, best first, are not a better one seen again in another crop."""
    again = (iou(boxes, boxes) > overlap) & (crops[:, None] != crops)
    return ~np.tril(again, -1).any(1)


def detection_features(
    boxes: np.ndarray,
    labels: np.ndarray,
    logits: np.ndarray,
    weak: np.ndarray,
    sides: np.ndarray,
    ground: GroundPlane,
) -> dict[str, np.ndarray]:
    """What speaks for or against each box, apart from the tracks."""
    people = labels == "person"
    better = np.tri(len(boxes), k=-1) * (labels[:, None] == labels) / (1 + np.exp(-logits - 1))
    overlap, inside = iou(boxes, boxes) * better, covered(boxes, boxes)
    width, height = sizes(boxes).T
    # An odd shape or place speaks only against a box that the detector is unsure of.
    return {
        "logit": np.clip(logits, -5, 3),
        "overlap": np.maximum(overlap.max(1, initial=0) - 0.25, 0),
        "inside": (inside * better).max(1, initial=0) ** 3,
        "around": (inside.T * better).max(1, initial=0) ** 3,
        "company": np.log1p(np.minimum(4 * overlap, 1).sum(1)),
        "large": np.log(np.clip(np.maximum(width, height) / sides, 0.04, 0.5) / 0.2),
        "wide": weak * people * np.clip(np.log(width / height / 0.45), 0, 0.6),
        "thin": people * np.clip(np.log(0.3 * height / width), 0, 1),
        "misplaced": weak * (people & ~ground.plausible(boxes)),
    }
