"""Dense flow on a lost limb, refined towards its parts' affine motions (equations 6.4 to 6.8)."""

from typing import NamedTuple

import numpy as np

from ...frames.pyramid import ImagePyramid
from ...numerics.jit import kernel
from ...params.pose import DenseFlowParams
from ...scene import Scene
from ..skeleton import HALF_WIDTHS, LIMBS, as_pairs, as_points, from_segments, squared
from ..snapshots import Snapshot, sample
from ..table import RING


class Field(NamedTuple):
    """Flow on a grid of the earlier picture. All are (rows, columns)."""

    places: np.ndarray
    flow: np.ndarray
    on_limb: np.ndarray

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The points' steps, and which of them are on the limb."""
        spacing = (self.places[0, 1] - self.places[0, 0]).real
        cells = (points - self.places[0, 0]) / spacing
        steps = sample(as_pairs(self.flow), cells[None])[0]
        on_limb = sample(self.on_limb.astype(np.float32), cells[None])[0] > 0.5
        return steps[:, 0] + 1j * steps[:, 1], on_limb


def extend_points(
    scene: Scene, before: Snapshot, now: Snapshot, person: np.void, k: int, limb: int,
    params: DenseFlowParams,
) -> None:  # fmt: skip
    """Refine the limb's flow, and extend its joints and its ended point trajectories by it."""
    path, chain = person["hypotheses"][k]["path"], LIMBS[limb]
    old, new = (path[snapshot.tick % RING, chain].astype(complex) for snapshot in (before, now))
    widths = HALF_WIDTHS[limb] * person["torso"]
    field = articulated_flow(before.picture, now.picture, old, new, widths, params)
    store = scene.trajectories
    ended = store.lost[store.serial[store.lost] == 0]
    starts = np.concatenate([old[1:], as_points(store.positions(1))[ended]])
    steps, on_limb = field.at(starts)
    path[now.tick % RING, chain[1:]] = (starts + steps)[:2]
    points = as_pairs(starts + steps)[2:]
    last = scene.picture.width - 1, scene.picture.height - 1
    kept = on_limb[2:] & ((points >= 0) & (points <= last)).all(axis=1)
    store.revive(ended[kept], points[kept])


def articulated_flow(
    before: ImagePyramid, after: ImagePyramid, old: np.ndarray, new: np.ndarray,
    half_widths: np.ndarray, params: DenseFlowParams,
) -> Field:  # fmt: skip
    """The flow round a limb whose three joints went from `old` to `new`."""
    corners = as_pairs(old)
    low, high = corners.min(0) - 2 * half_widths.max(), corners.max(0) + 2 * half_widths.max()
    spacing = max((high - low).max() / params.cells, 0.5)
    columns, rows = (np.arange(a, b + 2 * spacing, spacing) for a, b in zip(low, high, strict=True))
    places = columns + 1j * rows[:, None]

    distances = from_segments(places[..., None], old[:2], old[1:]) / half_widths
    part, on_limb = distances.argmin(axis=2), distances.min(axis=2) < 1
    along, to = np.diff(old)[part] + 1e-6, np.diff(new)[part] + 1e-6
    local = (places - old[part]) / along
    affine = new[part] + to * (local.real + 1j * local.imag * np.abs(along / to)) - places

    detail = np.zeros_like(affine)
    for level, pull in reversed(list(enumerate(params.pulls))):
        if 1 << level > max(half_widths.min(), 1):
            continue
        shrink, target = 0.5**level, after.levels[level]
        source = sample(before.levels[level], places * shrink).astype(float)
        mismatch = sample(target, (places + affine) * shrink) - source
        confidence = 0.1 + np.exp(-(mismatch**2) / params.match_sigma**2)  # phi
        for _ in range(2):
            warped = (places + affine + detail) * shrink
            here, right, left, below, above = (
                sample(target, warped + step).astype(float) for step in (0, 1, -1, 1j, -1j)
            )
            gradient = (right - left + 1j * (below - above)) * shrink / 2
            relax(detail, here - source, gradient, pull * confidence, on_limb, params)
    return Field(places, affine + detail, on_limb)


@kernel
def relax(
    detail: np.ndarray, error: np.ndarray, gradient: np.ndarray, pull: np.ndarray,
    on_limb: np.ndarray, params: DenseFlowParams,
) -> None:  # fmt: skip
    """Lower the linearised energy in the flow's difference from the affine one, by Gauss-Seidel.

    The robust function's weights are taken afresh at each cell: the inner fixed-point iteration.
    """
    rows, columns = detail.shape
    start = detail.copy()
    for _ in range(params.sweeps):
        for row in range(1, rows - 1):
            for column in range(1, columns - 1):
                if not on_limb[row, column]:
                    continue
                here, slope = detail[row, column], gradient[row, column]
                weight = pull[row, column] / np.sqrt(squared(here) + 0.25)
                towards = 0j
                for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                    r, c = row + down, column + across
                    if on_limb[r, c]:
                        link = params.smoothness / np.sqrt(squared(detail[r, c] - here) + 0.25)
                        weight, towards = weight + link, towards + link * detail[r, c]
                towards *= 1 / weight
                offset = error[row, column] - (slope.conjugate() * start[row, column]).real
                data = 1 / np.sqrt((offset + (slope.conjugate() * here).real) ** 2 + 4)
                left = offset + (slope.conjugate() * towards).real
                detail[row, column] = towards - slope * (
                    data * left / (weight + data * squared(slope))
                )
