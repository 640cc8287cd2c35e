"""Whether published joints are right, on clips with labelled masks.

Such clips have no labelled joints. The pose network supplies them, on crops that the labelled masks
place and clear of other people, so they are model-labelled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online import Frame, PoseObservation, PoseRequest
from steertrack.online.geometry import covered, iou
from steertrack.online.pose.skeleton import as_points, torso_height
from steertrack.stream.networks import PoseNetwork

from ..evaluation.poses import PCK_RADIUS

MIN_HEIGHT = 60
_SLACK = 0.02
"""Heights by which a joint may miss the mask."""
_MIN_IOU = 0.6
"""Of the network's silhouette with the mask, for its joints to serve as labels."""
_SIDE = 64


@dataclass(frozen=True, slots=True)
class Person:
    box: np.ndarray
    near: np.ndarray
    """Over the box and a margin round it: the mask, grown by that margin."""
    joints: np.ndarray | None
    """(17,), complex; None where the network did not find this person."""

    def judge(self, joints: np.ndarray) -> np.ndarray:
        """1 for a joint on the mask and near its label, else 0; NaN on a mask with no label."""
        margin = (len(self.near) - (self.box[3] - self.box[1])) // 2
        x, y = (np.rint(joints[:, :2]) - self.box[:2] + margin).astype(int).T
        height, width = self.near.shape
        on = self.near[y % height, x % width] & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        if self.joints is None:
            return np.where(on, np.nan, 0)
        errors = np.abs(as_points(joints[:, :2]) - self.joints) / torso_height(self.joints)
        return 1.0 * (on & (errors < PCK_RADIUS))


def label_people(frame: Frame, labels: np.ndarray, network: PoseNetwork) -> Iterator[Person]:
    for label in np.unique(labels[labels > 0]):
        mask = (labels == label).view(np.uint8)
        x, y, width, height = cv2.boundingRect(mask)
        if height < MIN_HEIGHT:
            continue
        others = ((labels > 0) & (labels != label)).view(np.uint8) * np.uint8(255)
        observe = partial(_observe, network, frame, others)
        centre, size = (x + width / 2, y + height / 2), 1.35 * max(width, height)
        best, joints = _MIN_IOU, None
        for turn in range(1 if height > 2.5 * width else 4):
            request = PoseRequest(frame.index, 1, centre, size, turn * np.pi / 2)
            seen = observe(request)
            if seen.presence >= 0.5 and seen.anchors is not None:  # again, as it frames itself
                hips, top = as_points(seen.anchors).tolist()
                angle = float(np.angle((top - hips) * 1j))
                place = hips.real, hips.imag
                again = observe(PoseRequest(frame.index, 1, place, 2.5 * abs(top - hips), angle))
                seen = again if _fit(again, mask) > _MIN_IOU else seen
            if (fit := _fit(seen, mask)) > best + 0.05 * (turn > 0):
                best, joints = fit, as_points(seen.keypoints[:, :2])
        margin = max(2, round(_SLACK * height))
        padded = np.pad(mask[y : y + height, x : x + width], margin)
        near = cv2.dilate(padded, np.ones((2 * margin + 1,) * 2, np.uint8)) > 0
        yield Person(np.array([x, y, x + width, y + height]), near, joints)


def match(people: list[Person], boxes: np.ndarray) -> list[tuple[Person, int]]:
    """Each person's box, by index. Masks hold only what is visible, so a box has to cover one."""
    visible, boxes = np.reshape([person.box for person in people], (-1, 4)), boxes.reshape(-1, 4)
    cover, overlap = covered(visible, boxes), iou(visible, boxes)
    fits = (cover + overlap) * (cover > 0.6) * (overlap > 0.15)
    pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
    return [(people[row], column) for row, column in pairs if fits[row, column]]


def _observe(
    network: PoseNetwork, frame: Frame, others: np.ndarray, request: PoseRequest
) -> PoseObservation:
    return network.observe(frame, replace(request, hidden=_in_crop(others, request)))


def _in_crop(image: np.ndarray, request: PoseRequest, side: int = _SIDE) -> np.ndarray:
    matrix = request.to_frame() / (side, side, 1)
    return cv2.warpAffine(image, matrix, (side, side), flags=cv2.WARP_INVERSE_MAP)


def _fit(seen: PoseObservation, mask: np.ndarray) -> float:
    if seen.presence < 0.5 or seen.silhouette is None:
        return 0.0
    found, true = seen.silhouette > 127, _in_crop(mask, seen.request, len(seen.silhouette)) > 0
    return float((found & true).sum() / max(int((found | true).sum()), 1))
