"""The hook through which benchmarks time a tracker and the fitter collects its examples."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np

Features = Mapping[str, np.ndarray]
_UNTIMED = nullcontext()


class Subject(NamedTuple):
    """What a logistic model is asked about. Features of pairs are (boxes, tracks)."""

    frame: int
    boxes: np.ndarray
    """(n, 4), in working pixels. For the `part` model, each limb part's two ends: (..., 2, 2)."""
    scale: float
    """Working pixels per source pixel."""
    box_ids: np.ndarray | None = None
    """The track that each box is of, or is proposed for; None for a detector's boxes."""
    track_ids: np.ndarray | None = None


class Probe:
    """Does nothing. A subclass listens, and must not change what it is shown."""

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Surrounds each stage of a frame. Stages may nest."""
        return _UNTIMED

    def judged(self, model: str, features: Features, subject: Subject) -> None:
        """A logistic model was asked."""

    def matched(self, subject: Subject) -> None:
        """These detections continued or started these tracks."""
