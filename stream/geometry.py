"""How a decoded picture is stretched, turned and mirrored to look as it should."""

from dataclasses import dataclass

import cv2
import numpy as np
from av import VideoFrame

MAX_PIXEL_ASPECT = 4.0
"""A stream that states a more extreme shape for its pixels is not believed."""
MIN_STRETCH = 0.01

_QUARTER_TURN = np.array([[0, 1], [-1, 0]])


@dataclass(frozen=True, slots=True)
class Geometry:
    stretch: float = 1.0
    """Of the decoded picture's width. It comes first, and then the others in order."""
    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    def apply(self, image: np.ndarray) -> np.ndarray:
        if self.stretch != 1:
            size = (max(round(image.shape[1] * self.stretch), 1), image.shape[0])
            shrinks = self.stretch < 1
            image = cv2.resize(
                image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
            )
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return image


def geometry_of(
    picture: VideoFrame, pixel_aspect: float, aspect: float | None = None, rotate: int = 0
) -> Geometry:
    """What the stream states, then the user's `aspect` in place of its own, then `rotate`."""
    # The display matrix, which also stands for EXIF's orientation, maps (x, y) as a row vector.
    matrix = np.eye(2, dtype=int)
    if stated := picture.side_data.get("DISPLAYMATRIX"):
        matrix = np.frombuffer(bytes(stated), np.int32).reshape(3, 3)[:2, :2].astype(int)
    if aspect:
        decoded_aspect = 1 / aspect if _transposes(matrix) else aspect
        stretch = decoded_aspect * picture.height / picture.width
    else:
        stretch = pixel_aspect if 1 / MAX_PIXEL_ASPECT <= pixel_aspect <= MAX_PIXEL_ASPECT else 1
    matrix = matrix @ np.linalg.matrix_power(_QUARTER_TURN, rotate // 90)
    transpose = _transposes(matrix)
    flip_x, flip_y = (np.diag(matrix[::-1] if transpose else matrix) < 0).tolist()
    return Geometry(stretch if abs(stretch - 1) > MIN_STRETCH else 1, transpose, flip_x, flip_y)


def _transposes(matrix: np.ndarray) -> bool:
    return bool(abs(matrix[0, 1]) > abs(matrix[0, 0]))
