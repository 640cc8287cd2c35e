"""A Kalman filter on each box, moved by its cluster and corrected edge by edge.

Each axis has the state (low edge, high edge, velocity against the background). Separate edges let
a detection that is cut off by an occluder or the frame correct only the edges that it saw.
"""

import numpy as np

from ..geometry import sizes
from ..numerics.jit import kernel
from ..steering.carry import GROWTH, SHIFT_X, SHIFT_Y, WEIGHT
from ..steering.detectlets import CAPACITY

HALF_SUPPORT = 0.9
"""The weight of trajectories at which a box follows them by half, and its velocity by half."""
DRIFT = (0.075, 0.035)
"""Heights by which a carried box strays in a second, across and down."""
RESIZE = (0.024, 0.032)
ACCELERATION = (0.24, 0.055)
"""Heights per second by which a hidden person's velocity changes in a second."""
FIRST_SPEED = (0.5, 0.2)
VELOCITY_TIME = (0.4, 0.8)
"""Seconds over which a cluster's steps are averaged into the velocity."""
COAST_TIME = 8.0
"""Seconds over which a hidden person is taken to slow down."""
AGILE_WANDER = 0.6
"""Heights by which each edge strays in a second when someone runs, bends or falls."""
AGILE_TIME = 1.5


class BoxFilter:
    def __init__(self) -> None:
        self.boxes = np.tile([0.0, 0.0, 1.0, 1.0], (CAPACITY, 1))
        self.velocities = np.zeros((CAPACITY, 2))
        self.covariances = np.zeros((CAPACITY, 2, 3, 3))
        self.support = np.zeros(CAPACITY)
        """From 0 to 1: how far the last step came from the cluster, not from the velocity."""
        self.agility = np.zeros(CAPACITY)
        """From 0 to 1: how unlike a walker's the box has lately been."""

    def start(self, rows: np.ndarray, boxes: np.ndarray, noise: np.ndarray) -> None:
        """`noise` (n, 4) is the variance of each edge."""
        self.boxes[rows], self.velocities[rows], self.covariances[rows] = boxes, 0, 0
        self.covariances[rows, :, 0, 0] = noise[:, :2]
        self.covariances[rows, :, 1, 1] = noise[:, 2:]
        self.covariances[rows, :, 2, 2] = (sizes(boxes)[:, 1:] * FIRST_SPEED) ** 2
        self.support[rows], self.agility[rows] = 1, 0

    def carry(self, rows: np.ndarray, motion: np.ndarray, camera: np.ndarray, step: float) -> None:
        """Move the boxes by their clusters' `motion` as far as it has weight, else by velocity."""
        self.agility[rows] *= np.exp(-step / AGILE_TIME)
        state = self.boxes, self.velocities, self.covariances, self.support
        _carry(rows, motion, camera, step, self.agility, *state)

    def correct(self, rows: np.ndarray, errors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Take in (n, 4) measured errors of the edges, with their variances. Returns the change."""
        before = self.boxes[rows]
        _correct(rows, errors, noise, self.boxes, self.velocities, self.covariances)
        return self.boxes[rows] - before

    def loosen(self, rows: np.ndarray, agility: np.ndarray | float = 0.5) -> None:
        """These boxes have just moved as no walker's does."""
        self.agility[rows] = np.maximum(self.agility[rows], agility)

    def edge_variances(self, rows: np.ndarray) -> np.ndarray:
        covariances = self.covariances[rows]
        return np.concatenate([covariances[:, :, 0, 0], covariances[:, :, 1, 1]], 1)

    def velocity_variances(self) -> np.ndarray:
        return self.covariances[:, 0, 2, 2] + self.covariances[:, 1, 2, 2]

    def adopt(self, rows: np.ndarray, other: "BoxFilter", others: np.ndarray) -> None:
        """Replace these rows by those of another filter."""
        for name, column in vars(self).items():
            column[rows] = getattr(other, name)[others]

    def centre_variances(self, rows: np.ndarray) -> np.ndarray:
        return self.covariances[rows, :, :2, :2].sum((2, 3)) / 4

    def uncertainty(self, rows: np.ndarray) -> np.ndarray:
        """The expected error of each box's position, in its own sizes."""
        return np.sqrt((self.centre_variances(rows) / sizes(self.boxes[rows]) ** 2).sum(1))

    def rescale(self, factors: np.ndarray) -> None:
        """Follow a change of the picture's size by these factors, across and down."""
        self.boxes *= np.tile(factors, 2)
        self.velocities *= factors
        self.covariances *= factors[:, None, None] ** 2


@kernel
def _carry(
    rows: np.ndarray,
    motion: np.ndarray,
    camera: np.ndarray,
    step: float,
    agility: np.ndarray,
    boxes: np.ndarray,
    velocities: np.ndarray,
    covariances: np.ndarray,
    support: np.ndarray,
) -> None:
    for row in rows:
        held = motion[row, WEIGHT] ** 2 / (motion[row, WEIGHT] ** 2 + HALF_SUPPORT**2)
        support[row] = held
        height = boxes[row, 3] - boxes[row, 1]
        x, y = (boxes[row, 0] + boxes[row, 2]) / 2, (boxes[row, 1] + boxes[row, 3]) / 2
        growth = held * motion[row, GROWTH] + (1 - held) * (camera[0, 0] - 1)
        extent = max(height, boxes[row, 2] - boxes[row, 0])
        loose = (AGILE_WANDER * agility[row] * extent) ** 2 * step
        for axis, centre in enumerate((x, y)):
            background = camera[axis, 0] * x + camera[axis, 1] * y + camera[axis, 2] - centre
            own = motion[row, (SHIFT_X, SHIFT_Y)[axis]] - background
            coast = (1 - held) * step
            centre += background + held * own + coast * velocities[row, axis]
            half = max((boxes[row, axis + 2] - boxes[row, axis]) / 2 * (1 + growth), 1.0)
            boxes[row, axis], boxes[row, axis + 2] = centre - half, centre + half

            p = covariances[row, axis]
            wander = (ACCELERATION[axis] * height) ** 2 * step
            doubt = (ACCELERATION[axis] * height * VELOCITY_TIME[axis]) ** 2 / step
            gain = held * p[2, 2] / (p[2, 2] + doubt)
            velocities[row, axis] += gain * (own / step - velocities[row, axis])
            velocities[row, axis] *= np.exp(-coast / COAST_TIME)
            drift = (DRIFT[axis] * height) ** 2 * step
            resize = (RESIZE[axis] * height) ** 2 * step
            for a in range(2):
                for b in range(2):
                    p[a, b] += coast * (p[a, 2] + p[2, b] + coast * p[2, 2])
                    p[a, b] += drift + (resize + loose if a == b else -resize)
            for a in range(2):
                p[a, 2] = p[2, a] = (p[a, 2] + coast * p[2, 2]) * (1 - gain)
            p[2, 2] = p[2, 2] * (1 - gain) + wander


@kernel
def _correct(
    rows: np.ndarray,
    errors: np.ndarray,
    noise: np.ndarray,
    boxes: np.ndarray,
    velocities: np.ndarray,
    covariances: np.ndarray,
) -> None:
    change, column = np.empty(3), np.empty(3)
    for n, row in enumerate(rows):
        for axis in range(2):
            p = covariances[row, axis]
            change[:] = 0
            for edge in range(2):
                spread = p[edge, edge] + noise[n, axis + 2 * edge]
                error = errors[n, axis + 2 * edge] - change[edge]
                for a in range(3):
                    column[a] = p[a, edge]
                for a in range(3):
                    change[a] += column[a] / spread * error
                    for b in range(3):
                        p[a, b] -= column[a] * column[b] / spread
            boxes[row, axis] += change[0]
            boxes[row, axis + 2] = max(boxes[row, axis + 2] + change[1], boxes[row, axis] + 2)
            velocities[row, axis] += change[2]
