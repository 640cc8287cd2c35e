"""Whether a picture shows the same scene, in the same light, as the ones before it."""

from typing import Literal

import cv2
import numpy as np

from ..params.frames import SceneChangeParams
from .pyramid import ImagePyramid

_SKETCH = (48, 32)


class SceneChange:
    def __init__(self, params: SceneChangeParams) -> None:
        self._params = params
        self._last_shown: np.ndarray | None = None
        self._was_blank = self._was_grey = False

    def compare(self, picture: ImagePyramid, followed: bool) -> Literal["same", "relit", "new"]:
        """`followed` says that most trajectories made it into this picture."""
        params, coarse = self._params, picture.levels[-1]
        brightness, contrast = (value[0, 0] for value in cv2.meanStdDev(coarse))
        followed, self._was_blank = followed and not self._was_blank, contrast < params.blank
        if self._was_blank:
            return "same"
        before, self._last_shown = self._last_shown, coarse
        was_grey = self._was_grey
        self._was_grey = all(
            cv2.meanStdDev(plane[::16])[1][0, 0] < params.grey for plane in picture.chroma
        )
        if before is None:
            return "same"
        if not followed:
            # Edges stay in place when lights or night vision change every brightness.
            now, then = _edges(coarse), _edges(before)[3:-3, 4:-4]
            if cv2.matchTemplate(now, then, cv2.TM_CCOEFF_NORMED).max() < params.same_scene:
                return "new"
        jumped = abs(brightness - cv2.mean(before)[0]) > params.light_jump
        return "relit" if jumped or was_grey != self._was_grey else "same"


def _edges(luma: np.ndarray) -> np.ndarray:
    sketch = cv2.resize(luma, _SKETCH, interpolation=cv2.INTER_AREA)
    edges = cv2.morphologyEx(sketch, cv2.MORPH_GRADIENT, np.ones((2, 2)))
    return np.sqrt(edges.astype(np.float32))
