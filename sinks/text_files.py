"""Recordings made of lines: JSON Lines, MOTChallenge and MOTS."""

import io
import os
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

from ..online.rows import apply_merges
from ..online.types import Box, Result, Tracklet
from .messages import TrackMask
from .rotation import Rotation

_MAX_REWRITE = 16_000_000
"""Bytes at the end of a settled file that hindsight can still change: about 300,000 rows."""
_MAX_TRACKS = 10_000
_MOTS_CLASSES = {"car": 1, "person": 2}


def mot_rows(result: Result) -> bytes:
    frame = result.frame.index
    return b"".join([_mot_row(frame, track.id, track.box, track.score) for track in result.tracks])


def mots_rows(result: Result, masks: Sequence[TrackMask]) -> bytes:
    """MOTS knows cars and people. Whatever else is tracked is written as class 2 as well."""
    classes = {track.id: _MOTS_CLASSES.get(track.label, 2) for track in result.tracks}
    frame = result.frame
    return "".join(
        f"{frame.index} {mask.id} {classes.get(mask.id, 2)} {frame.height} {frame.width} "
        f"{mask.rle.counts}\n"
        for mask in masks
    ).encode()


def _mot_row(frame: int, track: int, box: Box, score: float) -> bytes:
    x1, y1, x2, y2 = box
    values = (frame, track, x1, y1, x2 - x1, y2 - y1, score)
    return b"%d,%d,%.2f,%.2f,%.2f,%.2f,%.2f,-1,-1,-1\n" % values


class LineFile:
    """Unbuffered, and never left with half a line, so it is readable after a crash or full disk."""

    def __init__(self, rotation: Rotation) -> None:
        self.rotation = rotation
        self._file: io.FileIO | None = None
        self._start = self._size = 0
        """Offsets of our first line and past our last. Standard output may hold earlier lines."""

    def write(self, lines: bytes, time: float) -> None:
        self._prepare(time)
        self._append(lines)

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _prepare(self, time: float) -> None:
        if self._file and self.rotation.must_close(time, self._size):
            self.close()
        if not self._file:
            self.rotation.begin(time)
            self._file = self.rotation.open()
            self._start = self._size = self._length()

    def _length(self) -> int:
        assert self._file
        return os.fstat(self._file.fileno()).st_size

    def _append(self, lines: bytes) -> None:
        assert self._file
        written = 0
        try:
            while written < len(lines):
                written += os.write(self._file.fileno(), lines[written:])
        except OSError:
            with suppress(OSError):  # a device or a pipe cannot be cut back
                self._cut(self._length() - written)
            raise
        self._size += written

    def _cut(self, length: int) -> None:
        assert self._file
        self._file.truncate(length)
        self._file.seek(length)


class SettledFile(LineFile):
    """Settled boxes, written as they come, and mended if their id is withdrawn or merged."""

    def __init__(self, rotation: Rotation) -> None:
        super().__init__(rotation)
        self._spans: OrderedDict[int, tuple[int, int]] = OrderedDict()
        """By id: an offset at or before its first row, and its last frame."""

    def add(self, tracklets: Sequence[Tracklet], time: float) -> None:
        self._prepare(time)
        for tracklet in tracklets:
            self._add(tracklet)

    def close(self) -> None:
        try:
            if self._file and self._size - self._start <= _MAX_REWRITE:
                self._rewrite(self._start, {})
        finally:
            self._spans.clear()
            super().close()

    def _add(self, tracklet: Tracklet) -> None:
        frames = [sample.frame for sample in tracklet.samples]
        ids = (tracklet.id, *tracklet.merged_ids)
        spans = [self._spans.pop(track) for track in ids if track in self._spans]
        start = min((start for start, _ in spans), default=self._size)
        last = max((frame for _, frame in spans), default=0)
        if tracklet.withdrawn:
            self._rewrite(start, dict.fromkeys(ids))
            return
        self._spans[tracklet.id] = (start, max([last, *frames]))
        if len(self._spans) > _MAX_TRACKS:
            self._spans.popitem(last=False)
        self._append(b"".join(_mot_row(s.frame, tracklet.id, s.box, 1) for s in tracklet.samples))
        if tracklet.merged_ids or (frames and min(frames) <= last):
            self._rewrite(start, dict.fromkeys(tracklet.merged_ids, tracklet.id))

    def _rewrite(self, start: int, renamed: dict[int, int | None]) -> None:
        """Sort the rows from `start` on, with one row per id and frame. None removes an id."""
        path, end = self.rotation.path, self._size
        is_ours = path.is_file() and not self.rotation.is_gone() and self._length() == end
        if start == end or not is_ours:
            return
        with path.open("r+b") as file:
            if end - start > _MAX_REWRITE:
                file.seek(end - _MAX_REWRITE)
                start = file.tell() + len(file.readline())
            file.seek(start)
            old = file.read()
            new = _mended(old, renamed)
            if new == old:
                return
            # A copy goes on the end first. If there is no room for it, nothing has been touched,
            # and if overwriting is then cut short, every row is still in the file.
            self._append(new)
            file.seek(start)
            file.write(new)
        self._size = start + len(new)
        self._cut(self._size)
        for track, (first, last) in self._spans.items():
            self._spans[track] = (min(first, start), last)


def _mended(text: bytes, renamed: dict[int, int | None]) -> bytes:
    rows = (line.split(b",", 2) for line in text.splitlines(keepends=True))
    kept = apply_merges(((int(frame), int(track), rest) for frame, track, rest in rows), renamed)
    return b"".join(b"%d,%d,%s" % row for row in kept)
