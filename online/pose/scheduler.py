"""Who the pose network looks at next. A camera's runs go where they remove most error."""

from dataclasses import dataclass

import numpy as np

from ..params import Params
from ..scene import Figure, Scene
from ..types import PoseRequest
from .crops import choose_crop
from .table import RING, PoseTable


@dataclass(slots=True)
class _Schedule:
    asked: float = -np.inf
    """When the last request was made."""
    drift: np.ndarray | float = 0.0
    """The person's drift then."""
    failures: int = 0
    """Runs in a row that found nobody, or somebody else."""
    reach: float = 0.0
    """The radius of the network's own circle round the hips, in torso heights."""


class PoseScheduler:
    def __init__(self, rate: float | None, params: Params) -> None:
        """`rate` is the most runs a second on one person; 0 is every frame, with no budget."""
        self._rate, self._params, self._crops = rate, params.pose_scheduler, params.crops
        self._speed_up = max((rate or 0) / self._params.usual_rate, 1)
        self._tracks: dict[int, _Schedule] = {}
        self._credit, self._credited = 0.0, -np.inf

    def answered(self, track: int, success: bool, reach: float) -> None:
        schedule = self._tracks.setdefault(track, _Schedule())
        schedule.failures = 0 if success else schedule.failures + 1
        schedule.reach = reach if success else 0.0

    def forget_others(self, table: PoseTable) -> None:
        for track in self._tracks.keys() - table.rows.keys():
            del self._tracks[track]

    def requests(self, scene: Scene, table: PoseTable, limit: int | None) -> list[PoseRequest]:
        """The most urgent first. What is returned counts as issued."""
        time, at, due = scene.frame.time, scene.history.tick % RING, []
        soonest = 1 / self._rate - 1e-6 if self._rate else 1e-9
        figures = [f for f in scene.figures if f.id in table.rows and self._is_eligible(f, scene)]
        weights = [self._weight(figure, scene) for figure in figures]
        crowd = max(sum(weights), 1)
        for figure, weight in zip(figures, weights, strict=True):
            person = table.records[table.rows[figure.id]]
            schedule = self._tracks.setdefault(figure.id, _Schedule())
            if time - schedule.asked >= soonest:
                urgency = self._urgency(scene, figure, schedule, person, weight / crowd)
                if urgency >= 1 or self._rate == 0:
                    due.append((urgency, figure, schedule, person))
        due.sort(key=lambda entry: -entry[0])
        requests = []
        for _, figure, schedule, person in due[: self._afforded(time)][:limit]:
            schedule.asked, schedule.drift = time, person["drift"][at].copy()
            crop = choose_crop(
                scene, figure, person, schedule.reach, schedule.failures, self._crops
            )
            requests.append(crop)
        self._credit -= len(requests)
        return requests

    def _afforded(self, time: float) -> int | None:
        """How many runs the camera's budget allows now: a token bucket."""
        budget = self._params.budget * self._speed_up
        earned, self._credited = budget * (time - self._credited), time
        self._credit = min(self._credit + earned, max(budget * self._params.burst, 1))
        return None if self._rate == 0 else int(self._credit)

    def _weight(self, figure: Figure, scene: Scene) -> float:
        """From 0 to 1: how much an error in this person's pose shows."""
        left, top, right, bottom = figure.box
        size = max(right - left, bottom - top) / scene.picture.scale
        return figure.visibility * min(size / self._params.full_size, 1) ** self._params.size_power

    def _urgency(
        self, scene: Scene, figure: Figure, schedule: _Schedule, person: np.void, weight: float
    ) -> float:
        """1 when a run is due."""
        waited, params = min(scene.frame.time - schedule.asked, 100.0), self._params
        error = float((person["drift"][scene.history.tick % RING] - schedule.drift).max())
        if person["newest"] < 0 or schedule.failures:
            error = max(error, params.lost_drift * waited)
        error /= max(schedule.failures / params.patience, 1) ** 2
        need = max(weight * error / params.max_drift, waited / params.max_wait)
        return self._speed_up * (need + figure.doubt * waited * params.usual_rate)

    def _is_eligible(self, figure: Figure, scene: Scene) -> bool:
        (left, top, right, bottom), picture = figure.box, scene.picture
        in_view = right > 0 and bottom > 0 and left < picture.width and top < picture.height
        large = max(right - left, bottom - top) >= self._params.min_size * picture.scale
        visible = figure.reported and figure.visibility >= self._params.min_visibility
        return in_view and large and (visible or figure.doubt > 0)
