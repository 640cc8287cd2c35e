"""Checks on what callers hand to the tracker. Input that is refused changes nothing."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real

import numpy as np

from ..arrays import DetectionArrays, as_detections
from ..types import (
    JOINTS,
    MAX_DETECTIONS,
    MAX_FRAME_SIDE,
    Detections,
    Frame,
    InputError,
    PoseObservation,
)
from .images import frame_from_image

MAX_SHARED_TIME = 10
"""Frames in a row with one time. A coarse clock gives a few, and a missing one gives all."""
MAX_SPARSE_START = 10
SPARSE_STEP = 10.0
"""Seconds between images. Nobody can be tracked so, and milliseconds look like it up to 100 fps."""


class InputChecker:
    def __init__(self, motion_only: bool) -> None:
        self._motion_only = motion_only
        self._last: tuple[int, float] | None = None
        self._shared_time = 0
        self._is_sparse = True
        """Whether every image so far came `SPARSE_STEP` or more after the one before."""

    def check(
        self, frame: Frame | np.ndarray, time: float | None,
        detections: Detections | DetectionArrays | None, poses: Sequence[PoseObservation],
    ) -> tuple[Frame, Detections | None]:  # fmt: skip
        """The arguments of `Tracker.update` in the tracker's own types."""
        index, last_time = self._last or (0, -math.inf)
        is_image = not isinstance(frame, Frame)
        frame = _as_frame(frame, index + 1, time)
        if self._last and frame.index <= index:
            raise InputError(f"frame {frame.index} came after frame {index}")
        if frame.time < last_time:
            raise InputError(f"time went back from {last_time:g} s to {frame.time:g} s")
        if not 0 <= frame.time < math.inf:
            raise InputError(
                f"frame {frame.index} has the time {frame.time:g}; give seconds from 0 up, such as "
                "its number over the frame rate, or time.monotonic() for a camera"
            )
        shared_time = self._shared_time + 1 if frame.time == last_time else 1
        if shared_time > MAX_SHARED_TIME:
            raise InputError(
                f"{shared_time} frames in a row have the time {frame.time:g} s; give each its own, "
                "such as its number over the frame rate, or time.monotonic() for a camera"
            )
        is_sparse = self._is_sparse and is_image and frame.time - last_time >= SPARSE_STEP
        if is_sparse and frame.index > MAX_SPARSE_START:
            raise InputError(
                f"the images are {frame.time - last_time:g} s apart, too far to track anybody; "
                "give their times in seconds, not milliseconds"
            )
        if detections is not None and self._motion_only:
            raise InputError(
                "a tracker with motion_only takes no detections; leave one of them out"
            )
        found = None if detections is None else _checked(detections, frame)
        for observation in poses:
            _check_pose(observation, frame)
        self._last, self._shared_time = (frame.index, frame.time), shared_time
        self._is_sparse = is_sparse
        return frame, found


def _as_frame(frame: Frame | np.ndarray, index: int, time: float | None) -> Frame:
    if not isinstance(frame, Frame):
        if not isinstance(time, Real):
            raise InputError("an image needs its time in seconds: update(image, time=...)")
        frame = frame_from_image(frame, index, float(time))
    if max(frame.luma.shape) > MAX_FRAME_SIDE:
        raise InputError(
            f"the frame is {frame.width}x{frame.height}; the limit is {MAX_FRAME_SIDE} a side"
        )
    return frame


def _checked(given: Detections | DetectionArrays, frame: Frame) -> Detections:
    found = given if isinstance(given, Detections) else as_detections(given)
    try:
        boxes, scores = np.asarray(found.boxes, float), np.asarray(found.scores, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"boxes and scores must be arrays of numbers: {error}") from None
    if scores.ndim != 1 or (boxes.shape != (len(scores), 4) and boxes.size + scores.size):
        raise InputError(
            f"detections need (n, 4) boxes and (n,) scores, not {boxes.shape} and {scores.shape}"
        )
    if len(scores) > MAX_DETECTIONS:
        raise InputError(f"{len(scores)} detections in a frame; the limit is {MAX_DETECTIONS}")
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise InputError("a detection's box or score is not a finite number")
    if scores.size and not 0 <= scores.min() <= scores.max() <= 1:
        raise InputError(f"scores must be 0 to 1; these are {scores.min():g} to {scores.max():g}")
    if boxes.size and (boxes[:, 2:] < boxes[:, :2]).any():
        raise InputError("a box ends before it starts: give x1, y1, x2, y2, not a width and height")
    if boxes.size and abs(boxes).max() < 2 and (boxes[:, 2:] > boxes[:, :2]).all(1).any():
        raise InputError("every box lies in the frame's first pixels: give pixels, not fractions")
    if found.typical_score is not None and not 0 < found.typical_score <= 1:
        raise InputError(f"typical_score is {found.typical_score}; it must be above 0, up to 1")
    if found.region is not None:
        x1, y1, x2, y2 = found.region if np.shape(found.region) == (4,) else (0, 0, 0, 0)
        if not (x1 < x2 and y1 < y2):
            raise InputError(f"region is {found.region}; it must be x1, y1, x2, y2 in pixels")
    if found.frame is not None:
        _check_index("Detections.frame", found.frame, frame)
    labels = None if found.labels is None else _checked_labels(found.labels, len(scores))
    return replace(found, boxes=boxes.reshape(-1, 4), scores=scores, labels=labels)


def _checked_labels(labels: Sequence[str], count: int) -> list[str]:
    if isinstance(labels, str) or len(labels) != count:
        raise InputError(f"labels must be a list with a name for each of the {count} detections")
    if wrong := [label for label in labels if not isinstance(label, str)]:
        raise InputError(f'labels are class names, such as "person"; one of these is {wrong[0]}')
    return ["person" if label.lower() == "person" else str(label) for label in labels]


def _check_pose(observation: PoseObservation, frame: Frame) -> None:
    if not isinstance(observation, PoseObservation):
        raise InputError(f"poses must be PoseObservations; one is a {type(observation).__name__}")
    _check_index("a pose request's frame", observation.request.frame, frame)
    if observation.presence < 0 or observation.presence > 1:
        raise InputError(f"a pose's presence is {observation.presence}; it must be 0 to 1")
    if (shape := getattr(observation.keypoints, "shape", None)) != (len(JOINTS), 3):
        raise InputError(f"keypoints must be a (17, 3) array of x, y and score, not {shape}")
    if (pixels := observation.silhouette) is not None:
        shape, kind = np.shape(pixels), getattr(pixels, "dtype", None)
        if kind != np.uint8 or len(shape) != 2 or not shape[0] == shape[1] > 0:
            raise InputError(f"a silhouette must be a square uint8 image; this is {kind}, {shape}")


def _check_index(name: str, index: int, frame: Frame) -> None:
    if not isinstance(index, Integral) or int(index) > frame.index:
        raise InputError(
            f"{name} is {index}, but this is frame {frame.index}; give the result.frame.index "
            "of the frame that was looked at"
        )
