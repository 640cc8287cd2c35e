"""Passing over the frames of an empty, still scene."""

import cv2
import numpy as np

from ..scene import Scene
from ..types import Frame

CALM_AFTER = 0.3
"""Under a second, so that a clock in the picture does not keep the tracker awake."""
GLANCE_INTERVAL = 0.19
DEEP_INTERVAL = 0.8
"""Seconds between tracked frames while a sparse grid of pixels shows no change either."""
_SAMPLES_ACROSS = 160
_CONTRAST = 16
_MOST_CHANGED = 2


class Dozing:
    def __init__(self) -> None:
        self._last_stir = -np.inf
        self._grid: tuple[Frame, np.ndarray] | None = None

    def passes_over(self, frame: Frame, last: Scene, stirring: bool) -> bool:
        """`last` is the last tracked frame's scene, and `stirring` whether anything moved in it."""
        if stirring or last.figures or not last.previous:
            self._last_stir = last.frame.time
            return False
        if frame.time - self._last_stir <= CALM_AFTER or frame.luma.shape != last.frame.luma.shape:
            return False
        waited = frame.time - last.frame.time
        return waited < GLANCE_INTERVAL or (
            waited < DEEP_INTERVAL and self._same(frame, last.frame)
        )

    def _same(self, frame: Frame, last: Frame) -> bool:
        if self._grid is None or self._grid[0] is not last:
            self._grid = last, _sample(last)
        change = cv2.absdiff(_sample(frame), self._grid[1])
        return bool(np.count_nonzero(change > _CONTRAST) <= _MOST_CHANGED)


def _sample(frame: Frame) -> np.ndarray:
    step = max(frame.width // _SAMPLES_ACROSS, 1)
    return np.ascontiguousarray(frame.luma[::step, ::step])
