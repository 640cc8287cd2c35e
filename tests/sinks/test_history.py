import csv
import hashlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import msgspec
import pytest

from steertrack.online.types import Ending, InputError, TrackChange
from steertrack.sinks.camera_counts import CameraCounts
from steertrack.sinks.history.report import Query, csv_chunks, rows
from steertrack.sinks.history.updates import Saved, Update
from steertrack.sinks.messages import Totals, ZoneTotals
from steertrack.sinks.state import StateFile, default_state_path
from steertrack.sinks.zones import Layout
from tests.clips import until
from tests.sinks.results import person, result
from tests.sinks.test_counting import GATE, TILL

FORMAT_1 = Path(__file__).with_name("format1") / "state.json"
NOON = datetime.fromisoformat("2027-03-01T12:00Z").timestamp()
SHOP = Layout([TILL], [GATE])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state"


@contextmanager
def serving(path, start=NOON, layout=SHOP, **options):
    """Gives a function that plays seconds of tracks, at two frames a second."""

    def play(seconds, *tracks, **more):
        for _ in range(round(2 * seconds)):
            play.frame += 5
            plain = result(play.frame, tracks, size=(320, 240), **more)
            counts.update(replace(plain, frame=replace(plain.frame, utc=start + plain.frame.time)))
        return counts.totals

    with StateFile(path, **options) as play.state:
        counts = play.counts = CameraCounts("door", layout, play.state, live=False)
        play.frame = -4
        yield play
        counts.finish(Ending())


def table(path, every="1m", timezone="UTC", **query):
    return list(rows(path, Query(every, timezone=timezone, **query)))


def column(report, name, kind="zone"):
    return [row[name] for row in report if row["kind"] == kind]


def sums(report):
    fields = ("in", "out", "entered", "left", "dwelt")
    return tuple(sum(row[field] or 0 for row in report) for field in fields)


def flat(totals):
    zone = totals.zones["till"]
    return (*totals.lines["gate"].values(), zone.entered, zone.left, zone.dwelt)


def fill(path, minutes, name="gate", **options):
    """One crossing in each of the minutes."""
    counts = {("line", name, minute): {"in": 1, "tracked": 60} for minute in minutes}
    with StateFile(path, **options) as state:
        state.save("door", Update(Saved(shapes=[("line", name)]), counts))


def test_each_minute_has_its_counts_and_a_dead_camera_differs_from_a_quiet_one(path):
    with serving(path) as play:
        play(45, person(1, 100))
        play(15, person(1, 280))
        play(15.5, person(1, 280), person(2, 300))
        play(105)
        play.frame += 1200
        play(10)
    report = table(path)
    assert column(report, "in", "line") == [1, 0, 0, 0, 0, 0]
    assert column(report, "tracked_seconds") == [60, 60, 60, 0, 0, 9.5]
    assert column(report, "entered") == [1, 1, 0, 0, 0, 0]
    assert column(report, "mean_occupancy") == [0.25, 0.5, 0, None, None, 0]
    assert column(report, "max_occupancy") == [1, 2, 0, None, None, 0]
    assert column(report, "mean_stay") == [None, 22.5, None, None, None, None]
    for every in ("5m", "15m", "1h", "1d"):
        assert sums(table(path, every)) == sums(report)
        assert max(column(table(path, every), "max_occupancy")) == 2


def test_hindsight_corrects_the_minute_that_was_wrong(path):
    with serving(path) as play:
        play(55, person(1, 100), person(2, 102), person(3, 90))
        play(6, person(1, 280), person(2, 282), person(3, 300))
        until(lambda: sums(table(path))[0] == 3)
        merged = TrackChange("merged", 2, "person", into=1)
        false = TrackChange("ended", 3, "person", withdrawn=True)
        play(0.5, person(1, 280), changes=[merged, false])
    report = table(path)
    assert (column(report, "in", "line"), column(report, "entered")) == ([1, 0], [1, 0])
    assert column(report, "max_occupancy") == [1, 1]
    assert column(report, "mean_occupancy")[0] == round(5 / 60, 3)


def test_a_still_person_enters_and_dwells_once_through_restarts(path):
    for run in range(3):
        with serving(path, NOON + 70 * run) as play:
            assert play(5, person(1, 280)).zones["till"] == ZoneTotals(1, 0, 1, 1)
        with serving(path):
            pass  # a stop while the camera is down
    assert column(table(path), "left") == [0, 0, 1]
    assert column(table(path), "mean_stay") == [None, None, 144.5]
    with serving(path, NOON + 3600) as play:
        assert play(5, person(1, 280)).zones["till"] == ZoneTotals(2, 1, 2, 1)


KILLED = """
import sys, itertools
from steertrack.sinks.camera_counts import CameraCounts
from steertrack.sinks import state
from tests.sinks.test_history import SHOP, person, result
state._MIN_SAVE_INTERVAL = 0
counts = CameraCounts("door", SHOP, state.StateFile(sys.argv[1]), live=False)
for frame in itertools.count(1):
    counts.update(result(frame, [person(1, 280), person(2, 100 + 180 * (frame // 30 % 2))]))
"""


