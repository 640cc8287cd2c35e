"""The pose network as a local re-detector, a verifier and a source of figure and ground."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..geometry import centres, iou, sizes
from ..params import Params
from ..probe import Features, Subject
from ..scene import Silhouette
from ..steering.detectlets import FigureLabel
from ..steering.shapes import COLUMNS, PERSON, ROWS
from ..types import Box, PoseObservation
from ..variants import Variant
from .appearance import describe
from .logistic import LogisticModels, probability
from .matching import placement
from .table import TrackTable

_TORSO = [5, 6, 12, 11]
_MIN_PIXELS = 8


@dataclass(frozen=True, slots=True)
class _Seen:
    pixels: np.ndarray
    to_picture: np.ndarray
    box: np.ndarray
    frame: int
    time: float


class PoseVerifier:
    def __init__(self, table: TrackTable, models: LogisticModels, variant: Variant) -> None:
        self._table, self._models, self._variant = table, models, variant
        self._params = table.params.verification
        self._seen: dict[int, _Seen] = {}

    def verify(self, observation: PoseObservation) -> tuple[bool, FigureLabel | None]:
        """Take in a run. Say whether it found the track's own person, and where their figure is."""
        table, history, params = self._table, self._table.history, self._params
        request = observation.request
        row, tick = table.row_of(request.track), history.tick_of(request.frame)
        if row is None or tick is None or tick < table.smoother.unsettled[row]:
            return observation.presence >= params.present, None  # there is no box to judge by
        rows, to_picture = np.array([row]), request.to_frame() * history.scale
        found, trust = _box_of(observation, to_picture, history.scale, table.params), 0.0
        if found is not None:
            box = table.smoother.boxes_at(rows, tick)
            noise = (sizes(found).max() * np.array([params.edge_noise])) ** 2
            picture = history.picture_at(tick) if self._variant.appearance else None
            alone = np.zeros((1, 1), bool)
            colours = describe(picture, found, PERSON[None], alone, table.params.appearance)
            features = placement(box, table.filter.edge_variances(rows), found, noise)
            features |= self._features(observation, rows, tick, found, colours)
            subject = Subject(request.frame, found, history, table.ids[rows])
            trust = float(probability(self._models.logits("pose", features, subject))[0])
        gain = params.presence_gain
        if trust < params.accept:
            # The network also misses real people who are small or partly hidden.
            clear = float(np.interp(request.size, params.clear_crop, (params.small_miss, 1)))
            gain *= table.depth.visible[row] * clear
        table.pose.judge(row, 2 * trust - 1, gain)
        if found is None or trust < params.accept:
            return False, None
        change = table.filter.correct(rows, found - box, noise / trust**4)
        table.smoother.correct(rows, change)
        candidate = table.seen.hits[row] == 0
        if candidate:
            table.appearance.start(rows, colours)
        if candidate or np.abs(change).max() > params.moved * sizes(box).min():
            table.filter.mark_corrected(rows)
        if observation.silhouette is None:
            return True, None
        time = history.time_of(tick)
        table.pose.verify(row, time)
        self._seen[row] = _Seen(
            observation.silhouette, to_picture, (box + change)[0], request.frame, time
        )
        aware = self._variant.figure_aware
        return True, self._learn_figure(observation, row, tick) if aware else None

    def _features(
        self,
        observation: PoseObservation,
        rows: np.ndarray,
        tick: int,
        found: np.ndarray,
        colours: np.ndarray,
    ) -> Features:
        """Whether the person that the network found is the track's."""
        table, past = self._table, self._table.smoother
        others = table.rows[table.scores.reported[table.rows] & (table.rows != rows[0])]
        overlap = iou(found, past.boxes_at(rows, tick))[0]
        rival = iou(found, past.boxes_at(others, tick)).max(1, initial=0)
        presence = -np.log([1.001 - observation.presence])
        return {
            "presence": presence,
            "only_witness": presence * (table.seen.hits[rows] == 0),
            "joints": observation.keypoints[None, 5:, 2].mean(1),
            "overlap": overlap,
            "rival": rival,
            "outdone": np.maximum(rival - overlap, 0),
            "distance": table.appearance.distances(colours, rows)[0],
            "hidden": 1 - table.depth.visible[rows],
            "score": table.scores.score[rows],
            "candidate": table.seen.hits[rows] == 0,
        }

    def _learn_figure(self, observation: PoseObservation, row: int, tick: int) -> FigureLabel:
        seen, params = self._seen[row], self._params
        to_pixels = cv2.invertAffineTransform(seen.to_picture) * len(seen.pixels)
        torso = observation.keypoints[_TORSO, :2] * self._table.history.scale
        figure = seen.pixels.copy()
        cv2.fillConvexPoly(
            figure, (torso @ to_pixels[:, :2].T + to_pixels[:, 2]).astype(np.int32), 255
        )

        cell = sizes(seen.box) / (COLUMNS, ROWS)
        corner = to_pixels @ (*(seen.box[:2] + cell / 2), 1) - 0.5
        shape = cv2.warpAffine(
            figure, np.column_stack([to_pixels[:, :2] * cell, corner]), (COLUMNS, ROWS),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        )  # fmt: skip
        own, usual = params.shape_mix
        self._table.pose.reshape(row, own / 255 * shape + usual * PERSON, params.shape_gain)
        ground = cv2.dilate(figure, np.ones((3, 3), np.uint8)) < params.sides[0]
        return FigureLabel(row, tick, (figure > params.sides[1]).view(np.int8) - ground, to_pixels)

    def silhouette(self, row: int, box: Box) -> Silhouette | None:
        seen = self._seen.get(row)
        if seen is None or seen.time != self._table.pose.verified[row]:
            return None
        (x1, y1, x2, y2), age = seen.box.tolist(), self._table.history.time - seen.time
        shift = (box[0] + box[2] - x1 - x2) / 2, (box[1] + box[3] - y1 - y2) / 2
        return Silhouette(seen.pixels, shift, age, seen.frame, seen.to_picture)

    def forget(self) -> None:
        self._seen.clear()


def _box_of(
    observation: PoseObservation, to_picture: np.ndarray, scale: float, params: Params
) -> np.ndarray | None:
    """The (1, 4) box that a detector would have put round the person, if there is one."""
    if (
        observation.presence < params.verification.present
        or not np.isfinite(observation.keypoints).all()
    ):
        return None
    points = joints = observation.keypoints[:, :2].T * scale
    if observation.silhouette is not None:
        rows, columns = np.nonzero(observation.silhouette > 127)
        if len(rows) < _MIN_PIXELS:
            return None
        cells = (np.stack([columns, rows]) + 0.5) / len(observation.silhouette)
        points = np.concatenate([to_picture[:, :2] @ cells + to_picture[:, 2:], joints], 1)
    box = np.concatenate([points.min(1), points.max(1)])
    (width, height), middle = sizes(box), (centres(box)[0] + joints[0, _TORSO].mean()) / 2
    if width < params.measurement.max_aspect * height:
        half = (width + params.measurement.aspect * height) / 4
        box[0], box[2] = middle - half, middle + half
    return box[None] if min(width, height) > 2 else None
