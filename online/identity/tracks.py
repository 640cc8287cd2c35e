"""The identity side of the tracker, one frame at a time: predict, correct, score, settle."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..frames.history import FrameHistory
from ..geometry import centres, iou, sizes
from ..probe import Probe
from ..scene import Figure, Scene
from ..settings import Settings
from ..steering.cluster_motion import WEIGHT
from ..steering.detectlets import CAPACITY, FigureLabel
from ..steering.movers import Movers
from ..steering.point_tracker import Clustering
from ..types import Detections, PoseObservation
from ..variants import VARIANTS
from .candidates import explained, propose
from .foreground import FILL, OFFSET, Foreground
from .ignored import IgnoredRegions
from .lifecycle import Exchange, PoseAt, TrackLifecycle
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
    exchanges: list[Exchange]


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
        self._foreground = Foreground(params)
        self._measurer = Measurer(history, models, params, self._foreground, variant.appearance)
        self._update = DetectionUpdate(table, models, probe)
        self._verifier = PoseVerifier(table, models, variant)
        self._figure_aware, self._contrasted = variant.figure_aware, -np.inf
        self._searched = False
        """Whether a detector's run has landed on this frame."""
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
        state.predict(rows, motion, camera, self._history.elapsed())
        gain = -np.expm1(-self._history.elapsed() / self._params.scoring.support_time)
        table.scores.note_motion(rows, clustering.moving_share[rows], gain)
        table.smoother.advance(rows, state)
        self.taken[:], self._searched = -1, False

    def apply_poses(
        self, observations: Sequence[PoseObservation]
    ) -> tuple[list[bool], list[FigureLabel]]:
        """Which of them found their track's own person, and the figures that they show."""
        verdicts = [self._verifier.verify(each) for each in observations]
        return [own for own, _ in verdicts], [label for _, label in verdicts if label]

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
            table = self.table
            solid = table.scores.reported & ~table.seen.missing
            tracked = table.smoother.boxes_at(table.rows[solid[table.rows]], tick)
            found = self._measurer.measure(detections, tick, scale, plausible, tracked)
            allowed = self.ignored.allow(found.boxes, history.size)
            rows, taken = self._update.apply(found, allowed, clustering)
            self.taken[rows], self._searched = found.indices[taken], True

    def end_frame(
        self, scene: Scene, clustering: Clustering, disparities: np.ndarray, posing: bool
    ) -> Departures:
        """`disparities` has each row's, or NaN. With `posing`, a pose network tries candidates."""
        table, lifecycle, interval = self.table, self.lifecycle, self._update.interval
        merges, exchanges = lifecycle.reidentify(self.taken >= 0) if self._searched else ([], [])
        merges += lifecycle.merge(partial(clustering.anchors.shared, clustering.trajectories))
        self.taken[[row for row, _, _ in merges]] = -1
        movers, people = clustering.movers, table.scores.score[table.rows]
        protected = table.filter.boxes[table.rows[people > self._params.foreground.protecting]]
        if self._foreground.update(scene, protected):
            self._hold_on_foreground()
            blobs = self._foreground.blobs()
            movers = Movers(
                np.vstack([movers.boxes, blobs]), np.vstack([movers.velocities, 0 * blobs[:, :2]])
            )
        posing &= interval > self._params.candidate.rare
        movers = self._unexplained(movers)
        if posing or self.scheduler.detector.max_crops:
            propose(table, movers, self._measurer.ground)
        self.scheduler.advance(movers.boxes, clustering.trajectories.camera, self._foreground.still)
        self._review(disparities)
        self._contrast(scene)
        lifecycle.advance()
        table.smoother.mark(table.rows, states(table, self.taken[table.rows] >= 0), table.filter)
        expired = lifecycle.expired()
        if len(expired):
            lifecycle.end(expired, interval)
        lifecycle.settle(interval)
        freed = np.array([*(row for row, _, _ in merges), *expired], np.intp)
        return Departures(freed, [merge[1:] for merge in merges], exchanges)

    def figures(self, clustering: Clustering) -> list[Figure]:
        table, rows = self.table, self.table.rows
        boxes = table.filter.boxes[rows]
        camera = clustering.trajectories.camera.flow(centres(boxes)) / self._step()
        columns = (
            table.ids[rows], table.labels[rows], boxes, table.filter.velocities[rows] + camera,
            table.smoother.states_now(rows), visibilities(table), table.scores.reported[rows],
            np.zeros(len(rows)) if self.scheduler.detector.max_crops else doubts(table),
        )  # fmt: skip
        figures = []
        for rank, values in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            track, label, box, velocity, state, visibility, reported, doubt = values
            silhouette = self._verifier.silhouette(rows[rank], box)
            place = tuple(box), tuple(velocity), STATES[state], visibility, rank
            figures.append(Figure(track, label, *place, reported, doubt, silhouette))
        return figures

    def _contrast(self, scene: Scene) -> None:
        table, time = self.table, self._history.time
        due = time - self._contrasted >= self._params.appearance.surround_interval
        if self._figure_aware and len(table.rows) and (due or self._searched):
            self._contrasted = time
            table.appearance.contrast(scene.picture, table.rows, table.filter.boxes[table.rows])

    def _hold_on_foreground(self) -> None:
        """Stop a box that overlaps no other from drifting sideways off its figure."""
        table, params = self.table, self._params.foreground
        rows = table.rows[table.scores.score[table.rows] > params.protecting]
        boxes = table.filter.boxes[rows]
        ground, widths = self._foreground.measure(boxes), sizes(boxes)[:, :1]
        alone = np.count_nonzero(iou(boxes + widths * params.reach * [-1, 0, 1, 0], boxes), 1) == 1
        held = alone & (ground[:, FILL] > params.min_fill) & (self.taken[rows] < 0)
        errors = ground[:, OFFSET, None] * widths * [1, 0, 1, 0]
        noise = (widths * params.noise * [1, 1e3, 1, 1e3]) ** 2
        table.smoother.correct(
            rows[held], table.filter.correct(rows[held], errors[held], noise[held])
        )

    def _unexplained(self, movers: Movers) -> Movers:
        if not len(movers.boxes):
            return movers
        allowed = self.ignored.allow(movers.boxes, self._history.size)
        return movers.among(allowed & ~explained(self.table, movers.boxes, self.table.rows))

    def _review(self, disparities: np.ndarray) -> None:
        """Order the rows by depth, and score them."""
        table, rows, state, step = self.table, self.table.rows, self.table.filter, self._step()
        gain = -np.expm1(-step / self._params.scoring.support_time)
        table.scores.advance(rows, state.support[rows], self.taken[rows] >= 0, step, gain)
        steps = state.velocities[rows] * step / sizes(state.boxes[rows])[:, 1:]
        table.scores.move(rows, steps, np.exp(-step / self._params.scoring.travel_time))
        table.pose.fade(rows, np.exp(-step / self._params.verification.presence_time))
        table.reorder(table.depth.order(rows, state.boxes, disparities, step))
        rows, size = table.rows, self._history.size
        figures = state.boxes, table.pose.shapes, table.scores.reported
        table.depth.measure(rows, *figures, size, self.taken >= 0)
        apart = table.depth.at_own_depth(state.boxes[rows], disparities[rows])
        score(
            table,
            self._models,
            self._foreground,
            apart,
            self.ignored.allow(state.boxes[rows], size),
        )

    def _step(self) -> float:
        return self._history.elapsed() if self._history.tick else 1.0

    def _forget_scene(self) -> None:
        self._measurer.forget_ground()
        self._verifier.forget()
        self.scheduler.restart()
