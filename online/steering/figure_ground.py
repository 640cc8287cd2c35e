"""Figure or ground, by colour: the sides of figure-aware equation 3, with no pose network."""

import numpy as np

from ..numerics.jit import kernel
from .shapes import ROWS

BANDS = 5
BAND_OF_ROW = np.searchsorted([0.14, 0.33, 0.52, 0.74], (np.arange(ROWS) + 0.5) / ROWS)
LUMA_BINS, CHROMA_BINS = 10, 7
BINS = LUMA_BINS * CHROMA_BINS**2
_DULL = 6.0
"""Chroma levels from grey, within which lie half of the bins."""
_TINT = np.arange(256) - 128.0
# Clothes are mostly dark and dull, so bins are finest there.
LUMA_PLACE = np.sqrt(np.arange(256) / 256) * (LUMA_BINS - 1)
CHROMA_PLACE = (_TINT / (np.abs(_TINT) + _DULL) + 1) / 2 * (CHROMA_BINS - 1)
"""Where each level lies among the bins."""


@kernel
def colour_at(luma: np.ndarray, chroma: np.ndarray, x: float, y: float) -> int:
    """The bin of a point inside the picture. `chroma` is (2, height, width) at half the size."""
    row, column = int(y + 0.5), int(x + 0.5)
    light = int(LUMA_PLACE[luma[row, column]] + 0.5)
    blue = int(CHROMA_PLACE[chroma[0, row // 2, column // 2]] + 0.5)
    red = int(CHROMA_PLACE[chroma[1, row // 2, column // 2]] + 0.5)
    return (light * CHROMA_BINS + blue) * CHROMA_BINS + red


@kernel
def figure_logit(
    contrasts: np.ndarray, boxes: np.ndarray, row: int, y: float, colour: int
) -> float:
    """The log-odds that a colour, at this height in a box, is its figure's and not its ground's."""
    down = int((y - boxes[row, 1]) / (boxes[row, 3] - boxes[row, 1]) * ROWS)
    return contrasts[row, BAND_OF_ROW[min(max(down, 0), ROWS - 1)], colour]
