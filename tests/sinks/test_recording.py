import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco

from steertrack.online.types import Ending, Health, InputError
from steertrack.sinks import Subscriber, recorder
from steertrack.sinks.drawing import colour_of
from steertrack.sinks.outputs import CameraOutputs
from steertrack.sinks.recording import Files, check_paths
from tests.clips import until
from tests.sinks.results import await_subscription, person, result, tracklet

needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def record(results, live=False, ending=(), **files):
    named = {key: str(value) if isinstance(value, Path) else value for key, value in files.items()}
    with CameraOutputs("door", live=live, files=Files(**named)) as outputs:
        outputs.status(Health("connecting"))
        for each in results:
            outputs.write(each)
        outputs.finish(Ending(ending))
        outputs.status(Health("ended"))


def decoded(path):
    with av.open(str(path)) as container:
        return [(f.time, f.to_ndarray(format="bgr24")) for f in container.decode(video=0)]


def run_python(code, folder):
    preamble = f"""
        import os, signal, sys, time
        sys.path.insert(0, {str(Path(__file__).parents[2])!r})
        from steertrack.sinks.outputs import CameraOutputs, Files
        from tests.clips import until
        from tests.sinks.results import person, result
    """
    program = textwrap.dedent(preamble) + textwrap.dedent(code)
    return subprocess.run([sys.executable, "-c", program], cwd=folder, capture_output=True)


def test_mot_mots_and_jsonl_hold_the_same_tracks(tmp_path):
    tracks = [person(1), person(2, x=200, state="occluded", label="car")]
    first = result(1, tracks, masks=True, tracklets=[tracklet(1, [1])])
    mot, mots, jsonl = (tmp_path / "new" / name for name in ("mot", "mots", "{camera}.jsonl"))
    record([first, result(3, masks=True)], mot=mot, mots=mots, jsonl=jsonl)
    assert mot.read_text().splitlines() == [
        "1,1,88.00,90.00,24.00,60.00,0.90,-1,-1,-1",
        "1,2,188.00,90.00,24.00,60.00,0.90,-1,-1,-1",
    ]
    rows = [line.split() for line in mots.read_text().splitlines()]
    assert [row[:5] for row in rows] == [
        ["1", "1", "2", "240", "320"],
        ["1", "2", "1", "240", "320"],
    ]
    assert coco.area({"size": [240, 320], "counts": rows[0][5]}) == first.masks[0].pixels.sum()
    lines = (tmp_path / "new/door.jsonl").read_text().splitlines()
    kinds = [json.loads(line)["kind"] for line in lines]
    assert kinds == ["status", "frame", "mask", "tracklet", "frame", "mask", "status"]


@given(st.lists(st.tuples(st.sampled_from("aaaawm"), st.integers(0, 9), st.integers(0, 9))))
def test_the_settled_file_honours_withdrawals_and_merges(tmp_path_factory, steps):
    living, expected, tracklets = {1: 0, 2: 0, 3: 0, 4: 0}, {}, []
    for action, a, b in steps:
        id, other = (list(living)[n % len(living)] for n in (a, b))
        if action == "a":
            frames = range(living[id] + 1, living[id] + 1 + b)
            living[id] += b
            expected |= {(frame, id): id for frame in frames}
            tracklets.append(tracklet(id, frames, x=id + 12))
        elif id != other:
            del living[other]
            rows = {key: expected.pop(key) for key in list(expected) if key[1] == other}
            if action == "m":
                expected = {(frame, id): x for (frame, _), x in rows.items()} | expected
                tracklets.append(tracklet(id, [], merged_ids=[other]))
            else:
                tracklets.append(tracklet(other, [], ended=True, withdrawn=True))
    path = tmp_path_factory.mktemp("settled") / "out.txt"
    results = [result(1, size=(8, 8), tracklets=[each]) for each in tracklets[:-1]]
    record([result(1), *results], ending=tracklets[-1:], mot_settled=path)
    rows = [tuple(map(float, line.split(",")[:3])) for line in path.read_text().splitlines()]
    assert rows == [(*key, x) for key, x in sorted(expected.items())]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mov"])
@pytest.mark.filterwarnings("error")
def test_the_video_keeps_stream_time_and_one_even_size(tmp_path, suffix):
    path = tmp_path / f"rtsp:a{suffix}"
    sizes = {1: (321, 241), 2: (321, 241), 5: (640, 360)}
    record([result(n, [person(1)], size, masks=True) for n, size in sizes.items()], video=path)
    times, pictures = zip(*decoded(path), strict=True)
    assert times == pytest.approx([0, 0.1, 0.4], abs=1e-3)
    assert {picture.shape for picture in pictures} == {(242, 322, 3)}
    tinted = 0.4 * np.array(colour_of(1)) + 0.6 * 90
    assert pictures[0][120, 100] == pytest.approx(tinted, abs=12)
    assert pictures[0][200, 200] == pytest.approx(90, abs=4)


def test_rotation_by_time_and_size_loses_nothing(tmp_path):
    results = [result(n, [person(1)], size=(32, 32)) for n in range(1, 21)]
    record(results, video=tmp_path / "v.mp4", rotate_minutes=0.55 / 60)
    assert [len(decoded(path)) for path in sorted(tmp_path.glob("v*"))] == [6, 6, 6, 2]
    record(results, mot=tmp_path / "m.txt", rotate_megabytes=200e-6)
    parts = [path.read_text().splitlines() for path in sorted(tmp_path.glob("m*"))]
    assert len(parts) == 4
    assert [int(line.split(",")[0]) for part in parts for line in part] == list(range(1, 21))


