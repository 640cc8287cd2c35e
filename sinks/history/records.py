"""Changes to the history, on their way from a counter to the state file."""

from ..zones import ShapeKind

COUNTS = ("in", "out", "entered", "left", "dwelt")
SECONDS = ("tracked", "occupied", "stayed")
"""Time with frames; person-seconds in a zone; the lengths of the visits that ended."""
FIELDS = (*COUNTS, *SECONDS, "peak")
UNDATED = 0
"""The minute of counts whose time is not known: those from before the history, or pruned."""

ShapeKey = tuple[ShapeKind, str]
Minutes = dict[tuple[ShapeKind, str, int], dict[str, float]]
"""What to add to the fields of each shape's minutes, which count from 1970."""


def add_minutes(minutes: Minutes, more: Minutes) -> None:
    for key, fields in more.items():
        row = minutes.setdefault(key, {})
        for field, amount in fields.items():
            before = row.get(field, 0)
            row[field] = max(before, amount) if field == "peak" else before + amount


def renamed(minutes: Minutes, key: ShapeKey, name: str) -> Minutes:
    return {
        (kind, name if (kind, old) == key else old, minute): row
        for (kind, old, minute), row in minutes.items()
    }


def undated(minutes: Minutes) -> Minutes:
    """The same counts, without their times."""
    sums: Minutes = {}
    for (kind, name, _), row in minutes.items():
        add_minutes(sums, {(kind, name, UNDATED): {f: row[f] for f in COUNTS if f in row}})
    return sums
