import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.frames.history import FrameHistory
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.params import Params
from steertrack.online.segment.correspondence import match_superpixels, trajectory_hints, warp
from steertrack.online.segment.patch import Patch
from steertrack.online.segment.regions import find_regions
from steertrack.online.trajectories.store import Trajectories

PARAMS = Params().superpixels


def texture(seed, shape=(64, 64)):
    noise = np.random.default_rng(seed).normal(size=(3, *shape))
    smooth = np.stack([cv2.GaussianBlur(plane, (0, 0), 3) for plane in noise])
    return np.clip(128 + 500 * smooth, 0, 255).astype(np.uint8)


@given(st.integers(-4, 4), st.integers(-4, 4), st.integers(0, 99))
def test_evidence_follows_a_shift_that_nothing_predicted(across, down, seed):
    before = texture(seed)
    window = np.s_[..., 12 + down : 52 + down, 12 + across : 44 + across]
    image = before[window].copy()
    labels = find_regions(image, PARAMS).labels
    hints = np.full((labels.size // 16, 2), np.nan, np.float32)
    shifts, costs = match_superpixels(labels, image, before, hints, np.full((2, 2), 12), PARAMS)
    evidence = before[0].astype(np.float32)
    assert (
        np.isclose(warp(labels, shifts, costs, evidence, 1.0, PARAMS), evidence[window]).mean()
        > 0.8
    )


def test_one_trajectory_leads_its_neighbours_to_a_far_match():
    before = texture(0)
    image = before[:, 24:56, 30:62].copy()
    labels = find_regions(image, PARAMS).labels
    hints = np.full((64, 2), np.nan, np.float32)
    hints[0] = 30, 24
    shifts, costs = match_superpixels(labels, image, before, hints, np.zeros((2, 2), int), PARAMS)
    assert (shifts == (30, 24)).all(1).mean() > 0.9
    assert np.median(costs[:, 0]) == 0 < 20 < np.median(costs[:, 1])


def test_what_was_out_of_view_carries_no_evidence():
    image = texture(0, (16, 16))
    labels, hints = find_regions(image, PARAMS).labels, np.full((16, 2), np.nan, np.float32)
    shifts, costs = match_superpixels(labels, image, image, hints, np.full((2, 2), 500), PARAMS)
    assert abs(warp(labels, shifts, costs, np.ones((16, 16), np.float32), 1.0, PARAMS)).max() < 0.05


def test_trajectories_vote_in_their_superpixels():
    store = Trajectories(FrameHistory())
    store.ring[1, :5] = (11, 21), (12, 22), (13, 21), (27, 21), (99, 21)
    store.ring[0, :5] = store.ring[1, :5] - (4, 2)
    store.age[:5], store.owner[:5] = 1, (7, 7, 7, 8, 7)
    labels = find_regions(np.zeros((3, 12, 12), np.uint8), PARAMS).labels
    shifts, votes, *mean = trajectory_hints(
        labels,
        (10.0, 20.0, 2.0),
        (1.0, 0.0),
        store.ring,
        1,
        1,
        np.arange(5),
        store.age,
        store.owner,
        7,
    )
    assert mean == [-4, -2]
    assert shifts[0].tolist() == [-1, -1] and np.isnan(shifts[1]).all()
    assert votes[:3].tolist() == [[3, 0, 0], [0, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("step", [0.7, 1.0, 2.3, 4.5])
def test_a_patch_samples_where_it_says(step):
    ramp = np.tile(np.arange(240, dtype=np.uint8), (120, 1))
    half = (ramp[::2, ::2] + 1,) * 2
    patch = Patch.over((50, 30, 130, 90), step)
    centres = patch.left + (np.arange(patch.width) + 0.5) * step - 0.5
    luma, blue, _ = patch.colours(ImagePyramid(ramp, half))[:, 3]
    drawn = patch.draw(ramp, np.array([[240.0, 0, 0], [0, 120, 0]]))[3]
    for found in (luma, blue - 0.5, drawn):
        assert found == pytest.approx(centres, abs=0.6)
