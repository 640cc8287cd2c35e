"""Pictures of events, each with its person marked."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

import cv2
import numpy as np

from ..online.types import Box, Frame
from .drawing import draw_marked, to_jpeg

MAX_EVENTS = 200
MAX_SIDE = 960
_MAX_WAITING_FRAMES = 8


def event_jpeg(frame: Frame, box: Box, text: str) -> bytes:
    """The frame with `box`, which is in the frame's pixels, marked and labelled."""
    return to_jpeg(draw_marked(_reduced(frame), _reduced_box(frame, box), text))


class EventSnapshots:
    """One camera's latest events, in memory. The events of a frame share its compressed picture."""

    def __init__(self) -> None:
        self._events: dict[tuple[str, int], tuple[Future[bytes], Box, str]] = {}
        self._newest: tuple[tuple[str, int], Future[bytes]] | None = None
        self._waiting = threading.Semaphore(_MAX_WAITING_FRAMES)
        self._encoder = ThreadPoolExecutor(1, "snapshots")

    def keep(self, frame: Frame, run: str, seq: int, box: Box | None, text: str) -> None:
        """For the frame loop, so it never waits: if compression lags, the event has no picture."""
        if box is None:
            return
        if not self._newest or self._newest[0] != (run, frame.index):
            if not self._waiting.acquire(blocking=False):
                return
            self._newest = (run, frame.index), self._encoder.submit(self._compress, frame)
        self._events[run, seq] = (self._newest[1], _reduced_box(frame, box), text)
        if len(self._events) > MAX_EVENTS:
            del self._events[next(iter(self._events))]

    def jpeg(self, run: str, seq: int) -> bytes | None:
        if not (event := self._events.get((run, seq))):
            return None
        compressed, box, text = event
        picture = cv2.imdecode(np.frombuffer(compressed.result(), np.uint8), cv2.IMREAD_COLOR)
        assert picture is not None
        return to_jpeg(draw_marked(picture, box, text))

    def _compress(self, frame: Frame) -> bytes:
        try:
            return to_jpeg(_reduced(frame))
        finally:
            self._waiting.release()


def _scale(frame: Frame) -> float:
    return min(MAX_SIDE / max(frame.width, frame.height), 1.0)


def _reduced(frame: Frame) -> np.ndarray:
    size = [max(round(side * _scale(frame)), 1) for side in (frame.width, frame.height)]
    return cv2.resize(frame.bgr(), size, interpolation=cv2.INTER_AREA)


def _reduced_box(frame: Frame, box: Box) -> Box:
    x1, y1, x2, y2 = (value * _scale(frame) for value in box)
    return x1, y1, x2, y2
