"""Where in its box a figure is likely to be: a small map of probabilities per detectlet."""

import cv2
import numpy as np

from ..numerics.jit import kernel

ROWS, COLUMNS = 24, 12


def _upright_person() -> np.ndarray:
    down = (np.arange(ROWS) + 0.5) / ROWS
    across = np.abs((np.arange(COLUMNS) + 0.5) / COLUMNS - 0.5)
    half_width = np.interp(down, [0, 0.12, 0.2, 0.5, 0.7, 1], [0.14, 0.18, 0.38, 0.38, 0.3, 0.3])
    peak = np.interp(down, [0, 0.08, 0.2, 0.55, 0.75, 1], [0.55, 0.8, 0.93, 0.93, 0.65, 0.35])
    inside = 1 / (1 + np.exp((across - half_width[:, None]) / 0.06))
    return (0.03 + peak[:, None] * inside).astype(np.float32)


PERSON = _upright_person()
OBJECT = cv2.blur(np.full_like(PERSON, 0.85), (5, 7), borderType=cv2.BORDER_CONSTANT)


@kernel
def likelihood(shapes: np.ndarray, boxes: np.ndarray, row: int, x: float, y: float) -> float:
    """The probability that a point is on the figure of `row`, were nothing in front of it."""
    across = (x - boxes[row, 0]) / (boxes[row, 2] - boxes[row, 0])
    down = (y - boxes[row, 1]) / (boxes[row, 3] - boxes[row, 1])
    if not (0 <= across < 1 and 0 <= down < 1):
        return 0.0
    return shapes[row, int(down * ROWS), int(across * COLUMNS)]
