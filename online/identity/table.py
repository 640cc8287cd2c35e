"""Everything that is known about each track, as arrays with one row per track."""

import numpy as np

from ..frames.history import FrameHistory
from ..geometry import centres
from ..params import Params
from ..probe import Subject
from ..steering.detectlets import CAPACITY, Detectlets
from .appearance import Appearance
from .depth_order import DepthOrder
from .kalman import BoxKalmanFilter, BoxState
from .records import DetectionRecord, PoseRecord, Scores, Statuses
from .reidentification import Reidentification
from .smoother import FixedLagSmoother


class TrackTable:
    """Any stage may read any column. To change one, it calls a method of the column's group."""

    def __init__(self, params: Params, history: FrameHistory, first_id: int = 1) -> None:
        self.params, self.history = params, history
        self.rows = np.empty(0, np.intp)
        """The rows in use, nearest first."""
        self.next_id = first_id
        self.ids = np.zeros(CAPACITY, np.int64)
        self.labels = np.full(CAPACITY, "", object)
        self.start_time = np.zeros(CAPACITY)
        self.filter = BoxKalmanFilter(params.kalman)
        self.smoother = FixedLagSmoother(history, params.smoother)
        self.life = Statuses()
        self.seen = DetectionRecord(params.update)
        self.pose = PoseRecord()
        self.appearance = Appearance(params.appearance)
        self.identity = Reidentification(params)
        self.depth = DepthOrder(params.depth_order)
        self.scores = Scores()

    @property
    def room(self) -> int:
        return CAPACITY - len(self.rows)

    def spawn(
        self, labels: np.ndarray, shapes: np.ndarray, tick: int, boxes: np.ndarray, now: BoxState
    ) -> np.ndarray:
        """Start tracks that were at `boxes` on the frame of `tick`. There must be `room`."""
        rows, time = np.flatnonzero(self.ids == 0)[: len(labels)], self.history.time_of(tick)
        groups = (
            self.life,
            self.seen,
            self.pose,
            self.appearance,
            self.identity,
            self.depth,
            self.scores,
        )
        for group in groups if len(rows) else ():
            group.reset(rows, time)
        self.ids[rows] = self.next_id + np.arange(len(rows))
        self.next_id += len(rows)
        self.labels[rows], self.start_time[rows] = labels, time
        self.rows = np.concatenate([self.rows, rows])
        self.pose.reshape(rows, shapes, 1.0)
        self.filter.start(rows, now._replace(support=np.ones(len(rows))))
        self.smoother.start(rows, tick, boxes, centres(now.boxes) - centres(boxes))
        return rows

    def merge(self, young: int, old: int) -> tuple[int, int]:
        """The young row goes on as both. Returns the id that is given up, and the one kept."""
        gone, kept = int(self.ids[young]), int(self.ids[old])
        if self.life.public(young) and not self.life.public(old):
            gone, kept = kept, gone
        self.ids[young], self.start_time[young] = kept, self.start_time[old]
        for group in (
            self.smoother,
            self.life,
            self.seen,
            self.appearance,
            self.identity,
            self.scores,
        ):
            group.merge(young, old)
        self.remove(np.array([old]))
        return gone, kept

    def exchange(self, first: int, second: int) -> int:
        """Two rows go on with each other's id. Returns the tick at which their paths crossed."""
        pair = [first, second]
        for column in (self.ids, self.start_time):
            column[pair] = column[pair[::-1]]
        self.life.exchange(pair)
        self.identity.exchange(pair)
        return self.smoother.exchange(pair)

    def forget_colours(self) -> None:
        self.appearance.reset(self.rows, self.history.time)
        self.identity.reset(self.rows, self.history.time)

    def remove(self, rows: np.ndarray) -> None:
        self.ids[rows] = 0
        self.rows = self.rows[self.ids[self.rows] > 0]

    def reorder(self, order: np.ndarray) -> None:
        self.rows = self.rows[order]

    def row_of(self, track: int) -> int | None:
        rows = np.flatnonzero(self.ids == track)
        return int(rows[0]) if len(rows) else None

    def subject(self, rows: np.ndarray, others: np.ndarray | None = None) -> Subject:
        """These tracks as they are now, for a question about them, or about them and `others`."""
        history, ids = self.history, None if others is None else self.ids[others]
        index = history.index_of(history.tick)
        return Subject(index, self.filter.boxes[rows], history, self.ids[rows], ids)

    def detectlets(self) -> Detectlets:
        """The view that the cut takes."""
        params, state, score = self.params.scoring, self.filter, self.scores.score
        claiming = (score > params.claiming) | (self.seen.hits == 0)
        # One that has been hidden since its detection would hold on to its occluder's points.
        detected = np.where(self.seen.missing, 1, self.depth.visible_when_detected)
        selected = (score > params.steering) & (self.depth.visible > params.in_view * detected)
        return Detectlets(
            self.rows[claiming[self.rows]], self.ids, state.boxes, state.velocities,
            state.velocity_variances(), self.pose.shapes,
            np.minimum(params.min_confidence + score, 1), state.corrected, selected,
            self.appearance.contrasts,
        )  # fmt: skip
