import numpy as np
import pytest

from steertrack.online.identity.smoother import DEPTH
from tests.online.identity.tables import ACROSS, BOX, FPS, detect, new_table, spawn, step


def settle(table, row, last=None):
    return table.smoother.settle(row, table.history.tick if last is None else last, lambda _: None)


def offsets(samples):
    return np.array([sample.box[0] - BOX[0] for sample in samples])


def test_a_correction_fades_into_the_past_and_leaves_other_tracks_alone():
    table = new_table()
    row, other = spawn(table), spawn(table)
    step(table, frames=10)
    detect(table, row, BOX + 20 * ACROSS)
    samples = settle(table, row)
    moved = offsets(samples)
    assert moved[-1] == pytest.approx(20, abs=0.5)
    assert (np.diff(moved) > 0).all() and moved[0] < 5 < moved[5]
    assert [sample.state for sample in samples[-2:]] == ["carried", "detected"]
    np.testing.assert_allclose(offsets(settle(table, other)), 0, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_hindsight_is_closer_to_the_truth_than_the_boxes_that_were_reported(seed):
    """The cluster drifts by a bias and by noise, and an exact detection comes each second."""
    chance, table = np.random.default_rng(seed), new_table()
    row, reported = spawn(table), [0.0]
    for frame in range(1, 5 * FPS + 1):
        step(table, 2 + chance.normal(0.6, 0.5))
        if frame % FPS == 0:
            detect(table, row, BOX + 2 * frame * ACROSS)
        reported.append(table.filter.boxes[row, 0] - BOX[0])
    truth = 2 * np.arange(len(reported))
    errors = [np.abs(each - truth).mean() for each in (offsets(settle(table, row)), reported)]
    assert errors[0] < 0.6 * errors[1]


def test_each_frame_is_settled_once_and_a_settled_box_never_moves():
    table = new_table()
    row = spawn(table)
    step(table, frames=10)
    early = settle(table, row, 5)
    detect(table, row, BOX + 20 * ACROSS)
    assert settle(table, row, 3) == []
    samples = early + settle(table, row)
    assert [(each.frame, each.time) for each in samples] == [(n + 1, n / FPS) for n in range(11)]
    np.testing.assert_allclose(offsets(early), 0, atol=1e-3)


def test_a_merge_bends_the_gap_so_that_the_two_tracks_meet():
    table = new_table()
    old = spawn(table)
    step(table, frames=2)
    detect(table, old)
    step(table, frames=10)
    young = spawn(table, BOX + 50 * ACROSS)
    table.smoother.merge(young, old)
    expected = [0, 0, *range(0, 51, 5)]
    np.testing.assert_allclose(offsets(settle(table, young)), expected, atol=1e-3)


@pytest.mark.parametrize(("speed", "frames"), [(3, 10), (25, 4)])
def test_a_start_is_extended_back_at_its_speed_while_it_is_in_the_picture(speed, frames):
    table = new_table()
    step(table, frames=20)
    row = spawn(table)
    step(table, speed, frames=8)
    table.smoother.extend_back(row, 1.05)
    expected = speed * np.arange(-frames, 9)
    np.testing.assert_allclose(offsets(settle(table, row)), expected, atol=0.1)


def test_a_wait_longer_than_the_ring_is_bridged_without_a_hole():
    table = new_table()
    row = spawn(table)
    step(table, 0.1, frames=DEPTH + 50)
    samples = settle(table, row)
    np.testing.assert_allclose(offsets(samples), 0.1 * np.arange(DEPTH + 51), atol=0.05)
    assert [each.state for each in samples[50:52]] == ["occluded", "carried"]
