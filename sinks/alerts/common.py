"""What the broker's client and the webhooks share: addresses, losses, troubles and pictures."""

import logging
import ssl
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from ...online.types import Box, Frame
from ..messages import EventMessage

_LOG_REPEAT = 60.0
_MAX_WAITING_FRAMES = 16

log = logging.getLogger("steertrack")


@dataclass(frozen=True, slots=True)
class Address:
    """A receiver, with its secrets."""

    label: str
    """The scheme and the host, which are safe to show."""
    hostname: str
    port: int | None
    secure: bool
    user: str = field(repr=False)
    password: str = field(repr=False)
    path: str = field(repr=False)
    token: str | None = field(default=None, repr=False)


class Troubles:
    """Counts what one receiver has missed, and logs why without flooding the log."""

    def __init__(self, label: str) -> None:
        self.lost: Counter[str] = Counter()
        """By camera."""
        self._label = label
        self._logged: dict[str, float] = {}
        self._complained = False
        self._lock = threading.Lock()

    def lose(self, camera: str, cause: str) -> None:
        with self._lock:
            self.lost[camera] += 1
        self.report(f"events are lost: {cause}")

    def report(self, text: str) -> None:
        now = time.monotonic()
        if now - self._logged.get(text, -_LOG_REPEAT) >= _LOG_REPEAT:
            self._logged[text], self._complained = now, True
            log.warning("%s: %s", self._label, text)

    def recovered(self) -> None:
        if self._complained:
            self._complained = False
            log.info("%s: it answers again", self._label)


def explain(error: BaseException | None) -> str:
    """The cause of a failed connection. An exception's own text may quote the URL."""
    cause = "the connection failed"
    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"its certificate is not trusted ({error.verify_message}); name it in ca_file, "
                "or set verify_tls = false"
            )
        if isinstance(error, TimeoutError):
            return "it does not answer"
        if isinstance(error, OSError) and isinstance(error.strerror, str):
            cause = error.strerror
        error = error.__cause__ or error.__context__
    return cause


class Pictures:
    """Draws events on the frames that caused them, away from the cameras' threads."""

    def __init__(self) -> None:
        self._frames: dict[str, Frame] = {}
        self._room = threading.Semaphore(_MAX_WAITING_FRAMES)
        self._painter = ThreadPoolExecutor(1, "snapshots")

    def forget(self, camera: str) -> None:
        self._frames.pop(camera, None)

    def set_frame(self, camera: str, frame: Frame) -> None:
        self._frames[camera] = frame

    def draw(self, event: EventMessage) -> Future[bytes] | None:
        """A JPEG to come. None for an event of no zone or line, or with no frame or no room."""
        frame, box = self._frames.get(event.camera), event.box
        if not (frame and box and (event.zone or event.line) and self._room.acquire(False)):
            return None
        return self._painter.submit(self._draw, frame, box, str(event.id))

    def close(self) -> None:
        self._painter.shutdown()

    def _draw(self, frame: Frame, box: Box, text: str) -> bytes:
        from ..snapshots import event_jpeg

        try:
            return event_jpeg(frame, box, text)
        finally:
            self._room.release()
