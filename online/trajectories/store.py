"""The living point trajectories, in a ring buffer of fixed size (thesis 3.3)."""

import numpy as np

from ..frames.history import MOTION_DEPTH, FrameHistory
from ..frames.pyramid import ImagePyramid
from ..params.points import FlowParams
from .camera import CameraMotion
from .flow import track_points

CAPACITY = 4096
DEPTH = MOTION_DEPTH
"""Frames of history that the ring holds."""


class Trajectories:
    """Arrays are indexed by slot. A trajectory keeps its slot for life; then it is reused."""

    def __init__(self, history: FrameHistory, flow: FlowParams | None = None) -> None:
        self.history, self._flow = history, flow or FlowParams()
        self.ring = np.zeros((DEPTH, CAPACITY, 2), np.float32)
        """Working pixels; row `tick % DEPTH` is the present."""
        self.age = np.zeros(CAPACITY, np.int32)
        """Frames since each trajectory's first point."""
        self.serial = np.zeros(CAPACITY, np.int64)
        """A number that is never reused; 0 in a free slot."""
        self.owner = np.zeros(CAPACITY, np.int64)
        """The id of the track whose cluster holds the trajectory, or 0."""
        self.unit = np.ones(CAPACITY, np.float32)
        """The height of a person where the trajectory began: the scale of its affinities."""
        self.velocity = np.zeros((CAPACITY, 2), np.float32)
        """Pixels per second in the last step; for a new trajectory, a guess."""
        self.stray = np.zeros(CAPACITY, np.float32)
        """Pixels by which the last step differed from the background's."""
        self.camera = CameraMotion()
        self.lost = np.empty(0, np.intp)
        """The slots that failed in the last step. They stay readable until the next `seed`."""
        self.suspended = np.empty(0, np.intp)
        """The slots that failed lately, and are kept for `recovery.py` to pick up again."""
        self._living = np.empty(0, np.intp)
        self._serials_used = 0
        self._lost_serials = np.empty(0, np.int64)

    def living(self) -> np.ndarray:
        """The slots in use, oldest trajectory first."""
        return self._living

    def positions(self, back: int = 0) -> np.ndarray:
        """(CAPACITY, 2), `back` frames ago. Valid where `age >= back`, for `back < DEPTH`."""
        return self.ring[(self.history.tick - back) % DEPTH]

    def extend(self, previous: ImagePyramid | None, current: ImagePyramid) -> None:
        """Follow into the history's newest frame. With no previous picture, every one ends."""
        slots = self._living
        if previous is None:
            self.lost, self._lost_serials = slots[:0], self._lost_serials[:0]
            self.camera = CameraMotion()
            self.end(np.ones(len(slots), bool))
            self.abandon(np.ones(len(self.suspended), bool))
            return
        step = self.history.elapsed()
        start = self.positions(1).take(slots, 0)
        guesses, owned = self.velocity.take(slots, 0) * step, self.owner[slots] > 0
        heights = self.unit[slots] * owned
        moved, passed = track_points(previous, current, start, guesses, self._flow, heights)
        scatter(self.positions(), slots, moved)
        scatter(self.velocity, slots, (moved - start) / step)
        self.age[slots] += 1
        usable = passed & ~owned
        self.stray[slots] = self.camera.fit(start, moved, usable, current)
        self.lost = slots[~passed]
        self._lost_serials = self.serial[self.lost]
        self.end(~passed)

    def end(self, which: np.ndarray) -> None:
        """End the living trajectories that a boolean array marks."""
        self.serial[self._living[which]] = 0
        self._living = self._living[~which]

    def suspend(self, which: np.ndarray) -> None:
        """Keep the slots of the `lost` trajectories that a boolean array marks."""
        self.serial[self.lost[which]] = self._lost_serials[which]
        self.suspended = np.concatenate([self.suspended, self.lost[which]])

    def abandon(self, which: np.ndarray) -> None:
        """End the suspended trajectories that a boolean array marks."""
        self.serial[self.suspended[which]] = 0
        self.suspended = self.suspended[~which]

    def carry(self, points: np.ndarray, steps: np.ndarray, found: np.ndarray) -> None:
        """Give the suspended trajectories their newest points. Those `found` there live again.

        Their last step is taken to be `steps`, since any correction is one of the whole gap.
        """
        slots, last = self.suspended, self.history.size - 1
        scatter(self.positions(), slots, np.minimum(np.maximum(points, 0), last))
        scatter(self.positions(1), slots, np.minimum(np.maximum(points - steps, 0), last))
        scatter(self.velocity, slots, steps / self.history.elapsed())
        self.age[slots] += 1
        if found.any():
            living = np.concatenate([self._living, slots[found]])
            self._living = living[self.serial[living].argsort(kind="stable")]
            self.suspended = slots[~found]

    def assign(self, owners: np.ndarray) -> None:
        self.owner[:] = owners

    def revive(self, slots: np.ndarray, points: np.ndarray) -> None:
        """Continue some of the `lost` trajectories at points that were found another way."""
        revived = np.isin(self.lost, slots)
        self.serial[self.lost[revived]] = self._lost_serials[revived]
        self._living = np.concatenate([self._living, self.lost[revived]])
        self.lost, self._lost_serials = self.lost[~revived], self._lost_serials[~revived]
        scatter(self.positions(), slots, points)
        scatter(self.velocity, slots, (points - self.positions(1)[slots]) / self.history.elapsed())

    def seed(self, points: np.ndarray, velocities: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Start as many of these trajectories as there is room for, and return their slots."""
        slots = np.flatnonzero(self.serial == 0)[: len(points)]
        count = len(slots)
        scatter(self.positions(), slots, points[:count])
        scatter(self.velocity, slots, velocities[:count])
        self.unit[slots] = units[:count]
        self.age[slots] = self.owner[slots] = self.stray[slots] = 0
        self.serial[slots] = self._serials_used + 1 + np.arange(count)
        self._serials_used += count
        self._living = np.concatenate([self._living, slots])
        return slots

    def trails(self, seconds: float) -> np.ndarray:
        """(living, steps, 2): recent points, oldest first, the first repeated where too young."""
        backs = np.linspace(self.history.frames_within(seconds), 0, 8).round().astype(int)
        backs = np.minimum(backs, self.age[self._living, None])
        return self.ring[(self.history.tick - backs) % DEPTH, self._living[:, None]]


def scatter(target: np.ndarray, slots: np.ndarray, points: np.ndarray) -> None:
    # One 8-byte element per point is ten times as fast to index as a row of two.
    target.view(np.complex64)[:, 0][slots] = np.ascontiguousarray(points, np.float32).view(
        np.complex64
    )[:, 0]
