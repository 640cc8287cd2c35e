from types import SimpleNamespace

import cv2
import numpy as np

from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.params import Params
from steertrack.online.segment.background import CHANGED, UNKNOWN, Background

WORLD = cv2.GaussianBlur(
    np.random.default_rng(0).integers(0, 200, (90, 300), np.uint8), (0, 0), 1.5
)
SPOT = np.s_[30:60, 40:60]
AROUND = np.s_[26:64, 36:64]


def view(left=0, thing=False, gain=1.0):
    luma = (WORLD[:, left : left + 160] * gain).astype(np.uint8)
    if thing:
        luma[SPOT] = 230
    return luma


def show(background, luma, pan=0, protected=None):
    camera = SimpleNamespace(matrix=np.array([[1.0, 0, -pan], [0, 1, 0]]), motion=abs(pan))
    scene = SimpleNamespace(picture=ImagePyramid(luma), trajectories=SimpleNamespace(camera=camera))
    change = background.compare(scene)
    background.learn(np.zeros_like(luma) if protected is None else protected, 0.1)
    return change


def learned(luma):
    background = Background(ImagePyramid(luma), Params().background)
    assert (show(background, luma) == UNKNOWN).all()
    for _ in range(12):
        show(background, luma)
    return background


def test_only_the_newcomer_has_changed_even_as_the_exposure_jumps():
    change = show(learned(view()), view(thing=True, gain=1.3))
    assert np.array_equal(change > CHANGED, view(thing=True) == 230)


def test_the_plate_turns_with_the_camera():
    change = show(learned(view()), view(7), pan=7)
    assert change[:, :150].max() < CHANGED / 4
    assert (change[:, 153:] == UNKNOWN).all()


def test_something_that_stays_becomes_background_unless_it_is_protected():
    for protected in (None, (view(thing=True) == 230).view(np.uint8)):
        background = learned(view())
        changes = [show(background, view(thing=True), 0, protected) for _ in range(40)]
        assert (changes[-1][SPOT] > CHANGED).mean() == (protected is not None)


def test_the_place_that_something_left_is_told_from_something_that_came():
    shape = view(thing=True)[AROUND] == 230
    for left in (False, True):
        background = learned(view(thing=left))
        show(background, view(thing=not left))
        assert background.clear_ghost(AROUND, shape) == left
