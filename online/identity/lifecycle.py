"""How tracks begin, merge and end in public, and what of them is settled when."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import compress

import numpy as np

from ..geometry import covered
from ..settings import Settings
from ..types import Pose, TrackChange, Tracklet
from .candidates import explained
from .ignored import IgnoredRegions
from .logistic import LogisticModels
from .matching import double_threshold, merge_features
from .table import TrackTable

PoseAt = Callable[[int, int], Pose | None]
"""From a track's id and a frame's index to the pose to settle."""
Anchored = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From boxes and rows to the share of each row's tied trajectories that each box holds."""
Merge = tuple[int, int, int]
"""The row that is freed, the id that is given up, and the id that is kept."""
Exchange = tuple[int, int, int]
"""Two ids, and the index of the frame since which each has followed the other's person."""


@dataclass(slots=True)
class Events:
    tracklets: list[Tracklet] = field(default_factory=list)
    changes: list[TrackChange] = field(default_factory=list)


class TrackLifecycle:
    def __init__(
        self,
        table: TrackTable,
        models: LogisticModels,
        settings: Settings,
        ignored: IgnoredRegions,
        pose_at: PoseAt,
    ) -> None:
        self._table, self._models, self._settings = table, models, settings
        self._ignored, self._pose_at = ignored, pose_at
        self._params = settings.params.lifecycle
        self._merged: dict[int, list[int]] = {}
        self._next_settling = 0.0
        self._events = Events()

    def take_events(self) -> Events:
        events, self._events = self._events, Events()
        return events

    def advance(self) -> None:
        """Bring each status up to date. A track starts in public when it is first reported."""
        table, rows = self._table, self._table.rows
        reported = table.scores.reported[rows]
        for row in rows[reported & ~table.life.public(rows)]:
            self._events.changes.append(
                TrackChange("started", int(table.ids[row]), table.labels[row])
            )
        table.life.advance(rows, reported, table.seen)

    def merge(self, anchored: Anchored) -> list[Merge]:
        """Join young tracks to those that they continue."""
        table, rows, seen = self._table, self._table.rows, self._table.seen
        backed = (seen.hits[rows] > 0) | (table.pose.presence[rows] > 0)
        young = rows[self._young(rows) & table.filter.corrected[rows] & backed]
        old = rows[seen.missing[rows] & (seen.hits[rows] > 0)]
        if not len(young) or not len(old):
            return []
        # Detectlets that share a frame repel each other (equation 4.7).
        apart = seen.detected[old] < table.start_time[young, None]
        apart &= table.labels[young, None] == table.labels[old]
        features, params = merge_features(table, young, old), table.params.matching
        features["anchored"] = anchored(table.filter.boxes[young], old)
        logits = self._models.logits("merge", features, table.subject(young, old))
        pairs = double_threshold(np.where(apart, logits, -np.inf), params.min_merge, params.margin)
        return [self._join(young[a], old[b]) for a, b in zip(*pairs, strict=True)]

    def reidentify(self, detected: np.ndarray) -> tuple[list[Merge], list[Exchange]]:
        """Put right an id switch that this frame's detections show; `detected` marks their rows."""
        table, seen = self._table, self._table.seen
        rows = table.rows[seen.hits[table.rows] > 0]
        shown = detected[rows] & table.scores.reported[rows]
        eligible = (shown | shown[:, None]) & (table.labels[rows] == table.labels[rows, None])
        pair = table.identity.switched(rows, table.filter.boxes[rows], eligible)
        if pair is None:
            return [], []
        for young, old in (pair, pair[::-1]):
            if self._young(young) and seen.detected[old] < table.start_time[young]:
                return [self._join(young, old)], []
        index = table.history.index_of(table.exchange(*pair))
        return [], [(int(table.ids[pair[0]]), int(table.ids[pair[1]]), index)]

    def _young(self, rows: np.ndarray | int) -> np.ndarray:
        age = self._table.history.time - self._table.start_time[rows]
        return (age < self._params.young) & ~self._table.life.settled[rows]

    def _join(self, young: int, old: int) -> Merge:
        table = self._table
        both_public = table.life.public(young) and table.life.public(old)
        gone, kept = table.merge(young, old)
        absorbed = self._merged.pop(gone, [])
        if both_public:
            self._events.changes.append(TrackChange("merged", gone, table.labels[young], into=kept))
            self._merged[kept] = [*self._merged.get(kept, []), *absorbed, gone]
        return old, gone, kept

    def expired(self) -> np.ndarray:
        """The rows that have left the picture, proved false, or been hidden for too long."""
        table, rows, seen, params = self._table, self._table.rows, self._table.seen, self._params
        limit, hits = self._settings.occlusion_limit, seen.hits[rows]
        absence = table.history.time - seen.detected[rows]
        patience = limit * np.minimum(1, params.patience[0] + params.patience[1] * hits)
        over = seen.missing[rows] & (absence > patience)
        spare, per_hit, quality = params.false
        over |= (seen.misses[rows] > per_hit * hits + spare) & (seen.quality[rows] < quality)
        unsupported = table.scores.support[rows] < params.candidate_support
        over |= (hits == 0) & (unsupported | (absence > params.young))
        # Whoever the pose network still finds is there, whatever the detector says.
        over &= table.pose.presence[rows] < params.present
        if (unproven := (hits == 0) & ~table.life.public(rows)).any():
            over[unproven] |= explained(table, table.filter.boxes[rows[unproven]], rows[hits > 0])
        inside = covered(table.filter.boxes[rows], np.array([[0, 0, *table.history.size]]))[:, 0]
        return rows[over | (inside < params.min_inside) | (absence > limit + params.max_absence)]

    def end(self, rows: np.ndarray, interval: float) -> None:
        """`interval` is the usual time between the detector's runs."""
        table, past, seen, params = (
            self._table,
            self._table.smoother,
            self._table.seen,
            self._params,
        )
        for row in rows[table.life.public(rows)]:
            false = bool(
                seen.misses[row] > params.withdrawn * seen.hits[row] and not self._proven(row)
            )
            last = past.newest
            if seen.missing[row]:
                last = past.tick_before(float(seen.detected[row]) + params.unseen_share * interval)
            self._settle(row, -1 if false else past.last_followed(row, last), interval, True, false)
            change = TrackChange("ended", int(table.ids[row]), table.labels[row], withdrawn=false)
            self._events.changes.append(change)
        table.remove(rows)

    def settle(self, interval: float) -> None:
        """Publish what has left the window. A gap waits for the detection that closes it."""
        table, past, time = self._table, self._table.smoother, self._table.history.time
        if time < self._next_settling:
            return
        self._next_settling = time + self._params.settle_interval
        edge = past.tick_before(time - self._settings.window + self._params.settle_interval)
        public = table.life.public(table.rows)
        past.discard(table.rows[~public], min(edge, past.tick_before(time - self._params.young)))
        for row in table.rows[public]:
            # The present frame's poses are yet to be worked out.
            last = min(edge, past.newest - 1, int(past.vouched[row]))
            if last >= past.unsettled[row] and self._proven(row):
                self._settle(row, last, interval)

    def flush(self, interval: float) -> None:
        """Settle every sample so far, before the picture changes its size."""
        table = self._table
        for row in table.rows[table.life.public(table.rows)]:
            self._settle(row, table.smoother.newest, interval)
        table.smoother.discard(table.rows, table.smoother.newest + 1)

    def _proven(self, row: int) -> bool:
        return bool(
            self._table.life.settled[row] or self._table.seen.hits[row] > self._params.proven
        )

    def _settle(
        self, row: int, last: int, interval: float, ended: bool = False, withdrawn: bool = False
    ) -> None:
        table, history, track = self._table, self._table.history, int(self._table.ids[row])
        if not table.life.settled[row] and not withdrawn:
            table.smoother.extend_back(
                row, self._params.unseen_share * interval + self._params.slow_start
            )
        table.life.mark_settled(row)
        samples = table.smoother.settle(row, last, partial(self._pose_at, track))
        boxes = np.array([sample.box for sample in samples]) * history.scale
        samples = list(compress(samples, self._ignored.allow(boxes, history.size)))
        merged = tuple(self._merged.pop(track, ()))
        self._events.tracklets.append(
            Tracklet(track, table.labels[row], samples, ended, withdrawn, merged)
        )
