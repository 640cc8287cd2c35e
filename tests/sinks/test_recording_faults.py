"""No failure deletes or shortens a recording."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from steertrack.online.types import Health
from steertrack.sinks import recorder
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.recording import Files
from tests.clips import until
from tests.sinks.results import person, result
from tests.sinks.test_recording import record, run_python


def dated(folder, suffix):
    """Five hourly recordings, and the one that was being written."""
    names = [f"door-20200101T0{hour}0000.000Z{suffix}" for hour in range(5)]
    for name in (*names, f"door{suffix}"):
        (folder / name).write_text(name)
    return {folder / name for name in names}


def contents(folder):
    return {path: path.read_bytes() for path in folder.iterdir()}


def test_a_failed_start_touches_nothing(tmp_path):
    dated(tmp_path, ".jsonl")
    before = contents(tmp_path)
    record([], live=True, jsonl=tmp_path / "door.jsonl", mot=tmp_path / "new.txt", keep_files=5)
    assert contents(tmp_path) == before


def test_restarts_push_no_recording_out_then_or_later(tmp_path):
    old = dated(tmp_path, ".txt")
    files = {"mot": tmp_path / "door.txt", "keep_files": 5, "rotate_minutes": 60}
    for _ in range(8):
        record([result(1, [person(1)])], live=True, **files)
    assert old <= set(tmp_path.iterdir())
    record([result(1, [person(1)]), result(36_001, [person(1)])], live=True, **files)
    # The file of the first start spans the years since, and so counts as full too.
    assert old & set(tmp_path.iterdir()) == set(sorted(old)[2:])


@pytest.mark.parametrize("output, suffix", [("jsonl", ".jsonl"), ("video", ".mp4")])
def test_recording_stops_short_of_a_full_disk_and_resumes(tmp_path, monkeypatch, output, suffix):
    disk = SimpleNamespace(total=250 * 10**6, free=49 * 10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: disk)
    monkeypatch.setattr(recorder, "_RETRY_SECONDS", 0)
    old = dated(tmp_path, suffix)
    before = contents(tmp_path)
    files = Files(**{output: str(tmp_path / f"door{suffix}")}, keep_files=5, rotate_minutes=1)
    with CameraOutputs("door", live=True, files=files) as camera:

        def status():
            camera.write(result(1))
            return camera.status(Health("live", "damaged", "a passing notice"))

        until(lambda: status().unrecorded > 20)
        assert (status().reason, status().healthy) == ("disk_full", False)
        assert "recording has stopped, to keep 50 MB of the disk free" in status().text
        assert contents(tmp_path) == before
        disk.free = 51 * 10**6
        until(lambda: status().healthy)
    assert old < set(tmp_path.iterdir())


@pytest.mark.parametrize("live", [True, False])
def test_a_second_recorder_of_a_file_is_refused_even_after_a_rotation(tmp_path, live):
    path = tmp_path / "out.txt"
    (tmp_path / "link").symlink_to(path)
    with CameraOutputs("a", live=live, files=Files(mot=str(path), rotate_megabytes=1e-6)) as first:
        for index in (1, 2):
            with pytest.raises(OSError, match="another steertrack records to"):
                record([result(9, [person(9)])], mot_settled=tmp_path / "link")
            for _ in range(index):
                first.write(result(index, [person(1)]))
            until(lambda: path.exists() and path.read_text().startswith(f"{index},"))  # noqa: B023
            until(lambda: len(list(tmp_path.iterdir())) == 2 * index and path.stat().st_size)  # noqa: B023
    record([result(9, [person(9)])], mot=path)


@pytest.mark.parametrize("live", [True, False])
def test_a_write_error_while_sorting_loses_no_row_and_is_raised(tmp_path, live):
    code = f"""
        import resource
        from tests.sinks.results import tracklet
        with CameraOutputs("door", live={live}, files=Files(mot_settled="m")) as outputs:
            outputs.write(result(1, tracklets=[tracklet(n, range(1, 21)) for n in (1, 2)]))
            until(lambda: open("m").read().count("\\n") == 40)
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    """
    assert run_python(code, tmp_path).stderr.endswith(b"OSError: cannot write m: File too large\n")
    assert len(set((tmp_path / "m").read_text().splitlines())) == 40


def test_a_replay_whose_file_is_deleted_says_so(tmp_path):
    path = tmp_path / "out.txt"
    with (
        pytest.raises(OSError, match="deleted or moved"),
        CameraOutputs("door", live=False, files=Files(mot=str(path))) as camera,
    ):
        camera.write(result(1, [person(1)]))
        until(lambda: path.stat().st_size)
        path.unlink()
        camera.write(result(2, [person(1)]))


def settle_to(stdout, live):
    code = f"""if True:
        from tests.sinks.results import result, tracklet
        from tests.sinks.test_recording import record
        tracklets = [tracklet(n, [1, 2]) for n in (1, 2)]
        record([result(1, tracklets=tracklets)], {live}, mot_settled="-", rotate_megabytes=1e-6)
    """
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2], stdout=stdout)


@pytest.mark.parametrize("live", [True, False])
def test_standard_output_is_appended_to(tmp_path, live):
    log = tmp_path / "log"
    log.write_text("kept\n")
    with log.open("a") as file:
        settle_to(file, live)
    assert [line[:4] for line in log.read_text().split()] == [
        "kept",
        "1,1,",
        "1,2,",
        "2,1,",
        "2,2,",
    ]
    assert os.listdir(tmp_path) == ["log"]


def test_standard_output_may_be_a_socket():
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            settle_to(theirs, live=True)
        assert ours.makefile().read().count("\n") == 4
