"""Footage with labelled people, the pose network's answer for each in every frame, and a truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from steertrack.online.geometry import covered
from steertrack.online.types import Frame, InputError, PoseObservation, PoseRequest
from steertrack.stream.mot_files import read_rows

from ... import synthetic
from ...evaluation.clips import LABELS, Clip
from ...evaluation.masks import read_masks
from ...evaluation.poses import read_joints
from ...evaluation.replay import open_clip
from ..masks import NOT_PEOPLE

Key = tuple[int, int]
"""A frame's index and a labelled person's id."""
Network = Callable[[Frame, PoseRequest], PoseObservation]
Boxes = dict[int, dict[int, np.ndarray]]

MAX_FRAMES = 300
_BOX_MARGIN = 1.35


@dataclass(frozen=True, slots=True)
class Material:
    name: str
    frames: Sequence[Frame]
    boxes: Boxes
    """By frame and then by person."""
    network: Network
    every_frame: dict[Key, PoseObservation]
    truth: dict[Key, np.ndarray]
    labels: dict[Key, np.ndarray] | None = None
    """Joints that came with a clip, whose `truth` is model-labelled."""

    def alone(self) -> dict[Key, np.ndarray]:
        """The truth of those whose box meets nobody else's, so that the network saw only them."""

        def touches(frame: int, person: int) -> bool:
            others = [box for other, box in self.boxes[frame].items() if other != person]
            return bool(covered(self.boxes[frame][person][None], np.reshape(others, (-1, 4))).any())

        return {key: pose for key, pose in self.truth.items() if not touches(*key)}


def from_scene(name: str, scene: synthetic.SyntheticScene, **noise: float) -> Material:
    def network(frame: Frame, request: PoseRequest) -> PoseObservation:
        return synthetic.noisy_pose(scene, request, **noise)

    frames, observations, truth = [], {}, {}
    boxes: Boxes = {}
    for frame in scene:
        exact = scene.truth(frame.index)
        frames.append(frame)
        boxes[frame.index] = people = {}
        columns = exact.ids.tolist(), exact.boxes, exact.joints, exact.visibility
        for person, box, joints, visibility in zip(*columns, strict=True):
            truth[frame.index, person] = joints
            if visibility > 0.15:
                people[person] = box
                hips, size = tuple(joints[11:13, :2].mean(axis=0)), _BOX_MARGIN * (box[3] - box[1])
                request = PoseRequest(frame.index, person, hips, size)
                observations[frame.index, person] = network(frame, request)
    return Material(name, frames, boxes, network, observations, truth)


def from_clip(folder: Path, network: Network) -> Material:
    """The truth is the network's pose, where that fits the label's box and the box is in view."""
    files = [folder / name for names in LABELS.values() for name in names]
    source = next((file for file in files if file.exists()), None)
    if source is None:
        raise InputError(f"{folder} has no labelled boxes, masks or joints")
    frames = list(open_clip(Clip(folder, source), MAX_FRAMES).frames)
    labels = None
    if source.name in LABELS["poses"]:
        labels = {(f, p): pose for f, row in read_joints(source).items() for p, pose in row.items()}
    boxes = _labelled_boxes(source, labels)
    # Labelled boxes are of pedestrians' whole bodies. Masks bound what is visible, any way up.
    pedestrians = source.name in LABELS["boxes"]
    angles = (0.0,) if pedestrians else (0.0, np.pi, np.pi / 2, -np.pi / 2)
    observations, truth = {}, {}
    following: dict[int, PoseObservation] = {}
    for frame in frames:
        people = boxes.get(frame.index, {})
        for person, box in people.items():
            seen = _look(network, frame, person, box, following.pop(person, None), angles)
            observations[frame.index, person] = seen
            if _fits(seen, box):
                following[person] = seen
                nearer = np.reshape([b for b in people.values() if b[3] > box[3]], (-1, 4))
                if not pedestrians or covered(box[None], nearer).max(initial=0) < 1 / 3:
                    truth[frame.index, person] = seen.keypoints
    return Material(folder.absolute().name, frames, boxes, network, observations, truth, labels)


def _labelled_boxes(source: Path, joints: dict[Key, np.ndarray] | None) -> Boxes:
    boxes: Boxes = {}
    if joints is not None:
        for (frame, person), pose in joints.items():
            low, high = np.nanmin(pose[:, :2], axis=0), np.nanmax(pose[:, :2], axis=0)
            margin = 0.08 * (high - low).max()
            boxes.setdefault(frame, {})[person] = np.concatenate([low - margin, high + margin])
    elif source.name in LABELS["masks"]:
        for frame, image in read_masks(source, NOT_PEOPLE.get(source.parent.name, ())).items():
            for person in np.unique(image[image > 0]).tolist():
                x, y, width, height = cv2.boundingRect((image == person).astype(np.uint8))
                boxes.setdefault(frame, {})[person] = np.array([x, y, x + width, y + height], float)
    else:
        for row in read_rows(source):
            if len(row) < 7 or row[6]:
                box = np.concatenate([row[2:4], row[2:4] + row[4:6]])
                boxes.setdefault(int(row[0]), {})[int(row[1])] = box
    return boxes


def _look(
    network: Network,
    frame: Frame,
    person: int,
    box: np.ndarray,
    last: PoseObservation | None,
    angles: Sequence[float],
) -> PoseObservation:
    """As the network's makers run it: each crop is framed by the last answer, or else by a box."""

    def framed_by(seen: PoseObservation) -> PoseObservation:
        assert seen.anchors is not None
        hips, (x, y) = seen.anchors[0], seen.anchors[1] - seen.anchors[0]
        crop = PoseRequest(
            frame.index, person, tuple(hips), 2.5 * np.hypot(x, y), np.arctan2(x, -y)
        )
        return network(frame, crop)

    if last is not None and _fits(seen := framed_by(last), box):
        return seen
    centre, size = tuple((box[:2] + box[2:]) / 2), _BOX_MARGIN * max(box[2:] - box[:2])
    first = network(frame, PoseRequest(frame.index, person, centre, size))
    for angle in angles:
        turned = (
            network(frame, PoseRequest(frame.index, person, centre, size, angle))
            if angle
            else first
        )
        if turned.presence >= 0.5 and _fits(seen := framed_by(turned), box):
            return seen
    return first


def _fits(seen: PoseObservation, box: np.ndarray) -> bool:
    side, joints = max(box[2:] - box[:2]), seen.keypoints[:, :2]
    inside = ((joints > box[:2] - 0.08 * side) & (joints < box[2:] + 0.08 * side)).all(axis=1)
    fills = np.ptp(joints, axis=0).max() > 0.55 * side
    return bool(seen.presence >= 0.5 and inside.mean() >= 0.8 and fills)
