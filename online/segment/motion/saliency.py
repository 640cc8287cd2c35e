"""Which pixels and which trajectories move unlike their surroundings (thesis 3.4)."""

import cv2
import numpy as np

from ...frames.pyramid import ImagePyramid
from ...scene import Scene
from ...trajectories.store import CAPACITY
from ..background import CHANGED, UNKNOWN, Background
from .surround import FlowContrast

SALIENT_SHARE = 0.1
"""A trajectory is salient while it has moved for this share of its life."""
LONGEST_PAUSE = 120.0
"""Seconds after which something that stopped becomes part of the scenery."""
SLOWEST = 0.006
"""The least speed that counts as motion, in picture widths per second."""
PANNING = 0.015
"""The camera's speed, in the same unit, from which dense flow replaces the background plate."""
TRAVEL_MEMORY = 0.5
FLOW_MEMORY = 0.06
HELD_AFTER = 0.5
"""Seconds of motion after which a trajectory can hold its object's pixels for a moving camera."""
PAUSING = 0.1
"""The speed, in picture widths per second, below which it does."""
CLOSING = (0.008, 0.018)
"""The gaps, across and down and in picture widths, that do not part two components."""
FLOW_CLOSING = (0.03, 0.03)
_SMALLEST_FLOW_SIDE = 48


class Saliency:
    """Maps are at a reduced size, `unit` working pixels to one of theirs."""

    def __init__(self, picture: ImagePyramid) -> None:
        self.background = Background(picture)
        self.unit = 1 << self.background.level
        self.strength: np.ndarray = np.zeros(
            picture.levels[self.background.level].shape, np.float32
        )
        """Per pixel; above 1 is salient."""
        self.panning = False
        self.new_slots = np.empty(0, np.intp)
        """The slots that the last update found in new hands."""
        self._newest = 0
        self._credit = np.zeros(CAPACITY)
        """Per slot: the seconds of rest after which its share of motion falls below the bar."""
        self._travel = np.zeros((CAPACITY, 2))
        """Per slot: its recent displacement against the camera's, in which jitter cancels."""
        self._camera_speed = 0.0
        self._contrast = FlowContrast(self.strength.shape)

    def update(self, scene: Scene) -> np.ndarray:
        """Take in a frame, and return the slots of the salient trajectories, oldest first."""
        store, width = scene.trajectories, scene.picture.width
        change = self.background.compare(scene)
        slots = store.living()
        self.new_slots = slots[store.serial[slots] > self._newest]
        self._newest = store.serial[self.new_slots].max(initial=self._newest)
        self._credit[self.new_slots] = self._travel[self.new_slots] = 0
        if scene.previous is None:
            return slots[:0]
        step = max(store.elapsed(), 1e-3)
        speed = store.camera.motion / step / width
        self._camera_speed += min(step / 0.3, 1) * (speed - self._camera_speed)
        self.panning = self._camera_speed > PANNING and min(change.shape) >= _SMALLEST_FLOW_SIDE
        slots = slots[store.age[slots] > 0]
        points, before = store.positions().take(slots, 0), store.positions(1).take(slots, 0)
        steps = points - before - store.camera.flow(before)
        if self.panning:
            fresh, carried = self._flow_contrast(scene.previous, scene.picture, change)
            self.strength = fresh + (carried - fresh) * np.float32(np.exp(-step / FLOW_MEMORY))
            pausing = np.hypot(*steps.T) < PAUSING * width * step
            self.strength[self._held(carried, change, slots, points, pausing)] = 2
        else:
            fresh = self.strength = (change != UNKNOWN) * change * np.float32(1 / CHANGED)

        travel = self._travel[slots] * np.exp(-step / TRAVEL_MEMORY)
        self._travel[slots] = travel = travel + steps
        pixels = self.pixels(points)
        moving = cv2.dilate(fresh, np.ones((3, 3), np.uint8))[pixels] > 1
        moving &= np.hypot(*travel.T) > max(SLOWEST * width * TRAVEL_MEMORY, 1.5)
        credit = self._credit[slots] + step * (moving / SALIENT_SHARE - 1)
        # A point that was dragged off its object lies on background that has not changed.
        credit[~moving & (change[pixels] < CHANGED / 3)] /= 2
        self._credit[slots] = np.clip(credit, 0, LONGEST_PAUSE)
        return slots[credit > 0]

    def _flow_contrast(
        self, previous: ImagePyramid, current: ImagePyramid, change: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """This frame's contrast, less ground that was just uncovered, and the last strength."""
        level = self.background.level
        fresh = self._contrast.measure(previous.levels[level], current.levels[level])
        fresh *= np.minimum(cv2.blur(change, (3, 3)) * np.float32(1 / CHANGED), 1)
        return fresh, self._contrast.warp(np.minimum(self.strength, 2))

    def _held(
        self, carried: np.ndarray, change: np.ndarray, slots: np.ndarray, points: np.ndarray,
        pausing: np.ndarray,
    ) -> np.ndarray:  # fmt: skip
        """Something that pauses has no flow of its own: its trajectories keep it (figure 3.13)."""
        # Carrying wears an outline down, and the plate can make that good.
        grown = cv2.dilate(carried, np.ones((3, 3), np.uint8)) > 1
        salient = np.where((change > CHANGED) & (change != UNKNOWN), grown, carried > 1)
        salient &= change > CHANGED / 2
        count, names = cv2.connectedComponents(salient.view(np.uint8))
        proven = self.moved_for(slots) > HELD_AFTER
        majority = np.bincount(names[self.pixels(points[proven])], 2 * pausing[proven] - 1, count)
        return salient & (majority > 2).take(names.astype(np.intp)) & (self.around(points) > 0)

    def foreground(self) -> np.ndarray:
        """The thesis's F_t, as uint8 0 and 1."""
        pixels = (cv2.blur(np.minimum(self.strength, 2), (3, 3)) > 1).view(np.uint8)
        gaps = FLOW_CLOSING if self.panning else CLOSING
        sides = [int(gap * max(pixels.shape) / 2) * 2 + 1 for gap in gaps]
        shape = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, sides)
        return cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, shape)

    def moved_for(self, slots: np.ndarray) -> np.ndarray:
        """The seconds of motion that each trajectory has to its credit."""
        return self._credit[slots] / (1 / SALIENT_SHARE - 1)

    def pool(self, slots: np.ndarray) -> None:
        """One object's trajectories all rest on its record, or its legs would fade first."""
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
