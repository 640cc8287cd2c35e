"""The cameras' latest tracks, brought to one moment."""

import math
from dataclasses import dataclass, field

import numpy as np

from .params import FusionParams
from .types import Observations

MAX_OFFSET = 1.0
"""Metres by which a camera's positions may be moved to agree with the others'."""
MAX_INTERVAL = 3.0
"""Seconds between the frames of the slowest camera."""
MAX_EXTRAPOLATION = 1.0
"""Seconds."""
MAX_SPEED = 10.0
"""Metres a second. More is a box that jumped."""


@dataclass(slots=True, eq=False)
class CameraTrack:
    camera: str
    id: int
    label: str
    serial: int
    """Unique on the site, also across a camera's restarts."""
    started: float
    seen: float = 0.0
    """When it was last in a snapshot."""
    person: int = 0
    """0 while it has none."""
    former: int = 0
    """The person that it had before it was lost, or that its camera has merged it with."""
    successor: CameraTrack | None = None
    """The track that took over its id in a merge."""
    doubt: float = 0.0
    """From 0 to 1: how hidden it has lately been."""
    visibility: float = 1.0
    score: float = 1.0
    unexplained: float = 0.0
    """Seconds for which it has been in view as nobody known."""
    at_edge: bool = False
    withdrawn: bool = False
    hidden: float = 0.0
    """The most that it has been hidden since its last appearance."""
    histograms: np.ndarray | float = 0.0
    """The fading sum of its appearances."""
    appearance: np.ndarray | None = None
    likeness: dict[int, float] = field(default_factory=dict)
    """The score of that appearance for each person that it has been compared with."""

    def release(self) -> None:
        self.hidden = 1.0
        self.former, self.person, self.doubt = self.person or self.former, 0, 1.0


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """The tracks that all cameras report at one moment, with a row in each array."""

    tracks: list[CameraTrack]
    cameras: np.ndarray
    positions: np.ndarray
    covariances: np.ndarray
    velocities: np.ndarray
    visibilities: np.ndarray
    ages: np.ndarray

    def people(self) -> np.ndarray:
        return np.array([track.person for track in self.tracks], np.int64)


@dataclass(slots=True, eq=False)
class _Camera:
    view: Observations
    silence: float = 0.0
    """Seconds since the view came."""
    interval: float = 0.0
    """Seconds between it and the view before."""
    tracks: dict[int, CameraTrack] = field(default_factory=dict)
    offset: np.ndarray = field(default_factory=lambda: np.zeros(2))
    shared: float = 0.0
    """Seconds of people seen with other cameras, from which the offset has been learnt."""


