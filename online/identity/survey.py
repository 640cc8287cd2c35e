"""The runs that look for newcomers: the whole frame, and the strip of it where people are small."""

import numpy as np

from ..geometry import sizes
from ..types import DetectionRequest, DetectorTraits, Frame
from .table import TrackTable

_ROWS = 16
_AREAS = np.array([0.5, 1, 2, 3])
"""The sizes of the input. Each shape is compiled when first used, so there are few."""


class Survey:
    def __init__(self, table: TrackTable) -> None:
        self._table, self._params = table, table.params.survey
        self._time = self._probed = 0.0
        self._small = np.zeros(_ROWS)
        """How many small people have lately been in each strip of the picture."""
        self._small_height = 0.0

    def whole(self, frame: Frame, people: np.ndarray, detector: DetectorTraits) -> DetectionRequest:
        """A run on the whole frame. `people` are the rows of the tracks that are in view."""
        if not detector.max_crops:
            return DetectionRequest(frame.index)
        params, history = self._params, self._table.history
        boxes = self._table.filter.boxes[people]
        heights = sizes(boxes)[:, 1] * detector.side / np.sqrt(history.size.prod())
        self._note_small(boxes[heights < params.small], heights[heights < params.small])
        wanted = (params.height / heights.min()) ** 2 if len(heights) else 1.0
        if history.time - self._probed >= params.probe_interval:
            self._probed, wanted = history.time, 2.0  # for people too small to have been found
        elif not detector.ahead:  # which leaves no time for strips
            wanted = min(wanted, 1)
        return DetectionRequest(frame.index, area=self._area(wanted, 1, frame, detector))

    def strip(self, frame: Frame, detector: DetectorTraits) -> DetectionRequest | None:
        """A run on the rows in which small people have lately been, at a scale that suits them."""
        params, small = self._params, self._small
        rows = np.flatnonzero(small > params.min_share * max(small.max(), params.min_small))
        if not len(rows):
            return None
        top, bottom = max(rows[0] - 1, 0) / _ROWS, min(rows[-1] + 2, _ROWS) / _ROWS
        area = self._area((params.height / self._small_height) ** 2, bottom - top, frame, detector)
        region = 0.0, float(top * frame.height), float(frame.width), float(bottom * frame.height)
        return DetectionRequest(frame.index, region, area=area)

    def _area(self, zoom: float, share: float, frame: Frame, detector: DetectorTraits) -> float:
        zoom = min(
            zoom, self._params.max_upsampling * frame.width * frame.height / detector.side**2
        )
        return float(_AREAS[np.abs(np.log(_AREAS / (zoom * share))).argmin()])

    def _note_small(self, boxes: np.ndarray, heights: np.ndarray) -> None:
        history = self._table.history
        gain = -np.expm1((self._time - history.time) / self._params.memory)
        middles = (np.arange(_ROWS) + 0.5) / _ROWS * history.size[1]
        reach = history.size[1] / _ROWS / 2
        counts = ((boxes[:, 1:2] - reach < middles) & (middles < boxes[:, 3:] + reach)).sum(0)
        self._small, self._time = (
            np.maximum(self._small + gain * (counts - self._small), counts),
            history.time,
        )
        if len(heights):
            self._small_height = float(np.median(heights))
