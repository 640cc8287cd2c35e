"""The background's motion between two frames, from the trajectories that no track owns."""

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..numerics.jit import kernel

_GRID = 12
"""Each cell of a coarse grid has one vote, so that dense points on a mover cannot outvote it."""
_MIN_VOTES = 8
_INLIER = 4
"""Times the median squared error."""


class CameraMotion:
    def __init__(self) -> None:
        self.matrix = np.eye(2, 3)
        """The similarity that takes the previous frame's background to this frame's."""
        self.motion = 0.0
        """How far the last step moved the picture's corners, in working pixels."""
        self.noise = 0.0
        """Pixels by which the background strays from that, through parallax."""

    def fit(
        self, start: np.ndarray, end: np.ndarray, usable: np.ndarray, picture: ImagePyramid
    ) -> np.ndarray:
        """Fit to the `usable` steps, and return how far every step is from the fit."""
        a, b, x, y, self.noise = _fit_similarity(start, end, usable, picture.width, picture.height)
        self.motion = abs(x) + abs(y) + (abs(a) + abs(b)) * picture.width
        self.matrix = np.array([[1 + a, -b, x], [b, 1 + a, y]])
        before, after = start.view(np.complex64)[:, 0], end.view(np.complex64)[:, 0]
        return np.abs(after - before * complex(1 + a, b) - complex(x, y))

    def flow(self, points: np.ndarray) -> np.ndarray:
        """The background's displacement at (n, 2) points."""
        return points @ self.matrix[:, :2].T + self.matrix[:, 2] - points


@kernel
def _fit_similarity(
    start: np.ndarray, end: np.ndarray, usable: np.ndarray, width: int, height: int
) -> tuple[float, float, float, float, float]:
    """Flow = (a x - b y + tx, b x + a y + ty), by reweighted least squares from the median."""
    taken = np.zeros(_GRID * _GRID, np.int32)
    votes = np.empty((4, 2 * _GRID * _GRID))
    count = 0
    for i in range(len(start)):
        cell = int(start[i, 1] * _GRID / height) * _GRID + int(start[i, 0] * _GRID / width)
        if usable[i] and taken[cell] < 2:
            taken[cell] += 1
            votes[0, count], votes[1, count] = start[i, 0], start[i, 1]
            votes[2, count], votes[3, count] = end[i, 0] - start[i, 0], end[i, 1] - start[i, 1]
            count += 1
    if count < _MIN_VOTES:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    a = b = 0.0
    tx, ty = float(np.median(votes[2, :count])), float(np.median(votes[3, :count]))
    errors = np.empty(count)
    for _ in range(4):
        for i in range(count):
            x, y, u, v = votes[0, i], votes[1, i], votes[2, i], votes[3, i]
            errors[i] = (a * x - b * y + tx - u) ** 2 + (b * x + a * y + ty - v) ** 2
        limit = _INLIER * np.median(errors) + 1e-4
        n = sx = sy = su = sv = spread = along = around = 0.0
        for i in range(count):
            if errors[i] < limit:
                x, y, u, v = votes[0, i], votes[1, i], votes[2, i], votes[3, i]
                n, sx, sy, su, sv = n + 1, sx + x, sy + y, su + u, sv + v
                spread += x * x + y * y
                along += x * u + y * v
                around += x * v - y * u
        spread += 100 - (sx * sx + sy * sy) / n
        a, b = (
            (along - (sx * su + sy * sv) / n) / spread,
            (around - (sx * sv - sy * su) / n) / spread,
        )
        tx, ty = (su - a * sx + b * sy) / n, (sv - b * sx - a * sy) / n
    return a, b, tx, ty, np.sqrt(limit)
