"""Many small crops of a frame packed into one picture, so that one detector run sees them all."""

import cv2
import numpy as np

from steertrack.online.frames.images import shrink
from steertrack.online.types import InputError

from .crops import GREY

CELL = (96, 128)
"""The width and height of one crop in the mosaic. Both are multiples of the networks' stride."""
GRIDS = ((2, 1), (2, 2), (4, 2), (4, 3), (4, 4), (6, 4))
"""Columns and rows, smallest first. Each is compiled when first used, so there are few."""
MAX_CROPS = GRIDS[-1][0] * GRIDS[-1][1]


class Mosaic:
    """`crops` are (n, 4) corners in the frame's pixels. What lies outside the frame is grey."""

    def __init__(self, image: np.ndarray, crops: np.ndarray) -> None:
        if not np.isfinite(crops).all() or (crops[:, 2:] <= crops[:, :2]).any():
            raise InputError("each crop must be a finite box with x1 < x2 and y1 < y2")
        self._grid = columns, rows = next(grid for grid in GRIDS if np.prod(grid) >= len(crops))
        self.picture = np.full((rows * CELL[1], columns * CELL[0], 3), GREY, np.uint8)
        self._corners = np.column_stack(np.divmod(np.arange(len(crops)), columns)[::-1]) * CELL
        self._crops = crops
        self._scales = (crops[:, 2:] - crops[:, :2]) / CELL
        for crop, scale, (left, top) in zip(crops, self._scales, self._corners, strict=True):
            cell = self.picture[top : top + CELL[1], left : left + CELL[0]]
            _fill(cell, image, crop, scale)

    def to_frame(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mosaic's (m, 4) boxes in the frame's pixels, and each one's crop or -1.

        A box belongs to the cell that holds its centre, and is clipped to it.
        """
        centres = np.nan_to_num((boxes[:, :2] + boxes[:, 2:]) / 2, nan=-1, posinf=-1, neginf=-1)
        column, row = (centres // CELL).T
        index = row * self._grid[0] + column
        inside = (column >= 0) & (column < self._grid[0]) & (row >= 0) & (index < len(self._crops))
        index = np.where(inside, index, -1).astype(int)
        local = np.clip(boxes.reshape(-1, 2, 2) - self._corners[index, None], 0, CELL)
        placed = local * self._scales[index, None] + self._crops[index, None, :2]
        return placed.reshape(-1, 4), index


def _fill(cell: np.ndarray, image: np.ndarray, crop: np.ndarray, scale: np.ndarray) -> None:
    """Draw `crop` into `cell`; `scale` is the frame's pixels per pixel of the cell."""
    extent = image.shape[1::-1]
    low = np.clip(np.floor(crop[:2] - scale), 0, extent).astype(int)
    high = np.clip(np.ceil(crop[2:] + scale), 0, extent).astype(int)
    if (high <= low).any():
        return
    patch = image[low[1] : high[1], low[0] : high[0]]
    if scale.max() > 2:  # interpolation alone would alias
        patch = shrink(patch, *np.maximum(np.rint((high - low) / scale), 1).astype(int))
    step = (high - low) / patch.shape[1::-1]
    # OpenCV counts from the centre of the first pixel, and boxes from its corner.
    shift = (crop[:2] - low + scale / 2) / step - 0.5
    matrix = np.column_stack([np.diag(scale / step), shift])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cell[:] = cv2.warpAffine(patch, matrix, CELL, flags=flags, borderValue=(GREY,) * 3)
