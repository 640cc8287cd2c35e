"""Which pixels and which trajectories move unlike their surroundings (thesis 3.4)."""

import cv2
import numpy as np

from ...frames.pyramid import ImagePyramid
from ...params import Params
from ...scene import Scene
from ...trajectories.store import CAPACITY
from ..background import CHANGED, UNKNOWN, Background
from .surround import FlowContrast

_MIN_FLOW_SIDE = 48


class Saliency:
    """Maps are at a reduced size, `unit` working pixels to one of theirs."""

    def __init__(self, picture: ImagePyramid, params: Params) -> None:
        self._params, self.background = params.saliency, Background(picture, params.background)
        self.unit = 1 << self.background.level
        self.strength: np.ndarray = np.zeros_like(picture.levels[self.background.level], np.float32)
        """Per pixel; above 1 is salient."""
        self.panning = False
        self.new_slots = np.empty(0, np.intp)
        """The slots whose trajectories began in the last update."""
        self._newest = 0
        self._credit = np.zeros(CAPACITY)
        """Per slot: the seconds of rest after which it is no longer salient."""
        self._travel = np.zeros((CAPACITY, 2))
        """Per slot: its recent displacement against the camera's, in which jitter cancels."""
        self._camera_speed = 0.0
        self._contrast = FlowContrast(self.strength.shape)

    def update(self, scene: Scene) -> np.ndarray:
        """Take in a frame, and return the slots of the salient trajectories, oldest first."""
        store, width, params = scene.trajectories, scene.picture.width, self._params
        change = self.background.compare(scene)
        slots = store.living()
        self.new_slots = slots[store.serial[slots] > self._newest]
        self._newest = store.serial[self.new_slots].max(initial=self._newest)
        self._credit[self.new_slots] = self._travel[self.new_slots] = 0
        if scene.previous is None:
            return slots[:0]
        step = scene.history.elapsed()
        speed = store.camera.motion / step / width
        self._camera_speed += min(step / params.camera_memory, 1) * (speed - self._camera_speed)
        self.panning = self._camera_speed > params.panning and min(change.shape) >= _MIN_FLOW_SIDE
        slots = slots[store.age[slots] > 0]
        points, before = store.positions().take(slots, 0), store.positions(1).take(slots, 0)
        steps = points - before - store.camera.flow(before)
        if self.panning:
            fresh, warped = self._flow_contrast(scene.previous, scene.picture, change)
            self.strength = fresh + (warped - fresh) * np.float32(
                np.exp(-step / params.flow_memory)
            )
            pausing = np.hypot(*steps.T) < params.pausing * width * step
            self.strength[self._held(warped, change, slots, points, pausing)] = 2
        else:
            fresh = self.strength = (change != UNKNOWN) * change * np.float32(1 / CHANGED)

        travel = self._travel[slots] * np.exp(-step / params.travel_memory)
        self._travel[slots] = travel = travel + steps
        pixels = self.pixels(points)
        moving = cv2.dilate(fresh, np.ones((3, 3), np.uint8))[pixels] > 1
        least = max(params.min_speed * width * params.travel_memory, params.min_travel)
        moving &= np.hypot(*travel.T) > least
        credit = self._credit[slots] + step * (moving / params.salient_share - 1)
        # A point that was dragged off its object lies on background that has not changed.
        credit[~moving & (change[pixels] < CHANGED / 3)] /= 2
        self._credit[slots] = np.clip(credit, 0, params.max_pause)
        return slots[credit > 0]

    def _flow_contrast(
        self, previous: ImagePyramid, current: ImagePyramid, change: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """This frame's contrast, less ground that was just uncovered, and the last strength."""
        level = self.background.level
        fresh = self._contrast.measure(previous.levels[level], current.levels[level], self._params)
        fresh *= np.minimum(cv2.blur(change, (3, 3)) * np.float32(1 / CHANGED), 1)
        return fresh, self._contrast.warp(np.minimum(self.strength, 2))

    def _held(
        self, warped: np.ndarray, change: np.ndarray, slots: np.ndarray, points: np.ndarray,
        pausing: np.ndarray,
    ) -> np.ndarray:  # fmt: skip
        """Something that pauses has no flow of its own: its trajectories keep it (figure 3.13)."""
        # Warping erodes an outline, so it grows back where the plate shows a change.
        grown = cv2.dilate(warped, np.ones((3, 3), np.uint8)) > 1
        salient = np.where((change > CHANGED) & (change != UNKNOWN), grown, warped > 1)
        salient &= change > CHANGED / 2
        count, names = cv2.connectedComponents(salient.view(np.uint8))
        proven = self.moved_for(slots) > self._params.held_after
        majority = np.bincount(names[self.pixels(points[proven])], 2 * pausing[proven] - 1, count)
        return salient & (majority > 2).take(names.astype(np.intp)) & (self.around(points) > 0)

    def foreground(self) -> np.ndarray:
        """The thesis's F_t, as uint8 0 and 1."""
        pixels = (cv2.blur(np.minimum(self.strength, 2), (3, 3)) > 1).view(np.uint8)
        gaps = self._params.flow_closing if self.panning else self._params.closing
        sides = [int(gap * max(pixels.shape) / 2) * 2 + 1 for gap in gaps]
        shape = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, sides)
        return cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, shape)

    def moved_for(self, slots: np.ndarray) -> np.ndarray:
        """The seconds of motion that each trajectory has to its credit."""
        return self._credit[slots] / (1 / self._params.salient_share - 1)

    def pool(self, slots: np.ndarray) -> None:
        """Raise an object's trajectories to their median credit, or its legs would fade first."""
        self._credit[slots] = np.maximum(self._credit[slots], np.median(self._credit[slots]))

    def pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of working points in the maps."""
        height, width = self.strength.shape
        places = np.rint(points / self.unit).astype(np.intp)
        return places[:, 1].clip(0, height - 1), places[:, 0].clip(0, width - 1)

    def around(self, points: np.ndarray) -> np.ndarray:
        """A uint8 map of 1 near the points, reaching far enough down to take in legs."""
        marks = np.zeros(self.strength.shape, np.uint8)
        marks[self.pixels(points)] = 1
        reach = max(marks.shape) // 60
        return cv2.dilate(marks, np.ones((6 * reach + 1, 2 * reach + 1), np.uint8))
