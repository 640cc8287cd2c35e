"""Undoing an id switch once the two people have parted and their colours can be seen.

Matching follows boxes from one detection to the next, and a crossing can fool it. So each id has
colours of its own, which learn slowly and late. When two tracks that were lately close each look
more like the other's id, they exchange ids.
"""

import numpy as np

from ..geometry import iou, sizes
from ..params import Params
from ..steering.detectlets import CAPACITY
from .appearance import BANDS, BINS, distances
from .records import Columns


class Reidentification(Columns):
    def __init__(self, params: Params) -> None:
        self._params, self._appearance = params.reidentification, params.appearance
        self._recent, self._filling, self._waiting, self._lasting = (
            np.zeros((CAPACITY, BANDS, BINS), np.float32) for _ in range(4)
        )
        """A view is recent at once. It reaches the id's lasting colours after one or two lags."""
        self._close_until = np.zeros((CAPACITY, CAPACITY))
        self._seen = np.zeros(CAPACITY)
        self._time = self._next_lag = 0.0

    def reset(self, rows: np.ndarray, time: float) -> None:
        super().reset(rows, time)
        self._close_until[:, rows] = 0

    def learn(
        self,
        rows: np.ndarray,
        seen: np.ndarray,
        histograms: np.ndarray,
        trust: np.ndarray,
        time: float,
    ) -> None:
        """Take in the histograms of the rows `seen`, among all `rows` in use."""
        params = self._params
        self._recent[rows] *= np.float32(np.exp((self._time - time) / params.recent))
        self._time = time
        if time >= self._next_lag:
            self._next_lag, waiting = time + params.lag, self._waiting[rows]
            fading = np.exp(-waiting.sum(2, keepdims=True) / params.memory)
            self._lasting[rows] = fading * self._lasting[rows] + waiting
            self._waiting[rows], self._filling[rows] = self._filling[rows], 0
        weights = trust * np.minimum((time - self._seen[seen]) / params.independent, 1)
        views = histograms * weights.astype(np.float32)[:, None, None]
        self._recent[seen] += views
        self._filling[seen] += views
        self._seen[seen] = time

    def switched(
        self, rows: np.ndarray, boxes: np.ndarray, eligible: np.ndarray
    ) -> tuple[int, int] | None:
        """The two rows that gain most by exchanging ids, if they gain enough.

        `eligible` (n, n) marks the pairs that may.
        """
        params, pairs = self._params, np.ix_(rows, rows)
        reach = boxes + sizes(boxes)[:, 1:] * params.reach * [-1, 0, 1, 0]
        until = np.where(
            iou(reach, reach) > params.close, self._time + params.keep, self._close_until[pairs]
        )
        self._close_until[pairs] = until
        eligible = eligible & (until > self._time) & ~np.eye(len(rows), dtype=bool)
        involved = np.flatnonzero(eligible.any(1))
        if not len(involved):
            return None
        rows = rows[involved]
        apart, shown = distances(self._recent[rows], self._lasting[rows], self._appearance)
        fit = (params.alike - apart) * shown
        gain = fit - fit.diagonal()[:, None]
        total = (gain + gain.T) * (np.minimum(gain, gain.T) > -params.tolerance)
        total *= eligible[np.ix_(involved, involved)]
        first, second = np.unravel_index(total.argmax(), total.shape)
        return (int(rows[first]), int(rows[second])) if total.max() > params.min_gain else None

    def exchange(self, pair: list[int]) -> None:
        self._lasting[pair] = self._lasting[pair[::-1]]

    def merge(self, young: int, old: int) -> None:
        self._lasting[young] += self._lasting[old] + self._waiting[old]
