"""The history as rows and as CSV. It can be read while the service writes it."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from ...online.types import InputError
from . import periods
from .database import SPANS, SUMS, bounds, connect
from .records import COUNTS, FIELDS, UNDATED

COLUMNS = (
    "start", "end", "camera", "kind", "name", "tracked_seconds", *COUNTS,
    "mean_occupancy", "max_occupancy", "mean_stay",
)  # fmt: skip
MAX_INTERVALS = 1_100_000

_NOTHING = (0,) * len(FIELDS)
_VALUES = ", ".join(f'"{field}"' for field in FIELDS)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NOT_TEXT = re.compile(
    rf"\s*[=+\-@'].*|\s*(true|false)\s*|(?=.*\d)([\d\s.,:/%$€£()+-]|e|[ap]m|({_MONTHS})[a-z]*\b)+",
    re.I,
)
"""What a spreadsheet would take for a formula, a number, a date or a truth value."""


@dataclass(frozen=True, slots=True)
class Query:
    every: str = "15m"
    start: str | None = None
    """A date, a time or how long ago. Left out, the report begins with the undated counts."""
    end: str | None = None
    timezone: str | None = None
    cameras: Sequence[str] = ()


class _Shape(NamedTuple):
    id: int
    camera: str
    kind: str
    name: str
    in_use: bool


_Interval = tuple[str, str, list[tuple[_Shape, Sequence[int]]]]


def rows(path: Path, query: Query) -> Iterator[dict[str, Any]]:
    """One for each interval and shape, with the keys `COLUMNS`. A wrong query raises at once."""
    _, intervals = _read(path, query)
    return (
        dict(zip(COLUMNS, (start, end, *shape[1:4], *_figures(shape, sums)), strict=True))
        for start, end, found in intervals
        for shape, sums in found
    )


def csv_chunks(path: Path, query: Query) -> Iterator[str]:
    shapes, intervals = _read(path, query)
    names = {
        shape.id: f"{_as_text(shape.camera)},{shape.kind},{_as_text(shape.name)}"
        for shape in shapes
    }
    # Without the mark, Excel reads UTF-8 in a legacy encoding.
    mark = "" if "".join(names.values()).isascii() else "\ufeff"
    cells = ",{}" * len(COLUMNS[5:])

    def lines(start: str, end: str, found: list[tuple[_Shape, Sequence[int]]]) -> str:
        return "".join(
            f"{start},{end},{names[shape.id]}{cells.format(*_figures(shape, sums, ''))}\n"
            for shape, sums in found
        )

    return chain([mark + ",".join(COLUMNS) + "\n"], (lines(*interval) for interval in intervals))


def _figures(shape: _Shape, sums: Sequence[int], none: Any = None) -> tuple[Any, ...]:
    way_in, way_out, entered, left, dwelt, tracked, occupied, stayed, peak = sums
    seconds = (tracked + 50) // 100 / 10
    if shape.kind == "line":
        return seconds, way_in, way_out, none, none, none, none, none, none
    mean = (max(occupied, 0) * 2000 // tracked + 1) // 2 / 1000 if tracked else none
    # The last seconds' peak is not known yet, but cannot be below the mean.
    peak = max(peak, -(-(occupied - 100) // tracked)) if tracked else none
    stay = (stayed // left + 50) // 100 / 10 if left > 0 and tracked else none
    return seconds, none, none, entered, left, dwelt, mean, peak, stay


def _as_text(name: str) -> str:
    name = f"'{name}" if _NOT_TEXT.fullmatch(name) else name
    return '"{}"'.format(name.replace('"', '""')) if re.search('[",;]', name) else name


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(connect(path)) as sql:
            yield sql
    except sqlite3.Error as error:
        raise OSError(f"cannot read the history in {path}: {error}") from None


def _read(path: Path, query: Query) -> tuple[list[_Shape], Iterator[_Interval]]:
    every, zone = periods.parse_every(query.every), periods.parse_zone(query.timezone)
    start, end = (
        None if text is None else periods.parse_instant(text, zone)
        for text in (query.start, query.end)
    )
    if start is not None and end is not None and end <= start:
        raise InputError("the report would end before it begins; `to` is the first time left out")
    if not path.exists():
        return [], iter(())
    with _opened(path) as sql:
        everything = map(_Shape._make, sql.execute("SELECT * FROM shapes ORDER BY 2, 3, 4"))
        shapes = [
            shape for shape in everything if shape.camera in (query.cameras or [shape.camera])
        ]
        first, last = bounds(sql, 1)
    recent = periods.parse_length(query.start or "") is not None
    if start is None or recent:
        start = next(periods.edges(start or first or periods.now(), every, zone, backwards=True))
    if end is None:
        last = periods.now() if recent else last
        end = start if last is None else next(periods.edges(last + 1, every, zone))
    if (end - start) / every > MAX_INTERVALS:
        raise InputError(f"that is over {MAX_INTERVALS:,} intervals; choose fewer or longer ones")
    inner = takewhile(end.__gt__, periods.edges(start + 1, every, zone))
    instants = chain([start], inner, [end] * (end > start))
    edges = ((minute, periods.label(minute, zone)) for minute in instants)
    return shapes, _intervals(path, shapes, edges, undated_too=query.start is None)


def _intervals(
    path: Path, shapes: list[_Shape], edges: Iterator[tuple[int, str]], undated_too: bool
) -> Iterator[_Interval]:
    """Each interval is a query of its own, so that a slow reader never holds the service up."""
    chosen = f"+shape IN ({','.join(str(shape.id) for shape in shapes)})"

    def sums(span: int, start: int, end: int) -> dict[int, Sequence[int]]:
        if end - start <= max(span, 1):
            query = (
                f"SELECT shape, {_VALUES} FROM counts WHERE span = ? AND minute = ? AND {chosen}"
            )
            found = sql.execute(query, (span, start))
        else:
            found = sql.execute(
                f"SELECT shape, {SUMS} FROM counts "
                f"WHERE span = ? AND minute >= ? AND minute < ? AND {chosen} GROUP BY shape",
                (span, start, end),
            )
        return {row[0]: row[1:] for row in found.fetchall()}

    with _opened(path) as sql:
        if undated_too:
            counts = {shape: row[: len(COUNTS)] for shape, row in sums(0, UNDATED, UNDATED).items()}
            padding = _NOTHING[len(COUNTS) :]
            yield (
                "",
                "",
                [(s, (*counts[s.id], *padding)) for s in shapes if any(counts.get(s.id, ()))],
            )
        for (start, start_text), (end, end_text) in pairwise(edges):
            found = sums(max(s for s in SPANS if start % s == end % s == 0), start, end)
            shown = [(s, found.get(s.id, _NOTHING)) for s in shapes if s.in_use or s.id in found]
            yield start_text, end_text, shown
