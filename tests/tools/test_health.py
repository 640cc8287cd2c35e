"""`status`, /health, the metrics and the log agree that a camera which is not tracking is not."""

import logging
import threading
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest

from steertrack.online.tracker import Tracker
from tests.clips import until, write_clip
from tests.rtsp import Feed, server
from tests.tools.serving import SCENE, Oracle, serving, two_people

pytestmark = pytest.mark.usefixtures("oracle")


@pytest.fixture
def door(tmp_path, clip, caplog):
    """A running camera that records, and a function that waits until all agree on its health."""
    caplog.set_level(logging.INFO, "steertrack")
    keys = "mot = 'mot.txt'\nocclusion_limit = 0"
    with (
        server(tmp_path) as rtsp,
        Feed(rtsp.url(), clip) as feed,
        serving(tmp_path, {"door": rtsp.url()}, keys, "preview = 0") as (service, message),
    ):

        def get(path):
            try:
                with build_opener(ProxyHandler({})).open(service.preview.url + path) as answer:
                    return answer.status, answer.read().decode()
            except HTTPError as error:
                return error.code, ""

        def agreed(reason):
            healthy = reason is None
            message(kind="status", healthy=healthy, **({} if healthy else {"reason": reason}))
            until(lambda: get("health")[0] == (200 if healthy else 503))
            until(lambda: f'steertrack_up{{camera="door"}} {healthy:.1f}' in get("metrics")[1])
            until(lambda: healthy or f"({reason})" in caplog.text)

        agreed(None)
        yield agreed, message, rtsp, feed


def test_a_failing_tracker_or_detector_is_unhealthy_and_ids_go_on(door, monkeypatch, caplog):
    agreed, message, *_ = door
    monkeypatch.setattr("steertrack.tools.camera.RESTART_DELAY", 0.1)
    monkeypatch.setattr("steertrack.stream.watchdog.NOTICE_SECONDS", 0.3)
    before = message(two_people, kind="frame")

    def a_bug(*_, **__):
        raise IndexError("a bug")

    for target, name, reason in (
        (Tracker, "update", "internal_error"),
        (Oracle, "detect", "network_failed"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(target, name, a_bug)
            agreed(reason)
        agreed(None)
    assert caplog.text.count("in a_bug") == 2
    after = message(two_people, kind="frame")
    assert min(t["id"] for t in after["tracks"]) > max(t["id"] for t in before["tracks"])


def test_a_frozen_camera_is_unhealthy_and_its_people_end(door, tmp_path, clip, monkeypatch):
    agreed, message, rtsp, feed = door
    monkeypatch.setattr("steertrack.stream.picture_check.FAULT_SECONDS", 1.0)
    frozen = write_clip(tmp_path / "frozen.mp4", fps=25, gop=5, images=[SCENE.truth(1).image] * 50)
    feed.stop()
    with Feed(rtsp.url(), frozen):
        agreed("frozen")
        first = message(kind="status", reason="frozen", tracks=0)
        assert message(kind="status", reason="frozen")["frames"] == first["frames"]
    with Feed(rtsp.url(), clip):
        agreed(None)
        assert message(two_people, kind="frame")


def test_a_camera_that_is_connected_but_gives_no_frames_is_unhealthy(door, monkeypatch):
    agreed, *_ = door
    monkeypatch.setattr("steertrack.stream.watchdog.NO_FRAMES_AFTER", 0.3)
    with monkeypatch.context() as patch:
        patch.setattr("steertrack.stream.reader.Reader._put", lambda *_: None)
        agreed("no_frames")
    agreed(None)


def test_a_deleted_recording_begins_anew_and_a_hung_write_is_unhealthy(door, tmp_path, monkeypatch):
    agreed, *_ = door
    path, release = tmp_path / "mot.txt", threading.Event()
    until(lambda: path.stat().st_size)
    path.unlink()
    until(lambda: path.exists() and path.stat().st_size)
    with monkeypatch.context() as patch:
        patch.setattr("steertrack.sinks.recorder._HUNG_SECONDS", 0.2)
        patch.setattr("steertrack.sinks.text_files.LineFile.write", lambda *_: release.wait(60))
        agreed("write_failed")
    release.set()
    agreed(None)
