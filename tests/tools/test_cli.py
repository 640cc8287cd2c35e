"""The program as users run it."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

import av
import psutil
import pytest
import zmq

from tests import needs
from tests.clips import until, write_clip
from tests.rtsp import Feed, free_port, server

PROGRAM = [sys.executable, "-m", "steertrack.tools"]
# The same, but it says so whenever a kernel is loaded or compiled.
WATCHED_PROGRAM = [sys.executable, "-uc", """
from steertrack.online.numerics.cache import KernelCache
from steertrack.tools.cli import main
load = KernelCache.load_overload
KernelCache.load_overload = lambda *arguments: print("[cache]") or load(*arguments)
main()
"""]  # fmt: skip
PASSWORD = "hunter2#/x"
NO_MODELS = ["--detector", "none"]


@contextmanager
def running(*arguments, cwd=None, log=subprocess.PIPE, program=PROGRAM, **environment):
    pipes = {"stdout": log, "stderr": log, "text": True}
    command = [*program, *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, env=os.environ | environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def call(*arguments, **options):
    with running(*arguments, **options) as process:
        out, errors = process.communicate(timeout=300)
    return process.returncode, out, errors


def fails(status, cause, *arguments, **options):
    code, _, errors = call(*arguments, **options)
    assert (code, len(errors.splitlines())) == (status, 1), errors
    assert cause in errors and "hunter2" not in errors


def test_from_a_camera_to_a_plain_subscriber_and_a_clean_stop(tmp_path):
    detector = needs.shared("models/yolox_nano.onnx")
    with av.open(needs.shared("clips/TUD-Stadtmitte/video.mp4")) as video:
        images = [frame.to_ndarray(format="bgr24") for frame in video.decode(video=0)][:120:3]
    clip = write_clip(tmp_path / "street.mp4", fps=8, gop=4, images=images + images[::-1])
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    outputs = ["--jsonl", "all.jsonl", "--video", "out.mp4", "--mot-settled", "settled.txt"]
    with (
        server(tmp_path, PASSWORD) as rtsp,
        Feed(rtsp.url(), clip),
        zmq.Context.instance().socket(zmq.SUB) as subscriber,
        open(tmp_path / "log", "w") as log_file,
        running(
            *("run", rtsp.url(login=f"viewer:{PASSWORD}"), "--name", "door", "--window", 0.5),
            *("--publish", endpoint, "--detector", detector, *outputs),
            cwd=tmp_path,
            log=log_file,
            program=WATCHED_PROGRAM,
        ) as process,
    ):
        subscriber.connect(endpoint)
        for kind in ("frame", "tracklet"):
            subscriber.subscribe(f"{kind}/door/")
        subscriber.rcvtimeo = 300_000
        posed, settled = Counter(), set()
        while not any(posed[track] >= 5 for track in settled):
            message = json.loads(subscriber.recv_multipart()[1])
            if message["kind"] == "tracklet":
                settled.add(message["id"])
                continue
            assert message["time"] < 120
            for track in filter(lambda track: track["pose"], message["tracks"]):
                assert len(track["pose"]["keypoints"]) == 17
                posed[track["id"]] += 1

        watched = psutil.Process(process.pid)
        assert "hunter2" not in " ".join(watched.cmdline())
        with running("listen", endpoint, "--kind", "status", "--count", 1) as listener:
            rtsp.kill()
            assert json.loads(listener.communicate(timeout=60)[0])["kind"] == "status"

        def idle():
            before = sum(watched.cpu_times()[:2])
            time.sleep(0.5)
            return sum(watched.cpu_times()[:2]) - before < 0.05

        until(idle)
        process.send_signal(signal.SIGTERM)
        process.wait(60)
    log = (tmp_path / "log").read_text()
    assert process.returncode == 0, log
    before_opening, _, after = log.partition("door: live")
    assert "[cache]" in before_opening and after and "[cache]" not in after
    lines = (tmp_path / "all.jsonl").read_text()
    assert "hunter2" not in log + lines
    assert json.loads(lines.splitlines()[-1])["state"] == "ended"
    assert (tmp_path / "settled.txt").read_text().endswith("\n")
    with av.open(tmp_path / "out.mp4") as video:
        assert sum(1 for _ in video.decode(video=0)) >= 5


def test_a_wrong_password_ends_a_lone_camera_and_leaves_its_files_alone(tmp_path):
    (tmp_path / "old.txt").write_text("yesterday")
    clip = write_clip(tmp_path / "clip.mp4")
    with server(tmp_path, "right") as rtsp, Feed(rtsp.url(), clip):
        fails(
            *(2, "refused the user name or password", "run", rtsp.url(login="viewer")),
            *("--password-env", "SECRET", "--publish", "none", "--mot", "old.txt", *NO_MODELS),
            cwd=tmp_path,
            SECRET=PASSWORD,
        )
    assert (tmp_path / "old.txt").read_text() == "yesterday"


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("run missing.mp4", "missing.mp4 cannot be read (No such file"),
        ("run notes.txt", "notes.txt is not a video"),
        ("run clip.mp4 --video clip.mp4", "would overwrite the input"),
        ("run clip.mp4 rtsp://me:hunter2@127.0.0.1/a", "extra argument"),
    ],
)
def test_a_wrong_call_gives_one_line(tmp_path, arguments, cause):
    write_clip(tmp_path / "clip.mp4", frames=2)
    (tmp_path / "notes.txt").write_text("no video\n" * 500)
    fails(2, cause, *arguments.split(), cwd=tmp_path)


def test_a_port_in_use_gives_one_line(tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", frames=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        endpoint = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
        fails(1, "in use", "run", clip, "--publish", endpoint, *NO_MODELS)


def test_probe_describes_a_file(tmp_path):
    write_clip(tmp_path / "clip.mp4", frames=3, fps=7)
    assert call("probe", "clip.mp4", cwd=tmp_path) == (
        0,
        "clip.mp4: h264 160x96, 7 fps, 3 frames\n",
        "",
    )


def test_the_command_line_loads_nothing_heavy_until_it_is_needed():
    code = "import sys, steertrack.tools.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "av", "cv2", "openvino", "scipy"} & set(loaded)
