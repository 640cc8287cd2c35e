"""Totals through restarts, kills, a migration and failing disks."""

import hashlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from steertrack.online.types import InputError
from steertrack.sinks.messages import ZoneTotals
from steertrack.sinks.state import StateFile, default_state_path
from tests.clips import until
from tests.sinks.results import person
from tests.sinks.shop import NOON, column, flat, serving, sums, table

FORMAT_1 = Path(__file__).with_name("format1") / "state.json"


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
from tests.sinks.results import person, result
from tests.sinks.shop import SHOP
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
