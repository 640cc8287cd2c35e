"""The state file: zone and line totals and their history, kept across restarts."""

import errno
import hashlib
import math
import os
import sqlite3
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import filelock

from .history.database import Database
from .history.migration import is_database, make_database
from .history.records import undated
from .history.updates import MemoryStore, Saved, Update

DEFAULT_MEGABYTES = 4096.0
_MIN_SAVE_INTERVAL = 0.5
_MAX_SAVE_INTERVAL = 5.0
"""While no total changes, only the time that was tracked waits to be saved."""
_MAX_WRITE_SECONDS = 15.0
_MAX_PENDING_ROWS = 50_000
"""Per camera, while the file cannot be written. Beyond it, counts lose their times."""


def default_state_path(config: Path) -> Path:
    """A place of its own for each configuration file, which may lie in a read-only folder."""
    names = _default_names(config)
    return next((name for name in names if name.exists()), names[-1]).resolve()


def _default_names(config: Path) -> list[Path]:
    """For the path as it was typed, and for the file that it leads to."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    names = []
    for path in (config.absolute(), config.resolve()):
        digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
        names.append(home / "steertrack" / f"{path.stem}-{digest}.sqlite")
    return names


class StateFile(MemoryStore):
    """One database for all cameras. It is opened when a camera first has something to count."""

    def __init__(
        self, path: Path, megabytes: float = DEFAULT_MEGABYTES, config: Path | None = None
    ) -> None:
        """`config` is the configuration file whose default place `path` is."""
        super().__init__()
        self.path, self._megabytes = Path(path).resolve(), megabytes
        self._names = _default_names(config) if config else []
        self._error: OSError | None = None
        self._writing_since = math.inf
        self._opening = threading.Lock()
        self._resources: ExitStack | None = None
        self._urgent, self._closing = threading.Event(), threading.Event()

    @property
    def error(self) -> OSError | None:
        hangs = time.monotonic() - self._writing_since > _MAX_WRITE_SECONDS
        return OSError(errno.ETIMEDOUT, "a write does not return") if hangs else self._error

    def open(self) -> None:
        with self._opening, ExitStack() as resources:
            if self._resources:
                return
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                lock = filelock.FileLock(f"{self.path}.lock", blocking=False, thread_local=False)
                resources.enter_context(lock)
                self._prepare()
                self._database = Database(self.path, self._megabytes)
                resources.callback(self._database.close)
                self._saved = self._database.read()
                self._database.tidy()
            except filelock.Timeout:
                raise OSError(f"another steertrack keeps its totals in {self.path}") from None
            except (OSError, sqlite3.Error) as error:
                cause = _as_os_error(error).strerror
                raise OSError(f"cannot keep totals in {self.path}: {cause}") from None
            self._saver = threading.Thread(target=self._keep_saving, name="state", daemon=True)
            self._saver.start()
            self._resources = resources.pop_all()

    def load(self, camera: str) -> Saved:
        self.open()
        return super().load(camera)

    def save(self, camera: str, update: Update) -> None:
        changed = update.saved.totals != self.load(camera).totals
        super().save(camera, update)
        if changed:
            self._urgent.set()

    def close(self) -> None:
        if not self._resources or self._closing.is_set():
            return
        self._closing.set()
        self._urgent.set()
        self._saver.join(_MAX_WRITE_SECONDS + 1)
        if not self._saver.is_alive():
            self._resources.close()
        if self.error and (self._pending or self._saver.is_alive()):
            raise OSError(f"cannot save the totals in {self.path}: {self.error.strerror}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self) -> None:
        if not self.path.exists():
            old = (name.with_suffix(".json") for name in self._names)
            make_database(self.path, next((path for path in old if path.exists()), None))
        elif not is_database(self.path):
            make_database(self.path, self.path)
        # A configuration behind a link keeps its totals when the link is pointed at a new version.
        for name in self._names:
            if not name.exists():
                with suppress(OSError):
                    name.unlink(missing_ok=True)
                    name.symlink_to(self.path.name)

    def _keep_saving(self) -> None:
        last = False
        while not last:
            self._urgent.wait(0 if self._closing.is_set() else _MAX_SAVE_INTERVAL)
            self._urgent.clear()
            last, self._writing_since = self._closing.is_set(), time.monotonic()
            self._write()
            self._writing_since = math.inf
            self._closing.wait(_MIN_SAVE_INTERVAL)

    def _write(self) -> None:
        if not (updates := self.take()):
            return
        try:
            self._database.write(updates)
        except sqlite3.Error as error:
            deleted = OSError(errno.ENOENT, "the file was deleted; restart to count from zero")
            self._error = _as_os_error(error) if os.path.exists(self.path) else deleted
            self._rescue(updates)
        else:
            self._error = None
            with suppress(sqlite3.Error):
                self._database.tidy()

    def _rescue(self, updates: dict[str, Update]) -> None:
        """With no room left for history the totals are still saved. Other troubles may pass."""
        if self._error and self._error.errno == errno.ENOSPC:
            with suppress(sqlite3.Error):
                return self._database.write(updates, dated=False)
        for update in updates.values():
            if len(update.minutes) > _MAX_PENDING_ROWS:
                update.minutes = undated(update.minutes)
        self.put_back(updates)


def _as_os_error(error: Exception) -> OSError:
    if isinstance(error, OSError):
        return error
    full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return OSError(errno.ENOSPC if full else errno.EIO, str(error))
