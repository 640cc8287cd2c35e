"""The map between a camera's picture and the floor, from points whose places are known."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..types import InputError
from .types import Point

MAX_POINTS = 50
MAX_COORDINATE = 1e7
"""Metres. It leaves room for a map grid's coordinates."""
MAX_ERROR = 0.5
"""Metres by which a point may miss the place that the fit gives it."""
MAX_TYPICAL_ERROR = 0.25
"""The same for their root mean square, over the points beyond the four that any fit meets."""
CLICK_ERROR = 0.004
"""The share of the frame by which a point may also be off, which is many metres far away."""
MIN_SPREAD = 0.01
"""Of the points' extent: how far a point must be from the line through two others."""
MAX_RANGE = 30.0
"""Times as far from the camera as the points are on average. Beyond it lies the horizon."""
_DRAWN_RANGE = 3.0
_MAX_GRID_LINES = 60


class GroundPlane:
    """Fitted to rows of x, y in fractions of the frame and X, Y in metres.

    Raises `InputError` for points that cannot fix a plane, or that contradict each other.
    """

    def __init__(self, points: Sequence[Sequence[float]]) -> None:
        rows = _checked(points)
        image, floor = rows[:, :2], rows[:, 2:]
        _check_spread(image, "in the picture")
        _check_spread(floor, "on the floor")
        self.origin: np.ndarray = floor.mean(0)
        """The points' centre. `homography` leads to metres from here, which keeps it exact."""
        self.homography = _fit(image, floor - self.origin)
        """(3, 3). Its last row gives the inverse depth: 1 at `origin`, 0 at the horizon."""
        self.errors: np.ndarray = _misses(self.homography, image, floor - self.origin)
        """Metres between each point's given place and its fitted one."""
        if not _agree(self.homography, image, floor - self.origin):
            raise InputError(_disagreement(image, floor - self.origin))

    def inverse_depth(self, image: np.ndarray) -> np.ndarray:
        return image @ self.homography[2, :2] + self.homography[2, 2]

    def to_floor(self, image: np.ndarray) -> np.ndarray:
        """(n, 2) metres for (n, 2) fractions of the frame; NaN from the horizon up."""
        return _project(self.homography, image, 1 / MAX_RANGE) + self.origin

    def to_frame(self, floor: np.ndarray) -> np.ndarray:
        """(n, 2) fractions of the frame for (n, 2) metres; NaN behind the camera."""
        return _project(np.linalg.inv(self.homography), floor - self.origin, 0.0)

    def jacobians(self, image: np.ndarray) -> np.ndarray:
        """(n, 2, 2): the metres by which a place moves for each fraction of the frame."""
        return _jacobians(self.homography, image)

    def vertical(self, aspect: float) -> np.ndarray:
        """(3,): what a metre of height adds to a floor point's homogeneous frame coordinates.

        It takes square pixels and a centred lens in a frame of `aspect` widths to the height, and
        finds the focal length at which the floor's axes are at right angles and equally long.
        """
        centring = np.array([[aspect, 0, -aspect / 2], [0, 1, -0.5], [0, 0, 1]])
        axes = (centring @ np.linalg.inv(self.homography))[:, :2]
        east, north = axes.T
        conditions = np.array([2 * east * north, east**2 - north**2])
        across, along = conditions[:, :2].sum(1), conditions[:, 2]
        squared = -(across @ along) / max(along @ along, 1e-30)
        focal = aspect * float(np.clip(np.sqrt(squared) / aspect if squared > 0 else 1, 0.3, 10))
        lens = np.array([focal, focal, 1])
        east, north = axes.T / lens
        up = np.cross(east, north)
        up /= np.sqrt(np.linalg.norm(up))
        # The camera is above the floor, whichever way round the floor's axes are.
        towards_centre = centring @ np.linalg.inv(self.homography)[:, 2] / lens
        return np.linalg.solve(centring, lens * up) * -np.sign(up @ towards_centre)

    def footprint(self) -> list[Point]:
        """The outline of the floor in view, in metres, up to three times the points' distance."""
        corners = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
        margins = self.inverse_depth(corners) - 1 / _DRAWN_RANGE
        kept = []
        for a, b in zip(range(4), (1, 2, 3, 0), strict=True):
            if margins[a] >= 0:
                kept.append(corners[a])
            if margins[a] * margins[b] < 0:
                share = margins[a] / (margins[a] - margins[b])
                kept.append(corners[a] + share * (corners[b] - corners[a]))
        return [(x, y) for x, y in self.to_floor(np.array(kept)).tolist()]

    def grid(self) -> tuple[int, list[tuple[Point, Point]]]:
        """A grid over `footprint`: its step, 1 m where that fits, and its lines in the frame."""
        outline = np.array(self.footprint())
        following = np.roll(outline, -1, 0)
        step = 1
        while np.ptp(outline, axis=0).max() > step * _MAX_GRID_LINES:
            step *= 5 if str(step)[0] == "1" else 2
        lines = []
        for axis in (0, 1):
            starts, ends = outline[:, axis], following[:, axis]
            for level in np.arange(np.ceil(starts.min() / step) * step, starts.max(), step):
                cut = (starts < level) != (ends < level)
                share = (level - starts[cut]) / (ends - starts)[cut]
                places = outline[cut] + share[:, None] * (following - outline)[cut]
                if len(places) == 2:
                    (x1, y1), (x2, y2) = self.to_frame(places).tolist()
                    lines.append(((x1, y1), (x2, y2)))
        return step, lines


