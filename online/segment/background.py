"""What the scene looks like with nothing moving in it, kept in register as the camera turns."""

import cv2
import numpy as np

from ..frames.pyramid import WORKING_SIDE, ImagePyramid
from ..numerics.dtypes import f32, i32
from ..numerics.jit import kernel
from ..params.segment import BackgroundParams
from ..scene import Scene

UNKNOWN = 255
"""The change of a pixel whose background has not been seen."""
CHANGED = 64
"""The change at which a pixel differs from the background by more than its noise."""
_SQUARE = np.ones((3, 3), np.uint8)
_Y, _U, _V, _NOISE, _SEEN = range(5)


class Background:
    """Works on one level of the pyramid. Call `compare` on every frame, and `learn` after it."""

    def __init__(
        self, picture: ImagePyramid, params: BackgroundParams, level: int | None = None
    ) -> None:
        self._params = params
        large = max(picture.width, picture.height) > WORKING_SIDE / 2
        self.level = int(large) if level is None else level
        self._plate = np.zeros((5, *picture.levels[self.level].shape), f32)
        blank = np.zeros(self._plate.shape[1:], np.uint8)
        self._planes: tuple[np.ndarray, np.ndarray, np.ndarray] = blank, blank, blank
        self._drift = np.eye(3)
        self._gain = 1.0

    def compare(self, scene: Scene) -> np.ndarray:
        """How much each pixel differs from the background, as uint8 on the scale of CHANGED."""
        luma = np.ascontiguousarray(scene.picture.levels[self.level])
        size = luma.shape[::-1]
        blue, red = (cv2.resize(plane, size) for plane in scene.picture.chroma)
        self._planes = luma, blue, red
        camera = scene.trajectories.camera
        if camera.motion > self._params.tremor:
            self._drift[:2] = camera.matrix / (1, 1, 1 << self.level) @ self._drift
        corners = [[0, size[0]], [0, size[1]], [1, 1]]
        if np.abs((self._drift - np.eye(3)) @ corners).max() > self._params.max_drift:
            self._plate = _shift_plate(self._plate, np.linalg.inv(self._drift))
            self._drift = np.eye(3)
        # A camera's exposure changes faster than the plate learns.
        known = self._plate[_SEEN, ::16, ::16] > 0
        ratios = (luma[::16, ::16] + f32(8))[known] / (self._plate[_Y, ::16, ::16] + 8)[known]
        self._gain = float(np.sort(ratios)[len(ratios) // 2]) if len(ratios) else 1.0
        return _compare(*self._planes, self._plate, self._gain, self._params)

    def clear_ghost(self, window: tuple[slice, slice], shape: np.ndarray) -> bool:
        """Forget a changed area if it is the plate that shows its outline, not the picture.

        That is what something leaves behind which stood there when the plate was learned.
        """
        outline = cv2.morphologyEx(shape.view(np.uint8), cv2.MORPH_GRADIENT, _SQUARE)
        now, usual = (
            cv2.mean(cv2.morphologyEx(luma[window], cv2.MORPH_GRADIENT, _SQUARE), outline)[0]
            for luma in (self._planes[0], self._plate[_Y])
        )
        if ghost := now < self._params.ghost_edge * usual:
            self._plate[_SEEN][window][(shape | outline) > 0] = 0
        return ghost

    def learn(self, protected: np.ndarray, seconds: float) -> None:
        """Take in the frame last compared, except where the uint8 image `protected` is set."""
        rate = min(seconds / self._params.memory, 0.5)
        _learn(*self._planes, self._plate, self._gain, protected, rate)


@kernel
def _shift_plate(plate: np.ndarray, back: np.ndarray) -> np.ndarray:
    """Resample by a similarity near the identity: short runs of a row share one offset."""
    _, height, width = plate.shape
    moved = np.zeros_like(plate)
    for y in range(height):
        for start in range(0, width, 64):
            middle = min(start + 32, width)
            across = (back[0, 0] - 1) * middle + back[0, 1] * y + back[0, 2]
            down = back[1, 0] * middle + back[1, 1] * y + back[1, 2]
            if not (abs(across) < width and -0.5 <= down <= height - 0.5):
                continue
            shift, row = int(np.floor(across)), min(max(int(down), 0), max(height - 2, 0))
            a, b = f32(across - shift), f32(min(max(down - row, 0), 1))
            first, last = max(start, -shift), min(start + 64, width, width - 1 - shift)
            for plane in range(5):
                upper = plate[plane, row, first + shift :]
                lower = plate[plane, min(row + 1, height - 1), first + shift :]
                out = moved[plane, y, first : max(last, first)]
                if plane == _SEEN:
                    for x in range(len(out)):
                        out[x] = min(min(upper[x], upper[x + 1]), min(lower[x], lower[x + 1]))
                else:
                    for x in range(len(out)):
                        top = upper[x] + a * (upper[x + 1] - upper[x])
                        out[x] = top + b * (lower[x] + a * (lower[x + 1] - lower[x]) - top)
    return moved


@kernel
def _difference(light: float, usual: float, du: float, dv: float, share: float) -> float:
    """A shadow takes away up to `share` of the light, so that much darkening counts half."""
    shadow = min(max(usual - light, f32(0)), usual * f32(share))
    return abs(light - usual) - f32(0.5) * shadow + f32(2) * (abs(du) + abs(dv))


@kernel
def _compare(
    luma: np.ndarray, blue: np.ndarray, red: np.ndarray, plate: np.ndarray, gain: float,
    params: BackgroundParams,
) -> np.ndarray:  # fmt: skip
    change = np.empty(luma.shape, np.uint8)
    for y in range(len(luma)):
        for x in range(luma.shape[1]):
            difference = _difference(
                f32(luma[y, x]), f32(gain) * plate[_Y, y, x],
                f32(blue[y, x]) - plate[_U, y, x], f32(red[y, x]) - plate[_V, y, x], params.shadow,
            )  # fmt: skip
            limit = f32(params.min_change) + f32(params.noise_margin) * plate[_NOISE, y, x]
            level = min(f32(CHANGED) * difference / limit, f32(UNKNOWN - 1))
            change[y, x] = i32(level if plate[_SEEN, y, x] > 0 else f32(UNKNOWN))
    return change


@kernel
def _learn(
    luma: np.ndarray, blue: np.ndarray, red: np.ndarray, plate: np.ndarray, gain: float,
    protected: np.ndarray, rate: float,
) -> None:  # fmt: skip
    """A running mean, which counts its first samples fully. One row of one plane at a time."""
    width = luma.shape[1]
    rates = np.empty(width, f32)
    for y in range(len(luma)):
        seen, noise, usual = plate[_SEEN, y], plate[_NOISE, y], plate[_Y, y]
        for x in range(width):
            free = f32(protected[y, x] == 0)
            rates[x] = free * max(f32(rate), f32(1) / (seen[x] + f32(1)))
            seen[x] = min(seen[x] + free, f32(1000))
        for x in range(width):
            expected = f32(gain) * usual[x]
            error = f32(luma[y, x]) - expected
            usual[x] = expected + rates[x] * error
            # Clipped, so that someone who passes unprotected does not inflate the noise.
            clipped = min(abs(error), f32(2) * noise[x] + f32(4))
            noise[x] += f32(0.5) * min(rates[x], f32(rate)) * (clipped + f32(0.01) - noise[x])
        for plane, image in ((_U, blue), (_V, red)):
            row = plate[plane, y]
            for x in range(width):
                row[x] += rates[x] * (f32(image[y, x]) - row[x])
