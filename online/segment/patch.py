"""A small grid of samples laid over part of the picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..frames.pyramid import LEVELS, ImagePyramid
from ..types import Box
from .regions import CELL


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def clip_box(box: Box, picture: ImagePyramid, margin: float = 0) -> Box:
    """The part of a box, grown by a margin, that lies in the picture."""
    right, bottom = min(box[2] + margin, picture.width), min(box[3] + margin, picture.height)
    return max(box[0] - margin, 0), max(box[1] - margin, 0), right, bottom


class Patch(NamedTuple):
    """Sample (0, 0) covers the square of side `step` whose corner is `left`, `top`."""

    left: float
    top: float
    step: float
    width: int
    height: int

    @classmethod
    def over(cls, box: Box, step: float) -> Patch:
        """Patches of one step share a lattice, so that values pass between them with no blur."""
        left, top = math.floor(box[0] / step), math.floor(box[1] / step)
        width = max(math.ceil((box[2] / step - left) / CELL), 5) * CELL
        height = max(math.ceil((box[3] / step - top) / CELL), 3) * CELL
        return cls(left * step, top * step, step, width, height)

    @property
    def box(self) -> Box:
        left, top, step, width, height = self
        return left, top, left + width * step, top + height * step

    def locate(self, box: Box) -> Box:
        """A box of the picture, in samples."""
        left, top, step = self[:3]
        x1, y1, x2, y2 = box
        return (x1 - left) / step, (y1 - top) / step, (x2 - left) / step, (y2 - top) / step

    def moved(self, across: int, down: int) -> Patch:
        step = self.step
        return Patch(self.left + across * step, self.top + down * step, step, *self[3:])

    def colours(self, picture: ImagePyramid) -> np.ndarray:
        """(3, height, width) uint8: Y, U and V."""
        image = np.empty((3, self.height, self.width), np.uint8)
        level = min(max(int(math.log2(self.step) + 0.2), 0), LEVELS - 1)
        corner = 0.5 - 0.5 * 2**level
        self.read(picture.levels[level], corner, corner, 2**level, 2**level, image[0])
        for plane, out in zip(picture.chroma, image[1:], strict=True):
            self.view(plane, picture, out)
        return image

    def view(
        self, values: np.ndarray, picture: ImagePyramid, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Resample a map that covers the whole picture at any size."""
        rows, columns = values.shape
        return self.read(values, 0, 0, picture.width / columns, picture.height / rows, out)

    def take(self, values: np.ndarray, source: Patch) -> np.ndarray:
        """Resample values that were laid out on another patch."""
        return self.read(values, source.left, source.top, source.step, source.step)

    def read(
        self, values: np.ndarray, left: float, top: float, across: float, down: float,
        out: np.ndarray | None = None,
    ) -> np.ndarray:  # fmt: skip
        """Resample an image with its corner at `left`, `top` and pixels `across` by `down`."""
        half = self.step / 2
        matrix = np.array(
            [
                [self.step / across, 0, (self.left + half - left) / across - 0.5],
                [0, self.step / down, (self.top + half - top) / down - 0.5],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(values, matrix, self[3:], out, flags, cv2.BORDER_REPLICATE)

    def draw(self, values: np.ndarray, to_picture: np.ndarray) -> np.ndarray:
        """Resample an image whose unit square a (2, 3) map places in the picture; 0 outside it."""
        matrix = to_picture / (values.shape[1] * self.step, values.shape[0] * self.step, self.step)
        matrix[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2
        matrix[:, 2] -= self.left / self.step, self.top / self.step
        return cv2.warpAffine(values, matrix, self[3:])
