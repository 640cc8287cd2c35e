"""The XPUB socket that all cameras share."""

import threading
from collections.abc import Collection
from pathlib import Path
from typing import Self

import zmq

from ..online.types import InputError
from . import endpoints
from .keys import secure_server
from .messages import KINDS, topic

QUEUE_LENGTH = 1000
"""Messages held for a subscriber that has stalled. Later ones are dropped, for it alone."""
KERNEL_BUFFER = 256 * 1024
_LINGER_MS = 500
_MAX_SUBSCRIPTION_BYTES = 1024
_SETTLING_SECONDS = 0.2


class PublishingSocket:
    """An XPUB socket with bounded queues, in a context of its own."""

    def __init__(self, keys: Path | None = None) -> None:
        self.context = zmq.Context()
        self.socket = self.context.socket(zmq.XPUB)
        self.socket.sndhwm = QUEUE_LENGTH
        self.socket.sndbuf = KERNEL_BUFFER
        self.socket.linger = _LINGER_MS
        self.socket.maxmsgsize = _MAX_SUBSCRIPTION_BYTES
        # A subscriber whose machine vanished would otherwise keep masks switched on for ever.
        self.socket.tcp_keepalive = 1
        self.socket.tcp_keepalive_idle = 30
        self._keys, self._authenticator = keys, None
        try:
            self._authenticator = secure_server(self.socket, keys) if keys else None
        except InputError:
            self.close()
            raise

    def bind(self, endpoint: str, insecure: bool) -> str:
        try:
            endpoints.check_exposure(endpoint, bool(self._authenticator or insecure))
            return endpoints.bind(self.socket, endpoint)
        except InputError, OSError:
            self.close()
            raise

    def reload_keys(self) -> None:
        """From now on, admit the clients whose public keys are in the folder now."""
        if self._authenticator:
            self._authenticator.configure_curve(location=str(self._keys))

    def close(self) -> None:
        self.socket.close()
        if self._authenticator:
            self._authenticator.stop()
        self.context.term()


class Publisher:
    """Sends without ever blocking, and knows which topics have a subscriber. Thread-safe."""

    def __init__(self, endpoint: str, *, keys: Path | None = None, insecure: bool = False) -> None:
        self._outlet = PublishingSocket(keys)
        self._socket = self._outlet.socket
        self._lock = threading.Lock()
        self._prefixes: set[bytes] = set()
        self._wanted: dict[bytes, bool] = {}
        self.endpoint = self._attach(endpoint, insecure)

    def _attach(self, endpoint: str, insecure: bool) -> str:
        return self._outlet.bind(endpoint, insecure)

    def reload_keys(self) -> None:
        self._outlet.reload_keys()

    def wants(self, topic: bytes) -> bool:
        """Whether anyone was subscribed to `topic` at the last `refresh`."""
        with self._lock:
            if topic not in self._wanted:
                starts = (topic[:length] for length in range(len(topic) + 1))
                self._wanted[topic] = not self._prefixes.isdisjoint(starts)
            return self._wanted[topic]

    def refresh(self) -> None:
        """Take in subscriptions. XPUB reports a prefix's first subscriber and its last leaver."""
        with self._lock:
            while not self._socket.closed and self._socket.get(zmq.EVENTS) == _READABLE:
                change = self._socket.recv()
                if change[:1] == b"\x01":
                    self._prefixes.add(change[1:])
                elif change[:1] == b"\x00":
                    self._prefixes.discard(change[1:])
                self._wanted.clear()

    def send(self, topic: bytes, payload: bytes) -> None:
        with self._lock:
            if not self._socket.closed:
                self._socket.send(topic, _MORE)
                self._socket.send(payload)

    def wait_for_subscriber(self, names: Collection[str], stop: threading.Event) -> bool:
        """Block until someone wants a topic of one of `names`. False if `stop` came first."""
        while not stop.wait(0.02):
            self.refresh()
            if any(self.wants(topic(kind, name)) for kind in KINDS for name in names):
                # A subscriber's further topics and sockets follow its first within moments.
                return not stop.wait(_SETTLING_SECONDS)
        return False

    def close(self) -> None:
        with self._lock:
            if not self._socket.closed:
                self._outlet.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


# Plain ints: arithmetic on pyzmq's flag enums costs more than the calls that take them.
_READABLE = int(zmq.POLLIN | zmq.POLLOUT)
_MORE = int(zmq.SNDMORE)
