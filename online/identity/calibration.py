"""Detector scores as logits that mean the same for every detector and scene.

DETR's scores crowd near 1 and YOLOX's spread from 0.3 to 0.9, and both sink in a crowd. What stays
put is the ratio to the score of a plainly visible person, so that is estimated as the stream goes.
"""

from collections import deque

import numpy as np

from ..params.identity import CalibrationParams


def _logit(scores: np.ndarray) -> np.ndarray:
    scores = np.clip(scores, 1e-4, 1 - 1e-4)
    return np.log(scores / (1 - scores))


class Calibration:
    def __init__(self, params: CalibrationParams) -> None:
        self._params = params
        self._seen: deque[float] = deque(maxlen=params.remembered)

    def logits(
        self, scores: np.ndarray, typical: float | None, learn: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores as logits, and their weakness: 0 for a plainly visible person's, up to 1."""
        params, logits = self._params, _logit(scores)
        if learn:
            self._seen.extend(logits[logits > 0].tolist())
        seen = sorted(self._seen)
        plain = max(seen[int(params.quantile * len(seen))] if seen else 0, params.min_plain[0])
        if typical is not None:
            # An empty scene shows only false detections, which must not become the standard.
            plain = max(plain, params.min_plain[1] * float(_logit(np.array(typical))))
        even = params.even_odds[0] * plain - params.even_odds[1]
        gain = params.steepness[0] / (plain + params.steepness[1])
        return (logits - even) * gain, np.interp(logits / plain, params.weak, (1, 0))

    def floor(self, scores: np.ndarray) -> np.ndarray:
        """The least logit of a score: a far person at 0.99 is one, however sure near ones are."""
        zero, slope, top = self._params.beyond_doubt
        return np.minimum(slope * (_logit(scores) - zero), top)
