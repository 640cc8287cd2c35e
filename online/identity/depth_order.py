"""Depth order and visibility, from where people stand and from which trajectories end."""

import numpy as np

from ..geometry import iou, sizes
from ..numerics.jit import kernel
from ..params.identity import DepthOrderParams
from ..steering.detectlets import CAPACITY
from ..steering.shapes import COLUMNS, ROWS, likelihood
from .records import Columns


class DepthOrder(Columns):
    def __init__(self, params: DepthOrderParams) -> None:
        self._params = params
        self._lead = np.zeros(CAPACITY)
        """How many more trajectories of others ended on this figure than the reverse, lately."""
        self.visible = np.zeros(CAPACITY)
        """The fraction of the figure that the frame shows and no nearer figure covers."""
        self.visible_when_detected = np.zeros(CAPACITY)

    def reset(self, rows: np.ndarray, time: float) -> None:
        super().reset(rows, time)
        self.visible[rows] = 1

    def count_endings(self, *ended_and_figures: np.ndarray) -> None:
        """A trajectory that ends on another figure was covered by it: move that one forward."""
        _count_endings(self._lead, *ended_and_figures)

    def order(
        self, rows: np.ndarray, boxes: np.ndarray, disparities: np.ndarray, step: float
    ) -> np.ndarray:
        """The places in `rows` from near to far: by disparity where known, else by the feet."""
        params, boxes, disparities = self._params, boxes[rows], disparities[rows]
        self._lead[rows] *= np.exp(-step / params.lead_time)
        lead = (
            params.lead_reach * sizes(boxes)[:, 1] * np.tanh(self._lead[rows] / params.lead_scale)
        )
        order = np.argsort(-(boxes[:, 3] + lead), kind="stable")
        known = ~np.isnan(disparities[order])
        order[known] = order[known][np.argsort(-disparities[order[known]], kind="stable")]
        return order

    def measure(
        self,
        rows: np.ndarray,
        boxes: np.ndarray,
        shapes: np.ndarray,
        solid: np.ndarray,
        size: np.ndarray,
        detected: np.ndarray,
    ) -> None:
        width, height = size.tolist()
        self.visible[rows] = visible_fractions(
            rows, boxes, shapes, solid, width, height, self._params.opacity
        )
        self.visible_when_detected[detected] = self.visible[detected]

    def at_own_depth(self, boxes: np.ndarray, disparities: np.ndarray) -> np.ndarray:
        """Which boxes a stereo pair sets apart from all that they overlap."""
        if np.isnan(disparities).all():
            return np.zeros(len(boxes), bool)
        apart = np.abs(disparities - disparities[:, None]) > self._params.own_depth * disparities
        return (apart | (iou(boxes, boxes) == 0) | np.eye(len(boxes), dtype=bool)).all(1)


@kernel
def _count_endings(
    lead: np.ndarray,
    points: np.ndarray,
    owners: np.ndarray,
    claims: np.ndarray,
    boxes: np.ndarray,
    shapes: np.ndarray,
    manoeuvre: np.ndarray,
) -> None:
    for i in range(len(points)):
        for other in claims[i]:
            if owners[i] >= 0 and other >= 0 and other != owners[i]:
                x, y = points[i, 0], points[i, 1]
                vote = likelihood(shapes, boxes, other, x, y)
                vote *= (1 - manoeuvre[owners[i]]) ** 2  # a fast limb loses points anyway
                lead[other] += vote
                lead[owners[i]] -= vote


@kernel
def visible_fractions(
    rows: np.ndarray,
    boxes: np.ndarray,
    shapes: np.ndarray,
    solid: np.ndarray,
    width: int,
    height: int,
    opacity: float,
) -> np.ndarray:
    """The share of each figure that the frame shows and no nearer `solid` figure covers."""
    shares = np.empty(len(rows))
    hiders = np.empty(len(rows), np.intp)
    for n, row in enumerate(rows):
        count = 0
        for other in rows[:n]:
            across = min(boxes[row, 2], boxes[other, 2]) > max(boxes[row, 0], boxes[other, 0])
            down = min(boxes[row, 3], boxes[other, 3]) > max(boxes[row, 1], boxes[other, 1])
            if across and down and solid[other]:
                hiders[count] = other
                count += 1
        seen, whole = 0.0, 1e-9
        for line in range(1, ROWS, 3):
            y = boxes[row, 1] + (line + 0.5) / ROWS * (boxes[row, 3] - boxes[row, 1])
            for column in range(1, COLUMNS, 3):
                x = boxes[row, 0] + (column + 0.5) / COLUMNS * (boxes[row, 2] - boxes[row, 0])
                weight = shapes[row, line, column]
                whole += weight
                if 0 <= x < width and 0 <= y < height:
                    for other in hiders[:count]:
                        weight *= max(0.0, 1 - opacity * likelihood(shapes, boxes, other, x, y))
                    seen += weight
        shares[n] = seen / whole
    return shares


@kernel
def feet_visibility(boxes: np.ndarray, height: int) -> np.ndarray:
    """The share of each lower edge that the frame shows and no earlier box covers."""
    shares = np.zeros(len(boxes))
    for n in range(len(boxes)):
        shares[n] = boxes[n, 3] < height - 1
        for other in range(n):
            if boxes[other, 1] < boxes[n, 3] <= boxes[other, 3]:
                common = min(boxes[n, 2], boxes[other, 2]) - max(boxes[n, 0], boxes[other, 0])
                shares[n] *= 1 - max(common, 0.0) / (boxes[n, 2] - boxes[n, 0])
    return shares
