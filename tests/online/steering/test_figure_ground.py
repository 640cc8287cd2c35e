"""Trajectories last on people, and clusters keep to them. Each claim stands beside a control."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online import Settings, Tracker
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.identity.appearance import Appearance
from steertrack.online.params import Params
from steertrack.online.steering.figure_ground import BINS, colour_at
from steertrack.tools import synthetic
from steertrack.tools.research.trajectories import Tally

SMALL = {"width": 480, "height": 270, "fps": 15}


def figures(scene, method="full", **changes):
    tracker = Tracker(Settings(method=method, params=Params().changed(changes)))
    tally = Tally(15)
    for frame in scene:
        due = frame.index % 15 == 1
        tracker.update(frame, synthetic.noisy_detections(scene, frame.index) if due else None)
        tally.add(tracker.scene, scene.truth(frame.index).labels)
        store = tracker.scene.trajectories
        assert {*store.living(), *store.suspended} == set(np.flatnonzero(store.serial))
        assert len(store.living()) + len(store.suspended) == np.count_nonzero(store.serial)
    return list(tally.figures().values())


@pytest.mark.parametrize("seed", range(3))
def test_points_that_a_passer_by_covers_are_picked_up_again_on_their_person(seed):
    scene = synthetic.crossing(3.0, seed=seed, **SMALL)
    (alive, same, *_), (control, *_) = figures(scene), figures(scene, **{"recovery.patience": 0})
    assert alive > control + 3
    assert same > 90


@pytest.mark.parametrize("seed", range(3))
def test_colours_keep_the_background_out_of_the_clusters_of_people_who_stand(seed):
    scene = synthetic.standing(3, 2.0, seed=seed, **SMALL)
    aware, unaware = figures(scene)[2], figures(scene, "figure-unaware")[2]
    assert aware > max(85, unaware + 5)


@given(st.tuples(*[st.integers(0, 255)] * 3), st.floats(0, 4), st.floats(0, 2))
def test_every_colour_has_a_bin_at_every_place_of_an_odd_picture(colour, x, y):
    luma, chroma = np.full((3, 5), colour[0], np.uint8), np.empty((2, 2, 3), np.uint8)
    chroma[0], chroma[1] = colour[1:]
    assert 0 <= colour_at(luma, chroma, x, y) == colour_at(luma, chroma, 0.0, 0.0) < BINS


def test_a_colour_speaks_for_the_side_that_has_more_of_it_and_an_unseen_band_for_neither():
    picture, appearance = (
        ImagePyramid(np.full((100, 100), 200, np.uint8)),
        Appearance(Params().appearance),
    )
    ground = colour_at(picture.luma, picture.half_chroma, 0.0, 0.0)
    appearance.histograms[0, 1:, 3] = 1
    appearance.contrast(picture, np.array([0]), np.array([[40.0, 10, 60, 90]]))
    logits = appearance.contrasts[0]
    assert np.array_equal(np.sign(logits[1, [3, ground, 4]].round(3)), [1, -1, 0])
    assert not logits[0].round(3).any()
