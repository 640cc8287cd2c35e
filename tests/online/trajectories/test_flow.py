import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.params import Params
from steertrack.online.trajectories.flow import (
    SCRATCH,
    find_again,
    patch_corner,
    structure,
    track_points,
)
from tests.online.playing import moved, texture

POINTS = np.mgrid[30:130:9, 30:90:9].reshape(2, -1).T.astype(np.float32)


def patch(x, y):
    return np.mgrid[int(y) - 3 : int(y) + 5, int(x) - 3 : int(x) + 5]


def sobel(image):
    return [cv2.Sobel(image, cv2.CV_64F, *order, scale=1 / 8) for order in ((1, 0), (0, 1))]


def exact_step(source, target, x, y, start):
    """Gauss-Newton on one patch in float64, run until it stops moving."""
    rows, columns = patch(x, y)
    gradients = np.stack([g[rows, columns].ravel() for g in sobel(source)], 1)
    shift = np.array(start, float)
    for _ in range(50):
        seen = map_coordinates(target * 1.0, [rows + shift[1], columns + shift[0]], order=1)
        shift -= np.linalg.lstsq(gradients, (seen - source[rows, columns]).ravel())[0]
    return shift


def test_points_land_where_the_exact_solver_puts_them():
    before = texture(1)
    after = moved(before, 1.4, -0.7)
    found, passed = track_points(ImagePyramid(before), ImagePyramid(after), POINTS)
    assert passed.all()
    for point, end in zip(POINTS, found, strict=True):
        forward = exact_step(before, after, *point, (1, -1))
        backward = exact_step(after, before, *(point + forward), -forward)
        assert np.abs(end - point - (forward - backward) / 2).max() < 0.04


def test_the_structure_tensor_weighs_pixels_by_their_likeness_to_the_centre():
    picture = ImagePyramid(texture(2))
    corner = patch_corner(picture.layout[0, 0], picture.atlas.shape[1], 50, 40)
    gx, gy = (g[tuple(patch(50, 40))] for g in sobel(picture.luma))
    blurred = cv2.blur(cv2.blur(picture.luma * 1.0, (2, 1)), (2, 1), anchor=(0, 0))
    weights = 1 / (1 + ((blurred - picture.luma[40:42, 50:52].mean()) / 20) ** 2)
    weights = weights[tuple(patch(50, 40))]
    sums = structure(picture.atlas, corner, np.empty(SCRATCH, np.float32))
    assert np.allclose(sums, [(weights * v).sum() for v in (gx * gx, gx * gy, gy * gy, 1)], 1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_patch_is_found_again_near_its_place_and_another_texture_is_not(seed):
    before, points = ImagePyramid(texture(seed)), POINTS.astype(np.float32)
    expected, heights = points + np.float32([20.8, 0.6]), np.zeros(len(points), np.float32)
    inside = expected[:, 0] < 150

    def find(image):
        places, found = expected.copy(), np.zeros(len(points), bool)
        pictures = before.atlas, ImagePyramid(image).atlas, before.layout
        find_again(*pictures, ~found, points, heights, places, found, Params().flow)
        return places, found

    places, found = find(moved(texture(seed), 20, 0))
    assert found[inside].mean() > 0.9
    assert np.median(np.abs(places - points - (20, 0))[found]) < 0.2
    places, found = find(texture(seed + 9))
    assert found.mean() < 0.15
    assert np.array_equal(places[~found], expected[~found])


@given(st.floats(-9, 9), st.floats(-9, 9), st.integers(0, 50), st.booleans())
def test_known_motion_is_recovered(x, y, seed, guess):
    before = texture(seed)
    guesses = np.tile([x + 0.5, y - 0.5], (len(POINTS), 1)) if guess else None
    found, passed = track_points(
        ImagePyramid(before), ImagePyramid(moved(before, x, y)), POINTS, guesses
    )
    errors = np.linalg.norm(found - POINTS - (x, y), axis=1)[passed]
    assert passed.mean() > 0.9
    assert np.median(errors) < 0.08


def test_covered_points_fail_the_check():
    before = texture(3)
    after = moved(before, 1, 0)
    after[:, :80] = texture(4)[:, :80]
    _, passed = track_points(ImagePyramid(before), ImagePyramid(after), POINTS)
    assert passed[POINTS[:, 0] < 70].mean() < 0.25
    assert passed[POINTS[:, 0] > 100].mean() > 0.9


@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.lists(st.tuples(*[st.floats(width=32) | st.floats(-50, 50)] * 4), min_size=1, max_size=9),
)
def test_no_point_passes_outside_the_picture(height, width, rows):
    noise = np.random.default_rng(0).integers(0, 256, (2, height, width), np.uint8)
    points, guesses = np.hsplit(np.array(rows, np.float32), 2)
    found, passed = track_points(ImagePyramid(noise[0]), ImagePyramid(noise[1]), points, guesses)
    assert ((found[passed] >= 0) & (found[passed] <= (width - 1, height - 1))).all()


def test_the_pyramid_is_that_of_the_working_picture():
    source = cv2.resize(texture(5), (1920, 1080))
    picture = ImagePyramid(source)
    assert (picture.scale, picture.luma.shape) == (0.5, (540, 960))
    assert np.array_equal(
        picture.levels[2], cv2.pyrDown(cv2.pyrDown(cv2.resize(source, (960, 540))))
    )
