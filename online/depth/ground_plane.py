"""How tall a person looks at each place in the picture of one static camera (thesis 4.5).

People who stand on one plane look as tall as a linear function of where their feet are.
"""

from collections import OrderedDict

import numpy as np

from ..params.depth import GroundPlaneParams


def body_heights(boxes: np.ndarray, params: GroundPlaneParams) -> np.ndarray:
    """(guesses, n): each box may lack the legs or the head, so its person may be taller."""
    x1, y1, x2, y2 = np.reshape(boxes, (-1, 4)).T
    return np.maximum(y2 - y1, np.outer(params.partial_heights, x2 - x1))


class GroundPlane:
    """Learns from confident detections, and says which boxes no person could fill."""

    def __init__(self, params: GroundPlaneParams) -> None:
        self._params = params
        # One sample per place and size, so that a poster or a guard counts once.
        self._places: OrderedDict[tuple[int, ...], tuple[float, float, float]] = OrderedDict()
        self._unfitted = 0
        self._plane: np.ndarray | None = None
        self._covariance = np.zeros((3, 3))
        self._off_plane = np.empty((0, 3))

    def learn(self, boxes: np.ndarray) -> None:
        """Take (n, 4) boxes of people, including those that `plausible` would refuse."""
        params, (squat, slim) = self._params, self._params.upright
        for x1, y1, x2, y2 in np.reshape(boxes, (-1, 4)).tolist():
            x, height = (x1 + x2) / 2, y2 - y1
            if not 0 < squat * (x2 - x1) <= height <= slim * (x2 - x1) < np.inf:
                continue
            size = round(4 * np.log2(height))
            unit = 2 ** (size / 4)
            place = (size, round(2 * x / unit), round(4 * y2 / unit))
            self._unfitted += self._places.pop(place, None) is None
            self._places[place] = (x, y2, height)
            if len(self._places) > params.max_places:
                self._places.popitem(last=False)
        if self._unfitted >= params.refit_after and len(self._places) >= params.min_places:
            self._unfitted = 0
            self._fit(np.array(list(self._places.values())))

    def height_at(self, x: float, foot_y: float) -> float | None:
        """The usual height of someone who stands there, or None where that is not known."""
        if self._plane is None:
            return None
        height, error = self._predict(np.array(x), np.array(foot_y))
        return float(height) if error < self._params.max_error * height else None

    def heights_below(self, x: np.ndarray, top: np.ndarray) -> np.ndarray:
        """The usual height of people whose heads are there; 0 where the head does not say."""
        if self._plane is None or self._plane[1] > self._params.level_view:
            return np.zeros(len(x))
        heights = self._predict(x, top)[0] / (1 - self._plane[1])
        errors = self._predict(x, top + heights)[1]
        return np.where(errors < self._params.max_error * heights, heights, 0)

    def plausible(self, boxes: np.ndarray) -> np.ndarray:
        """False for each box that is surely out of perspective."""
        x1, y1, x2, y2 = np.reshape(boxes, (-1, 4)).T
        if self._plane is None:
            return np.ones(len(x1), bool)
        x = (x1 + x2) / 2
        heights, (short, tall) = body_heights(boxes, self._params), self._params.plausible
        fits = self._walked_off_plane(x, y2, y2 - y1)
        for feet in (y1 + heights, np.broadcast_to(y2, heights.shape)):
            usual, error = self._predict(np.broadcast_to(x, feet.shape), feet)
            low, high = short * (usual - 2 * error), tall * (usual + 2 * error)
            fits |= ((low <= heights) & (heights <= high)).any(0)
        return fits

    def _predict(self, x: np.ndarray, foot_y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The plane's heights and their standard errors."""
        places = np.stack([x, foot_y, np.ones_like(x)], -1)
        variance = ((places @ self._covariance) * places).sum(-1)
        return places @ self._plane, np.sqrt(np.maximum(variance, 0))

    def _walked_off_plane(self, x: np.ndarray, foot: np.ndarray, height: np.ndarray) -> np.ndarray:
        """Whether people of this size have moved about here: stairs, a stage or a balcony."""
        xs, feet, heights = self._off_plane.T[:, :, None]
        near = np.hypot(xs - x, feet - foot) < self._params.level_reach * height
        near &= abs(heights - height) < height / 3
        travel = np.zeros(len(x))
        for axis in (xs, feet):
            high = np.where(near, axis, -np.inf).max(0, initial=-np.inf)
            travel = np.maximum(travel, high - np.where(near, axis, np.inf).min(0, initial=np.inf))
        return (near.sum(0) >= 3) & (travel > self._params.level_travel * height)

    def _fit(self, samples: np.ndarray) -> None:
        """Least squares on the relative errors, reweighted until outliers have no weight."""
        design = np.column_stack([samples[:, :2], np.ones(len(samples))]) / samples[:, 2:]
        weights = np.ones(len(samples))
        for spread in (0.4, 0.2, 0.1, 0.1, 0.1):
            normal = (design.T * weights) @ design
            inverse = np.linalg.inv(normal + np.diag(1e-9 * normal.diagonal() + 1e-12))
            plane = inverse @ (weights @ design)
            errors = design @ plane - 1
            weights = 1 / (1 + (errors / spread) ** 2) ** 2
        supports = abs(errors) < self._params.on_plane
        self._plane = plane if supports.mean() >= self._params.min_support else None
        self._covariance = inverse * self._params.on_plane**2
        self._off_plane = samples[~supports]
