"""The hook through which benchmarks time a tracker and the fitter collects its examples."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np

from .frames.history import FrameHistory
from .numerics.spectral import Graph

Features = Mapping[str, np.ndarray]
_UNTIMED = nullcontext()


class Subject(NamedTuple):
    """What a logistic model is asked about. Features of pairs are (boxes, tracks)."""

    frame: int
    boxes: np.ndarray
    """(n, 4), in working pixels. For the `part` model, each limb part's two ends: (..., 2, 2)."""
    history: FrameHistory
    """It has the picture's size and scale."""
    box_ids: np.ndarray | None = None
    """The track that each box is of, or is proposed for; None for a detector's boxes."""
    track_ids: np.ndarray | None = None


class Probe:
    """Does nothing. A subclass listens, and must not change what it is shown."""

    def stage(self, name: str) -> AbstractContextManager[None]:
        """Surrounds each stage of a frame. Stages may nest."""
        return _UNTIMED

    def cut(self, graph: Graph, start: np.ndarray) -> None:
        """This graph was cut, from these labels."""

    def judged(self, model: str, features: Features, subject: Subject) -> None:
        """A logistic model was asked."""

    def matched(self, subject: Subject) -> None:
        """These detections continued or started these tracks."""
