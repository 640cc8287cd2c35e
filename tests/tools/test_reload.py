"""SIGHUP and `steertrack check`."""

import gc
import json
import signal
import weakref
from collections import defaultdict
from contextlib import ExitStack

import pytest

from steertrack.online.types import InputError
from steertrack.sinks import Subscriber
from steertrack.sinks.keys import generate_keys
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.recording import Files
from steertrack.stream import networks
from steertrack.tools.check import check_file
from steertrack.tools.reload import Changes
from tests.clips import until, write_clip
from tests.rtsp import Feed, free_port, server
from tests.tools.serving import SCENE, Oracle, serving, two_people
from tests.tools.test_cli import call, running


def test_a_camera_a_line_and_a_password_change_while_another_loses_nothing(tmp_path):
    """A box that the detections move to and fro crosses the middle, and never the edge."""
    images = [SCENE.truth(index + 1).image for index in range(len(SCENE))]
    clip = write_clip(tmp_path / "clip.mp4", fps=5, gop=5, images=images)
    places = [200 + 8 * abs(frame % 20 - 10) for frame in range(3000)]
    rows = [f"{frame},-1,{x - 20},20,40,100,0.99" for frame, x in enumerate(places, 1)]
    (tmp_path / "det.txt").write_text("\n".join(rows))
    endpoint, config, heard = (
        f"tcp://127.0.0.1:{free_port()}",
        tmp_path / "s.toml",
        defaultdict(list),
    )

    def write(line_x, *cameras):
        line = f"lines = [{{ name = 'middle', points = [[{line_x}, 1], [{line_x}, 0]] }}]"
        top = f"publish = '{endpoint}'\nstate_file = 'state'\n"
        defaults = "[defaults]\ndetections = 'det.txt'\npose = false\npassword_file = 'right'\n"
        tables = [
            f"[cameras.{name}]\nsource = '{rtsp.url(login='viewer')}'\n"
            + {"steady": line, "locked": "password_file = 'secret'"}.get(name, "")
            for name in cameras
        ]
        config.write_text("\n".join([top, defaults, *tables]))

    def listen(done):
        def arrived():
            while message := subscriber.receive(0):
                heard[message.kind, message.camera].append(message)
            assert process.poll() is None, (tmp_path / "log").read_text()
            return done()

        until(arrived, 300)

    def reload(expected):
        process.send_signal(signal.SIGHUP)
        listen(lambda: expected in (tmp_path / "log").read_text())

    def crossings():
        return [event for event in heard["event", "steady"] if event.type == "crossed"]

    with ExitStack() as stack:
        rtsp = stack.enter_context(server(tmp_path, "hunter2"))
        stack.enter_context(Feed(rtsp.url(), clip))
        (tmp_path / "right").write_text("hunter2\n")
        (tmp_path / "secret").write_text("wrong\n")
        write(0.05, "steady", "locked", "old")
        subscriber = stack.enter_context(Subscriber(endpoint, kinds=["frame", "event", "status"]))
        log = stack.enter_context(open(tmp_path / "log", "w"))
        process = stack.enter_context(running("run", "--config", config, log=log))
        listen(lambda: any(frame.tracks for frame in heard["frame", "steady"]))
        listen(lambda: any(s.reason == "unauthorized" for s in heard["status", "locked"]))
        assert not crossings()
        first = len(heard["frame", "steady"]) - 1

        config.write_text(config.read_text() + "\nwindow = 'long'")
        reload("Not reloaded, and nothing has changed: " + f"{config}: cameras.old.window")
        write(0.5, "steady", "locked", "new")
        (tmp_path / "secret").write_text("hunter2\n")
        reload("Reloaded: added new; removed old; restarted locked; updated steady")
        listen(lambda: heard["frame", "new"] and heard["frame", "locked"] and crossings())
        process.terminate()
        assert process.wait(60) == 0

    frames = heard["frame", "steady"][first:]
    assert [f.frame for f in frames] == list(range(frames[0].frame, frames[-1].frame + 1))
    assert len({(f.run, *(track.id for track in f.tracks)) for f in frames}) == 1
    assert heard["status", "old"][-1].state == "ended"
    assert "hunter2" not in (tmp_path / "log").read_text()


