"""Bytes that we fetch ourselves, as a file for FFmpeg to read."""

import os
from collections.abc import Callable, Generator
from typing import Literal

from .faults import SourceError

CHUNK = 1 << 16
MAX_SKIP = 1 << 20
"""A seek this far forward is cheaper by reading on than by a new request."""

Chunks = Generator[bytes]
Delivery = Literal["file", "live", "segments", "snapshot", "unknown"]


class Body:
    """`chunks` may raise `SourceError`: FFmpeg then sees the end, and `fault` has the cause.

    With `chunks_from`, which gives the bytes from an offset on, and a `size`, it can seek.
    """

    def __init__(
        self,
        chunks: Chunks,
        delivery: Delivery,
        format: str | None = None,
        size: int = 0,
        chunks_from: Callable[[int], Chunks] | None = None,
    ) -> None:
        self.delivery, self.format = delivery, format
        self.fault: SourceError | None = None
        self._chunks, self._size, self._chunks_from = chunks, size, chunks_from
        self._chunk, self._chunk_start, self._position = b"", 0, 0

    def read(self, size: int) -> bytes:
        if self._chunks_from:
            if self._position >= self._size:
                return b""
            if not 0 <= self._position - self._chunk_start <= len(self._chunk) + MAX_SKIP:
                self._chunks.close()
                self._chunks = self._chunks_from(self._position)
                self._chunk, self._chunk_start = b"", self._position
        while (offset := self._position - self._chunk_start) >= len(self._chunk):
            self._chunk_start += len(self._chunk)
            try:
                self._chunk = next(self._chunks, b"")
            except SourceError as error:
                self._chunk, self.fault = b"", error
            if not self._chunk:
                return b""
        data = self._chunk[offset : offset + size]
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return self._chunks_from is not None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._chunks.close()
