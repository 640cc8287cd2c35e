import numpy as np
import pytest

from steertrack.online.frames.images import frame_from_image
from steertrack.online.frames.motion_gate import MotionGate
from steertrack.online.params.frames import MotionGateParams
from tests.online.playing import texture

PARAMS = MotionGateParams(calm_after=0.35, interval=0.25, still_interval=0.95)
FPS = 10
ROOM = texture(0)


def tracked(picture, active=lambda number: False, count=31):
    """The numbers of the frames that pass the gate, from 0."""
    gate, last, passed = MotionGate(PARAMS), frame_from_image(picture(0), 1, 0), [0]
    for number in range(1, count):
        frame = frame_from_image(picture(number), number + 1, number / FPS)
        if not gate.skips(frame, last, active(passed[-1])):
            last = frame
            passed.append(number)
    return passed


def with_patch(level):
    image = ROOM.copy()
    image[40:60, 40:50] = np.clip(level, 0, 255)
    return image


@pytest.mark.parametrize("seed", range(3))
def test_a_still_scene_is_tracked_seldom_despite_noise(seed):
    chance = np.random.default_rng(seed)

    def noisy(_):
        return np.clip(ROOM + chance.normal(0, 2, ROOM.shape), 0, 255).astype(np.uint8)

    assert tracked(noisy) == [0, 10, 20, 30]


def test_a_change_is_tracked_at_once_but_no_more_often_than_the_interval():
    assert tracked(lambda n: with_patch(0 if n < 15 else 255))[:3] == [0, 10, 15]
    assert tracked(lambda n: with_patch(8 * n)) == list(range(0, 31, 3))


def test_a_slow_change_adds_up_against_the_last_tracked_frame():
    step = PARAMS.contrast // 4 + 1
    assert tracked(lambda n: with_patch(step * n), count=13) == [0, 4, 8, 12]


def test_no_frame_is_skipped_while_the_scene_is_active_or_just_after():
    assert tracked(lambda _: ROOM, lambda n: n <= 5, count=20) == [*range(9), 18]


def test_a_frame_of_another_size_is_never_skipped():
    assert tracked(lambda n: ROOM[:: 1 + n % 2], count=5) == [0, 1, 2, 3, 4]
