"""Skipping the frames of an empty, still scene."""

import cv2
import numpy as np

from ..params.frames import MotionGateParams
from ..types import Frame


class MotionGate:
    def __init__(self, params: MotionGateParams) -> None:
        self._params = params
        self._last_active = -np.inf
        self._grid: tuple[Frame, np.ndarray] | None = None

    def skips(self, frame: Frame, last: Frame, active: bool) -> bool:
        """`last` is the last tracked frame, and `active` whether it had motion or tracks."""
        params = self._params
        if active:
            self._last_active = last.time
            return False
        calm = frame.time - self._last_active > params.calm_after
        if not calm or frame.luma.shape != last.luma.shape:
            return False
        waited = frame.time - last.time
        return waited < params.interval or (
            waited < params.still_interval and self._same(frame, last)
        )

    def _same(self, frame: Frame, last: Frame) -> bool:
        if self._grid is None or self._grid[0] is not last:
            self._grid = last, self._sample(last)
        changed = cv2.absdiff(self._sample(frame), self._grid[1]) > self._params.contrast
        return bool(np.count_nonzero(changed) <= self._params.max_changed)

    def _sample(self, frame: Frame) -> np.ndarray:
        step = max(frame.width // self._params.samples_across, 1)
        return np.ascontiguousarray(frame.luma[::step, ::step])
