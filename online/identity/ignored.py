"""Places where the user wants no tracks."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..geometry import centres
from ..settings import IgnoredRegion, Polygon, ignored_regions

_SIDE = 512


class IgnoredRegions:
    def __init__(self, regions: Sequence[IgnoredRegion | Polygon]) -> None:
        self.replace(regions)

    def replace(self, regions: Sequence[IgnoredRegion | Polygon]) -> None:
        maps: dict[str, np.ndarray] = {}
        for region in ignored_regions(regions):
            inside = maps.setdefault(region.anchor, np.zeros((_SIDE, _SIDE), np.uint8))
            cv2.fillPoly(inside, [(np.array(region.points) * _SIDE).astype(np.int32)], 1)
        self._maps = maps

    def allow(self, boxes: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Which boxes have their anchor outside every region, in a picture of this size."""
        allowed = np.ones(len(boxes), bool)
        for anchor, inside in self._maps.items() if len(boxes) else ():
            points = centres(boxes)
            if anchor == "feet":
                points[:, 1] = boxes[:, 3]
            x, y = np.clip(points / size * _SIDE, 0, _SIDE - 1).astype(int).T
            allowed &= inside[y, x] == 0
        return allowed
