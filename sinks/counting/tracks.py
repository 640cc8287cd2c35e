"""What counting keeps of one track."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

from ...online.site.types import Person
from ...online.types import Track
from .positions import Outline, Position

MAX_PATH = 1024
"""Positions that wait for the tracklet that replaces them."""
_STILL_HEIGHTS_A_SECOND = 0.25
_EXIT_HEIGHTS = 0.3
"""This near a side of the picture, or an ignored region, one goes out of view."""


class TrackCounts:
    def __init__(self, track: int, label: str, position: Position) -> None:
        self.id, self.label = track, label
        self.first = self.last = position
        """Where it was first and last seen."""
        self.path: deque[Position] = deque()
        self.settled_until = -math.inf
        """The time up to which the path is final, and no longer in `path`."""
        self._reported_at = position
        self.appeared = position.time
        """Since when it has been reported on every frame."""
        self.hidden = False
        self.best_score = 0.0
        self._latest: Track | Person | None = None
        self._earlier = self._later = position

    @property
    def reported(self) -> float:
        """When it was last reported, hidden or not."""
        return self._reported_at.time

    def report(self, track: Track | Person, position: Position, previous_frame: float) -> None:
        if self.reported < previous_frame:
            self.appeared = position.time
        self._latest, self._reported_at = track, position
        self.best_score = max(self.best_score, track.score)
        # A hidden track's box is a guess; its way is counted when it is seen again.
        self.hidden = not track.tracks if isinstance(track, Person) else track.state == "occluded"
        if not self.hidden:
            self.last = position
            self.path.append(position)
            if position.time - self._later.time >= 0.5:
                self._earlier, self._later = self._later, position

    def absorb(self, younger: TrackCounts, track: int) -> None:
        """Go on along another id's path from where this one ends, under the id `track`."""
        self.id, self.best_score = track, max(self.best_score, younger.best_score)
        if younger.settled_until > self.last.time:
            self.settled_until = younger.settled_until
            self.path.clear()
        ended = max(self.last.time, self.settled_until)
        self.path.extend(position for position in younger.path if position.time > ended)
        if younger.reported > self.reported:
            self.last, self._reported_at = younger.last, younger._reported_at
            self._latest = younger._latest
            self._earlier, self._later = younger._earlier, younger._later

    def description(self) -> dict[str, Any]:
        """The fields of an event that say who it is about."""
        fields: dict[str, Any] = {"id": int(self.id), "label": self.label}
        if self._latest:
            fields["score"] = round(float(self._latest.score), 2)
        for name in ("box", "position"):
            if (values := getattr(self._latest, name, None)) is not None:
                fields[name] = tuple(round(float(value), 2) for value in values)
        return fields

    def is_still(self) -> bool:
        seconds = self.last.time - self._earlier.time
        return self.last.heights_from(self._earlier) <= _STILL_HEIGHTS_A_SECOND * seconds

    def is_at_frame_edge(self) -> bool:
        here = self._reported_at
        to_edge = min(min(here.x, 1 - here.x) * here.aspect, here.feet, 1 - here.center)
        return not isinstance(self._latest, Person) and to_edge < _EXIT_HEIGHTS * here.height

    def is_beside(self, regions: Sequence[Outline]) -> bool:
        here = self._reported_at
        return any(
            max(region.depth(here, "feet"), region.depth(here, "center"))
            > -_EXIT_HEIGHTS * here.height
            for region in regions
        )
