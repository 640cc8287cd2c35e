"""Where a box's feet are in the picture, whether they can be seen or not.

Someone k metres tall, whose feet are on row y at inverse depth w, has the top of their head on the
row t for which y - t = k w (v3 t - v2), where v is the floor's vertical in the frame (Criminisi,
Reid and Zisserman, Single View Metrology). So a head's row and a height give the row of the feet.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..types import Box
from .ground import MAX_RANGE, GroundPlane

USUAL_HEIGHT = 1.7
"""Metres."""
MIN_HEIGHT, MAX_HEIGHT = 0.5, 1.3
"""Multiples of that."""
HEIGHT_SPREAD = 0.05
"""How much people's heights differ, as a share of the usual one."""
EDGE_ERROR = 0.03
"""Of a box's height: the error of an edge that can be seen."""
HIDDEN_ERROR = 0.04
"""What is added for a hidden edge, which the tracker has kept from before or has guessed."""
CUT_ERROR = 5.0
"""Times the length by which a box falls short of the feet."""
FRAME_MARGIN = 0.01
"""A box that ends this near the frame's edge is taken to be cut by it."""
MIN_WHOLE_HEIGHT = 0.75
MAX_WHOLE_WIDTH = 0.5
"""A box that is below that share of its person's height, and also wider than this share of its
own height, has lost its legs behind something."""
MAX_HEIGHT_SECONDS = 5.0
"""The memory of a person's height."""
MAX_CAMERA_SECONDS = 600.0
"""The memory of the camera's vertical, in seconds of one person."""
_PRIOR_SECONDS = 0.2


@dataclass(slots=True)
class Height:
    """One person's height, as a multiple of the usual one."""

    ratio: float = 1.0
    seconds: float = 0.0
    """For how long they have been seen from head to foot."""


class FeetFinder:
    """Learns how tall people look in one camera. Boxes are in fractions of the frame."""

    def __init__(self, ground: GroundPlane, aspect: float) -> None:
        self.aspect = aspect
        self._horizon = ground.homography[2].tolist()
        _, v2, v3 = ground.vertical(aspect) * USUAL_HEIGHT
        self._prior = self._vertical = (float(-v2), float(v3))
        self._sums = np.zeros(5)
        """Weighted sums of 1, t, t², r and r t, for the regression of r = (y - t) / w on t."""

    def find(self, box: Box, visible: float, height: Height) -> tuple[float, float]:
        """The row of the feet, and its standard deviation."""
        x1, top, x2, bottom = box
        visible = self._seen(box, visible, height)
        feet_error = (bottom - top) * (EDGE_ERROR + HIDDEN_ERROR * (1 - visible))
        across, down, offset = self._horizon
        rise = height.ratio * self._rise(top)
        # A head on the horizon says nothing about its distance.
        if visible >= 1 or top < FRAME_MARGIN or (gain := 1 - rise * down) < 0.05:
            return bottom, feet_error
        row = (top + rise * (across * (x1 + x2) / 2 + offset)) / gain
        if row <= top:
            return bottom, feet_error
        doubt = HEIGHT_SPREAD / math.sqrt(1 + height.seconds)
        head_error = (row - top) * math.hypot(EDGE_ERROR, doubt) / gain
        # A box that ends well above the feet ends where they are hidden, and says little of them.
        short = row - bottom - (0 if self._is_cut(box, height) else head_error)
        feet_error += CUT_ERROR * max(short, 0)
        by_feet, by_head = feet_error**-2, (1 - visible) * head_error**-2
        return (by_feet * bottom + by_head * row) / (by_feet + by_head), (by_feet + by_head) ** -0.5

    def learn(self, box: Box, visible: float, height: Height, seconds: float) -> None:
        """Take a box that shows a person from head to foot as evidence of both heights."""
        top, weight = box[1], seconds * self._seen(box, visible, height) ** 4
        if weight <= 0 or top < FRAME_MARGIN or not (rise := self._measured_rise(box)):
            return
        ratio = min(max(rise / max(self._rise(top), 1e-6), MIN_HEIGHT), MAX_HEIGHT)
        height.ratio += (ratio - height.ratio) * weight / (height.seconds + weight + _PRIOR_SECONDS)
        height.seconds = min(height.seconds + weight, MAX_HEIGHT_SECONDS)
        # Someone who stays counts for less and less, so that one child cannot set the usual height.
        weight /= 1 + height.seconds**2
        self._sums += (weight, weight * top, weight * top**2, weight * rise, weight * rise * top)

    def refit(self) -> None:
        """People decide the vertical's length at once, and its tilt once their heads span rows."""
        self._sums *= min(1, MAX_CAMERA_SECONDS / max(self._sums[0], 1))
        weight, tops, squares, rises, products = self._sums.tolist()
        if weight > 0:
            offset, slope = self._prior
            top, rise = tops / weight, rises / weight
            expected = offset + slope * top
            trusted = (rises + _PRIOR_SECONDS * expected) / (weight + _PRIOR_SECONDS)
            stiffness = 0.5 + 0.02 * weight
            slope = (products - tops * rise + stiffness * slope) / (
                squares - tops * top + stiffness
            )
            self._vertical = (trusted - slope * top, slope)

    def _rise(self, top: float) -> float:
        """The usual height in the frame at an inverse depth of 1, for a head on this row."""
        return self._vertical[0] + self._vertical[1] * top

    def _measured_rise(self, box: Box) -> float:
        """The box's own height at an inverse depth of 1, or 0 if it is off the floor."""
        x1, top, x2, bottom = box
        across, down, offset = self._horizon
        nearness = across * (x1 + x2) / 2 + down * bottom + offset
        return (bottom - top) / nearness if nearness > 1 / MAX_RANGE else 0.0

    def _is_cut(self, box: Box, height: Height) -> bool:
        x1, top, x2, bottom = box
        if bottom > 1 - FRAME_MARGIN:
            return bottom < 1 + FRAME_MARGIN
        whole = MIN_WHOLE_HEIGHT * height.ratio * self._rise(top)
        squat = (x2 - x1) * self.aspect > MAX_WHOLE_WIDTH * (bottom - top)
        return squat and 0 < self._measured_rise(box) < whole

    def _seen(self, box: Box, visible: float, height: Height) -> float:
        return 0.0 if box[3] > 1 - FRAME_MARGIN or self._is_cut(box, height) else visible
