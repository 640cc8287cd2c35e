"""A subscriber for Python programs. It needs pyzmq, msgspec and numpy, and loads nothing more."""

import asyncio
import itertools
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import zmq

from ..online.types import InputError
from . import endpoints, messages
from .keys import secure_client
from .messages import KINDS, Message

_INBOX_LENGTH = 1000
_LATEST_INBOX_LENGTH = 10_000
"""Room for one message on each of a fleet's topics."""
_SUPERSEDED_BY_NEWER = (b"frame/", b"mask/", b"status/", b"site/")


@dataclass(frozen=True, slots=True)
class Gap:
    """Messages of one topic that never arrived."""

    kind: str
    camera: str
    missed: int


class Subscriber:
    """Receives typed messages: iterate it, with `for` or `async for`, until it is closed.

    `kinds` and `cameras` filter at the publisher; None takes all. Masks cost the tracker CPU, so
    name the kinds that you use. With `latest`, a frame, mask or status that is still unread gives
    way to its camera's next one, so a slow reader never lags; events and tracklets are all kept.
    `on_gap` is called, in the reading thread, before the first message after a loss.
    `keys` is a folder with server.key and client.key_secret.
    """

    def __init__(
        self,
        endpoint: str = messages.DEFAULT_ENDPOINT,
        *,
        kinds: Iterable[str] | None = None,
        cameras: Iterable[str] | None = None,
        latest: bool = False,
        keys: Path | str | None = None,
        on_gap: Callable[[Gap], object] | None = None,
    ) -> None:
        self.missed = 0
        """How many messages were lost on the way. Those that `latest` skipped are not losses."""
        self._latest, self._on_gap = latest, on_gap
        self._last_seen: dict[tuple[str, str], tuple[str, int]] = {}
        self._inbox: OrderedDict[bytes | int, tuple[bytes, int]] = OrderedDict()
        self._changed = threading.Condition()
        self._wakers: set[Callable[[], object]] = set()
        self._closed = False
        prefixes = _prefixes(kinds, cameras)
        self._context = zmq.Context()
        socket = self._context.socket(zmq.SUB)
        socket.linger = 0
        socket.sndhwm = 0  # subscriptions past this mark would be dropped in silence
        # Finds a publisher that lost power. ZMTP heartbeats would abort a full subscriber.
        socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 10
        socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 2, 3
        try:
            if keys:
                secure_client(socket, Path(keys))
            for prefix in prefixes:
                socket.subscribe(prefix)
            endpoints.connect(socket, endpoint)
        except InputError:
            self._context.destroy()
            raise
        threading.Thread(target=self._drain, args=(socket,), name="subscriber", daemon=True).start()

    def receive(self, timeout: float | None = None) -> Message | None:
        """The next message, or None after `timeout` seconds or once closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._inbox or self._closed, timeout)
            if self._closed or not self._inbox:
                return None
            _, (payload, skipped) = self._inbox.popitem(last=False)
            self._changed.notify_all()
        try:
            message = messages.decode(payload)
        except msgspec.DecodeError as error:
            raise InputError(f"a message is not in format {messages.FORMAT}: {error}") from None
        self._check_sequence(message, skipped)
        return message

    async def receive_async(self) -> Message | None:
        """The next message, or None once closed. Cancelling it loses nothing."""
        loop, arrived = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # the loop closed with this call still waiting
                loop.call_soon_threadsafe(arrived.set)

        await asyncio.sleep(0)  # a full inbox must not starve the loop's other tasks
        with self._changed:
            self._wakers.add(wake)
        try:
            while (message := self.receive(0)) is None and not self._closed:
                await arrived.wait()
                arrived.clear()
            return message
        finally:
            with self._changed:
                self._wakers.discard(wake)

    def close(self) -> None:
        """Any thread may call this; it ends iteration."""
        with self._changed:
            self._closed = True
            self._wake()
        self._context.term()

    def __iter__(self) -> Iterator[Message]:
        return iter(self.receive, None)

    async def __aiter__(self) -> AsyncIterator[Message]:
        while (message := await self.receive_async()) is not None:
            yield message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _drain(self, socket: zmq.Socket) -> None:
        """ZeroMQ drops the newest messages of a full queue, so `latest` needs it kept empty."""
        room = _LATEST_INBOX_LENGTH if self._latest else _INBOX_LENGTH
        with socket, suppress(zmq.ContextTerminated):
            for serial in itertools.count():
                parts = socket.recv_multipart()
                replaces = self._latest and parts[0].startswith(_SUPERSEDED_BY_NEWER)
                key = parts[0] if replaces else serial
                with self._changed:
                    self._changed.wait_for(lambda: len(self._inbox) < room or self._closed)
                    skipped = self._inbox[key][1] + 1 if key in self._inbox else 0
                    self._inbox[key] = (parts[-1], skipped)
                    self._wake()

    def _wake(self) -> None:
        self._changed.notify_all()
        for wake in self._wakers:
            wake()

    def _check_sequence(self, message: Message, skipped: int) -> None:
        key = (message.kind, message.camera)
        run, seq = self._last_seen.get(key, (message.run, message.seq))
        self._last_seen[key] = (message.run, message.seq)
        missed = message.seq - (seq if run == message.run else 0) - 1 - skipped
        if missed > 0:
            self.missed += missed
            if self._on_gap:
                self._on_gap(Gap(*key, missed))


def _prefixes(kinds: Iterable[str] | None, cameras: Iterable[str] | None) -> list[bytes]:
    kinds, cameras = _names(kinds) or list(KINDS), _names(cameras)
    messages.check_choices("kind of message", kinds, KINDS)
    for camera in cameras:
        messages.check_camera_name(camera)
    if not cameras:
        return [f"{kind}/".encode() for kind in kinds]
    return [messages.topic(kind, camera) for kind in kinds for camera in cameras]


def _names(given: Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())
