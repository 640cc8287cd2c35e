"""The people of a site: where they are, what they look like, and who they cannot be."""

from dataclasses import dataclass, field

import numpy as np

from .params import FusionParams
from .tracks import CameraTrack

MAX_DISTINCT = 256
MAX_FIRST_TRACKS = 8


@dataclass(slots=True, eq=False)
class SitePerson:
    id: int
    label: str
    started: float
    seen: float
    """When a camera last reported them."""
    state: np.ndarray
    """x, y, their velocity, and the variance of x and of y, as of `seen`."""
    tracks: dict[str, CameraTrack] = field(default_factory=dict)
    appearances: dict[str, tuple[np.ndarray, float]] = field(default_factory=dict)
    """Each with its weight, by camera, since each shows colours in its own way."""
    distinct: dict[int, None] = field(default_factory=dict)
    """The latest people whom a camera saw at the same time as this one."""

    left_view: bool = False
    """Whether all their tracks were at a picture's edge, as of `seen`."""
    last_tracks: list[CameraTrack] = field(default_factory=list)
    """Their tracks as of `seen`."""
    first_tracks: list[CameraTrack] = field(default_factory=list)
    """The first few that they ever had. If all are withdrawn, so is the person."""

    def take(self, tracks: list[CameraTrack], state: np.ndarray, time: float) -> None:
        self.tracks, self.last_tracks = {track.camera: track for track in tracks}, tracks
        self.state, self.seen = state, time
        self.left_view = all(track.at_edge for track in tracks)
        for track in tracks:
            if track.person != self.id and len(self.first_tracks) < MAX_FIRST_TRACKS:
                self.first_tracks.append(track)
            track.person, track.former, track.unexplained = self.id, 0, 0.0

    def absorb(self, other: SitePerson) -> None:
        self.appearances = other.appearances | self.appearances
        for person in other.distinct:
            self.set_apart(person)

    def heirs(self) -> set[int]:
        """The other people who now have their last tracks."""
        return {(track.successor or track).person for track in self.last_tracks} - {0, self.id}

    def differs_from(self, other: SitePerson) -> bool:
        return other.id in self.distinct or self.id in other.distinct

    def is_listed(self, time: float, params: FusionParams) -> bool:
        """Someone just lost still is, unless their tracks turned out to be somebody else."""
        if self.tracks:
            return True
        if self.left_view:
            return time - self.seen <= params.left_time
        if not self.distinct.keys() >= self.heirs():
            return False
        return time - self.seen <= min(params.hidden_time, (self.seen - self.started) / 2)

    def set_apart(self, other: int) -> None:
        self.distinct[other] = None
        if len(self.distinct) > MAX_DISTINCT:
            del self.distinct[next(iter(self.distinct))]


def predict(people: list[SitePerson], time: float, params: FusionParams) -> np.ndarray:
    """Their (n, 5) states at `time`."""
    states = np.array([person.state for person in people]).reshape(-1, 5)
    unseen = time - np.array([person.seen for person in people])
    keep = np.exp(-unseen / params.coast_time)[:, None]
    states[:, :2] += states[:, 2:4] * params.coast_time * (1 - keep)
    states[:, 2:4] *= keep
    states[:, 4] += (params.wander * unseen) ** 2 / (1 + unseen / params.coast_time)
    return states
