"""Motion and depth affinities between neighbouring trajectories (thesis 4.1 to 4.5).

Each trajectory watches a few neighbours. Their largest differences are kept per block of time,
so that old blocks expire and nothing is computed again from history.
"""

import numpy as np

from ..frames.pyramid import WORKING_SIDE
from ..numerics.jit import kernel
from ..numerics.spectral import Graph, graph_from_edges
from ..params.points import AffinityParams
from .store import CAPACITY, DEPTH, Trajectories

NEIGHBOURS = 8
BLOCKS = 3
_NEAREST = 0.05
"""Heights: points that are closer still count as this far apart."""
_CELL = 16
_GRID = WORKING_SIDE // _CELL + 1
_MAX_RINGS = 7
_SPEED, _DISTANCE, _DEPTH = range(3)


@kernel
def affinity(distance: float, speed_squared: float, sigma: float) -> float:
    """Equation 4.1, from the largest distance and the largest squared velocity difference."""
    return np.exp(-max(distance, _NEAREST) * speed_squared / sigma)


class Affinities:
    def __init__(
        self, trajectories: Trajectories, window: float, params: AffinityParams | None = None
    ) -> None:
        self.trajectories, self.params = trajectories, params or AffinityParams()
        self.disparity = np.full(CAPACITY, np.nan, np.float32)
        """Per slot, in working pixels, where a stereo pair gives one."""
        self._block_seconds = window / BLOCKS
        self._block = 0
        self._watcher = np.zeros(CAPACITY, np.int64)
        self._neighbours = np.zeros((CAPACITY, NEIGHBOURS), np.int32)
        self._serials = np.zeros((CAPACITY, NEIGHBOURS), np.int64)
        self._maxima = np.zeros((CAPACITY, NEIGHBOURS, BLOCKS, 3), np.float32)

    def update(self, slots: np.ndarray) -> None:
        """Take in the newest frame for these living slots, which look for neighbours among them."""
        store, history = self.trajectories, self.trajectories.history
        block = int(history.motion_times[history.tick % DEPTH] // self._block_seconds)
        for expired in range(max(self._block + 1, block - BLOCKS + 1), block + 1):
            self._maxima[:, :, expired % BLOCKS] = 0
        self._block = block
        _find_neighbours(
            slots, store.positions(), store.serial, store.unit, self.params.reach,
            self._watcher, self._neighbours, self._serials, self._maxima,
        )  # fmt: skip
        span = max(1, history.frames_within(self.params.velocity_span))
        _raise_maxima(
            slots, store.ring, history.motion_times, history.tick, span, store.age, store.unit,
            self.disparity, self._neighbours, self._serials, self._maxima,
            block % BLOCKS, self.params,
        )  # fmt: skip

    def set_disparities(self, slots: np.ndarray | slice, disparities: np.ndarray | float) -> None:
        self.disparity[slots] = disparities

    def graph(self, slots: np.ndarray) -> Graph:
        """A_T among `slots`, numbered in their order."""
        edges = _edges(
            np.ascontiguousarray(slots, np.intp), self.trajectories.serial,
            self._watcher, self._neighbours, self._serials, self._maxima, self.params,
        )  # fmt: skip
        return graph_from_edges(len(slots), *edges)


@kernel
def _find_neighbours(
    slots: np.ndarray,
    points: np.ndarray,
    serial: np.ndarray,
    unit: np.ndarray,
    heights: float,
    watcher: np.ndarray,
    neighbours: np.ndarray,
    serials: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Drop neighbours that ended or moved away, and fill the places with the nearest others."""
    side = _GRID
    heads, following = np.full(side * side, -1, np.int32), np.empty(len(serial), np.int32)
    for i in slots:
        cell = int(points[i, 1]) // _CELL * side + int(points[i, 0]) // _CELL
        following[i], heads[cell] = heads[cell], i
    marks = np.full(len(serial), -1, np.int32)
    nearest, gaps = np.empty(NEIGHBOURS, np.int32), np.empty(NEIGHBOURS, np.float32)
    for i in slots:
        x, y, reach = points[i, 0], points[i, 1], max(heights * unit[i], _CELL)
        fresh, watcher[i], marks[i] = watcher[i] != serial[i], serial[i], i
        free = 0
        for k in range(NEIGHBOURS):
            j = neighbours[i, k]
            gap = (points[j, 0] - x) ** 2 + (points[j, 1] - y) ** 2
            if fresh or serials[i, k] != serial[j] or serial[j] == 0 or gap > 2 * reach**2:
                serials[i, k] = 0
                free += 1
            else:
                marks[j] = i
        if free < 2:
            continue
        found, column, row = 0, int(x) // _CELL, int(y) // _CELL
        for ring in range(min(int(reach / _CELL) + 2, _MAX_RINGS)):
            if found == free and gaps[found - 1] < ((ring - 0.5) * _CELL) ** 2:
                break
            for r in range(max(row - ring, 0), min(row + ring + 1, side)):
                step = 1 if abs(r - row) == ring else 2 * ring
                for c in range(column - ring, column + ring + 1, step):
                    j = heads[r * side + c] if 0 <= c < side else -1
                    while j >= 0:
                        gap = (points[j, 0] - x) ** 2 + (points[j, 1] - y) ** 2
                        if marks[j] != i and gap < (reach**2 if found < free else gaps[found - 1]):
                            found = min(found + 1, free)
                            at = found - 1
                            while at and gaps[at - 1] > gap:
                                gaps[at], nearest[at] = gaps[at - 1], nearest[at - 1]
                                at -= 1
                            gaps[at], nearest[at] = gap, j
                        j = following[j]
        for k in range(NEIGHBOURS):
            if found and serials[i, k] == 0:
                found -= 1
                neighbours[i, k], serials[i, k] = nearest[found], serial[nearest[found]]
                for block in range(BLOCKS):
                    for kind in range(3):
                        maxima[i, k, block, kind] = 0


@kernel
def _raise_maxima(
    slots: np.ndarray,
    ring: np.ndarray,
    times: np.ndarray,
    tick: int,
    span: int,
    age: np.ndarray,
    unit: np.ndarray,
    disparity: np.ndarray,
    neighbours: np.ndarray,
    serials: np.ndarray,
    maxima: np.ndarray,
    block: int,
    params: AffinityParams,
) -> None:
    now = tick % DEPTH
    for i in slots:
        for k in range(NEIGHBOURS):
            if serials[i, k] == 0:
                continue
            j = neighbours[i, k]
            then = (tick - min(span, age[i], age[j])) & (DEPTH - 1)
            dx, dy = ring[now, i, 0] - ring[now, j, 0], ring[now, i, 1] - ring[now, j, 1]
            du, dv = (
                dx - ring[then, i, 0] + ring[then, j, 0],
                dy - ring[then, i, 1] + ring[then, j, 1],
            )
            height = max(unit[i], unit[j])
            travel = height * max(times[now] - times[then], 1e-3)
            speed = max(du * du + dv * dv - params.jitter**2, 0) / travel**2
            distance = (dx * dx + dy * dy) / height**2
            maxima[i, k, block, _SPEED] = max(maxima[i, k, block, _SPEED], speed)
            maxima[i, k, block, _DISTANCE] = max(maxima[i, k, block, _DISTANCE], distance)
            # With no disparity this is NaN, and the test fails.
            apart = abs(disparity[i] - disparity[j]) - params.disparity_noise
            if apart > 0:
                depth = apart / max(disparity[i], disparity[j])
                maxima[i, k, block, _DEPTH] = max(maxima[i, k, block, _DEPTH], depth)


@kernel
def _edges(
    slots: np.ndarray,
    serial: np.ndarray,
    watcher: np.ndarray,
    neighbours: np.ndarray,
    serials: np.ndarray,
    maxima: np.ndarray,
    params: AffinityParams,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    local = np.full(len(serial), -1, np.intp)
    for n in range(len(slots)):
        local[slots[n]] = n
    room = len(slots) * NEIGHBOURS
    first, second = np.empty(room, np.intp), np.empty(room, np.intp)
    weights = np.empty(room, np.float32)
    count = 0
    for i in slots:
        for k in range(NEIGHBOURS if watcher[i] == serial[i] else 0):
            j = neighbours[i, k]
            if local[j] < 0 or serials[i, k] != serial[j]:
                continue
            speed = distance = depth = 0.0
            for block in range(BLOCKS):
                speed = max(speed, maxima[i, k, block, _SPEED])
                distance = max(distance, maxima[i, k, block, _DISTANCE])
                depth = max(depth, maxima[i, k, block, _DEPTH])
            weight = affinity(np.sqrt(distance), speed, params.sigma)
            if depth:
                weight *= np.exp(-((depth / params.depth_sigma) ** 2))  # equations 4.3 and 4.5
            if weight > params.min_weight:
                first[count], second[count], weights[count] = local[i], local[j], weight
                count += 1
    return first[:count], second[:count], weights[:count]
