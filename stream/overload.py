"""What a live camera gives up when its frame loop cannot keep up, and in which order."""

import math
from typing import NamedTuple

SHEDDING_ORDER = ("poses", "detections", "points", "frames")
INTERVAL = 0.5
"""Seconds between decisions."""
OVERLOADED = 0.85
STRAINED = 0.6
"""Shares of the wall clock spent on frames: too much, and too much if frames are being lost."""
RELAXED = 0.55
CONTENDED, UNCONTENDED = 0.025, 0.015
"""Seconds a frame spent waiting for a turn, a core or the GIL: too many, and few enough."""
STARVED, LAST_RESORTS = 3.0, 2
"""The last steps cost most accuracy, and are only for detections so many times too late."""
CALM_INTERVALS = 3
DROPPING = 0.05


class Allowance(NamedTuple):
    poses: float = math.inf
    """Pose runs a second."""
    detection_gap: float = 0.0
    """The least seconds between detector runs."""
    points: float = 1.0
    """The share of the usual number of trajectories."""
    frame_gap: float = 0.0
    """The least seconds between tracked frames. Those in between are extrapolated."""


LADDER = (
    Allowance(),
    Allowance(poses=12, frame_gap=0.05),
    Allowance(poses=8, detection_gap=0.2, frame_gap=0.05),
    Allowance(poses=6, detection_gap=0.25, points=0.7, frame_gap=0.095),
    Allowance(poses=3, detection_gap=0.35, points=0.6, frame_gap=0.095),
    Allowance(poses=0, detection_gap=0.35, points=0.6, frame_gap=0.095),
    Allowance(poses=0, detection_gap=0.45, points=0.6, frame_gap=0.155),
    Allowance(poses=0, detection_gap=0.65, points=0.5, frame_gap=0.31),
)
"""Detections are spared most, since accuracy depends on them most."""


class Governor:
    """Steps down the ladder quickly and back up slowly. The reader drops what is still too much."""

    def __init__(self, patience: float) -> None:
        """A detection that takes over `patience` seconds shows that the networks lack time."""
        self._patience, self._awaited, self._awaited_before = patience, 0.0, 0.0
        self.dropping = False
        self._level = self._calm = self._frames = self._dropped = 0
        self._busy = self._worked = 0.0
        self._since: float | None = None

    @property
    def allowance(self) -> Allowance:
        return LADDER[self._level]

    @property
    def shedding(self) -> set[str]:
        """A gap between tracked frames is left to the schedule, which knows if any fell in it."""
        cuts = zip(SHEDDING_ORDER[:-1], self.allowance, LADDER[0], strict=False)
        shed = {name for name, allowed, usual in cuts if allowed != usual}
        return shed | {"frames"} if self.dropping else shed

    def record(
        self, began: float, ended: float, worked: float, dropped: int, awaited: float = 0.0
    ) -> None:
        """Note a frame's span and CPU time, all drops, and the age of an outstanding detection."""
        if self._since is None:
            self._since, self._dropped = ended, dropped
            return
        self._busy += ended - began
        self._worked += worked
        self._frames += 1
        self._awaited = max(self._awaited, awaited)
        if ended - self._since < INTERVAL:
            return
        load, lost = self._busy / (ended - self._since), dropped - self._dropped
        self.dropping = lost > max(1, DROPPING * (lost + self._frames))
        waited = (self._busy - self._worked) / self._frames
        # One slow run proves nothing: it may have been the first at its size.
        awaited, self._awaited_before = min(self._awaited, self._awaited_before), self._awaited
        calm = load < RELAXED and waited < UNCONTENDED and awaited <= 0.7 * self._patience
        crowded = waited > CONTENDED or awaited > self._patience
        self._calm = self._calm + 1 if calm else 0
        deepest = len(LADDER) - 1 - LAST_RESORTS * (awaited <= STARVED * self._patience)
        if crowded or load > (STRAINED if self.dropping else OVERLOADED):
            self._level += self._level < deepest
        elif self._calm >= CALM_INTERVALS:
            self._level, self._calm = max(self._level - 1, 0), 0
        self._since, self._dropped, self._frames = ended, dropped, 0
        self._busy = self._worked = self._awaited = 0.0
