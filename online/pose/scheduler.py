"""Who the pose network looks at next, and through which crop."""

from dataclasses import dataclass

import numpy as np

from ..params.pose import PoseSchedulerParams
from ..scene import Figure, Scene
from ..types import PoseRequest
from .table import RING, PoseTable

_RETRY_ANGLES = (0.0, np.pi, np.pi / 2, -np.pi / 2)
"""The network finds only those who are roughly upright in their crop."""


@dataclass(slots=True)
class _Schedule:
    asked: float = -np.inf
    """When the last request was made."""
    tick: int = 0
    drift: np.ndarray | float = 0.0
    """The person's drift then."""
    failures: int = 0
    """Runs in a row that found nobody, or somebody else."""
    lying: bool = False
    """Whether the person's box has been too wide for someone upright since they were last found."""
    reach: float = 0.0
    """The radius of the network's own circle round the hips, in torso heights."""


class PoseScheduler:
    def __init__(self, rate: float, params: PoseSchedulerParams) -> None:
        self._rate, self._params = rate, params
        self._speed_up = max(rate / params.usual_rate, 1)
        self._credit, self._credited = 0.0, -np.inf
        self._tracks: dict[int, _Schedule] = {}

    def answered(self, track: int, success: bool, reach: float) -> None:
        schedule = self._tracks.setdefault(track, _Schedule())
        schedule.failures = 0 if success else schedule.failures + 1
        schedule.lying &= not success
        schedule.reach = reach if success else 0.0

    def failures(self, track: int) -> int:
        return self._tracks.get(track, _Schedule()).failures

    def forget_others(self, table: PoseTable) -> None:
        for track in self._tracks.keys() - table.rows.keys():
            del self._tracks[track]

    def requests(self, scene: Scene, table: PoseTable, limit: int | None) -> list[PoseRequest]:
        """The most urgent first. What is returned counts as issued."""
        time, due, params = scene.frame.time, [], self._params
        tick = scene.history.tick
        drifts = table.records["drift"][:, tick % RING].copy()
        soonest = 1 / self._rate - 1e-6 if self._rate else 1e-9
        for figure in scene.figures:
            row = table.rows.get(figure.id)
            if row is None:
                continue
            schedule = self._tracks.setdefault(figure.id, _Schedule())
            schedule.lying |= _is_wide(figure, scene, params)
            if time - schedule.asked >= soonest and _is_eligible(figure, scene, params):
                urgency = self._urgency(figure, schedule, scene, drifts[row])
                if urgency >= 1 or not self._rate:
                    due.append((urgency, figure, schedule, row))
        due.sort(key=lambda entry: -entry[0])
        requests = []
        for _, figure, schedule, row in due[: self._afforded(time)][:limit]:
            schedule.asked, schedule.tick, schedule.drift = time, tick, drifts[row]
            centre, size, angle = _crop(table.records[row], figure, schedule, tick, params)
            centre, size = centre / scene.picture.scale, size / scene.picture.scale
            place = centre.real, centre.imag
            requests.append(PoseRequest(scene.frame.index, figure.id, place, size, angle))
        self._credit -= len(requests)
        return requests

    def _afforded(self, time: float) -> int | None:
        """How many runs the camera's budget allows now: a token bucket. A rate of 0 has none."""
        budget = self._params.budget * self._speed_up
        earned, self._credited = budget * (time - self._credited), time
        self._credit = min(self._credit + earned, max(budget * self._params.burst, 1))
        return int(self._credit) if self._rate else None

    def _urgency(
        self, figure: Figure, schedule: _Schedule, scene: Scene, drift: np.ndarray
    ) -> float:
        """1 when a run is due."""
        tick, params, (left, top, right, bottom) = scene.history.tick, self._params, figure.box
        waited = min(scene.frame.time - schedule.asked, 100.0)
        moved = figure.visibility * float((drift - schedule.drift).max()) / params.max_drift
        need = max(waited / params.max_wait, min(moved, (tick - schedule.tick) / params.min_gap))
        if schedule.lying and 0 < schedule.failures <= len(_RETRY_ANGLES):
            need = max(need, waited * params.usual_rate + 1e-3)
        elif schedule.failures == 1:
            need = max(need, 2 * waited / params.max_wait)
        elif schedule.failures > len(_RETRY_ANGLES):
            need = waited / params.max_wait / 2
        size = max(right - left, bottom - top) / scene.picture.scale
        need *= min(max(size / params.full_size, 1 / params.max_slowdown), 1)
        return self._speed_up * (need + figure.doubt * waited * params.usual_rate)


def _is_eligible(figure: Figure, scene: Scene, params: PoseSchedulerParams) -> bool:
    left, top, right, bottom = figure.box
    in_view = right > 0 and bottom > 0 and left < scene.picture.width and top < scene.picture.height
    large = max(right - left, bottom - top) >= params.min_size * scene.picture.scale
    hidden = figure.visibility < params.min_visibility and not figure.doubt
    return in_view and large and not hidden and (figure.reported or figure.doubt > 0)


def _is_wide(figure: Figure, scene: Scene, params: PoseSchedulerParams) -> bool:
    """Too wide for someone upright, and not because the frame or a neighbour hides their legs."""
    left, top, right, bottom = figure.box
    whole = figure.visibility > params.whole_visibility and bottom < 0.98 * scene.picture.height
    return whole and right - left > params.aspects[1] * (bottom - top)


def _crop(
    person: np.void, figure: Figure, schedule: _Schedule, tick: int, params: PoseSchedulerParams
) -> tuple[complex, float, float]:
    """Centred on the hips and turned upright, as the network was trained; else from the box."""
    left, top, right, bottom = figure.box
    middle, side = complex(left + right, top + bottom) / 2, max(right - left, bottom - top)
    joints = person["estimate"][tick % RING]
    hips, neck = complex(joints[11:13].mean()), complex(joints[5:7].mean())
    size = params.anchor_margin * schedule.reach * float(person["torso"])
    inside = left <= (hips + neck).real / 2 <= right and top <= (hips + neck).imag / 2 <= bottom
    low, high = params.crop_range
    if person["newest"] >= 0 and inside and low * side < size < high * side:
        if right - left < params.aspects[0] * (bottom - top):
            size = min(size, params.max_upright_crop * params.crop_margin * side)
        return hips, size, float(np.angle((neck - hips) * 1j))
    tries = schedule.failures if schedule.lying else 0
    return middle, params.crop_margin * side, _RETRY_ANGLES[tries % len(_RETRY_ANGLES)]
