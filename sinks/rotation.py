"""When a recording begins a new file, and what becomes of the last one."""

import errno
import logging
import os
import re
from collections import deque
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .destination import Destination

_STAMP = r"-\d{8}T\d{6}\.\d{3}Z"
_FULL_SPAN = 0.9
"""The share of `max_seconds` that a full file spans at least, as the wall clock measures it."""

log = logging.getLogger("steertrack")


class Rotation(Destination):
    """The file being written is always `path`; earlier ones get the time of their last write.

    Only a rotation that is due deletes anything, and only full files count towards `keep`, so the
    short files that restarts and failures leave never push a recording out.
    """

    def __init__(
        self,
        path: Path,
        live: bool,
        max_bytes: float | None = None,
        max_seconds: float | None = None,
        keep: int | None = None,
    ) -> None:
        super().__init__(path)
        self._live, self._max_bytes, self._max_seconds = live, max_bytes, max_seconds
        self._keep = keep
        self._preserve = live
        """A replay can be redone, so it replaces what an earlier run left."""
        self._began, self._is_due = 0.0, False
        self._full: deque[Path] = deque(maxlen=keep or 0)

    def must_close(self, time: float, size: int) -> bool:
        """Whether the open file is full, or gone. Raises if it may not grow."""
        if self.is_gone():
            if not self._live:
                raise OSError(errno.ENOENT, "it was deleted or moved while it was being written")
            log.warning("%s was deleted or moved, so a new one begins", self.path)
            return True
        self.check_room()
        too_old = self._max_seconds is not None and time - self._began >= self._max_seconds
        self._is_due = (too_old or self._is_large(size)) and not self.is_stream
        return self._is_due

    def begin(self, time: float) -> None:
        """Leave an empty file at the path, which starts at this stream time."""
        is_due, self._is_due = self._is_due, False
        self.acquire()
        self.check_room()
        if not self.is_stream and self.path.stat().st_size:
            if self._preserve:
                self._set_aside(is_due)
            else:
                os.truncate(self.path, 0)
        self._preserve, self._began, self._is_placeholder = True, time, False

    def _is_large(self, size: int) -> bool:
        return self._max_bytes is not None and size >= self._max_bytes

    def _set_aside(self, is_due: bool) -> None:
        stem, suffix = self.path.stem, self.path.suffix
        ours = re.compile(re.escape(stem) + _STAMP + re.escape(suffix))
        earlier = sorted(path for path in self.path.parent.iterdir() if ours.fullmatch(path.name))
        moment = datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
        if earlier:  # names stay unique and in order, even if the clock was set back
            moment = max(moment, self._time_of(earlier[-1]) + timedelta(milliseconds=1))
        stamp = f"{moment:%Y%m%dT%H%M%S}.{moment.microsecond // 1000:03}Z"
        target = self.path.rename(self.path.with_name(f"{stem}-{stamp}{suffix}"))
        self.acquire()
        if is_due and self._keep:
            self._full.append(target)
            self._prune([*earlier, target], self._keep)

    def _prune(self, files: list[Path], keep: int) -> None:
        """Delete what is older than the newest `keep` full files."""
        full = [n for n in range(1, len(files)) if self._is_full(files[n], files[n - 1])]
        if len(full) >= keep:
            for path in files[: full[-keep]]:
                path.unlink(missing_ok=True)

    def _is_full(self, path: Path, previous: Path) -> bool:
        span = (self._time_of(path) - self._time_of(previous)).total_seconds()
        is_long = self._max_seconds is not None and span >= _FULL_SPAN * self._max_seconds
        return path in self._full or is_long or self._is_large(path.stat().st_size)

    def _time_of(self, path: Path) -> datetime:
        return datetime.fromisoformat(path.name.removesuffix(self.path.suffix).rpartition("-")[2])
