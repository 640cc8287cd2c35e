"""Finding a camera that still sends frames, but whose picture is frozen or black.

Between keyframes an encoder may repeat a still room exactly. Each keyframe is coded afresh,
though, and even faint sensor noise then changes some pixels. So a picture is frozen only when its
keyframes repeat exactly. Any tolerance would take a still room with plain walls for frozen.
"""

import math
import zlib
from collections import deque
from typing import Literal

import cv2
import numpy as np

from steertrack.online.types import Frame

FAULT_SECONDS = 5.0
CHECK_INTERVAL = 0.25
SAMPLE_WIDTH = 320
CELL = 4
"""Samples along the side of a cell. A cell's mean is nearly free of noise."""
CLOCK_MARGIN = 0.1
"""The share of the height, at the top and at the bottom, where a camera may draw a clock."""
MAX_BLACK_LEVEL = 26
"""Video's black is 16."""
MAX_STILL_CHANGE = 6
MAX_KEYFRAMES = 16
THAW_KEYFRAMES = 3
"""New keyframes in a row that end a freeze. Rate control alone gives one now and then."""

PictureFault = Literal["frozen", "black"]


class PictureCheck:
    def __init__(self) -> None:
        self.fault: PictureFault | None = None
        self._checked_at = -math.inf
        self._lit_at = self._changed_at = math.inf
        self._cells: np.ndarray | None = None
        """The picture when it last moved."""
        self._keyframes: deque[int] = deque(maxlen=MAX_KEYFRAMES)
        """Checksums of those that have come since then."""
        self._last_keyframe: tuple[int, int] | None = None
        """Its index and checksum."""
        self._has_repeated = False
        self._new_in_a_row = 0

    def update(self, frame: Frame, keyframe: Frame | None) -> PictureFault | None:
        """`keyframe` is the latest one that was decoded, which may never have been handed on."""
        now = frame.time
        if now - self._checked_at < CHECK_INTERVAL:
            return self.fault
        if now - self._checked_at > FAULT_SECONDS and not self.fault:
            self._lit_at, self._cells = now, None  # nothing is known of an outage
        self._checked_at = now
        cells = _cells(_sample(frame))
        if cells.max() > MAX_BLACK_LEVEL:
            self._lit_at = now
        if self._has_moved(cells):
            self._cells, self._changed_at, self._has_repeated = cells, now, False
            self._keyframes.clear()
            self._last_keyframe = None
        elif keyframe and not (self._last_keyframe and self._last_keyframe[0] == keyframe.index):
            self._add_keyframe(keyframe, now)
        self.fault = None
        if now - self._lit_at >= FAULT_SECONDS:
            self.fault = "black"
        elif self._has_repeated and now - self._changed_at >= FAULT_SECONDS:
            self.fault = "frozen"
        return self.fault

    def _has_moved(self, cells: np.ndarray) -> bool:
        before = self._cells
        if before is None or before.shape != cells.shape:
            return True
        return bool(cv2.absdiff(before, cells).max() > MAX_STILL_CHANGE)

    def _add_keyframe(self, keyframe: Frame, now: float) -> None:
        checksum = zlib.crc32(_sample(keyframe).data)
        if self._last_keyframe and checksum == self._last_keyframe[1]:
            self._has_repeated, self._new_in_a_row = True, 0
        # Rate control can make a frozen picture alternate between a few versions.
        elif checksum not in self._keyframes:
            self._new_in_a_row += 1
            needed = THAW_KEYFRAMES if self.fault == "frozen" else 1
            if self._keyframes and self._new_in_a_row >= needed:
                self._changed_at, self._has_repeated = now, False
            self._keyframes.append(checksum)
        self._last_keyframe = (keyframe.index, checksum)


def _sample(frame: Frame) -> np.ndarray:
    """Single pixels, since averaging would take the noise away."""
    step = max(1, frame.width // SAMPLE_WIDTH)
    margin = int(CLOCK_MARGIN * frame.height)
    return frame.luma[margin : frame.height - margin : step, ::step].copy()


def _cells(sample: np.ndarray) -> np.ndarray:
    rows, columns = (max(1, side // CELL) for side in sample.shape)
    whole = sample[: rows * CELL, : columns * CELL]
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
