"""The step after the tracker that puts one camera's tracks on the floor."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..types import Box, Ending, Result, Sample, Track, TrackChange, Tracklet
from .feet import EDGE_ERROR, FRAME_MARGIN, FeetFinder, Height
from .ground import GroundPlane
from .types import Observations, Point

VELOCITY_SECONDS = 0.3
"""The time constant of the weights with which a line is fitted to a track's recent positions."""
SETTLED_SECONDS = 0.5
"""A settled sample's speed is fitted to the samples this long before and after it."""
APPEARANCE_INTERVAL = 0.4
"""Seconds between two appearances of a track that fusion is given."""
MAX_FRAMES_KEPT = 2048
_MAX_STEP = 0.5
_MIN_TIME_VARIANCE = 0.002


@dataclass(slots=True)
class _Walk:
    """What is remembered of one track."""

    time: float
    height: Height = field(default_factory=Height)
    sums: tuple[float, ...] = (0.0,) * 7
    """Weighted sums of 1, t, t², x, y, x t and y t, with t counted from `time`."""
    feet_visible: deque[tuple[int, float]] = field(
        default_factory=lambda: deque(maxlen=MAX_FRAMES_KEPT)
    )
    settled: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """Time, x and y of the last settled samples."""
    described: float = -math.inf
    appearance: np.ndarray | None = None
    """The latest, until fusion has been given it."""

    def move(self, time: float, x: float, y: float) -> Point:
        """Returns the velocity: the slope of the line through the recent positions."""
        step, self.time = time - self.time, time
        keep = math.exp(-step / max(VELOCITY_SECONDS, min(step, _MAX_STEP)))
        n, t, tt, sx, sy, xt, yt = (keep * value for value in self.sums)
        tt += step * (step * n - 2 * t)
        t, xt, yt = t - step * n, xt - step * sx, yt - step * sy
        n, sx, sy = n + 1, sx + x, sy + y
        self.sums = (n, t, tt, sx, sy, xt, yt)
        spread = max(tt - t * t / n, n * _MIN_TIME_VARIANCE)
        return (xt - sx * t / n) / spread, (yt - sy * t / n) / spread


