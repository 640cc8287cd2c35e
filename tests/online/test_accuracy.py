"""Fails when accuracy falls. The floors lie two to three points under what is measured."""

import numpy as np

from steertrack.online import Settings
from steertrack.stream import networks
from steertrack.tools.benchmarks.accuracy import Inputs, measure
from steertrack.tools.evaluation.clips import find_clips
from steertrack.tools.evaluation.replay import open_footage, replay
from tests import needs


def means(names, inputs, rate, method="full"):
    clips = find_clips([needs.shared(f"clips/{name}") for name in names])
    figures = [measure(clip, inputs, rate, method) for clip in clips]
    return {key: np.mean([each[key] for each in figures]) for key in figures[0]}


def nano():
    return str(needs.shared("models/yolox_nano.onnx"))


def test_the_real_detector_on_its_own_schedule():
    names = ("TUD-Stadtmitte", "MOT20-01", "MOT17-13", "PETS09-S2L1")
    inputs = Inputs(detector=nano(), pose=False, frames=180)
    scheduled, whole_frames = means(names, inputs, None), means(names, inputs, 2)
    assert scheduled["HOTA"] > 46.5 > whole_frames["HOTA"]
    assert scheduled["FP%"] < 12
    assert scheduled["Settled"] > scheduled["HOTA"] + 1


def test_trajectories_carry_boxes_between_detections_a_second_apart():
    names = ("TUD-Stadtmitte", "ETH-Sunnyday", "MOT20-01", "PETS09-S2L1")
    inputs = Inputs(pose=False, frames=180)
    full, coasting = means(names, inputs, 1), means(names, inputs, 1, "detectlets")
    assert full["HOTA"] > 44 > coasting["HOTA"]
    assert full["Settled"] > full["HOTA"] + 2


def test_mannequins_and_clothes_rails_get_no_lasting_track():
    def lasting(**changes):
        footage = open_footage(needs.shared("clips/CAVIAR-shopfront/video.mpg"), limit=150)
        settings = Settings(params=Settings().params.changed(changes))
        rows = replay(footage, settings, detector=networks.load_detector(nano())).rows
        return np.count_nonzero(rows[:, 0] > 50)

    # Someone leaves in the first two seconds, and nobody comes for the next four.
    assert lasting() == 0


def test_a_runner_who_leaps_keeps_one_id():
    footage = open_footage(needs.shared("clips/DAVIS-parkour/video.mp4"))
    rows = replay(footage, detector=networks.load_detector(nano())).rows
    assert np.bincount(rows[:, 1].astype(int)).max() >= 95
