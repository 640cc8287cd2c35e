"""Small ONNX graphs with the inputs, outputs and metadata of Ultralytics' exports."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from steertrack.online import InputError
from steertrack.online.frames.images import frame_from_image
from steertrack.stream.networks import load_detector

SIDE = 128
CELLS = 336
NAMES = "{0: 'forklift', 1: 'person'}"
# A red 256x128 frame fills rows 32 to 96 of the input, at half its size.
FRAME = frame_from_image(np.full((128, 256, 3), (0, 0, 255), np.uint8), 7, 0)
IN_FRAME = [96, 32, 160, 96]


def export(folder, output, score_at=None, shape=(1, 3, SIDE, SIDE), **metadata):
    """The graph gives `output`, plus 0.8 of the first channel's brightest pixel at `score_at`."""
    gain = np.zeros_like(output, np.float32)
    if score_at:
        gain[(0, *score_at)] = 0.8
    constants = {"base": np.float32(output), "gain": gain, "first": np.int64(0)}
    nodes = [
        helper.make_node("Gather", ["images", "first"], ["channel"], axis=1),
        helper.make_node("ReduceMax", ["channel"], ["brightest"], keepdims=0),
        helper.make_node("Mul", ["brightest", "gain"], ["score"]),
        helper.make_node("Add", ["base", "score"], ["output0"]),
    ]
    graph = helper.make_graph(
        nodes,
        "detector",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, output.shape)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata)
    onnx.save(model, folder / "model.onnx")
    return str(folder / "model.onnx")


def columns(rows):
    output = np.zeros((1, rows, CELLS))
    output[0, :4, :3] = np.transpose([[64, 64, 32, 32], [66, 64, 32, 32], [16, 48, 16, 16]])
    return output


@pytest.mark.parametrize("shape", [(1, 3, SIDE, SIDE), ("batch", 3, "height", "width")])
def test_columns_of_centres_take_centred_rgb_and_are_suppressed_per_class(tmp_path, shape):
    output = columns(6)
    output[0, 5, 1], output[0, 4, 2] = 0.5, 0.3
    path = export(tmp_path, output, (5, 0), shape, names=NAMES, task="detect", imgsz="[128, 128]")
    detector = load_detector(path)
    found = detector.detect(FRAME, classes=["person", "forklift"])
    assert (found.labels, found.frame) == (["person", "forklift"], 7)
    np.testing.assert_allclose(found.scores, [0.8, 0.3], rtol=1e-5)
    np.testing.assert_allclose(found.boxes, [IN_FRAME, [16, 16, 48, 48]])
    assert detector.detect(FRAME).labels == ["person"]
    with pytest.raises(InputError, match="no class 'dog'; it has forklift, person"):
        detector.check_classes(["dog"])


def test_rows_of_final_boxes(tmp_path):
    output = np.zeros((1, 30, 6))
    output[0, :2] = [[48, 48, 80, 80, 0, 1], [0, 32, 16, 48, 0.9, 0]]
    found = load_detector(export(tmp_path, output, (0, 4), names=NAMES)).detect(FRAME)
    np.testing.assert_allclose(found.boxes, [IN_FRAME])


def test_the_keypoints_of_a_pose_export_are_not_read_as_classes(tmp_path):
    output = columns(56)
    output[0, 5:] = 30
    detector = load_detector(export(tmp_path, output, (4, 0), names="{0: 'person'}", task="pose"))
    np.testing.assert_allclose(detector.detect(FRAME).boxes, [IN_FRAME])


def test_eighty_unnamed_classes_are_those_of_coco_and_others_are_numbered(tmp_path):
    found = load_detector(export(tmp_path, columns(84), (6, 0))).detect(FRAME, classes=["car"])
    assert found.labels == ["car"]
    assert list(load_detector(export(tmp_path, columns(6))).classes) == ["class0", "class1"]


def test_a_frame_with_nothing_in_it_gives_no_boxes(tmp_path):
    found = load_detector(export(tmp_path, columns(84))).detect(FRAME)
    assert (found.boxes.shape, found.scores.shape) == ((0, 4), (0,))


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        (np.zeros((1, 1000)), {}, r"takes \[1,3,128,128\] and gives \[1,1000\]"),
        (np.zeros((1, 3 * CELLS, 85)), {}, r"gives \[1,1008,85\]"),  # YOLOv5
        (np.zeros((1, 3 * CELLS, 6)), {"names": "['person']"}, r"gives \[1,1008,6\]"),
        (np.full((1, CELLS, 85), 30.0), {}, "decode_in_inference"),
        (columns(7), {"names": NAMES, "task": "obb"}, r"gives \[1,7,336\]"),
        (columns(6), {"shape": (1, 1, SIDE, SIDE)}, r"takes \[1,1,128,128\]"),
        (columns(6), {"shape": (1, 3, 50000, 50000)}, "sides must be 32 to 4096"),
        (columns(6), {"names": "person, car"}, "class names"),
    ],
)
def test_an_unknown_model_is_refused_with_the_cause(tmp_path, output, options, message):
    with pytest.raises(InputError, match=message):
        load_detector(export(tmp_path, output, **options))


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.onnx", "not an ONNX model"), ("a.pt", "export"), ("a.safetensors", "not the published")],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match="is not a file"):
        load_detector(str(tmp_path / name))
    (tmp_path / name).write_text("<html>Sign in</html>")
    with pytest.raises(InputError, match=message):
        load_detector(name, models=tmp_path)
