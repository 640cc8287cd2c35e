"""How tall a person looks at each place in the picture of one static camera (thesis 4.5).

People who stand on one plane look as tall as a linear function of where their feet are.
"""

from collections import OrderedDict

import numpy as np

MAX_PLACES = 600
MIN_PLACES = 40
REFIT_AFTER = 12
"""New places between two fits."""
UPRIGHT = (1.8, 5.0)
"""The height over the width of the boxes that are learned from."""
ON_PLANE = 0.22
"""How far off, as a fraction, an adult's height may be and still support the plane."""
SURE_SHARE = 0.8
"""The share of places that must support the plane before it judges anything."""
MAX_DOUBT = 0.12
"""The plane abstains where its standard error is over this share of the height in question."""
LEVEL_VIEW = 0.55
"""The plane's slope from which the camera is so low that all heads are near the horizon."""
PLAUSIBLE = (0.5, 1.55)
"""From a small child to a tall adult in a loose box, as multiples of the usual height."""
BODY_WIDTHS = (0.0, 1.5, 2.2, 3.0)
"""The heights, in box widths, that a person may have of whom the box shows only a part."""


def body_heights(boxes: np.ndarray) -> np.ndarray:
    """(guesses, n): each box may lack the legs or the head, so its person may be taller."""
    x1, y1, x2, y2 = np.reshape(boxes, (-1, 4)).T
    return np.maximum(y2 - y1, np.outer(BODY_WIDTHS, x2 - x1))


class GroundPlane:
    """Learns from confident detections, and says which boxes no person could fill."""

    def __init__(self) -> None:
        # One sample per place and size, so that a poster or a guard counts once.
        self._places: OrderedDict[tuple[int, ...], tuple[float, float, float]] = OrderedDict()
        self._unfitted = 0
        self._plane: np.ndarray | None = None
        self._covariance = np.zeros((3, 3))
        self._off_plane = np.empty((0, 3))

    def learn(self, boxes: np.ndarray) -> None:
        """Take (n, 4) boxes of people, including those that `plausible` would refuse."""
        for x1, y1, x2, y2 in np.reshape(boxes, (-1, 4)).tolist():
            x, height = (x1 + x2) / 2, y2 - y1
            if not 0 < UPRIGHT[0] * (x2 - x1) <= height <= UPRIGHT[1] * (x2 - x1) < np.inf:
                continue
            size = round(4 * np.log2(height))
            unit = 2 ** (size / 4)
            place = (size, round(2 * x / unit), round(4 * y2 / unit))
            self._unfitted += self._places.pop(place, None) is None
            self._places[place] = (x, y2, height)
            if len(self._places) > MAX_PLACES:
                self._places.popitem(last=False)
        if self._unfitted >= REFIT_AFTER and len(self._places) >= MIN_PLACES:
            self._unfitted = 0
            self._fit(np.array(list(self._places.values())))

    def height_at(self, x: float, foot_y: float) -> float | None:
        """The usual height of someone who stands there, or None where that is not known."""
        if self._plane is None:
            return None
        height, doubt = self._predict(np.array(x), np.array(foot_y))
        return float(height) if doubt < MAX_DOUBT * height else None

    def heights_below(self, x: np.ndarray, top: np.ndarray) -> np.ndarray:
        """The usual height of people whose heads are there; 0 where the head does not say."""
        if self._plane is None or self._plane[1] > LEVEL_VIEW:
            return np.zeros(len(x))
        heights = self._predict(x, top)[0] / (1 - self._plane[1])
        return np.where(self._predict(x, top + heights)[1] < MAX_DOUBT * heights, heights, 0)

    def plausible(self, boxes: np.ndarray) -> np.ndarray:
        """False for each box that is surely out of perspective."""
        x1, y1, x2, y2 = np.reshape(boxes, (-1, 4)).T
        if self._plane is None:
            return np.ones(len(x1), bool)
        x = (x1 + x2) / 2
        heights = body_heights(boxes)
        fits = self._walked_off_plane(x, y2, y2 - y1)
        for feet in (y1 + heights, np.broadcast_to(y2, heights.shape)):
            usual, doubt = self._predict(np.broadcast_to(x, feet.shape), feet)
            low, high = PLAUSIBLE[0] * (usual - 2 * doubt), PLAUSIBLE[1] * (usual + 2 * doubt)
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
        near = (np.hypot(xs - x, feet - foot) < 3 * height) & (abs(heights - height) < height / 3)
        travel = np.zeros(len(x))
        for axis in (xs, feet):
            high = np.where(near, axis, -np.inf).max(0, initial=-np.inf)
            travel = np.maximum(travel, high - np.where(near, axis, np.inf).min(0, initial=np.inf))
        return (near.sum(0) >= 3) & (travel > 0.75 * height)

    def _fit(self, samples: np.ndarray) -> None:
        """Least squares on the relative errors, reweighted until outliers have no say."""
        design = np.column_stack([samples[:, :2], np.ones(len(samples))]) / samples[:, 2:]
        weights = np.ones(len(samples))
        for spread in (0.4, 0.2, 0.1, 0.1, 0.1):
            normal = (design.T * weights) @ design
            inverse = np.linalg.inv(normal + np.diag(1e-9 * normal.diagonal() + 1e-12))
            plane = inverse @ (weights @ design)
            errors = design @ plane - 1
            weights = 1 / (1 + (errors / spread) ** 2) ** 2
        supports = abs(errors) < ON_PLANE
        self._plane = plane if supports.mean() >= SURE_SHARE else None
        self._covariance = inverse * ON_PLANE**2
        self._off_plane = samples[~supports]
