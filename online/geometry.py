"""Boxes as (n, 4) arrays of x1, y1, x2, y2."""

import numpy as np

from .numerics.jit import kernel


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def shifted(boxes: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    return boxes + np.concatenate([shifts, shifts], -1)


def covered(boxes: np.ndarray, by: np.ndarray) -> np.ndarray:
    """(n, m): the share of each box that lies inside each of `by`."""
    return _common(boxes, by) / np.maximum(areas(boxes), 1e-9)[:, None]


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    common = _common(first, second)
    return common / np.maximum(areas(first)[:, None] + areas(second) - common, 1e-9)


def _common(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _intersections(np.ascontiguousarray(first, float), np.ascontiguousarray(second, float))


@kernel
def _intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    common = np.empty((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            width = min(first[i, 2], second[j, 2]) - max(first[i, 0], second[j, 0])
            height = min(first[i, 3], second[j, 3]) - max(first[i, 1], second[j, 1])
            common[i, j] = max(width, 0) * max(height, 0)
    return common
