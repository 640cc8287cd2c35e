"""Local cameras: FFmpeg's name for one on each system, and the modes to ask it for."""

import sys
from itertools import product

import av

from .faults import SourceError
from .sources import Source

_COMPRESSED = ("mjpeg", "h264", "hevc")
# AVFoundation takes only a rate that the camera lists, and FFmpeg's default of 29.97 is rare.
_MAC_RATES = (30, 25, 15, 60, 24, 20, 10, 30000 / 1001, 5)


def device_input(source: Source) -> tuple[str, str]:
    """FFmpeg's name for the camera, and the input device that reads it."""
    address = source.address
    if sys.platform == "darwin":
        return f"{address}:none", "avfoundation"
    if sys.platform != "win32":
        return (f"/dev/video{address}" if address.isdigit() else address), "v4l2"
    cameras = [d for d in av.enumerate_input_devices("dshow") if "video" in d.media_types]
    if not address.isdigit() or int(address) >= len(cameras):
        listed = ", ".join(f"{n} is {camera.description}" for n, camera in enumerate(cameras))
        raise SourceError(source.label, "unreadable", f"no such camera; {listed or 'none found'}")
    return f"video={cameras[int(address)].name}", "dshow"


def modes(source: Source, device: str) -> list[dict[str, str]]:
    """The options to try, in order. What the user has set is in all of them."""
    rates: tuple[float | None, ...] = (source.fps,)
    formats: tuple[str | None, ...] = (source.capture_format,)
    if device == "avfoundation":
        rates = rates if source.fps else _MAC_RATES
    elif not source.capture_format:
        # Left to choose, FFmpeg prefers raw pictures, which USB carries at a few frames a second.
        formats = ("mjpeg", None)

    def mode(name: str | None, rate: float | None) -> dict[str, str]:
        # DirectShow's choice of codec cannot be passed as an option, so it keeps the first mode
        # that has the size and rate.
        key = "input_format" if device == "v4l2" else "pixel_format"
        named = None if device != "v4l2" and name in _COMPRESSED else name
        options = {key: named, "framerate": rate and f"{rate:g}", "video_size": source.capture_size}
        return {key: str(value) for key, value in options.items() if value}

    found = [mode(name, rate) for name, rate in product(formats, rates)]
    return [each for number, each in enumerate(found) if each not in found[:number]]
