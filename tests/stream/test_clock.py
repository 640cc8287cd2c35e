"""Stream time, wall-clock time and the backlog, on made-up arrivals."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.stream.clock import Backlog, StreamClock, UtcClock


@given(st.lists(st.tuples(st.none() | st.floats(-1e5, 1e5), st.floats(0, 5), st.booleans())))
def test_live_time_moves_forward_and_never_outruns_the_wall_clock_by_much(ticks):
    clock, arrival, seen = StreamClock(), 0.0, []
    for stamp, wait, reconnect in ticks:
        arrival += wait
        if reconnect:
            clock.reconnect()
        seen.append((clock.tick(stamp, arrival), arrival))
    for (time, arrived), (next_time, next_arrived) in pairwise(seen):
        assert 0 < next_time - time <= next_arrived - arrived + 1.01


def test_timestamps_smooth_out_bursts_and_a_jump_back_falls_back_on_arrival():
    clock = StreamClock()
    ticks = [(7.0, 0.0), (7.1, 0.3), (7.2, 0.3), (7.3, 0.3), (2.0, 0.45), (None, 0.5)]
    assert [clock.tick(*tick) for tick in ticks] == pytest.approx([0, 0.1, 0.2, 0.3, 0.45, 0.5])
    assert clock.doubted


@pytest.mark.parametrize(
    "waited, busy, seconds",
    [(0.03, 0.01, 0), (0.07, 0.01, 0), (0.01, 0.03, 0), (0, 0.05, 1), (0.015, 0.035, 1)],
    ids=["idle", "slow timestamps", "busy", "slow decoder", "waiting for a core"],
)
def test_the_backlog_grows_only_when_the_reader_falls_behind(waited, busy, seconds):
    backlog = Backlog()
    for _ in range(100):
        backlog.add(waited, busy, 0.04, decoded=True)
    assert backlog.seconds == pytest.approx(seconds)


def run(stamps, arrivals):
    clock = StreamClock()
    ticks = [(clock.tick(*tick), clock.doubted) for tick in zip(stamps, arrivals, strict=True)]
    return map(np.array, zip(*ticks, strict=True))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("speed", [0.1, 0.5, 2, 10])
def test_timestamps_at_a_wrong_speed_give_way_to_arrival_times(speed, seed):
    true = np.arange(500) / 25
    arrivals = np.maximum.accumulate(true + np.random.default_rng(seed).uniform(0, 0.1, 500))
    times, doubted = run(speed * true, arrivals)
    assert doubted[100:].all()
    assert times[-1] - times[100] == pytest.approx(16, rel=0.02)


@pytest.mark.parametrize(
    "arrive",
    [
        lambda true: np.where((true > 4) & (true < 6.9), 6.9, true),
        lambda true: np.where(true > 4, np.maximum(true, 6.9 + (true - 4) / 1.6), true),
        lambda true: np.ceil(true / 2) * 2,
        lambda true: np.maximum(true, 10),
    ],
    ids=["a hold-up", "slowly made good", "bursts", "a backlog on joining"],
)
def test_right_timestamps_are_believed_however_they_arrive(arrive):
    true = np.arange(500) / 25
    times, doubted = run(true, arrive(true))
    assert not doubted.any()
    assert times == pytest.approx(true)


@pytest.mark.parametrize("error", [-20, -1.5, -0.1, 0, 1.5, 20])
def test_utc_never_steps_back_when_the_cameras_clock_comes_or_goes(error):
    clock, seen = UtcClock(), []
    for time in np.arange(600) / 25:
        clock.camera_epoch = 1000 + error if 4 <= time < 16 else None
        seen.append(clock.tick(time, time, 1000 + time))
    assert (np.diff([utc for utc, _ in seen]) > 0).all()
    near = abs(error) < 2
    assert seen[375] == (pytest.approx(1015 + near * error), "camera" if near else "arrival")
    assert seen[-1] == (pytest.approx(1000 + time), "arrival")
