"""A frame at the size that the tracker works at, with its pyramid."""

from copy import copy
from functools import cached_property

import cv2
import numpy as np

from .images import shrink

WORKING_SIDE = 960
LEVELS = 4
BORDER = 12
"""Pixels of padding round each level, so that kernels read patches without testing each pixel."""


class ImagePyramid:
    """The luma pyramid, all levels in one padded array, and the chroma planes as they came."""

    def __init__(self, luma: np.ndarray, chroma: tuple[np.ndarray, np.ndarray] | None = None):
        source_height, source_width = luma.shape
        self.scale = min(1.0, WORKING_SIDE / max(luma.shape))
        """Working pixels per source pixel."""
        self.width = max(1, round(source_width * self.scale))
        self.height = max(1, round(source_height * self.scale))
        neutral = np.full((1, 1), 128, np.uint8)
        self.chroma = chroma or (neutral, neutral)

        self.layout = np.empty((LEVELS, 3), np.int64)
        """Per level: the offset of its first pixel in `atlas`, its width and its height."""
        sizes = [(-(-self.width >> n), -(-self.height >> n)) for n in range(LEVELS)]
        stride = self.width + 2 * BORDER
        self.atlas = np.empty((sum(h + 2 * BORDER for _, h in sizes), stride), np.uint8)
        self.levels: list[np.ndarray] = []
        top = 0
        for level, (width, height) in enumerate(sizes):
            padded = self.atlas[top : top + height + 2 * BORDER, : width + 2 * BORDER]
            inner = padded[BORDER:-BORDER, BORDER:-BORDER]
            if level:
                cv2.pyrDown(self.levels[-1], dst=inner)
            else:
                shrink(luma, width, height, inner)
            padded[:BORDER, BORDER:-BORDER], padded[-BORDER:, BORDER:-BORDER] = inner[0], inner[-1]
            padded[:, :BORDER] = padded[:, BORDER : BORDER + 1]
            padded[:, -BORDER:] = padded[:, -BORDER - 1 : -BORDER]
            self.layout[level] = (top + BORDER) * stride + BORDER, width, height
            self.levels.append(inner)
            top += height + 2 * BORDER
        self.luma = self.levels[0]

    @cached_property
    def half_chroma(self) -> np.ndarray:
        """(2, height, width), of the size of `levels[1]`."""
        chroma = np.empty((2, *self.levels[1].shape), np.uint8)
        for plane, out in zip(self.chroma, chroma, strict=True):
            cv2.resize(plane, out.shape[::-1], dst=out)
        return chroma

    def thumbnail(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The Y, U and V planes at half the working size."""
        return self.levels[1].copy(), self.half_chroma[0], self.half_chroma[1]

    def to_keep(self) -> ImagePyramid:
        """A copy that lets go of the decoder's whole frame, by way of its smaller chroma."""
        u, v = self.half_chroma
        kept = copy(self)
        kept.chroma = u, v
        return kept
