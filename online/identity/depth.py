"""Depth order and visibility, from where people stand and from which trajectories end."""

import numpy as np

from ..numerics.jit import kernel
from ..steering.detectlets import Detectlets
from ..steering.shapes import COLUMNS, ROWS, likelihood


@kernel
def count_endings(
    lost: np.ndarray,
    points: np.ndarray,
    owners: np.ndarray,
    claims: np.ndarray,
    detectlets: Detectlets,
    agility: np.ndarray,
    lead: np.ndarray,
) -> None:
    """A trajectory that ends on another figure was covered by it: move that one forward."""
    for i in lost:
        for other in claims[i]:
            if owners[i] >= 0 and other >= 0 and other != owners[i]:
                x, y = points[i, 0], points[i, 1]
                vote = likelihood(detectlets.shapes, detectlets.boxes, other, x, y)
                vote *= (1 - agility[owners[i]]) ** 2  # a whirling limb loses its points unaided
                lead[other] += vote
                lead[owners[i]] -= vote


@kernel
def unhidden_shares(
    rows: np.ndarray,
    boxes: np.ndarray,
    shapes: np.ndarray,
    solid: np.ndarray,
    width: int,
    height: int,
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
                        weight *= max(0.0, 1 - 1.3 * likelihood(shapes, boxes, other, x, y))
                    seen += weight
        shares[n] = seen / whole
    return shares


@kernel
def feet_visibility(boxes: np.ndarray, solid: np.ndarray, height: int) -> np.ndarray:
    """The share of each lower edge that the frame shows and no earlier `solid` box covers."""
    shares = np.zeros(len(boxes))
    for n in range(len(boxes)):
        shares[n] = boxes[n, 3] < height - 1
        for other in range(n):
            if solid[other] and boxes[other, 1] < boxes[n, 3] <= boxes[other, 3]:
                common = min(boxes[n, 2], boxes[other, 2]) - max(boxes[n, 0], boxes[other, 0])
                shares[n] *= 1 - max(common, 0.0) / (boxes[n, 2] - boxes[n, 0])
    return shares
