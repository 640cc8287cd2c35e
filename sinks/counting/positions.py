"""Where tracks are, in the units of the shapes that count them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...online.types import Box
from ..zones import Anchor, Point

PERSON_METRES = 1.7


class Position(NamedTuple):
    """In fractions of the frame, or in metres on a floor."""

    time: float
    x: float
    feet: float
    center: float
    height: float
    aspect: float
    """The unit of x over that of y. Distances are in the unit of y."""

    def point(self, anchor: Anchor) -> Point:
        return self.x, self.feet if anchor == "feet" else self.center

    def heights_from(self, other: Position) -> float:
        distance = math.hypot((self.x - other.x) * self.aspect, self.feet - other.feet)
        return distance / max(self.height, other.height, 1e-6)


def in_frame(time: float, box: Box, width: int, height: int) -> Position:
    """Feet below the picture's edge count as on it, so shapes drawn to the edge catch them."""
    x1, y1, x2, y2 = map(float, box)
    x, feet, center = (
        min(max(value, 1e-3), 1 - 1e-3)
        for value in ((x1 + x2) / 2 / width, y2 / height, (y1 + y2) / 2 / height)
    )
    return Position(time, x, feet, center, (y2 - y1) / height, width / height)


def on_floor(time: float, point: Point) -> Position:
    x, y = map(float, point)
    return Position(time, x, y, y, PERSON_METRES, 1.0)


class Outline:
    """A polygon that measures distances."""

    def __init__(self, points: Sequence[Point]) -> None:
        # Relative to a corner, since float32 cannot hold map coordinates to the centimetre.
        self._x, self._y = points[0]
        self._points = np.subtract(points, points[0])
        self._scaled, self._aspect = np.empty(0), 0.0

    def depth(self, position: Position, anchor: Anchor) -> float:
        """How far inside the edge; negative outside."""
        if position.aspect != self._aspect:
            self._aspect = position.aspect
            self._scaled = (self._points * (self._aspect, 1)).astype(np.float32)
        x, y = position.point(anchor)
        return cv2.pointPolygonTest(self._scaled, ((x - self._x) * self._aspect, y - self._y), True)
