"""Frame loops take turns, since more of them at once only pass the GIL to and fro."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self, threads: int) -> None:
        """About half of a frame's work needs the GIL, so half of the `threads` get a turn."""
        self._free = threading.Semaphore(max(1, threads // 2))

    @contextmanager
    def take(self, seconds: float) -> Iterator[bool]:
        """Says whether a turn came within `seconds`. A loop that hangs in one stops no other."""
        taken = self._free.acquire(timeout=seconds)
        try:
            yield taken
        finally:
            if taken:
                self._free.release()
