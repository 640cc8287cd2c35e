"""The tracker: arrays in, results out. `Tracker` loads numba, so it is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .arrays import TrackArrays, as_detections, track_arrays
from .rows import Row, settled_rows
from .settings import IgnoredRegion, Settings
from .types import (
    JOINTS,
    Detections,
    DetectorTraits,
    Extras,
    Frame,
    InputError,
    Pose,
    PoseObservation,
    PoseRequest,
    Result,
    Track,
    Tracklet,
)

if TYPE_CHECKING:
    from .tracker import Tracker

__all__ = [
    "JOINTS",
    "Detections",
    "DetectorTraits",
    "Extras",
    "Frame",
    "IgnoredRegion",
    "InputError",
    "Pose",
    "PoseObservation",
    "PoseRequest",
    "Result",
    "Row",
    "Settings",
    "Track",
    "TrackArrays",
    "Tracker",
    "Tracklet",
    "as_detections",
    "settled_rows",
    "track_arrays",
]


def __getattr__(name: str) -> Any:
    if name == "Tracker":
        return import_module(".tracker", __name__).Tracker
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
