"""How a fleet's workers reach the sites in its launcher.

It is a socket of its own, since whatever passes the proxy can be subscribed to, and appearance
must not be.
"""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import zmq

from steertrack.sinks import endpoints

from .feed import Inlet, Update

QUEUE_LENGTH = 50
"""Updates of one camera that wait while the launcher cannot be reached."""
_RETRY_MS = 5
_LINGER_MS = 1000


@dataclass(frozen=True, slots=True)
class Address:
    """A CURVE handshake needs the key, which only this run's workers get."""

    endpoint: str
    key: bytes = field(repr=False)


class Collector:
    """The launcher's end."""

    def __init__(self, sites: Inlet, host: str, port: int | None = None) -> None:
        self._context = zmq.Context()
        socket = self._context.socket(zmq.ROUTER)
        key, socket.curve_secretkey = zmq.curve_keypair()
        socket.curve_server, socket.linger, socket.tcp_keepalive = True, 0, 1
        host = f"[{host}]" if ":" in host else host
        try:
            self.address = Address(endpoints.bind(socket, f"tcp://{host}:{port or '*'}"), key)
        except Exception:
            self._context.destroy()
            raise
        self._thread = threading.Thread(
            target=self._collect, args=(socket, sites), name="sites", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._context.term()
        self._thread.join()

    def _collect(self, socket: zmq.Socket, sites: Inlet) -> None:
        """A file's update is answered once its site has taken it, which holds the file back."""
        held: dict[str, tuple[bytes, Update]] = {}
        with socket, suppress(zmq.ContextTerminated):
            while True:
                if socket.poll(_RETRY_MS if held else None):
                    sender, payload = socket.recv_multipart()
                    update, answered = _decode(payload)
                    if answered:
                        held[update.camera] = (sender, update)
                    else:
                        held.pop(update.camera, None)
                        sites.offer(update, patience=None)
                for camera, (sender, update) in list(held.items()):
                    if sites.offer(update, patience=0):
                        socket.send_multipart([sender, b""])
                        del held[camera]


class RemoteSites:
    """A worker's `Inlet`. Each camera has a socket, so that none holds up another."""

    def __init__(self, address: Address | None) -> None:
        self.address = address
        """None until the configuration has a site."""
        self._context = zmq.Context()
        self._sockets: dict[str, zmq.Socket] = {}
        self._unanswered: dict[str, Update] = {}

    def offer(self, update: Update, patience: float | None) -> bool:
        camera = update.camera
        if camera not in self._sockets:
            if self.address is None:
                return True
            self._sockets[camera] = self._connect(self.address)
        socket = self._sockets[camera]
        if self._unanswered.get(camera) is not update:
            with suppress(zmq.Again):
                socket.send(_encode((update, patience is not None)), zmq.NOBLOCK)
        if update.last:
            self._unanswered.pop(camera, None)
            self._sockets.pop(camera).close()
        elif patience is not None:
            self._unanswered[camera] = update
            if not socket.poll(round(patience * 1000)):
                return False
            socket.recv()
        return True

    def close(self) -> None:
        """Call it after the cameras have ended."""
        self._context.destroy()

    def _connect(self, address: Address) -> zmq.Socket:
        socket = self._context.socket(zmq.DEALER)
        socket.sndhwm, socket.linger = QUEUE_LENGTH, _LINGER_MS
        socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
        socket.curve_serverkey = address.key
        endpoints.connect(socket, address.endpoint)
        return socket


def _pack(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.dtype.str, value.shape, value.tobytes()


def _unpack(kind: type, value: Any) -> np.ndarray:
    dtype, shape, data = value
    return np.frombuffer(data, dtype).reshape(shape)


_encode = msgspec.msgpack.Encoder(enc_hook=_pack).encode
_decode = msgspec.msgpack.Decoder(tuple[Update, bool], dec_hook=_unpack).decode
