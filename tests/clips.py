"""Tiny videos whose frames carry their own number, and waiting for what threads do."""

import time
from fractions import Fraction

import av
import numpy as np

_OPTIONS = {
    "libx264": {"preset": "ultrafast", "tune": "zerolatency", "crf": "18"},
    "libx265": {"preset": "ultrafast", "tune": "zerolatency", "x265-params": "log-level=none"},
    "h264": {"x264-params": "bframes=3:b-adapt=0:scenecut=0"},
    "mjpeg": {"huffman": "default", "force_duplicated_matrix": "1"},
}


def picture(number, width=160, height=96):
    """BGR: a drifting texture, with `number` in binary along the top and a red corner below."""
    blocks = np.random.default_rng(0).integers(40, 220, (height // 8, width // 8, 3), np.uint8)
    image = np.roll(blocks.repeat(8, 0).repeat(8, 1), number, axis=1)
    bits = (number >> np.arange(8)) & 1
    image[:16] = (255 * bits).repeat(width // 8)[None, :, None]
    image[-16:, :16] = (0, 0, 255)
    return image


def number_in(luma):
    cell = luma.shape[1] // 8
    return int(((luma[8, cell // 2 :: cell][:8] > 128) << np.arange(8)).sum())


def write_clip(
    path,
    frames=30,
    fps=30,
    size=(160, 96),
    codec="libx264",
    gop=10,
    images=None,
    rotation=0,
    mirrored=False,
    pixel_aspect=None,
    muxer=None,
):
    """Encode `images`, or else pictures numbered from 1."""
    images = images or [picture(number + 1, *size) for number in range(frames)]
    with av.open(str(path), "w", options=muxer) as container:
        stream = container.add_stream(codec, rate=fps, options=_OPTIONS.get(codec, {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = images[0].shape[:2]
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        encoder.gop_size, encoder.thread_count = gop, 1
        if pixel_aspect:
            encoder.sample_aspect_ratio = Fraction(pixel_aspect)
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())
    return path


def until(condition, timeout=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value
