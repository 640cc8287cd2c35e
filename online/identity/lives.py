"""How tracks begin, merge and end in public, and what of them is settled when."""

from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np

from ..geometry import covered
from ..settings import Settings
from ..steering.anchoring import double_threshold
from ..steering.detectlets import CAPACITY
from ..types import Ending, Pose, TrackChange, Tracklet
from .hindsight import Hindsight
from .ignoring import IgnoredRegions
from .linking import MARGIN, merge_features
from .odds import log_odds
from .table import TrackTable

SETTLE_INTERVAL = 0.5
YOUNG = 2.2
"""Seconds for which a new track may still turn out to be an older one."""
LEAST_MERGE = -0.8
PROVEN = 1.2
"""The hits from which a track is no longer withdrawn."""
UNSEEN_SHARE = 0.6
"""Of the time between two looks: how long someone was there before the first and after the last."""
SLOW_START = 0.2
"""Seconds for which the detector misses someone who is only just coming into view."""


class Lives:
    def __init__(
        self,
        table: TrackTable,
        hindsight: Hindsight,
        settings: Settings,
        ignored: IgnoredRegions,
        pose_at: Callable[[int, int], Pose | None],
    ) -> None:
        self._table, self._hindsight, self._settings = table, hindsight, settings
        self._ignored, self._pose_at = ignored, pose_at
        self._merged: dict[int, list[int]] = {}
        self._published = np.zeros(CAPACITY, bool)
        """Whether any of the row's samples have been settled."""
        self._next_settling = 0.0
        self._tracklets: list[Tracklet] = []
        self._changes: list[TrackChange] = []
        self.interval = 1.0
        """The usual seconds between two looks of the detector."""

    def news(self) -> Ending:
        """The tracklets and changes since the last call."""
        news = Ending(self._tracklets, self._changes)
        self._tracklets, self._changes = [], []
        return news

    def announce(self) -> None:
        table = self._table
        for row in table.rows[table.reported[table.rows] & ~table.announced[table.rows]]:
            table.announced[row] = True
            self._changes.append(TrackChange("started", int(table.ids[row]), table.labels[row]))

    def merge(self, time: float) -> list[tuple[int, int, int]]:
        """Join young tracks to those that they continue. Returns each freed row and both ids."""
        table, rows = self._table, self._table.rows
        recent = (time - table.born[rows] < YOUNG) & ~self._published[rows]
        seen = table.corrected[rows] & ((table.hits[rows] > 0) | (table.presence[rows] > 0))
        young, old = rows[recent & seen], rows[table.missing[rows] & (table.hits[rows] > 0)]
        if not len(young) or not len(old):
            return []
        # Detectlets that share a frame repel each other (equation 4.7).
        apart = table.detected[old] < table.born[young, None]
        apart &= table.labels[young, None] == table.labels[old]
        odds = np.where(apart, log_odds("merge", merge_features(table, young, old, time)), -np.inf)
        pairs = double_threshold(odds, LEAST_MERGE, MARGIN)
        return [self._join(young[a], old[b]) for a, b in zip(*pairs, strict=True)]

    def _join(self, young: int, old: int) -> tuple[int, int, int]:
        table = self._table
        if table.announced[young] and not table.announced[old]:
            table.ids[[young, old]], table.announced[[young, old]] = (
                table.ids[[old, young]],
                (False, True),
            )
        gone, kept = int(table.ids[young]), int(table.ids[old])
        absorbed = self._merged.pop(gone, [])
        if table.announced[young]:
            self._changes.append(TrackChange("merged", gone, table.labels[young], into=kept))
            self._merged[kept] = [*self._merged.get(kept, []), *absorbed, gone]
        self._hindsight.join(young, old)
        for column in (table.ids, table.born, table.announced, self._published):
            column[young] = column[old]
        table.hits[young] += table.hits[old]
        table.looks[young] += table.looks[old]
        self._published[old] = False
        table.remove(np.array([old]))
        return old, gone, kept

    def expired(self, time: float) -> np.ndarray:
        """The rows that have left the picture, proved false, or been hidden for too long."""
        table, rows = self._table, self._table.rows
        absence = time - table.detected[rows]
        inside = covered(table.filter.boxes[rows], np.array([[0, 0, *self._hindsight.size]]))[:, 0]
        limit = self._settings.occlusion_limit * np.minimum(1, 0.1 + table.hits[rows] / 2)
        forgotten = table.missing[rows] & (absence > limit)
        forgotten |= (table.misses[rows] > 1.5 * table.hits[rows] + 0.2) & (table.quality[rows] < 1)
        forgotten |= (table.hits[rows] == 0) & ((table.support[rows] < 0.3) | (absence > YOUNG))
        # Whoever the pose network still finds is there, whatever the detector says.
        forgotten &= table.presence[rows] < 0.5
        return rows[forgotten | (inside < 0.02) | (absence > self._settings.occlusion_limit + 30)]

    def end(self, rows: np.ndarray) -> None:
        table, past = self._table, self._hindsight
        for row in rows:
            track, label = int(table.ids[row]), table.labels[row]
            if table.announced[row]:
                false = bool(table.misses[row] > 0.8 * table.hits[row] and not self._proven(row))
                last = past.tick
                if table.missing[row]:
                    last = past.tick_before(
                        float(table.detected[row]) + UNSEEN_SHARE * self.interval
                    )
                self._settle(row, -1 if false else past.last_carried(row, last), True, false)
                self._changes.append(TrackChange("ended", track, label, withdrawn=false))
            self._published[row] = False
        table.remove(rows)

    def settle(self, time: float) -> None:
        """Publish what has left the window. A gap waits for the detection that closes it."""
        if time < self._next_settling:
            return
        self._next_settling = time + SETTLE_INTERVAL
        table, past = self._table, self._hindsight
        # The present frame's poses are yet to be worked out.
        edge = min(past.tick_before(time - self._settings.window + SETTLE_INTERVAL), past.tick - 1)
        for row in table.rows[table.announced[table.rows]]:
            last = min(edge, int(past.confirmed[row]))
            if last >= past.unsent[row] and self._proven(row):
                self._settle(row, last)

    def flush(self) -> None:
        """Settle every sample so far, before the picture changes its size."""
        table, past = self._table, self._hindsight
        for row in table.rows[table.announced[table.rows]]:
            self._settle(row, past.tick)
        past.unsent[:] = past.tick + 1

    def _proven(self, row: int) -> bool:
        return bool(self._published[row] or self._table.hits[row] > PROVEN)

    def _settle(self, row: int, last: int, ended: bool = False, withdrawn: bool = False) -> None:
        table, past = self._table, self._hindsight
        track = int(table.ids[row])
        if not self._published[row] and not withdrawn:
            seconds = UNSEEN_SHARE * self.interval + SLOW_START
            past.extend_back(row, seconds)
        self._published[row] = True
        samples = past.settle(row, last, partial(self._pose_at, track))
        allowed = self._ignored.allow(np.array([s.box for s in samples]) * past.scale, past.size)
        samples = list(compress(samples, allowed))
        merged = tuple(self._merged.pop(track, ()))
        self._tracklets.append(
            Tracklet(track, table.labels[row], samples, ended, withdrawn, merged)
        )
