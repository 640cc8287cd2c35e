"""Telling low memory from a bad model: OpenVINO raises the same exception for both."""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager

SPARE_BYTES = 256 << 20
"""With less than this to be had, any failure to load is put down to memory."""
LEAST_BYTES = 32 << 20
"""With less than this, OpenVINO may abort the process instead of raising."""
_SIGNS = re.compile("bad_alloc|bad allocation|(cannot|failed to) allocate|out of memory", re.I)


@contextmanager
def reporting_low_memory(name: str) -> Iterator[None]:
    """Raise `OSError`, which a restart may mend, for whatever low memory made the block raise."""
    try:
        if not _can_allocate(LEAST_BYTES):
            raise MemoryError
        yield
    except Exception as error:
        if not _is_low_memory(error):
            raise
        raise OSError(f"there is too little memory to load {name}") from error


def _is_low_memory(error: BaseException | None) -> bool:
    while error is not None:
        if isinstance(error, MemoryError) or _SIGNS.search(str(error)):
            return True
        error = error.__cause__
    return not _can_allocate(SPARE_BYTES)


def _can_allocate(size: int) -> bool:
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except OSError, MemoryError:
        return False
    return True
