import json

import numpy as np
import pytest

from steertrack.online.types import JOINTS, InputError
from steertrack.tools.evaluation.poses import read_joints, read_messages, score_poses


def person(x):
    """The torso is 100 pixels tall."""
    pose = np.column_stack([np.full(17, float(x)), np.zeros(17), np.ones(17)])
    pose[11:, 1] = 100
    return pose


def test_the_radius_is_in_torso_heights_and_hidden_labels_do_not_count():
    truth, found = person(0), person(0)
    truth[0, 2], found[0, 0] = 0, 500
    found[9, 0], found[10, 0] = 19, 21
    scores = score_poses({1: {1: truth}}, {1: {7: found}})
    assert (scores.joints, scores.pck) == (16, 100 * 15 / 16)
    assert (scores.curve[0.15], scores.curve[0.25]) == (100 * 14 / 16, 100)
    assert (scores.per_joint["left_wrist"], scores.per_joint["right_wrist"]) == (100, 0)


def test_people_are_paired_one_to_one_and_a_missed_one_is_all_wrong():
    truth = {1: {1: person(0), 2: person(10), 3: person(300)}, 2: {1: person(0)}}
    assert score_poses(truth, {1: {5: person(300), 6: person(5)}}).pck == 50


@pytest.mark.parametrize(
    "text",
    [
        "frame,joint,x,y,visible\n3,left_wrist,1.5,2,1\n",
        '\ufeffMy labels\r\n\r\nX;Y;Frame;Joint\r\n1,5; 2;3;"Left Wrist"\r\n;;;\r\n',
    ],
)
def test_labels_are_read_as_people_save_them(tmp_path, text):
    (tmp_path / "joints.csv").write_text(text, "utf-8")
    pose = read_joints(tmp_path / "joints.csv")[3][1]
    assert pose[JOINTS.index("left_wrist")].tolist() == [1.5, 2, 1]
    assert np.isnan(pose).sum() == 16 * 3


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,tail,1,2", "line 2: 'tail'"),
        ('1,nose,"1,5",2', "line 2: x is '1,5'"),
        ("0,nose,1,2", "count from 1"),
        ("1,nose,1,2\n1,nose,5,5", "line 3: .* need an id"),
    ],
)
def test_a_wrong_label_is_refused_with_its_line(tmp_path, rows, cause):
    (tmp_path / "joints.csv").write_text(f"frame,joint,x,y\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_joints(tmp_path / "joints.csv")


def test_settled_poses_leave_out_withdrawn_tracks(tmp_path):
    pose = {"keypoints": person(4).tolist(), "age": 0}
    samples = [{"frame": 2, "pose": pose}, {"frame": 3, "pose": None}]
    messages = [
        {"kind": "frame", "frame": 2, "tracks": [{"id": 1, "pose": pose}, {"id": 2, "pose": pose}]},
        {"kind": "tracklet", "id": 1, "samples": samples, "withdrawn": False},
        {"kind": "tracklet", "id": 2, "samples": samples, "withdrawn": False},
        {"kind": "tracklet", "id": 2, "samples": [], "withdrawn": True},
    ]
    path = tmp_path / "run.jsonl"
    path.write_text("\n".join(map(json.dumps, messages)))
    assert list(read_messages(path)[2]) == [1, 2]
    assert {frame: list(row) for frame, row in read_messages(path, True).items()} == {2: [1]}
