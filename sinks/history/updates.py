"""What a camera's counting hands to its store, and the store of a fleet's worker."""

import threading
from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct, field

from ..counting.stays import Visit
from ..messages import Totals
from .records import Minutes, ShapeKey, add_minutes, renamed


class Saved(Struct):
    """All that a camera needs to go on counting after a restart."""

    totals: Totals = field(default_factory=Totals)
    """Also those of zones and lines that are no longer configured."""
    shapes: list[ShapeKey] = []
    """Those that are."""
    visits: dict[str, list[Visit]] = {}
    replays: list[float] = []
    """The start times of the recordings that have been counted."""


class Update(Struct):
    saved: Saved
    minutes: Minutes = {}
    renames: list[tuple[ShapeKey, str]] = []
    """They come before the minutes."""

    def followed_by(self, later: Update) -> Update:
        minutes = self.minutes
        for key, name in later.renames:
            minutes = renamed(minutes, key, name)
        add_minutes(minutes, later.minutes)
        return Update(later.saved, minutes, self.renames + later.renames)


class CountStore(Protocol):
    @property
    def error(self) -> OSError | None:
        """Why the latest save failed."""

    def load(self, camera: str) -> Saved: ...

    def save(self, camera: str, update: Update) -> None:
        """Never blocks."""


class MemoryStore:
    """Holds updates until they are taken."""

    def __init__(self, saved: Mapping[str, Saved] | None = None) -> None:
        self._saved = dict(saved or {})
        self._pending: dict[str, Update] = {}
        self._lock = threading.Lock()

    @property
    def error(self) -> OSError | None:
        return None

    def load(self, camera: str) -> Saved:
        return self._saved.get(camera, Saved())

    def preload(self, camera: str, saved: Saved) -> None:
        self._saved[camera] = saved

    def save(self, camera: str, update: Update) -> None:
        with self._lock:
            self._saved[camera] = update.saved
            earlier = self._pending.get(camera)
            self._pending[camera] = earlier.followed_by(update) if earlier else update

    def take(self) -> dict[str, Update]:
        with self._lock:
            pending, self._pending = self._pending, {}
        return pending

    def put_back(self, updates: Mapping[str, Update]) -> None:
        with self._lock:
            for camera, update in updates.items():
                later = self._pending.get(camera)
                self._pending[camera] = update.followed_by(later) if later else update
