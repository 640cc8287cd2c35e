"""The tracks' recent past, corrected as detections arrive and settled into tracklets."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import shifted
from ..numerics.jit import kernel
from ..steering.detectlets import CAPACITY
from ..types import Pose, Sample, TrackState
from .boxes import BoxFilter

DEPTH = 1024
"""Frames that the ring holds: the most hindsight, whatever the window and the frame rate."""
STAMPS = 1 << 17
"""Frames whose times are kept: more than the longest occlusion at 200 frames a second."""
DETECTED, CARRIED, OCCLUDED, UNREPORTED = range(4)
STATES: tuple[TrackState, ...] = ("detected", "carried", "occluded", "occluded")


class Hindsight:
    def __init__(self) -> None:
        self.tick = -1
        self.oldest = 0
        """The first tick of the present scene and picture size."""
        self.times = np.zeros(STAMPS)
        self.indices = np.zeros(STAMPS, np.int64)
        self.scale = 1.0
        """Working pixels per source pixel. Everything is settled before it changes."""
        self.size = np.ones(2)
        self._boxes = np.zeros((CAPACITY, DEPTH, 4), np.float32)
        self._states = np.zeros((CAPACITY, DEPTH), np.int8)
        self._memory = np.zeros((CAPACITY, DEPTH, 4), np.float32)
        """How much of a correction to each frame's centre and size passes to the frame before."""
        self._variances = np.zeros((CAPACITY, 4))
        self._first = np.zeros((CAPACITY, 4), np.float32)
        self.unsent = np.zeros(CAPACITY, np.int64)
        """The tick of each row's first sample that has not been settled."""
        self.confirmed = np.zeros(CAPACITY, np.int64)
        """The tick of each row's last detection."""

    def advance(self, index: int, time: float, picture: ImagePyramid) -> None:
        self.scale, self.size = picture.scale, np.array([picture.width, picture.height])
        self.tick += 1
        # A row that waits longer than the ring is deep keeps its first box, to bridge the gap.
        overtaken = self.unsent == self.tick - DEPTH
        self._first[overtaken] = self._boxes[overtaken, self.tick % DEPTH]
        at = self.tick % STAMPS
        self.indices[at], self.times[at] = index, time

    def tick_of(self, index: int) -> int | None:
        """The tick of a frame, or of the last one before it if it was passed over."""
        later = self._count_above(self.indices, index)
        held = later < min(self.tick + 1 - self.oldest, DEPTH) and index <= self.index_of(self.tick)
        return self.tick - later if held else None

    def tick_before(self, time: float) -> int:
        """The last tick at or before this time, or the oldest that the ring can keep."""
        return self.tick - min(self._count_above(self.times, time + 1e-6), DEPTH * 3 // 4)

    def _count_above(self, stamps: np.ndarray, value: float) -> int:
        ticks = range(max(self.tick + 1 - STAMPS, 0), self.tick + 1)
        return len(ticks) - bisect_right(ticks, value, key=lambda tick: stamps[tick % STAMPS])

    def time_of(self, tick: int) -> float:
        return float(self.times[tick % STAMPS])

    def index_of(self, tick: int) -> int:
        return int(self.indices[tick % STAMPS])

    def states_now(self, rows: np.ndarray) -> np.ndarray:
        return self._states[rows, self.tick % DEPTH]

    def boxes_at(self, rows: np.ndarray, tick: int) -> np.ndarray:
        """A row that is younger than that gives its oldest box."""
        ticks = np.maximum(tick, self.unsent[rows].clip(max=self.tick))
        return self._boxes[rows, ticks % DEPTH].astype(float)

    def record(self, rows: np.ndarray, state: BoxFilter, carried: bool = True) -> None:
        """Keep the boxes: as the clusters `carried` them, or after this frame's corrections."""
        now = state.boxes, state.covariances, state.support
        kept = self._boxes, self._variances, self._memory
        _record(rows, self.tick % DEPTH, *now, *kept, carried)

    def mark(self, rows: np.ndarray, states: np.ndarray, state: BoxFilter) -> None:
        """Keep how the frame ended."""
        self._states[rows, self.tick % DEPTH] = states
        self.record(rows, state, carried=False)

    def correct(self, rows: np.ndarray, changes: np.ndarray) -> None:
        """Pass a change of the present boxes back in time, as an RTS smoother does."""
        _spread(rows, changes, self.tick, self.unsent, self._memory, self._boxes)

    def start(self, rows: np.ndarray, tick: int, boxes: np.ndarray, shifts: np.ndarray) -> None:
        """Begin rows on an earlier frame, with the distance that they have come since."""
        self.unsent[rows] = self.confirmed[rows] = tick
        ticks = np.arange(tick, self.tick + 1)
        shares = (ticks - tick) / max(self.tick - tick, 1)
        cells = rows[:, None], ticks % DEPTH
        self._boxes[cells] = shifted(boxes[:, None], shares[:, None] * shifts[:, None])
        self._states[cells], self._memory[cells] = CARRIED, 1

    def confirm(self, rows: np.ndarray, tick: int) -> None:
        self.confirmed[rows] = np.maximum(self.confirmed[rows], tick)
        self._states[rows, tick % DEPTH] = DETECTED

    def extend_back(self, row: int, seconds: float) -> None:
        """Prolong a row before its first sample, for as long as its centre is in the picture."""
        first = int(self.unsent[row])
        ticks = np.arange(
            max(self.tick_before(self.time_of(first) - seconds) + 1, self.oldest), first
        )
        later = min(self.tick_before(self.time_of(first) + 0.7), self.tick)
        travel = self._boxes[row, later % DEPTH] - self._boxes[row, first % DEPTH]
        velocity = (
            (travel[:2] + travel[2:]) / 2 / max(self.time_of(later) - self.time_of(first), 0.2)
        )
        earlier = self.times[ticks % STAMPS] - self.time_of(first)
        boxes = shifted(self._boxes[row, first % DEPTH], earlier[:, None] * velocity)
        middles = boxes[:, :2] + boxes[:, 2:]
        inside = ((middles > 0) & (middles < 2 * self.size)).all(1)
        if inside.any() and inside[-1]:
            cells = row, ticks[inside] % DEPTH
            self._boxes[cells], self._states[cells] = boxes[inside], CARRIED
            self._memory[cells] = self._memory[row, first % DEPTH] = 1
            self.unsent[row] = ticks[inside][0]

    def join(self, young: int, old: int) -> None:
        """Give the young row the old one's past, bent so that the two meet."""
        meeting = int(max(self.unsent[young], self.confirmed[old] + 1))
        ticks = np.arange(max(self.unsent[old], self.tick - DEPTH + 1), meeting)
        gap = self._boxes[young, meeting % DEPTH] - self._boxes[old, meeting % DEPTH]
        shares = np.maximum(ticks - self.confirmed[old], 0) / (meeting - self.confirmed[old])
        at = ticks % DEPTH
        self._boxes[young, at] = self._boxes[old, at] + shares[:, None] * gap
        self._states[young, at], self._memory[young, at] = self._states[old, at], 0
        self.unsent[young], self._first[young] = self.unsent[old], self._first[old]

    def last_carried(self, row: int, limit: int) -> int:
        """The last tick up to `limit` to which a cluster carried the row without a break."""
        if self.confirmed[row] <= self.tick - DEPTH:
            return int(self.confirmed[row])
        ticks = np.arange(self.confirmed[row] + 1, limit + 1)
        broken = np.flatnonzero(self._states[row, ticks % DEPTH] == UNREPORTED)
        return int(ticks[broken[0]] - 1) if len(broken) else limit

    def settle(self, row: int, last: int, pose_at: Callable[[int], Pose | None]) -> list[Sample]:
        """Hand over a row's samples up to tick `last`, in source pixels."""
        ticks = np.arange(max(self.unsent[row], self.tick - STAMPS + 1), last + 1)
        self.unsent[row] = max(self.unsent[row], last + 1)
        boxes, states = self._boxes[row, ticks % DEPTH], self._states[row, ticks % DEPTH]
        if lost := np.count_nonzero(ticks <= self.tick - DEPTH):
            ends = self._first[row], self._boxes[row, (self.tick + 1) % DEPTH]
            boxes[:lost], states[:lost] = np.linspace(*ends, lost, endpoint=False), OCCLUDED
        at = ticks % STAMPS
        columns = (
            self.indices[at].tolist(),
            self.times[at].tolist(),
            (boxes / self.scale).tolist(),
            states.tolist(),
        )
        return [
            Sample(index, time, tuple(box), STATES[state], pose_at(index))
            for index, time, box, state in zip(*columns, strict=True)
        ]


@kernel
def _record(
    rows: np.ndarray,
    at: int,
    boxes: np.ndarray,
    covariances: np.ndarray,
    support: np.ndarray,
    history: np.ndarray,
    variances: np.ndarray,
    memory: np.ndarray,
    carried: bool,
) -> None:
    for row in rows:
        # A wrong velocity errs in step with the deviation, and drift with the variance.
        power = 0.55 + 0.3 * support[row]
        for part in range(4):
            history[row, at, part] = boxes[row, part]
            p = covariances[row, part % 2]
            variance = p[0, 0] + p[1, 1] + (2 if part < 2 else -2) * p[0, 1]
            if carried:
                memory[row, at, part] = min(variances[row, part] / variance, 1.0) ** power
            variances[row, part] = variance


@kernel
def _spread(
    rows: np.ndarray,
    changes: np.ndarray,
    tick: int,
    unsent: np.ndarray,
    memory: np.ndarray,
    history: np.ndarray,
) -> None:
    for n, row in enumerate(rows):
        for axis in range(2):
            shift = (changes[n, axis + 2] + changes[n, axis]) / 2
            growth = (changes[n, axis + 2] - changes[n, axis]) / 2
            for past in range(tick, max(unsent[row], tick - DEPTH + 1) - 1, -1):
                at = past % DEPTH
                history[row, at, axis] += shift - growth
                history[row, at, axis + 2] += shift + growth
                shift *= memory[row, at, axis]
                growth *= memory[row, at, axis + 2]
                if abs(shift) + abs(growth) < 0.02:
                    break
