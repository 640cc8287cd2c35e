"""What is kept of a recent frame, so that a late observation can be tracked from it."""

from typing import NamedTuple

import cv2
import numpy as np

from ..frames.history import MOTION_DEPTH
from ..frames.pyramid import ImagePyramid
from ..scene import Scene
from .skeleton import as_pairs, as_points


class PyramidView(NamedTuple):
    """A picture as kernels read it."""

    atlas: np.ndarray
    layout: np.ndarray
    chroma: np.ndarray
    """(2, height, width), at half the working size."""


class OwnedPoints(NamedTuple):
    """The point trajectories that tracks own, sorted by owner."""

    owners: np.ndarray
    before: np.ndarray
    now: np.ndarray


class Snapshot:
    """Who owned which points in one frame. Its picture stays in the history."""

    def __init__(self, scene: Scene) -> None:
        self._history, store = scene.history, scene.trajectories
        self.tick = scene.history.tick
        self.time = float(scene.history.motion_times[self.tick % MOTION_DEPTH])
        slots = store.living()
        slots = slots[(store.owner[slots] > 0) & (store.age[slots] > 0)]
        slots = slots[np.argsort(store.owner[slots], kind="stable")]
        before, now = (as_points(store.positions(back))[slots] for back in (1, 0))
        self.owned = OwnedPoints(store.owner[slots], before, now)

    @property
    def picture(self) -> ImagePyramid:
        picture = self._history.picture_at(self.tick)
        assert picture, "a snapshot must not outlive its picture"
        return picture


def view_of(picture: ImagePyramid) -> PyramidView:
    return PyramidView(picture.atlas, picture.layout, picture.half_chroma)


def sample(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolate an image at a 2D array of points."""
    x, y = as_pairs(places).transpose(2, 0, 1)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