class CameraTracks:
    def __init__(self, params: FusionParams) -> None:
        self._params = params
        self._cameras: dict[str, _Camera] = {}
        self._current: list[_Camera] = []
        """Those in the last snapshot."""
        self._serials = 0

    def observe(self, name: str, view: Observations) -> dict[int, CameraTrack]:
        """Returns the camera's tracks by their ids."""
        camera = self._cameras.get(name) or self._cameras.setdefault(name, _Camera(view))
        camera.interval = min(camera.silence, MAX_INTERVAL)
        camera.view, camera.silence, tracks = view, 0.0, camera.tracks
        for change in view.changes:
            if change.kind == "merged" and change.into and (track := tracks.pop(change.id, None)):
                # The young track is the one that is seen, and it inherits the old one's person.
                if old := tracks.get(change.into):
                    old.release()
                    track.former, old.successor = old.former, track
                track.id, tracks[change.into] = change.into, track
        for number, label in zip(view.ids, view.labels, strict=True):
            if number not in tracks:
                self._serials += 1
                tracks[number] = CameraTrack(
                    name, number, label, self._serials, view.time, view.time
                )
        for change in view.changes:
            if change.kind == "ended" and (track := tracks.pop(change.id, None)):
                track.withdrawn = change.withdrawn
                track.release()
        return tracks

    def forget(self, name: str) -> None:
        if camera := self._cameras.pop(name, None):
            for track in camera.tracks.values():
                track.release()

    def snapshot(self, time: float, step: float, gap: float) -> Snapshot:
        """Tracks that are no longer reported lose their person, and after `gap` are dropped."""
        params, tracks, rows = self._params, [], []
        fading, self._current = math.exp(-step / params.doubt_time), []
        for _, camera in sorted(self._cameras.items()):
            if camera.silence <= max(params.max_silence, 1.5 * camera.interval):
                view = camera.view
                shown = zip(
                    view.ids,
                    view.visibilities.tolist(),
                    view.scores.tolist(),
                    view.at_edge.tolist(),
                    strict=True,
                )
                for row, (number, visibility, score, at_edge) in enumerate(shown):
                    if track := camera.tracks.get(number):
                        track.seen, track.visibility, track.score = time, visibility, score
                        track.doubt = max(track.doubt * fading, 1 - visibility)
                        track.hidden = max(track.hidden, 1 - visibility)
                        track.at_edge = at_edge
                        tracks.append(track)
                        rows.append((len(self._current), row))
                self._current.append(camera)
            camera.silence += step
            for track in [track for track in camera.tracks.values() if track.seen != time]:
                track.release()
                if time - track.seen > gap:
                    del camera.tracks[track.id]
        return self._joined(tracks, np.array(rows, np.intp).reshape(-1, 2), time)

    def align(self, now: Snapshot, groups: np.ndarray, step: float) -> None:
        """Learn each camera's offset from the people whom it shares with others."""
        rows = np.flatnonzero(now.visibilities > 0.8)
        _, groups, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
        means = np.zeros((len(sizes), 2))
        np.add.at(means, groups, now.positions[rows] / sizes[groups, None])
        misses = np.zeros((len(self._current), 2))
        np.add.at(misses, now.cameras[rows], means[groups] - now.positions[rows])
        shared = np.bincount(now.cameras[rows], sizes[groups] > 1, len(self._current))
        first, longest = self._params.offset_time
        for camera, miss, count in zip(self._current, misses, shared.tolist(), strict=True):
            camera.shared = min(camera.shared + step * count, longest)
            gain = step / (first + max(camera.shared, step * count))
            camera.offset = np.clip(camera.offset + gain * miss, -MAX_OFFSET, MAX_OFFSET)

    def _joined(self, tracks: list[CameraTrack], rows: np.ndarray, time: float) -> Snapshot:
        """`rows` has each track's camera, and its row in that camera's view."""
        params, cameras, views = self._params, rows[:, 0], [c.view for c in self._current]
        places = np.cumsum([0, *(len(view.ids) for view in views)])[cameras] + rows[:, 1]

        def joined(name: str, *shape: int) -> np.ndarray:
            parts = [getattr(view, name) for view in views]
            return np.concatenate([np.empty((0, *shape)), *parts])[places]

        velocities, visibilities = joined("velocities", 2), joined("visibilities")
        velocities *= MAX_SPEED / np.maximum(np.hypot(*velocities.T), MAX_SPEED)[:, None]
        lags = np.array([min(time - view.time, MAX_EXTRAPOLATION) for view in views])[cameras]
        offsets = np.array([camera.offset for camera in self._current]).reshape(-1, 2)[cameras]
        positions = joined("positions", 2) + offsets + lags[:, None] * velocities
        errors = params.place_error**2 + (params.hidden_error * (1 - visibilities)) ** 2
        shared = np.array([camera.shared for camera in self._current])[cameras]
        errors += params.offset_error**2 / (1 + shared / params.offset_time[0])
        errors += (params.wander * lags) ** 2
        covariances = joined("covariances", 2, 2) + errors[:, None, None] * np.eye(2)
        covariances += params.clock_error**2 * velocities[:, :, None] * velocities[:, None]
        ages = time - np.array([track.started for track in tracks])
        return Snapshot(tracks, cameras, positions, covariances, velocities, visibilities, ages)
