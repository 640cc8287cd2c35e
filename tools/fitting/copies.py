"""Altered copies of a labelled clip, so that a fit meets more cameras than there are clips."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from steertrack.online import Detections, Frame
from steertrack.online.frames.images import frame_from_image

from ..evaluation.replay import Footage

_PAN_VIEW, _PAN_PERIOD = 0.8, 5.0
"""The share of the width that a panning copy shows, and the seconds of one sweep and back."""


@dataclass(frozen=True, slots=True)
class Copy:
    flipped: bool = False
    scale: float = 1.0
    panned: bool = False
    fps: float | None = None
    """Frames are left out to come down to about this rate."""

    def footage(self, footage: Footage) -> Footage:
        frames = (f for f in footage.frames if (f.index - 1) % self._stride(footage.fps) == 0)
        if self.flipped or self.scale != 1 or self.panned:
            frames = (self._frame(frame, footage.fps) for frame in frames)
        return replace(footage, frames=frames)

    def detections(self, found: Detections, index: int, width: int, fps: float) -> Detections:
        return replace(found, boxes=self._boxes(found.boxes, np.array(index), width, fps))

    def labels(self, rows: np.ndarray, width: int, fps: float) -> np.ndarray:
        """MOTChallenge rows of the original, as they apply to the copy."""
        rows = rows[(rows[:, 0] - 1) % self._stride(fps) == 0].copy()
        corners = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
        corners = self._boxes(corners, rows[:, 0], width, fps)
        rows[:, 2:6] = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        if not self.panned:
            return rows
        middles = corners[:, ::2].mean(1)
        return rows[(middles > 0) & (middles < _PAN_VIEW * width * self.scale)]

    def _stride(self, fps: float) -> int:
        return max(1, round(fps / self.fps)) if self.fps else 1

    def _left(self, index: np.ndarray, width: int, fps: float) -> np.ndarray:
        sweep = (1 + np.sin(2 * np.pi * index / fps / _PAN_PERIOD)) / 2
        return np.floor(self.panned * (1 - _PAN_VIEW) * width * self.scale * sweep)

    def _boxes(self, boxes: np.ndarray, index: np.ndarray, width: int, fps: float) -> np.ndarray:
        if self.flipped:
            boxes = boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [width, 0, width, 0]
        return boxes * self.scale - self._left(index, width, fps)[..., None] * [1, 0, 1, 0]

    def _frame(self, frame: Frame, fps: float) -> Frame:
        image = cv2.resize(frame.bgr(), None, None, self.scale, self.scale)
        image = cv2.flip(image, 1) if self.flipped else image
        if self.panned:
            left = int(self._left(np.array(frame.index), frame.width, fps))
            image = image[:, left : left + int(_PAN_VIEW * image.shape[1])].copy()
        return frame_from_image(image, frame.index, frame.time)
