"""Turns what is known of each visit into counts, and corrects them when that changes."""

import math

from msgspec import Struct, structs

from ..history.records import ShapeKey
from .ledger import Entry, Ledger
from .positions import Position

_PEAK_DELAY = 10.0
"""A maximum cannot be taken back, so it waits this long for merges and withdrawals."""


class Visit(Struct, eq=False):
    """One person's stay in one zone. Those that may go on are kept in the state file."""

    since: float
    until: float
    """When the person was last known to be inside."""
    position: Position | None = None
    dwelt: float | None = None
    inside: bool = True
    still: bool = False
    walked_out: bool = False
    """Seen outside the zone since."""
    exited: bool = False
    """Walked out of view."""
    interrupted: bool = False
    """The frames stopped."""
    entries: list[Entry] = []

    def shifted(self, seconds: float) -> Visit:
        """A copy whose times are on another clock."""
        return structs.replace(
            self,
            since=self.since + seconds,
            until=self.until + seconds,
            dwelt=None if self.dwelt is None else self.dwelt + seconds,
            entries=[entry._replace(time=entry.time + seconds) for entry in self.entries],
        )


class Stays:
    def __init__(self, ledger: Ledger, key: ShapeKey) -> None:
        self.key, self._ledger = key, ledger
        self.tracked_since = self._peaks_until = self._now = -math.inf
        self._recent: dict[Visit, float] = {}
        """Visits that may still be part of a peak, with when their occupancy began to count."""

    def begin(self, time: float) -> None:
        self.book_peaks(math.inf)
        self.tracked_since = self._peaks_until = time

    def start(self, since: float, position: Position) -> Visit:
        visit = Visit(since, since, position)
        self.book(visit)
        return visit

    def extend(self, visit: Visit, until: float) -> None:
        """The person was there until then, but occupancy counts only while frames came."""
        start = max(visit.until, self.tracked_since)
        self._ledger.add_seconds(self.key, "occupied", start, until)
        self._recent.setdefault(visit, start)
        visit.until, self._now = max(visit.until, until), max(self._now, until)

    def book(self, visit: Visit) -> None:
        wanted = {"entered": (visit.since, 1.0)}
        if visit.dwelt is not None:
            wanted["dwelt"] = (visit.dwelt, 1)
        if not visit.inside:
            wanted |= {"left": (visit.until, 1), "stayed": (visit.until, visit.until - visit.since)}
        self._rebook(visit, wanted)

    def join(self, visit: Visit, other: Visit) -> None:
        """Make one visit of two."""
        self.remove(other)
        later = max(other, visit, key=lambda each: each.until)
        visit.position, visit.still, visit.interrupted = (
            later.position,
            later.still,
            later.interrupted,
        )
        visit.inside, visit.exited, visit.walked_out = later.inside, later.exited, later.walked_out
        visit.since, visit.dwelt = min(visit.since, other.since), visit.dwelt or other.dwelt
        self.extend(visit, other.until)
        self.book(visit)

    def revert(self, visit: Visit, earlier: Visit) -> None:
        start = max(earlier.until, self.tracked_since)
        self._ledger.add_seconds(self.key, "occupied", start, visit.until, -1)
        for name, value in structs.asdict(earlier).items():
            if name != "entries":
                setattr(visit, name, value)
        self.book(visit)

    def remove(self, visit: Visit) -> None:
        start = max(visit.since, self.tracked_since)
        self._ledger.add_seconds(self.key, "occupied", start, visit.until, -1)
        self._recent.pop(visit, None)
        self._rebook(visit, {})

    def book_peaks(self, time: float) -> None:
        start, end = self._peaks_until, min(time - _PEAK_DELAY, self._now)
        if end - start < 1 and time < math.inf:
            return
        spans = [(since, visit.until) for visit, since in self._recent.items()]
        for moment in {start, *(since for since, _ in spans if start < since <= end)}:
            if occupancy := sum(since <= moment < until for since, until in spans):
                self._ledger.add_peak(self.key, moment, occupancy)
        self._peaks_until = max(start, end)
        self._recent = {visit: since for visit, since in self._recent.items() if visit.until > end}

    def _rebook(self, visit: Visit, wanted: dict[str, tuple[float, float]]) -> None:
        entries = []
        for entry in visit.entries:
            time, amount = wanted.get(entry.field, (math.inf, 0))
            if abs(time - entry.time) + abs(amount - entry.amount) < 1e-3:
                entries.append(entry)
                del wanted[entry.field]
            else:
                self._ledger.cancel(self.key, entry)
        entries += [self._ledger.add(self.key, field, *value) for field, value in wanted.items()]
        visit.entries = entries
