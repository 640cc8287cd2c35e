"""The identity side of the tracker, one frame at a time: predict, correct, score, settle."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..frames.history import FrameHistory
from ..geometry import centres
from ..probe import Probe
from ..scene import Figure
from ..settings import Settings
from ..steering.cluster_motion import WEIGHT
from ..steering.detectlets import CAPACITY, FigureLabel
from ..steering.movers import Movers
from ..steering.point_tracker import Clustering
from ..types import Detections, PoseObservation
from ..variants import VARIANTS
from .candidates import propose, unexplained
from .ignored import IgnoredRegions
from .lifecycle import PoseAt, TrackLifecycle
from .logistic import LogisticModels
from .measurements import Measurer
from .scheduler import DetectionScheduler
from .scoring import doubts, score, states, visibilities
from .smoother import STATES
from .table import TrackTable
from .update import DetectionUpdate
from .verification import PoseVerifier


class Departures(NamedTuple):
    rows: np.ndarray
    """The rows that were freed."""
    merges: list[tuple[int, int]]
    """Each id that merged, with the one that it became."""


class Tracks:
    def __init__(
        self,
        settings: Settings,
        history: FrameHistory,
        probe: Probe,
        pose_at: PoseAt,
        first_id: int,
    ) -> None:
        self._params = params = settings.params
        variant, models = VARIANTS[settings.method], LogisticModels(params.weights, probe)
        self._history, self._models = history, models
        self.table = table = TrackTable(params, history, first_id)
        self.ignored = IgnoredRegions(settings.ignored)
        self.lifecycle = TrackLifecycle(table, models, settings, self.ignored, pose_at)
        self.scheduler = DetectionScheduler(table)
        self._measurer = Measurer(history, models, params, variant.appearance)
        self._update = DetectionUpdate(table, models, probe)
        self._verifier = PoseVerifier(table, models, variant)
        self.taken = np.full(CAPACITY, -1)
        """Per row: the index of the detection that it took in this frame, or -1."""

    def rescale(self, factors: np.ndarray) -> None:
        """Before a frame of another size, by these factors across and down."""
        self.lifecycle.flush(self._update.interval)
        self.table.filter.rescale(factors)
        self._forget_scene()

    def end_all(self) -> np.ndarray:
        """End every track, and return the rows that were freed."""
        rows = self.table.rows
        self.lifecycle.end(rows, self._update.interval)
        self._forget_scene()
        return rows

    def predict(self, clustering: Clustering) -> None:
        """Move every box into the new frame with its cluster."""
        table, rows, camera = self.table, self.table.rows, clustering.trajectories.camera
        if camera.motion > self._params.measurement.still_camera:
            self._measurer.forget_ground()
        state, motion = table.filter, clustering.motion.copy()
        table.depth.count_endings(
            *clustering.ended, state.boxes, table.pose.shapes, state.manoeuvre
        )
        # Points on a hidden figure are mostly those of whatever hides it.
        visible = table.depth.visible[rows] / self._params.kalman.half_hidden
        motion[rows, WEIGHT] *= np.minimum(visible, 1) ** 2
        state.predict(rows, motion, camera.matrix, self._history.elapsed())
        table.smoother.advance(rows, state)
        self.taken[:] = -1

    def apply_poses(self, observations: Sequence[PoseObservation]) -> list[FigureLabel]:
        return [label for each in observations if (label := self._verifier.verify(each))]

    def apply_detections(
        self,
        detections: Detections,
        clustering: Clustering,
        scale: float,
        plausible: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        """`scale` gives working pixels, and `plausible` says which boxes could be a person's."""
        history = self._history
        tick = history.tick if detections.frame is None else history.tick_of(detections.frame)
        if tick is not None:
            found = self._measurer.measure(detections, tick, scale, plausible)
            allowed = self.ignored.allow(found.boxes, history.size)
            rows, taken = self._update.apply(found, allowed, clustering)
            self.taken[rows] = found.indices[taken]

    def end_frame(
        self, clustering: Clustering, disparities: np.ndarray, posing: bool
    ) -> Departures:
        """`disparities` has each row's, or NaN. With `posing`, a pose network tries candidates."""
        table, lifecycle, interval = self.table, self.lifecycle, self._update.interval
        merges = lifecycle.merge()
        self.taken[[row for row, _, _ in merges]] = -1
        self._notice_motion(clustering.movers, posing and interval > self._params.candidate.rare)
        self._review(disparities)
        lifecycle.advance()
        table.smoother.mark(table.rows, states(table, self.taken[table.rows] >= 0), table.filter)
        expired = lifecycle.expired()
        if len(expired):
            lifecycle.end(expired, interval)
        lifecycle.settle(interval)
        freed = np.array([*(row for row, _, _ in merges), *expired], np.intp)
        return Departures(freed, [merge[1:] for merge in merges])

    def figures(self, clustering: Clustering) -> list[Figure]:
        table, rows = self.table, self.table.rows
        boxes = table.filter.boxes[rows]
        camera = clustering.trajectories.camera.flow(centres(boxes)) / self._step()
        columns = (
            table.ids[rows], table.labels[rows], boxes, table.filter.velocities[rows] + camera,
            table.smoother.states_now(rows), visibilities(table), table.scores.reported[rows],
            doubts(table),
        )  # fmt: skip
        figures = []
        for rank, values in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            track, label, box, velocity, state, visibility, reported, doubt = values
            silhouette = self._verifier.silhouette(rows[rank], boxes[rank])
            place = tuple(box), tuple(velocity), STATES[state], visibility, rank
            figures.append(Figure(track, label, *place, reported, doubt, silhouette))
        return figures

    def _notice_motion(self, movers: Movers, candidates: bool) -> None:
        if len(movers.boxes):
            allowed = self.ignored.allow(movers.boxes, self._history.size)
            movers = movers.among(unexplained(self.table, movers) & allowed)
            if candidates:
                propose(self.table, movers, self._measurer.ground)
        self.scheduler.advance(movers.boxes)

    def _review(self, disparities: np.ndarray) -> None:
        """Order the rows by depth, and score them."""
        table, rows, state, step = self.table, self.table.rows, self.table.filter, self._step()
        gain = -np.expm1(-step / self._params.scoring.support_time)
        table.scores.advance(rows, state.support[rows], self.taken[rows] >= 0, step, gain)
        table.pose.fade(rows, np.exp(-step / self._params.verification.presence_time))
        table.reorder(table.depth.order(rows, state.boxes, disparities, step))
        rows, size = table.rows, self._history.size
        figures = state.boxes, table.pose.shapes, table.scores.reported
        table.depth.measure(rows, *figures, size, self.taken >= 0)
        apart = table.depth.at_own_depth(state.boxes[rows], disparities[rows])
        score(table, self._models, apart, self.ignored.allow(state.boxes[rows], size))

    def _step(self) -> float:
        return self._history.elapsed() if self._history.tick else 1.0

    def _forget_scene(self) -> None:
        self._measurer.forget_ground()
        self._verifier.forget()
        self.scheduler.restart()
