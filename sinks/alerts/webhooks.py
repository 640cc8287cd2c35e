"""Posts chosen events to HTTP receivers, each from a queue and a thread of its own."""

import base64
import threading
import time
import warnings
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from typing import NamedTuple

import msgspec
import requests
from urllib3.exceptions import InsecureRequestWarning

from ...online.types import Result
from ..listener import Listener
from ..messages import EventMessage, Message, Totals
from ..zones import Layout
from .common import Address, Pictures, Troubles, explain
from .settings import Webhook

MAX_QUEUED = 1000
MAX_QUEUED_WITH_PICTURES = 200
TIMEOUT = 5.0
FIRST_RETRY, MAX_RETRY = 0.5, 15.0
MAX_AGE = 600.0
"""Seconds after which an event that fails is given up."""
CLOSING_SECONDS = 3.0


class _Post(NamedTuple):
    event: EventMessage
    picture: Future[bytes] | None
    queued: float


class Webhooks(Listener):
    kinds = ("event",)

    def __init__(self, hooks: Sequence[tuple[Webhook, Address]]) -> None:
        self._senders = [_Sender(*hook) for hook in hooks]
        self._pictures = Pictures() if any(hook.snapshots for hook, _ in hooks) else None

    def on_camera(self, camera: str, layout: Layout | None) -> None:
        if self._pictures and layout is None:
            self._pictures.forget(camera)

    def on_result(self, camera: str, result: Result, totals: Totals) -> None:
        if self._pictures:
            self._pictures.set_frame(camera, result.frame)

    def on_message(self, message: Message) -> None:
        assert isinstance(message, EventMessage)
        senders = [sender for sender in self._senders if _is_chosen(message, sender.hook)]
        wanted = any(sender.hook.snapshots for sender in senders)
        picture = self._pictures.draw(message) if self._pictures and wanted else None
        for sender in senders:
            sender.add(_Post(message, picture if sender.hook.snapshots else None, time.monotonic()))

    def undelivered(self, camera: str) -> int:
        return sum(sender.troubles.lost[camera] for sender in self._senders)

    def close(self) -> None:
        deadline = time.monotonic() + CLOSING_SECONDS
        for sender in self._senders:
            sender.close(deadline)
        if self._pictures:
            self._pictures.close()


def _is_chosen(event: EventMessage, hook: Webhook) -> bool:
    # A resumed visit is news only to a receiver that was told of its end.
    if event.type not in hook.events or (event.resumed and "left" not in hook.events):
        return False
    shape = event.zone or event.line
    return (not hook.cameras or event.camera in hook.cameras) and (
        not hook.shapes or shape is None or shape in hook.shapes
    )


class _Sender:
    def __init__(self, hook: Webhook, address: Address) -> None:
        self.hook, self._url = hook, address.label + address.path
        self.troubles = Troubles(f"webhook {address.label}")
        self._session = requests.Session()
        self._session.trust_env = False  # a proxy would be handed the whole URL
        self._session.verify = hook.verify_tls and (hook.ca_file or True)
        if not hook.verify_tls:
            warnings.filterwarnings("ignore", category=InsecureRequestWarning)
        self._session.headers.update(
            {"Content-Type": "application/json", "User-Agent": "steertrack"}
        )
        if address.token:
            self._session.headers["Authorization"] = f"Bearer {address.token}"
        elif address.user:
            self._session.auth = (address.user.encode(), address.password.encode())  # type: ignore[assignment]
        self._limit = MAX_QUEUED_WITH_PICTURES if hook.snapshots else MAX_QUEUED
        self._queue: deque[_Post] = deque()
        """Its first is the one being sent."""
        self._changed = threading.Condition()
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="webhook", daemon=True).start()

    def add(self, post: _Post) -> None:
        with self._changed:
            self._queue.append(post)
            if len(self._queue) > self._limit:
                self.troubles.lose(self._queue[1].event.camera, "the queue is full")
                del self._queue[1]
            self._changed.notify_all()

    def close(self, deadline: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._queue, deadline - time.monotonic())
            self._closed.set()
            for post in self._queue:
                self.troubles.lose(post.event.camera, f"{len(self._queue)} were still waiting")
            self._changed.notify_all()

    def _run(self) -> None:
        with self._session:
            while not self._closed.is_set():
                with self._changed:
                    self._changed.wait_for(lambda: self._queue or self._closed.is_set())
                if not self._closed.is_set():
                    self._deliver(self._queue[0])
                    with self._changed:
                        self._queue.popleft()
                        self._changed.notify_all()

    def _deliver(self, post: _Post) -> None:
        event, delay = post.event, FIRST_RETRY
        fields = msgspec.to_builtins(event)
        if post.picture and not post.picture.exception():
            fields["snapshot"] = base64.b64encode(post.picture.result()).decode()
        body, key = msgspec.json.encode(fields), f"{event.camera}-{event.run}-{event.seq}"
        while True:
            cause, may_pass = self._post(body, key)
            if cause is None:
                return self.troubles.recovered()
            if not may_pass or time.monotonic() - post.queued > MAX_AGE:
                return self.troubles.lose(event.camera, cause)
            self.troubles.report(f"{cause}; retrying")
            if self._closed.wait(delay):
                return None
            delay = min(2 * delay, MAX_RETRY)

    def _post(self, body: bytes, key: str) -> tuple[str | None, bool]:
        """Why it failed, if it did, and whether another try could succeed."""
        try:
            # The answer's body is never read, and a redirect could lead the secrets elsewhere.
            with self._session.post(
                self._url,
                body,
                headers={"Idempotency-Key": key},
                timeout=TIMEOUT,
                stream=True,
                allow_redirects=False,
            ) as response:
                status = response.status_code
        except (OSError, ValueError) as error:
            return explain(error), True
        cause = None if 200 <= status < 300 else f"it answers with status {status}"
        return cause, status >= 500 or status in (408, 429)
