"""The state file's tables. Totals and history change in one transaction, so they always agree."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from ...online.types import InputError
from .records import COUNTS, FIELDS, SECONDS, UNDATED, undated
from .updates import Saved, Update

FORMAT = 2
SPANS = (1, 15, 60)
"""Minutes that a row covers. Every count is in one row of each, so long reports read few rows."""
SUMS = ", ".join(f'{"max" if field == "peak" else "sum"}("{field}")' for field in FIELDS)

_APPLICATION = int.from_bytes(b"strk")
_RESERVE_BYTES = 1 << 20
_MAX_PRUNED_HOURS = 48
"""In one go, so that saving is not held up."""
_TABLES = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE cameras (name TEXT PRIMARY KEY, state TEXT NOT NULL);
    CREATE TABLE shapes (
        id INTEGER PRIMARY KEY, camera TEXT, kind TEXT, name TEXT, in_use INTEGER NOT NULL,
        UNIQUE (camera, kind, name));
    CREATE TABLE counts (
        span INTEGER, minute INTEGER, shape INTEGER REFERENCES shapes,
        {", ".join(f'"{field}" INTEGER NOT NULL' for field in FIELDS)},
        PRIMARY KEY (span, minute, shape)) WITHOUT ROWID;
    CREATE TABLE reserve (space BLOB);
    COMMIT;
"""
_ADDING = "ON CONFLICT DO UPDATE SET peak = max(peak, excluded.peak), " + ", ".join(
    f'"{field}" = "{field}" + excluded."{field}"' for field in (*COUNTS, *SECONDS)
)


def connect(path: Path, create: bool = False) -> sqlite3.Connection:
    """Even a reader asks to write, since it may have to undo the half write of a killed service."""
    connection = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}",
        uri=True,
        timeout=10,
        isolation_level=None,
        check_same_thread=False,
    )
    try:
        application, version, tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if (tables or not create) and application != _APPLICATION:
            raise sqlite3.DatabaseError("it is another program's database")
        if tables and version != FORMAT:
            raise sqlite3.DatabaseError(f"it has format {version}, and this release reads {FORMAT}")
        # Unlike a write-ahead log, this journal keeps its room on a full disk across a restart.
        connection.execute("PRAGMA journal_mode = PERSIST")
        if not tables:
            connection.executescript(_TABLES)
    except sqlite3.DatabaseError as error:
        connection.close()
        if isinstance(error, sqlite3.OperationalError):
            raise
        raise no_state_file(path, error) from None
    return connection


def no_state_file(path: Path, cause: object) -> InputError:
    return InputError(f"{path} is no state file ({cause}); move it away to count from zero")


class Database:
    """The writing side. One thread uses it at a time."""

    def __init__(self, path: Path, megabytes: float) -> None:
        self._path, self._limit = path, megabytes * 1e6
        self._sql = connect(path, create=True)

    def read(self) -> dict[str, Saved]:
        try:
            rows = self._sql.execute("SELECT name, state FROM cameras").fetchall()
            return {name: msgspec.json.decode(state, type=Saved) for name, state in rows}
        except sqlite3.OperationalError:
            raise
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            raise no_state_file(self._path, error) from None

    def write(self, updates: Mapping[str, Update], dated: bool = True) -> None:
        """Undated counts change rows that exist already, and so need no room."""
        with self._transaction():
            for camera, update in updates.items():
                self._write_camera(camera, update, dated and self._limit > 0)

    def tidy(self) -> None:
        """Keep the file within its limit, and keep room in it for when the disk is full."""
        for _ in range(_MAX_PRUNED_HOURS):
            if self._bytes("page_count") - self._bytes("freelist_count") <= self._limit:
                break
            if not self._prune_an_hour():
                break
        with suppress(sqlite3.OperationalError, OSError):
            if self._bytes("freelist_count") < _RESERVE_BYTES:
                self._sql.execute("INSERT INTO reserve VALUES (zeroblob(?))", [2 * _RESERVE_BYTES])
                self._sql.execute("DELETE FROM reserve")
            with open(f"{self._path}-journal", "ab") as journal:
                journal.write(bytes(max(_RESERVE_BYTES - os.fstat(journal.fileno()).st_size, 0)))

    def close(self) -> None:
        self._sql.close()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._sql:
            self._sql.execute("BEGIN IMMEDIATE")
            yield

    def _bytes(self, pages: str) -> int:
        query = f"SELECT {pages} * page_size FROM pragma_{pages}, pragma_page_size"
        return self._sql.execute(query).fetchone()[0]

    def _write_camera(self, camera: str, update: Update, dated: bool) -> None:
        sql, saved = self._sql, update.saved
        sql.execute(
            "REPLACE INTO cameras VALUES (?, ?)", (camera, msgspec.json.encode(saved).decode())
        )
        sql.executemany(
            "UPDATE OR IGNORE shapes SET name = ? WHERE camera = ? AND kind = ? AND name = ?",
            [(name, camera, *key) for key, name in update.renames],
        )
        known = sql.execute("SELECT kind, name, id FROM shapes WHERE camera = ?", [camera])
        ids = {(kind, name): shape for kind, name, shape in known.fetchall()}
        rows: dict[tuple[int, int, int], list[int]] = defaultdict(lambda: [0] * len(FIELDS))
        for key in dict.fromkeys([*saved.shapes, *(key[:2] for key in update.minutes)]):
            if key not in ids:
                added = sql.execute("INSERT INTO shapes VALUES (NULL, ?, ?, ?, 0)", (camera, *key))
                ids[key] = added.lastrowid
                rows[0, UNDATED, ids[key]] = [0] * len(FIELDS)
        sql.executemany(
            "UPDATE shapes SET in_use = ?1 WHERE id = ?2 AND in_use != ?1",
            [(key in saved.shapes, shape) for key, shape in ids.items()],
        )
        minutes = update.minutes if dated else undated(update.minutes)
        for (kind, name, minute), fields in minutes.items():
            amounts = [round(fields.get(f, 0) * (1000 if f in SECONDS else 1)) for f in FIELDS]
            for span in (0,) if minute == UNDATED else SPANS:
                row = rows[span, minute - minute % (span or 1), ids[kind, name]]
                row[:-1] = map(sum, zip(row, amounts[:-1], strict=False))
                row[-1] = max(row[-1], amounts[-1])
        sql.executemany(
            f"INSERT INTO counts VALUES (?, ?, ?{', ?' * len(FIELDS)}) {_ADDING}",
            [(*key, *row) for key, row in rows.items()],
        )

    def _prune_an_hour(self) -> bool:
        """The oldest hour's counts become undated. The newest hour stays."""
        first, last = bounds(self._sql, 60)
        if first is None or first == last:
            return False
        with self._transaction():
            self._sql.execute(
                f"INSERT INTO counts SELECT 0, {UNDATED}, shape, {SUMS} FROM counts "
                f"WHERE span = 60 AND minute = ? GROUP BY shape {_ADDING}",
                [first],
            )
            self._sql.execute(
                f"DELETE FROM counts WHERE span IN {SPANS} AND minute < ?", [first + 60]
            )
        return True


def bounds(sql: sqlite3.Connection, span: int) -> tuple[int, int] | tuple[None, None]:
    """The first and the last minute that have a row."""
    return sql.execute(
        "SELECT (SELECT min(minute) FROM counts WHERE span = ?1), "
        "(SELECT max(minute) FROM counts WHERE span = ?1)",
        [span],
    ).fetchone()
