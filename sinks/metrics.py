"""Prometheus metrics and health, from each camera's latest `status` message."""

from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..online.types import SourceState
from .messages import StatusMessage

Statuses = Mapping[str, StatusMessage | None]
"""By camera. None is a camera that has gone silent, or has not spoken yet."""

_COUNTERS = {
    "frames": ("frames", "Frames tracked"),
    "dropped": ("dropped_frames", "Frames decoded but not tracked"),
    "reconnects": ("reconnects", "Times that the source was opened again"),
    "detections": ("detector_runs", "Runs of the detector"),
    "poses": ("pose_runs", "Runs of the pose network"),
    "unrecorded": ("unrecorded_writes", "Writes lost to a slow, full or failing disk"),
    "undelivered": ("undelivered_alerts", "Alerts that were given up"),
}
_GAUGES = {
    "input_fps": ("input_fps", "Frames arriving per second"),
    "fps": ("fps", "Frames tracked per second"),
    "latency": ("latency_seconds", "From a packet's arrival to its result, 95th percentile"),
    "tracks": ("tracks", "Tracks on the latest frame"),
}
_SHEDDING = ("poses", "detections", "points", "frames")


def is_healthy(status: StatusMessage | None) -> bool:
    return status is not None and bool(status.healthy)


def exposition(statuses: Statuses) -> bytes:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Cameras(statuses))
    return generate_latest(registry)


class _Cameras(Collector):
    def __init__(self, statuses: Statuses) -> None:
        self._statuses = statuses
        self._speaking = [status for status in statuses.values() if status]

    def collect(self) -> Iterator[Metric]:
        up = _gauge("up", "1 while the camera is live, tracking and writing its files")
        for camera, status in self._statuses.items():
            up.add_metric([camera], is_healthy(status))
        yield up
        yield from self._fields()
        yield from self._conditions()
        yield from self._totals()

    def _fields(self) -> Iterator[Metric]:
        for kind, table in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for field, (name, text) in table.items():
                family = kind(f"steertrack_{name}", text, labels=["camera"])
                for status in self._speaking:
                    if (value := getattr(status, field)) is not None:
                        family.add_metric([status.camera], value)
                yield family

    def _conditions(self) -> Iterator[Metric]:
        states = _gauge("state", "1 for the state that the source is in", "state")
        shedding = _gauge("shedding", "1 for each kind of work that overload is costing", "work")
        for status in self._speaking:
            for state in get_args(SourceState):
                states.add_metric([status.camera, state], state == status.state)
            for work in _SHEDDING:
                shedding.add_metric([status.camera, work], work in status.shedding)
        yield from (states, shedding)

    def _totals(self) -> Iterator[Metric]:
        """Gauges, since hindsight can take a count back, and a counter that falls is a reset."""
        zones = {
            field: _gauge(f"zone_{field}", f"The zone's {field} total", "zone")
            for field in ("entered", "left", "dwelt", "occupancy")
        }
        lines = _gauge("line_crossings", "The line's total in one direction", "line", "direction")
        for status in self._speaking:
            for name, totals in status.totals.zones.items():
                for field, family in zones.items():
                    family.add_metric([status.camera, name], getattr(totals, field))
            for name, ways in status.totals.lines.items():
                for way, count in ways.items():
                    lines.add_metric([status.camera, name, way], count)
        yield from (*zones.values(), lines)


def _gauge(name: str, text: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"steertrack_{name}", text, labels=["camera", *labels])
