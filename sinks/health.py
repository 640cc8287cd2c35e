"""The one verdict on a camera, which `status`, /health, the metrics, the page and the log show."""

import errno
import logging
import math
from dataclasses import replace

from ..online.types import Health
from .messages import StatusMessage

NOT_TRACKING = ("stuck", "no_frames", "frozen", "black", "network_failed", "internal_error")
NOT_WRITING = ("disk_full", "write_failed")
LOG_REPEAT = 60.0
"""Seconds before the same news is logged again."""
LOG_SETTLE = 10.0
"""Seconds for which a change must last to be logged sooner than that."""

log = logging.getLogger("steertrack")


def is_healthy(health: Health) -> bool:
    """Whether frames are being tracked and written now."""
    return health.state == "live" and health.reason not in NOT_TRACKING + NOT_WRITING


def with_write_failure(health: Health, failure: OSError | None) -> Health:
    """A failed write replaces a passing notice, and is added to the text of any other fault."""
    if failure is None:
        return health
    if health.reason and not is_healthy(health):
        return replace(health, text=f"{health.text}; {failure.strerror}")
    is_full = failure.errno in (errno.ENOSPC, errno.EDQUOT)
    reason = "disk_full" if is_full else "write_failed"
    return replace(health, reason=reason, text=failure.strerror or "")


class HealthLog:
    """Logs one camera's statuses: all news at once, but no flood from a camera that flaps."""

    def __init__(self) -> None:
        self._logged_at: dict[object, float] = {}
        self._logged: object = None
        self._current: tuple[object, float] = (None, 0.0)

    def update(self, status: StatusMessage, now: float, greeting: str | None) -> None:
        """`greeting` is the line for a healthy camera, if one is wanted."""
        if status.healthy and status.reason and self._is_news(status.reason, now):
            self._logged_at[status.reason] = now
            log.warning("%s: %s", status.camera, status.text)
        if not (status.healthy or status.reason):
            return
        # The number of clauses tells when a failed write joins another fault.
        key = "healthy" if status.healthy else (status.reason, status.text.count("; "))
        if key != self._current[0]:
            self._current = (key, now)
        if key == self._logged:
            is_due = not status.healthy and self._is_news(key, now)
        else:
            is_due = self._is_news(key, now) or now - self._current[1] >= LOG_SETTLE
        if not is_due:
            return
        self._logged, self._logged_at[key] = key, now
        if not status.healthy:
            remark = "unhealthy" if status.state == "live" else "retrying"
            log.warning("%s: %s; %s (%s)", status.camera, status.text, remark, status.reason)
        elif greeting:
            log.info("%s: %s", status.camera, greeting)

    def _is_news(self, key: object, now: float) -> bool:
        return now - self._logged_at.get(key, -math.inf) >= LOG_REPEAT
