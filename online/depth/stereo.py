"""Depth from a rectified pair: a disparity per trajectory and per track (thesis 4.3.1, 4.5)."""

from collections import OrderedDict

import cv2
import numpy as np

from ..frames.pyramid import ImagePyramid
from ..numerics.jit import kernel
from ..params.depth import StereoParams
from ..scene import Figure, Scene
from ..settings import Settings
from ..types import InputError
from .ground_plane import body_heights

_RADIUS = 3
_CLIP = 40
"""Gradients are clipped, so that one strong edge does not decide a whole window."""
_PROBES = np.stack(np.meshgrid(np.linspace(0.3, 0.7, 4), np.linspace(0.1, 0.8, 6)), -1)
"""Where in a box its disparity is measured."""


class Stereo:
    """Everything is in working pixels. With no second view it knows nothing and prunes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._baseline, self._focal = settings.stereo_baseline, settings.stereo_focal
        self._params, self._plane = settings.params.stereo, settings.params.ground_plane
        self._scene: Scene | None = None
        self._views: tuple[np.ndarray, np.ndarray] | None = None
        self._heights: OrderedDict[int, float] = OrderedDict()
        """Recent people's heights in baselines, which stand in for a calibration."""

    def update(self, scene: Scene) -> None:
        """Write each living trajectory's disparity, or NaN, into the scene's affinities."""
        disparities, store = scene.affinities.disparity, scene.trajectories
        if scene.frame.right is None:
            if self._scene is not None:
                scene.affinities.set_disparities(np.s_[:], np.nan)
                self._scene = self._views = None
            return
        if scene.frame.right.shape != scene.frame.luma.shape:
            left, right = scene.frame.luma.shape, scene.frame.right.shape
            raise InputError(
                f"the stereo views differ in size: {left[1]}x{left[0]} and {right[1]}x{right[0]}"
            )
        self._scene = scene
        self._views = (
            _gradients(scene.picture.luma),
            _gradients(ImagePyramid(scene.frame.right).luma),
        )
        slots = store.living()
        before = np.where(store.age[slots] > 1, disparities[slots], np.float32(np.nan))
        points = store.positions().take(slots, 0)
        found = match_rows(*self._views, points, before, self._params)
        scene.affinities.set_disparities(slots, found)
        if self._baseline is None:
            self._learn_heights(scene)

    def disparity(self, figure: Figure) -> float | None:
        """The median over the figure's own trajectories. Larger is nearer."""
        if self._scene is None:
            return None
        store = self._scene.trajectories
        slots = store.living()
        found = self._scene.affinities.disparity[slots[store.owner[slots] == figure.id]]
        found = found[np.isfinite(found)]
        return float(np.median(found)) if len(found) >= self._params.min_points else None

    def depth(self, figure: Figure) -> float | None:
        """Metres along the optical axis; None without a calibration, or where it cannot be told."""
        if self._scene is None or self._baseline is None or self._focal is None:
            return None
        disparity = self.disparity(figure)
        if disparity is None or disparity < self._params.noise:
            return None
        return self._baseline * self._focal * self._scene.picture.width / disparity

    def plausible(self, boxes: np.ndarray) -> np.ndarray:
        """False for each of (n, 4) boxes in which nothing is at a depth that suits a person."""
        boxes = np.reshape(boxes, (-1, 4))
        usual = self._usual_height()
        if self._views is None or usual is None or not len(boxes):
            return np.ones(len(boxes), bool)
        corners = boxes[:, None, :2]
        points = corners + _PROBES.reshape(-1, 2) * (boxes[:, None, 2:] - corners)
        points = points.reshape(-1, 2).astype(np.float32)
        unknown = np.full(len(points), np.nan, np.float32)
        found = match_rows(*self._views, points, unknown, self._params).reshape(len(boxes), -1)
        # A height in pixels over the disparity is that height in baselines.
        heights = body_heights(boxes, self._plane)[:, :, None] / usual
        (short, tall), noise = self._plane.plausible, self._params.noise
        suits = (heights > short * (found - noise)) & (heights < tall * (found + noise))
        measured = np.isfinite(found).sum(1)
        # Few need suit, since the rest may lie on the background or on someone in front.
        suited = suits.any(0).sum(1) >= self._params.min_suiting * measured
        return suited | (measured < self._params.min_measured * found.shape[1])

    def _usual_height(self) -> float | None:
        if self._baseline is not None:
            return self._params.mean_height / self._baseline
        enough = len(self._heights) >= self._params.people[0]
        return float(np.median(list(self._heights.values()))) if enough else None

    def _learn_heights(self, scene: Scene) -> None:
        for figure in scene.figures:
            x1, y1, x2, y2 = figure.box
            upright = y2 - y1 > self._plane.upright[0] * (x2 - x1)
            whole = upright and figure.visibility > self._params.whole_visibility
            if whole and figure.reported and figure.label == "person":
                disparity = self.disparity(figure)
                if disparity is not None and disparity > 4 * self._params.noise:
                    self._heights[figure.id] = (y2 - y1) / disparity
        while len(self._heights) > self._params.people[1]:
            self._heights.popitem(last=False)


