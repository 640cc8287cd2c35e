"""The tracker inside somebody else's loop: their detections, their pose model, their mistakes."""

import pickle
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online import (
    Detections,
    Extras,
    InputError,
    PoseObservation,
    PoseRequest,
    Settings,
    Tracker,
    Tracklet,
    as_detections,
    settled_rows,
    track_arrays,
)
from steertrack.online.geometry import iou
from steertrack.online.types import Sample
from steertrack.sinks.rotation import Rotation
from steertrack.sinks.text_files import SettledFile
from steertrack.stream import track
from steertrack.tools import synthetic
from steertrack.tools.evaluation.poses import joint_errors
from tests.online.playing import texture

SCENE = synthetic.side_by_side(1.2, gap=1.5, seed=1, width=480, height=270, fps=15)
BOX, SCORE = np.array([[40.0, 10, 80, 110]]), np.array([0.95])
REQUEST, KEYPOINTS = PoseRequest(1, 1, (60, 60), 130), np.ones((17, 3))


def like_supervision(boxes=BOX, scores=SCORE, class_id=None, **data):
    return SimpleNamespace(xyxy=boxes, confidence=scores, class_id=class_id, data=data)


def like_ultralytics(boxes, scores):
    arrays = SimpleNamespace(xyxy=boxes, conf=scores, cls=np.ones(len(scores), np.float32))
    tensors = SimpleNamespace(cls=None, cpu=lambda: SimpleNamespace(numpy=lambda: arrays))
    return SimpleNamespace(boxes=tensors, names={0: "bicycle", 1: "person"})


KINDS = {
    "no classes": like_supervision,
    "class 0": lambda b, s: like_supervision(b, s, np.zeros(len(s), int)),
    "class names": lambda b, s: like_supervision(b, s, s * 0 + 7, class_name=["Person"] * len(s)),
    "given names": lambda b, s: as_detections(like_supervision(b, s, s * 0 + 1), {1: "person"}),
    "ultralytics": like_ultralytics,
}


def play(wrap, alter=lambda seen: seen):
    tracker, poses = Tracker(), []
    for frame in SCENE:
        found = synthetic.noisy_detections(SCENE, frame.index)
        given, extras = wrap(found.boxes, found.scores), Extras(masks=True)
        result = tracker.update(frame.bgr(), given, time=frame.time, poses=poses, extras=extras)
        poses = [alter(synthetic.noisy_pose(SCENE, crop)) for crop in tracker.pose_requests()]
    return result


@pytest.mark.parametrize("kind", KINDS)
def test_other_libraries_detections_give_the_same_tracks_and_poses(kind):
    ours, theirs = track_arrays(play(Detections)), track_arrays(play(KINDS[kind]))
    assert theirs.class_name.tolist() == ["person"] * 2
    assert theirs.keypoints[..., 2].any(axis=1).all()
    assert np.array_equal(ours.xyxy, theirs.xyxy)
    assert np.array_equal(ours.keypoints, theirs.keypoints)


@pytest.mark.parametrize("seed", range(3))
def test_each_track_names_the_detection_that_it_took(seed):
    tracker, random, counts = Tracker(), np.random.default_rng(seed), []
    for frame in SCENE:
        boxes = random.permutation(np.vstack([SCENE.truth(frame.index).boxes, (0, 0, 9, 20)]))
        looked = frame.index % 3 > 0
        found = like_supervision(boxes, np.where(boxes[:, 0], 0.9, 0.01)) if looked else None
        tracks = track_arrays(tracker.update(frame, found))
        assert tracks.detected.tolist() == [looked] * len(tracks.xyxy)
        best = iou(tracks.xyxy, boxes).argmax(axis=1)
        assert np.array_equal(tracks.detection, np.where(looked, best, -1))
        counts.append(len(best))
    assert counts[-6:] == [2] * 6


def test_class_ids_come_back_by_the_same_names():
    tracker, names = Tracker(), {3: "dog"}
    for n in range(4):
        found = as_detections(like_supervision(class_id=np.array([3])), names)
        result = tracker.update(texture(0), found, time=n / 10)
    assert track_arrays(result, names).class_id.tolist() == [3]
    assert track_arrays(result).class_id is None
    assert track_arrays(replace(result, tracks=[])).xyxy.shape == (0, 4)


