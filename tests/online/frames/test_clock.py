import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.frames.clock import MotionClock
from steertrack.online.frames.images import frame_from_image
from steertrack.online.params.frames import ClockParams

PERIOD = 0.04


def motion_times(times, indices=None):
    clock, last, read = MotionClock(ClockParams()), None, []
    for index, time in zip(indices or range(1, len(times) + 1), times, strict=True):
        frame = frame_from_image(np.zeros((2, 2), np.uint8), index, time)
        clock.advance(last, frame)
        last = frame
        read.append(clock.time)
    return np.array(read)


@pytest.mark.parametrize("seed", range(3))
def test_honest_times_are_kept_through_jitter_dropped_frames_and_an_outage(seed):
    chance = np.random.default_rng(seed)
    indices = np.flatnonzero(chance.random(200) < 0.7) + 1
    times = PERIOD * (indices + chance.uniform(-0.2, 0.2, len(indices))) + 30 * (indices > 100)
    np.testing.assert_array_equal(motion_times(times, list(indices)), times)


@pytest.mark.parametrize("size", [2, 3, 5])
def test_frames_that_arrive_together_and_then_pause_are_spread_out(size):
    shot = PERIOD * np.arange(60)
    arrived = shot.copy()
    arrived[30 : 30 + size] = shot[30] + 1e-4 * np.arange(size)
    assert np.abs(arrived - shot).max() > 0.9 * PERIOD
    assert np.abs(motion_times(arrived) - shot).max() < 0.4 * PERIOD * (size - 1)
    assert np.diff(motion_times(arrived)).min() > 0.6 * PERIOD
    assert motion_times(arrived)[-1] == pytest.approx(shot[-1], abs=0.2 * PERIOD)


def test_an_outage_does_not_make_the_next_frames_look_like_a_burst():
    times = PERIOD * np.arange(40) + 600 * (np.arange(40) >= 20)
    np.testing.assert_allclose(np.diff(motion_times(times))[20:], PERIOD)


@given(st.lists(st.sampled_from([0, 1e-4, 0.01, PERIOD, 0.2, 5]), min_size=2, max_size=60))
def test_the_clock_never_runs_back_nor_falls_behind_the_frames(steps):
    times = np.cumsum(steps)
    read = motion_times(times)
    assert np.diff(read).min() > -1e-9
    assert (read - times).min() > -1e-9
