"""An HLS playlist as one stream of bytes. Segments are fetched here, since FFmpeg's own reader
cannot resume where it was, and would bypass our checks of the certificate."""

import time
from contextlib import closing
from typing import Any

import m3u8

from .body import Body, Chunks
from .faults import SourceError
from .web_client import WebClient

MAX_PLAYLIST_BYTES = 8 << 20
MAX_WAITING = 3
"""Live segments that may wait their turn. With more, reading skips to the newest."""
PATIENCE = 3
"""Segment lengths without a new segment after which a live stream has stalled."""
POLLS_PER_SEGMENT = 10


class Playlist:
    """Remembers what it has played, so that no footage comes twice after a reconnect."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._played: tuple[int, str] | None = None
        """The number and name of the last live segment."""

    def open(self, client: WebClient, url: str, chunks: Chunks) -> Body:
        playlist = self._parse(url, chunks)
        if playlist.is_variant:
            best = max(playlist.playlists, key=lambda p: p.stream_info.bandwidth or 0, default=None)
            if best is None:
                raise SourceError(self._label, "not_video", "its playlist lists no video")
            url = best.absolute_uri
            playlist = self._fetch(client, url)
        if playlist.is_endlist and not self._played:
            return Body(self._whole(client, playlist), "file")
        return Body(self._following(client, url, playlist), "segments")

    def _fetch(self, client: WebClient, url: str) -> m3u8.M3U8:
        response = client.get(url)
        return self._parse(response.url, client.chunks(response))

    def _parse(self, url: str, chunks: Chunks) -> m3u8.M3U8:
        data = bytearray()
        with closing(chunks):
            for chunk in chunks:
                data += chunk
                if len(data) > MAX_PLAYLIST_BYTES:
                    raise SourceError(self._label, "unreadable", "its playlist is above 8 MiB")
        try:
            playlist = m3u8.loads(data.decode("utf-8-sig", "replace"), uri=url)
        except ValueError, KeyError, TypeError, IndexError:
            raise SourceError(self._label, "not_video", "its playlist is malformed") from None
        if any(key and key.method != "NONE" for key in playlist.keys):
            raise SourceError(self._label, "unreadable", "its segments are encrypted; use RTSP")
        return playlist

    def _whole(self, client: WebClient, playlist: m3u8.M3U8) -> Chunks:
        header = None
        for segment in _segments(playlist):
            if segment.init_section and segment.init_section.uri != header:
                header = segment.init_section.uri
                yield from _download(client, segment.init_section)
            yield from _download(client, segment)

    def _following(self, client: WebClient, url: str, playlist: m3u8.M3U8) -> Chunks:
        first, advanced = None, time.monotonic()
        while True:
            length = min(max(playlist.target_duration or 1, 1), 60)
            if segment := self._next(playlist):
                header = segment.init_section
                if first and (segment.discontinuity or _name(header) != _name(first.init_section)):
                    return  # Its timestamps and format start afresh, as on a new connection.
                self._played = _place(segment)
                if header and not first:
                    yield from _download(client, header)
                first = first or segment
                yield from _download(client, segment)
                advanced = time.monotonic()
            elif playlist.is_endlist:
                raise SourceError(self._label, "stream_ended")
            elif time.monotonic() - advanced > PATIENCE * length:
                raise SourceError(self._label, "stalled", "its playlist gets no new segment")
            else:
                time.sleep(length / POLLS_PER_SEGMENT)
            playlist = self._fetch(client, url)

    def _next(self, playlist: m3u8.M3U8) -> m3u8.Segment | None:
        segments = _segments(playlist)
        places = [_place(segment) for segment in segments]
        if self._played in places:
            waiting = segments[places.index(self._played) + 1 :]
            if len(waiting) <= MAX_WAITING:
                return next(iter(waiting), None)
        if self._played and places and 0 < self._played[0] - places[-1][0] <= MAX_WAITING:
            return None  # An older copy of the playlist, from a cache.
        return segments[-1] if segments else None


def _segments(playlist: m3u8.M3U8) -> list[m3u8.Segment]:
    """The complete segments, each with its byte range spelt out."""
    segments = [segment for segment in playlist.segments if segment.uri and not segment.gap_tag]
    end = 0
    for segment in segments:
        if segment.byterange:
            length, _, start = segment.byterange.partition("@")
            segment.byterange = f"{length}@{start or end}"
            end = int(start or end) + int(length)
    return segments


def _place(segment: m3u8.Segment) -> tuple[int, str]:
    return segment.media_sequence, _name(segment)


def _name(part: Any) -> str:
    """Without the query, in which servers put a token that changes."""
    return part.uri.partition("?")[0] if part else ""


def _download(client: WebClient, part: Any) -> Chunks:
    headers = {}
    if part.byterange:
        length, _, start = part.byterange.partition("@")
        headers["Range"] = f"bytes={int(start or 0)}-{int(start or 0) + int(length) - 1}"
    yield from client.chunks(client.get(part.absolute_uri, headers))
