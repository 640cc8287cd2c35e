"""Counts by the minute, and their reports."""

import csv
import io
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import msgspec
import pytest

from steertrack.online.types import Ending, InputError, TrackChange
from steertrack.sinks.camera_counts import CameraCounts
from steertrack.sinks.history.report import Query, csv_chunks
from steertrack.sinks.messages import Totals, ZoneTotals
from steertrack.sinks.state import StateFile
from steertrack.sinks.zones import Layout
from tests.clips import until
from tests.sinks.results import person, result
from tests.sinks.shop import NOON, SHOP, column, fill, serving, sums, table
from tests.sinks.street import GATE, TILL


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


def test_each_play_of_an_undated_recording_counts_its_own_people(path):
    for plays in (1, 2):
        with StateFile(path) as state:
            counts = CameraCounts("door", SHOP, state, live=False)
            counts.update(result(1, [person(1, 280)]))
            counts.finish(Ending())
        assert counts.totals.zones["till"].entered == plays
