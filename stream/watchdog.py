"""Why a camera whose source is live is not being tracked."""

import logging
import math
import time
import traceback
from collections.abc import Collection

from .faults import NOTICE_SECONDS, Report
from .picture_check import PictureFault
from .sources import hide_credentials

STUCK_AFTER = 5.0
NO_FRAMES_AFTER = 3.0
MISSED_FRAMES = 3
"""A slow camera has `NO_FRAMES_AFTER` seconds, or this many of its frame intervals."""
DETECTOR_STUCK_AFTER = 30.0
TRACEBACK_REPEAT = 60.0

_PICTURE_TEXTS = {
    "frozen": "sends the same picture over and over",
    "black": "sends a black picture",
}

log = logging.getLogger("steertrack")


class Watchdog:
    """The frame loop tells it what happens, and any thread may ask it for the `fault`."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._busy_since = self._frame_at = math.inf
        self._interval = 0.0
        self._tracked_at = -math.inf
        self._picture: PictureFault | None = None
        self._crash: tuple[str, float] | None = None
        self._tracebacks: dict[str, float] = {}

    def frame_taken(self, picture: PictureFault | None) -> None:
        now = time.monotonic()
        # It rises slowly, so that one long outage does not pass for a slow camera.
        self._interval = max(0.0, min(now - self._frame_at, self._interval + 1))
        self._frame_at, self._picture = now, picture
        self._busy_since = math.inf if picture else now

    def frame_tracked(self) -> None:
        self._tracked_at, self._busy_since = time.monotonic(), math.inf

    def tracker_failed(self, error: Exception) -> None:
        self._crash, self._busy_since = (type(error).__name__, time.monotonic()), math.inf
        self._log_traceback("the tracker", error)

    def network_failed(self, error: Exception) -> None:
        self._log_traceback("a network run", error)

    def fault(self, source: Report, failures: Collection[Exception], awaited: float) -> Report:
        """`source`, unless it is live and something is wrong beyond it.

        `failures` are of the networks' latest runs, and `awaited` is the detector's delay.
        """
        now = time.monotonic()
        if source.state != "live":
            self._frame_at = math.inf
            return source
        self._frame_at = min(self._frame_at, now)
        if now - self._busy_since > STUCK_AFTER:
            return self._report("stuck", "has had its tracker stuck on one frame for seconds")
        if self._crash and self._tracked_at < self._crash[1] + NOTICE_SECONDS:
            return self._report("internal_error", f"met an internal error ({self._crash[0]})")
        patience = max(NO_FRAMES_AFTER, MISSED_FRAMES * self._interval)
        if now - max(self._frame_at, self._tracked_at) > patience and self._busy_since > now:
            cause = f" ({source.reason})" if source.reason else ""
            return self._report("no_frames", f"is connected, but gives no frames{cause}")
        if self._picture:
            return self._report(self._picture, _PICTURE_TEXTS[self._picture])
        if error := next(iter(failures), None):
            text = f"had its latest network run fail ({type(error).__name__})"
            return self._report("network_failed", text)
        if awaited > DETECTOR_STUCK_AFTER:
            return self._report("stuck", f"has waited {awaited:.0f} s for its detector")
        return source

    def _report(self, reason: str, text: str) -> Report:
        return Report("live", reason, f"{self._label} {text}")

    def _log_traceback(self, part: str, error: Exception) -> None:
        now = time.monotonic()
        if now - self._tracebacks.get(part, -math.inf) >= TRACEBACK_REPEAT:
            self._tracebacks[part] = now
            lines = hide_credentials("".join(traceback.format_exception(error)).rstrip())
            log.error("%s: %s failed\n%s", self._label, part, lines)
