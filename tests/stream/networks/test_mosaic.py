import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from motrics import iou_matrix

from steertrack.online import InputError
from steertrack.online.frames.images import frame_from_image
from steertrack.stream.networks import load_detector
from steertrack.stream.networks.crops import GREY
from steertrack.stream.networks.mosaic import CELL, MAX_CROPS, Mosaic
from steertrack.stream.reader import read_frames
from tests import needs


def crops_round(centres, heights):
    half = np.outer(heights, (CELL[0] / CELL[1], 1)) / 2
    return np.hstack([centres - half, centres + half])


@pytest.fixture(scope="module")
def nano():
    return load_detector(str(needs.shared("models/yolox_nano.onnx")))


@pytest.fixture(scope="module")
def frame():
    return next(read_frames(needs.shared("clips/TUD-Stadtmitte/video.mp4")))


@given(st.integers(1, MAX_CROPS), st.floats(90, 900), st.floats(-15, 15), st.floats(-15, 15))
def test_a_patch_seen_in_the_last_cell_maps_back_to_its_place(count, height, across, down):
    image = np.zeros((300, 400, 3), np.uint8)
    image[130:170, 190:220] = 255
    crops = crops_round(np.array([[-999.0, 0]] * count), [40] * count)
    crops[-1] = crops_round(np.array([[205 + across, 150 + down]]), [height])
    mosaic = Mosaic(image, crops)
    rows, columns = np.nonzero(mosaic.picture[..., 0] > 160)
    seen = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
    boxes, index = mosaic.to_frame(seen)
    assert index.tolist() == [count - 1]
    np.testing.assert_allclose(boxes[0], [190, 130, 220, 170], atol=height / CELL[1])


def test_outside_the_frame_is_grey_and_boxes_stay_in_their_cells():
    crops = np.array([[-48.0, 0, 48, 128], [0, 0, 96, 128], [0, 0, 192, 256]])
    mosaic = Mosaic(np.zeros((300, 400, 3), np.uint8), crops)
    assert (mosaic.picture[:128, :48] == GREY).all()
    assert not mosaic.picture[:128, 48:].any()
    straddling, unused, outside = [80, 10, 150, 140], [110, 140, 150, 200], [200, 0, 240, 50]
    boxes, index = mosaic.to_frame(np.array([straddling, unused, outside, [np.nan] * 4]))
    assert index.tolist() == [1, -1, -1, -1]
    assert boxes[0].tolist() == [0, 10, 54, 128]


def test_people_too_small_for_a_whole_look_are_found_in_crops(nano, frame):
    whole = nano.detect(frame)
    people = whole.boxes[whole.scores > 0.7][:4]
    wide = np.full((2880, 3840, 3), 90, np.uint8)
    wide[:480, :640] = frame.bgr()
    far = frame_from_image(wide, 9, 0)
    assert (nano.detect(far).scores > 0.6).sum() < len(people) == 4
    centres = np.vstack([(people[:, :2] + people[:, 2:]) / 2, [[2000, 2000]]])
    crops = crops_round(centres, 1.4 * np.append(people[:, 3] - people[:, 1], 100))
    found = nano.detect_crops(far, crops)
    assert (found.frame, found.region, found.crops.tolist()) == (9, None, crops.tolist())
    assert 4 not in found.crop_index
    for number, person in enumerate(people):
        own = found.boxes[(found.crop_index == number) & (found.scores > 0.5)]
        assert np.max(iou_matrix([person.tolist()], own.tolist())) > 0.7


@pytest.mark.parametrize("crops", [[], [[0, 0, 3, 4]] * 99, [[0, 0, 0, 4]], [[0, 0, np.inf, 4]]])
def test_wrong_crops_are_refused(nano, frame, crops):
    with pytest.raises(InputError, match="crop"):
        nano.detect_crops(frame, np.array(crops))
