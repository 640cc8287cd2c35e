"""Where frames come from, and how to name that place without giving away its credentials."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote, unquote

from steertrack.online.options import INTERNAL, Limits, Option, check_limits
from steertrack.online.types import InputError

Kind = Literal["rtsp", "http", "device", "folder", "file"]

MAX_CREDENTIALS = 127
"""FFmpeg cuts `user:password` short after this many characters."""

# The password runs to the last @, so it may hold /, #, ? and @ as people type them.
_URL = re.compile(
    r"\s*(?P<scheme>[a-z][a-z0-9+.-]*)://(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>[^/?#]*)(?P<path>.*?)\s*",
    re.I | re.S,
)
_HOST = re.compile(r"(?:[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?", re.I)
_KINDS: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}


@dataclass(frozen=True, slots=True)
class Source:
    address: Annotated[str, INTERNAL] = field(repr=False)
    """An RTSP or HTTP URL, a camera index or device, a video file or a folder of images."""
    password: Annotated[str | None, INTERNAL] = field(default=None, repr=False)
    """The password of the user that the URL names, as it is typed."""
    fps: Annotated[
        float | None,
        Option("N", "A folder's frame rate (default 25), or one to force on a file."),
        Limits(0.01, 1000),
    ] = None
    realtime: Annotated[
        bool, Option(None, "Play a file at its own speed, as if it were a camera.")
    ] = False
    side_by_side: Annotated[
        bool, Option(None, "Each picture holds a stereo pair, left then right.")
    ] = False

    def __post_init__(self) -> None:
        if not self.address.strip():
            raise InputError("the source is empty; give a URL, a camera index, a file or a folder")
        check_limits(self)
        if url := _URL.fullmatch(self.address):
            self._check_url(url)
        elif re.search(r"^\w+:.*@", self.address) and not Path(self.address).exists():
            raise InputError("the source is no file and no URL; write rtsp://user@host/path")

    def _check_url(self, url: re.Match[str]) -> None:
        if url["scheme"].lower() not in _KINDS:
            raise InputError(f"{url['scheme']}:// is not supported; use rtsp(s):// or http(s)://")
        host = _HOST.fullmatch(url["host"])
        if not host or int(host["port"] or 0) > 65535:
            raise InputError("the URL's host or port is not valid; write rtsp://user@host:554/path")
        if self.password is not None and not url["user"]:
            raise InputError(f"a password needs a user in the URL: {url['scheme']}://USER@host/...")
        if len(self._credentials(url)) > MAX_CREDENTIALS:
            raise InputError(
                f"the user and password of {self.label} take more than {MAX_CREDENTIALS} "
                "characters once escaped; choose shorter ones"
            )

    @property
    def kind(self) -> Kind:
        if url := _URL.fullmatch(self.address):
            return _KINDS[url["scheme"].lower()]
        path = Path(self.address)
        if path.is_dir():
            return "folder"
        if re.fullmatch(r"\d{1,2}|/dev/(video\d+|v4l/.+)", self.address) and not path.is_file():
            return "device"
        return "file"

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
        if url := _URL.fullmatch(self.address):
            return f"{url['scheme'].lower()}://{url['host']}"
        return f"camera {self.address}" if self.kind == "device" else self.address

    def secret_url(self) -> str:
        """The URL for FFmpeg, with its credentials escaped. Never show it."""
        url = _URL.fullmatch(self.address)
        assert url is not None
        credentials = self._credentials(url)
        login = f"{credentials}@" if credentials else ""
        return f"{url['scheme'].lower()}://{login}{url['host']}{url['path']}"

    def _credentials(self, url: re.Match[str]) -> str:
        user = quote(unquote(url["user"] or ""), safe="")
        password = unquote(url["password"] or "") if self.password is None else self.password
        return f"{user}:{quote(password, safe='')}" if user or password else ""


def hide_credentials(text: str) -> str:
    """`text` with each URL in it cut down to its scheme and host."""

    def shorten(found: re.Match[str]) -> str:
        url = _URL.fullmatch(found[0])
        assert url is not None
        return f"{url['scheme']}://{url['host'] if _HOST.fullmatch(url['host']) else '...'}"

    return re.sub(r"(?:rtsps?|https?)://(?:[^\s:/]*:.*@)?[^\s'\"]*", shorten, text, flags=re.I)
