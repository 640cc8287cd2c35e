"""One endpoint for all workers. Messages flow out through it, and subscriptions flow back."""

import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import zmq

from steertrack.sinks import endpoints, messages
from steertrack.sinks.publisher import QUEUE_LENGTH, Publisher, PublishingSocket

_QUEUE_PER_CAMERA = 50
_TAP_ENDPOINT = "inproc://tap"
_TAP_POLL_MS = 200


@dataclass(frozen=True, slots=True)
class Intake:
    """Where workers send. A CURVE handshake needs the key, which only this run's workers get."""

    endpoint: str
    key: bytes = field(repr=False)


class Uplink(Publisher):
    """A worker's publisher."""

    def __init__(self, intake: Intake) -> None:
        self._key = intake.key
        super().__init__(intake.endpoint)

    def _attach(self, endpoint: str, insecure: bool) -> str:
        self._socket.curve_publickey, self._socket.curve_secretkey = zmq.curve_keypair()
        self._socket.curve_serverkey = self._key
        endpoints.connect(self._socket, endpoint)
        return endpoint


class Proxy:
    def __init__(
        self, endpoint: str, cameras: int, keys: Path | None = None, insecure: bool = False
    ) -> None:
        self._outlet = PublishingSocket(keys)
        self._outlet.socket.sndhwm = max(QUEUE_LENGTH, _QUEUE_PER_CAMERA * cameras)
        self.endpoint = self._outlet.bind(endpoint, insecure)
        self._outlet.socket.bind(_TAP_ENDPOINT)
        # Another context: the outlet's admits only the subscribers' keys, and this way each side
        # has a thread of its own for its encryption.
        self._context = zmq.Context()
        self._thread: threading.Thread | None = None

    def open_intake(self, host: str, port: int | None = None) -> Intake:
        """Begin to forward what workers send to this address of ours."""
        inlet = self._context.socket(zmq.XSUB)
        key, inlet.curve_secretkey = zmq.curve_keypair()
        inlet.curve_server = True
        inlet.linger = 0
        inlet.sndhwm = 0  # only subscriptions go this way, and a dropped one is never sent again
        inlet.tcp_keepalive = 1
        address = f"[{host}]" if ":" in host else host
        intake = Intake(endpoints.bind(inlet, f"tcp://{address}:{port or '*'}"), key)
        self._thread = threading.Thread(
            target=self._forward, args=(inlet,), name="proxy", daemon=True
        )
        self._thread.start()
        return intake

    def open_tap(self) -> zmq.Socket:
        """A subscriber inside this process, which needs no keys."""
        socket = self._outlet.context.socket(zmq.SUB)
        socket.linger = 0
        socket.connect(_TAP_ENDPOINT)
        return socket

    def reload_keys(self) -> None:
        self._outlet.reload_keys()

    def close(self) -> None:
        if self._thread:
            self._context.term()
            self._thread.join()
        else:
            self._context.destroy()
        self._outlet.close()

    def _forward(self, inlet: zmq.Socket) -> None:
        with inlet, suppress(zmq.ContextTerminated):
            zmq.proxy(inlet, self._outlet.socket)


class Tap:
    """Hands the workers' messages to the launcher's listeners, on a thread of its own."""

    def __init__(self, proxy: Proxy, deliver: Callable[[messages.Message], None]) -> None:
        self._deliver = deliver
        self._wanted: frozenset[str] = frozenset()
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=self._receive, args=(proxy.open_tap(),), name="tap", daemon=True
        )
        self._thread.start()

    def subscribe(self, kinds: Collection[str]) -> None:
        self._wanted = frozenset(kinds)

    def close(self) -> None:
        """Delivers what is still on its way."""
        self._closing.set()
        self._thread.join(10 * _TAP_POLL_MS / 1000)

    def _receive(self, socket: zmq.Socket) -> None:
        kinds: frozenset[str] = frozenset()
        with socket, suppress(zmq.ContextTerminated):
            while True:
                wanted = self._wanted
                for kind in wanted ^ kinds:
                    (socket.subscribe if kind in wanted else socket.unsubscribe)(f"{kind}/")
                kinds = wanted
                if socket.poll(_TAP_POLL_MS):
                    self._deliver(messages.decode(socket.recv_multipart()[1]))
                elif self._closing.is_set():
                    return
