"""Network inputs cut from a frame, filtered so that shrinking does not alias."""

import cv2
import numpy as np

STRIDE = 32
GREY = 114
"""The padding that YOLO models are trained with."""
SMALL_TILE = 0.125
"""A tile up to this share of the frame is magnified enough by a smaller input."""
SMALL_INPUT = 0.64
"""The area of that input, of the full one. Much below it, DETR misses many people."""
MAX_ASPECT = 8


def warp_square(image: np.ndarray, to_image: np.ndarray, side: int) -> np.ndarray:
    """Sample `side` x `side` pixels from the unit square that the (2, 3) `to_image` places."""
    matrix = to_image / (side, side, 1)
    factor = int(np.hypot(*matrix[:, 0]) + 0.5)
    if factor > 1:
        corners = to_image @ np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
        extent = np.array(image.shape[1::-1])
        factor = min(factor, int(extent.min()))
        low = np.clip(corners.min(1) - factor, 0, extent - factor).astype(int)
        high = np.clip(corners.max(1) + 2 * factor, low + factor, extent).astype(int)
        cells = (high - low) // factor
        (left, top), (right, bottom) = low, low + cells * factor
        image = cv2.resize(image[top:bottom, left:right], cells, interpolation=cv2.INTER_AREA)
        matrix[:, 2] -= low
        matrix /= factor
    # OpenCV counts from the centre of the first pixel, and boxes from its corner.
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def grid_for(image: np.ndarray, cells: float, share: float) -> tuple[int, int]:
    """The rows and columns of `STRIDE` pixels that suit the picture's shape.

    There are about `cells`, or fewer for a tile whose `share` of the frame is small.
    """
    cells *= SMALL_INPUT if share <= SMALL_TILE else 1
    aspect = min(max(image.shape[1] / image.shape[0], 1 / MAX_ASPECT), MAX_ASPECT)
    short = max(1, round((cells / max(aspect, 1 / aspect)) ** 0.5))
    long = max(1, round(cells / short))
    return (short, long) if aspect >= 1 else (long, short)
