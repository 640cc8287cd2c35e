"""Bringing late detections to the present, through the frames that have passed since.

The tracker's own trajectories cannot do that: they are sparse on someone who had no track, and
few of them last half a second on a walker. So the boxes get trajectories of their own.
Those are too young for a cut to add anything, and go with their strongest claims.
"""

import numpy as np

from ..frames.history import FrameHistory
from ..frames.pyramid import ImagePyramid
from ..geometry import sizes
from ..params import Params
from ..steering.claims import Claims
from ..steering.cluster_motion import cluster_motion
from ..steering.detectlets import CAPACITY, Detectlets
from ..steering.figure_ground import BANDS, BINS
from ..steering.point_tracker import NO_CHANGE
from ..steering.pool import BACKGROUND, favourites_of
from ..trajectories.seeding import reseed
from ..trajectories.store import Trajectories
from .kalman import BoxKalmanFilter, BoxState
from .measurements import Measurements

_NONE = np.zeros(CAPACITY, bool)
_ALIKE = np.zeros((CAPACITY, BANDS, BINS), np.float32)


class CatchUp:
    def __init__(self, history: FrameHistory, params: Params) -> None:
        self._history, self._params = history, params
        self._store = Trajectories(FrameHistory(pictures=1), params.flow)
        self._claims, self._filter = Claims(params.claims), BoxKalmanFilter(params.kalman)

    def follow(
        self, found: Measurements, chosen: np.ndarray, guesses: np.ndarray, known: int
    ) -> BoxState:
        """The present state of the `chosen` measurements, which start at (n, 2) velocities.

        A box that was not followed, as its frame is the present one or long gone, has no support.
        The first `known` have tracks, whose own trajectories bridge a short delay.
        """
        history, params, rows = self._history, self._params, np.arange(len(chosen))
        boxes, shapes = found.boxes[chosen], found.shapes[chosen]
        unseen = (
            params.measurement.cut_off_noise * sizes(boxes)[:, 1:] * found.cut_off[chosen]
        ) ** 2
        noise = found.noise[chosen] + params.update.catch_up_cut_off * unseen
        self._filter.start(rows, self._filter.first_state(boxes, noise, guesses))
        frames, before = history.tick - found.tick, None
        seconds = history.time - history.time_of(found.tick)
        followed = rows[known if seconds < params.update.catch_up_after else 0 :]
        if frames and len(followed) and history.picture_at(found.tick):
            steps = int(np.clip(seconds / params.update.catch_up_stride, 1, frames))
            for tick in (
                found.tick + np.linspace(0, frames, steps + 1).round().astype(int)
            ).tolist():
                before = self._step(before, tick, followed, shapes)
        return self._filter.state(rows)

    def _step(
        self, before: ImagePyramid | None, tick: int, rows: np.ndarray, shapes: np.ndarray
    ) -> ImagePyramid:
        store, claims, state, params = self._store, self._claims, self._filter, self._params
        picture = self._history.picture_at(tick)
        assert picture is not None
        detectlets = Detectlets(
            rows[np.argsort(-state.boxes[rows, 3], kind="stable")], rows + 1, state.boxes,
            state.velocities, state.velocity_variances(), shapes, np.ones(CAPACITY),
            _NONE, _NONE, _ALIKE,
        )  # fmt: skip
        if before:
            claims.forget(reseed(store, before, detectlets, NO_CHANGE, 1.0, params.seeding))
        store.history.advance(self._history.index_of(tick), self._history.time_of(tick), picture)
        store.extend(before, picture)
        if before:
            inside = claims.update(store, picture, detectlets)
            owners = np.full(len(store.age), BACKGROUND)
            owners[inside] = favourites_of(claims.rows[inside], claims.strengths[inside], 1.0)[0]
            motion = cluster_motion(store, owners, claims, detectlets, params.cluster_motion)
            state.predict(rows, motion, store.camera, store.history.elapsed())
        return picture
