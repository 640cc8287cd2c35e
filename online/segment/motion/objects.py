"""Topological tracking (thesis 3.4): boxes round whatever moves, with no detector."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ...geometry import areas, covered, sizes
from ...params.segment import ObjectParams
from ...scene import Scene
from ...settings import Settings
from ...types import Detections
from ...variants import VARIANTS
from .saliency import Saliency
from .separation import separate
from .topology import Topology


class _Component(NamedTuple):
    """One connected part of the foreground map."""

    window: tuple[slice, slice]
    pixels: np.ndarray
    slots: np.ndarray


class MovingObjects:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topology = Topology(settings.window, settings.params.objects.stray_share)
        self._saliency: Saliency | None = None
        self.foreground: np.ndarray | None = None
        """The last frame's evidence of motion, in -1..1 and at a reduced size."""
        self.clusters: list[np.ndarray] = []
        """The slots of each of the last frame's objects."""

    def update(self, scene: Scene) -> Detections | None:
        """The moving objects of this frame, in working pixels; None if it is the first."""
        store, settings, params = scene.trajectories, self._settings, self._settings.params.objects
        if self._saliency is None or scene.previous is None:
            self._saliency = Saliency(scene.picture, settings.params)
        saliency, topology = self._saliency, self._topology
        slots = saliency.update(scene)
        topology.forget(saliency.new_slots)
        points = store.positions().take(slots, 0)
        components = list(_components(saliency, slots, points, params))
        if VARIANTS[settings.method].steering:
            topology.record([component.slots for component in components], scene.frame.time)

        boxes, self.clusters = [], []
        moving = np.zeros(saliency.strength.shape, np.uint8)
        for window, pixels, members in components:
            moving[window] |= pixels
            size = max(pixels.shape) * saliency.unit
            objects = separate(
                scene, topology, members, size, settings.merge_threshold, settings.params
            )
            corner = (window[1].start, window[0].start)
            places = [store.positions()[own] / saliency.unit - corner for own in objects]
            boxes += [(box + corner * 2 - 0.25) * saliency.unit for box in _divide(pixels, places)]
            self.clusters += objects
        for own in self.clusters:
            topology.inherit(own)
            saliency.pool(own)
        protected = cv2.dilate(moving, np.ones((3, 3), np.uint8)) & saliency.around(points)
        saliency.background.learn(protected, scene.history.elapsed() if scene.previous else 0.0)
        strength = np.maximum(saliency.strength, moving)
        self.foreground = (strength - 1) / (strength + 1)
        if scene.previous is None:
            return None
        found = np.reshape(boxes, (-1, 4))
        moved = [np.sort(saliency.moved_for(own))[-params.min_points] for own in self.clusters]
        scores = np.interp(moved, (0, params.sure_after), params.scores)
        scores = np.where(_scraps(found, params), params.scores[0], scores)
        return Detections(found, scores, ["object"] * len(found), typical_score=params.scores[1])


def _scraps(boxes: np.ndarray, params: ObjectParams) -> np.ndarray:
    """Small boxes right beside a large one: a hand, a foot or a shadow more often than not."""
    reach = boxes + params.scrap_reach * sizes(boxes).max(1, keepdims=True) * (-1, -1, 1, 1)
    larger = params.scrap_share * areas(boxes) > areas(boxes)[:, None]
    return (larger & (covered(boxes, reach) > 0.5)).any(1)


def _components(
    saliency: Saliency, slots: np.ndarray, points: np.ndarray, params: ObjectParams
) -> Iterator[_Component]:
    """The components that hold salient trajectories, largest first."""
    count, names, stats, _ = cv2.connectedComponentsWithStats(saliency.foreground())
    # Points cling to outlines, so one just outside still belongs.
    grown = cv2.dilate(names.astype(np.float32), np.ones((3, 3), np.uint8))
    homes, extents = grown[saliency.pixels(points)].astype(np.intp), stats[:, cv2.CC_STAT_AREA]
    real = np.bincount(homes, minlength=count) >= params.min_points
    real &= extents >= params.min_area * names.size
    by_size = sorted(np.flatnonzero(real[1:]) + 1, key=lambda name: -extents[name])
    for name in by_size[: params.max_components]:
        left, top, width, height = stats[name, :4].tolist()
        window = np.s_[max(top - 2, 0) : top + height + 2, max(left - 2, 0) : left + width + 2]
        pixels = names[window] == name
        if saliency.panning or not saliency.background.clear_ghost(window, pixels):
            yield _Component(window, pixels, slots[homes == name])


def _divide(pixels: np.ndarray, places: list[np.ndarray]) -> Iterator[np.ndarray]:
    """A box per object round the pixels that lie nearest to its trajectories.

    Distance downwards counts a third, since legs keep few trajectories and are below their torso.
    """
    rows, columns = np.nonzero(pixels)
    nearest = np.zeros(len(rows), np.intp)
    if len(places) > 1:
        distances = []
        for points in places:
            marks = np.ones((len(pixels) // 3 + 1, pixels.shape[1]), np.uint8)
            x, y = np.clip(points, 0, np.array(pixels.shape[::-1]) - 1).astype(int).T
            marks[y // 3, x] = 0
            distances.append(cv2.distanceTransform(marks, cv2.DIST_L2, 3)[rows // 3, columns])
        nearest = np.argmin(distances, 0)
    for number, points in enumerate(places):
        own = nearest == number
        x, y = (columns[own], rows[own]) if own.any() else points.T
        yield np.array([x.min(), y.min(), x.max() + 1, y.max() + 1], float)
