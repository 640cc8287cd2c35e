"""URLs as people type them, and texts with their credentials taken out."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from steertrack.online.types import InputError

_SCHEME = re.compile(r"\s*([a-z][a-z0-9+.-]*)://(.*?)\s*", re.I | re.S)
_HOST = re.compile(r"(?P<name>[\w.-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?", re.I)
_KNOWN_SCHEMES = "rtsps?|https?|rtmps?|srt|mqtts?"
# A login or a query, a port, a host's name before a path, or a mistyped scheme.
_URL_LIKE = re.compile(rf"[@?&=]|:(/|\d+(/|$))|^[^/]+\.[^/]+/|^\W*({_KNOWN_SCHEMES})[:;/]", re.I)


@dataclass(frozen=True, slots=True)
class Url:
    scheme: str
    hostname: str
    """With no brackets around an IPv6 address."""
    port: int | None
    user: str = field(repr=False)
    password: str = field(repr=False)
    """Both are unescaped, and empty if the URL has none."""
    path: str = field(repr=False)
    """With the query. It may hold a secret."""

    @property
    def host(self) -> str:
        name = f"[{self.hostname}]" if ":" in self.hostname else self.hostname
        return name if self.port is None else f"{name}:{self.port}"

    @property
    def label(self) -> str:
        """The part that is safe to show."""
        return f"{self.scheme}://{self.host}"


def split_url(text: str) -> Url | None:
    """The parts of a URL of any scheme, or None if `text` has no scheme.

    A password may hold /, #, ? and @ as typed, unless the URL could then be read as naming two
    different hosts. Raises `InputError`, which never quotes the URL.
    """
    found = _SCHEME.fullmatch(text)
    if found is None:
        return None
    scheme, rest = found[1].lower(), found[2]
    login, _, place = rest.rpartition("@")
    head, *beyond = re.split(r"[/?]", login, maxsplit=1)
    if beyond and not {":", "@"} & set(head):
        login, place = "", rest
    elif beyond and (_HOST.fullmatch(head) or re.search(r"@.*[/?]", login, re.S)):
        raise InputError(
            "the URL is ambiguous: either @ could end its login. Write an @ in the path as %40, "
            "and give the password apart, with password_env or password_file"
        )
    address = re.split(r"[/?#]", place, maxsplit=1)[0]
    host = _HOST.fullmatch(address)
    if not host or int(host["port"] or 0) > 65535:
        raise InputError(
            f"the URL's host or port is not valid; write {scheme}://user@host:port/path"
        )
    user, _, password = login.partition(":")
    port = int(host["port"]) if host["port"] else None
    name, path = host["name"].strip("[]"), place[len(address) :]
    return Url(scheme, name, port, unquote(user), unquote(password), path)


def is_mistyped_url(text: str) -> bool:
    """Whether `text` names no file, and the part of it that does not exist looks like a URL."""
    path = Path(text)
    nearest = next(filter(os.path.exists, (path, *path.parents)), Path(path.anchor))
    return nearest != path and bool(_URL_LIKE.search(path.relative_to(nearest).as_posix()))


def hide_credentials(text: str) -> str:
    """`text` with each URL in it cut down to its scheme and host."""

    def shorten(found: re.Match[str]) -> str:
        try:
            url = split_url(found[0])
        except InputError:
            url = None
        return url.label if url else f"{found[1]}://..."

    text = re.sub(rf"({_KNOWN_SCHEMES})://(?:[^\s:/]*:.*@)?[^\s'\"]*", shorten, text, flags=re.I)
    # The same with its scheme left out, as in a complaint about a stray argument.
    return re.sub(r"(?<=[?&/_;])(pass\w*|pwd|token)=[^\s'\"]+", r"\1=...", text, flags=re.I)