class Locator:
    """Gives one camera's tracks and settled samples a `position` and a `speed`."""

    def __init__(self, ground: GroundPlane) -> None:
        self.ground = ground
        self._walks: dict[int, _Walk] = {}
        self._finder: FeetFinder | None = None
        self._size, self._time = (1, 1), 0.0
        self._placed: list[tuple[Track, float, float, float, Point]] = []

    def update(self, result: Result) -> Result:
        frame = result.frame
        self._size, self._time = (frame.width, frame.height), frame.time
        if self._finder is None or self._finder.aspect != frame.width / frame.height:
            self._finder = FeetFinder(self.ground, frame.width / frame.height)
        feet = [self._follow(track, frame.index, self._finder) for track in result.tracks]
        self._finder.refit()
        places = self.ground.to_floor(np.array(feet).reshape(-1, 3)[:, :2]).tolist()
        tracks, self._placed = [], []
        for track, (column, row, error), (x, y) in zip(result.tracks, feet, places, strict=True):
            walk = self._walks[track.id]
            if math.isnan(x):
                walk.time, walk.sums = frame.time, (0.0,) * 7
            else:
                velocity = walk.move(frame.time, x, y)
                track = replace(track, position=(x, y), speed=math.hypot(*velocity))
                self._placed.append((track, column, row, error, velocity))
            tracks.append(track)
        tracklets = self._settle(result.tracklets, result.changes)
        return replace(result, tracks=tracks, tracklets=tracklets)

    def finish(self, ending: Ending) -> Ending:
        ending = replace(ending, tracklets=self._settle(ending.tracklets, ending.changes))
        self._walks, self._placed = {}, []
        return ending

    def observations(self, time: float, changes: Sequence[TrackChange]) -> Observations:
        """The tracks of the last `update` for fusion, at `time` on the site's clock."""
        tracks = [placed[0] for placed in self._placed]
        feet = np.array([placed[1:4] for placed in self._placed]).reshape(-1, 3)
        boxes = np.array([track.box for track in tracks]).reshape(-1, 4)
        sideways = EDGE_ERROR * (boxes[:, 3] - boxes[:, 1]) / self._size[0]
        spread = self.ground.jacobians(feet[:, :2]) * np.stack([sideways, feet[:, 2]], 1)[:, None]
        appearances = {}
        for track in tracks:
            walk = self._walks.get(track.id)
            due = walk and self._time - walk.described >= APPEARANCE_INTERVAL
            if walk and due and walk.appearance is not None:
                appearances[track.id] = walk.appearance
                walk.described, walk.appearance = self._time, None
        return Observations(
            time,
            [track.id for track in tracks],
            [track.label for track in tracks],
            np.array([track.position for track in tracks], float).reshape(-1, 2),
            spread @ spread.transpose(0, 2, 1),
            np.array([placed[4] for placed in self._placed]).reshape(-1, 2),
            np.array([track.score for track in tracks], float),
            np.array([track.visibility * (track.state != "occluded") for track in tracks], float),
            (np.minimum(boxes[:, :2], self._size - boxes[:, 2:]) / self._size < FRAME_MARGIN).any(
                1
            ),
            appearances,
            changes,
        )

    def _follow(self, track: Track, frame: int, finder: FeetFinder) -> tuple[float, float, float]:
        if (walk := self._walks.get(track.id)) is None:
            walk = self._walks[track.id] = _Walk(self._time)
        if track.appearance is not None:
            walk.appearance = track.appearance
        visible = track.feet_visible
        walk.feet_visible.append((frame, visible))
        if track.label == "person" and track.state != "occluded":
            seconds = min(self._time - walk.time, _MAX_STEP)
            finder.learn(self._fractions(track.box), visible, walk.height, seconds)
        return self._feet(track.box, track.label, visible, walk.height)

    def _fractions(self, box: Box) -> Box:
        (x1, y1, x2, y2), (width, height) = box, self._size
        return x1 / width, y1 / height, x2 / width, max(y2, y1 + 1) / height

    def _feet(
        self, box: Box, label: str, visible: float, height: Height
    ) -> tuple[float, float, float]:
        """The column and the row of the feet, and the row's standard deviation."""
        x1, top, x2, bottom = box = self._fractions(box)
        if label == "person" and self._finder:
            return (x1 + x2) / 2, *self._finder.find(box, visible, height)
        return (x1 + x2) / 2, bottom, 2 * EDGE_ERROR * (bottom - top)

    def _settle(
        self, tracklets: Sequence[Tracklet], changes: Sequence[TrackChange]
    ) -> list[Tracklet]:
        located = [
            replace(tracklet, samples=self._samples(tracklet)) if tracklet.samples else tracklet
            for tracklet in tracklets
        ]
        for change in changes:
            if change.kind != "started":
                self._walks.pop(change.id, None)
        return located

    def _samples(self, tracklet: Tracklet) -> list[Sample]:
        walk, samples = self._walks.get(tracklet.id) or _Walk(0.0), tracklet.samples
        frames, shares = zip(*walk.feet_visible or [(0, 1.0)], strict=True)
        while walk.feet_visible and walk.feet_visible[0][0] < samples[-1].frame:
            walk.feet_visible.popleft()
        visible = np.interp([sample.frame for sample in samples], frames, shares).tolist()
        feet = [
            self._feet(sample.box, tracklet.label, share, walk.height)[:2]
            for sample, share in zip(samples, visible, strict=True)
        ]
        times = np.array([sample.time for sample in samples])
        path = np.column_stack([times, self.ground.to_floor(np.array(feet))])
        known = np.concatenate([walk.settled, path[~np.isnan(path[:, 1])]])
        walk.settled = known[known[:, 0] >= times[-1] - 2 * SETTLED_SECONDS]
        speeds = _speeds(known, times).tolist()
        return [
            sample if math.isnan(x) else replace(sample, position=(x, y), speed=speed)
            for sample, (_, x, y), speed in zip(samples, path.tolist(), speeds, strict=True)
        ]


def _speeds(path: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The speed at each time, over the stretch of `path` (time, x, y) around it."""
    if len(path) < 2:
        return np.zeros(len(times))
    ends = np.clip([times - SETTLED_SECONDS, times + SETTLED_SECONDS], path[0, 0], path[-1, 0])
    moved = (np.diff(np.interp(ends, path[:, 0], path[:, axis]), axis=0)[0] for axis in (1, 2))
    return np.hypot(*moved) / np.maximum(ends[1] - ends[0], 1e-6)
