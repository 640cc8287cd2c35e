"""Writes one camera's files beside the frame loop."""

import errno
import math
import queue
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Protocol

from ..online.types import Result, Tracklet
from .messages import Totals, TrackMask
from .recording import Files
from .rotation import Rotation
from .text_files import LineFile, SettledFile, mot_rows, mots_rows
from .video import VideoFile
from .zones import Layout

_TEXT_BACKLOG = 2000
_VIDEO_BACKLOG = 4
"""Frames are large, and a stop waits for those that are queued."""
_EARLY_BYTES = 1 << 20
"""Of the statuses that wait for the files to be opened."""
_RETRY_SECONDS = 5.0
_HUNG_SECONDS = 5.0


class File(Protocol):
    rotation: Rotation

    def close(self) -> None: ...


Job = tuple[File, Callable[[], None]]


class WriterThread:
    """Does writes in order. For a live camera it drops what it cannot take."""

    def __init__(self, files: Sequence[File], backlog: int, live: bool) -> None:
        self.unrecorded = 0
        self._files, self._backlog, self._live = files, backlog, live
        self._failures: dict[File, tuple[OSError, float]] = {}
        """With the time of the next attempt."""
        self._busy = (files[0], math.inf)
        """The file being written, and since when."""
        self._closing_failure: OSError | None = None
        self._jobs: queue.Queue[Job | None] = queue.Queue(backlog + 1)
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def submit(self, file: File, write: Callable[[], None]) -> None:
        if self._live and self._jobs.qsize() >= self._backlog:
            self.unrecorded += 1
        else:
            self._jobs.put((file, write))

    def failure(self) -> OSError | None:
        file, since = self._busy
        if self._live and time.monotonic() - since > _HUNG_SECONDS:
            return _hung(file)
        return next((error for error, _ in self._failures.copy().values()), None)

    def close(self) -> None:
        """Raises if a file could not be completed."""
        self._jobs.put(None)
        self._thread.join(_HUNG_SECONDS if self._live else None)
        if self._thread.is_alive():
            raise OSError(_hung(self._busy[0]).strerror)
        if self._closing_failure:
            raise OSError(self._closing_failure.strerror)

    def _work(self) -> None:
        for file, write in iter(self._jobs.get, None):
            waits = file in self._failures and time.monotonic() < self._failures[file][1]
            if waits or self._attempt(file, write):
                self.unrecorded += 1
            elif self._live:
                self._failures.pop(file, None)
        for file in self._files:
            self._closing_failure = self._attempt(file, file.close) or self._closing_failure

    def _attempt(self, file: File, action: Callable[[], None]) -> OSError | None:
        self._busy = (file, time.monotonic())
        try:
            action()
        except Exception as error:  # a dead thread would hang the frame loop of a replay
            cause = error if isinstance(error, OSError) else OSError(0, repr(error))
            failure = OSError(cause.errno, f"cannot write {file.rotation.path}: {cause.strerror}")
            self._failures[file] = (failure, time.monotonic() + _RETRY_SECONDS)
            return failure
        finally:
            self._busy = (file, math.inf)
        return None


def _hung(file: File) -> OSError:
    return OSError(errno.ETIMEDOUT, f"cannot write {file.rotation.path}: a write does not return")


class Recorder:
    """Opens no file before the first frame or `begin`, so a failed start leaves all as it was."""

    def __init__(self, camera: str, files: Files, layout: Layout, live: bool) -> None:
        size, minutes = files.rotate_megabytes, files.rotate_minutes
        places = {}
        with ExitStack() as resources:
            for output, path in files.paths(camera).items():
                places[output] = Rotation(
                    path, live, size and size * 1e6, minutes and minutes * 60, files.keep_files
                )
                resources.callback(places[output].release)
            self._resources = resources.pop_all()
        video, settled = places.pop("video", None), places.pop("mot_settled", None)
        self._lines = {output: LineFile(place) for output, place in places.items()}
        self._settled = SettledFile(settled) if settled else None
        self._video = VideoFile(video, layout, files.overlay) if video else None
        texts = [*self._lines.values(), *filter(None, [self._settled])]
        self._text_writer = WriterThread(texts, _TEXT_BACKLOG, live) if texts else None
        self._video_writer = (
            WriterThread([self._video], _VIDEO_BACKLOG, live) if self._video else None
        )
        self._writers = [writer for writer in (self._text_writer, self._video_writer) if writer]
        for writer in self._writers:
            self._resources.callback(writer.close)
        self._time = 0.0
        self._unwritten = bytearray()
        self._may_open = False
        self.kinds = frozenset(files.jsonl_kinds if files.jsonl else ())
        self.layers = frozenset(files.overlay if video else ())
        self.needs_rle = "mots" in self._lines or "mask" in self.kinds

    @property
    def unrecorded(self) -> int:
        return sum(writer.unrecorded for writer in self._writers)

    def failure(self) -> OSError | None:
        return next(filter(None, (writer.failure() for writer in self._writers)), None)

    def begin(self, time: float | None = None) -> None:
        """`time` is the stream time, for rotating a recording that gets no frames."""
        self._time, self._may_open = self._time if time is None else time, True

    def set_layout(self, layout: Layout) -> None:
        if self._video:
            self._video.layout = layout

    def add_message(self, payload: bytes) -> None:
        self._unwritten += payload + b"\n"

    def add_frame(self, result: Result, masks: Sequence[TrackMask], totals: Totals) -> None:
        self._time, self._may_open = result.frame.time, True
        if "mot" in self._lines:
            self._add_lines("mot", mot_rows(result))
        if "mots" in self._lines:
            self._add_lines("mots", mots_rows(result, masks))
        if self._video and self._video_writer:
            self._video_writer.submit(self._video, partial(self._video.write, result, totals))

    def add_tracklets(self, tracklets: Sequence[Tracklet]) -> None:
        if self._settled and self._text_writer and self._may_open:
            self._text_writer.submit(
                self._settled, partial(self._settled.add, tracklets, self._time)
            )

    def flush_messages(self) -> None:
        if self._unwritten and self._may_open:
            self._add_lines("jsonl", bytes(self._unwritten))
            self._unwritten.clear()
        elif len(self._unwritten) > _EARLY_BYTES:
            self._unwritten.clear()

    def close(self) -> None:
        self._resources.close()

    def _add_lines(self, output: str, lines: bytes) -> None:
        assert self._text_writer
        file = self._lines[output]
        self._text_writer.submit(file, partial(file.write, lines, self._time))
