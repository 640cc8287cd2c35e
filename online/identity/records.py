"""Groups of the track table's columns. Each group is written by its own methods alone."""

from enum import IntEnum

import numpy as np

from ..params.identity import UpdateParams
from ..steering.detectlets import CAPACITY
from ..steering.shapes import COLUMNS, ROWS


class Columns:
    def reset(self, rows: np.ndarray, time: float) -> None:
        """Make these rows those of tracks that begin at this time."""
        for column in vars(self).values():
            if isinstance(column, np.ndarray):
                column[rows] = 0


class Status(IntEnum):
    CANDIDATE = 0
    """Only motion has suggested it."""
    TENTATIVE = 1
    """Detected, but never reported."""
    CONFIRMED = 2
    LOST = 3
    """It has been reported, and the detector's last run on its place missed it."""


class Statuses(Columns):
    def __init__(self) -> None:
        self.status = np.zeros(CAPACITY, np.int8)
        self.settled = np.zeros(CAPACITY, bool)
        """Whether any of the track's samples have been published."""

    def public(self, rows: np.ndarray | int) -> np.ndarray:
        """Whether subscribers have been told of these tracks."""
        return self.status[rows] >= int(Status.CONFIRMED)

    def advance(self, rows: np.ndarray, reported: np.ndarray, seen: DetectionRecord) -> None:
        public = self.public(rows) | reported
        self.status[rows] = np.where(public, 2 + seen.missing[rows], seen.hits[rows] > 0)

    def exchange(self, pair: list[int]) -> None:
        self.status[pair], self.settled[pair] = self.status[pair[::-1]], self.settled[pair[::-1]]

    def mark_settled(self, row: int) -> None:
        self.settled[row] = True

    def merge(self, young: int, old: int) -> None:
        self.status[young], self.settled[young] = self.status[[young, old]].max(), self.settled[old]


class DetectionRecord(Columns):
    """What the detector has said of each track."""

    def __init__(self, params: UpdateParams) -> None:
        self._params = params
        self.detected = np.zeros(CAPACITY)
        """The time of the frame of the last matched detection."""
        self.searched = np.zeros(CAPACITY)
        """The time of the last frame in which the detector saw this place."""
        self.zoomed = np.zeros(CAPACITY)
        """When it was last asked for a closer view of it."""
        self.hits = np.zeros(CAPACITY)
        """Matched detections, each weighted by how independent it was of the one before."""
        self.quality = np.zeros(CAPACITY)
        """The running mean of their logits."""
        self.weakness = np.zeros(CAPACITY)
        """That of their weakness."""
        self.last_logit = np.zeros(CAPACITY)
        self.best_logit = np.zeros(CAPACITY)
        self.streak = np.zeros(CAPACITY)
        """Matched detections since the last miss."""
        self.hit_rate = np.zeros(CAPACITY)
        """A running mean of 1 for each hit and -1 for each miss."""
        self.contested = np.zeros(CAPACITY)
        """The running probability that its matches were wrong."""
        self.misses = np.zeros(CAPACITY)
        """Runs since then that should have found the figure, weighted in the same way."""
        self.missing = np.zeros(CAPACITY, bool)
        """Whether the last run on this place found nothing."""

    def reset(self, rows: np.ndarray, time: float) -> None:
        super().reset(rows, time)
        self.detected[rows] = self.searched[rows] = time

    def first(self, rows: np.ndarray, logits: np.ndarray, weight: float) -> None:
        self.hits[rows] = weight
        self.quality[rows] = self.last_logit[rows] = np.minimum(logits, self._params.max_logit)
        self.best_logit[rows], self.streak[rows] = self.quality[rows], 1

    def hit(
        self,
        rows: np.ndarray,
        logits: np.ndarray,
        weights: np.ndarray,
        sure: np.ndarray,
        time: float,
    ) -> None:
        params = self._params
        self.hits[rows] += weights
        self.contested[rows] += params.contested_gain * weights * (1 - sure - self.contested[rows])
        self.last_logit[rows] = np.minimum(logits, params.max_logit)
        self.best_logit[rows] = np.maximum(self.best_logit[rows], self.last_logit[rows])
        self.streak[rows] += 1
        self.hit_rate[rows] += params.hit_rate_gain * weights * (1 - self.hit_rate[rows])
        share = np.maximum(weights / self.hits[rows], params.quality_gain * weights)
        self.quality[rows] += share * (self.last_logit[rows] - self.quality[rows])
        self.detected[rows] = self.searched[rows] = time
        self.misses[rows] = self.missing[rows] = 0

    def weigh(self, rows: np.ndarray, weakness: np.ndarray) -> None:
        """Take in the weakness of detections that have just been counted."""
        gain = np.maximum(1 / np.maximum(2 * self.hits[rows] - 1, 1), self._params.weakness_gain)
        self.weakness[rows] += gain * (weakness - self.weakness[rows])

    def zoom(self, rows: np.ndarray, time: float) -> None:
        self.zoomed[rows] = time

    def miss(self, rows: np.ndarray, weights: np.ndarray, time: float) -> None:
        self.misses[rows] += weights
        self.hit_rate[rows] -= self._params.hit_rate_gain * weights * (1 + self.hit_rate[rows])
        self.missing[rows], self.searched[rows], self.streak[rows] = True, time, 0

    def merge(self, young: int, old: int) -> None:
        self.hits[young] += self.hits[old]
        self.best_logit[young] = self.best_logit[[young, old]].max()


