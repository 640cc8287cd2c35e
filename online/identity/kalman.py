"""A Kalman filter on each box, moved by its cluster and corrected edge by edge.

Each axis has the state (low edge, high edge, velocity against the background). Separate edges let
a detection that is cut off by an occluder or the frame correct only the edges that it saw.
"""

from typing import NamedTuple

import numpy as np

from ..geometry import sizes
from ..numerics.jit import kernel
from ..params.identity import KalmanParams
from ..steering.cluster_motion import GROWTH, SHIFT_X, SHIFT_Y, WEIGHT
from ..steering.detectlets import CAPACITY
from ..trajectories.camera import CameraMotion


class BoxState(NamedTuple):
    boxes: np.ndarray
    velocities: np.ndarray
    covariances: np.ndarray
    support: np.ndarray

    def take(self, which: np.ndarray | slice) -> BoxState:
        return BoxState(*(column[which] for column in self))


class BoxKalmanFilter:
    def __init__(self, params: KalmanParams) -> None:
        self._params = params
        self.boxes = np.tile([0.0, 0.0, 1.0, 1.0], (CAPACITY, 1))
        self.velocities = np.zeros((CAPACITY, 2))
        self.covariances = np.zeros((CAPACITY, 2, 3, 3))
        self.support = np.zeros(CAPACITY)
        """From 0 to 1: how far the last step came from the cluster, not from the velocity."""
        self.manoeuvre = np.zeros(CAPACITY)
        """From 0 to 1: how unlike a walker's the box has lately been. It adds process noise."""
        self.corrected = np.zeros(CAPACITY, bool)
        """Whether a network has moved the box since the last prediction."""
        self._state = BoxState(self.boxes, self.velocities, self.covariances, self.support)

    def first_state(self, boxes: np.ndarray, noise: np.ndarray, velocities: np.ndarray) -> BoxState:
        """`noise` (n, 4) is the variance of each edge."""
        covariances = np.zeros((len(boxes), 2, 3, 3))
        covariances[:, :, 0, 0], covariances[:, :, 1, 1] = noise[:, :2], noise[:, 2:]
        covariances[:, :, 2, 2] = (sizes(boxes)[:, 1:] * self._params.first_speed) ** 2
        return BoxState(boxes, velocities, covariances, np.zeros(len(boxes)))

    def state(self, rows: np.ndarray) -> BoxState:
        return self._state.take(rows)

    def start(self, rows: np.ndarray, state: BoxState) -> None:
        for column, values in zip(self._state, state, strict=True):
            column[rows] = values
        self.manoeuvre[rows], self.corrected[rows] = 0, True

    def predict(
        self, rows: np.ndarray, motion: np.ndarray, camera: CameraMotion, step: float
    ) -> None:
        """Move the boxes by their clusters' `motion` as far as it has weight, else by velocity."""
        self.manoeuvre[rows] *= np.exp(-step / self._params.manoeuvre_time)
        self.corrected[:] = False
        _predict(
            rows,
            motion,
            camera.matrix,
            camera.noise,
            step,
            self.manoeuvre,
            self._state,
            self._params,
        )

    def correct(self, rows: np.ndarray, errors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Take in (n, 4) measured errors of the edges, with their variances. Returns the change."""
        before = self.boxes[rows]
        _correct(rows, errors, noise, self.boxes, self.velocities, self.covariances)
        return self.boxes[rows] - before

    def mark_corrected(self, rows: np.ndarray) -> None:
        self.corrected[rows] = True

    def blend_velocities(self, rows: np.ndarray, velocities: np.ndarray, gain: np.ndarray) -> None:
        self.velocities[rows] += gain * (velocities - self.velocities[rows])

    def inflate(
        self, rows: np.ndarray, level: np.ndarray | float, gain: np.ndarray | float = 1.0
    ) -> None:
        """Raise the process noise towards that of a manoeuvre of this level."""
        self.manoeuvre[rows] += gain * np.maximum(level - self.manoeuvre[rows], 0)

    def edge_variances(self, rows: np.ndarray) -> np.ndarray:
        covariances = self.covariances[rows]
        return np.concatenate([covariances[:, :, 0, 0], covariances[:, :, 1, 1]], 1)

    def velocity_variances(self) -> np.ndarray:
        return self.covariances[:, 0, 2, 2] + self.covariances[:, 1, 2, 2]

    def uncertainty(self, rows: np.ndarray) -> np.ndarray:
        """The expected error of each box's position, in its own sizes."""
        variances = self.covariances[rows, :, :2, :2].sum((2, 3)) / 4
        return np.sqrt((variances / sizes(self.boxes[rows]) ** 2).sum(1))

    def rescale(self, factors: np.ndarray) -> None:
        """Follow a change of the picture's size by these factors, across and down."""
        self.boxes *= np.tile(factors, 2)
        self.velocities *= factors
        self.covariances *= factors[:, None, None] ** 2


@kernel
def _predict(
    rows: np.ndarray,
    motion: np.ndarray,
    camera: np.ndarray,
    camera_noise: float,
    step: float,
    manoeuvre: np.ndarray,
    state: BoxState,
    params: KalmanParams,
) -> None:
    boxes, velocities, covariances, support = state
    for row in rows:
        held = motion[row, WEIGHT] ** 2 / (motion[row, WEIGHT] ** 2 + params.half_support**2)
        support[row] = held
        height = boxes[row, 3] - boxes[row, 1]
        x, y = (boxes[row, 0] + boxes[row, 2]) / 2, (boxes[row, 1] + boxes[row, 3]) / 2
        growth = held * motion[row, GROWTH] + (1 - held) * (camera[0, 0] - 1)
        extent = max(height, boxes[row, 2] - boxes[row, 0])
        loose = (params.manoeuvre_drift * manoeuvre[row] * extent) ** 2 * step
        for axis, centre in enumerate((x, y)):
            background = camera[axis, 0] * x + camera[axis, 1] * y + camera[axis, 2] - centre
            own = motion[row, (SHIFT_X, SHIFT_Y)[axis]] - background
            coast = (1 - held) * step
            centre += background + held * own + coast * velocities[row, axis]
            half = max((boxes[row, axis + 2] - boxes[row, axis]) / 2 * (1 + growth), 1.0)
            boxes[row, axis], boxes[row, axis + 2] = centre - half, centre + half

            p = covariances[row, axis]
            wander = (params.acceleration[axis] * height) ** 2 * step
            doubt = (params.acceleration[axis] * height * params.velocity_time[axis]) ** 2 / step
            gain = held * p[2, 2] / (p[2, 2] + doubt)
            velocities[row, axis] += gain * (own / step - velocities[row, axis])
            velocities[row, axis] *= np.exp(-coast / params.coast_time)
            drift = (params.drift[axis] * height) ** 2 * step
            drift += (params.parallax * camera_noise) ** 2
            resize = (params.resize[axis] * height) ** 2 * step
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
