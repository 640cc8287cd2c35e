"""The two motions of a limb's parts, which agree at the middle joint (equations 6.7 and 6.8).

A part's motion is fixed by where its two joints go: it turns, and stretches along its axis.
"""

from typing import NamedTuple

import numpy as np

from ...numerics.jit import kernel
from ...params.pose import LimbSearchParams
from ..skeleton import length, squared
from ..snapshots import PyramidView
from .appearance import part_misfit, sample_part

_UPPER_TURNS = np.exp(1j * np.radians([0, -12, 12, -26, 26]))
_LOWER_TURNS = np.exp(1j * np.radians(np.arange(-7, 8) * 11))
_NUDGES = np.array([1j, -1j, 0.6, -0.6])
"""Across the lower part, and then along it, where its appearance says less."""


class Limb(NamedTuple):
    """A limb in the new frame, as far as it is known before the search."""

    root: complex
    middle: complex
    end: complex
    """With `middle`, where point tracking puts it."""
    upper: complex
    lower: complex
    """With `upper`, the parts as they lay in the frame before, at their expected lengths."""
    upper_width: float
    lower_width: float
    torso: float


@kernel
def fit_limb(
    view: PyramidView, template: np.ndarray, limb: Limb, params: LimbSearchParams,
    colours: np.ndarray,
) -> tuple[complex, complex, float, bool]:  # fmt: skip
    """The middle and end joints, their misfit, and whether point tracking had lost the limb."""
    middle, end = limb.middle, limb.end
    upper = _upper_cost(view, template, limb, params, colours, middle)
    lower = _lower_cost(view, template, limb, params, colours, middle, end)
    misfit = max(
        upper - _upper_prior(limb, params, middle), lower - _lower_prior(limb, params, middle, end)
    )
    lost = misfit > params.lost
    if misfit < params.slipping:
        return middle, end, misfit, lost

    if lost:
        for pick in range(len(_UPPER_TURNS)):
            elbow = limb.root + limb.upper * _UPPER_TURNS[pick] if pick else limb.middle
            first = _upper_cost(view, template, limb, params, colours, elbow)
            if pick and first > upper:
                continue
            for turn in _LOWER_TURNS:
                wrist = elbow + limb.lower * turn
                second = _lower_cost(view, template, limb, params, colours, elbow, wrist)
                if first + second < upper + lower:
                    middle, end, upper, lower = elbow, wrist, first, second

    for size in params.nudges:
        step = (end - middle) * (size * limb.torso / (length(end - middle) + 1e-3))
        for nudge in _NUDGES:
            wrist = end + nudge * step
            second = _lower_cost(view, template, limb, params, colours, middle, wrist)
            if second < lower:
                end, lower = wrist, second
        for nudge in _NUDGES:
            elbow = middle + nudge * step
            first = _upper_cost(view, template, limb, params, colours, elbow)
            second = _lower_cost(view, template, limb, params, colours, elbow, end)
            if first + second < upper + lower:
                middle, upper, lower = elbow, first, second
    misfit = max(
        upper - _upper_prior(limb, params, middle), lower - _lower_prior(limb, params, middle, end)
    )
    return middle, end, misfit, lost


@kernel
def _upper_cost(
    view: PyramidView, template: np.ndarray, limb: Limb, params: LimbSearchParams,
    colours: np.ndarray, middle: complex,
) -> float:  # fmt: skip
    sample_part(view, limb.root, middle, limb.upper_width, colours)
    return part_misfit(colours, template[0], params) + _upper_prior(limb, params, middle)


@kernel
def _lower_cost(
    view: PyramidView, template: np.ndarray, limb: Limb, params: LimbSearchParams,
    colours: np.ndarray, middle: complex, end: complex,
) -> float:  # fmt: skip
    sample_part(view, middle, end, limb.lower_width, colours)
    return part_misfit(colours, template[1], params) + _lower_prior(limb, params, middle, end)


@kernel
def _upper_prior(limb: Limb, params: LimbSearchParams, middle: complex) -> float:
    return _prior(middle - limb.middle, middle - limb.root, limb.upper, limb.torso, params)


@kernel
def _lower_prior(limb: Limb, params: LimbSearchParams, middle: complex, end: complex) -> float:
    return _prior(end - limb.end, end - middle, limb.lower, limb.torso, params)


@kernel
def _prior(
    leap: complex, part: complex, before: complex, torso: float, params: LimbSearchParams
) -> float:
    """The cost of leaving point tracking's answer, and of changing a part's length."""
    stretch = (length(part) - length(before)) / torso
    far = squared(leap) / (params.leap_scale * torso) ** 2
    return params.leap_cost * np.log1p(far) + params.stretch_cost * stretch**2
