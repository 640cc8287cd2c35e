"""Who may see the live page, and who may change things through it."""

import base64
import ipaddress
import secrets
import socket
from contextlib import suppress

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..online.types import InputError
from .endpoints import is_loopback

MIN_TOKEN_LENGTH = 16
_MONITORING_PATHS = ("/metrics", "/health")
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def check_access(host: str, token: str | None, insecure: bool) -> None:
    if not (is_loopback(host) or token or insecure):
        raise InputError(
            f"a page on {host} is open to other machines: give it a token, "
            "or set `insecure` to serve it without one"
        )
    if token and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(f"the page's token must have at least {MIN_TOKEN_LENGTH} characters")


class Guard:
    """With a token, asks for it. Without one, refuses names that another site could own."""

    def __init__(self, app: ASGIApp, host: str, token: str | None, insecure: bool) -> None:
        self._app, self._host, self._insecure = app, host, insecure
        self.set_token(token)

    def set_token(self, token: str | None) -> None:
        check_access(self._host, token, self._insecure)
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        handler = self._refusal(scope) or self._app
        await handler(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, reads = Headers(scope=scope), scope["method"] in ("GET", "HEAD")
        if not (reads or _is_same_origin(headers)):
            return PlainTextResponse("Changes are taken only from this page itself.\n", 403)
        if token := self._token:
            if secrets.compare_digest(_offered_token(headers), token.encode()):
                return None
            return PlainTextResponse(
                "Give the token, as the password of any user name or as a bearer token.\n",
                401,
                {"WWW-Authenticate": 'Basic realm="steertrack", charset="UTF-8"'},
            )
        if _is_our_name(headers.get("host", "")) or (reads and self._is_open(scope["path"])):
            return None
        return PlainTextResponse("Open this page by its IP address, or give it a token.\n", 403)

    def _is_open(self, path: str) -> bool:
        """On loopback, `insecure` may be meant for the messages alone, so pictures stay guarded."""
        return self._insecure and (path in _MONITORING_PATHS or not is_loopback(self._host))


def _is_same_origin(headers: Headers) -> bool:
    """Browsers send Sec-Fetch-Site to TLS and loopback addresses, and Origin to all."""
    if site := headers.get("sec-fetch-site"):
        return site == "same-origin"
    if "origin" not in headers:
        return True
    ours = (headers.get("host"), headers.get("x-forwarded-host"))
    return headers["origin"].partition("://")[2] in filter(None, ours)


def _offered_token(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""


def _is_our_name(host: str) -> bool:
    """DNS rebinding points a foreign name at this machine; an address cannot be rebound."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    with suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return name.lower() in ("localhost", socket.gethostname().lower())