def test_a_pose_model_with_keypoints_alone_gives_poses_and_masks():
    result = play(Detections, lambda seen: PoseObservation(seen.request, 0.99, seen.keypoints))
    truth = SCENE.truth(len(SCENE))
    tracks = track_arrays(result)
    people = iou(tracks.xyxy, truth.boxes).argmax(axis=1)
    assert sorted(people) == [0, 1] and len(result.masks) == 2
    assert np.nanmedian(joint_errors(truth.joints[people], tracks.keypoints)) < 0.15


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frame": None}, "failed read"),
        ({"frame": "street.jpg"}, "numpy array"),
        ({"frame": np.zeros(9, np.uint8)}, "BGR"),
        ({"time": "0.1"}, "in seconds"),
        ({"detections": Detections(BOX, SCORE, [0])}, "class names"),
        ({"detections": Detections(BOX, SCORE, np.zeros(1, int))}, "class names"),
        ({"detections": Detections(BOX, SCORE, "p")}, "a name for each"),
        ({"detections": Detections(BOX, SCORE, frame=3)}, "this is frame 2"),
        ({"detections": Detections(BOX, SCORE, frame=0.04)}, "result.frame.index"),
        ({"detections": Detections(BOX, SCORE, region=(90, 50, 40, 30))}, "region"),
        ({"detections": Detections(BOX, SCORE, typical_score=90)}, "typical_score"),
        ({"detections": Detections([[1, 2, 3, 4], [1]], [1, 1])}, "numbers"),
        ({"detections": BOX}, "ndarray"),
        ({"detections": [like_ultralytics(BOX, SCORE)]}, "one Ultralytics result"),
        ({"detections": like_supervision(scores=None)}, "no confidence"),
        ({"detections": like_supervision(class_id=np.array([1]))}, "class_id 1 has no name"),
        ({"poses": [KEYPOINTS]}, "PoseObservation"),
        ({"poses": [PoseObservation(REQUEST, 1, KEYPOINTS[:, :2])]}, r"\(17, 3\)"),
        ({"poses": [PoseObservation(REQUEST, 90, KEYPOINTS)]}, "presence"),
        ({"poses": [PoseObservation(REQUEST, 1, KEYPOINTS, np.ones((8, 8)))]}, "uint8"),
        ({"poses": [PoseObservation(replace(REQUEST, frame=9), 1, KEYPOINTS)]}, "frame is 9"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(arguments, cause):
    tracker, image = Tracker(), texture(0)
    tracker.update(image, Detections(BOX, SCORE), time=0)
    with pytest.raises(InputError, match=cause):
        tracker.update(**{"frame": image, "time": 0.1, **arguments})
    result = tracker.update(image, time=0.05)
    assert (result.frame.index, [track.id for track in result.tracks]) == (2, [1])


def test_a_clock_that_does_not_run_is_refused_but_a_coarse_one_is_not():
    image, tracker = texture(0), Tracker()
    with pytest.raises(InputError, match="from 0 up"):
        tracker.update(image, time=-0.001)
    for n in range(40):
        tracker.update(image, time=n // 4)
    with pytest.raises(InputError, match="in a row have the time 10 s"):
        for _ in range(20):
            tracker.update(image, time=10)


def test_milliseconds_are_refused_but_long_pauses_are_not():
    image, tracker = texture(0), Tracker()
    with pytest.raises(InputError, match="not milliseconds"):
        for n in range(12):
            tracker.update(image, time=n * 1000 / 30)
    tracker = Tracker()
    for seconds in (0, 0.04, *range(60, 1200, 60)):
        tracker.update(image, time=seconds)


def test_boxes_in_fractions_are_refused_but_a_models_empty_rows_are_not():
    image, tracker = texture(0), Tracker()
    with pytest.raises(InputError, match="not fractions"):
        tracker.update(image, Detections(np.array([[0.2, -0.01, 0.4, 1.02]]), SCORE), time=0)
    tracker.update(image, Detections(np.zeros((1, 4)), np.zeros(1)), time=0)


def test_detections_are_refused_with_motion_only():
    with pytest.raises(InputError, match="motion_only"):
        Tracker(Settings(motion_only=True)).update(texture(0), Detections(BOX, SCORE), time=0)


def test_results_survive_pickling(tmp_path):
    SCENE.write_video(tmp_path / "street.mp4")
    extras = Extras(masks=True, trails=True)
    *_, decoded = track(tmp_path / "street.mp4", detector="none", pose=False, extras=extras)
    for result in (play(Detections), decoded):
        copy = pickle.loads(pickle.dumps(result))
        assert result.tracks and np.array_equal(copy.frame.bgr(), result.frame.bgr())
        assert (copy.frame.index, copy.frame.time) == (result.frame.index, result.frame.time)
        assert np.array_equal(track_arrays(copy).keypoints, track_arrays(result).keypoints)
        assert np.array_equal(copy.masks[0].pixels, result.masks[0].pixels)


def tracklet(track, frames, **fields):
    samples = [Sample(n, n / 10, (track, 0, 50, 90), "carried") for n in frames]
    return Tracklet(track, "person", samples, **fields)


def test_settled_rows_apply_merges_and_withdrawals():
    rows = settled_rows(
        [
            tracklet(1, [1, 2]),
            tracklet(2, [2, 3]),
            tracklet(3, [1]),
            tracklet(4, [5]),
            tracklet(2, [4], merged_ids=[4]),
            tracklet(3, [], withdrawn=True),
            tracklet(1, [6], merged_ids=[2]),
        ]
    )
    assert [(row.frame, row.id, row.x1) for row in rows] == [
        (1, 1, 1), (2, 1, 1), (3, 1, 2), (4, 1, 2), (5, 1, 4), (6, 1, 1),
    ]  # fmt: skip


@given(st.lists(st.tuples(*[st.integers(1, 5)] * 2, st.sets(st.integers(1, 9), max_size=3))))
def test_settled_rows_are_those_of_the_settled_file(tmp_path_factory, steps):
    path, gone, tracklets = tmp_path_factory.mktemp("settled") / "rows.txt", set(), []
    for track_id, other, frames in steps:
        if track_id not in gone:
            withdrawn = other == track_id and not frames
            merged = [other] if other > track_id + 1 and other not in gone else []
            gone |= {track_id} if withdrawn else set(merged)
            tracklets.append(tracklet(track_id, frames, withdrawn=withdrawn, merged_ids=merged))
    file = SettledFile(Rotation(path, live=False))
    file.add(tracklets, 0)
    file.close()
    file.rotation.release()
    written = [tuple(map(float, line.split(",")[:3])) for line in path.read_text().split()]
    assert [(row.frame, row.id, row.x1) for row in settled_rows(tracklets)] == written
