"""Who the pose network looks at next, and through which crop."""

from dataclasses import dataclass

import numpy as np

from ..scene import Figure, Scene
from ..types import PoseRequest
from .table import RING, PoseTable

_LONGEST_WAIT = 0.9
"""Seconds between runs on someone who does not move."""
_TOLERATED_DRIFT = 0.75
"""The likely error of the worst joint, in torso heights, that calls for a run by itself."""
_USUAL_RATE = 5.0
_USUAL_GAP = 5
"""Movement alone calls for a run on one frame in so many at most, however low the frame rate."""
_SHORTEST_PERSON = 24.0
"""In source pixels. The network finds nobody who is smaller."""
_BOX_MARGIN = 1.35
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
    tumbling: bool = False
    """Whether the person's box has been too wide for someone upright since they were last found."""
    reach: float = 0.0
    """The radius of the network's own circle round the hips, in torso heights."""


class PoseScheduler:
    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._tracks: dict[int, _Schedule] = {}

    def answered(self, track: int, success: bool, reach: float) -> None:
        schedule = self._tracks.setdefault(track, _Schedule())
        schedule.failures = 0 if success else schedule.failures + 1
        schedule.tumbling &= not success
        schedule.reach = reach if success else 0.0

    def failures(self, track: int) -> int:
        return self._tracks.get(track, _Schedule()).failures

    def forget_others(self, table: PoseTable) -> None:
        for track in self._tracks.keys() - table.rows.keys():
            del self._tracks[track]

    def requests(
        self, scene: Scene, table: PoseTable, tick: int, limit: int | None
    ) -> list[PoseRequest]:
        """The most urgent first. What is returned counts as issued."""
        time, due = scene.frame.time, []
        drifts = table.records["drift"][:, tick % RING].copy()
        soonest = 1 / self._rate - 1e-6 if self._rate else 1e-9
        for figure in scene.figures:
            row = table.rows.get(figure.id)
            if row is None:
                continue
            schedule = self._tracks.setdefault(figure.id, _Schedule())
            schedule.tumbling |= _is_wide(figure, scene)
            if time - schedule.asked >= soonest and _worth_a_look(figure, scene):
                urgency = self._urgency(figure, schedule, time, tick, drifts[row])
                if urgency >= 1 or not self._rate:
                    due.append((urgency, figure, schedule, row))
        due.sort(key=lambda entry: -entry[0])
        requests = []
        for _, figure, schedule, row in due[:limit]:
            schedule.asked, schedule.tick, schedule.drift = time, tick, drifts[row]
            centre, size, angle = _crop(table.records[row], figure, schedule, tick)
            centre, size = centre / scene.picture.scale, size / scene.picture.scale
            place = centre.real, centre.imag
            requests.append(PoseRequest(scene.frame.index, figure.id, place, size, angle))
        return requests

    def _urgency(
        self, figure: Figure, schedule: _Schedule, time: float, tick: int, drift: np.ndarray
    ) -> float:
        """1 when a run is due."""
        waited = min(time - schedule.asked, 100.0)
        moved = figure.visibility * float((drift - schedule.drift).max()) / _TOLERATED_DRIFT
        need = max(waited / _LONGEST_WAIT, min(moved, (tick - schedule.tick) / _USUAL_GAP))
        if schedule.tumbling and 0 < schedule.failures <= len(_RETRY_ANGLES):
            need = max(need, waited * _USUAL_RATE + 1e-3)
        elif schedule.failures == 1:
            need = max(need, 2 * waited / _LONGEST_WAIT)
        elif schedule.failures > len(_RETRY_ANGLES):
            need = waited / _LONGEST_WAIT / 2
        eagerness = max(self._rate / _USUAL_RATE, 1)
        return eagerness * (need + figure.doubt * waited * _USUAL_RATE)


def _worth_a_look(figure: Figure, scene: Scene) -> bool:
    left, top, right, bottom = figure.box
    in_view = right > 0 and bottom > 0 and left < scene.picture.width and top < scene.picture.height
    large = max(right - left, bottom - top) >= _SHORTEST_PERSON * scene.picture.scale
    hidden = figure.visibility < 0.15 and not figure.doubt
    return in_view and large and not hidden and (figure.reported or figure.doubt > 0)


def _is_wide(figure: Figure, scene: Scene) -> bool:
    """Too wide for someone upright, and not because the frame or a neighbour hides their legs."""
    left, top, right, bottom = figure.box
    whole = figure.visibility > 0.8 and bottom < 0.98 * scene.picture.height
    return whole and right - left > 0.75 * (bottom - top)


def _crop(
    person: np.void, figure: Figure, schedule: _Schedule, tick: int
) -> tuple[complex, float, float]:
    """Centred on the hips and turned upright, as the network was trained; else from the box."""
    left, top, right, bottom = figure.box
    middle, side = complex(left + right, top + bottom) / 2, max(right - left, bottom - top)
    joints = person["estimate"][tick % RING]
    hips, neck = complex(joints[11:13].mean()), complex(joints[5:7].mean())
    size = 2.5 * schedule.reach * float(person["torso"])
    inside = left <= (hips + neck).real / 2 <= right and top <= (hips + neck).imag / 2 <= bottom
    if person["newest"] >= 0 and inside and 0.9 * side < size < 4 * side:
        if right - left < 0.55 * (bottom - top):  # or a crop that has taken in two people grows
            size = min(size, 1.15 * _BOX_MARGIN * side)
        return hips, size, float(np.angle((neck - hips) * 1j))
    tries = schedule.failures if schedule.tumbling else 0
    return middle, _BOX_MARGIN * side, _RETRY_ANGLES[tries % len(_RETRY_ANGLES)]
