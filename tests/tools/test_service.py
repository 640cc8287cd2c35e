"""The service in this process, with the real tracker, server and sockets."""

import json
import threading
import time

import pytest
import zmq

from steertrack.online.tracker import Tracker
from steertrack.stream import track
from steertrack.tools.config_file import load_config
from steertrack.tools.service import Service
from tests.clips import until
from tests.rtsp import Feed, server
from tests.tools.serving import SCENE, serving, two_people

pytestmark = pytest.mark.usefixtures("oracle")


def test_restarting_the_server_loses_only_the_frames_in_between(tmp_path, clip):
    rtsp = server(tmp_path)
    with serving(tmp_path, {"door": rtsp.url()}, "occlusion_limit = 60") as (_, message):
        with rtsp, Feed(rtsp.url(), clip):
            settled = message(two_people, kind="frame")["time"] + 0.5
            before = message(lambda m: two_people(m) and m["time"] > settled, kind="frame")
            rtsp.kill()
        message(kind="status", state="reconnecting", reason="unreachable")
        time.sleep(1)
        with rtsp, Feed(rtsp.url(), clip):
            message(kind="status", state="live", reconnects=1)
            after = message(two_people, kind="frame")
    assert {t["id"] for t in after["tracks"]} == {t["id"] for t in before["tracks"]}
    assert after["run"] == before["run"]
    assert after["time"] > before["time"] + 1 and after["frame"] > before["frame"]


def test_a_long_outage_ends_the_tracks_while_the_camera_is_still_away(tmp_path, clip):
    with (
        server(tmp_path) as rtsp,
        serving(tmp_path, {"door": rtsp.url()}, "occlusion_limit = 0.5") as (_, message),
    ):
        with Feed(rtsp.url(), clip):
            before = message(two_people, kind="frame")
        message(kind="tracklet", ended=True)
        message(kind="status", state="reconnecting", tracks=0)
        with Feed(rtsp.url(), clip):
            after = message(two_people, kind="frame")
    assert after["run"] == before["run"]
    assert min(t["id"] for t in after["tracks"]) > max(t["id"] for t in before["tracks"])


def test_no_cameras_trouble_reaches_another(tmp_path, clip, monkeypatch):
    update, release, broken = Tracker.update, threading.Event(), threading.Event()

    def troubled(tracker, *args, **kwargs):
        camera = threading.current_thread().name
        if camera == "stuck":
            release.wait(60)
        if camera == "faulty" and broken.is_set():
            broken.clear()
            raise IndexError("a bug")
        return update(tracker, *args, **kwargs)

    monkeypatch.setattr(Tracker, "update", troubled)
    monkeypatch.setattr("steertrack.stream.watchdog.STUCK_AFTER", 0.5)
    with server(tmp_path) as rtsp, Feed(rtsp.url(), clip):
        cameras = dict.fromkeys(("good", "stuck", "faulty"), rtsp.url())
        cameras |= {"absent": rtsp.url("nothing"), "late": tmp_path / "late.mp4"}
        with serving(tmp_path, cameras) as (service, message):
            first = {name: message(kind="frame", camera=name) for name in ("good", "faulty")}
            broken.set()
            message(kind="status", camera="faulty", reason="internal_error")
            assert message(kind="frame", camera="faulty")["run"] != first["faulty"]["run"]
            message(kind="status", camera="absent", reason="not_found")
            message(kind="status", camera="late", reason="unreadable")
            (tmp_path / "late.mp4").hardlink_to(clip)
            message(kind="status", camera="late", state="ended", frames=len(SCENE))
            message(lambda m: m["dropped"] > 5, kind="status", camera="stuck", reason="stuck")
            assert message(two_people, kind="frame", camera="good")["run"] == first["good"]["run"]
            release.set()
    assert not any(camera.error for camera in service.cameras)


def test_an_overloaded_camera_sheds_work_says_so_and_stays_current(tmp_path, clip, monkeypatch):
    update, shares = Tracker.update, []

    def slow(tracker, *args, **kwargs):
        shares.append(tracker.point_share)
        time.sleep(0.1)
        return update(tracker, *args, **kwargs)

    monkeypatch.setattr(Tracker, "update", slow)
    monkeypatch.setattr("steertrack.stream.overload.INTERVAL", 0.25)
    with (
        server(tmp_path) as rtsp,
        Feed(rtsp.url(), clip),
        serving(tmp_path, {"door": rtsp.url()}) as (service, message),
    ):
        message(kind="status", shedding=["poses", "detections", "points", "frames"])
        decoded = service.cameras[0].reader.decoder.index
        frames = [message(kind="frame")["frame"] for _ in range(3)]
    assert shares[0] == 1 and shares[-1] < 1
    assert frames[-1] >= decoded


def test_a_full_disk_stops_no_live_camera(tmp_path, clip):
    with (
        server(tmp_path) as rtsp,
        Feed(rtsp.url(), clip),
        serving(tmp_path, {"door": rtsp.url()}, "jsonl = '/dev/full'") as (_, message),
    ):
        message(kind="status", state="live", reason="disk_full")
        assert message(two_people, kind="frame")


def test_a_replay_waits_for_its_subscriber_and_watching_changes_nothing(tmp_path, clip):
    path = tmp_path / "site.toml"
    path.write_text(
        "publish = 'tcp://127.0.0.1:*'\nwait_for_subscriber = true\n"
        f"[cameras.door]\nsource = '{clip}'\npose = false\nvideo = 'out.mp4'\n"
    )
    received = []
    with Service(load_config(path)) as service, zmq.Context.instance().socket(zmq.SUB) as socket:
        assert not service.wait(0.2) and service.cameras[0].health().frames == 0
        socket.subscribe(b"")
        socket.connect(service.publisher.endpoint)
        socket.rcvtimeo = 30_000
        while not received or received[-1].get("state") != "ended":
            received.append(json.loads(socket.recv_multipart()[1]))
    results = list(track(clip, pose=False))
    frames = [message for message in received if message["kind"] == "frame"]
    assert len(frames) == len(results) == len(SCENE) and two_people(frames[-1])
    for message, result in zip(frames, results, strict=True):
        published = [value for t in message["tracks"] for value in (t["id"], *t["box"])]
        assert published == pytest.approx(
            [v for t in result.tracks for v in (t.id, *t.box)], abs=0.1
        )
    ended = {message["id"] for message in received if message.get("ended")}
    assert ended == {tracklet.id for tracklet in results[-1].tracklets if tracklet.ended} != set()


def test_leaving_the_loop_early_ends_every_thread(clip):
    before = set(threading.enumerate())
    results = track(clip, pose=False)
    assert [next(results).frame.index for _ in range(3)] == [1, 2, 3]
    results.close()
    until(lambda: set(threading.enumerate()) <= before)
    assert [result.frame.index for result in track(clip, pose=False, frames=2)] == [1, 2]
