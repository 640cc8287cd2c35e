"""The frames that have been tracked: their ticks, their two clocks and the recent pictures."""

from bisect import bisect_right
from collections import deque

import numpy as np

from .pyramid import ImagePyramid

STAMPS = 1 << 17
"""Frames whose index and time are kept: the longest occlusion, at 200 frames a second."""
MOTION_DEPTH = 128
"""Frames whose motion time is kept, and with it the points of trajectories."""
KEPT_SECONDS, KEPT_PICTURES = 6.0, 48


class FrameHistory:
    """A tick counts tracked frames, so it has no gaps where frames were dropped or skipped."""

    def __init__(self, pictures: int = KEPT_PICTURES) -> None:
        self.tick = -1
        self.scene_start = 0
        """The first tick of the present scene and picture size."""
        self.scale = 1.0
        """Working pixels per source pixel."""
        self.size = np.ones(2)
        """The working width and height."""
        self.motion_times = np.zeros(MOTION_DEPTH)
        """By `tick % MOTION_DEPTH`: the clock that velocities are measured on."""
        self._times, self._indices = np.zeros(STAMPS), np.zeros(STAMPS, np.int64)
        self._pictures: deque[ImagePyramid] = deque(maxlen=pictures)

    def advance(
        self, index: int, time: float, picture: ImagePyramid, motion_time: float | None = None
    ) -> None:
        self.tick += 1
        self.scale, self.size = picture.scale, np.array([picture.width, picture.height])
        self._indices[self.tick % STAMPS], self._times[self.tick % STAMPS] = index, time
        self.motion_times[self.tick % MOTION_DEPTH] = time if motion_time is None else motion_time
        self._pictures.append(picture.to_keep())
        while self.time_of(self.tick + 1 - len(self._pictures)) < time - KEPT_SECONDS:
            self._pictures.popleft()

    def start_scene(self) -> None:
        """The present frame is of another scene or size than those before it."""
        self.scene_start = self.tick
        self._pictures = deque([self._pictures[-1]], self._pictures.maxlen)

    @property
    def time(self) -> float:
        return self.time_of(self.tick)

    def time_of(self, tick: int) -> float:
        return float(self._times[tick % STAMPS])

    def index_of(self, tick: int) -> int:
        return int(self._indices[tick % STAMPS])

    def stamps(self, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frame index and the stream time of each tick."""
        return self._indices[ticks % STAMPS], self._times[ticks % STAMPS]

    def picture_at(self, tick: int) -> ImagePyramid | None:
        back = self.tick - tick
        return self._pictures[-1 - back] if 0 <= back < len(self._pictures) else None

    def tick_of(self, index: int) -> int | None:
        """The tick of a frame of this scene, or of the last one before it if it was skipped."""
        tick = self._last_up_to(self._indices, index)
        return tick if tick >= self.scene_start and index <= self.index_of(self.tick) else None

    def tick_before(self, time: float) -> int:
        """The last tick at or before this stream time; -1 if there is none."""
        return self._last_up_to(self._times, time + 1e-6)

    def elapsed(self, back: int = 1) -> float:
        """Motion seconds since `back` frames ago; never 0, though two frames may share a time."""
        now, then = self.tick % MOTION_DEPTH, (self.tick - back) % MOTION_DEPTH
        return max(float(self.motion_times[now] - self.motion_times[then]), 1e-3)

    def frames_within(self, seconds: float) -> int:
        """How many frames back so many motion seconds reach; below MOTION_DEPTH."""
        times = self.motion_times[: min(self.tick + 1, MOTION_DEPTH)]
        now = self.motion_times[self.tick % MOTION_DEPTH]
        return int(np.count_nonzero(times >= now - seconds - 1e-6)) - 1

    def _last_up_to(self, stamps: np.ndarray, value: float) -> int:
        ticks = range(max(self.tick + 1 - STAMPS, 0), self.tick + 1)
        return ticks.start - 1 + bisect_right(ticks, value, key=lambda tick: stamps[tick % STAMPS])
