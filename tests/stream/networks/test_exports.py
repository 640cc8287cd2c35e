"""Each kind of exported detector, on stand-in graphs."""

import os
import subprocess
import sys

import numpy as np
import pytest

from steertrack.online import InputError
from steertrack.online.frames.images import frame_from_image
from steertrack.stream.networks import load_detector
from steertrack.stream.networks.model_file import ModelFile
from steertrack.stream.networks.runtime import compile_graph, core, ov
from steertrack.stream.networks.yolox import fold_focus
from steertrack.stream.plans import SharedNetworks
from steertrack.stream.reader import read_frames
from tests import needs
from tests.stream.networks import graphs
from tests.stream.networks.graphs import CELLS, SIDE, export

NAMES = "{0: 'forklift', 1: 'person'}"
# A red 256x128 frame fills rows 32 to 96 of the input, at half its size.
FRAME = frame_from_image(np.full((128, 256, 3), (0, 0, 255), np.uint8), 7, 0)
IN_FRAME = [96, 32, 160, 96]
CENTRE_AND_SIZE = [0.5, 0.5, 0.25, 0.5]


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


FIRST_USE = """
import sys, numpy as np
from steertrack.online.frames.images import frame_from_image
from steertrack.stream.networks import load_detector

image = np.zeros((640, 640, 3), np.uint8)
image[64:96, 128:160, 2] = 255
detector = load_detector(sys.argv[1])
print(detector.max_crops, detector.detect(frame_from_image(image, 1, 0)).boxes.round().tolist())
"""


def test_a_default_yolov8_export_runs_in_a_new_process_with_an_empty_cache(tmp_path):
    command = [sys.executable, "-c", FIRST_USE, graphs.yolov8(tmp_path)]
    environment = os.environ | {"STEERTRACK_CACHE": str(tmp_path / "cache")}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (run.returncode, run.stdout.strip()) == (0, "0 [[112.0, 48.0, 176.0, 112.0]]")


@pytest.mark.parametrize("head", [{"head": "RTDETRDecoder"}, {}])
@pytest.mark.parametrize(
    ("names", "row", "score_at"),
    [
        (["person"], [0], 4),
        (["dog", "person"], [0.01, 0], 5),
        (["dog", "person"], [0, 1], 4),
        (["dog", "cat", "person"], [0.01, 0.01, 0], 6),
        (["dog", "cat", "person"], [0, 2], 4),
    ],
)
def test_rt_detr_of_ultralytics_takes_stretched_rgb(tmp_path, head, names, row, score_at):
    output = np.zeros((1, 300, 4 + len(row)))
    output[0, 0] = [*CENTRE_AND_SIZE, *row]
    metadata = {"names": str(dict(enumerate(names))), "task": "detect"} | head
    path = export(tmp_path, output, (0, score_at), reduce="ReduceMin", **metadata)
    found = load_detector(path).detect(FRAME, classes=names)
    assert found.labels == ["person"]
    np.testing.assert_allclose(found.boxes, [IN_FRAME])
    np.testing.assert_allclose(found.scores, [0.8], rtol=1e-5)  # padding would lower it


@pytest.mark.parametrize(("classes", "known"), [(80, 80), (1, 2)])
def test_rt_detr_and_d_fine_take_stretched_rgb_and_a_size(tmp_path, classes, known):
    detector = load_detector(graphs.rt_detr(tmp_path, [0.375, 0.25, 0.625, 0.75], classes))
    found = detector.detect(FRAME)
    assert len(detector.classes) == known
    np.testing.assert_allclose(found.boxes, [IN_FRAME])
    np.testing.assert_allclose(found.scores, [1 / (1 + np.exp(-1))], rtol=1e-5)


def test_an_rt_detr_with_its_own_classes_is_not_given_those_of_coco(tmp_path):
    detector = load_detector(graphs.rt_detr(tmp_path, [0, 0, 1, 1], classes=3))
    assert list(detector.classes) == ["class0", "class1", "class2"]


