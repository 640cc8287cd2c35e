"""Two sources as one stereo camera."""

import time
from dataclasses import replace

from steertrack.online.types import Frame

from .clock import MAX_SLEW, MIN_STEP
from .faults import SourceError
from .reader import Reader
from .sources import Source

LOST_AFTER = 1.0
"""Seconds, beyond its usual frame period, after which a silent live view counts as lost."""
RATE_TOLERANCE = 0.1
SETTLED_RATE = 20
"""Frames after which a live view's measured rate is believed."""


class StereoReader(Reader):
    """Reads the left view, and gives each frame the right view's picture of the same moment.

    While either view is lost the other is tracked alone, so `Frame.right` is None.
    """

    def __init__(self, left: Source, right: Source, persistent: bool = False) -> None:
        if left.side_by_side:
            raise SourceError(right.label, "stereo_mismatch", "the source is already side by side")
        if left.live != right.live:
            raise SourceError(right.label, "stereo_mismatch", "one is live and one is a recording")
        super().__init__(left, persistent)
        self._right = Reader(right, persistent)
        self._ahead: Frame | None = None
        self._last: Frame | None = None
        self._last_was_left = True
        self._offset = (0, 0.0)
        self._fault = ""
        self._heard = {True: 0.0, False: 0.0}

    @property
    def ended(self) -> bool:
        return super().ended and self._right.ended and self._ahead is None

    def check(self) -> None:
        super().check()
        self._right.check()

    def wait(self) -> None:
        super().wait()
        self._right.wait()

    def start(self) -> None:
        self._heard = dict.fromkeys(self._heard, time.monotonic())
        super().start()
        self._right.start()

    def close(self) -> None:
        super().close()
        self._right.close()
        self._ahead = None

    def take(self, timeout: float | None = None) -> Frame | None:
        if self.live:
            timeout = LOST_AFTER / 4 if timeout is None else min(timeout, LOST_AFTER / 4)
        alone = super().ended or (self._silent(left=True) and not self._right.ended)
        frame = super().take(0 if alone else timeout)
        if frame:
            self._heard[True], self._fault = time.monotonic(), ""
            return self._continuing(self._paired(frame), left=True)
        if not alone:
            return None
        frame, self._ahead = self._ahead or self._take_right(timeout), None
        if frame is None:
            return None
        self.condition.set("live")
        self.condition.notice(f"the left view, {self.source.label},", "stereo_lost", self._fault)
        return self._continuing(frame, left=False)

    def _report(self, fault: SourceError) -> None:
        self._fault = fault.reason
        if self._right.condition.report.state != "live":
            super()._report(fault)

    def _silent(self, left: bool) -> bool:
        period = (self if left else self._right).decoder.clock.period
        return self.live and time.monotonic() - self._heard[left] > LOST_AFTER + period

    def _take_right(self, timeout: float | None) -> Frame | None:
        frame = self._right.take(timeout)
        if frame:
            self._heard[False] = time.monotonic()
        return frame

    def _paired(self, frame: Frame) -> Frame:
        label = f"the right view, {self._right.source.label},"
        other = self._partner(frame)
        if other is None and (self._silent(left=False) or (self._right.ended and not self._ahead)):
            self.condition.notice(label, "stereo_lost", self._right.condition.report.reason or "")
            return frame
        if other and other.luma.shape != frame.luma.shape:
            sizes = f"{other.width}x{other.height} against {frame.width}x{frame.height}"
            if self.decoder.recorded and not self._persistent:
                raise SourceError(label, "stereo_mismatch", f"{sizes}; rectify both to one size")
            self.condition.notice(label, "stereo_mismatch", f"{sizes}; one view is tracked")
            return frame
        left, right = _rate(self), _rate(self._right)
        if left and right and abs(left - right) > RATE_TOLERANCE * max(left, right):
            rates = f"{right:.0f} fps against {left:.0f}; only frames that coincide get depth"
            self.condition.notice(label, "stereo_mismatch", rates)
        return replace(frame, right=other.luma) if other else frame

    def _partner(self, frame: Frame) -> Frame | None:
        """The right frame within half a frame period, waiting no longer than that if live."""
        tolerance = min(self.decoder.clock.period, self._right.decoder.clock.period) / 2
        deadline = time.monotonic() + (0 if self._silent(left=False) else tolerance)
        while True:
            patience = max(0.0, deadline - time.monotonic()) if self.live else None
            other, self._ahead = self._ahead or self._take_right(patience), None
            if other is None:
                return None
            lead = _lead(other, frame)
            if lead > tolerance:
                self._ahead = other
                return None
            if lead > -tolerance:
                return other

    def _continuing(self, frame: Frame, left: bool) -> Frame:
        """Renumber so that frames and time go on as they were when the leading view changes."""
        last = self._last
        if last and left != self._last_was_left and not self.decoder.recorded:
            gap = max((frame.arrival or 0) - (last.arrival or 0), MIN_STEP)
            self._offset = (last.index + 1 - frame.index, last.time + gap - frame.time)
        index, moment = frame.index + self._offset[0], frame.time + self._offset[1]
        if last:
            index, moment = max(index, last.index + 1), max(moment, last.time + MIN_STEP / 10)
        if last and last.utc and frame.utc and 0 < last.utc - frame.utc < MAX_SLEW:
            frame = replace(frame, utc=last.utc)
        self._last, self._last_was_left = replace(frame, index=index, time=moment), left
        return self._last


def _rate(reader: Reader) -> float | None:
    decoder = reader.decoder
    return decoder.fps or (1 / decoder.clock.period if decoder.index > SETTLED_RATE else None)


def _lead(frame: Frame, other: Frame) -> float:
    """Seconds by which `frame` was taken after `other`, by the best clock that both have."""
    if frame.utc is None or other.utc is None or frame.arrival is None:
        return frame.time - other.time
    if frame.clock == other.clock == "camera" and abs(frame.utc - other.utc) < LOST_AFTER:
        return frame.utc - other.utc
    return (frame.arrival or 0) - (other.arrival or 0)


def open_reader(source: Source, right: Source | None = None, persistent: bool = False) -> Reader:
    return StereoReader(source, right, persistent) if right else Reader(source, persistent)
