"""When and where the detector is worth running, if the tracker is left to choose."""

import cv2
import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import centres, covered, sizes
from ..steering.clusters import BUSY
from ..trajectories.seeding import changed_tiles
from .table import TrackTable

IDLE_INTERVAL, RESTLESS_INTERVAL = 60.0, 1.8
"""Seconds between looks at an empty scene: while it is as last seen, and once it differs."""
RELIT = 0.03
"""The relative change of brightness that may have brought someone into view."""
CALM_INTERVAL = 0.8
"""The most seconds between looks at the whole frame while someone is in it."""
SHORTEST_INTERVAL = 0.19
RATE = (1.7, 4.5)
"""The most looks a second in the long run, for a few people and for a crowd."""
CROWD = (10, 30)
BURST = 3.0
LOST = 0.3
"""The uncertainty of a box, in its own sizes, at which it alone calls for a look."""
SMALL = 0.2
"""People under this share of the side of a square with the picture's area gain from a tile."""
TILE_INTERVAL = 0.2
TILE = 0.55
_TILES = np.array(
    [
        [x, y, x + TILE, y + TILE]
        for x in np.linspace(0, 1 - TILE, 4)
        for y in np.linspace(0, 1 - TILE, 4)
    ]
)
_GRID = 12
_BOREDOM_TIME = 30.0


class Attention:
    def __init__(self) -> None:
        self._asked = self._asked_whole = self._asked_tile = -np.inf
        self._credit, self._rate = BURST, RATE[0]
        self._stirring = np.empty((0, 4))
        """Unexplained motion that the detector has not seen, as fractions of the picture."""
        self._boredom = np.zeros((_GRID, _GRID))
        """How often motion in each place has lately called for a look: branches, traffic, rain."""
        self._last_seen: ImagePyramid | None = None
        """The picture that the detector last saw whole."""
        self._time = 0.0

    def notice(self, movers: np.ndarray, picture: ImagePyramid, time: float) -> None:
        """Take in the boxes of unexplained motion."""
        if len(movers):
            self._stirring = movers / np.tile([picture.width, picture.height], 2)
        self._credit = min(self._credit + self._rate * (time - self._time), BURST)
        self._boredom *= np.exp((self._time - time) / _BOREDOM_TIME)
        self._time = time

    def restart(self) -> None:
        """Look at once: the scene is new."""
        self._asked_whole, self._last_seen = -np.inf, None

    def next_view(self, table: TrackTable, picture: ImagePyramid) -> np.ndarray | None:
        """The box to look at now, as fractions of the picture, or None."""
        time = self._time
        if time - self._asked < SHORTEST_INTERVAL:
            return None
        rows = table.rows[(table.score[table.rows] > 0.15) & (table.hits[table.rows] > 0)]
        boxes = table.filter.boxes[rows] / np.tile([picture.width, picture.height], 2)
        self._rate = float(np.interp(len(rows), CROWD, RATE))
        cells = tuple(np.clip(centres(self._stirring) * _GRID, 0, _GRID - 1).astype(int).T)
        novelty = 1 / (1 + self._boredom[cells]) ** 2
        # A doubtful track is one that is drifting, hidden, or seen too seldom to be believed.
        doubt = (table.filter.uncertainty(rows) / LOST) ** 2 + (table.hits[rows] < 1.5) * 0.5
        doubt *= table.unhidden[rows] * np.minimum(2 * table.score[rows], 1)
        waited = time - self._asked_whole
        patience = CALM_INTERVAL if len(rows) else IDLE_INTERVAL
        if RESTLESS_INTERVAL <= waited < patience and (len(novelty) or self._differs(picture)):
            patience = RESTLESS_INTERVAL
        urgency = 4 * novelty.max(initial=0) + np.sqrt((doubt**2).sum())

        view = None
        if waited >= patience:
            view = np.array([0.0, 0, 1, 1])
        elif self._credit >= 1:
            view = self._tile(table, rows, boxes, novelty, picture)
            if view is None and urgency * waited >= 0.5:
                view = np.array([0.0, 0, 1, 1])
        if view is not None:
            if sizes(view).min() == 1:
                self._asked_whole, self._last_seen = time, picture.to_keep()
            self._asked, self._credit = time, max(self._credit - 1, 0)
            self._boredom[cells] += 0.5
            self._stirring = self._stirring[:0]
        return view

    def _differs(self, picture: ImagePyramid) -> bool:
        """Successive frames would not show a dawn, or someone who edges in."""
        seen = self._last_seen
        if seen is None:
            return True
        then, now = (cv2.mean(each.levels[-1])[0] for each in (seen, picture))
        relit = abs(now - then) > RELIT * then + 0.5
        return relit or bool((changed_tiles(seen, picture, np.eye(2, 3)) > BUSY).any())

    def _tile(
        self,
        table: TrackTable,
        rows: np.ndarray,
        boxes: np.ndarray,
        novelty: np.ndarray,
        picture: ImagePyramid,
    ) -> np.ndarray | None:
        """The tile with the most small people not lately zoomed on, if it is worth a run."""
        if self._time - self._asked_tile < TILE_INTERVAL:
            return None
        small = SMALL * np.sqrt(picture.width / picture.height)
        faint = 1 / (1 + np.exp(table.quality[rows] - 2))
        need = (sizes(boxes)[:, 1] < small) * faint * np.minimum(self._time - table.zoomed[rows], 2)
        need = np.append(need, novelty * (sizes(self._stirring)[:, 1] < small / 3) * 1.5)
        inside = covered(np.concatenate([boxes, self._stirring]), _TILES) > 0.95
        gains = need @ inside
        best = int(gains.argmax())
        if gains[best] < 1.2:
            return None
        table.zoomed[rows[inside[: len(rows), best]]] = self._asked_tile = self._time
        return _TILES[best]
