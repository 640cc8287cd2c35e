"""The annotated video: H.264 in fragments, so that a crash costs only the last second or two."""

from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np

from ..online.types import Result
from .drawing import draw
from .messages import Totals
from .rotation import Rotation
from .zones import Layout

_TICK = Fraction(1, 90_000)
_KEYFRAME_SECONDS = 2.0
# Each container writes a playable piece every second, by options of its own.
_MP4 = {"movflags": "frag_keyframe+empty_moov+default_base_moof", "frag_duration": "1000000"}
_MATROSKA = {"cluster_time_limit": "1000"}
# Half the time of the next preset. The two tools that it drops keep files as small.
_ENCODER = {
    "preset": "ultrafast",
    "tune": "zerolatency",
    "crf": "25",
    "x264-params": "cabac=1:deblock=1",
}


class VideoFile:
    def __init__(self, rotation: Rotation, layout: Layout, layers: Collection[str]) -> None:
        self.rotation, self.layout, self._layers = rotation, layout, layers
        self._container: av.container.OutputContainer | None = None

    def write(self, result: Result, totals: Totals) -> None:
        time = result.frame.time
        if self._container and self.rotation.must_close(time, self._size):
            self.close()
        picture = draw(result, self._layers, self.layout, totals)
        try:
            if not self._container:
                self._open(picture, time)
            self._encode(picture, time)
        except (av.FFmpegError, OSError) as error:
            with suppress(OSError):  # the muxer is of no more use; the next write begins a new file
                self.close()
            raise OSError(error.errno, error.strerror) from None

    def close(self) -> None:
        container, self._container = self._container, None
        if container:
            try:
                with container:
                    container.mux(self._stream.encode(None))
            except av.FFmpegError as error:
                raise OSError(error.errno, error.strerror) from None

    def _open(self, picture: np.ndarray, time: float) -> None:
        self.rotation.begin(time)
        # An absolute path, so that FFmpeg takes no part of a name for a protocol.
        path = str(self.rotation.path.absolute())
        pieces = _MATROSKA if path.lower().endswith(".mkv") else _MP4
        self._container = av.open(path, "w", container_options=pieces | {"flush_packets": "1"})
        self._stream = self._container.add_stream("libx264", options=_ENCODER)
        codec = self._stream.codec_context
        codec.height, codec.width = (side + side % 2 for side in picture.shape[:2])
        codec.pix_fmt = "yuv420p"
        # FFmpeg's numbers: OpenCV converts with the BT.601 matrix to limited range, from sRGB.
        codec.colorspace, codec.color_range, codec.color_primaries, codec.color_trc = 6, 1, 1, 1
        self._stream.time_base = codec.time_base = _TICK
        codec.thread_count = 1
        self._began = self._keyframe = time
        self._pts, self._size = -1, 0

    def _encode(self, picture: np.ndarray, time: float) -> None:
        assert self._container
        codec = self._stream.codec_context
        fitted = _fit(picture, codec.width, codec.height)
        planes = cv2.cvtColor(fitted, cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")  # type: ignore[arg-type]
        previous, self._pts = self._pts, max(self._pts + 1, round((time - self._began) / _TICK))
        frame.pts, frame.time_base = self._pts, _TICK
        if time - self._keyframe >= _KEYFRAME_SECONDS:
            frame.pict_type, self._keyframe = av.video.frame.PictureType.I, time
        for packet in self._stream.encode(frame):
            packet.duration = self._pts - previous
            self._size += packet.size
            self._container.mux(packet)


def _fit(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """A file has one size, and an even one, whatever the camera does."""
    rows, columns = picture.shape[:2]
    if not (0 <= height - rows <= 1 and 0 <= width - columns <= 1):
        scale = min(width / columns, height / rows)
        columns, rows = max(int(columns * scale), 1), max(int(rows * scale), 1)
        picture = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)
    if (rows, columns) == (height, width):
        return picture
    return cv2.copyMakeBorder(picture, 0, height - rows, 0, width - columns, cv2.BORDER_CONSTANT)
