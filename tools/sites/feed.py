"""A camera's end of a site: puts its tracks on the floor, and hands them to fusion."""

import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from steertrack.online.site.ground import GroundPlane
from steertrack.online.site.locator import Locator
from steertrack.online.site.types import Observations
from steertrack.online.types import Ending, Result

from ..config import Config

PATIENCE = 0.1
"""Seconds for which a thread waits before it looks whether it has something else to do."""


@dataclass(frozen=True, slots=True, eq=False)
class Update:
    """What a camera tells its site. Without `view`, its tracks have all ended."""

    camera: str
    run: int
    """Changes when the camera's track ids may be used again."""
    view: Observations | None = None
    """Its time is the camera's stream time."""
    utc: float | None = None
    age: float = 0.0
    """Seconds since the frame reached this machine."""
    last: bool = False


class Inlet(Protocol):
    def offer(self, update: Update, patience: float | None) -> bool:
        """False if the site has no room within `patience` seconds. With None there always is."""


class Feed:
    """The camera's thread calls `update` and `finish`; any thread may call the rest."""

    def __init__(self, camera: str, config: Config, inlet: Inlet) -> None:
        self._camera, self._inlet, self._live = camera, inlet, config.cameras[camera].live
        self._ground: Sequence[Sequence[float]] = ()
        self._locator: Locator | None = None
        self._run = secrets.randbits(48)
        self._stopping = threading.Event()
        self.configure(config)

    def configure(self, config: Config) -> None:
        ground, site = config.cameras[self._camera].ground, config.site_of(self._camera)
        if ground != self._ground:
            self._ground, self._locator = ground, Locator(GroundPlane(ground)) if ground else None
        self._in_site = site is not None
        self.companions = [site, *config.sites[site].cameras] if site else [self._camera]
        """The names whose first subscriber starts this camera, since a site starts as one."""

    def update(self, result: Result) -> Result:
        """The result with its positions. A file waits here for the other files of its site."""
        if (locator := self._locator) is None:
            return result
        result, frame = locator.update(result), result.frame
        if self._in_site:
            age = 0.0 if frame.arrival is None else time.monotonic() - frame.arrival
            view = locator.observations(frame.time, result.changes)
            update = Update(self._camera, self._run, view, frame.utc, age)
            patience = None if self._live else PATIENCE
            while not (self._inlet.offer(update, patience) or self._stopping.is_set()):
                pass
        return result

    def finish(self, ending: Ending) -> Ending:
        self._run = secrets.randbits(48)
        if self._in_site:
            self._inlet.offer(Update(self._camera, self._run), patience=None)
        return locator.finish(ending) if (locator := self._locator) else ending

    def stop(self) -> None:
        """Wait for the site no more."""
        self._stopping.set()

    def close(self) -> None:
        if self._locator:
            self._inlet.offer(Update(self._camera, self._run, last=True), patience=None)
