"""History and alerts as an operator meets them, through the command line."""

import csv
import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from steertrack.tools import synthetic
from tests.broker import PASSWORD, USER, Mosquitto
from tests.clips import until

COMMAND = [sys.executable, "-m", "steertrack.tools"]
SHOP = """
publish = "none"
{top}
[cameras.door]
source = "{folder}/walk.mp4"
detections = "{folder}/det.txt"
pose = false
jsonl = "messages.jsonl"
lines = [{{name = "=gate", points = [[0.5, 1], [0.5, 0]]}}]
zones = [{{name = "all", points = [[0, 0], [1, 0], [1, 1], [0, 1]], dwell = 1}}]
"""


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """Two people pass each other in the middle of the picture."""
    folder = tmp_path_factory.mktemp("footage")
    scene = synthetic.crossing(4.0, width=320, height=180, fps=10)
    scene.write_video(folder / "walk.mp4")
    with (folder / "det.txt").open("w") as file:
        for frame in range(1, len(scene) + 1):
            for x1, y1, x2, y2 in synthetic.noisy_detections(scene, frame, jitter=0).boxes:
                print(frame, -1, x1, y1, x2 - x1, y2 - y1, 0.95, sep=",", file=file)
    return folder


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "shop.toml"


def steertrack(*words):
    return subprocess.run([*COMMAND, *words], capture_output=True, text=True, timeout=300)


def report(config, *options):
    done = steertrack("report", "--config", config, *options)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(done.stdout.splitlines()))


def test_a_dated_replay_is_reported_by_the_wall_clock(footage, config):
    config.write_text(SHOP.format(top="", folder=footage) + "start_time = 2027-10-31T00:59:59Z")
    assert "there is no history" in steertrack("report", "--config", config).stderr
    assert steertrack("run", "--config", config).returncode == 0
    rows = report(config, "--every", "1h", "--timezone", "Europe/Berlin")
    assert [
        (r["start"][11:], r["name"], r["tracked_seconds"], r["in"], r["dwelt"]) for r in rows
    ] == [
        ("02:00:00+02:00", "'=gate", "1.0", "0", ""),
        ("02:00:00+02:00", "all", "1.0", "", "0"),
        ("02:00:00+01:00", "'=gate", "2.9", "1", ""),
        ("02:00:00+01:00", "all", "2.9", "", "2"),
    ]
    messages = list(map(json.loads, (config.parent / "messages.jsonl").read_text().splitlines()))
    start = next(m["utc"] - m["time"] for m in messages if m["kind"] == "frame")
    tracklets = [m for m in messages if m["kind"] == "tracklet" and m["samples"]]
    assert {round(m["utc"] - m["samples"][0]["time"] - start, 3) for m in tracklets} == {0}
    assert (messages[-1]["kind"], round(messages[-1]["utc"] - start, 3)) == ("status", 3.9)


def test_a_killed_service_goes_offline_by_its_will_and_its_counts_stay(footage, config, tmp_path):
    with closing(Mosquitto(tmp_path)) as broker:
        heard = broker.listen()
        top = f'state_file = "state"\n[mqtt]\nurl = "mqtt://{USER}@127.0.0.1:{broker.port}"\n'
        text = SHOP.format(top=top + 'password_env = "SECRET"', folder=footage)
        # A second camera, which plays slowly, keeps the service running.
        text += f'[cameras.slow]\nsource = "{footage}/walk.mp4"\ndetections = "{footage}/det.txt"\n'
        config.write_text(text + "pose = false\nrealtime = true\nfps = 0.1\n")
        environment = os.environ | {"SECRET": PASSWORD}
        with subprocess.Popen([*COMMAND, "run", "--config", config], env=environment) as service:
            try:
                until(lambda: heard.latest.get("steertrack/door/zone/all/left") == b"2", 300)
                until(lambda: sum(int(row["left"] or 0) for row in report(config)) == 2)
                assert heard.latest["steertrack/availability"] == b"online"
            finally:
                service.kill()
        heard.expect({"steertrack/availability": b"offline"})
    totals = json.loads(heard.latest["steertrack/door/totals"])
    rows = report(config, "--every", "1m")
    sums = {way: sum(int(row[way] or 0) for row in rows) for way in ("in", "out")}
    assert sums == totals["lines"]["=gate"] == {"in": 1, "out": 1}
