"""`Frame`s on a decoder's own planes: nothing is copied until somebody wants colour."""

import threading
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from av import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import VideoReformatter

from steertrack.online.types import Frame

from .geometry import Geometry

_PLANAR = {f"yuv{jpeg}{sampling}p" for jpeg in ("", "j") for sampling in (420, 422, 440, 444)}
# FFmpeg's numbers for colour matrices. It refuses to convert the others at all.
_BT709, _CONVERTIBLE = 1, {0, 1, 2, 4, 5, 6, 7, 9}


class _Converters(threading.local):
    """Setting up a conversion costs more than running it, so each thread keeps its own."""

    def __init__(self) -> None:
        self.to_bgr, self.to_planar = VideoReformatter(), VideoReformatter()


_converters = _Converters()


def wrap(picture: VideoFrame, index: int, time: float, geometry: Geometry) -> Frame:
    """A frame as it should be shown, which keeps `picture` alive."""
    if picture.colorspace not in _CONVERTIBLE:
        picture.colorspace = _BT709

    def bgr() -> np.ndarray:
        converted = _converters.to_bgr.reformat(picture, format="bgr24", threads=1)
        return geometry.apply(converted.to_ndarray())

    planar = picture
    if picture.format.name not in _PLANAR:
        planar = _converters.to_planar.reformat(picture, format="yuv420p", threads=1)
    luma, u, v = (geometry.apply(_view(plane)) for plane in planar.planes)
    return Frame(index, time, luma, (u, v), _once(bgr))


def split_side_by_side(frame: Frame) -> Frame:
    """The left half as the frame, with the right half as its second view."""
    half = frame.width // 2
    u, v = (plane[:, : plane.shape[1] // 2] for plane in frame.chroma)
    return replace(
        frame,
        luma=frame.luma[:, :half],
        chroma=(u, v),
        bgr=_once(lambda: np.ascontiguousarray(frame.bgr()[:, :half])),
        right=frame.luma[:, frame.width - half :],
    )


def _view(plane: VideoPlane) -> np.ndarray:
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, plane.line_size)
    # The decoder still predicts later frames from these bytes.
    rows.flags.writeable = False
    return rows[:, : plane.width]


def _once(compute: Callable[[], np.ndarray]) -> Callable[[], np.ndarray]:
    lock = threading.Lock()
    kept: list[np.ndarray] = []

    def get() -> np.ndarray:
        with lock:
            if not kept:
                kept.append(compute())
        return kept[0]

    return get
