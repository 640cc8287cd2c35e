"""Inverse-compositional Lucas-Kanade on 8x8 patches, with the forward-backward check."""

from typing import Any

import numpy as np

from ..frames.pyramid import BORDER, LEVELS, ImagePyramid
from ..numerics.jit import kernel
from ..numerics.simd import fill, load, store, total
from ..params.points import FlowParams

SIDE = 8
SCRATCH = 4 * SIDE * SIDE
_SUPPORT = 20.0
"""Grey levels from a patch's centre at which a pixel has half its weight."""
_REACH = BORDER - SIDE // 2 - 2
"""How far outside a level a patch's centre may lie."""
_GUIDED = (0, 1, LEVELS - 1)
"""The levels to start from, in turn. Coarse ones see the background round a small figure."""
_UNGUIDED = (LEVELS - 1, 2, 1)
_DEFAULT = FlowParams()

f32 = np.float32


def track_points(
    previous: ImagePyramid,
    current: ImagePyramid,
    points: np.ndarray,
    guesses: np.ndarray | None = None,
    params: FlowParams = _DEFAULT,
    heights: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Follow (n, 2) points into the next picture, given their expected (n, 2) displacements.

    Patches grow with the (n,) `heights` of the people that they are on.
    Returns the new points, and which of them passed the forward-backward check.
    """
    points = np.ascontiguousarray(points, f32).reshape(-1, 2)
    tops = _UNGUIDED if guesses is None else _GUIDED
    guesses = np.zeros_like(points) if guesses is None else np.ascontiguousarray(guesses, f32)
    moved, passed = np.empty_like(points), np.empty(len(points), np.bool_)
    scratch = np.empty(SCRATCH, f32)
    atlases = previous.atlas, current.atlas
    heights = np.zeros(len(points), f32) if heights is None else heights
    _track(*atlases, current.layout, points, guesses, heights, tops, scratch, moved, passed, params)
    return moved, passed


@kernel
def find_again(
    before: np.ndarray,
    after: np.ndarray,
    layout: np.ndarray,
    which: np.ndarray,
    points: np.ndarray,
    heights: np.ndarray,
    moved: np.ndarray,
    found: np.ndarray,
    params: FlowParams,
) -> None:
    """Seek the marked patches of an earlier atlas near `moved`, and update it where `found`."""
    scratch = np.empty(SCRATCH, f32)
    for i in range(len(points)):
        if not which[i]:
            continue
        x, y, level = points[i, 0], points[i, 1], _finest(heights[i], params)
        u, v = moved[i, 0] - x, moved[i, 1] - y
        du, dv, misfit = _descend(before, after, layout, x, y, u, v, level, level, scratch, params)
        reach = params.recovery_reach[0] + params.recovery_reach[1] * heights[i]
        inside = 0 <= x + du <= layout[0, 1] - 1 and 0 <= y + dv <= layout[0, 2] - 1
        if inside and misfit < params.recovery_misfit and np.hypot(du - u, dv - v) < reach:
            moved[i, 0], moved[i, 1], found[i] = x + du, y + dv, True


@kernel
def _finest(height: float, params: FlowParams) -> int:
    """The level of the pyramid whose patches suit a person of this height."""
    return (height > params.patch_height) + (height > 2 * params.patch_height)


@kernel
def _track(
    before: np.ndarray,
    after: np.ndarray,
    layout: np.ndarray,
    points: np.ndarray,
    guesses: np.ndarray,
    heights: np.ndarray,
    tops: tuple[int, int, int],
    scratch: np.ndarray,
    moved: np.ndarray,
    passed: np.ndarray,
    params: FlowParams,
) -> None:
    stride, origin, width, height = before.shape[1], layout[0, 0], layout[0, 1], layout[0, 2]
    for i in range(len(points)):
        x, y, u, v = points[i, 0], points[i, 1], guesses[i, 0], guesses[i, 1]
        moved[i, 0], moved[i, 1], passed[i] = x, y, False
        if not (0 <= x <= width - 1 and 0 <= y <= height - 1 and abs(u) + abs(v) < 1e4):
            continue
        corner = patch_corner(origin, stride, x, y)
        if (
            abs(u) + abs(v) < params.still_guess
            and _difference(before, after, corner) < params.still_error
        ):
            passed[i] = True
            continue
        low, tried = _finest(heights[i], params), -1
        for start in tops:
            top = min(low + start, LEVELS - 1)
            if top == tried:
                continue
            tried = top
            du, dv, misfit = _descend(before, after, layout, x, y, u, v, top, low, scratch, params)
            far = abs(du - u) + abs(dv - v) > params.quick_reach * (1 << low)
            if top == low and (misfit > params.quick_misfit or far):
                continue
            to_x, to_y = x + du, y + dv
            if misfit > 1 or not (0 <= to_x <= width - 1 and 0 <= to_y <= height - 1):
                continue
            bu, bv, _ = _descend(
                after, before, layout, to_x, to_y, -u, -v, top, low, scratch, params
            )
            if (du + bu) ** 2 + (dv + bv) ** 2 < (params.round_trip * (1 << low)) ** 2:
                # Averaging the two directions cancels the bias of interpolating only one side.
                moved[i, 0] = min(max(x + (du - bu) / 2, 0), width - 1)
                moved[i, 1] = min(max(y + (dv - bv) / 2, 0), height - 1)
                passed[i] = True
                break


@kernel
def patch_corner(origin: int, stride: int, x: float, y: float) -> int:
    """The atlas offset of the whole-pixel patch that is centred nearest to a point."""
    return origin + (int(y) - SIDE // 2 + 1) * stride + int(x) - SIDE // 2 + 1


@kernel
def structure(
    atlas: np.ndarray, corner: int, scratch: np.ndarray
) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """Keep a patch, its weights and its weighted Sobel gradients in `scratch`.

    A pixel unlike the centre weighs less, since it is often on the other side of an outline.
    Returns the weighted sums of xx, xy, yy and 1.
    """
    stride, flat = atlas.shape[1], atlas.reshape(-1)
    middle = corner + (SIDE // 2 - 1) * (stride + 1)
    centre = f32(flat[middle]) + f32(flat[middle + 1])
    centre = (centre + f32(flat[middle + stride]) + f32(flat[middle + stride + 1])) / f32(4)
    xx, xy, yy, mass, width = fill(0), fill(0), fill(0), fill(0), f32(_SUPPORT**2)
    _, slope_above, above = _line(atlas, corner - stride)
    pixels, slope, here = _line(atlas, corner)
    for row in range(SIDE):
        next_pixels, slope_below, below = _line(atlas, corner + (row + 1) * stride)
        gx, gy = (slope_above + slope_below) * 0.25 + slope * 0.5, (below - above) * 0.5
        weight = width / ((here - centre) * (here - centre) + width)
        wx, wy, at = weight * gx, weight * gy, 4 * SIDE * row
        store(scratch, at, pixels)
        store(scratch, at + SIDE, wx)
        store(scratch, at + 2 * SIDE, wy)
        store(scratch, at + 3 * SIDE, weight)
        xx, xy, yy, mass = xx + wx * gx, xy + wx * gy, yy + wy * gy, mass + weight
        pixels, slope_above, slope, above, here = next_pixels, slope, slope_below, here, below
    return total(xx), total(xy), total(yy), total(mass)


@kernel
def _line(atlas: np.ndarray, at: int) -> tuple[Any, Any, Any]:
    """A row of a patch: its pixels, their slope along it, and their blur along it."""
    left, middle, right = load(atlas, at - 1), load(atlas, at), load(atlas, at + 1)
    return middle, (right - left) * 0.5, (left + right) * 0.25 + middle * 0.5


@kernel
def _difference(before: np.ndarray, after: np.ndarray, corner: int) -> float:
    squares = fill(0)
    for row in range(SIDE):
        at = corner + row * before.shape[1]
        error = load(after, at) - load(before, at)
        squares = squares + error * error
    return total(squares) / SIDE**2


@kernel
def _descend(
    source: np.ndarray,
    target: np.ndarray,
    layout: np.ndarray,
    x: np.float32,
    y: np.float32,
    u: np.float32,
    v: np.float32,
    top: int,
    low: int,
    scratch: np.ndarray,
    params: FlowParams,
) -> tuple[np.float32, np.float32, np.float32]:
    """Refine a displacement from level `top` to `low`. A misfit above 1 is not the same patch."""
    stride = source.shape[1]
    misfit = f32(np.inf)
    for level in range(top, low - 1, -1):
        origin, width, height = layout[level, 0], layout[level, 1], layout[level, 2]
        shrink = f32(1) / f32(1 << level)
        column, line = int(x * shrink), int(y * shrink)
        corner = patch_corner(origin, stride, column, line)
        xx, xy, yy, mass = structure(source, corner, scratch)
        # Damping keeps the guess along an edge, where the patch says nothing.
        damping = f32(params.damping[0]) * (xx + yy) + f32(params.damping[1])
        xx, yy = xx + damping, yy + damping
        inverse = f32(1) / (xx * yy - xy * xy)
        du, dv = u * shrink, v * shrink
        enough = f32(params.converged[0] if level == low else params.converged[1])
        squares = fill(0)
        for _ in range(params.iterations):
            if not (-_REACH < column + du < width + _REACH - 1):
                return u, v, f32(np.inf)
            if not (-_REACH < line + dv < height + _REACH - 1):
                return u, v, f32(np.inf)
            floor_u, floor_v = np.floor(du), np.floor(dv)
            across, down = du - floor_u, dv - floor_v
            at = corner + int(floor_v) * stride + int(floor_u)
            left = load(target, at)
            upper = left + (load(target, at + 1) - left) * across
            along_x, along_y, squares = fill(0), fill(0), fill(0)
            for row in range(SIDE):
                at += stride
                left = load(target, at)
                lower = left + (load(target, at + 1) - left) * across
                error = upper + (lower - upper) * down - load(scratch, 4 * SIDE * row)
                along_x = along_x + error * load(scratch, 4 * SIDE * row + SIDE)
                along_y = along_y + error * load(scratch, 4 * SIDE * row + 2 * SIDE)
                squares = squares + error * error * load(scratch, 4 * SIDE * row + 3 * SIDE)
                upper = lower
            bx, by = total(along_x), total(along_y)
            step_u, step_v = (yy * bx - xy * by) * inverse, (xx * by - xy * bx) * inverse
            du, dv = du - step_u, dv - step_v
            if step_u * step_u + step_v * step_v < enough:
                break
        u, v = du / shrink, dv / shrink
        shift, noise = params.tolerance
        misfit = total(squares) / (f32(shift) * (xx + yy) + f32(noise) * mass)
    return u, v, misfit
