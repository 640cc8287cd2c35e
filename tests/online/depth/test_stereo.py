from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online import InputError, Settings, Tracker
from steertrack.online.depth.stereo import Stereo, match_rows
from steertrack.online.geometry import iou
from steertrack.tools import synthetic
from steertrack.tools.research import clustering

CALIBRATED = Settings(stereo_baseline=0.3, stereo_focal=1.0)
PARAMS = CALIBRATED.params.stereo
SCENE = synthetic.standing(6, 1.0, fps=10, stereo_baseline=0.3)
TEXTURE = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 256, (40, 200), np.uint8), (0, 0), 1
)
POINTS = np.column_stack([np.arange(60, 190, 5), np.full(26, 20)]).astype(np.float32)
UNKNOWN = np.full(26, np.nan, np.float32)


def run(settings, lost_from=99):
    tracker, stereo = Tracker(settings), Stereo(settings)
    for frame in SCENE:
        frame = replace(frame, right=None) if frame.index >= lost_from else frame
        result = tracker.update(frame, synthetic.noisy_detections(SCENE, frame.index))
        stereo.update(tracker.scene)
    return result, stereo


@given(st.floats(0, 45))
def test_a_shift_is_found_to_a_fraction_of_a_pixel(disparity):
    right = cv2.warpAffine(TEXTURE, np.array([[1, 0, -disparity], [0, 1, 0]]), (200, 40))
    errors = abs(match_rows(TEXTURE, right, POINTS, UNKNOWN, PARAMS) - disparity)
    assert np.isfinite(errors).mean() > 0.9
    assert np.nanmax(errors) < 0.35


def test_a_repeating_pattern_gives_no_disparity():
    fence = np.tile(TEXTURE[:, :20], 10)
    assert np.isnan(match_rows(fence, np.roll(fence, -5, 1), POINTS, UNKNOWN, PARAMS)).all()


@given(st.lists(st.tuples(st.floats(-20, 220), st.floats(-20, 60)), min_size=1))
def test_a_blank_view_and_points_outside_give_no_disparity(points):
    points, blank = np.array(points, np.float32), np.zeros_like(TEXTURE)
    assert np.isnan(
        match_rows(blank, blank, points, np.full(len(points), np.nan, np.float32), PARAMS)
    ).all()


def test_each_track_gets_its_depth_in_metres():
    tracks, truth = run(CALIBRATED)[0].tracks, SCENE.truth(10)
    people = iou(np.array([track.box for track in tracks]), truth.boxes).argmax(1)
    assert len(tracks) == 6
    assert [track.depth for track in tracks] == pytest.approx(truth.depths[people], rel=0.04)


@pytest.mark.parametrize("settings", [CALIBRATED, Settings()])
def test_boxes_of_the_wrong_size_for_their_depth_are_refused(settings):
    result, stereo = run(settings)
    giant_on_the_wall, doll_on_the_ground = [20, -60, 80, 115], [300, 325, 312, 355]
    assert stereo.plausible(SCENE.truth(10).boxes).all()
    assert not stereo.plausible(np.array([giant_on_the_wall, doll_on_the_ground])).any()
    assert (result.tracks[0].depth is None) == (settings.stereo_baseline is None)


def test_with_one_view_lost_tracks_go_on_without_depth():
    result, stereo = run(CALIBRATED, lost_from=7)
    assert [track.depth for track in result.tracks] == [None] * 6
    assert stereo.plausible(np.array([[300, 325, 312, 355]])).all()


def test_views_of_unequal_sizes_are_refused():
    with pytest.raises(InputError, match="640x360 and 200x40"):
        Tracker().update(replace(SCENE.frame(1), right=TEXTURE))


def test_two_views_separate_figures_that_one_view_cannot():
    (one, _), (two, error) = (clustering.separations(range(4), stereo) for stereo in (False, True))
    assert one < 10 and two > 50 and error < 5
