"""One camera's MQTT topics, and the messages by which Home Assistant discovers them."""

import hashlib
import re
from importlib import metadata
from typing import Any, get_args
from urllib.parse import quote

import msgspec

from ..messages import EventType, Totals
from ..zones import Layout
from .settings import Mqtt

ONLINE, OFFLINE = b"online", b"offline"
_FIELDS = {"zone": ("occupancy", "entered", "left", "dwelt"), "line": ("in", "out")}
_EVENT_TEMPLATE = "{{ dict(value_json, event_type=value_json.type) | to_json }}"


def service_availability(settings: Mqtt) -> str:
    return f"{settings.prefix}/availability"


class CameraTopics:
    def __init__(self, settings: Mqtt, camera: str, layout: Layout) -> None:
        self._settings, self._camera = settings, camera
        self._base = base = f"{settings.prefix}/{camera}"
        self.availability, self.totals = f"{base}/availability", f"{base}/totals"
        self.event, self.snapshot = f"{base}/event", f"{base}/snapshot"
        self._node = f"steertrack_{_identifier(base)}"
        self._counts = {
            (shape.kind, shape.name, field): f"{base}/{shape.kind}/{_level(shape.name)}/{field}"
            for shape in layout.shapes()
            for field in _FIELDS[shape.kind]
        }
        self.discovery = self._discovery() if settings.discovery else {}
        self.retained = {self.availability, self.totals, *self._counts.values(), *self.discovery}
        self.filters = [f"{base}/zone/+/+", f"{base}/line/+/+"]
        """Where an earlier run may have left topics of shapes that are gone."""
        if settings.discovery:
            self.filters.append(f"{settings.discovery_prefix}/+/{self._node}/+/config")

    def values(self, totals: Totals) -> dict[str, bytes]:
        values = {self.totals: msgspec.json.encode(totals)}
        plain = msgspec.to_builtins(totals)
        for (kind, name, field), topic in self._counts.items():
            if name in plain[f"{kind}s"]:
                values[topic] = b"%d" % plain[f"{kind}s"][name][field]
        return values

    def _discovery(self) -> dict[str, bytes]:
        entities: list[tuple[str, str, dict[str, Any]]] = []
        for (kind, name, field), topic in self._counts.items():
            key = f"{kind}_{_identifier(name)}"
            # Hindsight can lower a total, which `total_increasing` would take for a reset.
            state_class = "measurement" if field == "occupancy" else "total"
            sensor = {"name": f"{name} {field}", "state_topic": topic, "state_class": state_class}
            entities.append(("sensor", f"{key}_{field}", sensor))
            if field == "occupancy":
                occupied = {
                    "name": f"{name} occupied",
                    "state_topic": topic,
                    "device_class": "occupancy",
                    "value_template": "{{ 'ON' if value | int > 0 else 'OFF' }}",
                }
                entities.append(("binary_sensor", f"{key}_occupied", occupied))
        events = {"event_types": get_args(EventType), "value_template": _EVENT_TEMPLATE}
        entities.append(("event", "event", {"name": "Event", "state_topic": self.event} | events))
        if self._settings.snapshots:
            image = {"name": "Snapshot", "image_topic": self.snapshot, "content_type": "image/jpeg"}
            entities.append(("image", "snapshot", image))
        version = metadata.version("steertrack")
        available = (service_availability(self._settings), self.availability)
        shared = {
            "availability": [{"topic": topic} for topic in available],
            "availability_mode": "all",
            "device": {
                "identifiers": [self._node],
                "name": self._camera,
                "model": "steertrack",
                "sw_version": version,
            },
            "origin": {"name": "steertrack", "sw_version": version},
        }
        return {
            f"{self._settings.discovery_prefix}/{component}/{self._node}/{key}/config": (
                msgspec.json.encode(entity | {"unique_id": f"{self._node}_{key}"} | shared)
            )
            for component, key, entity in entities
        }


def _level(name: str) -> str:
    """A name as one level of a topic. Brokers hang up on wildcards and unprintable characters."""
    return "".join(quote(c, safe="") if c in "/+#%" or not c.isprintable() else c for c in name)


def _identifier(text: str) -> str:
    """Of the characters that discovery allows, and different for each text."""
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    return f"{re.sub('[^A-Za-z0-9]+', '_', text)[-32:]}_{digest}"
