"""A square floor with a camera on each side, and people whose places are known exactly."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steertrack.online.frames.images import frame_from_image
from steertrack.online.types import Result, Track, TrackChange

from .body import Person
from .scene import SyntheticScene

CAMERAS = ("south", "east", "north", "west")
_FOCAL, _HORIZON = 0.8, 0.04
_DISTANCE, _CAMERA_HEIGHT = 1.15, 0.38
"""From the floor's centre, and above it, in sides of the floor."""


def wanderers(count: int, seconds: float, side: float = 12.0, seed: int = 0) -> list[Person]:
    """People who walk between random places of a floor centred on 0, 0, and sometimes pause."""
    rng, people = np.random.default_rng([seed, 7]), []
    for _ in range(count):
        place = rng.uniform(-side / 2, side / 2, 2)
        path = [(-1.0, place[0], place[1])]
        while (time := path[-1][0]) < seconds + 1:
            pausing = rng.random() < 0.15
            goal = place if pausing else np.clip(place + rng.uniform(-4, 4, 2), -side / 2, side / 2)
            walk = math.dist(goal, place) / rng.uniform(0.9, 1.5)
            path.append(
                (time + (rng.uniform(0.5, 2.5) if pausing else walk + 1e-3), goal[0], goal[1])
            )
            place = goal
        people.append(Person(path, rng.uniform(1.58, 1.9), phase=rng.uniform(0, 2 * math.pi)))
    return people


@dataclass(frozen=True, eq=False)
class SyntheticSite:
    """People's paths are seconds, X and Y. The near corners of the floor are out of each view."""

    people: Sequence[Person]
    seconds: float
    side: float = 12.0
    width: int = 960
    fps: float = 25.0
    seed: int = 0

    def positions(self, time: float) -> np.ndarray:
        """(people, 2) metres."""
        return np.array(
            [[np.interp(time, path[0], path[axis]) for axis in (1, 2)] for path in self._paths]
        )

    def ground(self, camera: str) -> list[list[float]]:
        floor = self.side * np.array([[-0.2, -0.2], [0.2, -0.2], [0.2, 0.2], [-0.2, 0.2]])
        x, y, _ = self._project(camera, floor).T
        return np.column_stack([x / self.width, y / self._height, floor]).tolist()

    def scene(self, camera: str) -> SyntheticScene:
        """What a camera films."""
        people = [
            replace(
                person, path=np.column_stack([path[0], self._seen(camera, path[1:].T)]).tolist()
            )
            for person, path in zip(self.people, self._paths, strict=True)
        ]
        return SyntheticScene(
            people, self.seconds, self.width, self._height, self.fps, focal=_FOCAL,
            camera_height=_CAMERA_HEIGHT * self.side, horizon=_HORIZON, seed=self.seed,
        )  # fmt: skip

    def results(
        self, camera: str, jitter: float = 0.02, lifetime: float = math.inf
    ) -> Iterator[tuple[Result, dict[int, int]]]:
        """A stand-in for the tracker, and the index of the person that each track id is on.

        Boxes err by `jitter` of their height. A track is lost after `lifetime` seconds on average,
        and comes back a second later under a new id.
        """
        rng, count = np.random.default_rng([self.seed, 8, CAMERAS.index(camera)]), len(self.people)
        clothes = np.random.default_rng([self.seed, 9]).dirichlet(np.full(200, 0.05), (10, 4))
        blank = frame_from_image(np.zeros((self._height, self.width), np.uint8), 1, 0.0)
        heights = np.array([person.height for person in self.people])
        present = np.array([person.present for person in self.people])
        errors, back = rng.standard_normal((count, 4)), np.zeros(count)
        ids, used, keep = np.zeros(count, int), 0, math.exp(-1 / (0.5 * self.fps))
        for index in range(1, round(self.seconds * self.fps) + 1):
            time = (index - 1) / self.fps
            x, y, scale = self._project(camera, self.positions(time)).T
            tall = scale * heights
            errors = keep * errors + math.sqrt(1 - keep**2) * rng.standard_normal((count, 4))
            boxes = np.column_stack([x - 0.18 * tall, y - tall, x + 0.18 * tall, y])
            boxes += jitter * tall[:, None] * errors
            back[rng.random(count) < 1 / (lifetime * self.fps)] = time + 1
            shown = (x > 0) & (x < self.width) & (y < self._height) & (time >= back)
            shown &= (present[:, 0] <= time) & (time <= present[:, 1])
            gone, new = ids[~shown & (ids > 0)].tolist(), np.flatnonzero(shown & (ids == 0))
            ids[~shown], ids[new], used = 0, used + 1 + np.arange(len(new)), used + len(new)
            changes = [TrackChange("ended", number, "person") for number in gone]
            changes += [TrackChange("started", number, "person") for number in ids[new].tolist()]
            tracks, truth = [], {}
            for row in np.flatnonzero(shown).tolist():
                truth[number := int(ids[row])] = row
                look = None
                if row in new or (index + row) % round(self.fps / 2) == 0:
                    look = 0.7 * clothes[row % 10] + 0.3 * rng.dirichlet(np.full(200, 0.05), 4)
                box = tuple(boxes[row].tolist())
                tracks.append(
                    Track(number, "person", 0.9, "carried", box, (0, 0), 1, 0, appearance=look)
                )
            yield Result(replace(blank, index=index, time=time), tracks, (), changes), truth

    @cached_property
    def _paths(self) -> list[np.ndarray]:
        return [np.array(person.path, float).T for person in self.people]

    @property
    def _height(self) -> int:
        return self.width * 9 // 32 * 2

    def _seen(self, camera: str, floor: np.ndarray) -> np.ndarray:
        """Metres to the camera's right, and ahead of it."""
        angle = math.pi / 2 * CAMERAS.index(camera)
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        return floor @ turn + (0, _DISTANCE * self.side)

    def _project(self, camera: str, floor: np.ndarray) -> np.ndarray:
        """Rows of a column, a row and the pixels to a metre there."""
        right, ahead = self._seen(camera, floor).T
        scale = _FOCAL * self.width / ahead
        rows = _HORIZON * self._height + scale * _CAMERA_HEIGHT * self.side
        return np.column_stack([self.width / 2 + scale * right, rows, scale])
