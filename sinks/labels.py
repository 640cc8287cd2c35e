"""Labels for a picture. The page sets them in the browser; here they are set in pixels."""

import shutil
import subprocess
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
"""Blue, green, red."""
_Rectangle = tuple[int, int, int, int]
"""Left, top, width, height."""

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MAX_SHIFT = 4
"""A label that has no free place within this many of its own heights is left out."""


class Label(NamedTuple):
    text: str
    x: float
    y: float
    """The lower left corner, in fractions of the picture."""
    ground: Colour
    ink: Colour


def write_labels(picture: np.ndarray, labels: Iterable[Label], scale: float) -> None:
    """Earlier labels get the better places, and none covers another."""
    rows, columns = picture.shape[:2]
    taken: list[_Rectangle] = []
    for label in labels:
        coverage = _coverage(label.text, scale)[:rows, :columns]
        height, width = coverage.shape
        left = int(max(min(label.x * columns, columns - width), 0))
        top = int(max(min(label.y * rows, rows) - height, 0))
        for place in _nearby((left, top, width, height), rows):
            if not any(_overlap(place, other) for other in taken):
                taken.append(place)
                patch = label.ground + coverage[..., None] * np.subtract(label.ink, label.ground)
                picture[place[1] : place[1] + height, left : left + width] = patch
                break


def _nearby(place: _Rectangle, rows: int) -> Iterator[_Rectangle]:
    left, top, width, height = place
    for shift in sorted(range(-_MAX_SHIFT, _MAX_SHIFT + 1), key=abs):
        if 0 <= top + shift * height <= rows - height:
            yield left, top + shift * height, width, height


def _overlap(a: _Rectangle, b: _Rectangle) -> bool:
    return all(a[i] < b[i] + b[i + 2] and b[i] < a[i] + a[i + 2] for i in (0, 1))


@lru_cache(maxsize=512)
def _coverage(text: str, scale: float) -> np.ndarray:
    """The ink's share of each pixel of a label, with its padding."""
    pad = round(3 * scale)
    if file := _font_file(frozenset(letter for letter in text if not letter.isascii())):
        font = ImageFont.truetype(file, round(14 * scale))
        left, top, right, bottom = map(int, font.getbbox(text))
        image = Image.new("L", (right - left + 2 * pad, bottom - top + 2 * pad))
        ImageDraw.Draw(image).text((pad - left, pad - top), text, 255, font)
        ink = np.asarray(image)
    else:
        size, weight = 0.48 * scale, max(int(scale), 1)
        (width, height), _ = cv2.getTextSize(text, _FONT, size, weight)
        ink = np.zeros((height + 2 * pad, width + 2 * pad), np.uint8)
        cv2.putText(ink, text, (pad, height + pad - 1), _FONT, size, 255, weight, cv2.LINE_AA)
    return ink.astype(np.float32) / 255


@lru_cache(maxsize=512)
def _font_file(letters: frozenset[str]) -> str | None:
    """A font of this machine's that has these letters. OpenCV's own has few scripts."""
    if not (letters and shutil.which("fc-match")):
        return None
    charset = " ".join(f"{ord(letter):x}" for letter in letters)
    command = ["fc-match", "--format=%{file}", f"sans:scalable=true:color=false:charset={charset}"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout or None
