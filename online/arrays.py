"""Detections and tracks as the parallel arrays that supervision and Ultralytics use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .types import JOINTS, Detections, InputError, Result

ClassNames = Mapping[int, str] | Sequence[str]


class DetectionArrays(Protocol):
    """Anything shaped like `supervision.Detections`."""

    xyxy: Any
    confidence: Any
    class_id: Any


@dataclass(frozen=True, slots=True, eq=False)
class TrackArrays:
    """One frame's tracks, nearest first."""

    xyxy: np.ndarray
    confidence: np.ndarray
    class_id: np.ndarray | None
    """None if a track's label is not among the class names."""
    class_name: np.ndarray
    tracker_id: np.ndarray
    detected: np.ndarray
    """Whether each track took one of the detections that were given with this frame."""
    detection: np.ndarray
    """The index of that detection; -1 where `detected` is False."""
    keypoints: np.ndarray
    """(n, 17, 3): x, y, score. All 0 for a track with no pose."""


def as_detections(found: Any, names: ClassNames | None = None, **fields: Any) -> Detections:
    """Convert a `supervision.Detections`, an Ultralytics `Results`, or an object like either.

    `names` says what each class id means, where the object does not. `fields` are further ones
    of `Detections`, such as `frame`.
    """
    if hasattr(found, "names") and hasattr(getattr(found, "boxes", None), "cls"):
        boxes, names = found.boxes.cpu().numpy(), found.names if names is None else names
        return Detections(boxes.xyxy, boxes.conf, _labels(boxes.cls, names), **fields)
    if not hasattr(found, "xyxy"):
        raise InputError(
            "detections must be a Detections, one Ultralytics result, or an object with xyxy, "
            f"confidence and class_id; this is a {type(found).__name__}"
        )
    scores, ids = getattr(found, "confidence", None), getattr(found, "class_id", None)
    if scores is None and len(found.xyxy):
        raise InputError("the detections have no confidence; give each box one, from 0 to 1")
    data = getattr(found, "data", None)
    labels = data.get("class_name") if names is None and isinstance(data, Mapping) else None
    if labels is None and ids is not None:
        labels = _labels(ids, names)
    return Detections(found.xyxy, np.empty(0) if scores is None else scores, labels, **fields)


def track_arrays(result: Result, names: ClassNames = ("person",)) -> TrackArrays:
    """A result's tracks, with `class_id` looked up in `names`."""
    tracks, numbers = result.tracks, {name.lower(): n for n, name in _by_id(names).items()}
    ids = [numbers.get(track.label.lower()) for track in tracks]
    taken = np.array([-1 if track.detection is None else track.detection for track in tracks], int)
    keypoints = np.zeros((len(tracks), len(JOINTS), 3), np.float32)
    for row, track in zip(keypoints, tracks, strict=True):
        row[:] = track.pose.keypoints if track.pose else 0
    return TrackArrays(
        xyxy=np.array([track.box for track in tracks], float).reshape(-1, 4),
        confidence=np.array([track.score for track in tracks], float),
        class_id=None if None in ids else np.array(ids, int),
        class_name=np.array([track.label for track in tracks], str),
        tracker_id=np.array([track.id for track in tracks], int),
        detected=taken >= 0,
        detection=taken,
        keypoints=keypoints,
    )


def _by_id(names: ClassNames) -> Mapping[int, str]:
    if isinstance(names, str):
        raise InputError(f"class names are a list or a dict, such as [{names!r}]")
    return names if isinstance(names, Mapping) else dict(enumerate(names))


def _labels(ids: Any, names: ClassNames | None) -> list[str]:
    """Without names only 0 has a meaning, since models number their other classes differently."""
    known, numbers = _by_id(("person",) if names is None else names), np.ravel(ids).tolist()
    if unknown := [number for number in numbers if number not in known]:
        raise InputError(
            f"class_id {unknown[0]!r} has no name; say what each id means, as in "
            'as_detections(found, names={0: "person", 2: "car"})'
        )
    return [known[number] for number in numbers]
