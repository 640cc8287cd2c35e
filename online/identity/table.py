"""Everything that is known about each track, as arrays with one row per track."""

import numpy as np

from ..steering.detectlets import CAPACITY, Detectlets
from ..steering.shapes import COLUMNS, ROWS
from .appearance import BANDS, BINS
from .boxes import BoxFilter

LEAST_CONFIDENCE = 0.17
IN_VIEW = 0.8
"""A detectlet steers while this much of what was detected is visible.

One that has since been hidden would hold on to the points of its occluder.
"""


class TrackTable:
    def __init__(self) -> None:
        self.rows = np.empty(0, np.intp)
        """The rows in use, nearest first."""
        self.ids = np.zeros(CAPACITY, np.int64)
        self.labels = np.full(CAPACITY, "", object)
        self.filter = BoxFilter()
        self.shapes = np.zeros((CAPACITY, ROWS, COLUMNS), np.float32)
        self.looks = np.zeros((CAPACITY, BANDS, BINS), np.float32)
        """Colour histograms, each band scaled by how much of it has been seen."""
        self.usual_unlikeness = np.zeros(CAPACITY)
        """How far linked detections tend to be from `looks`."""
        self.born = np.zeros(CAPACITY)
        self.detected = np.zeros(CAPACITY)
        """The time of the frame of the last linked detection."""
        self.looked = np.zeros(CAPACITY)
        """When the detector last looked at this place; `zoomed`, through a tile."""
        self.zoomed = np.zeros(CAPACITY)
        self.verified = np.zeros(CAPACITY)
        """When the pose network last found this person."""
        self.contested = np.zeros(CAPACITY)
        """The running share of its links that did not pass the double threshold."""
        self.hits = np.zeros(CAPACITY)
        """Linked detections, each weighted by how independent it was of the one before.

        0 marks a candidate, which only motion has suggested.
        """
        self.quality = np.zeros(CAPACITY)
        """The running mean of their log-odds."""
        self.last_odds = np.zeros(CAPACITY)
        self.misses = np.zeros(CAPACITY)
        """Looks since then that should have found the figure, weighted in the same way."""
        self.missing = np.zeros(CAPACITY, bool)
        """Whether the last look at this place found nothing."""
        self.coasted = np.zeros(CAPACITY)
        """Seconds since the last detection in which no cluster carried the box."""
        self.support = np.zeros(CAPACITY)
        """The running mean of the filter's support."""
        self.presence = np.zeros(CAPACITY)
        """From -1 to 1: what the pose network has lately made of the box."""
        self.lead = np.zeros(CAPACITY)
        """How many more trajectories of others ended on this figure than the reverse, lately."""
        self.unhidden = np.zeros(CAPACITY)
        self.shown = np.zeros(CAPACITY)
        """What `unhidden` was at the last detection."""
        self.score = np.zeros(CAPACITY)
        """The probability that the box is on a real object."""
        self.corrected = np.zeros(CAPACITY, bool)
        self.reported = np.zeros(CAPACITY, bool)
        self.announced = np.zeros(CAPACITY, bool)
        self.next_id = 1

    def add(self, count: int) -> np.ndarray:
        """Blank rows with new ids: as many as there is room for."""
        rows = np.flatnonzero(self.ids == 0)[:count]
        for column in vars(self).values():
            if (
                isinstance(column, np.ndarray)
                and len(column) == CAPACITY
                and column is not self.rows
            ):
                column[rows] = 0
        self.ids[rows] = self.next_id + np.arange(len(rows))
        self.next_id += len(rows)
        self.rows = np.concatenate([self.rows, rows])
        return rows

    def remove(self, rows: np.ndarray) -> None:
        self.ids[rows] = 0
        self.rows = self.rows[self.ids[self.rows] > 0]

    def forget_looks(self) -> None:
        self.looks[self.rows] = self.usual_unlikeness[self.rows] = 0

    def row_of(self, track: int) -> int | None:
        rows = np.flatnonzero(self.ids == track)
        return int(rows[0]) if len(rows) else None

    def detectlets(self, claiming: np.ndarray) -> Detectlets:
        """The view that the cut takes, of the rows that `claiming` marks."""
        boxes = self.filter
        variances = boxes.velocity_variances()
        confidences = np.minimum(LEAST_CONFIDENCE + self.score, 1)
        return Detectlets(
            self.rows[claiming[self.rows]], self.ids, boxes.boxes, boxes.velocities, variances,
            self.shapes, confidences, self.corrected,
            (self.score > 0.5) & (self.unhidden > IN_VIEW * np.where(self.missing, 1, self.shown)),
        )  # fmt: skip
