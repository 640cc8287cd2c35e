import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online import geometry
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.identity import appearance
from steertrack.online.identity.calibration import Calibration
from steertrack.online.identity.depth_order import visible_fractions
from steertrack.online.identity.kalman import BoxKalmanFilter
from steertrack.online.params import Params
from steertrack.online.steering.cluster_motion import SHIFT_X, WEIGHT
from steertrack.online.steering.detectlets import CAPACITY
from steertrack.online.steering.shapes import PERSON
from steertrack.online.trajectories.camera import CameraMotion

ROW = np.array([0])
BOX = np.array([[100.0, 50, 140, 150]])


@given(
    st.lists(st.tuples(*[st.integers(0, 9)] * 2, *[st.integers(1, 9)] * 2), min_size=2, max_size=2)
)
def test_overlap_is_a_count_of_pixels(shapes):
    masks = np.zeros((2, 20, 20), bool)
    for mask, (x, y, width, height) in zip(masks, shapes, strict=True):
        mask[y : y + height, x : x + width] = True
    boxes = np.array([(x, y, x + width, y + height) for x, y, width, height in shapes])
    assert geometry.iou(boxes, boxes)[0, 1] == pytest.approx(
        masks.all(0).sum() / masks.any(0).sum()
    )
    assert geometry.covered(boxes, boxes)[0, 1] == pytest.approx(
        masks.all(0).sum() / masks[0].sum()
    )


@given(st.integers(0, 999))
def test_a_correction_is_the_kalman_update(seed):
    rng, state = np.random.default_rng(seed), BoxKalmanFilter(Params().kalman)
    state.start(ROW, state.first_state(BOX, rng.uniform(1, 30, (1, 4)), np.zeros((1, 2))))
    for _ in range(3):
        state.predict(ROW, rng.random((CAPACITY, 4)) * (1, 1, 0.01, 2), CameraMotion(), 0.1)
    before = np.column_stack([*state.boxes[0].reshape(2, 2), state.velocities[0]])
    covariances, seen = state.covariances[0].copy(), np.eye(2, 3)
    errors, noise = rng.normal(0, 4, (1, 4)), rng.uniform(1, 30, (1, 4))
    state.correct(ROW, errors, noise)
    for axis, p in enumerate(covariances):
        assert np.linalg.eigvalsh(p).min() > 0
        gain = p @ seen.T @ np.linalg.inv(seen @ p @ seen.T + np.diag(noise[0, axis::2]))
        after = [*state.boxes[0, axis::2], state.velocities[0, axis]]
        assert after == pytest.approx(before[axis] + gain @ errors[0, axis::2])
        assert np.allclose(state.covariances[0, axis], p - gain @ seen @ p)


def test_a_box_follows_its_cluster_and_then_keeps_its_velocity():
    state, motion = BoxKalmanFilter(Params().kalman), np.zeros((CAPACITY, 4))
    state.start(ROW, state.first_state(BOX, np.ones((1, 4)), np.zeros((1, 2))))
    motion[0, [SHIFT_X, WEIGHT]] = 5, 30
    for _ in range(10):
        state.predict(ROW, motion, CameraMotion(), 0.1)
    carried = state.uncertainty(ROW)
    for _ in range(10):
        state.predict(ROW, motion * 0, CameraMotion(), 0.1)
    assert state.boxes[0] == pytest.approx([200, 50, 240, 150], abs=8)
    assert state.uncertainty(ROW) > 2 * carried


def describe(planes, *figures):
    picture = ImagePyramid(planes[0].repeat(2, 0).repeat(2, 1), planes[1:])
    return appearance.describe(picture, *figures, Params().appearance)


def test_colours_are_counted_from_a_persons_own_visible_pixels():
    planes = [np.full((100, 100), value, np.uint8) for value in (60, 100, 170)]
    boxes, shapes = np.vstack([BOX, BOX + np.array([20, 0, 20, 0])]), np.stack([PERSON, PERSON])
    alone = describe(planes, boxes[:1], shapes, np.zeros((1, 1), bool))
    assert alone.sum(2) == pytest.approx(np.ones((1, appearance.BANDS)), abs=1e-4)
    light = alone[0, 1].reshape(10, -1).sum(1) @ np.arange(10)
    assert light == pytest.approx(9 * np.sqrt(60 / 256), abs=1e-3)

    planes[0][:, 63:], planes[1][:, 63:] = 220, 160
    hidden = describe(planes, boxes, shapes, np.array([[0, 1], [0, 0]], bool))
    unaware = describe(planes, boxes, shapes, np.zeros((2, 2), bool))
    assert hidden[0, 1].sum() < 0.8
    apart = appearance.distances(np.stack([hidden[0], unaware[0], hidden[1]]), alone)[0][:, 0]
    assert apart[0] < 0.6 * apart[1] < 0.6 * apart[2]


def test_visibility_falls_behind_a_nearer_figure_and_outside_the_frame():
    boxes = BOX + np.array([[0], [0], [100], [180]]) * [1, 0, 1, 0]
    shapes, solid = np.tile(PERSON, (4, 1, 1)), np.ones(4, bool)
    front, behind, free, edge = visible_fractions(np.arange(4), boxes, shapes, solid, 300, 200, 1.3)
    assert (front, free) == pytest.approx((1, 1))
    assert behind < 0.25
    assert edge == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("plain", "weak"), [([0.999, 0.998, 0.995, 0.99], 0.6), ([0.88, 0.85, 0.8, 0.75], 0.25)]
)
def test_each_detectors_plain_scores_are_likely_and_its_weak_ones_are_not(plain, weak):
    odds, weakness = Calibration(Params().calibration).logits(np.array([*plain, weak]), None)
    assert weakness[0] == 0 and weakness[-1] == 1
    assert (odds[:-1] > 0).all()
    assert odds[-1] < -1


def test_an_empty_scenes_false_scores_do_not_become_the_standard():
    calibration = Calibration(Params().calibration)
    for _ in range(100):
        odds, _ = calibration.logits(np.array([0.55, 0.3]), 0.99)
    assert odds.max() < 0
