"""Sites through the service, with the real tracker on two small rendered views."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from importlib.util import find_spec

import pytest

from steertrack.online.types import InputError
from steertrack.sinks import Subscriber
from steertrack.sinks.history.report import Query, rows
from steertrack.stream import track
from steertrack.tools import synthetic
from steertrack.tools.config_file import load_config
from steertrack.tools.service import Service
from steertrack.tools.sites import clocks
from steertrack.tools.sites.feed import Update
from steertrack.tools.sites.link import Collector, RemoteSites
from steertrack.tools.storage import state_path
from steertrack.tools.synthetic.site import SyntheticSite
from tests import needs
from tests.clips import until
from tests.online.site.test_fusion import view
from tests.rtsp import free_port

PEOPLE = [synthetic.Person([(0, -2.5, -1), (4, 2.5, -1)]), synthetic.Person([(0, 1.5, 1.5)])]
SITE = SyntheticSite(PEOPLE, 4, side=7, width=480, fps=15)
VIEWS = {"south": SITE, "east": replace(SITE, fps=10, seconds=3)}
SHAPES = """
lines = [{ name = "middle", points = [[0, 3], [0, -3]] }]
zones = [{ name = "floor", points = [[-4, -4], [4, -4], [4, 4], [-4, 4]] }]
"""


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for camera, site in VIEWS.items():
        scene, lines = site.scene(camera), []
        scene.write_video(folder / f"{camera}.mp4")
        for index in range(1, len(scene) + 1):
            for x1, y1, x2, y2 in synthetic.noisy_detections(scene, index, jitter=0.005).boxes:
                lines.append(f"{index},-1,{x1},{y1},{x2 - x1},{y2 - y1},0.95\n")
        (folder / f"{camera}.txt").write_text("".join(lines))
    return folder


def write(folder, footage, top='publish = "none"', defaults="", site=SHAPES, **extra):
    tables = [
        f'[cameras.{camera}]\nsource = "{footage}/{camera}.mp4"\n{extra.get(camera, "")}\n'
        f'detections = "{footage}/{camera}.txt"\nground = {SITE.ground(camera)}'
        for camera in VIEWS
    ]
    hall = f'[sites.hall]\ncameras = ["south", "east"]\njsonl = "hall.jsonl"\n{site}'
    folder.mkdir(exist_ok=True)
    path = folder / "site.toml"
    path.write_text("\n".join([top, "[defaults]\npose = false", defaults, *tables, hall]))
    return path


def recorded(folder, *kinds):
    lines = map(json.loads, (folder / "hall.jsonl").read_text().splitlines())
    return [line | {"run": None} for line in lines if line["kind"] in kinds]


@pytest.fixture(scope="module")
def replayed(footage, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    Service(load_config(write(folder, footage))).run()
    return recorded(folder, "site", "event")


def test_a_replay_gives_each_person_one_id_and_place_and_counts_them_once(replayed):
    steps = [message for message in replayed if message["kind"] == "site"]
    assert len(steps) >= 40 and steps[-1]["time"] == pytest.approx(4, abs=0.1)
    assert {person["id"] for step in steps for person in step["people"]} == {1, 2}
    for step, cameras in ((steps[30], ["east", "south"]), (steps[-2], ["south"])):
        people = sorted(step["people"], key=lambda person: person["position"][1])
        for person, place in zip(people, SITE.positions(step["time"]), strict=True):
            assert person["position"] == pytest.approx(place, abs=0.3)
            assert sorted(person["tracks"]) == cameras
    totals = replayed[-1]["totals"]
    assert totals["lines"] == {"middle": {"in": 1, "out": 0}}
    assert totals["zones"]["floor"]["entered"] == 2


def test_a_replay_is_the_same_with_a_slow_camera_and_waits_for_a_sites_subscriber(
    footage, replayed, tmp_path
):
    top = 'publish = "tcp://127.0.0.1:*"\nwait_for_subscriber = true'
    with Service(load_config(write(tmp_path, footage, top))) as service:
        feed, lead = service.cameras[1].feed, []
        update = feed.update

        def slowly(result):
            time.sleep(0.02)
            lead.append(service.cameras[0].pipeline.frames / 15 - result.frame.time)
            return update(result)

        feed.update = slowly
        with Subscriber(service.publisher.endpoint, kinds=["site"]) as subscriber:
            assert subscriber.receive(60).seq == 1
            assert service.wait(60)
    assert max(lead) < 1
    assert recorded(tmp_path, "site", "event") == replayed


def test_dated_files_are_aligned_by_their_start_and_enter_the_history(footage, tmp_path):
    starts = {"south": "10:00:00", "east": "11:00:00"}
    dated = {name: f'start_time = "2025-03-01T{start}Z"' for name, start in starts.items()}
    config = load_config(write(tmp_path, footage, 'publish = "none"\nstate_file = "s"', **dated))
    Service(config).run()
    steps = [step for step in recorded(tmp_path, "site") if step["people"]]
    assert {(step["time"] > 3599, *step["people"][0]["tracks"]) for step in steps} >= {
        (False, "south"), (True, "east"),
    }  # fmt: skip
    assert all(step["utc"] - step["time"] == pytest.approx(1740823200, abs=0.01) for step in steps)
    assert any({"hall", "middle"} <= set(row.values()) for row in rows(state_path(config), Query()))


def test_a_live_site_outlasts_a_camera_and_takes_new_shapes_without_new_ids(footage, tmp_path):
    live = {"top": 'publish = "tcp://127.0.0.1:*"', "defaults": "realtime = true"}
    with (
        Service(load_config(write(tmp_path, footage, site="", **live))) as service,
        Subscriber(service.publisher.endpoint, kinds=["site", "event"], cameras=["hall"]) as heard,
    ):

        def message(condition):
            return until(lambda: (m := heard.receive(1)) and condition(m) and m, 60)

        both = message(lambda m: m.kind == "site" and [len(p.tracks) for p in m.people] == [2, 2])
        assert both.utc == pytest.approx(time.time(), abs=10)
        service.cameras[1].stop()
        write(tmp_path, footage, **live)
        service.reload()
        entered = message(lambda m: m.kind == "event" and m.type == "entered")
        alone = message(lambda m: m.kind == "site" and [len(p.tracks) for p in m.people] == [1, 1])
    assert entered.id in {p.id for p in alone.people} == {p.id for p in both.people}


def test_a_fleet_replays_a_site_as_one_process_does(footage, replayed, tmp_path):
    if not find_spec("ray"):
        needs.missing("Ray, from the [fleet] extra")
    path = write(tmp_path, footage, f'publish = "tcp://127.0.0.1:{free_port()}"')
    command = [sys.executable, "-m", "steertrack.tools", "fleet", "--config", path]
    done = subprocess.run([*command, "--cameras-per-worker=1"], capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert recorded(tmp_path, "site", "event") == replayed


def test_track_gives_positions_and_speeds(footage):
    files = {"source": footage / "south.mp4", "detections": footage / "south.txt", "pose": False}
    results = list(track(**files, ground=SITE.ground("south")))
    walker = max(results[30].tracks, key=lambda each: each.speed)
    assert walker.position == pytest.approx((0, -1), abs=0.2)
    assert walker.speed == pytest.approx(1.25, abs=0.25)
    assert all(s.position for r in results for t in r.tracklets for s in t.samples)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('["south", "east"]', '["south", "west"]', "sites.hall: there is no camera 'west'"),
        ('["south", "east"]', '["south", "south"]', "south is already listed"),
        ("[sites.hall]", "[sites.east]", "a camera has this name too"),
        ("ground =", "# ground =", "cameras.south needs ground points"),
        ("[cameras.east]", "[cameras.east]\nrealtime = true", "mixes files and live"),
        ("[cameras.east]", "[cameras.east]\nstart_time = '2025-03-01T10:00Z'", "start_time"),
        ('"hall.jsonl"', '"site.toml"', "site.toml"),
    ],
)
def test_a_wrong_site_is_refused(footage, tmp_path, old, new, words):
    path = write(tmp_path, footage)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=words):
        load_config(path)


def test_a_missing_file_is_an_error_and_does_not_hold_its_site_up(footage, tmp_path):
    path = write(tmp_path, footage)
    path.write_text(path.read_text().replace("east.mp4", "gone.mp4"))
    with pytest.raises(InputError, match=r"cameras\.east.*gone\.mp4"):
        Service(load_config(path)).start()
    assert not (tmp_path / "hall.jsonl").exists()


def test_live_cameras_are_aligned_by_utc_unless_their_clock_is_plainly_wrong(caplog):
    clock, now = clocks.LiveClock(), time.time()
    ages = {"quick": 0.0, "slow": 0.6, "unset": 1e9}
    clock.set_cameras(ages)
    for camera, age in ages.items():
        clock.offer(Update(camera, 1, view(123, {}), now - age), None)
    times, steps = {}, clock.steps()
    while len(times) < 3:
        times |= {update.camera: update.view.time for update in next(steps).updates}
    assert times["quick"] - times["slow"] == pytest.approx(0.6, abs=0.05)
    assert times["unset"] == pytest.approx(times["quick"], abs=0.4)
    assert "unset: its clock" in caplog.text and "slow" not in caplog.text


def test_a_workers_file_is_held_back_until_its_site_has_room():
    clock = clocks.ReplayClock()
    clock.set_cameras(["a"])
    collector = Collector(clock, "127.0.0.1")
    remote = RemoteSites(collector.address)
    updates = [Update("a", 1, view(n / 10, {3: (n, 0, 0, 1)})) for n in range(9)]
    try:
        assert all(remote.offer(update, 30) for update in updates[: clocks.READ_AHEAD])
        assert not remote.offer(updates[-1], 0.1)
        (first,) = next(filter(None, clock.steps())).updates
        assert remote.offer(updates[-1], 30)
    finally:
        remote.close()
        collector.close()
    assert first.view.ids == [3]
    assert (first.view.appearances[3] == updates[0].view.appearances[3]).all()
