"""Limb poses that segments are matched to, by joints and by contour (thesis 6.3.4).

A limb is its middle and end joints, from its root, in torso heights with the torso upright.
"""

import numpy as np

_SEEN = 64
_NEAREST = 4
_LENGTHS = ((0.58, 0.52), (0.88, 0.84))
"""The upper and lower part of an arm, and of a leg."""
_TURNS = np.exp(1j * np.radians(np.arange(0, 360, 15)))
_BENDS = np.exp(1j * np.radians(np.arange(-150, 151, 15)))


class Exemplars:
    """Every bend of a kinematic model, and the latest limbs that the network was sure of."""

    def __init__(self, scales: tuple[float, float]) -> None:
        self._scales, self._limbs = scales, []
        for upper, lower in _LENGTHS:
            middles = np.repeat(upper * _TURNS, len(_BENDS))
            ends = middles + lower * np.outer(_TURNS, _BENDS).ravel()
            self._limbs.append(
                np.vstack([np.full((_SEEN, 2), 99j), np.column_stack([middles, ends])])
            )
        self._learnt = [0, 0]

    def learn(self, leg: bool, middle: complex, end: complex) -> None:
        self._limbs[leg][self._learnt[leg] % _SEEN] = middle, end
        self._learnt[leg] += 1

    def match(
        self, leg: bool, joints: np.ndarray, contour: np.ndarray, half_width: float
    ) -> tuple[float, np.ndarray]:
        """A score from 0 to 1 and the best exemplar, aligned with a segment's two `joints`.

        `contour` is the segment's outline, in order.
        """
        limbs, (joint_scale, contour_scale) = self._limbs[leg], self._scales
        # Partial Procrustes: a turn about the root, held back by the torso's upright axis.
        turns = np.exp(1j * np.angle(limbs.conjugate() @ joints + 1))
        aligned = limbs * turns[:, None]
        distances = np.sqrt((np.abs(aligned - joints) ** 2).sum(axis=1) + np.abs(turns - 1) ** 2)
        near = np.argpartition(distances, _NEAREST)[:_NEAREST]
        tangents = np.roll(contour, -2) - np.roll(contour, 2)
        misfits = np.array([_chamfer(contour, tangents, aligned[n], half_width) for n in near])
        scores = np.exp(-distances[near] / joint_scale) + np.exp(-misfits / contour_scale)
        return float(scores.max() / 2), aligned[near[scores.argmax()]]


def _chamfer(
    contour: np.ndarray, tangents: np.ndarray, limb: np.ndarray, half_width: float
) -> float:
    """The mean distance between a contour and a lower part's two edges, both ways.

    Edgels that point different ways are farther apart.
    """
    middle, end = limb
    direction = (end - middle) / (abs(end - middle) + 1e-9)
    axis = np.linspace(middle, end, 8)
    edges = np.concatenate([axis + side * half_width * direction for side in (1j, -1j)])
    askew = np.abs(np.sin(np.angle(tangents / (direction + 1e-9))))
    costs = np.abs(contour[:, None] - edges) + half_width * askew[:, None]
    return float(costs.min(axis=0).mean() + costs.min(axis=1).mean()) / 2
