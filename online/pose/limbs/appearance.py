"""How well a place in the picture matches a limb's part as the network last saw it."""

import numpy as np

from ...numerics.jit import kernel
from ...params.pose import LimbSearchParams
from ..skeleton import length
from ..snapshots import PyramidView

_ALONG = np.linspace(0.2, 1.1, 6)
"""The last station lies past the joint, on the hand or foot that marks a limb's end."""
STATIONS = len(_ALONG)
_ACROSS = np.array([0.0, -0.6, 0.6, -1.8, 1.8])
"""In half widths: the axis, two samples on the part, and two beyond its contour."""
_INSIDE = 3
_PER_STATION = len(_ACROSS)
SAMPLES = STATIONS * _PER_STATION


def sample_places(starts: np.ndarray, ends: np.ndarray, half_widths: np.ndarray) -> np.ndarray:
    """(..., SAMPLES): where `sample_part` looks, for arrays of parts."""
    axes = ends - starts
    normals = axes * 1j * half_widths / (np.abs(axes) + 1e-6)
    along, across = np.repeat(_ALONG, _PER_STATION), np.tile(_ACROSS, STATIONS)
    return starts[..., None] + axes[..., None] * along + normals[..., None] * across


@kernel
def sample_part(
    view: PyramidView, start: complex, end: complex, half_width: float, colours: np.ndarray
) -> None:
    """Fill the first columns of (SAMPLES, 4) with Y, U and V, on a grid fixed to the part."""
    atlas, layout, chroma = view
    level = min((half_width >= 5) + (half_width >= 10) + (half_width >= 20), len(layout) - 1)
    shrink, stride, origin = 1 / (1 << level), atlas.shape[1], layout[level, 0]
    right, bottom = layout[0, 1] - 1.0, layout[0, 2] - 1.0
    pixels = atlas.reshape(-1)
    axis = end - start
    normal = axis * 1j * (half_width / (length(axis) + 1e-6))
    for station in range(STATIONS):
        centre = start + axis * _ALONG[station]
        for place in range(_PER_STATION):
            point = centre + normal * _ACROSS[place]
            x, y = min(max(0.0, point.real), right), min(max(0.0, point.imag), bottom)
            column, row = int(x * shrink), int(y * shrink)
            across, down = x * shrink - column, y * shrink - row
            at = np.uintp(origin + row * stride + column)
            below = at + np.uintp(stride)
            upper = pixels[at] * (1 - across) + pixels[at + np.uintp(1)] * across
            lower = pixels[below] * (1 - across) + pixels[below + np.uintp(1)] * across
            sample = station * _PER_STATION + place
            colours[sample, 0] = upper + (lower - upper) * down
            colours[sample, 1] = chroma[0, np.uintp(y * 0.5), np.uintp(x * 0.5)]
            colours[sample, 2] = chroma[1, np.uintp(y * 0.5), np.uintp(x * 0.5)]


@kernel
def part_misfit(colours: np.ndarray, template: np.ndarray, params: LimbSearchParams) -> float:
    """From 0 up to about 1: colours that differ on the part, and contours that have gone.

    The ground beside a limb changes as it moves, so only its contrast to the limb is compared.
    """
    inside = contour = total = 0.0
    for axis in range(0, SAMPLES, _PER_STATION):
        for sample in range(axis, axis + _INSIDE):
            inside += template[sample, 3] * _distance(colours, sample, template, sample, params)
            total += template[sample, 3]
        for sample in range(axis + _INSIDE, axis + _PER_STATION):
            before = _distance(template, sample, template, axis, params)
            gone = max(before - _distance(colours, sample, template, axis, params), 0.0)
            contour += template[axis, 3] * gone
    return (inside + params.contour_weight * contour) / total


@kernel
def _distance(
    first: np.ndarray, a: int, second: np.ndarray, b: int, params: LimbSearchParams
) -> float:
    hue = abs(first[a, 1] - second[b, 1]) + abs(first[a, 2] - second[b, 2])
    difference = abs(first[a, 0] - second[b, 0]) + params.chroma_weight * hue
    return min(difference / params.colour_range, 1.0)