def test_rows_add_up_to_the_totals_after_a_migration_and_kills(path):
    shutil.copy(FORMAT_1, path)
    crossings = 1
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-c", KILLED, path]) as service:
            try:
                until(Path(f"{path}-journal").exists)
                until(lambda least=crossings + 20: sums(table(path))[0] > least)
            finally:
                service.kill()
        reported = sums(table(path, "15m"))
        with StateFile(path) as state:
            assert reported == flat(state.load("door").totals)
        crossings = reported[0]
    assert [(row["start"], row["in"]) for row in table(path)[:1]] == [("", 1)]
    assert Path(f"{path}.format1").read_bytes() == FORMAT_1.read_bytes()


def test_whoever_was_in_a_zone_under_format_1_is_not_counted_again(path):
    zones = {"till": {"entered": 5, "left": 4, "dwelt": 3, "occupancy": 1}}
    old = {"format": 1, "saved": NOON - 20, "cameras": {"door": {"zones": zones}}}
    path.write_text(json.dumps(old))
    with serving(path) as play:
        assert play(5, person(1, 280)).zones["till"] == ZoneTotals(5, 4, 3, 1)
    assert sums(table(path)) == (0, 0, 5, 5, 3)


@pytest.mark.parametrize("old_spelling", ["s.toml", "x/../s.toml", "link.toml"])
def test_every_spelling_of_a_configuration_has_the_same_totals(tmp_path, monkeypatch, old_spelling):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for folder in ("x", "steertrack"):
        (tmp_path / folder).mkdir()
    (tmp_path / "link.toml").symlink_to("s.toml")
    old = tmp_path / old_spelling
    digest = hashlib.sha256(os.fsencode(old)).hexdigest()[:8]
    shutil.copy(FORMAT_1, tmp_path / "steertrack" / f"{old.stem}-{digest}.json")

    def crossings(name):
        config = tmp_path / name
        with StateFile(default_state_path(config), config=config) as state:
            return state.load("door").totals.lines.get("gate", {}).get("in")

    spellings = (old_spelling, "s.toml", "x/../s.toml", "link.toml", "x/s.toml")
    assert list(map(crossings, spellings)) == [1, 1, 1, 1, None]
    (tmp_path / "link.toml").unlink()
    (tmp_path / "link.toml").symlink_to("next-version.toml")
    assert crossings("link.toml") == 1


def test_totals_are_saved_when_the_file_cannot_grow(path):
    with serving(path) as play:
        sql = play.state._database._sql
        sql.execute("PRAGMA max_page_count = 1")
        with pytest.raises(sqlite3.OperationalError, match="full"):
            while True:
                sql.execute("INSERT INTO reserve VALUES (zeroblob(3000))")
        for _ in range(150):
            play(0.5, person(1, 100))
            play(0.5, person(1, 280))
            play.frame += 600
        until(lambda: play.counts.error)
        assert "full" in str(play.counts.error)
    with StateFile(path) as state:
        assert flat(state.load("door").totals) == sums(table(path)) == (150, 149, 150, 150, 0)


