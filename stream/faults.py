"""What can go wrong with a source, as the fixed codes of `status` messages."""

import errno
import socket
import ssl
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from steertrack.online.types import InputError, SourceState

NOTICE_SECONDS = 3.0
OPEN_TIMEOUT = 5.0
"""Above the 2 s that some servers take to refuse a password."""
READ_TIMEOUT = 3.0

REASONS = {
    "unauthorized": "refused the user name or password",
    "unsupported_login": "asks for a kind of login that is not supported",
    "untrusted": "has a certificate that is not trusted",
    "not_found": "has no stream at that path",
    "unreachable": "cannot be reached",
    "timeout": "does not answer",
    "not_video": "is not a video",
    "unsupported_codec": "uses a codec that cannot be decoded",
    "too_large": "has frames above the size limit",
    "unreadable": "cannot be read",
    "stream_ended": "closed the stream",
    "stalled": "stopped sending",
    "awaiting_keyframe": "has sent no keyframe yet",
    "damaged": "has damaged packets",
    "undecodable": "sends video of which no frame can be decoded",
    "truncated": "is cut short",
    "bad_timestamps": "has timestamps that are missing, jump or run at a wrong speed",
    "format_changed": "changed its format",
    "decoder_behind": "sends faster than it can be decoded, so frames are skipped",
    "stereo_mismatch": "does not match the other view",
    "stereo_lost": "is lost, so one view is tracked",
    "internal_error": "met an internal error",
}

REFUSALS = {"unauthorized", "unsupported_login", "untrusted"}
"""Reasons that only a change of settings mends."""
UNREACHABLE = {errno.ECONNREFUSED, errno.EHOSTUNREACH, errno.ENETUNREACH, errno.EHOSTDOWN}


def describe(label: str, reason: str, detail: str = "") -> str:
    return f"{label} {REASONS[reason]}" + (f" ({detail})" if detail else "")


class SourceError(InputError):
    """A source that cannot be used, with one of `REASONS`. Its text holds no credentials."""

    def __init__(self, label: str, reason: str, detail: str = "") -> None:
        super().__init__(describe(label, reason, detail))
        self.reason = reason


def connection_fault(label: str, error: BaseException) -> SourceError:
    """A failure to connect, as Python's sockets raise it. Only `strerror` is safe to pass on."""
    if isinstance(error, TimeoutError):
        return SourceError(label, "timeout", f"waited {OPEN_TIMEOUT:.0f} s")
    if isinstance(error, socket.gaierror):
        return SourceError(label, "unreachable", "check the host's name")
    if isinstance(error, ssl.SSLError):
        return SourceError(
            label, "unreadable", f"TLS failed: {error.reason}; check scheme and port"
        )
    if isinstance(error, OSError):
        reason = "unreachable" if error.errno in UNREACHABLE else "stream_ended"
        return SourceError(label, reason, error.strerror or "")
    return SourceError(label, "not_video", "its answer is no valid HTTP")


class Report(NamedTuple):
    state: SourceState
    reason: str | None = None
    text: str = ""


class Condition:
    """A source's state, and for a few seconds any passing trouble. Any thread may use it."""

    def __init__(self) -> None:
        self.on_change: Callable[[Report], None] = lambda report: None
        self._state = Report("connecting")
        self._notices: dict[str, tuple[str, float]] = {}
        self._lock = threading.Lock()

    def set(self, state: SourceState, reason: str | None = None, text: str = "") -> None:
        report = Report(state, reason, text)
        with self._lock:
            # A reader that was blocked may still have news after the end.
            if report == self._state or self._state.state == "ended":
                return
            self._state = report
        self.on_change(report)

    def notice(self, label: str, reason: str, detail: str = "") -> None:
        """Report trouble that leaves the state as it is. Repeats only keep the notice up."""
        now, text = time.monotonic(), describe(label, reason, detail)
        with self._lock:
            shown, until = self._notices.get(reason, ("", 0.0))
            self._notices[reason] = (text, now + NOTICE_SECONDS)
        if now > until or shown != text:
            self.on_change(Report(self._state.state, reason, text))

    @property
    def report(self) -> Report:
        state = self._state
        with self._lock:
            latest = max(self._notices.items(), key=lambda item: item[1][1], default=None)
        if state.reason is None and latest and time.monotonic() < latest[1][1]:
            return Report(state.state, latest[0], latest[1][0])
        return state
