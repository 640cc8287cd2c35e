"""What the live page may see of a camera or a site. Frame loops only leave references here."""

import threading
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..online.site.ground import GroundPlane
from ..online.types import Result
from .drawing import draw, draw_unlabelled, to_jpeg
from .labels import Label
from .layers import LAYERS
from .messages import StatusMessage, Totals
from .metrics import is_healthy
from .shapes import ShapeStore
from .snapshots import EventSnapshots
from .zones import Layout

_WATCHING_SECONDS = 2.0
_SILENT_SECONDS = 5.0
_MAX_DENSITY = 4.0


class Picture(NamedTuple):
    version: str
    """Changes whenever the frame or its drawing would."""
    age: float
    jpeg: bytes
    labels: Sequence[Label]


class CameraView:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.snapshots = EventSnapshots()
        self._shown: tuple[Result, Totals, float] | None = None
        self._reported: tuple[StatusMessage, float] | None = None
        self._wanted_until = dict.fromkeys(LAYERS, 0.0)
        self._drawing = threading.Lock()
        self._drawn = Picture("", 0.0, b"", ())

    def layers(self) -> set[str]:
        """Those that a browser has asked for in the last moments."""
        now = time.monotonic()
        return {layer for layer, until in self._wanted_until.items() if now < until}

    def show(self, result: Result, totals: Totals) -> None:
        self._shown = (result, totals, time.monotonic())

    def report(self, status: StatusMessage) -> None:
        self._reported = (status, time.monotonic())

    def status(self) -> StatusMessage | None:
        """None when the camera has gone silent."""
        if not self._reported or self.status_age() >= _SILENT_SECONDS:
            return None
        return self._reported[0]

    def status_age(self) -> float:
        """Seconds since the last status. The one that says `ended` is final, and does not age."""
        if not self._reported or self._reported[0].state == "ended":
            return 0.0
        return time.monotonic() - self._reported[1]

    def picture(
        self, layers: Collection[str], width: int, shown_width: int, seen: str
    ) -> Picture | None:
        """The newest frame with its labels apart, or None if its version is `seen`.

        `shown_width` is in the page's pixels, each of which is several on a phone's screen.
        """
        for layer in layers:
            self._wanted_until[layer] = time.monotonic() + _WATCHING_SECONDS
        with self._drawing:
            if not self._shown:
                return None
            (result, totals, when), layout = self._shown, self.layout
            width = min(width, max(result.frame.width, 960))
            density = min(width / shown_width, _MAX_DENSITY)
            version = str(hash((when, frozenset(layers), width, density, repr(layout))))
            if version == seen:
                return None
            if version != self._drawn.version:
                picture, labels = draw_unlabelled(result, layers, layout, totals, width, density)
                self._drawn = Picture(version, 0.0, to_jpeg(picture), labels)
            return self._drawn._replace(age=time.monotonic() - when)

    def snapshot(self, layers: Collection[str], width: int | None) -> bytes | None:
        """A JPEG of the present, or None if the newest frame cannot pass for it."""
        if not self._shown:
            return None
        result, totals, when = self._shown
        # A slow camera's frame may be old and still be the newest that it has to give.
        if time.monotonic() - when >= _SILENT_SECONDS and not is_healthy(self.status()):
            return None
        with self._drawing:
            width = width and min(width, result.frame.width)
            return to_jpeg(draw(result, layers, self.layout, totals, width))


class SiteView:
    """`layout` is in metres, and `grounds` holds each camera's `ground` points."""

    def __init__(self, layout: Layout, grounds: Mapping[str, Sequence[Sequence[float]]]) -> None:
        self.layout = layout
        planes = {camera: GroundPlane(points) for camera, points in grounds.items()}
        self._footprints = {camera: plane.footprint() for camera, plane in planes.items()}
        self._y_down = any(map(_is_left_handed, planes.values()))
        self._shown: tuple[object, Totals, float] = (None, Totals(), time.monotonic())

    def show(self, message: object, totals: Totals) -> None:
        self._shown = (message, totals, time.monotonic())

    def floor(self, healthy_cameras: Collection[str]) -> dict[str, object]:
        message, totals, when = self._shown
        return {
            "message": message,
            "totals": totals,
            "age": time.monotonic() - when,
            "zones": self.layout.zones,
            "lines": self.layout.lines,
            "footprints": self._footprints,
            "unhealthy": [name for name in self._footprints if name not in healthy_cameras],
            "y_down": self._y_down,
        }


def _is_left_handed(plane: GroundPlane) -> bool:
    """Whether the floor's axes turn like a picture's, so that Y up would show a mirror image."""
    return bool(np.linalg.det(plane.jacobians(plane.to_frame(plane.origin[None]))[0]) > 0)


class Content:
    """All that one page shows."""

    def __init__(self) -> None:
        # Requests iterate over these two, so a change replaces them whole.
        self.cameras: Mapping[str, CameraView] = {}
        self.sites: Mapping[str, SiteView] = {}
        self.shapes: ShapeStore | None = None
        self.history: Path | None = None
        """The file that holds the history, if one is kept."""

    def add_camera(self, name: str, layout: Layout) -> CameraView:
        """It takes the place of any camera of that name."""
        self.cameras = {**self.cameras, name: (view := CameraView(layout))}
        return view

    def remove_camera(self, name: str) -> None:
        self.cameras = {other: view for other, view in self.cameras.items() if other != name}

    def add_site(
        self, name: str, layout: Layout, grounds: Mapping[str, Sequence[Sequence[float]]]
    ) -> SiteView:
        self.sites = {**self.sites, name: (view := SiteView(layout, grounds))}
        return view

    def remove_site(self, name: str) -> None:
        self.sites = {other: view for other, view in self.sites.items() if other != name}
