import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.frames.images import shrink
from steertrack.online.types import PoseRequest
from steertrack.stream.networks.crops import grid_for, warp_square

SIDE = 32
# Each pixel holds the coordinates of its own centre.
RAMP = np.dstack(np.indices((500, 600))[::-1]).astype(np.float32) + 0.5


@given(st.floats(200, 400), st.floats(200, 300), st.floats(8, 250), st.floats(-4, 4))
def test_a_crop_samples_the_places_that_the_request_names(x, y, size, angle):
    to_frame = PoseRequest(1, 1, (x, y), size, angle).to_frame()
    unit = (np.dstack(np.indices((SIDE, SIDE))[::-1]) + 0.5) / SIDE
    expected = unit @ to_frame[:, :2].T + to_frame[:, 2]
    np.testing.assert_allclose(warp_square(RAMP, to_frame, SIDE), expected, atol=0.2)


@given(st.floats(-1e5, 1e5), st.floats(-1e5, 1e5), st.floats(0, 1e5), st.integers(1, 40))
def test_a_crop_anywhere_on_any_frame_is_filled_from_the_frame(x, y, size, height):
    image = np.full((height, 50, 3), 77, np.uint8)
    crop = warp_square(image, PoseRequest(1, 1, (x, y), size, 0.3).to_frame(), SIDE)
    assert crop.shape == (SIDE, SIDE, 3)
    assert (crop == 77).all()


def test_fine_stripes_shrink_to_grey_and_not_to_bands():
    stripes = np.tile(np.uint8([0, 255]), (600, 300))
    crop = warp_square(stripes, PoseRequest(1, 1, (300, 300), 4.1 * SIDE).to_frame(), SIDE)
    assert abs(crop.astype(int) - 128).max() <= 1
    assert abs(shrink(stripes, 141, 141).astype(int) - 128).max() <= 1


def test_the_input_follows_the_frame_shape_and_small_tiles_cost_less():
    def grid(height, width, share=1):
        return grid_for(np.empty((height, width, 0)), 300, share)

    assert [grid(480, 640), grid(1080, 1920), grid(1920, 1080)] == [(15, 20), (13, 23), (23, 13)]
    assert grid(120, 160, 1 / 16) == (12, 16)


@given(st.integers(1, 8192), st.integers(1, 8192), st.floats(0, 1))
def test_no_picture_makes_the_input_much_larger_or_empty(height, width, share):
    rows, columns = grid_for(np.empty((height, width, 0)), 300, share)
    assert 180 <= rows * columns <= 320
