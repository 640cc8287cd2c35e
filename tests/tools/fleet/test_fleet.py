import json
import os
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.sinks import Subscriber
from steertrack.sinks.endpoints import is_loopback
from steertrack.sinks.history.report import Query, rows
from steertrack.sinks.state import StateFile
from steertrack.tools.config_file import load_config
from steertrack.tools.fleet.shares import reassign, share_config, share_out
from steertrack.tools.reload import resolve
from steertrack.tools.research.fleet import CAMERAS, PASSWORD, Drill
from tests import needs
from tests.clips import write_clip
from tests.rtsp import free_port

FLEET = [sys.executable, "-m", "steertrack.tools", "fleet", "--config"]
LINE = 'lines = [{ name = "top", points = [[0, 0.1], [1, 0.1]] }, '


@pytest.fixture
def ray_installed():
    if not find_spec("ray"):
        needs.missing("Ray, from the [fleet] extra")


def run(*arguments):
    done = subprocess.run([*FLEET, *arguments], capture_output=True, text=True, timeout=120)
    return done.returncode, done.stderr.splitlines()


def site(folder, *top):
    folder.mkdir(exist_ok=True)
    path = folder / "site.toml"
    clip = write_clip(folder / "clip.mp4", frames=10)
    camera = f'[cameras.door]\nsource = "{clip.name}"\ndetector = "none"\npose = false'
    path.write_text("\n".join([*top, camera]))
    return path


def test_cameras_are_shared_out_evenly_with_their_passwords(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "a/b#c")
    tables = [f'[cameras.c{n}]\nsource = "rtsp://me@127.0.0.1/{n}"' for n in range(9)]
    (tmp_path / "site.toml").write_text("\n".join(['[defaults]\npassword_env = "SECRET"', *tables]))
    resolved = resolve(load_config(tmp_path / "site.toml"))
    shares = [share_config(resolved, names, 1.5) for names in share_out(list(resolved.cameras), 4)]
    assert [(len(share.cameras), share.threads) for share in shares] == [(3, 2)] * 3
    assert len({name for share in shares for name in share.cameras}) == 9
    assert shares[0].cameras["c0"].views(None)[0].secret_url() == "rtsp://me:a%2Fb%23c@127.0.0.1/0"
    assert "a%2Fb" not in repr(shares)


@given(st.sets(st.integers(0, 20), min_size=1), st.sets(st.integers(0, 20)), st.integers(1, 5))
def test_a_reload_moves_no_camera_and_overfills_no_worker(before, after, size):
    old = share_out(sorted(before), size)
    new, waiting = reassign(old, [size] * len(old), sorted(after))
    assert sorted([*waiting, *(name for share in new for name in share)]) == sorted(after)
    for was, now in zip(old, new, strict=True):
        assert after.intersection(was) <= set(now)
        assert len(now) == size if waiting else len(now) <= size


def test_an_unreachable_cluster_is_one_line(tmp_path):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        outcome = run(site(tmp_path, 'publish = "tcp://127.0.0.1:*"'), "--address", address)
    line = f"steertrack: cannot reach the Ray cluster at {address}: Connection refused"
    assert outcome == (1, [line])


def test_a_local_ray_listens_on_loopback_only_and_ends_with_its_files(tmp_path, ray_installed):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    config = site(tmp_path, f'publish = "{endpoint}"', "wait_for_subscriber = true")
    with subprocess.Popen([*FLEET, config], stderr=subprocess.PIPE, text=True) as launcher:
        try:
            assert launcher.stderr.readline().startswith("Publishing")
            parent = psutil.Process(launcher.pid)
            family = [parent, *parent.children(recursive=True)]
            ids = {process.pid for process in family}
            listening = [
                c for c in psutil.net_connections() if c.pid in ids and c.status == "LISTEN"
            ]
            commands = str([p.info for p in psutil.process_iter(["cmdline"]) if p.pid in ids])
            with Subscriber(endpoint, kinds=["frame"]) as subscriber:
                frames = [subscriber.receive(300).frame for _ in range(10)]
            assert launcher.wait(60) == 0
        finally:
            launcher.terminate()
    assert frames == list(range(1, 11))
    assert len(listening) > 3
    assert [c for c in listening if not is_loopback(c.laddr.ip.removeprefix("::ffff:"))] == []
    assert "raylet" in commands
    assert "dashboard.py" not in commands  # the process that asks clouds where it is


def test_eight_cameras_outlive_a_worker_a_node_and_a_reload(tmp_path, ray_installed):
    needs.program("mediamtx")
    earlier = {name: {"lines": {"middle": {"in": 1000, "out": 0}}} for name in CAMERAS}
    (tmp_path / "state.json").write_text(json.dumps({"format": 1, "cameras": earlier}))
    with Drill(tmp_path) as drill:
        for kill in (drill.kill_worker, drill.kill_node):
            restarted = kill().restarted
            assert len(restarted) == 4
        runs = [{frame.run for _, frame in drill.heard["frame", name]} for name in CAMERAS]
        assert sum(map(len, runs)) == 8 + 4 + 4
        for name in set(CAMERAS) - set(restarted):
            frames = [frame for _, frame in drill.heard["frame", name]]
            numbers = [frame.seq for frame in frames if frame.run == frames[-1].run]
            assert numbers == list(range(1, len(numbers) + 1))
        reasons = {status.reason for _, status in drill.heard["status", restarted[0]]}
        assert "worker_lost" in reasons

        frames = {name: drill.heard["frame", name] for name in [*CAMERAS, "ninth"]}
        statuses, kept = drill.heard["status", CAMERAS[0]], CAMERAS[:-1]
        before = {name: frames[name][-1][1].run for name in kept}
        text = drill.config.read_text()
        drill.config.write_text(text + "\nwindow = 'long'")
        drill.launcher.send_signal(signal.SIGHUP)
        drill.listen(lambda: "Not reloaded" in (tmp_path / "log").read_text())
        drill.config.write_text(
            text.replace(f"[cameras.{CAMERAS[-1]}]", "[cameras.ninth]").replace("lines = [", LINE)
        )
        drill.launcher.send_signal(signal.SIGHUP)
        drill.listen(lambda: frames["ninth"] and "top" in statuses[-1][1].totals.lines)
        assert drill.heard["status", CAMERAS[-1]][-1][1].state == "ended"
        assert {name: frames[name][-1][1].run for name in kept} == before

        another = site(tmp_path / "another", 'publish = "tcp://127.0.0.1:*"')
        code, lines = run(another, "--address", drill.cluster.address)
        assert (code, len(lines)) == (2, 1)
        assert "too few CPUs" in lines[0]

        drill.launcher.terminate()
        assert drill.launcher.wait(60) == 0
        logs = [
            *Path(os.environ["RAY_TMPDIR"]).glob("ray/session_latest/logs/**/*"),
            tmp_path / "log",
        ]
        texts = [path.read_bytes() for path in logs if path.is_file()]
    assert len(texts) > 10
    assert not any(PASSWORD[-12:].encode() in text for text in texts)
    with StateFile(tmp_path / "state.json") as state:
        saved = {name: state.load(name).totals.lines["middle"]["in"] for name in CAMERAS}
    for name in CAMERAS:
        assert min(s.totals.lines["middle"]["in"] for _, s in drill.heard["status", name]) >= 1000
        history = list(rows(state.path, Query(cameras=[name])))
        assert sum(row["in"] for row in history) == saved[name] >= 1000
        assert sum(row["tracked_seconds"] for row in history) > 0