def test_rf_detr_takes_imagenet_values_and_numbers_classes_as_coco_does(tmp_path):
    detector = load_detector(graphs.rf_detr(tmp_path, CENTRE_AND_SIZE))
    found = detector.detect(FRAME, classes=["bicycle", "person", "toothbrush"])
    assert found.labels == ["person"]
    np.testing.assert_allclose(found.boxes, [IN_FRAME])
    np.testing.assert_allclose(found.scores, [1 / (1 + np.exp((0.485 - 1) / 0.229))], rtol=1e-5)


@pytest.mark.parametrize("names_in", ["metadata.yaml", "graph"])
def test_an_openvino_folder_or_its_xml_file(tmp_path, names_in):
    folder = tmp_path / "best_openvino_model"
    model = core.read_model(export(tmp_path, columns(6), (5, 0)))
    if names_in == "graph":
        model.set_rt_info("forklift person", ["model_info", "labels"])
    ov.save_model(model, folder / "best.xml")
    if names_in == "metadata.yaml":
        (folder / names_in).write_text("task: detect\nnames:\n  0: forklift\n  1: person\n")
    for path in (folder, folder / "best.xml"):
        np.testing.assert_allclose(load_detector(str(path)).detect(FRAME).boxes, [IN_FRAME])
    (folder / "metadata.yaml").write_text("names: [person")
    with pytest.raises(InputError, match=r"metadata\.yaml is not"):
        load_detector(str(folder))
    with pytest.raises(InputError, match=r"holds 0 \.xml files"):
        load_detector(str(tmp_path))


@pytest.mark.parametrize(
    ("names", "asked", "label"),
    [
        ("{}", "person", "person"),
        ("{0: 'item'}", "person", "person"),
        ("{0: 'Person'}", "person", "person"),
        ("{0: 'Person'}", "Person", "person"),
        ("{}", "class0", "class0"),
    ],
)
def test_a_lone_unnamed_class_or_a_capitalised_person_gets_poses(tmp_path, names, asked, label):
    networks = SharedNetworks(threads=1)
    with networks.workers:
        plan = networks.plan(
            export(tmp_path, columns(5), (4, 0), names=names), None, None, True, [asked]
        )
    assert plan.detector.detect(FRAME, classes=plan.classes).labels == [label]
    assert (plan.pose is not None) == (label == "person")


def test_folding_the_first_layers_of_yolox_changes_no_output():
    file = ModelFile(needs.shared("models/yolox_nano.onnx"))
    pixels = np.random.default_rng(0).uniform(0, 255, (1, 3, 64, 96)).astype(np.float32)
    before = file.at((64, 96))
    fold_focus(file.graph)
    after = file.at((64, 96))
    assert len(after.get_ops()) < len(before.get_ops())
    outputs = [compile_graph(graph, exact=True)(pixels)[0] for graph in (before, after)]
    np.testing.assert_allclose(*outputs, atol=1e-3)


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
        (np.zeros((1, 300, 9)), {"names": NAMES, "task": "detect"}, r"gives \[1,300,9\]"),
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
    [
        ("a.onnx", "not an ONNX model"),
        ("a.pt", "export"),
        ("a.xml", "a.bin is missing"),
        ("a.safetensors", "not the published"),
    ],
)
def test_a_file_that_is_no_model_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match="is not a file"):
        load_detector(str(tmp_path / name))
    (tmp_path / name).write_text("<html>Sign in</html>")
    with pytest.raises(InputError, match=message):
        load_detector(name, models=tmp_path)


def test_a_head_cut_to_some_classes_finds_what_the_whole_one_does():
    detector = load_detector(str(needs.shared("models/yolox_nano.onnx")))
    frame = next(read_frames(needs.shared("clips/DAVIS-bmx-trees/video.mp4")))
    narrow = detector.only(["bicycle", "person"])
    (boxes, table), (all_boxes, whole) = (each.look(frame.bgr(), 1) for each in (narrow, detector))
    assert table.shape[1] == 2 and table.max(0).min() > 0.3
    assert boxes == pytest.approx(all_boxes, abs=0.5)
    assert table == pytest.approx(whole[:, [1, 0]], abs=0.01)
