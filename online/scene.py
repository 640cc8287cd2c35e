"""What the tracker hands to the pose and segmentation layers on each frame, in working pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .frames.history import FrameHistory
from .frames.pyramid import ImagePyramid
from .trajectories.affinity import Affinities
from .trajectories.store import Trajectories
from .types import Box, Frame, TrackState


@dataclass(frozen=True, slots=True, eq=False)
class Silhouette:
    """The pose network's last view of a person, moved along with their box since."""

    pixels: np.ndarray
    """(side, side) uint8; 255 is surely the person."""
    shift: tuple[float, float]
    """How far the box has moved since."""
    age: float
    frame: int
    """The index of the frame that the network saw."""
    seen_at: np.ndarray
    """The map from its unit square to that frame's picture."""

    @property
    def to_picture(self) -> np.ndarray:
        """The (2, 3) affine map from its unit square to the present picture."""
        return self.seen_at + np.column_stack([np.zeros((2, 2)), self.shift])


@dataclass(frozen=True, slots=True, eq=False)
class Figure:
    """One track. Hidden ones are listed too, for as long as they keep their id."""

    id: int
    label: str
    box: Box
    velocity: tuple[float, float]
    state: TrackState
    visibility: float
    depth_rank: int
    reported: bool = True
    """Whether the track is in this frame's result."""
    doubt: float = 0.0
    """From 0 to 1: how much the tracker wants a network to verify or find this person."""
    silhouette: Silhouette | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    frame: Frame
    picture: ImagePyramid
    previous: ImagePyramid | None
    """None on the first frame, and after a cut or a change of size."""
    trajectories: Trajectories
    affinities: Affinities
    figures: Sequence[Figure]
    """Nearest first."""

    @property
    def history(self) -> FrameHistory:
        return self.trajectories.history


def exchange_keys(by_id: dict[int, Any], first: int, second: int) -> None:
    """Give each of two ids what the other one had, if anything."""
    by_id.update(
        {new: by_id.pop(old) for old, new in ((first, second), (second, first)) if old in by_id}
    )