def test_the_oldest_history_makes_room_and_its_counts_stay(path):
    start = int(NOON // 60)
    for day in range(8):
        fill(path, range(start + 1440 * day, start + 1440 * (day + 1)), megabytes=0.1)
    report = table(path, "1h")
    assert (report[0]["start"], sums(report)[0]) == ("", 8 * 1440)
    assert 24 < len(report) < 4 * 24
    with closing(sqlite3.connect(path)) as sql:
        pages = "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
        assert sql.execute(pages).fetchone()[0] * 4096 <= 0.1e6


def test_a_renamed_shape_keeps_its_history_and_a_deleted_one_its_totals(path):
    with serving(path) as play:
        play(1, person(1, 100))
        play(1, person(1, 280))
        until(lambda: sums(table(path))[0])
        play.counts.set_layout(Layout([], [msgspec.structs.replace(GATE, name="door")]))
        play(70, person(1, 100))
    assert [(row["name"], row["in"], row["out"]) for row in table(path)] == [
        ("door", 1, 1),
        ("till", None, None),
        ("door", 0, 0),
    ]
    with serving(path, NOON + 900, Layout([TILL])) as play:
        assert play(1) == Totals({"till": ZoneTotals(1, 1, 0, 0)})


def test_a_recording_that_is_played_twice_is_in_the_history_once(path, caplog):
    for _ in range(2):
        with serving(path) as play:
            play(1, person(1, 100))
            assert play(1, person(1, 200)).lines["gate"]["in"] == 1
    assert (sums(table(path))[0], "in the history already" in caplog.text) == (1, True)


@pytest.mark.parametrize(
    ("timezone", "day", "hours"),
    [
        ("Europe/Berlin", "2027-03-28", 23),
        ("Europe/Berlin", "2027-10-31", 25),
        ("America/Santiago", "2027-09-05", 23),
        ("America/Havana", "2027-11-07", 25),
        ("Australia/Lord_Howe", "2027-04-04", 24.5),
        ("Asia/Kathmandu", "2027-03-28", 24),
    ],
)
def test_days_and_hours_follow_the_wall_clock(path, timezone, day, hours):
    midnight = int(datetime.fromisoformat(f"{day}T00:00Z").timestamp() // 60)
    fill(path, range(midnight - 1440, midnight + 2880))
    days = table(path, "1d", timezone, start=day)
    assert (days[0]["start"][:10], days[0]["in"], days[1]["in"] <= 1440) == (day, 60 * hours, True)
    for every, length in (("1h", 60), ("15m", 15)):
        report = table(path, every, timezone, start=day, end=days[0]["end"])
        assert sum(row["in"] for row in report) == 60 * hours
        assert max(row["in"] for row in report) == length
        assert len({row["start"] for row in report}) == len(report)


def test_a_report_s_ends_may_fall_inside_its_intervals(path):
    fill(path, range(int(NOON // 60), int(NOON // 60) + 200))
    report = table(path, "1h", start="2027-03-01 12:50", end="2027-03-01T15:07+01:00")
    assert [(row["start"][11:16], row["in"]) for row in report] == [
        ("12:50", 10),
        ("13:00", 60),
        ("14:00", 7),
    ]


def test_the_last_day_reaches_the_present_even_if_the_camera_is_dead(path):
    fill(path, [int(time.time() // 60) - 600])
    report = table(path, "1h", start="24h")
    assert (len(report), sum(row["tracked_seconds"] > 0 for row in report)) == (25, 1)


@pytest.mark.parametrize(
    ("name", "cell"),
    [(name, f"'{name}") for name in ("=1+1", "@a", "-x", "007", "1/2", "3e5", "March 1", "true")]
    + [(name, name) for name in ("2nd floor", 'a "b", c', "入口", "e")],
)
def test_names_stay_text_in_a_spreadsheet(path, name, cell):
    fill(path, [int(NOON // 60)], name)
    data = "".join(csv_chunks(path, Query())).encode()
    assert data.startswith(b"start") == name.isascii()
    (row,) = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert (row["name"], row["in"], row["entered"]) == (cell, "1", "")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (Query(every="7m"), "divides a day"),
        (Query(every="15"), "divides a day"),
        (Query(timezone="Berlin"), "no time zone"),
        (Query(timezone="../etc"), "no time zone"),
        (Query(start="01/02/2027"), "is no time"),
        (Query(start="2027-10-31 02:30", timezone="Europe/Berlin"), "comes twice"),
        (Query(start="2027-03-02", end="2027-03-01"), "before it begins"),
        (Query("1m", "1971-01-01", "2999-01-01"), "intervals"),
    ],
)
def test_a_wrong_query_is_refused_before_any_row(path, query, cause):
    fill(path, [int(NOON // 60)])
    with pytest.raises(InputError, match=cause):
        csv_chunks(path, query)


def test_a_write_that_hangs_is_reported_and_loses_nothing(path, monkeypatch):
    with serving(path) as play, closing(sqlite3.connect(path, isolation_level=None)) as other:
        with monkeypatch.context() as patch:
            patch.setattr("steertrack.sinks.state._MAX_WRITE_SECONDS", 0.05)
            other.execute("BEGIN EXCLUSIVE")
            play(1, person(1, 100))
            play(1, person(1, 200))
            assert "does not return" in str(until(lambda: play.counts.error))
        other.execute("ROLLBACK")
    assert sums(table(path))[0] == 1


def test_a_state_file_that_is_deleted_in_use_is_reported(path):
    with pytest.raises(OSError, match="was deleted"), serving(path) as play:
        path.unlink()
        play(1, person(1, 280))


def test_each_play_of_an_undated_recording_counts_its_own_people(path):
    for plays in (1, 2):
        with StateFile(path) as state:
            counts = CameraCounts("door", SHOP, state, live=False)
            counts.update(result(1, [person(1, 280)]))
            counts.finish(Ending())
        assert counts.totals.zones["till"].entered == plays


def test_two_services_cannot_share_a_state_file(path):
    with serving(path), pytest.raises(OSError, match="another steertrack"):
        StateFile(path).open()


@pytest.mark.parametrize(
    "content", [b"", b"[cameras.door]", b'{"format": 3}', b"SQLite format 3\0" + bytes(200), None]
)
def test_a_file_that_is_no_state_of_ours_is_left_alone(path, content):
    if content is None:
        with closing(sqlite3.connect(path)) as sql:
            sql.execute("CREATE TABLE photos (name)")
        content = path.read_bytes()
    path.write_bytes(content)
    with pytest.raises(InputError, match="is no state file"):
        StateFile(path).open()
    assert path.read_bytes() == content
