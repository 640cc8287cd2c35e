"""How COCO's 17 joints hang together. Points are complex numbers, x + iy, in working pixels."""

import numpy as np

from ..numerics.jit import kernel

COUNT = 17
PARENT = np.array([-1, 0, 0, 1, 2, 0, 0, 5, 6, 7, 8, 5, 6, 11, 12, 13, 14])
"""The articulation tree of one frame. Every joint comes after its parent."""
MIRROR = np.array([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15])
LIMBS = np.array([[5, 7, 9], [6, 8, 10], [11, 13, 15], [12, 14, 16]])
"""The root, middle and end joints of the arms and the legs."""
TRUNK = len(LIMBS)
GROUP = np.array([4, 4, 4, 4, 4, 4, 4, 0, 1, 0, 1, 4, 4, 2, 3, 2, 3])
"""The limb that moves each joint, or `TRUNK`."""
HALF_WIDTHS = np.array([[0.095, 0.075], [0.095, 0.075], [0.15, 0.11], [0.15, 0.11]])
"""Of each limb's upper and lower part, in torso heights."""
LONGEST = np.array([0, 0.3, 0.3, 0.4, 0.4, 0.8, 0.8, 0.7, 0.7, 0.65, 0.65, 1.2, 1.2, 1, 1, 1, 1])
"""How far each joint can be from its parent, in torso heights."""
MIN_TORSO = 4.0


@kernel
def squared(offset: complex) -> float:
    return offset.real * offset.real + offset.imag * offset.imag


@kernel
def length(offset: complex) -> float:
    return np.sqrt(squared(offset))


@kernel
def from_segment(point: complex, start: complex, end: complex) -> float:
    """The distance from a point to a line segment."""
    axis, offset = end - start, point - start
    along = (offset.real * axis.real + offset.imag * axis.imag) / (squared(axis) + 1e-9)
    return length(offset - min(max(along, 0.0), 1.0) * axis)


def torso_height(joints: np.ndarray) -> float:
    """The unit of all lengths. The legs and shoulders stand in for a foreshortened torso."""
    torso = abs(joints[5] + joints[6] - joints[11] - joints[12]) / 2
    legs = np.abs(joints[13:] - joints[11:15]).sum() / 2
    return float(max(torso, legs / 1.9, abs(joints[5] - joints[6]), MIN_TORSO))


def as_points(pairs: np.ndarray) -> np.ndarray:
    """(..., 2) coordinates as (...) complex numbers."""
    return np.ascontiguousarray(pairs, np.float32).view(np.complex64)[..., 0]


def as_pairs(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, np.complex64).view(np.float32).reshape(*points.shape, 2)


def from_segments(points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """`from_segment` for arrays, which broadcast."""
    axes, offsets = ends - starts, points - starts
    along = (offsets * axes.conjugate()).real / (np.abs(axes) ** 2 + 1e-9)
    return np.abs(offsets - along.clip(0, 1) * axes)
