"""What the pipeline knows of a network, and the part of detection that all models share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Protocol

import cv2
import numpy as np

from steertrack.online.types import (
    MAX_DETECTIONS,
    Box,
    Detections,
    DetectorTraits,
    Frame,
    InputError,
    PoseObservation,
    PoseRequest,
)

from .mosaic import CELL, Mosaic

MIN_SCORE = 0.1
MAX_OVERLAP = 0.7


class PoseNetwork(Protocol):
    def observe(self, frame: Frame, request: PoseRequest) -> PoseObservation: ...


class Detector(ABC):
    name: str
    delay: float
    """Stream seconds after which a result lands in a replay."""
    typical_score: float | None
    """What the model gives a plainly visible person, where that is known."""
    classes: dict[str, int]
    """Each class's column among the model's scores."""
    max_crops: int = 0
    """The most crops that `detect_crops` takes at once; 0 where the input's size is fixed."""
    side: float = 416.0
    """The side of a square with the area of the usual input."""

    @property
    def traits(self) -> DetectorTraits:
        return DetectorTraits(
            self.delay, self.max_crops, self.side, CELL[0] * CELL[1] / self.side**2
        )

    @abstractmethod
    def look(
        self, image: np.ndarray, share: float, area: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give (n, 4) corner boxes in pixels of the BGR `image`, and (n, columns) scores.

        `share` is the part of the frame's area that `image` covers. A detector that takes crops
        multiplies the area of its input by `area`.
        """

    def look_unscaled(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `look`, with `image` as the network's input. Only for a detector that takes crops."""
        raise NotImplementedError

    def only(self, classes: Sequence[str]) -> Detector:
        """The one that looks for these classes: a lighter copy, where there can be one."""
        return self

    def check_classes(self, classes: Sequence[str]) -> None:
        if not classes:
            raise InputError("no class to track was named; the default is person")
        for name in classes:
            if name not in self.classes:
                close = get_close_matches(name.lower(), self.classes, 1)
                known = ", ".join(self.classes)
                hint = f"did you mean {close[0]!r}?" if close else f"it has {known}"
                raise InputError(f"{self.name} has no class {name!r}; {hint}")

    def detect(
        self,
        frame: Frame,
        region: Box | None = None,
        classes: Sequence[str] = ("person",),
        area: float = 1.0,
    ) -> Detections:
        """Look at the frame, or at one tile of it. Boxes are in the frame's pixels, best first."""
        self.check_classes(classes)
        left, top, right, bottom = _whole_pixels(region, frame)
        share = (right - left) * (bottom - top) / (frame.width * frame.height)
        narrow = self.only(classes)
        boxes, table = narrow.look(frame.bgr()[top:bottom, left:right], share, area)
        boxes = boxes.astype(float) + np.array([left, top, left, top])
        labels, scores = narrow._best_class(table, classes)
        kept = _suppress(boxes, scores, labels)
        names = [classes[label] for label in labels[kept]]
        tile = None if region is None else (float(left), float(top), float(right), float(bottom))
        return Detections(
            boxes[kept], scores[kept], names, frame.index, tile, self.typical_score, area=area
        )

    def detect_crops(
        self, frame: Frame, crops: np.ndarray, classes: Sequence[str] = ("person",)
    ) -> Detections:
        """Look at (n, 4) `crops` of the frame in one run, each scaled to a cell of a mosaic.

        Boxes are in the frame's pixels, best first. Overlaps are suppressed within each crop, so
        someone whom two crops show is found twice.
        """
        self.check_classes(classes)
        crops = np.asarray(crops, float).reshape(-1, 4)
        if not 1 <= len(crops) <= self.max_crops:
            raise InputError(f"{self.name} takes up to {self.max_crops} crops, not {len(crops)}")
        mosaic = Mosaic(frame.bgr(), crops)
        narrow = self.only(classes)
        boxes, table = narrow.look_unscaled(mosaic.picture)
        boxes, index = mosaic.to_frame(boxes)
        labels, scores = narrow._best_class(table, classes)
        kept = _suppress(boxes, scores * (index >= 0), labels + len(classes) * index)
        return Detections(
            boxes[kept],
            scores[kept],
            [classes[label] for label in labels[kept]],
            frame.index,
            typical_score=self.typical_score,
            crops=crops,
            crop_index=index[kept],
            area=self.traits.crop_area,
        )

    def _best_class(
        self, table: np.ndarray, classes: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each box's likeliest of `classes`, and its score."""
        table = table[:, [self.classes[name] for name in classes]]
        return table.argmax(1), table.max(1).astype(float)


def class_label(name: str) -> str:
    """The tracker knows people as `person`, however a model or a user capitalises it."""
    return "person" if name.lower() == "person" else name


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def corners(boxes: np.ndarray) -> np.ndarray:
    """x1, y1, x2, y2 from (n, 4) centres and sizes."""
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def _whole_pixels(region: Box | None, frame: Frame) -> tuple[int, int, int, int]:
    """The region, cut to the frame and at least a pixel in size."""
    x1, y1, x2, y2 = map(round, region or (0, 0, frame.width, frame.height))
    left, top = min(max(x1, 0), frame.width - 1), min(max(y1, 0), frame.height - 1)
    return left, top, min(max(x2, left + 1), frame.width), min(max(y2, top + 1), frame.height)


def _suppress(boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The indices of the boxes that no better box of their class overlaps."""
    sizes = boxes[:, 2:] - boxes[:, :2]
    sound = np.flatnonzero((scores > MIN_SCORE) & np.isfinite(sizes).all(1) & (sizes > 0).all(1))
    rectangles = np.hstack([boxes[sound, :2], sizes[sound]]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(
        rectangles, scores[sound].tolist(), labels[sound].tolist(), MIN_SCORE, MAX_OVERLAP
    )
    return sound[np.array(kept, int)][:MAX_DETECTIONS]
