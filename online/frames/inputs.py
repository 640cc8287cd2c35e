"""Checks on what callers hand to the tracker."""

import math

import numpy as np

from ..types import MAX_DETECTIONS, MAX_FRAME_SIDE, Detections, Frame, InputError
from .images import frame_from_image


def as_frame(frame: Frame | np.ndarray, time: float | None, last: Frame | None) -> Frame:
    if not isinstance(frame, Frame):
        if time is None:
            raise InputError("an image needs its time in seconds: update(image, time=...)")
        frame = frame_from_image(frame, last.index + 1 if last else 1, time)
    if max(frame.luma.shape) > MAX_FRAME_SIDE:
        raise InputError(
            f"the frame is {frame.width}x{frame.height}; the limit is {MAX_FRAME_SIDE} a side"
        )
    if not math.isfinite(frame.time):
        raise InputError(f"frame {frame.index} has the time {frame.time}")
    if last and frame.index <= last.index:
        raise InputError(f"frame {frame.index} came after frame {last.index}")
    if last and frame.time < last.time:
        raise InputError(f"time went back from {last.time:g} s to {frame.time:g} s")
    return frame


def check_detections(detections: Detections) -> None:
    boxes, scores = np.asarray(detections.boxes, float), np.asarray(detections.scores, float)
    if scores.ndim != 1 or (boxes.shape != (len(scores), 4) and boxes.size + scores.size):
        raise InputError(
            f"detections need (n, 4) boxes and (n,) scores, not {boxes.shape} and {scores.shape}"
        )
    if len(scores) > MAX_DETECTIONS:
        raise InputError(f"{len(scores)} detections in a frame; the limit is {MAX_DETECTIONS}")
    if detections.labels is not None and len(detections.labels) != len(scores):
        raise InputError(f"{len(detections.labels)} labels for {len(scores)} detections")
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise InputError("a detection's box or score is not a finite number")
    if scores.size and not 0 <= scores.min() <= scores.max() <= 1:
        raise InputError(f"scores must be 0 to 1; these are {scores.min():g} to {scores.max():g}")
    if boxes.size and (boxes[:, 2:] < boxes[:, :2]).any():
        raise InputError("a box ends before it starts: give x1, y1, x2, y2, not a width and height")
