"""When and where the detector is worth running, if the tracker is left to choose.

Costs are counted in runs on the whole frame at the detector's usual size. Those runs find
newcomers. The rest of the budget goes to closer views of known tracks: see `views.py`.
"""

import cv2
import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import centres
from ..trajectories.camera import CameraMotion
from ..trajectories.seeding import changed_tiles
from ..types import DetectionRequest, DetectorTraits, Frame
from .survey import Survey
from .table import TrackTable
from .views import best_tile, crops_round, needs

_GRID = 12


class DetectionScheduler:
    def __init__(self, table: TrackTable) -> None:
        self._table, self._params = table, table.params.scheduler
        self.detector = DetectorTraits()
        """The one that the last request was for."""
        self._asked = self._asked_whole = self._next_strip = -np.inf
        self._still = False
        self._pan = np.zeros(2)
        """How far the camera has turned since the last whole frame, in pictures."""
        self._credit, self._rate, self._time = self._params.burst, 0.0, 0.0
        self._survey = Survey(table)
        self._movers = np.empty((0, 4))
        """Unexplained motion that the detector has not seen."""
        self._false_alarms = np.zeros((_GRID, _GRID))
        """Regions where motion often led to no detection trigger the detector less."""
        self._last_seen: ImagePyramid | None = None
        """The picture that the detector last saw whole."""

    def advance(self, movers: np.ndarray, camera: CameraMotion, still: bool) -> None:
        """Take in a frame's boxes of unexplained motion, and whether the camera stands still."""
        self._still = still
        history, params = self._table.history, self._params
        if len(movers):
            self._movers = movers
        step, self._time = history.time - self._time, history.time
        self._credit = min(self._credit + self._rate * step, params.burst)
        self._false_alarms *= np.exp(-step / params.false_alarm[1])
        self._pan += camera.flow(history.size / 2) / history.size

    @property
    def point_share(self) -> float:
        return self._params.point_share if self.detector.max_crops else 1.0

    def restart(self) -> None:
        """Run at once: the scene is new."""
        self._asked_whole, self._last_seen, self._movers = -np.inf, None, self._movers[:0]

    def request(
        self, frame: Frame, picture: ImagePyramid, detector: DetectorTraits
    ) -> DetectionRequest | None:
        table, params, self.detector = self._table, self._params, detector
        people = table.rows[table.scores.score[table.rows] > params.min_score]
        hurry = table.filter.manoeuvre[people].max(initial=0) > 0.5
        if self._time - self._asked < params.min_interval[int(hurry)]:
            return None
        crowd = float(np.interp(len(people), params.crowd, (1, params.crowd_gain)))
        if detector.max_crops and not self._still:
            crowd = max(crowd, params.moving_gain)
        self._rate = crowd * max(
            params.rate[0] * detector.seconds ** -params.rate[1], params.min_rate
        )
        cells = np.clip(centres(self._movers) / table.history.size * _GRID, 0, _GRID - 1)
        cells = tuple(cells.astype(int).T)
        novelty, need = 1 / (1 + self._false_alarms[cells]) ** 2, needs(table)

        request: DetectionRequest | None
        if self._whole_is_due(people, novelty, need, picture):
            request = self._survey.whole(frame, people, detector)
            self._asked_whole, self._last_seen = self._time, picture.to_keep()
            self._false_alarms[cells] += params.false_alarm[0]
            self._movers, self._pan[:] = self._movers[:0], 0
        elif detector.ahead or self._credit <= 0:
            return None
        elif self._time >= self._next_strip and (request := self._survey.strip(frame, detector)):
            self._next_strip = self._time + request.area / (params.strip_share * self._rate)
        elif (request := self._closer(frame.index, need)) is None:
            return None
        cost = request.area
        if request.crops is not None:
            cost = params.mosaic_cost + len(request.crops) * detector.crop_area
        self._asked, self._credit = self._time, max(self._credit - cost, -params.burst)
        return request

    def _whole_is_due(
        self, people: np.ndarray, novelty: np.ndarray, need: np.ndarray, picture: ImagePyramid
    ) -> bool:
        table, params, waited = self._table, self._params, self._time - self._asked_whole
        # Where closer views are cheap, the whole frame gets only a part of the budget.
        affordable = 1 / (self._rate * (params.whole_share if self.detector.max_crops else 1))
        if not len(people):
            if waited >= params.idle_interval:
                return True
            if waited >= params.changed_interval and (len(novelty) or self._differs(picture)):
                return True
        elif waited >= max(params.calm_interval, params.calm_cost * affordable):
            return True
        elif self.detector.ahead:
            return self._credit >= 0
        just_missed = table.seen.missing[people] & (
            table.seen.detected[people] >= self._asked_whole
        )
        lost = just_missed * table.scores.reported[people] * table.depth.visible[people] ** 4
        urgency = params.motion_urgency * novelty.max(initial=0)
        urgency += params.lost_urgency * lost.sum() / max(len(people), 1)
        urgency += params.pan_urgency * np.abs(self._pan).sum()
        if not self.detector.max_crops:
            urgency += params.track_urgency * need.max(initial=0)
        return bool(self._credit >= 0 and urgency * waited >= affordable)

    def _closer(self, index: int, need: np.ndarray) -> DetectionRequest | None:
        """A mosaic of the neediest tracks, or else a tile."""
        table, scale = self._table, self._table.history.scale
        if need.max(initial=0) < 1:
            return None
        if self.detector.max_crops:
            count = min(int((need > self._params.along).sum()), self.detector.max_crops)
            rows = table.rows[np.argsort(-need, kind="stable")[:count]]
            table.seen.zoom(rows, self._time)
            return DetectionRequest(index, crops=crops_round(table, rows) / scale)
        if self._credit < 1 or (tile := best_tile(table, need)) is None:
            return None
        x1, y1, x2, y2 = (tile / scale).tolist()
        return DetectionRequest(index, (x1, y1, x2, y2))

    def _differs(self, picture: ImagePyramid) -> bool:
        """Successive frames would not show a dawn, or someone who edges in."""
        seen = self._last_seen
        if seen is None:
            return True
        then, now = (cv2.mean(each.levels[-1])[0] for each in (seen, picture))
        changed = changed_tiles(seen, picture, np.eye(2, 3), self._table.params.seeding)
        return abs(now - then) > self._params.relit * then + 0.5 or bool(changed.any())