def test_only_our_own_old_files_are_deleted(tmp_path):
    (tmp_path / "m-notes.txt").write_text("mine")
    results = [result(n, [person(1)], size=(8, 8)) for n in range(1, 7)]
    record(results, mot=tmp_path / "m.txt", rotate_megabytes=1e-6, keep_files=2)
    assert [path.read_text()[:2] for path in sorted(tmp_path.iterdir())] == ["4,", "5,", "mi", "6,"]


def test_a_restarted_camera_keeps_the_last_recording(tmp_path):
    for index in (1, 2):
        record([result(index, [person(1)])], live=True, mot=tmp_path / "m.txt")
    assert [path.read_text()[:2] for path in sorted(tmp_path.iterdir())] == ["1,", "2,"]


def test_a_link_stays_while_the_file_behind_it_is_set_aside(tmp_path):
    (tmp_path / "real.txt").write_text("old")
    (tmp_path / "link.txt").symlink_to("real.txt")
    record([result(1, [person(1)])], live=True, mot=tmp_path / "link.txt")
    assert (tmp_path / "link.txt").is_symlink()
    assert [path.read_text()[:2] for path in sorted(tmp_path.iterdir())] == ["1,", "ol", "1,"]


def test_a_replay_without_a_frame_overwrites_nothing(tmp_path):
    old = [tmp_path / name for name in ("a", "b", "c")]
    for path in old:
        path.write_text("last run")
    record([], jsonl=old[0], mot=old[1], mot_settled=old[2])
    assert {path.read_text() for path in old} == {"last run"}


def test_a_dash_is_standard_output(tmp_path):
    code = """
        with CameraOutputs("door", live=True, files=Files(mot="-")) as outputs:
            outputs.write(result(1, [person(7)]))
    """
    assert run_python(code, tmp_path).stdout.startswith(b"1,7,88.00")
    assert not list(tmp_path.iterdir())


def test_files_stay_readable_after_a_crash(tmp_path):
    crash = """
        outputs = CameraOutputs("door", live=False, files=Files(video="v.mp4", jsonl="j", mot="m"))
        for index in range(1, 81):
            outputs.write(result(index, [person(1, x=index)]))
        until(lambda: open("j").read().count("\\n") == 80)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    assert run_python(crash, tmp_path).returncode == -signal.SIGKILL
    assert len(decoded(tmp_path / "v.mp4")) >= 60
    assert json.loads((tmp_path / "j").read_text().splitlines()[-1])["frame"] == 80


def test_a_disk_that_fills_mid_line_leaves_whole_lines_and_one_clear_error(tmp_path):
    fill = """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        with CameraOutputs("door", live=False, files=Files(mot="m")) as outputs:
            for index in range(1, 100):
                outputs.write(result(index, [person(1)]))
    """
    assert run_python(fill, tmp_path).stderr.endswith(b"OSError: cannot write m: File too large\n")
    assert np.loadtxt(tmp_path / "m", delimiter=",").shape == (23, 10)


@needs_full_device
@pytest.mark.parametrize("output", ["jsonl", "video"])
def test_a_live_camera_reports_a_full_disk_and_goes_on(tmp_path, publisher, output):
    path = tmp_path / "out.mp4"
    path.symlink_to("/dev/full")
    with (
        CameraOutputs(
            "door", live=True, publisher=publisher, files=Files(**{output: str(path)})
        ) as camera,
        Subscriber(publisher.endpoint, kinds=["status"]) as subscriber,
    ):
        await_subscription(publisher, b"status/door/")

        def complaint():
            camera.write(result(1))
            camera.status(Health("live"))
            status = subscriber.receive(30)
            return status.reason and status.unrecorded and status

        status = until(complaint)
    assert (status.state, status.reason) == ("live", "disk_full")
    assert status.text == f"cannot write {path}: No space left on device"


@needs_full_device
def test_recording_resumes_when_there_is_room_again(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_RETRY_SECONDS", 0)
    path = tmp_path / "out.mp4"
    path.symlink_to("/dev/full")
    with CameraOutputs("door", live=True, files=Files(video=str(path))) as camera:
        until(lambda: camera.write(result(1)) or camera._failure())
        path.unlink()
        until(lambda: camera.write(result(2)) or not camera._failure())
    assert decoded(path)


def test_no_output_lands_on_an_input_or_on_another_output(tmp_path):
    clip, link, images = tmp_path / "clip.mp4", tmp_path / "link.mp4", tmp_path / "images"
    clip.write_text("footage")
    os.link(clip, link)
    images.mkdir()
    same = Files(mot=str(tmp_path / "out.txt"))
    for cameras, cause in [
        ({"a": Files(video=str(link))}, "would overwrite the input"),
        ({"a": Files(mot=str(images / "0001.jpg"))}, "would overwrite the input"),
        ({"a": same, "b": same}, "is both the mot output of a and the mot output of b"),
        ({"a": Files(mot=str(images))}, "it is a folder"),
        ({"a": Files(mot=str(clip / "out.txt"))}, "is not a folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_paths(cameras, [clip, images])
    check_paths(dict.fromkeys("ab", Files(mot=str(images / "{camera}.txt"))), [clip, images])


@pytest.mark.parametrize(
    "wrong", [{"video": "a.gif"}, {"overlay": ("box",)}, {"keep_files": 0}, {"jsonl_kinds": ("x",)}]
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(InputError):
        Files(**wrong)
