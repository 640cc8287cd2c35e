"""Where each superpixel was in an earlier frame: the cross-frame edges of equation 3.11."""

import numpy as np

from ..numerics.dtypes import f32, i32, u32
from ..numerics.jit import kernel
from ..params.segment import SuperpixelParams
from ..trajectories.store import DEPTH
from .regions import CELL

_SAMPLES = 8
"""The pixels of a superpixel that are compared; a power of two."""
_SEARCH = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


@kernel
def trajectory_hints(
    labels: np.ndarray, patch: tuple[float, float, float], origin: tuple[float, float],
    ring: np.ndarray, tick: int, back: int,
    slots: np.ndarray, age: np.ndarray, owner: np.ndarray, figure: int,
) -> tuple[np.ndarray, np.ndarray, float, float]:  # fmt: skip
    """What the trajectories in a patch (left, top, step) say about its superpixels.

    Returns each one's shift to `back` frames ago, in samples plus `origin`, or NaN; its count of
    the figure's, of nobody's and of other figures' trajectories; and the mean shift of the
    figure's own in pixels, or NaN.
    """
    count = labels.size // CELL**2
    shifts, votes = np.full((count, 2), np.nan, np.float32), np.zeros((count, 3), np.float32)
    now, then = ring[tick % DEPTH], ring[(tick - back) % DEPTH]
    left, top, step = patch
    across, down, voters = 0.0, 0.0, 0
    for slot in slots:
        x, y = (now[slot, 0] + 0.5 - left) / step, (now[slot, 1] + 0.5 - top) / step
        if not ((x >= 0) & (x < labels.shape[1]) & (y >= 0) & (y < labels.shape[0])):
            continue
        k = labels[int(y), int(x)]
        if age[slot] > 0:
            votes[k, 0 if owner[slot] == figure else 1 if owner[slot] == 0 else 2] += 1
        if age[slot] >= back:
            u, v = then[slot, 0] - now[slot, 0], then[slot, 1] - now[slot, 1]
            shifts[k, 0], shifts[k, 1] = origin[0] + u / step, origin[1] + v / step
            if owner[slot] == figure:
                across, down, voters = across + u, down + v, voters + 1
    if voters < 3:
        return shifts, votes, np.nan, np.nan
    return shifts, votes, across / voters, down / voters


@kernel
def match_superpixels(
    labels: np.ndarray, image: np.ndarray, before: np.ndarray, hints: np.ndarray,
    guesses: np.ndarray, params: SuperpixelParams,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Each superpixel's whole shift into `before`, and its cost there and at the camera's shift.

    A superpixel tries the two `guesses`, which are the figure's shift and the camera's, then its
    trajectory's and its neighbours', and then descends. `before` may be of any size.
    """
    height, width = labels.shape
    _, rows, stride = before.shape
    count, columns = len(hints), width // CELL
    margin = 2 * CELL * (stride + 1)
    now, then = _pack(image, 0), _pack(before, margin)
    places, colours = np.empty((count, _SAMPLES), np.int32), np.empty((count, _SAMPLES), np.int32)
    sizes = np.zeros(count, np.int32)
    for phase in range(2):
        for y in range(phase, height, 2):
            for x in range(phase, width, 2):
                k = u32(labels[y, x])
                member = sizes[k] & (_SAMPLES - 1)
                places[k, member], colours[k, member] = margin + y * stride + x, now[y * width + x]
                sizes[k] += 1
    shifts, costs = np.zeros((count, 2), np.int32), np.zeros((count, 2), np.float32)
    ranked = np.full(count, np.inf, np.float32)
    for k in range(count):
        shifts[k, 0], shifts[k, 1], costs[k, 0] = guesses[0, 0], guesses[0, 1], 255
        for member in range(sizes[k] if sizes[k] else _SAMPLES, _SAMPLES):
            places[k, member] = places[k, member - sizes[k]]
            colours[k, member] = colours[k, member - sizes[k]]
    for turn in range(2 * count):
        first = turn < count
        k, sign = (turn, 1) if first else (2 * count - 1 - turn, -1)
        if sizes[k] == 0:
            continue
        x, y = k % columns * CELL + CELL // 2, k // columns * CELL + CELL // 2
        for attempt in range(0 if first else 3, 13 if first else 9):
            if attempt > 1 and ranked[k] < params.good_match:
                break
            if attempt < 2:
                u, v = guesses[attempt, 0], guesses[attempt, 1]
            elif attempt == 2:
                if np.isnan(hints[k, 0]):
                    continue
                u, v = round(hints[k, 0]), round(hints[k, 1])
            elif attempt < 5:
                other = min(max(k - sign * (1 if attempt == 3 else columns), 0), count - 1)
                u, v = shifts[other, 0], shifts[other, 1]
            else:
                reach = (4 if attempt < 9 else 2) if first else 1
                if ranked[k] < params.good_match * reach:
                    continue
                u = shifts[k, 0] + reach * _SEARCH[attempt & 3, 0]
                v = shifts[k, 1] + reach * _SEARCH[attempt & 3, 1]
            if attempt > 1 and u == shifts[k, 0] and v == shifts[k, 1]:
                continue
            if not (0 <= x + u < stride and 0 <= y + v < rows):
                continue
            total = 0
            for member in range(_SAMPLES):
                a, b = colours[k, member], then[u32(places[k, member] + v * stride + u)]
                total += abs((a & 255) - (b & 255)) + abs((a >> 8 & 511) - (b >> 8 & 511))
                total += abs((a >> 17) - (b >> 17))
            cost = f32(total) / _SAMPLES
            if attempt == 1:
                costs[k, 1] = cost
            travel = min(
                abs(u - guesses[0, 0]) + abs(v - guesses[0, 1]),
                abs(u - guesses[1, 0]) + abs(v - guesses[1, 1]),
            )
            if cost + params.travel_cost * travel < ranked[k]:
                ranked[k], costs[k, 0] = cost + params.travel_cost * travel, cost
                shifts[k, 0], shifts[k, 1] = u, v
    return shifts, costs


@kernel
def _pack(image: np.ndarray, margin: int) -> np.ndarray:
    """One word per pixel, Y and then U and V doubled, between two margins."""
    planes = image.reshape(3, -1)
    padded = np.zeros(planes.shape[1] + 2 * margin, np.int32)
    words = padded[margin:]
    for at in range(planes.shape[1]):
        luma, blue, red = i32(planes[0, at]), i32(planes[1, at]), i32(planes[2, at])
        words[at] = luma | blue << 9 | red << 18
    return padded


@kernel
def warp(
    labels: np.ndarray, shifts: np.ndarray, costs: np.ndarray, earlier: np.ndarray, fade: float,
    params: SuperpixelParams,
) -> np.ndarray:  # fmt: skip
    """Move signed evidence from the earlier frame with the superpixels. Poor matches weaken it."""
    stride, values = earlier.shape[1], earlier.reshape(-1)
    offsets, gain = np.empty(len(shifts), np.int32), np.empty(len(shifts), np.float32)
    for k in range(len(shifts)):
        offsets[k] = shifts[k, 1] * stride + shifts[k, 0]
        gain[k] = fade / (1 + (costs[k, 0] / params.poor_match) ** 2)
    warped = np.empty(labels.shape, np.float32)
    for y in range(len(labels)):
        for x in range(labels.shape[1]):
            k = u32(labels[y, x])
            at = min(max(y * stride + x + offsets[k], 0), len(values) - 1)
            warped[y, x] = gain[k] * values[u32(at)]
    return warped
