"""What the background model of a still camera says about boxes."""

import cv2
import numpy as np

from ..numerics.jit import kernel
from ..params import Params
from ..scene import Scene
from ..segment.background import CHANGED, UNKNOWN, Background

_LONGEST_SIDE = 400
"""The model works on the first level of the pyramid that is no larger."""
FILL, KNOWN, OFFSET = range(3)


class Foreground:
    def __init__(self, params: Params) -> None:
        self._params, self._model = params.foreground, params.background
        self._background: Background | None = None
        self._change = np.full((1, 1), UNKNOWN, np.uint8)
        self._unit, self._updated, self._moved = 1, -np.inf, -np.inf

    def restart(self, time: float) -> None:
        """The camera has moved, or the scene is new. The model waits for it to be still."""
        self._background, self._moved = None, time
        self._change = np.full((1, 1), UNKNOWN, np.uint8)

    def update(self, scene: Scene, people: np.ndarray) -> bool:
        """Learn from all but the boxes of `people`. Says whether this frame was looked at."""
        params, picture, time = self._params, scene.picture, scene.frame.time
        if scene.previous is None or scene.trajectories.camera.motion > params.still_camera:
            self.restart(time)
        if time - self._moved < params.settling or time - self._updated < params.interval:
            return False
        if self._background is None:
            level = next(n for n, at in enumerate(picture.levels) if max(at.shape) <= _LONGEST_SIDE)
            model = self._model._replace(memory=params.memory)
            self._background, self._unit = Background(picture, model, level), 1 << level
        self._change = self._background.compare(scene)
        protected = np.zeros_like(self._change)
        _fill_boxes(protected, people / self._unit, params.margin)
        self._background.learn(protected, min(time - self._updated, params.memory))
        self._updated = time
        return True

    @property
    def still(self) -> bool:
        return self._background is not None

    def measure(self, boxes: np.ndarray) -> np.ndarray:
        """(n, 3): the foreground's share of each box, the known share, and its offset in widths."""
        return _measure(self._change, boxes / self._unit, self._params.reach)

    def blobs(self) -> np.ndarray:
        """(n, 4): the upright patches of foreground, the largest first."""
        params, change = self._params, self._change
        moving = ((change >= CHANGED) & (change < UNKNOWN)).view(np.uint8)
        if cv2.countNonZero(moving) < params.min_blob:
            return np.empty((0, 4))
        joined = cv2.morphologyEx(moving, cv2.MORPH_CLOSE, np.ones((3, 1), np.uint8))
        outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        rectangles = np.array([cv2.boundingRect(each) for each in outlines if len(each) > 4])
        x, y, width, height = rectangles.reshape(-1, 4).T
        areas = width * height * (height > params.upright * width)
        kept = np.argsort(-areas, kind="stable")[
            : min((areas >= params.min_blob).sum(), params.max_blobs)
        ]
        return np.column_stack([x, y, x + width, y + height])[kept] * float(self._unit)


@kernel
def _fill_boxes(image: np.ndarray, boxes: np.ndarray, margin: float) -> None:
    for x1, y1, x2, y2 in boxes:
        pad = margin * (y2 - y1)
        for y in range(max(int(y1 - pad), 0), min(int(y2 + pad) + 1, image.shape[0])):
            for x in range(max(int(x1 - pad), 0), min(int(x2 + pad) + 1, image.shape[1])):
                image[y, x] = 1


@kernel
def _measure(change: np.ndarray, boxes: np.ndarray, reach: float) -> np.ndarray:
    """On a grid over the trunk and beside it, since legs and their shadows say little."""
    found = np.zeros((len(boxes), 3))
    for n in range(len(boxes)):
        x1, y1, x2, y2 = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        inner = known = fill = mass = moment = 1e-9
        for row in range(10):
            y = y1 + (0.08 + 0.065 * row) * (y2 - y1)
            for column in range(-8, 9):
                across = column / 8 * (0.5 + reach)
                x = (x1 + x2) / 2 + across * (x2 - x1)
                value = UNKNOWN
                if 0 <= x < change.shape[1] and 0 <= y < change.shape[0]:
                    value = change[int(y), int(x)]
                changed = CHANGED <= value < UNKNOWN
                mass, moment = mass + changed, moment + changed * across
                if abs(across) < 0.3:
                    inner, known, fill = inner + 1, known + (value < UNKNOWN), fill + changed
        found[n, FILL], found[n, KNOWN], found[n, OFFSET] = (
            fill / inner,
            known / inner,
            moment / mass,
        )
    return found
