"""How much more likely two things on the floor are one person than two."""

import numpy as np

from .params import FusionParams

_DEGREES_OF_FREEDOM = 4.0
"""Of Student's t, whose heavy tails forgive the odd box that is far off."""


def position_scores(
    differences: np.ndarray, covariances: np.ndarray, params: FusionParams
) -> np.ndarray:
    """(n,) for (n, 2) differences with (n, 2, 2) covariances."""
    (x, y), (xx, xy, _, yy) = differences.T, covariances.reshape(-1, 4).T
    determinant = xx * yy - xy * xy
    squared = (yy * x * x - 2 * xy * x * y + xx * y * y) / determinant
    return _log_student(squared, determinant) + np.log(params.area)


def velocity_scores(
    differences: np.ndarray, errors: np.ndarray, params: FusionParams
) -> np.ndarray:
    """(n,) for (n, 2) differences whose variances have `errors` (n,) beyond the usual."""
    squared = (differences**2).sum(1)
    same, other = params.velocity_error**2 + errors, params.velocity_spread**2 + errors
    return _log_student(squared / same, same**2) - _log_student(squared / other, other**2)


def _log_student(squared: np.ndarray, determinant: np.ndarray) -> np.ndarray:
    tail = (_DEGREES_OF_FREEDOM / 2 + 1) * np.log1p(squared / _DEGREES_OF_FREEDOM)
    return -tail - np.log(2 * np.pi * np.sqrt(determinant))
