"""The published networks on real frames."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from motrics import iou_matrix

from steertrack.online import InputError
from steertrack.online.frames.images import frame_from_image
from steertrack.online.types import PoseRequest
from steertrack.stream.mot_files import DetectionFile
from steertrack.stream.networks import cache_directory, load_detector, load_pose_network
from steertrack.stream.networks.runtime import ONE_THREAD, cached_compiler, ops, ov
from steertrack.stream.reader import read_frames
from tests import needs

CLIP = "clips/TUD-Stadtmitte"


@pytest.fixture(scope="module")
def frame():
    return next(read_frames(needs.shared(f"{CLIP}/video.mp4")))


@pytest.fixture(scope="module")
def people():
    """The boxes that the unquantised DETR is sure of, left to right."""
    found = DetectionFile(needs.shared(f"{CLIP}/det.txt")).at(1)
    boxes = found.boxes[found.scores > 0.99]
    return boxes[np.argsort(boxes[:, 0])]


@pytest.fixture(scope="module")
def detr():
    return load_detector("detr-r50", threads=2)


@pytest.fixture(scope="module")
def pose():
    return load_pose_network(threads=2)


def best_overlaps(boxes, found):
    return np.max(iou_matrix(boxes.tolist(), found.boxes.tolist()), 1)


def crop_of(box, angle=0.0):
    return PoseRequest(1, 1, tuple((box[:2] + box[2:]) / 2), 1.35 * (box[3] - box[1]), angle)


def test_int8_detr_finds_what_the_plain_one_does(detr, frame, people):
    found = detr.detect(frame)
    assert len(people) >= 5
    assert best_overlaps(people, found).min() > 0.85
    assert best_overlaps(people, found).mean() > 0.94
    assert (found.frame, found.region, set(found.labels)) == (1, None, {"person"})
    assert np.median(found.scores[: len(people)]) == pytest.approx(found.typical_score, abs=0.01)
    assert found.scores.min() > 0.1
    assert np.triu(iou_matrix(found.boxes.tolist(), found.boxes.tolist()), 1).max() <= 0.7


def test_a_team_of_threads_gives_the_same_detections_as_one(detr, frame):
    alone, together = detr.detect(frame), load_detector("detr-r50", threads=2, team=2).detect(frame)
    assert np.array_equal(alone.boxes, together.boxes)
    assert np.array_equal(alone.scores, together.scores)


def test_a_tile_is_cut_to_the_frame_and_its_boxes_are_in_frame_pixels(detr, frame, people):
    found = detr.detect(frame, (400.2, 50, 900, 360))
    assert found.region == (400, 50, 640, 360)
    assert best_overlaps(people[people[:, 0] > 400], found).min() > 0.7


def test_other_classes_have_their_own_columns(detr):
    street = next(read_frames(needs.shared("clips/DAVIS-bmx-trees/video.mp4")))
    found = detr.detect(street, classes=["bicycle", "person", "giraffe"])
    assert {found.labels[n] for n in np.flatnonzero(found.scores > 0.9)} == {"bicycle", "person"}
    with pytest.raises(InputError, match="no class 'Cars'; did you mean 'car'"):
        detr.check_classes(["person", "Cars"])


def test_yolox_agrees_with_detr_on_plainly_visible_people(frame, people):
    found = load_detector(str(needs.shared("models/yolox_nano.onnx"))).detect(frame)
    assert np.median(best_overlaps(people, found)) > 0.8
    assert found.scores[0] > found.typical_score


def test_joints_and_silhouette_lie_on_the_person(pose, frame, people):
    box = max(people, key=lambda box: box[3] - box[1])
    seen = pose.observe(frame, crop_of(box))
    points, height = seen.keypoints[:, :2], box[3] - box[1]
    assert seen.presence > 0.9
    assert ((points > box[:2] - 5) & (points < box[2:] + 5)).all()
    nose, shoulder, hip, knee, ankle = points[[0, 5, 11, 13, 15], 1]
    assert nose < shoulder < hip < knee < ankle
    assert np.linalg.norm(seen.anchors[0] - points[11:13].mean(0)) < 0.05 * height
    assert abs(seen.anchors[1, 1] - box[1]) < 0.15 * height
    middle = len(seen.silhouette) // 2
    assert seen.silhouette[middle, middle] > 200
    assert 0.05 < (seen.silhouette > 127).mean() < 0.25


def test_a_turned_request_on_a_turned_frame_gives_the_same_joints(pose, frame, people):
    box = max(people, key=lambda box: box[3] - box[1])
    upright = pose.observe(frame, crop_of(box))
    x, y = upright.request.center
    turned = frame_from_image(cv2.rotate(frame.bgr(), cv2.ROTATE_90_CLOCKWISE), 1, 0)
    request = PoseRequest(1, 1, (frame.height - y, x), upright.request.size, np.pi / 2)
    across, down, _ = pose.observe(turned, request).keypoints.T
    back = np.column_stack([down, frame.height - across])
    errors = np.linalg.norm(back - upright.keypoints[:, :2], axis=1)
    assert np.median(errors) < 0.5
    assert errors.max() < 0.02 * (box[3] - box[1])  # 16-bit floats move a hidden joint


def test_an_empty_crop_holds_nobody(pose, frame):
    assert pose.observe(frame, PoseRequest(1, 1, (320, 430), 90)).presence < 0.1


def test_results_do_not_depend_on_the_threads(detr, pose, frame, people):
    tile = (400, 60, 560, 240)
    calls = [lambda: detr.detect(frame, tile).boxes] * 2
    calls += [lambda box=box: pose.observe(frame, crop_of(box)).keypoints for box in people]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda call: call(), calls))
    for call, result in zip(calls, together, strict=True):
        np.testing.assert_array_equal(call(), result)


def test_a_compiled_graph_is_kept_until_it_is_damaged_or_its_recipe_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("STEERTRACK_CACHE", str(tmp_path))
    recipe, builds = tmp_path / "recipe", []

    def build():
        builds.append(1)
        x = ops.parameter([1], ov.Type.f32)
        return ov.Model([ops.negative(x)], [x])

    def builds_so_far():
        assert cached_compiler("tiny", build, [recipe], ONE_THREAD)(None)(np.float32([3]))[0] == -3
        return len(builds)

    recipe.write_text("one")
    assert [builds_so_far(), builds_so_far()] == [1, 1]
    (kept,) = (tmp_path / "compiled").iterdir()
    content = bytearray(kept.read_bytes())
    content[len(content) // 2] ^= 1
    kept.write_bytes(content)
    assert [builds_so_far(), builds_so_far()] == [2, 2]
    recipe.write_text("two")
    assert builds_so_far() == 3
    monkeypatch.setenv("STEERTRACK_CACHE", str(recipe / "cannot be made"))
    assert builds_so_far() == 4


WATCHED_RUN = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "os.fork", "subprocess.Popen"):
        print(event, arguments, flush=True)
        os._exit(3)

sys.addaudithook(refuse)
import numpy as np
from steertrack.online.frames.images import frame_from_image
from steertrack.stream.networks import load_detector, load_pose_network

assert "openvino" not in sys.modules
load_pose_network()
load_detector().detect(frame_from_image(np.zeros((64, 64), np.uint8), 1, 0), (0, 0, 8, 8))
assert not [name for name, module in sys.modules.items() if module and "openvino_telemetry" in name]
"""


def test_nothing_sends_usage_statistics(detr, pose, tmp_path):
    # OpenVINO is silent anyway where it finds one of these variables.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("CI", "TF_BUILD", "JENKINS_URL")
    }
    environment |= {"HOME": str(tmp_path), "STEERTRACK_CACHE": str(cache_directory())}
    run = subprocess.run([sys.executable, "-c", WATCHED_RUN], env=environment, capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert not list(tmp_path.iterdir())