@pytest.mark.usefixtures("oracle")
def test_a_refused_reload_changes_nothing_and_an_ignored_region_ends_no_run(tmp_path, clip):
    taken = Files(mot=str(tmp_path / "taken.txt"))
    with (
        server(tmp_path) as rtsp,
        Feed(rtsp.url(), clip),
        serving(tmp_path, {"door": rtsp.url()}) as (service, message),
        CameraOutputs("other", live=True, files=taken),
    ):
        before, config, cameras = message(two_people, kind="frame"), service.config, service.cameras
        path = tmp_path / "site.toml"
        text = path.read_text()
        for wrong, cause in [
            (f"threads = 7\n{text}", "threads can change only with a restart"),
            (f"{text}detections = 'missing.txt'", r"missing\.txt"),
            (f"{text}password_file = 'missing'", "cannot read the file that password_file"),
            (f"{text}mot = 'taken.txt'", "another steertrack records to"),
            (text[: text.index("[cameras")], "write a table for each"),
        ]:
            path.write_text(wrong)
            with pytest.raises((InputError, OSError), match=cause):
                service.reload()
            assert service.config is config and service.cameras is cameras

        path.write_text(f"{text}ignored = [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]]")
        assert service.reload() == Changes([], [], [], ["door"])
        after = message(lambda m: len(m["tracks"]) == 1, kind="frame")
        assert after["run"] == before["run"]
        assert after["tracks"][0]["id"] in [track["id"] for track in before["tracks"]]

        path.write_text(f"{text}window = 1")
        assert service.reload() == Changes([], [], ["door"], [])
        assert not service.wait(0)
        assert message(lambda m: m["run"] != before["run"], kind="frame")


def test_a_detector_that_no_camera_uses_any_more_is_freed(tmp_path, monkeypatch, clip):
    loaded = weakref.WeakValueDictionary()
    monkeypatch.setattr(
        networks, "load_detector", lambda name, *_: loaded.setdefault(name, Oracle())
    )
    with (
        server(tmp_path) as rtsp,
        Feed(rtsp.url(), clip),
        serving(tmp_path, {"door": rtsp.url()}, "detector = 'yolox-s'") as (service, message),
    ):
        message(two_people, kind="frame")
        path = tmp_path / "site.toml"
        path.write_text(path.read_text().replace("yolox-s", "yolox-tiny"))
        service.reload()
        until(lambda: gc.collect() >= 0 and list(loaded) == ["yolox-tiny"], 30)


@pytest.mark.usefixtures("oracle")
def test_a_reload_admits_a_new_clients_key(tmp_path):
    for folder in ("keys", "visitor"):
        generate_keys(tmp_path / folder)
    (tmp_path / "visitor/server.key").write_text((tmp_path / "keys/server.key").read_text())
    cameras = dict.fromkeys("ab", tmp_path / "absent.mp4")
    with serving(tmp_path, cameras, top="keys = 'keys'") as (service, _):
        (tmp_path / "visitor/client.key").rename(tmp_path / "keys/visitor.key")
        service.reload()
        with Subscriber(service.publisher.endpoint, keys=tmp_path / "visitor") as subscriber:
            assert subscriber.receive(30).kind == "status"


@pytest.mark.parametrize(
    "top, keys, cause",
    [
        ("", "pose_parts = ['limb']", "pose_parts"),
        ("", "detector = 'missing.onnx'", "is not a file"),
        ("", "password_env = 'NO_SUCH_VARIABLE'", "is not set"),
        ("publish = 'tcp://0.0.0.0:5556'", "", "open to other machines"),
        ("keys = 'keys'", "", "server.key_secret"),
        ("preview = 8080\npreview_host = '0.0.0.0'", "", "give it a token"),
    ],
)
def test_check_refuses_what_a_start_would(tmp_path, top, keys, cause):
    path = tmp_path / "site.toml"
    path.write_text(f"{top}\n[cameras.door]\nsource = 'rtsp://me@127.0.0.1:1/a'\n{keys}")
    with pytest.raises(InputError, match=cause):
        check_file(path)


def test_check_accepts_a_right_file_and_leaves_nothing_behind(tmp_path):
    line = json.dumps([[0, 0], [1, 1]])
    (tmp_path / "site.toml").write_text(
        "[cameras.door]\nsource = 'rtsp://127.0.0.1:1/a'\njsonl = 'out/door.jsonl'\n"
        f"lines = [{{ name = 'in', points = {line} }}]"
    )
    folders = dict.fromkeys(("STEERTRACK_CACHE", "XDG_STATE_HOME"), str(tmp_path / "own"))
    outcome = call("check", "site.toml", cwd=tmp_path, **folders)
    assert outcome == (0, "site.toml is valid: 1 camera(s), 0 zone(s), 1 line(s)\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["site.toml"]