def _checked(points: Sequence[Sequence[float]]) -> np.ndarray:
    if not 4 <= len(points) <= MAX_POINTS or any(len(point) != 4 for point in points):
        raise InputError(f"ground needs 4 to {MAX_POINTS} points, each written [x, y, X, Y]")
    rows = np.array(points, float)
    for number, (x, y, east, north) in enumerate(rows, 1):
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise InputError(
                f"ground point {number}: [{x:g}, {y:g}] is outside the frame; x and y are "
                "fractions of its width and height, from 0 to 1, and X and Y in metres follow them"
            )
        if not (abs(east) <= MAX_COORDINATE and abs(north) <= MAX_COORDINATE):
            raise InputError(f"ground point {number}: [{east:g}, {north:g}] is no place in metres")
    return rows


def _check_spread(points: np.ndarray, where: str) -> None:
    """Four points in general position exist unless one line holds all places but one."""
    tolerance = MIN_SPREAD * np.linalg.norm(np.ptp(points, axis=0))
    for a, b in combinations(points, 2):
        if (length := np.linalg.norm(b - a)) > tolerance:
            away = np.abs((points - a) @ [b[1] - a[1], a[0] - b[0]]) / length
            others = points[away > tolerance]
            if not len(others) or np.linalg.norm(np.ptp(others, axis=0)) <= tolerance:
                break
    else:
        if tolerance > 0:
            return
    raise InputError(
        f"ground: the points are degenerate {where}: they repeat, or lie on one line; four of "
        "them must span an area, like the corners of a rectangle"
    )


def _fit(image: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The normalised direct linear transform, fitted in the picture, where the clicks erred."""
    scale, centre = floor.std(), image.mean(0)
    source = np.column_stack([floor / scale, np.ones(len(floor))])
    target = (image - centre) / image.std(0).mean()
    equations = np.zeros((len(image), 2, 3, 3))
    equations[:, 0, 0] = equations[:, 1, 1] = source
    equations[:, :, 2] = -target[:, :, None] * source[:, None]
    fitted = np.linalg.svd(equations.reshape(-1, 9))[2][-1].reshape(3, 3)
    spread = image.std(0).mean()
    to_image = np.array([[spread, 0, centre[0]], [0, spread, centre[1]], [0, 0, 1]]) @ fitted
    homography = np.diag([scale, scale, 1]) @ np.linalg.pinv(to_image)
    return homography * to_image[2, 2]


def _project(homography: np.ndarray, points: np.ndarray, min_scale: float) -> np.ndarray:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / np.where(mapped[:, 2:] > min_scale, mapped[:, 2:], np.nan)


def _jacobians(homography: np.ndarray, image: np.ndarray) -> np.ndarray:
    floor, scale = _project(homography, image, 0.0), image @ homography[2, :2] + homography[2, 2]
    return (homography[:2, :2] - floor[:, :, None] * homography[2, :2]) / scale[:, None, None]


def _misses(homography: np.ndarray, image: np.ndarray, floor: np.ndarray) -> np.ndarray:
    return np.linalg.norm(_project(homography, image, 0.0) - floor, axis=1)


def _agree(homography: np.ndarray, image: np.ndarray, floor: np.ndarray) -> bool:
    misses = _misses(homography, image, floor)
    clicks = np.linalg.norm(_project(np.linalg.pinv(homography), floor, 0.0) - image, axis=1)
    misses = misses * (clicks > CLICK_ERROR)
    typical = np.sqrt(misses @ misses / max(len(misses) - 4, 1))
    return bool(misses.max() <= MAX_ERROR and typical <= MAX_TYPICAL_ERROR)


def _disagreement(image: np.ndarray, floor: np.ndarray) -> str:
    """Blames a point if the others agree without it, and far better than without any other."""
    trials = []
    for wrong in range(len(image)) if len(image) > 5 else ():
        rest = np.arange(len(image)) != wrong
        centred = floor - floor[rest].mean(0)
        homography = _fit(image[rest], centred[rest])
        misses = _misses(homography, image, centred)
        if _agree(homography, image[rest], centred[rest]):
            trials.append((np.linalg.norm(misses[rest]), wrong + 1, misses[wrong]))
    trials.sort()
    if trials and np.isfinite(trials[0][2]) and all(3 * trials[0][0] < t[0] for t in trials[1:]):
        _, number, miss = trials[0]
        return f"ground point {number} is {miss:.2f} m from where the other points put it"
    # Points that are out of order put the horizon between them.
    homography = _fit(image, floor)
    if np.isfinite(misses := _misses(homography, image, floor)).all():
        return (
            f"ground: the points disagree by up to {misses.max():.2f} m, at point "
            f"{misses.argmax() + 1}; check their places, and that all are on one flat floor"
        )
    basis = np.column_stack([image, np.ones(len(image))])
    misses = np.linalg.norm(basis @ np.linalg.lstsq(basis, floor, None)[0] - floor, axis=1)
    return (
        f"ground: the points disagree by about {misses.max():.2f} m, and no camera could see them "
        "so; check that no two places are swapped"
    )
