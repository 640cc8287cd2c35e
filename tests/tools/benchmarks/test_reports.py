"""The benchmarks give sound tables on a small synthetic clip. Their times are not judged."""

import time
from collections import Counter

import numpy as np
import pytest
from typer.testing import CliRunner

from steertrack.online import InputError
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.steering import cut
from steertrack.stream import track
from steertrack.stream.mot_files import DetectionFile
from steertrack.tools import synthetic
from steertrack.tools.benchmarks.accuracy import COPIES, Inputs, measure
from steertrack.tools.benchmarks.stages import StageClock
from steertrack.tools.cli import app
from steertrack.tools.evaluation.clips import find_clips
from steertrack.tools.evaluation.replay import open_clip, prepare, replay
from steertrack.tools.research.command import app as research


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder, scene = tmp_path_factory.mktemp("crowd"), synthetic.crowd(3, 2)
    scene.write_video(folder / "video.mp4")
    labels, detections = [], []
    for index in range(1, len(scene) + 1):
        truth, found = scene.truth(index), synthetic.noisy_detections(scene, index)
        labels += [[index, n, *box, 1] for n, box in zip(truth.ids, truth.boxes, strict=True)]
        detections += [[index, -1, *b, s] for b, s in zip(found.boxes, found.scores, strict=True)]
    for name, rows in (("gt.txt", np.array(labels)), ("det.txt", np.array(detections))):
        rows[:, 4:6] -= rows[:, 2:4]
        np.savetxt(folder / name, rows, "%g", ",")
    return find_clips([folder])[0]


def bench(*arguments):
    """The cells of each table row, by its first."""
    program, words = (research, []) if arguments[0] == "compare" else (app, ["bench"])
    run = CliRunner().invoke(program, [*words, *map(str, arguments)], catch_exceptions=False)
    assert run.exit_code == 0, run.output
    lines = [line.split("|")[1:-1] for line in run.stdout.splitlines() if line.startswith("| ")]
    return {first.strip(): [cell.strip() for cell in rest] for first, *rest in reversed(lines)}


def test_a_benchmark_replay_gives_the_tracks_that_users_get(clip):
    run = replay(open_clip(clip), detections=DetectionFile(clip.detections()), detect_rate=2)
    results = track(clip.footage[0], detections=clip.detections(), detect_rate=2, pose=False)
    rows = [[r.frame.index, t.id, *t.box[:2]] for r in results for t in r.tracks]
    assert len(rows) > 50
    np.testing.assert_allclose(run.rows[:, :4], rows, atol=0.01)


@pytest.mark.parametrize("copy", COPIES)
def test_results_on_an_altered_copy_are_brought_back_to_the_labels(clip, copy):
    figures = measure(clip, Inputs(pose=False), 5, copy=copy)
    assert min(figures["HOTA"], figures["Settled"]) > 60


def test_accuracy_has_a_row_for_each_rate(clip):
    table = bench("accuracy", clip.folder, "--rates", "0,2", "--no-pose", "--jobs", 1)
    assert table["Detections"][2] == "HOTA"
    assert min(float(table[rate][2]) for rate in ("every frame", "2 Hz")) > 50


def test_the_table_of_stages_charges_work_to_the_stage_that_did_it(clip, monkeypatch):
    """On a made-up clock that runs only in two places, one of them inside another stage."""
    now, calls = [0.0], Counter()

    def charge(owner, name, seconds):
        function = getattr(owner, name)

        def costly(*arguments):
            now[0] += seconds
            calls[name] += 1
            return function(*arguments)

        monkeypatch.setattr(owner, name, costly)

    monkeypatch.setattr(time, "thread_time", lambda: now[0])
    charge(ImagePyramid, "__init__", 0.003)
    charge(cut, "partitions", 0.01)
    prepare()
    calls.clear()
    table = bench(clip.footage[0], "--detections", clip.detections(), "--no-pose", "--frames", 20)
    times = {name: float(cells[0]) for name, cells in table.items() if cells[1].isdigit()}
    cutting = 10 * calls["partitions"] / 20
    assert cutting and {"Trajectories", "Identities"} < set(times)
    expected = {"Pyramid": 3, "Steering cut": cutting, "Total": 3 + cutting}
    assert {name: ms for name, ms in times.items() if ms} == pytest.approx(expected, abs=0.01)


def test_a_stage_is_not_charged_for_the_stages_inside_it(monkeypatch):
    clock, times = StageClock(), iter([0, 1, 6, 6, 11, 13])
    monkeypatch.setattr(time, "thread_time", lambda: next(times))
    with clock.stage("outer"):
        for _ in range(2):
            with clock.stage("inner"):
                pass
    assert clock.seconds == {"outer": 3, "inner": 10}


def test_an_experiment_or_a_typo_is_not_taken_for_a_video():
    run = CliRunner().invoke(app, ["bench", "soak"])
    assert run.exit_code == 2
    assert "python -m tools.research" in run.stderr and "accuracy" in run.stderr


def test_the_kernels_match_the_quality_of_opencv_and_scipy(clip):
    table = bench("compare", clip.folder, "--rows", "kernel,cut", "--frames", 20)
    for row in ("2000 points, forward and back", "One windowed cut"):
        ours, _, theirs = table[row][-1].split(";")[0].split()[-3:]
        assert float(ours) > 0.95 * float(theirs) > 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare --rows kernels", "no row 'kernels'"),
        ("compare --rows boxes", "--small-detector"),
        ("accuracy --rates fast", "'fast' must be 0 to 1000"),
        ("accuracy --rates auto", "needs a --detector"),
        ("accuracy --methods magic", "no method 'magic'"),
    ],
)
def test_a_wrong_choice_is_refused(clip, arguments, message):
    with pytest.raises(InputError, match=message):
        bench(*arguments.split(), clip.folder)
