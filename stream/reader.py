"""A thread that drains a source all the time, so that whoever takes frames gets fresh ones."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from os import PathLike, fspath

from steertrack.online.types import Frame, SourceState

from .decoder import Decoder
from .faults import REFUSALS, Condition, SourceError
from .sources import Source
from .srt import find_ffmpeg
from .tls import check_ca_file

FIRST_RETRY = 0.1
MAX_RETRY = 1.0
MAX_LOGIN_RETRY = 30.0
"""Cameras lock out a user who keeps offering a wrong password."""
READ_AHEAD = 3
"""The most frames that wait for the tracker."""
BURST = 0.03
"""Seconds for which a live frame outlasts a newer one. TCP often delivers two or three at once."""


def read_frames(source: Source | str | PathLike[str]) -> Iterator[Frame]:
    """Every frame of a file or folder, decoded in the caller's thread."""
    source = source if isinstance(source, Source) else Source(fspath(source))
    return Decoder(source, Condition()).frames()


class Reader:
    """Keeps a live source's newest frame and reconnects for ever; hands over all of a file's.

    A refused password or certificate, or a file that cannot be opened, is an error before the
    first frame, unless the reader is `persistent`.
    """

    def __init__(self, source: Source, persistent: bool = False) -> None:
        self.source = source
        self.live = source.live
        self.condition = Condition()
        self.decoder = Decoder(source, self.condition)
        self.reconnects = 0
        self._persistent = persistent
        self._overwritten = 0
        self._frames: deque[Frame] = deque()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._finished = self._coming = False
        self._error: Exception | None = None
        # A daemon, because a blocked read cannot be interrupted.
        self._thread = threading.Thread(target=self._run, name="reader", daemon=True)

    @property
    def dropped(self) -> int:
        return self._overwritten + self.decoder.skipped

    @property
    def ended(self) -> bool:
        """There will be no more frames."""
        return self._closed.is_set() or (self._finished and not self._frames and not self._error)

    def check(self) -> None:
        """Raise now if a file or folder is no video, before anything slow is loaded."""
        check_ca_file(self.source)
        if self.source.kind == "srt":
            find_ffmpeg()
        path = self.source.path
        # What a look took out of a pipe would be gone.
        if path and not path.is_fifo() and not self._persistent:
            next(read_frames(self.source))

    def start(self) -> None:
        self._thread.start()

    def take(self, timeout: float | None = None) -> Frame | None:
        """The next frame, or None at the timeout or the end. Raises what ended the source."""
        with self._changed:
            self._changed.wait_for(self._ready, timeout)
            if self._closed.is_set():
                return None
            if self._frames:
                self._drop_superseded()
                self._changed.notify_all()
                return self._frames.popleft()
            error, self._error = self._error, None
        if error:
            raise error
        return None

    def wait(self) -> None:
        """Wait until `ended` can tell whether the frame last taken was the last one."""
        with self._changed:
            self._changed.wait_for(lambda: self._ready() or self._coming)

    def close(self) -> None:
        """Returns at once; the thread closes the source when its read returns."""
        self._closed.set()
        with self._changed:
            self._frames.clear()
            self._changed.notify_all()

    def _ready(self) -> bool:
        return bool(self._frames) or self._finished or self._closed.is_set()

    def _run(self) -> None:
        try:
            self._read_until_closed()
        except Exception as error:
            self._error = error
        with self._changed:
            self._finished = True
            self._changed.notify_all()

    def _read_until_closed(self) -> None:
        delay = FIRST_RETRY
        while not self._closed.is_set():
            before = self.decoder.index
            try:
                self._read_connection()
                if self.decoder.recorded or self._closed.is_set():
                    return
                fault = SourceError(self.source.label, "stream_ended")
            except SourceError as error:
                fault = error
            except Exception as error:
                if self.decoder.recorded:
                    raise
                fault = SourceError(self.source.label, "internal_error", type(error).__name__)
            refused, seen = fault.reason in REFUSALS, bool(self.decoder.format)
            recorded = self.decoder.recorded
            if recorded if seen else (recorded or refused) and not self._persistent:
                raise fault
            self._report(fault)
            longest = MAX_LOGIN_RETRY if refused else MAX_RETRY
            growth = 4 if refused else 2
            delay = FIRST_RETRY if self.decoder.index > before + 1 else min(growth * delay, longest)
            self._closed.wait(delay)

    def _report(self, fault: SourceError) -> None:
        state: SourceState = "reconnecting" if self.decoder.format else "connecting"
        self.condition.set(state, fault.reason, str(fault))

    def _read_connection(self) -> None:
        returning, began = bool(self.decoder.format), None
        with closing(self.decoder.frames()) as frames:
            for frame in frames:
                if began is None:
                    began = time.monotonic() - frame.time
                    self.reconnects += returning
                    self.condition.set("live")
                if self.live and self.decoder.recorded:
                    with self._changed:
                        self._coming = True
                        self._changed.notify_all()
                    self._closed.wait(began + frame.time - time.monotonic())
                    frame = replace(frame, arrival=time.monotonic())
                self._put(frame)
                if self._closed.is_set():
                    return

    def _put(self, frame: Frame) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self.live or len(self._frames) < READ_AHEAD or self._closed.is_set()
            )
            self._frames.append(frame)
            self._drop_superseded()
            self._coming = False
            self._changed.notify_all()

    def _drop_superseded(self) -> None:
        frames, stale = self._frames, time.monotonic() - BURST
        while self.live and len(frames) > 1:
            if len(frames) <= READ_AHEAD and (frames[0].arrival or 0) > stale:
                return
            frames.popleft()
            self._overwritten += 1
