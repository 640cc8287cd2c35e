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
    return _overlaps(np.ascontiguousarray(boxes, float), np.ascontiguousarray(by, float), False)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _overlaps(np.ascontiguousarray(first, float), np.ascontiguousarray(second, float), True)


@kernel
def _overlaps(first: np.ndarray, second: np.ndarray, of_union: bool) -> np.ndarray:
    shares = np.empty((len(first), len(second)))
    for i in range(len(first)):
        own = (first[i, 2] - first[i, 0]) * (first[i, 3] - first[i, 1])
        for j in range(len(second)):
            width = min(first[i, 2], second[j, 2]) - max(first[i, 0], second[j, 0])
            height = min(first[i, 3], second[j, 3]) - max(first[i, 1], second[j, 1])
            common = max(width, 0) * max(height, 0)
            other = (second[j, 2] - second[j, 0]) * (second[j, 3] - second[j, 1])
            shares[i, j] = common / max(own + other - common if of_union else own, 1e-9)
    return shares
