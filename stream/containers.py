"""Opening sources with FFmpeg, and turning its errors, which quote the password, into ours."""

import errno
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av
import av.error
from av.container import InputContainer
from av.video.stream import VideoStream

from steertrack.online.types import MAX_FRAME_SIDE

from . import devices, faults, tls
from .body import Body
from .faults import UNREACHABLE, SourceError
from .sources import Source

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}

# FFmpeg will draw any text file as a terminal animation.
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}
_SHORT_ANALYSIS = {"analyzeduration": "300000"}
_NETWORK_OPTIONS = {
    # UDP is taken only where TCP is refused, and then needs room for a keyframe's burst.
    "rtsp": {
        "rtsp_flags": "prefer_tcp",
        "buffer_size": str(4 << 20),
        "probesize": "32",
        "allowed_media_types": "video",
    },
    "rtmp": {"rtmp_live": "live", "rtmp_buffer": "100", "fpsprobesize": "0", **_SHORT_ANALYSIS},
}
_ONE_THREAD_PIXELS = 2560 * 1440


def list_images(folder: Path) -> list[Path]:
    """A folder's images, with numbers in their names in numerical order."""

    def natural(path: Path) -> list[Any]:
        return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"(\d+)", path.name))]

    try:
        files = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    except OSError as error:
        raise SourceError(str(folder), "unreadable", error.strerror or "") from None
    images = sorted((path for path in files if path.suffix.lower() in IMAGE_SUFFIXES), key=natural)
    if not images:
        raise SourceError(str(folder), "not_video", "a folder must hold images such as 1.jpg")
    return images


def check_size(source: Source, width: int, height: int) -> None:
    if max(width, height) > MAX_FRAME_SIDE:
        detail = f"{width}x{height}; the limit is {MAX_FRAME_SIDE} pixels a side"
        raise SourceError(source.label, "too_large", detail)


@contextmanager
def open_video(
    source: Source, body: Body | None = None
) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The source, or a `body` fetched from it, and its video stream.

    Only the thread that reads a container may close it.
    """
    started, container, fault = time.monotonic(), None, None
    try:
        with _open_body(body) if body else _open(source) as container:
            yield container, _video_stream(source, container)
    except av.FFmpegError as error:
        waited = 0.0 if body else time.monotonic() - started
        reason, detail = _diagnose(source, error, container is not None, waited)
        fault = SourceError(source.label, reason, detail)
    except SourceError as error:
        fault = error
    finally:
        if body:
            body.close()
    if fault := (body and body.fault) or fault:
        # Raised out here, so that FFmpeg's exception is not even its context.
        raise fault


def is_raw(container: InputContainer) -> bool:
    """Whether the stream has no timestamps but those that FFmpeg makes up."""
    untimed = container.format.flags & av.format.Flags.no_timestamps.value
    return bool(untimed) or container.format.name.endswith("_pipe")


def states_its_end(container: InputContainer, stream: VideoStream) -> bool:
    """Whether the header is a finished file's. A live fragmented MP4 has a duration too."""
    name = container.format.name
    return bool(stream.frames if "mp4" in name else "matroska" in name and container.duration)


def is_cut_short(container: InputContainer, stream: VideoStream, reached: float) -> bool:
    """Whether the index points past the file's end, or the pictures stop before the stated one."""
    entries, size = stream.index_entries, max(container.size or 0, 0)
    if size and len(entries) and entries[-1].pos + entries[-1].size > size:
        return True
    # Sound may rightly outlast the pictures.
    return len(container.streams) == 1 and reached + 1 < (container.duration or 0) / av.time_base


def _open_body(body: Body) -> InputContainer:
    # A playlist of another kind must not make FFmpeg open further URLs or files.
    options = {"protocol_whitelist": "none"} | ({} if body.delivery == "file" else _SHORT_ANALYSIS)
    if body.delivery == "snapshot" or body.format == "mpjpeg":
        options["fpsprobesize"] = "0"
    return av.open(body, "r", format=body.format, options=options)


def _open(source: Source) -> InputContainer:
    timeouts = (faults.OPEN_TIMEOUT, faults.READ_TIMEOUT)
    if url := source.url:
        options = _NETWORK_OPTIONS[source.kind]
        if url.scheme in tls.DEFAULT_PORTS:
            options = options | tls.ffmpeg_options(source, faults.OPEN_TIMEOUT)
        return av.open(source.secret_url(), "r", options=options, timeout=timeouts)
    if source.kind == "device":
        name, device = devices.device_input(source)
        *preferred, last = devices.modes(source, device)
        for options in preferred:
            with suppress(av.FFmpegError):
                return av.open(name, "r", format=device, options=options, timeout=timeouts)
        return av.open(name, "r", format=device, options=last, timeout=timeouts)
    # Without these, a colon in the name would choose a protocol and %d a sequence of files.
    return av.open(f"file:{Path(source.address).absolute()}", "r", options={"pattern_type": "none"})


def _video_stream(source: Source, container: InputContainer) -> VideoStream:
    cover = av.stream.Disposition.attached_pic
    stream = next((s for s in container.streams.video if not s.disposition & cover), None)
    if stream is None:
        raise SourceError(source.label, "not_video", "it holds no video stream")
    codec = stream.codec_context
    if codec is None:
        raise SourceError(source.label, "unsupported_codec", "use H.264, H.265 or MJPEG")
    if codec.name in _TEXT_CODECS:
        raise SourceError(source.label, "not_video", "it is text")
    check_size(source, codec.width, codec.height)
    codec.options = {"max_pixels": str(2 * MAX_FRAME_SIDE**2)}
    # Each further thread delays frames by one, so only pictures that need them get them.
    large = codec.width * codec.height > _ONE_THREAD_PIXELS
    codec.thread_type, codec.thread_count = "AUTO", 3 if large else 1
    return stream


def _diagnose(
    source: Source, error: av.FFmpegError, opened: bool, waited: float
) -> tuple[str, str]:
    """The reason and a detail. Only `strerror` is safe to pass on."""
    detail = error.strerror or ""
    timed_out = isinstance(error, av.error.ExitError | TimeoutError)
    if isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError):
        return "unauthorized", ""
    if isinstance(error, av.error.HTTPNotFoundError):
        return "not_found", ""
    if source.kind == "device" and not opened and error.errno in (errno.EINVAL, errno.EIO):
        return "unreadable", f"{detail}; set a capture_size, capture_format and fps that it has"
    if source.kind in ("file", "device") and not timed_out:
        unknown_format = isinstance(error, av.error.InvalidDataError | EOFError) and not opened
        return ("not_video", "no known format") if unknown_format else ("unreadable", detail)
    if opened:
        return ("stalled", "") if timed_out else ("stream_ended", detail)
    if timed_out or waited > 0.95 * faults.OPEN_TIMEOUT:
        return "timeout", f"waited {faults.OPEN_TIMEOUT:.0f} s"
    if error.errno in UNREACHABLE:
        return "unreachable", detail
    if error.errno == errno.EIO and source.kind == "rtmp":
        return "not_found", "or it refused the login, or the host's name is unknown"
    if error.errno == errno.EIO:
        return "unreachable", "check the host's name"
    if isinstance(error, av.error.InvalidDataError | EOFError):
        return "not_video", "its answer is no video stream"
    return "unreadable", detail
