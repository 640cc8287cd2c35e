"""HTTP requests to a camera: direct, with its certificate checked and no URL in any error."""

import logging
import re
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from . import faults, tls
from .body import CHUNK, Chunks
from .faults import SourceError, connection_fault
from .sources import Source

_HEADERS = {"Accept-Encoding": "identity", "Cache-Control": "no-cache", "User-Agent": "steertrack"}
_DIGESTS = {"MD5", "MD5-SESS", "SHA-256"}

# Its warning about a camera's odd headers quotes the URL.
logging.getLogger("urllib3.connection").addFilter(lambda record: "url=" not in str(record.msg))


class _Pinned(HTTPAdapter):
    """Accepts one certificate, whatever name it holds."""

    def __init__(self, der: bytes) -> None:
        self._fingerprint = sha256(der).hexdigest()
        super().__init__()

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        super().init_poolmanager(*args, assert_fingerprint=self._fingerprint, **options)

    def send(self, *args: Any, **options: Any) -> requests.Response:
        options["verify"] = False
        return super().send(*args, **options)


class WebClient:
    def __init__(self, source: Source) -> None:
        url = source.url
        assert url is not None
        self._source, self._origin = source, f"{url.label.lower()}/"
        self.url = self._origin + url.path.removeprefix("/")
        self._auth: AuthBase | None = None
        self._session = requests.Session()
        # A proxy is set for downloads, and would be sent the camera's URL and password.
        self._session.trust_env = False
        self._session.headers.update(_HEADERS)
        self._session.verify = source.verify_tls and tls.trusted_file(source)
        if not source.verify_tls:
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        elif url.scheme == "https" and (own := tls.verify(source, faults.OPEN_TIMEOUT)):
            self._session.mount(self._origin, _Pinned(own.der))

    def close(self) -> None:
        self._session.close()

    def get(self, url: str, headers: Mapping[str, str] | None = None) -> requests.Response:
        """A good answer, with its body still to be read. Raises `SourceError`."""
        response = self._request(url, headers)
        if response.status_code == 401 and self._auth is None and self._is_camera(response.url):
            response.close()
            self._auth = self._login(response.headers.get("WWW-Authenticate", ""))
            response = self._request(response.url, headers)
        if response.ok:
            return response
        response.close()
        status = response.status_code
        reason = {401: "unauthorized", 403: "unauthorized", 404: "not_found"}.get(status)
        raise SourceError(self._source.label, reason or "unreadable", f"HTTP status {status}")

    def chunks(self, response: requests.Response) -> Chunks:
        """The body as it arrives."""
        with response:
            try:
                while chunk := response.raw.read1(CHUNK, decode_content=True):
                    yield chunk
            except urllib3.exceptions.TimeoutError:
                raise SourceError(self._source.label, "stalled") from None
            except urllib3.exceptions.HTTPError, OSError:
                raise SourceError(self._source.label, "stream_ended", "part way") from None

    def _is_camera(self, url: str) -> bool:
        """Playlists and redirects may name other hosts, which get no password."""
        return url.lower().startswith(self._origin)

    def _request(
        self, url: str, headers: Mapping[str, str] | None, again: bool = True
    ) -> requests.Response:
        auth = self._auth if self._is_camera(url) else None
        try:
            return self._session.get(
                url, headers=headers, auth=auth, stream=True, timeout=faults.OPEN_TIMEOUT
            )
        except (requests.RequestException, urllib3.exceptions.HTTPError, OSError) as error:
            cause: BaseException = error
            while cause.__context__:
                cause = cause.__context__
            # A server may close a kept connection just as it is used again.
            if again and isinstance(cause, ConnectionResetError | BrokenPipeError):
                return self._request(url, headers, again=False)
            if message := getattr(cause, "verify_message", None):
                raise tls.untrusted(self._source, message) from None
            raise connection_fault(self._source.label, cause) from None

    def _login(self, challenge: str) -> AuthBase:
        url = self._source.url
        assert url is not None
        if not url.user and not url.password:
            raise SourceError(self._source.label, "unauthorized", "it asks for a login")
        if "digest " not in challenge.lower():
            return HTTPBasicAuth(url.user.encode(), url.password.encode())
        # With several offers, the last one is answered.
        *_, algorithm = "MD5", *re.findall(r'algorithm="?([\w-]+)', challenge, re.I)
        if algorithm.upper() not in _DIGESTS:
            cure = f"{algorithm[:20]} digest; set its digest algorithm to SHA-256 or MD5"
            raise SourceError(self._source.label, "unsupported_login", cure)
        return HTTPDigestAuth(url.user, url.password)
