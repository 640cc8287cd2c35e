"""Images as OpenCV holds them: shrinking them, and making frames of them."""

import cv2
import numpy as np

from ..types import Frame, InputError


def frame_from_image(
    image: np.ndarray, index: int, time: float, right: np.ndarray | None = None
) -> Frame:
    """Wrap a BGR or grey uint8 image; `right` is a stereo pair's second image."""
    bgr = _as_bgr(image)
    small = np.ascontiguousarray(bgr[::2, ::2])
    _, v, u = cv2.split(cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb))
    second = None if right is None else cv2.cvtColor(_as_bgr(right), cv2.COLOR_BGR2GRAY)
    luma = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    return Frame(index, time, luma, (u, v), lambda: bgr, right=second)


def shrink(image: np.ndarray, width: int, height: int, out: np.ndarray | None = None) -> np.ndarray:
    """Resize by halves and then by the rest: it aliases no more than a slower area filter."""
    while image.shape[1] > 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, (width, height), dst=out)


def _as_bgr(image: np.ndarray) -> np.ndarray:
    if not isinstance(image, np.ndarray):
        what = "None, as after a failed read" if image is None else f"a {type(image).__name__}"
        raise InputError(f"an image must be a numpy array; this one is {what}")
    if (
        image.dtype != np.uint8
        or not image.size
        or image.ndim < 2
        or image.shape[2:] not in ((), (3,))
    ):
        raise InputError(
            f"an image must be uint8, (height, width, 3) BGR or (height, width) grey; "
            f"this one is {image.dtype}, {image.shape}"
        )
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
