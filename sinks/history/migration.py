"""From the JSON state file of format 1 to the database."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import msgspec

from ..counting.ledger import Entry
from ..counting.stays import Visit
from ..messages import Totals, ZoneTotals
from .database import Database, no_state_file
from .records import UNDATED, Minutes
from .updates import Saved, Update

_MAX_OCCUPANTS = 1000


class _Header(msgspec.Struct):
    format: int


class _Format1(_Header):
    saved: float = 0.0
    cameras: dict[str, Totals] = {}


def is_database(path: Path) -> bool:
    """Closing a file drops this process's locks on it, so call this before it is in use."""
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def make_database(path: Path, old: Path | None) -> None:
    """Put a database with the totals of `old` at `path`, whole or not at all.

    The old file, which may be `path` itself, is kept with `.format1` added to its name.
    """
    contents = _read(old) if old else _Format1(1)
    draft = Path(f"{path}.new")
    for leftover in (draft, Path(f"{draft}-journal"), Path(f"{path}-journal")):
        leftover.unlink(missing_ok=True)
    with closing(Database(draft, 0)) as database:
        cameras = contents.cameras.items()
        database.write({name: _carried_over(totals, contents.saved) for name, totals in cameras})
    Path(f"{draft}-journal").unlink(missing_ok=True)
    if old:
        shutil.copymode(old, draft)
        shutil.copy2(old, f"{old}.format1")
    os.replace(draft, path)
    if old and old != path:
        old.unlink()


def _read(path: Path) -> _Format1:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Header).format) != 1:
            raise ValueError(f"it has format {version}")
        return msgspec.json.decode(text, type=_Format1)
    except (ValueError, msgspec.DecodeError) as error:
        raise no_state_file(path, error) from None


def _carried_over(totals: Totals, saved: float) -> Update:
    minutes: Minutes = {("line", name, UNDATED): {str(way): count for way, count in ways.items()}
                        for name, ways in totals.lines.items()}  # fmt: skip
    visits = {}
    for name, zone in totals.zones.items():
        # Format 1 does not say who has dwelt, so nobody who is found again dwells a second time.
        counted = {"entered": 1, "left": 1, "stayed": 0} | ({"dwelt": 1} if zone.dwelt else {})
        entries = [Entry(field, saved, amount, UNDATED) for field, amount in counted.items()]
        visit = Visit(saved, saved, dwelt=saved if zone.dwelt else None, entries=entries)
        visits[name] = [visit] * min(zone.occupancy, _MAX_OCCUPANTS)
        totals.zones[name] = ZoneTotals(zone.entered, zone.entered, zone.dwelt, 0)
        counts = {"entered": zone.entered, "left": zone.entered, "dwelt": zone.dwelt}
        minutes["zone", name, UNDATED] = dict(counts)
    return Update(Saved(totals, [], visits), minutes)
