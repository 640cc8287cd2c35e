"""When and where the detector is worth running, if the tracker is left to choose."""

import cv2
import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import centres, covered, sizes
from ..trajectories.seeding import changed_tiles
from ..types import DetectionRequest, Frame
from .table import TrackTable

_WHOLE = np.array([0.0, 0, 1, 1])
_GRID = 12


class DetectionScheduler:
    def __init__(self, table: TrackTable) -> None:
        self._table = table
        self._params = params = table.params.scheduler
        corners = np.linspace(0, 1 - params.tile, 4)
        self._tiles = np.array(
            [[x, y, x + params.tile, y + params.tile] for x in corners for y in corners]
        )
        self._asked = self._asked_whole = self._asked_tile = -np.inf
        self._credit, self._rate, self._time = params.burst, params.rate[0], 0.0
        self._movers = np.empty((0, 4))
        """Unexplained motion that the detector has not seen, as fractions of the picture."""
        self._false_alarms = np.zeros((_GRID, _GRID))
        """Regions where motion often led to no detection trigger the detector less."""
        self._last_seen: ImagePyramid | None = None
        """The picture that the detector last saw whole."""

    def advance(self, movers: np.ndarray) -> None:
        """Take in a frame's boxes of unexplained motion."""
        history, params = self._table.history, self._params
        if len(movers):
            self._movers = movers / np.tile(history.size, 2)
        self._credit = min(self._credit + self._rate * (history.time - self._time), params.burst)
        self._false_alarms *= np.exp((self._time - history.time) / params.false_alarm[1])
        self._time = history.time

    def restart(self) -> None:
        """Run at once: the scene is new."""
        self._asked_whole, self._last_seen = -np.inf, None

    def request(self, frame: Frame, picture: ImagePyramid) -> DetectionRequest | None:
        table, params, time = self._table, self._params, self._time
        if time - self._asked < params.min_interval:
            return None
        score, hits = table.scores.score, table.seen.hits
        rows = table.rows[(score[table.rows] > params.min_score) & (hits[table.rows] > 0)]
        self._rate = float(np.interp(len(rows), params.crowd, params.rate))
        cells = tuple(np.clip(centres(self._movers) * _GRID, 0, _GRID - 1).astype(int).T)
        novelty = 1 / (1 + self._false_alarms[cells]) ** 2
        # A doubtful track is one that is drifting, hidden, or seen too seldom to be believed.
        doubt = (table.filter.uncertainty(rows) / params.lost) ** 2
        doubt += (hits[rows] < params.unproven[0]) * params.unproven[1]
        doubt *= table.depth.visible[rows] * np.minimum(2 * score[rows], 1)
        waited = time - self._asked_whole
        patience = params.calm_interval if len(rows) else params.idle_interval
        if params.changed_interval <= waited < patience and (
            len(novelty) or self._differs(picture)
        ):
            patience = params.changed_interval
        urgency = params.motion_urgency * novelty.max(initial=0) + np.sqrt((doubt**2).sum())

        view = _WHOLE if waited >= patience else None
        if view is None and self._credit >= 1:
            view = self._tile(rows, novelty)
            if view is None and urgency * waited >= params.min_urgency:
                view = _WHOLE
        if view is None:
            return None
        self._asked, self._credit = time, max(self._credit - 1, 0)
        self._false_alarms[cells] += params.false_alarm[0]
        self._movers = self._movers[:0]
        if view is _WHOLE:
            self._asked_whole, self._last_seen = time, picture.to_keep()
            return DetectionRequest(frame.index)
        x1, y1, x2, y2 = (view * np.tile([frame.width, frame.height], 2)).tolist()
        return DetectionRequest(frame.index, (x1, y1, x2, y2))

    def _differs(self, picture: ImagePyramid) -> bool:
        """Successive frames would not show a dawn, or someone who edges in."""
        seen = self._last_seen
        if seen is None:
            return True
        then, now = (cv2.mean(each.levels[-1])[0] for each in (seen, picture))
        changed = changed_tiles(seen, picture, np.eye(2, 3), self._table.params.seeding)
        return abs(now - then) > self._params.relit * then + 0.5 or bool(changed.any())

    def _tile(self, rows: np.ndarray, novelty: np.ndarray) -> np.ndarray | None:
        """The tile with the most small people not lately zoomed on, if it is worth a run."""
        table, params, size = self._table, self._params, self._table.history.size
        if self._time - self._asked_tile < params.tile_interval[0]:
            return None
        boxes, small = (
            table.filter.boxes[rows] / np.tile(size, 2),
            params.small * np.sqrt(size[0] / size[1]),
        )
        faint = 1 / (1 + np.exp(table.seen.quality[rows] - params.faint))
        waited = self._time - table.seen.zoomed[rows]
        need = (sizes(boxes)[:, 1] < small) * faint * np.minimum(waited, params.tile_interval[1])
        need = np.append(
            need, novelty * (sizes(self._movers)[:, 1] < small / 3) * params.mover_need
        )
        inside = covered(np.concatenate([boxes, self._movers]), self._tiles) > 0.95
        gains = need @ inside
        best = int(gains.argmax())
        if gains[best] < params.min_need:
            return None
        self._asked_tile = self._time
        table.seen.zoom(rows[inside[: len(rows), best]], self._time)
        return self._tiles[best]
