"""Where frames come from, and how to name that place without giving away its credentials."""

import math
import os
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from steertrack.online.options import INTERNAL, PATH, Limits, Option, check_limits
from steertrack.online.types import InputError

from .urls import Url, hide_credentials, is_mistyped_url, split_url

__all__ = ["Source", "hide_credentials"]

Kind = Literal["rtsp", "http", "rtmp", "srt", "device", "folder", "file"]

MAX_CREDENTIALS = 127
"""FFmpeg cuts `user:password` short after this many characters."""

_KINDS: dict[str, Kind] = {
    **{"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"},
    **{"rtmp": "rtmp", "rtmps": "rtmp", "srt": "srt"},
}
_RATIO = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:[:/x]\s*(\d+(?:\.\d+)?)\s*)?")
MAX_ASPECT = 10.0


@dataclass(frozen=True, slots=True)
class Source:
    address: Annotated[str, INTERNAL] = field(repr=False)
    """A URL, a camera index or device, a video file or a folder of images."""
    password: Annotated[str | None, INTERNAL] = field(default=None, repr=False)
    """The password of the user that the URL names, or SRT's passphrase, as it is typed."""
    fps: Annotated[
        float | None,
        Option(
            "N",
            "The rate of a folder (25), snapshots (5) or a local camera; forced on a file.",
        ),
        Limits(0.01, 1000),
    ] = None
    realtime: Annotated[
        bool, Option(None, "Play a file at its own speed, as if it were a camera.")
    ] = False
    side_by_side: Annotated[
        bool, Option(None, "Each picture holds a stereo pair, left then right.")
    ] = False
    rotate: Annotated[int, Option("DEGREES", "Turn the picture clockwise: 90, 180 or 270.")] = 0
    aspect: Annotated[
        str | None, Option("W:H", "The picture's true shape before --rotate, such as 16:9.")
    ] = None
    ca_file: Annotated[
        str | None, Option("FILE", "The camera's own certificate, or its authority's."), PATH
    ] = None
    verify_tls: Annotated[bool, Option(None, "Accept any certificate from the camera.")] = True
    capture_size: Annotated[str | None, Option("WxH", "A local camera's picture size.")] = None
    capture_format: Annotated[
        str | None, Option("NAME", "A local camera's format, such as mjpeg or yuyv422.")
    ] = None
    start_time: Annotated[
        str | None, Option("TIME", "When a recording began, such as 2026-03-01T08:00.")
    ] = None

    def __post_init__(self) -> None:
        if not self.address.strip():
            raise InputError("the source is empty; give a URL, a camera index, a file or a folder")
        check_limits(self)
        if url := self.url:
            self._check_url(url)
        elif self.kind == "file" and is_mistyped_url(self.address):
            raise InputError("the source is no file and no URL; write rtsp://user@host/path")
        if self.start_utc is not None and self.kind not in ("file", "folder", "http"):
            raise InputError("start_time is for recordings; a camera has its own time")
        if self.rotate not in (0, 90, 180, 270):
            raise InputError(f"rotate is {self.rotate}; it must be 90, 180 or 270, clockwise")
        if self.aspect is not None and not 1 / MAX_ASPECT <= (self.aspect_ratio or 0) <= MAX_ASPECT:
            raise InputError(f'aspect is {self.aspect!r}; write width to height, such as "16:9"')
        if self.capture_size and not re.fullmatch(r"\d{2,4}x\d{2,4}", self.capture_size):
            raise InputError(f'capture_size is {self.capture_size!r}; write it as "1280x720"')

    def _check_url(self, url: Url) -> None:
        if url.scheme not in _KINDS:
            raise InputError(f"{url.scheme}:// is not supported; use one of {', '.join(_KINDS)}")
        if url.scheme == "srt" and (url.port is None or url.user):
            raise InputError("an SRT URL has a port and no user: srt://host:8890?streamid=...")
        if self.password is not None and not url.user and url.scheme != "srt":
            raise InputError(f"a password needs a user in the URL: {url.scheme}://USER@host/...")
        if len(_login(url)) > MAX_CREDENTIALS:
            raise InputError(
                f"the user and password of {self.label} take more than {MAX_CREDENTIALS} "
                "characters once escaped; choose shorter ones"
            )

    @property
    def url(self) -> Url | None:
        """The address as a URL, with the password that was given apart."""
        url = split_url(self.address)
        return replace(url, password=self.password) if url and self.password is not None else url

    @property
    def kind(self) -> Kind:
        if url := self.url:
            return _KINDS[url.scheme]
        if os.path.isdir(self.address):
            return "folder"
        is_device = re.fullmatch(r"\d{1,2}|/dev/(video\d+|v4l/.+)", self.address)
        return "device" if is_device and not os.path.isfile(self.address) else "file"

    @property
    def path(self) -> Path | None:
        """The file or folder, for sources that are recordings."""
        return Path(self.address) if self.kind in ("file", "folder") else None

    @property
    def live(self) -> bool:
        """Frames come at their own pace, and those that are not taken in time are dropped."""
        return self.realtime or self.path is None

    @property
    def label(self) -> str:
        """A name that is safe to show. Some cameras take their secret in the path, so that goes."""
        if url := self.url:
            return url.label
        return f"camera {self.address}" if self.kind == "device" else self.address

    @property
    def aspect_ratio(self) -> float | None:
        ratio = _RATIO.fullmatch(str(self.aspect))
        return float(ratio[1]) / (float(ratio[2] or 1) or math.inf) if ratio else None

    @property
    def start_utc(self) -> float | None:
        """`start_time` in seconds since 1970. With no offset, it is in this machine's zone."""
        if self.start_time is None:
            return None
        try:
            return datetime.fromisoformat(self.start_time.strip()).timestamp()
        except ValueError, OverflowError, OSError:
            raise InputError(
                f"start_time is {self.start_time[:40]!r}; write it as 2026-03-01T08:00:00, "
                "with Z or +01:00 after it unless it is in this machine's time zone"
            ) from None

    def secret_url(self) -> str:
        """The URL for FFmpeg, with its credentials escaped. Never show it."""
        url = self.url
        assert url is not None
        if url.scheme == "srt":
            extra = f"passphrase={quote(url.password, safe='')}" if url.password else ""
            return f"{url.label}?{'&'.join(filter(None, [url.path.partition('?')[2], extra]))}"
        login = _login(url)
        return f"{url.scheme}://{login}{'@' if login else ''}{url.host}{url.path}"


def _login(url: Url) -> str:
    if not url.user and not url.password:
        return ""
    return f"{quote(url.user, safe='')}:{quote(url.password, safe='')}"
