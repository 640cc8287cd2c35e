"""The running totals, and the same counts by the minute. Nothing changes one without the other."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from ..history.records import UNDATED, Minutes, ShapeKey, add_minutes, renamed
from ..messages import Totals, ZoneTotals

_TOTALLED = frozenset(("in", "out", "entered", "left", "dwelt"))


class Entry(NamedTuple):
    """A count, with the minute that it must be taken back from."""

    field: str
    time: float
    amount: float
    minute: int


class Ledger:
    def __init__(self) -> None:
        self.drift = 0.0
        """Unix time less the counter's time, which never jumps."""
        self.changed = False
        """Whether a total has changed since `take_minutes`."""
        self._totals: dict[ShapeKey, Counter[str]] = defaultdict(Counter)
        self._minutes: Minutes = {}

    def carry_over(self, start: Totals) -> None:
        for name, ways in start.lines.items():
            self._totals["line", name].update(ways)
        for name, zone in start.zones.items():
            self._totals["zone", name].update(
                entered=zone.entered, left=zone.left, dwelt=zone.dwelt
            )

    def keys(self) -> list[ShapeKey]:
        """Every shape that has totals, whether it is still configured or not."""
        return list(self._totals)

    def totals(self, keys: list[ShapeKey]) -> Totals:
        totals = Totals({}, {})
        for kind, name in keys:
            sums = self._totals[kind, name]
            if kind == "line":
                totals.lines[name] = {"in": sums["in"], "out": sums["out"]}
            else:
                entered, left = sums["entered"], sums["left"]
                totals.zones[name] = ZoneTotals(entered, left, sums["dwelt"], entered - left)
        return totals

    def add(self, key: ShapeKey, field: str, time: float, amount: float = 1) -> Entry:
        entry = Entry(field, time, amount, max(int((time + self.drift) // 60), UNDATED))
        self._book(key, field, entry.minute, amount)
        return entry

    def cancel(self, key: ShapeKey, entry: Entry) -> None:
        self._book(key, entry.field, entry.minute, -entry.amount)

    def add_seconds(
        self, key: ShapeKey, field: str, start: float, end: float, sign: int = 1
    ) -> None:
        start, end = start + self.drift, end + self.drift
        for minute in range(int(start // 60), math.ceil(end / 60)) if start < end else ():
            seconds = min(end, 60 * minute + 60) - max(start, 60 * minute)
            self._book(key, field, minute, sign * seconds)

    def add_peak(self, key: ShapeKey, time: float, occupancy: int) -> None:
        add_minutes(self._minutes, {(*key, int((time + self.drift) // 60)): {"peak": occupancy}})

    def rename(self, key: ShapeKey, name: str) -> None:
        self._totals[key[0], name] = self._totals.pop(key, Counter())
        self._minutes = renamed(self._minutes, key, name)

    def take_minutes(self) -> Minutes:
        """What has changed since the last call."""
        minutes, self._minutes, self.changed = self._minutes, {}, False
        return minutes

    def _book(self, key: ShapeKey, field: str, minute: int, amount: float) -> None:
        row = self._minutes.setdefault((*key, minute), {})
        row[field] = row.get(field, 0) + amount
        if field in _TOTALLED:
            self._totals[key][field] += int(amount)
            self.changed = True
