"""Bringing late detections to the present, through the frames that have passed since.

The tracker's own trajectories cannot do that: they are sparse on someone who had no track, and
few of them last half a second on a walker. So the boxes get trajectories of their own.
Those are too young for a cut to add anything, and go with their strongest claims.
"""

from itertools import pairwise

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import sizes
from ..steering.associations import Associations
from ..steering.carry import cluster_motion
from ..steering.detectlets import CAPACITY, Detectlets
from ..steering.pool import BACKGROUND, favourites_of
from ..trajectories.seeding import reseed
from ..trajectories.store import Trajectories
from .boxes import BoxFilter
from .recent import Kept, RecentFrames
from .sightings import CUT_OFF_NOISE, Sightings

STRIDE = 0.06
"""The least seconds between the frames that are looked at."""
_NO_TILES, _NONE = np.zeros((1, 1), bool), np.zeros(CAPACITY, bool)


class CatchUp:
    def __init__(self, recent: RecentFrames) -> None:
        self._recent = recent
        self._store, self._associations, self._state = Trajectories(), Associations(), BoxFilter()

    def follow(
        self, index: int, sightings: Sightings, chosen: np.ndarray, guesses: np.ndarray
    ) -> BoxFilter:
        """Follow the `chosen` sightings from frame `index` on, starting at (n, 2) velocities.

        They take the filter's first rows, which hold until the next call. A box that has not been
        followed, because its frame is the present one or long gone, has no support.
        """
        frames = self._recent.since(index)
        rows, state = np.arange(len(chosen)), self._state
        boxes, shapes = sightings.boxes[chosen], sightings.shapes[chosen]
        cut_off = (CUT_OFF_NOISE * sizes(boxes)[:, 1:] * sightings.cut_off[chosen]) ** 2
        state.start(rows, boxes, sightings.noise[chosen] + 0.2 * cut_off)
        state.velocities[rows], state.support[rows] = guesses, 0
        if len(frames) > 1 and len(rows):
            steps = int(np.clip((frames[-1].time - frames[0].time) / STRIDE, 1, len(frames) - 1))
            picks = np.linspace(0, len(frames) - 1, steps + 1).round().astype(int)
            self._store.extend(None, frames[0].picture, frames[0].index, frames[0].time)
            for before, now in pairwise(picks):
                self._step(frames[before].picture, frames[now], rows, shapes)
        return state

    def _step(self, before: ImagePyramid, now: Kept, rows: np.ndarray, shapes: np.ndarray) -> None:
        store, associations, state = self._store, self._associations, self._state
        people = state.boxes[rows], state.velocities[rows]
        associations.forget(reseed(store, before, *people, _NO_TILES, 1.0))
        store.extend(before, now.picture, now.index, now.time)
        detectlets = Detectlets(
            np.argsort(-state.boxes[rows, 3], kind="stable"), rows + 1, state.boxes,
            state.velocities, state.velocity_variances(), shapes, np.ones(CAPACITY), _NONE, _NONE,
        )  # fmt: skip
        inside = associations.update(store, detectlets)
        claims, strengths = associations.claims[inside], associations.strengths[inside]
        owners = np.full(len(store.age), BACKGROUND)
        owners[inside] = favourites_of(claims, strengths, 1.0)[0]
        motion = cluster_motion(store, owners, associations, detectlets)
        state.carry(rows, motion, store.camera.matrix, store.elapsed())
