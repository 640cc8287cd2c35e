"""The tracks' recent past, corrected as detections arrive and settled into tracklets."""

from collections.abc import Callable

import numpy as np

from ..frames.history import STAMPS, FrameHistory
from ..geometry import shifted
from ..numerics.jit import kernel
from ..params.identity import SmootherParams
from ..steering.detectlets import CAPACITY
from ..types import Pose, Sample, TrackState
from .kalman import BoxKalmanFilter

DEPTH = 1024
"""Frames of boxes that are kept: the most hindsight, whatever the window and the frame rate."""
DETECTED, CARRIED, OCCLUDED, UNREPORTED = range(4)
STATES: tuple[TrackState, ...] = ("detected", "carried", "occluded", "occluded")


class FixedLagSmoother:
    def __init__(self, history: FrameHistory, params: SmootherParams) -> None:
        self._history, self._params = history, params
        self.newest = -1
        """The last tick that has boxes. It is the present one from the prediction on."""
        self._boxes = np.zeros((CAPACITY, DEPTH, 4), np.float32)
        self._states = np.zeros((CAPACITY, DEPTH), np.int8)
        self._memory = np.zeros((CAPACITY, DEPTH, 4), np.float32)
        """How much of a correction to each frame's centre and size passes to the frame before."""
        self._variances = np.zeros((CAPACITY, 4))
        self._first = np.zeros((CAPACITY, 4), np.float32)
        """A row that waits for more than DEPTH frames keeps its first box, to bridge the gap."""
        self.unsettled = np.zeros(CAPACITY, np.int64)
        """The tick of each row's first sample that has not been settled."""
        self.confirmed = np.zeros(CAPACITY, np.int64)
        """The tick of each row's last detection."""
        self.vouched = np.zeros(CAPACITY, np.int64)
        """The same, as of the last frame on which the row was reported."""

    def advance(self, rows: np.ndarray, state: BoxKalmanFilter) -> None:
        """Keep the predictions for a new frame."""
        self.newest = self._history.tick
        overtaken = self.unsettled == self.newest - DEPTH
        self._first[overtaken] = self._boxes[overtaken, self.newest % DEPTH]
        self._record(rows, state, predicted=True)

    def tick_before(self, time: float) -> int:
        """The last tick at or before this time, among those that have boxes for a while yet."""
        return min(max(self._history.tick_before(time), self.newest - DEPTH * 3 // 4), self.newest)

    def oldest_unsettled(self, rows: np.ndarray) -> int:
        """The index of the first frame of which some row's sample is still to be settled."""
        tick = int(self.unsettled[rows].min(initial=self.newest))
        return self._history.index_of(max(tick, self.newest - DEPTH + 1))

    def discard(self, rows: np.ndarray, tick: int) -> None:
        """Give up the samples before a tick."""
        self.unsettled[rows] = np.maximum(self.unsettled[rows], tick)

    def states_now(self, rows: np.ndarray) -> np.ndarray:
        return self._states[rows, self.newest % DEPTH]

    def boxes_at(self, rows: np.ndarray, tick: int) -> np.ndarray:
        """A row that is younger than that gives its oldest box."""
        ticks = np.maximum(tick, self.unsettled[rows].clip(max=self.newest))
        return self._boxes[rows, ticks % DEPTH].astype(float)

    def _record(self, rows: np.ndarray, state: BoxKalmanFilter, predicted: bool) -> None:
        now = state.boxes, state.covariances, state.support
        kept = self._boxes, self._variances, self._memory
        _record(rows, self.newest % DEPTH, *now, *kept, predicted, self._params.memory_power)

    def mark(self, rows: np.ndarray, states: np.ndarray, state: BoxKalmanFilter) -> None:
        """Keep how the frame ended."""
        self._states[rows, self.newest % DEPTH] = states
        reported = rows[states != UNREPORTED]
        self.vouched[reported] = self.confirmed[reported]
        self._record(rows, state, predicted=False)

    def correct(self, rows: np.ndarray, changes: np.ndarray) -> None:
        """Pass a change of the present boxes back in time, as an RTS smoother does."""
        _spread(rows, changes, self.newest, self.unsettled, self._memory, self._boxes)

    def start(self, rows: np.ndarray, tick: int, boxes: np.ndarray, shifts: np.ndarray) -> None:
        """Begin rows on an earlier frame, with the distance that they have come since."""
        self.unsettled[rows] = self.confirmed[rows] = self.vouched[rows] = tick
        ticks = np.arange(tick, self.newest + 1)
        shares = (ticks - tick) / max(self.newest - tick, 1)
        cells = rows[:, None], ticks % DEPTH
        self._boxes[cells] = shifted(boxes[:, None], shares[:, None] * shifts[:, None])
        self._states[cells], self._memory[cells] = CARRIED, 1

    def confirm(self, rows: np.ndarray, tick: int) -> None:
        self.confirmed[rows] = np.maximum(self.confirmed[rows], tick)
        self._states[rows, tick % DEPTH] = DETECTED

    def extend_back(self, row: int, seconds: float) -> None:
        """Prolong a row before its first sample, for as long as its centre is in the picture."""
        history, first = self._history, int(self.unsettled[row])
        start, (least, most) = history.time_of(first), self._params.first_velocity
        ticks = np.arange(max(self.tick_before(start - seconds) + 1, history.scene_start), first)
        later = self.tick_before(start + most)
        travel = self._boxes[row, later % DEPTH] - self._boxes[row, first % DEPTH]
        velocity = (travel[:2] + travel[2:]) / 2 / max(history.time_of(later) - start, least)
        earlier = history.stamps(ticks)[1] - start
        boxes = shifted(self._boxes[row, first % DEPTH], earlier[:, None] * velocity)
        middles = boxes[:, :2] + boxes[:, 2:]
        inside = ((middles > 0) & (middles < 2 * history.size)).all(1)
        if inside.any() and inside[-1]:
            cells = row, ticks[inside] % DEPTH
            self._boxes[cells], self._states[cells] = boxes[inside], CARRIED
            self._memory[cells] = self._memory[row, first % DEPTH] = 1
            self.unsettled[row] = ticks[inside][0]

    def merge(self, young: int, old: int) -> None:
        """Give the young row the old one's past."""
        meeting = int(max(self.unsettled[young], self.confirmed[old] + 1))
        self._splice([young], [old], meeting)
        self.vouched[young] = max(self.vouched[old], self.vouched[young])

    def exchange(self, pair: list[int]) -> int:
        """Exchange two rows' pasts up to the tick at which they were nearest, and return it."""
        ticks = np.arange(max(*self.unsettled[pair], self.newest - DEPTH + 1), self.newest + 1)
        first, second = self._boxes[np.ix_(np.array(pair), ticks % DEPTH)]
        meeting = int(ticks[np.abs(first - second).sum(1).argmin()])
        confirmed = self.confirmed[pair]
        self._splice(pair, pair[::-1], meeting)
        self.confirmed[pair] = np.where(
            confirmed >= meeting, confirmed, np.minimum(confirmed[::-1], meeting - 1)
        )
        self.vouched[pair] = self.confirmed[pair]
        return meeting

    def _splice(self, rows: list[int], sources: list[int], meeting: int) -> None:
        """Replace what lies before `meeting` by the sources' pasts, bent so that the paths meet."""
        ticks = np.arange(max(int(self.unsettled[sources].min()), self.newest - DEPTH + 1), meeting)
        to, since = (
            np.ix_(np.array(rows), ticks % DEPTH),
            np.minimum(self.confirmed[sources], meeting - 1)[:, None],
        )
        gaps = self._boxes[rows, meeting % DEPTH] - self._boxes[sources, meeting % DEPTH]
        shares, source = (
            np.maximum(ticks - since, 0) / (meeting - since),
            np.ix_(np.array(sources), ticks % DEPTH),
        )
        self._boxes[to] = self._boxes[source] + shares[..., None] * gaps[:, None]
        self._states[to], self._memory[to] = self._states[source], 0
        self.unsettled[rows], self._first[rows] = self.unsettled[sources], self._first[sources]

    def last_followed(self, row: int, limit: int) -> int:
        """The last tick up to `limit` to which the row was reported without a break."""
        if self.vouched[row] <= self.newest - DEPTH:
            return int(self.vouched[row])
        ticks = np.arange(self.vouched[row] + 1, limit + 1)
        broken = np.flatnonzero(self._states[row, ticks % DEPTH] == UNREPORTED)
        return int(ticks[broken[0]] - 1) if len(broken) else limit

    def settle(self, row: int, last: int, pose_at: Callable[[int], Pose | None]) -> list[Sample]:
        """Hand over a row's samples up to tick `last`, in source pixels."""
        ticks = np.arange(max(self.unsettled[row], self.newest - STAMPS + 1), last + 1)
        self.unsettled[row] = max(self.unsettled[row], last + 1)
        boxes, states = self._boxes[row, ticks % DEPTH], self._states[row, ticks % DEPTH]
        if lost := np.count_nonzero(ticks <= self.newest - DEPTH):
            ends = self._first[row], self._boxes[row, (self.newest + 1) % DEPTH]
            boxes[:lost], states[:lost] = np.linspace(*ends, lost, endpoint=False), OCCLUDED
        columns = *self._history.stamps(ticks), boxes / self._history.scale, states
        return [
            Sample(index, time, tuple(box), STATES[state], pose_at(index))
            for index, time, box, state in zip(*(c.tolist() for c in columns), strict=True)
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
    predicted: bool,
    powers: tuple[float, float],
) -> None:
    for row in rows:
        # A wrong velocity errs in step with the deviation, and drift with the variance.
        power = powers[0] + powers[1] * support[row]
        for part in range(4):
            history[row, at, part] = boxes[row, part]
            p = covariances[row, part % 2]
            variance = p[0, 0] + p[1, 1] + (2 if part < 2 else -2) * p[0, 1]
            if predicted:
                memory[row, at, part] = min(variances[row, part] / variance, 1.0) ** power
            variances[row, part] = variance


@kernel
def _spread(
    rows: np.ndarray,
    changes: np.ndarray,
    tick: int,
    unsettled: np.ndarray,
    memory: np.ndarray,
    history: np.ndarray,
) -> None:
    for n, row in enumerate(rows):
        for axis in range(2):
            shift = (changes[n, axis + 2] + changes[n, axis]) / 2
            growth = (changes[n, axis + 2] - changes[n, axis]) / 2
            for past in range(tick, max(unsettled[row], tick - DEPTH + 1) - 1, -1):
                at = past % DEPTH
                history[row, at, axis] += shift - growth
                history[row, at, axis + 2] += shift + growth
                shift *= memory[row, at, axis]
                growth *= memory[row, at, axis + 2]
                if abs(shift) + abs(growth) < 0.02:
                    break
