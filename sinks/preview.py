"""The web server for the live page, snapshots, /metrics and /health."""

import errno
import socket
import threading
from typing import Self

import uvicorn

from ..online.types import InputError
from .access import Guard
from .routes import application
from .views import Content


class Preview(Content):
    """Serves from a thread of its own. Pictures are drawn only when someone asks for one."""

    def __init__(
        self,
        port: int,
        *,
        host: str = "127.0.0.1",
        token: str | None = None,
        insecure: bool = False,
    ) -> None:
        super().__init__()
        self._guard = Guard(application(self), host, token, insecure)
        listener = _listen(host, port)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        config = uvicorn.Config(
            self._guard,
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            limit_concurrency=200,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="preview", daemon=True
        )
        self._thread.start()

    def set_token(self, token: str | None) -> None:
        """Raises InputError, and keeps the old token, if the new one would not do at a start."""
        self._guard.set_token(token)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(0.5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"the page's port is {port}; it must be 0 to 65535")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = "the port is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise OSError(f"cannot serve the page on {host}:{port}: {cause}") from None
