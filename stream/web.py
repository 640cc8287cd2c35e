"""What an HTTP URL turns out to be: a stream, a playlist, a snapshot or a file."""

import shutil
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from typing import IO

import requests

from .body import CHUNK, Body, Chunks
from .faults import SourceError
from .hls import Playlist
from .sources import Source
from .web_client import WebClient

SNAPSHOT_FPS = 5.0
MAX_HONEST_LENGTH = 10**9
"""Some cameras announce their endless stream as a file of a gigabyte or more."""
MIN_FREE_BYTES = 1 << 30
"""What a downloaded file must leave free on the disk."""

_HEAD_BYTES = 256
_PICTURES = (b"\xff\xd8\xff", b"\x89PNG")


class WebSource:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._playlist = Playlist(source.label)

    def bodies(self) -> Generator[Body]:
        """One connection's body, or a body for each snapshot. Raises `SourceError`."""
        with closing(WebClient(self._source)) as client:
            response = client.get(client.url, {"Range": "bytes=0-"})
            head, chunks = _peek(client.chunks(response))
            content_type = response.headers.get("Content-Type", "").lower()
            if content_type.startswith("multipart/") and head.lstrip().startswith(b"--"):
                yield Body(chunks, "live", "mpjpeg")
            elif head.startswith(_PICTURES) and not content_type.startswith("video/"):
                yield from self._snapshots(client, chunks)
            elif head.removeprefix(b"\xef\xbb\xbf").startswith(b"#EXTM3U"):
                yield self._playlist.open(client, response.url, chunks)
            elif response.status_code == 206 and (size := _length(response)):
                from_offset = partial(self._range, client, response.url)
                yield Body(from_offset(0, chunks), "file", None, size, from_offset)
            elif _has_index_at_end(head):
                yield from self._downloaded(chunks)
            else:
                is_file = 0 < _length(response) < MAX_HONEST_LENGTH
                yield Body(chunks, "file" if is_file else "unknown")

    def _snapshots(self, client: WebClient, chunks: Chunks) -> Iterator[Body]:
        period, due = 1 / (self._source.fps or SNAPSHOT_FPS), time.monotonic()
        while True:
            yield Body(chunks, "snapshot")
            due = max(due + period, time.monotonic())
            time.sleep(max(0.0, due - time.monotonic()))
            chunks = client.chunks(client.get(client.url))

    def _range(
        self, client: WebClient, url: str, offset: int, begun: Chunks | None = None
    ) -> Chunks:
        """It asks again if the server drops a connection that plays too slowly for its liking."""
        while True:
            if begun is None:
                response = client.get(url, {"Range": f"bytes={offset}-"})
                if response.status_code != 206:
                    response.close()
                    raise SourceError(self._source.label, "unreadable", "it stopped serving ranges")
                begun = client.chunks(response)
            start = offset
            try:
                with closing(begun):
                    for chunk in begun:
                        offset += len(chunk)
                        yield chunk
                return
            except SourceError:
                if offset == start:
                    raise
            begun = None

    def _downloaded(self, chunks: Chunks) -> Iterator[Body]:
        room = shutil.disk_usage(tempfile.gettempdir()).free - MIN_FREE_BYTES
        with tempfile.TemporaryFile() as file:
            for chunk in chunks:
                if file.tell() > max(room, MIN_FREE_BYTES // 64):
                    cure = f"it must be fetched whole, and {tempfile.gettempdir()} has no room"
                    raise SourceError(self._source.label, "unreadable", cure)
                file.write(chunk)
            yield Body(_read(file, 0), "file", None, file.tell(), partial(_read, file))


def _peek(chunks: Chunks) -> tuple[bytes, Chunks]:
    """The first bytes, and all the chunks again."""
    head = b""
    while len(head) < _HEAD_BYTES and (chunk := next(chunks, b"")):
        head += chunk

    def again() -> Chunks:
        with closing(chunks):
            yield head
            yield from chunks

    return head, again()


def _length(response: requests.Response) -> int:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else 0


def _has_index_at_end(head: bytes) -> bool:
    """An MP4 or MOV file whose pictures come before their index cannot be read without seeking."""
    position = 0
    while (box := head[position + 4 : position + 8]) in (b"ftyp", b"free", b"wide", b"uuid"):
        position += max(int.from_bytes(head[position : position + 4]), 8)
    return box == b"mdat" or (position > 0 and len(box) < 4)


def _read(file: IO[bytes], offset: int) -> Chunks:
    file.seek(offset)
    yield from iter(partial(file.read, CHUNK), b"")