class PoseRecord(Columns):
    """What the pose network has said of each track."""

    def __init__(self) -> None:
        self.presence = np.zeros(CAPACITY)
        """From -1 to 1: whether it has lately found the track's person in the box."""
        self.verified = np.zeros(CAPACITY)
        """When it last did."""
        self.shapes = np.zeros((CAPACITY, ROWS, COLUMNS), np.float32)
        """Where in its box the figure is likely to be."""

    def judge(self, row: int, verdict: float, gain: float) -> None:
        self.presence[row] += gain * (verdict - self.presence[row])

    def verify(self, row: int, time: float) -> None:
        self.verified[row] = time

    def reshape(self, rows: np.ndarray | int, shapes: np.ndarray, gain: float) -> None:
        self.shapes[rows] += gain * (shapes - self.shapes[rows])

    def fade(self, rows: np.ndarray, factor: float) -> None:
        self.presence[rows] *= factor


class Scores(Columns):
    def __init__(self) -> None:
        self.score = np.zeros(CAPACITY)
        """The probability that the box is on a real object."""
        self.reported = np.zeros(CAPACITY, bool)
        self.support = np.zeros(CAPACITY)
        """The running mean of the Kalman filter's support."""
        self.coasted = np.zeros(CAPACITY)
        """Seconds since the last detection in which no cluster moved the box."""
        self.travel = np.zeros(CAPACITY)
        """The most heights that it has ever moved against the background in a few seconds."""
        self.moving_share = np.zeros(CAPACITY)
        """The running share of its cluster that moves, even if the box stays where it is."""
        self._moved = np.zeros((CAPACITY, 2))

    def reset(self, rows: np.ndarray, time: float) -> None:
        super().reset(rows, time)
        self.support[rows] = 1

    def advance(
        self, rows: np.ndarray, support: np.ndarray, detected: np.ndarray, step: float, gain: float
    ) -> None:
        self.support[rows] += (support - self.support[rows]) * gain
        self.coasted[rows] = self.coasted[rows] * ~detected + step * (1 - support)

    def note_motion(self, rows: np.ndarray, shares: np.ndarray, gain: float) -> None:
        self.moving_share[rows] += (shares - self.moving_share[rows]) * gain

    def move(self, rows: np.ndarray, steps: np.ndarray, fading: float) -> None:
        moved = self._moved[rows] = fading * self._moved[rows] + steps
        self.travel[rows] = np.maximum(self.travel[rows], np.hypot(*moved.T))

    def merge(self, young: int, old: int) -> None:
        self.travel[young] = self.travel[[young, old]].max()

    def decide(self, rows: np.ndarray, scores: np.ndarray, reported: np.ndarray) -> None:
        self.score[rows], self.reported[rows] = scores, reported
