"""Crossings of one line: counted at once, and counted again along the settled tracklet."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable
from copy import copy

from ..history.records import ShapeKey
from ..zones import Line
from .ledger import Entry, Ledger
from .positions import Position
from .tracks import TrackCounts

_MAX_SETTLED_CROSSINGS = 64
"""Per track. Earlier ones can no longer be withdrawn."""

Crossing = tuple[str, float]
"""The direction and the time."""


class _Side:
    """The side of a line that a path is on, with the hysteresis that keeps jitter uncounted."""

    def __init__(self, line: Line, since: float) -> None:
        self._line, self._since = line, since
        self._is_in: bool | None = None
        self._along = self._across = self._time = self._changed = 0.0
        self._through = False
        """Whether the latest change of side was between the line's ends, and not round them."""

    def follow(self, path: Iterable[Position]) -> list[Crossing]:
        crossings = []
        for position in path:
            if position.time < self._since:
                continue
            along, across = self._locate(position)
            if self._is_in is None:
                self._is_in = across > 0
            elif (across > 0) != (self._across > 0):
                share = self._across / (self._across - across)
                self._through = 0 <= self._along + share * (along - self._along) <= 1
                self._changed = position.time
            self._along, self._across, self._time = along, across, position.time
            if abs(across) > self._line.margin * position.height:
                crossings += self.conclude()
        return crossings

    def conclude(self) -> list[Crossing]:
        """Take the present side as final, however near the line the path is."""
        stayed = self._time - self._changed >= self._line.min_stay - 1e-4
        if self._is_in in (None, self._across > 0) or not stayed:
            return []
        self._is_in = not self._is_in
        return [("in" if self._is_in else "out", self._changed)] if self._through else []

    def _locate(self, position: Position) -> tuple[float, float]:
        """The share of the way along the line, and the distance to its `in` side."""
        (x0, y0), (x1, y1) = self._line.points
        x, y = position.point(self._line.anchor)
        dx, dy, px, py = (x1 - x0) * position.aspect, y1 - y0, (x - x0) * position.aspect, y - y0
        length = math.hypot(dx, dy)
        return (px * dx + py * dy) / length**2, (dx * py - dy * px) / length


class LineState:
    """One track and one line."""

    def __init__(self, line: Line, since: float) -> None:
        self.settled_side, self.side = _Side(line, since), _Side(line, since)
        self.settled: deque[Entry] = deque(maxlen=_MAX_SETTLED_CROSSINGS)
        self.provisional: list[Entry] = []
        self.unconfirmed: Counter[str] = Counter()
        """Crossings that were announced and then taken back, and need no second event."""


class LineCounter:
    def __init__(self, line: Line, ledger: Ledger, emit: Callable[..., None], since: float) -> None:
        """What tracks did before `since` is not counted."""
        self.shape, self._ledger, self._emit, self._since = line, ledger, emit, since
        self._states: dict[int, LineState] = {}

    @property
    def key(self) -> ShapeKey:
        return "line", self.shape.name

    def move(self, track: TrackCounts) -> None:
        if state := self._states.get(track.id):
            for direction, time in state.side.follow([track.last]):
                state.provisional.append(self._ledger.add(self.key, direction, time))
                self._emit("crossed", track, line=self.shape.name, direction=direction)
        elif self.shape.admits(track.label, track.best_score):
            self._states[track.id] = LineState(self.shape, self._since)
            self.recount(track)

    def recount(
        self, track: TrackCounts, settled: Iterable[Position] = (), ended: bool = False
    ) -> None:
        """Count the `settled` positions for good, and what is left of the track's path anew."""
        if not (state := self._states.get(track.id)):
            return
        final = state.settled_side.follow(settled)
        state.side = copy(state.settled_side)
        later = state.side.follow(track.path) + (state.side.conclude() if ended else [])
        for entry in state.provisional:
            self._ledger.cancel(self.key, entry)
            state.unconfirmed[entry.field] += 1
        entries = [self._ledger.add(self.key, *crossing) for crossing in final + later]
        state.settled.extend(entries[: len(final)])
        state.provisional = entries[len(final) :]
        for entry in entries:
            if state.unconfirmed[entry.field]:
                state.unconfirmed[entry.field] -= 1
            else:
                self._emit("crossed", track, line=self.shape.name, direction=entry.field)

    def merge(self, older: TrackCounts, younger: TrackCounts, into: int) -> None:
        """Join two ids. `recount` must follow, once their paths are joined."""
        ours, theirs = self._states.pop(older.id, None), self._states.pop(younger.id, None)
        if ours and theirs:
            ours.provisional += theirs.provisional
            ours.unconfirmed += theirs.unconfirmed
            for entry in theirs.settled:
                if entry.time > older.last.time:
                    ours.settled.append(entry)
                else:
                    self._ledger.cancel(self.key, entry)
            if younger.settled_until > older.last.time:
                way = [*older.path, *([younger.first] * (younger.first > older.last))]
                for direction, time in ours.settled_side.follow(way):
                    ours.settled.append(self._ledger.add(self.key, direction, time))
                ours.settled_side = theirs.settled_side
        if state := ours or theirs:
            self._states[into] = state

    def withdraw(self, track: TrackCounts) -> None:
        if state := self._states.pop(track.id, None):
            for entry in (*state.settled, *state.provisional):
                self._ledger.cancel(self.key, entry)

    def forget(self, track: TrackCounts) -> None:
        self._states.pop(track.id, None)
