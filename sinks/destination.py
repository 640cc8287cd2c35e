"""The path that a recording is written to: who has it, whether it is still there, and its room."""

import errno
import io
import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

MAX_RESERVE = 200_000_000
RESERVE_SHARE = 0.2
"""Recordings leave this share of a disk free, up to `MAX_RESERVE` bytes, for totals and history."""

_DESCRIPTORS = {"/dev/stdout": 1, "/dev/stderr": 2}


def inherited_descriptor(path: Path) -> int | None:
    """The descriptor that a path such as /dev/stdout stands for."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path))
    return int(numbered[1]) if numbered else _DESCRIPTORS.get(path.as_posix())


def check_unlocked(paths: Iterable[Path]) -> None:
    """Raise if another process records to one of them."""
    for path in paths:
        if path.is_file():
            Destination(path).release()


class Destination:
    """Holds a lock on the file at `path` from the start, so that no other process records to it.

    Pipes, devices and inherited descriptors are streams: only appended to, and never locked.
    """

    def __init__(self, path: Path) -> None:
        self._descriptor = inherited_descriptor(path)
        # A link stays where it is, and the file behind it is rotated.
        self.path = path.resolve() if self._descriptor is None and path.is_file() else path
        self._held: io.FileIO | None = None
        self._is_placeholder = False
        try:
            self.acquire()
        except BlockingIOError:
            raise OSError(f"another steertrack records to {path}") from None
        except OSError:
            pass  # the first write meets it again, and reports it

    @property
    def is_stream(self) -> bool:
        return self._descriptor is not None or (self.path.exists() and not self.path.is_file())

    def acquire(self) -> None:
        """Lock the file that is now at the path, after making an empty one if there is none."""
        if self.is_stream or (self._held and not self.is_gone()):
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        existed = self.path.exists()
        file = io.FileIO(self.path, "a")
        if sys.platform == "win32":  # a file that is held open there cannot be rotated
            file.close()
            return
        _lock(file)
        if self._held:
            self._held.close()
        if self.path.is_symlink():
            self.path = self.path.resolve()
        self._held, self._is_placeholder = file, not existed

    def open(self) -> io.FileIO:
        """For appending. Opening /dev/stdout by name would fail for a socket."""
        if self._descriptor is None:
            return io.FileIO(self.path, "a")
        return io.FileIO(os.dup(self._descriptor), "w")

    def is_gone(self) -> bool:
        """Whether someone has deleted or moved the file that we hold."""
        if self._held is None:
            return False
        try:
            return not os.path.samestat(os.fstat(self._held.fileno()), self.path.stat())
        except FileNotFoundError:
            return True

    def check_room(self) -> None:
        if not self.path.is_file():
            return
        disk = shutil.disk_usage(self.path)
        reserve = min(RESERVE_SHARE * disk.total, MAX_RESERVE)
        if disk.free < reserve:
            text = f"recording has stopped, to keep {reserve / 1e6:.3g} MB of the disk free"
            raise OSError(errno.ENOSPC, text)

    def release(self) -> None:
        if self._held:
            with self._held, suppress(OSError):
                if self._is_placeholder and not (self.is_gone() or self.path.stat().st_size):
                    self.path.unlink()
            self._held = None


def _lock(file: io.FileIO) -> None:
    """Closes the file and raises if another process has it."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise BlockingIOError(errno.EAGAIN, "another steertrack records to it") from None
        except OSError:
            pass  # some network file systems have no locks
