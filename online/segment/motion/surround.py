"""A centre-surround filter on dense flow: what moves, as seen from a camera that moves too."""

import cv2
import numpy as np

from ...params.segment import SaliencyParams

_COARSE = 4


class FlowContrast:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._flow.setPatchStride(3)
        self._grid = np.dstack(list(np.indices(shape, np.float32))[::-1])
        self._origins = self._grid

    def measure(self, before: np.ndarray, now: np.ndarray, params: SaliencyParams) -> np.ndarray:
        """From 0 to 2 per pixel of `now`; above 1 stands out."""
        before, now = np.ascontiguousarray(before), np.ascontiguousarray(now)
        flow = self._flow.calc(now, before, None)  # type: ignore[call-overload]
        self._origins = self._grid + flow
        size = now.shape[::-1]
        coarse = cv2.resize(flow, (size[0] // _COARSE, size[1] // _COARSE))
        # Parallax varies slowly across a surface, so a wide median follows it and skips a figure.
        plane = _fit_plane(coarse)
        surround = plane + cv2.merge([_wide_median(a, 6, 128) for a in cv2.split(coarse - plane)])
        usual = _wide_median(_length(coarse - surround), 24, 0)
        surround = cv2.resize(surround, size)
        centre = _length(flow - surround)
        fastest = cv2.dilate(centre, np.ones((15, 15), np.uint8))
        noise = cv2.resize(params.flow_noise + params.flow_margin * usual, size)
        limit = np.maximum(noise, params.bleed * fastest)
        # On a blank wall or along a rail, flow is ambiguous, and matches no better.
        origins = self._grid + surround
        own = params.own_mismatch * _mismatch(before, now, self._origins)
        gain = _mismatch(before, now, origins) - own
        seen = cv2.inRange(origins, (0, 0), (size[0] - 1, size[1] - 1)) > 0
        return np.minimum(centre / limit, 2) * np.clip(gain / params.clear_gain, 0, 1) * seen

    def warp(self, values: np.ndarray) -> np.ndarray:
        """Move a map of the earlier frame along the flow last measured."""
        return _fetch(values, self._origins)


def _length(flow: np.ndarray) -> np.ndarray:
    # cv2.magnitude rounds differently according to the arrays' alignment.
    return np.abs(flow.view(np.complex64)[..., 0])


def _fetch(values: np.ndarray, origins: np.ndarray) -> np.ndarray:
    return cv2.remap(values, origins, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _mismatch(before: np.ndarray, now: np.ndarray, origins: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(cv2.absdiff(_fetch(before, origins), now), cv2.CV_32F, (5, 5))


def _wide_median(values: np.ndarray, grades: int, zero: int) -> np.ndarray:
    """Over half the picture. OpenCV does that only in 8 bits, so values are graded first."""
    graded = np.clip(values * grades + (zero + 0.5), 0, 255).astype(np.uint8)
    return (cv2.medianBlur(graded, max(values.shape) // 4 * 2 + 1) - np.float32(zero)) / grades


def _fit_plane(flow: np.ndarray) -> np.ndarray:
    """The flow of the plane that explains most of the picture, to second order."""
    y, x = np.indices(flow.shape[:2], np.float32).reshape(2, -1) / max(flow.shape)
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    few, values = terms[::13], flow.reshape(-1, 2)[::13]
    errors = np.hypot(*(values - np.median(values, 0)).T)
    for _ in range(5):
        weighted = few.T / (1 + (errors / (np.median(errors) + 0.02)) ** 2) ** 2
        fit = np.linalg.solve(weighted @ few + 1e-4 * np.eye(6), weighted @ values)
        errors = np.hypot(*(values - few @ fit).T)
    return (terms @ fit.astype(np.float32)).reshape(flow.shape)
