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
CONTENDED, UNCONTENDED = 0.02, 0.01
"""Seconds a frame spent waiting for a core or the GIL: too many, and few enough."""
OVERDUE = 1.0
"""Seconds without an awaited detection after which the frame loop makes room for it."""
CALM_INTERVALS = 4
DROPPING = 0.05
BLIND = 5.0
"""Seconds without an awaited detection after which frames give way to the networks.

Networks have only the time that frame loops leave, and with no detections nobody is tracked.
"""


class Allowance(NamedTuple):
    poses: float = math.inf
    """Pose runs a second."""
    detection_gap: float = 0.0
    """The least seconds between detector runs."""
    points: float = 1.0
    """The share of the usual number of trajectories."""
    frame_gap: float = 0.0
    """The least seconds between tracked frames."""


LADDER = (
    Allowance(),
    Allowance(poses=15),
    Allowance(poses=10, detection_gap=0.3),
    Allowance(poses=10, detection_gap=0.3, points=0.55),
    Allowance(poses=8, detection_gap=0.45, points=0.35),
    Allowance(poses=5, detection_gap=0.45, points=0.25),
    Allowance(poses=2, detection_gap=0.6, points=0.25),
    Allowance(poses=2, detection_gap=0.6, points=0.25, frame_gap=0.125),
)
"""Detections are spared most, since accuracy depends on them most."""


class Governor:
    """Steps down the ladder quickly and back up slowly. The reader drops what is still too much."""

    def __init__(self) -> None:
        self.dropping = False
        self._level = self._calm = self._frames = self._dropped = 0
        self._busy = self._worked = 0.0
        self._since: float | None = None

    @property
    def allowance(self) -> Allowance:
        return LADDER[self._level]

    @property
    def shedding(self) -> set[str]:
        cuts = zip(SHEDDING_ORDER, self.allowance, LADDER[0], strict=True)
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
        if ended - self._since < INTERVAL:
            return
        load, lost = self._busy / (ended - self._since), dropped - self._dropped
        self.dropping = lost > max(1, DROPPING * (lost + self._frames))
        waited = (self._busy - self._worked) / self._frames
        calm = load < RELAXED and waited < UNCONTENDED and awaited <= OVERDUE
        crowded = waited > CONTENDED or awaited > OVERDUE
        self._calm = self._calm + 1 if calm else 0
        if awaited > BLIND:
            self._level = min(self._level + 1, len(LADDER) - 1)
        elif crowded or load > (STRAINED if self.dropping else OVERLOADED):
            self._level = min(self._level + 1, len(LADDER) - 2)
        elif self._calm >= CALM_INTERVALS:
            self._level, self._calm = max(self._level - 1, 0), 0
        self._since, self._dropped, self._frames = ended, dropped, 0
        self._busy = self._worked = 0.0
