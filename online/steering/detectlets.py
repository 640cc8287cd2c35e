"""Detectlets as the steering cut sees them (thesis 4.3.2)."""

from typing import NamedTuple

import numpy as np

CAPACITY = 512


class Detectlets(NamedTuple):
    """Chains of linked detections, each moved on to the last frame. Arrays have CAPACITY rows."""

    rows: np.ndarray
    """The rows in use, nearest first."""
    ids: np.ndarray
    """The id of the track that each detectlet belongs to; 0 in a free row."""
    boxes: np.ndarray
    velocities: np.ndarray
    """Pixels per second, against the background."""
    velocity_variances: np.ndarray
    shapes: np.ndarray
    confidences: np.ndarray
    """From 0 to 1."""
    corrected: np.ndarray
    """Whether a network moved the box in the last frame."""
    selected: np.ndarray
    """y of equation 4.9: whether it repels the others."""
    contrasts: np.ndarray
    """(BANDS, BINS) each: the log-odds that a colour is the figure's and not its ground's."""


class FigureLabel(NamedTuple):
    """What the pose network saw of one detectlet's figure, on the frame of `tick`."""

    row: int
    tick: int
    sides: np.ndarray
    """(side, side) int8: 1 on the figure, -1 well off it, and 0 between."""
    to_sides: np.ndarray
    """The (2, 3) affine map from the picture to `sides`."""