def _gradients(luma: np.ndarray) -> np.ndarray:
    """The horizontal gradient, which two cameras agree on even when their exposures differ."""
    gradients = cv2.Sobel(luma, cv2.CV_8U, 1, 0, scale=0.5, delta=_CLIP)
    return cv2.threshold(gradients, 2 * _CLIP, 0, cv2.THRESH_TRUNC)[1]


@kernel
def match_rows(
    left: np.ndarray,
    right: np.ndarray,
    points: np.ndarray,
    before: np.ndarray,
    params: StereoParams,
) -> np.ndarray:
    """Each point's disparity by block matching along its row, or NaN where that is ambiguous.

    A match that agrees with the disparity `before` need not be unique.
    """
    height, width = left.shape
    found = np.full(len(points), np.nan, np.float32)
    costs = np.empty(width + 2, np.int16)
    for i in range(len(points)):
        if not (_RADIUS <= points[i, 0] < width - _RADIUS - 3):
            continue
        if not (_RADIUS <= points[i, 1] < height - _RADIUS - 1):
            continue
        x, y = int(points[i, 0] + 0.5), int(points[i, 1] + 0.5)
        # The search starts at a disparity of -2, so that the far distance has a minimum too.
        first = max(x - int(params.max_disparity * width), _RADIUS)
        count = x + 3 - first
        best = _cheapest(left, right, x, y, first, costs[:count])
        if not 0 < best < count - 1:
            continue
        rival = np.int16(32767)
        for k in range(count):
            rival = min(rival, costs[k] if abs(k - best) > 2 else np.int16(32767))
        low, before_it, after_it = costs[best], costs[best - 1], costs[best + 1]
        disparity = x - first - best - (before_it - after_it) / max(
            2 * (max(before_it, after_it) - low), 1
        )  # fmt: skip
        if not abs(disparity - before[i]) < 1:
            if low >= params.unique * rival:
                continue
            # What the right camera cannot see, or has no room for, matches back elsewhere.
            start = max(first + best - 2, _RADIUS)
            count = min(int(params.max_disparity * width) + 3, width - _RADIUS - start)
            if abs(start + _cheapest(right, left, first + best, y, start, costs[:count]) - x) > 1:
                continue
        found[i] = max(disparity, 0)
    return found


@kernel
def _cheapest(
    view: np.ndarray, other: np.ndarray, x: int, y: int, first: int, costs: np.ndarray
) -> int:
    """Fill `costs` for the columns of `other` from `first` on, and return the least's place."""
    costs[:] = 0
    for row in range(y - _RADIUS, y + _RADIUS + 1):
        own, line = view[row, x - _RADIUS :], other[row, first - _RADIUS :]
        for k in range(len(costs)):
            cost = costs[k]
            for step in range(2 * _RADIUS + 1):
                cost = np.int16(
                    cost + abs(np.int16(np.int16(line[k + step]) - np.int16(own[step])))
                )
            costs[k] = cost
    best = 0
    for k in range(len(costs)):
        if costs[k] < costs[best]:
            best = k
    return best
