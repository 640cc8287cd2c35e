import errno
import logging
from types import SimpleNamespace

import pytest

from steertrack.online.types import Health
from steertrack.sinks.health import HealthLog, is_healthy, with_write_failure

FULL = OSError(errno.ENOSPC, "cannot write out.mp4: no room")


def logged(caplog, reasons):
    """The log of a camera that has each of `reasons` for a second."""
    log = HealthLog()
    with caplog.at_level(logging.INFO, "steertrack"):
        for second, reason in enumerate(reasons):
            healthy = is_healthy(Health("live", reason))
            fields = {"state": "live", "reason": reason, "text": str(reason), "healthy": healthy}
            log.update(SimpleNamespace(camera="door", **fields), second, "live")
    return [line.removeprefix("door: ").partition(";")[0] for line in caplog.messages]


@pytest.mark.parametrize("notice", [None, "damaged", "bad_timestamps"])
def test_no_notice_hides_a_full_disk(notice):
    assert is_healthy(Health("live", notice))
    health = with_write_failure(Health("live", notice), FULL)
    assert (health.reason, is_healthy(health)) == ("disk_full", False)


def test_a_full_disk_is_told_beside_another_fault():
    health = with_write_failure(Health("reconnecting", "stalled", "it stopped"), FULL)
    assert (health.reason, health.text) == ("stalled", f"it stopped; {FULL.strerror}")


def test_a_flapping_camera_floods_no_log_and_the_last_line_is_true(caplog):
    lines = logged(caplog, [None, "no_frames"] * 25 + ["disk_full"] + [None] * 11)
    assert lines == ["live", "no_frames", "disk_full", "live"]


def test_lasting_trouble_is_repeated_once_a_minute(caplog):
    assert logged(caplog, [None] * 100 + ["frozen"] * 150) == ["live"] + ["frozen"] * 3
