"""Sends events, totals and availability to an MQTT broker, and outlasts its absence."""

import socket
import ssl
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from ...online.types import Result
from ..listener import Listener
from ..messages import EventMessage, Message, StatusMessage, Totals, encode
from ..zones import Layout
from .common import Address, Pictures, Troubles, explain
from .settings import Mqtt
from .topics import OFFLINE, ONLINE, CameraTopics, service_availability

MAX_QUEUED = 1000
KEEPALIVE = 10
MAX_RETRY = 5
CLOSING_SECONDS = 2.0


class Broker(Listener):
    """Events wait for the broker and are acknowledged. State is sent whole at each connection."""

    kinds = ("event", "status")

    def __init__(self, settings: Mqtt, address: Address, client_id: str) -> None:
        self._settings, self._availability = settings, service_availability(settings)
        self._troubles = Troubles(address.label)
        self._pictures = Pictures() if settings.snapshots else None
        self._lock = threading.RLock()
        self._topics: dict[str, CameraTopics] = {}
        self._totals: dict[str, Totals] = {}
        self._retained = {self._availability: ONLINE}
        """An empty one is still to be cleared at the broker."""
        self._unacknowledged: dict[int, str] = {}
        self._acknowledged: deque[int] = deque()
        self._connected = self._closing = False
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id)
        if address.user:
            client.username_pw_set(address.user, address.password or None)
        if address.secure:
            context = ssl.create_default_context(cafile=settings.ca_file)
            if not settings.verify_tls:
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            client.tls_set_context(context)
        client.will_set(self._availability, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, MAX_RETRY)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail, client.on_message = self._on_connect_fail, self._on_received
        # The client holds a lock of its own here, so this must not wait for ours.
        client.on_publish = lambda client, data, number, *_: self._acknowledged.append(number)
        client.on_socket_open = _send_at_once
        port = address.port or (8883 if address.secure else 1883)
        client.connect_async(address.hostname, port, KEEPALIVE)
        client.loop_start()

    def on_camera(self, camera: str, layout: Layout | None) -> None:
        if self._pictures and layout is None:
            self._pictures.forget(camera)
        with self._lock:
            old = self._topics.pop(camera, None)
            self._totals.pop(camera, None)
            stale = old.retained if old else set()
            if layout is not None:
                new = self._topics[camera] = CameraTopics(self._settings, camera, layout)
                stale = stale - new.retained
                self._retain(new.discovery | ({} if old else {new.availability: OFFLINE}))
                self._look_for_stale_topics(new)
            self._retain(dict.fromkeys(stale, b""))

    def on_result(self, camera: str, result: Result, totals: Totals) -> None:
        if self._pictures:
            self._pictures.set_frame(camera, result.frame)

    def on_message(self, message: Message) -> None:
        assert isinstance(message, EventMessage | StatusMessage)
        with self._lock:
            topics = self._topics.get(message.camera)
            if topics is None or self._closing:
                return
            self._forget_acknowledged()
            if isinstance(message, EventMessage):
                self._send_event(topics, message)
            else:
                self._retain({topics.availability: ONLINE if message.healthy else OFFLINE})
            if message.totals != self._totals.get(message.camera):
                self._totals[message.camera] = message.totals
                self._retain(topics.values(message.totals))

    def undelivered(self, camera: str) -> int:
        return self._troubles.lost[camera]

    def close(self) -> None:
        with self._lock:
            self._closing = True
        if self._pictures:
            self._pictures.close()
        deadline = time.monotonic() + CLOSING_SECONDS
        while self._forget_acknowledged() and time.monotonic() < deadline:
            time.sleep(0.01)
        with self._lock:
            cameras = [topics.availability for topics in self._topics.values()]
            self._retain(dict.fromkeys([*cameras, self._availability], OFFLINE))
            for camera in self._unacknowledged.values():
                self._troubles.lose(camera, f"{len(self._unacknowledged)} were still waiting")
        # The client's thread ends by itself; joining it could wait on a name server.
        self._client.disconnect()
        while self._connected and time.monotonic() < deadline + 1:
            time.sleep(0.01)

    def _send_event(self, topics: CameraTopics, event: EventMessage) -> None:
        if len(self._unacknowledged) >= MAX_QUEUED:
            return self._troubles.lose(event.camera, "the queue is full")
        sent = self._client.publish(topics.event, encode(event), qos=1)
        self._unacknowledged[sent.mid] = event.camera
        alarming = event.type != "left" and not event.resumed and self._connected
        if self._pictures and alarming and (picture := self._pictures.draw(event)):
            picture.add_done_callback(partial(self._send_picture, topics.snapshot))

    def _send_picture(self, topic: str, picture: Future[bytes]) -> None:
        self._client.publish(topic, picture.result())

    def _forget_acknowledged(self) -> int:
        """Gives how many events still wait."""
        with self._lock:
            while self._acknowledged:
                self._unacknowledged.pop(self._acknowledged.popleft(), None)
            return len(self._unacknowledged)

    def _retain(self, values: Mapping[str, bytes], again: bool = False) -> None:
        """Unacknowledged, since a value sent again after a reconnection would be an old one."""
        for topic, value in values.items():
            if again or self._retained.get(topic) != value:
                self._retained[topic] = value
                if self._connected:
                    self._client.publish(topic, value, retain=True)
                    if not value:
                        del self._retained[topic]

    def _look_for_stale_topics(self, topics: CameraTopics) -> None:
        if self._connected:
            self._client.subscribe([(pattern, 0) for pattern in topics.filters])

    def _on_connect(self, client: Client, data: Any, flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            return self._troubles.report(f"the broker refuses us ({reason}); retrying")
        self._troubles.recovered()
        with self._lock:
            self._connected = True
            self._retain(dict(self._retained), again=True)
            client.subscribe(self._availability)
            for topics in self._topics.values():
                self._look_for_stale_topics(topics)

    def _on_received(self, client: Client, data: Any, message: MQTTMessage) -> None:
        with self._lock:
            if self._closing or not message.payload:
                return
            if message.topic != self._availability:
                known = (topics.retained for topics in self._topics.values())
                if message.retain and not any(message.topic in each for each in known):
                    self._retain({message.topic: b""})
            elif message.payload == OFFLINE and not message.retain:
                self._troubles.report("another service has our prefix; give each its own")
                self._retain({self._availability: ONLINE}, again=True)

    def _on_disconnect(self, *_: Any) -> None:
        was_connected, self._connected = self._connected, False
        if was_connected and not self._closing:
            self._troubles.report("the connection is lost; retrying")

    def _on_connect_fail(self, *_: Any) -> None:
        self._troubles.report(f"{explain(sys.exception())}; retrying")


def _send_at_once(client: Client, data: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
