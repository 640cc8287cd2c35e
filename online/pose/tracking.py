"""Poses for a tracker's figures: on every frame at once, and again with hindsight."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..scene import Scene
from ..settings import Settings
from ..types import MAX_FRAME_SIDE, Pose, PoseObservation, PoseRequest
from .estimates import NOW, THEN, begin_frame, estimate, find_covered, follow_chosen
from .hypotheses import HypothesisBuilder
from .model import chosen_parts
from .mrf.selection import choose
from .propagation import propagate
from .scheduler import PoseScheduler
from .skeleton import LIMBS
from .snapshots import Snapshot, take_snapshot
from .table import PROPOSAL, RING, PoseTable

_MAX_PAST_FRAMES = 8192


@dataclass(frozen=True, slots=True)
class _Past:
    tick: int
    time: float
    poses: dict[int, Pose]


class PoseTracker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        params, parts = settings.params, chosen_parts(settings.pose_parts)
        self._params, self._parts = params, parts
        if not parts.articulated_flow:
            self._params = params.changed({"limb_search.slipping": np.inf})
        self._dense = parts.dense_flow and _load("limbs.dense").extend_points
        self._finder = parts.pose_from_flow and _load("limbs.proposals").LimbFinder(params)
        self._pruner = parts.segmentability and _load("mrf.segmentability").discard_unlikely
        rate = settings.pose_rate
        self._max_age = params.hypotheses.max_age + (1 / rate if rate else 0.0)
        self._past: dict[int, _Past] = {}
        """By frame index, until the frame has left the window."""
        self._tick = -1
        self._times, self._indices = np.zeros(RING), np.zeros(RING, np.int64)
        self.reset()

    def reset(self) -> None:
        """Forget everyone, as after a cut. Earlier frames can still be settled."""
        self._table = PoseTable()
        self._snapshots: dict[int, Snapshot] = {}
        self._scheduler = PoseScheduler(self._settings.pose_rate, self._params.pose_scheduler)

    def update(
        self, scene: Scene, observations: Iterable[PoseObservation], unsettled: int | None = None
    ) -> dict[int, Pose]:
        """Take in the next frame, and observations of it or of recent ones. Poses are by id.

        Poses wait to be settled from the frame with the index `unsettled` on.
        """
        if scene.previous is None:
            self.reset()
        self._tick = tick = self._tick + 1
        time, params = scene.frame.time, self._params
        seconds = scene.trajectories.elapsed() if tick else 0.0
        self._times[tick % RING], self._indices[tick % RING] = time, scene.frame.index
        poses = self._remember(scene, unsettled or scene.frame.index)

        figures = [figure for figure in scene.figures if figure.label == "person"]
        rows = self._table.keep((figure.id for figure in figures), tick)
        self._scheduler.forget_others(self._table)
        people = self._table.records
        boxes = [(*f.box, *f.velocity, f.state == "occluded") for f in figures]
        jobs = begin_frame(people, rows, np.array(boxes, float).reshape(-1, 7), tick, seconds)
        observations = list(observations)
        if not len(jobs) and not observations:
            self._snapshots.clear()
            follow_chosen(people, rows, tick, seconds, params.joint_filter)
            return {}

        snapshot = self._keep_snapshot(scene)
        lost = self._propagate(scene, jobs, snapshot) if len(jobs) else []
        follow_chosen(people, rows, tick, seconds, params.joint_filter)
        find_covered(
            people, rows, tick, scene.picture.width, scene.picture.height, params.joint_filter
        )

        builder = HypothesisBuilder(people, rows, self._snapshots, self._params, self._parts)
        seen = {self._observe(builder, observation) for observation in observations}
        if self._finder and lost:  # a search takes tens of milliseconds, so limbs take turns
            row, limb = lost[tick % len(lost)]
            seen.add(row if self._finder.propose(scene, builder, row, limb) else None)
        for row in [row for row in seen if row is not None]:
            pruner, torso = None, float(people["torso"][row])
            if self._pruner:
                pruner = partial(self._pruner, scene, torso, params=params.segmentability)
            choose(people[row], tick, self._times, self._params, self._parts, pruner)
            if self._parts.hindsight:
                self._smooth(row, scene.picture.scale)

        hypotheses = people["hypotheses"]
        newest = people["newest"][rows]
        ages = time - hypotheses["time"][rows, newest]
        stale = rows[(newest >= 0) & (ages > self._max_age)]
        people["newest"][stale], hypotheses["used"][stale] = -1, False
        ticks = np.full(len(rows), tick)
        keypoints = estimate(people, rows, ticks, NOW, params.joint_filter, scene.picture.scale)
        known = people["newest"][rows] >= 0
        for figure, points, age, has in zip(figures, keypoints, ages.tolist(), known, strict=True):
            if has:
                poses[figure.id] = Pose(points, age)
        return dict(poses)

    def requests(self, scene: Scene, limit: int | None = None) -> list[PoseRequest]:
        """Who to look at in the frame just updated, the most urgent first."""
        return self._scheduler.requests(scene, self._table, self._tick, limit)

    def settled(self, track_id: int, frame_index: int) -> Pose | None:
        """A pose as later observations have corrected it. Each is handed over once."""
        past = self._past.get(frame_index)
        return past.poses.pop(track_id, None) if past else None

    def merge(self, old_id: int, into_id: int) -> None:
        """Two tracks are one person. The joints that were seen more recently live on."""
        for past in self._past.values():
            if old_id in past.poses:
                pose, other = past.poses.pop(old_id), past.poses.get(into_id)
                past.poses[into_id] = other if other and other.age < pose.age else pose
        rows, people = self._table.rows, self._table.records
        if old_id in rows:
            both = [rows.pop(track) for track in (old_id, into_id) if track in rows]
            hypotheses = people["hypotheses"]
            latest = (hypotheses["tick"][both] + 1) * hypotheses["used"][both]
            rows[into_id] = both[int(latest.max(axis=1).argmax())]
            people["id"][rows[into_id]] = into_id

    def _remember(self, scene: Scene, unsettled: int) -> dict[int, Pose]:
        """Open this frame's entry, and drop those that have been settled long ago."""
        horizon = self._times[(self._tick - 1) % RING] - 2 * self._settings.window
        while self._past:
            index, oldest = next(iter(self._past.items()))
            if (oldest.time >= horizon or index >= unsettled) and len(
                self._past
            ) < _MAX_PAST_FRAMES:
                break
            del self._past[index]
        self._past[scene.frame.index] = past = _Past(self._tick, scene.frame.time, {})
        return past.poses

    def _keep_snapshot(self, scene: Scene) -> Snapshot:
        self._snapshots[self._tick] = snapshot = take_snapshot(scene, self._tick)
        params = self._params.hypotheses
        for tick in list(self._snapshots)[:-2]:
            old = snapshot.time - self._snapshots[tick].time > params.max_delay
            if old or len(self._snapshots) > min(params.max_delay_frames, RING):
                del self._snapshots[tick]
        return snapshot

    def _propagate(
        self, scene: Scene, jobs: np.ndarray, snapshot: Snapshot
    ) -> list[tuple[int, int]]:
        """Extend the joint trajectories, and return the row and limb of each that stays lost."""
        people, before = self._table.records, self._snapshots[self._tick - 1]
        lost = propagate(people, jobs, before, snapshot, self._params, self._parts)
        unfound = []
        for job, limb in np.argwhere(lost) if self._dense or self._finder else ():
            row, k = jobs[job]
            person = people[row]
            if person["chosen"][LIMBS[limb, 2]] == k:
                if self._dense:
                    self._dense(scene, before, snapshot, person, k, limb, self._params.dense_flow)
                if person["hypotheses"][k]["misfit"][limb] > self._params.limb_search.lost:
                    unfound.append((int(row), int(limb)))
        return unfound

    def _observe(self, builder: HypothesisBuilder, observation: PoseObservation) -> int | None:
        """The row that the observation added to, if any."""
        track, past = observation.request.track, self._past.get(observation.request.frame)
        row = self._table.rows.get(track)
        if row is None or past is None:
            return None
        person = self._table.records[row]
        if past.tick < max(person["start_tick"], self._tick - RING + 1):
            return None
        found = observation.presence >= self._params.hypotheses.min_presence and _is_sane(
            observation
        )
        # After a failed run the next is kept, or a pose that slipped onto a neighbour would stay.
        force = person["newest"] < 0 or self._scheduler.failures(track) >= 1
        force = force and not person["hidden"]
        found = found and builder.add(row, observation, past.tick, past.time, force)
        if found and self._finder:
            newest = person["hypotheses"][person["newest"]]
            self._finder.learn(
                newest["path"][past.tick % RING], newest["confidence"], person["torso"]
            )
        reach = 0.0
        if found and observation.anchors is not None:
            scale = self._snapshots[self._tick].picture.scale
            reach = np.linalg.norm(np.diff(observation.anchors, axis=0)) * scale / person["torso"]
        self._scheduler.answered(track, bool(found), float(reach))
        return row if found else None

    def _smooth(self, row: int, scale: float) -> None:
        """Correct the frames that have an observation still on record before them."""
        person = self._table.records[row]
        hypotheses = person["hypotheses"][:PROPOSAL]
        ticks, times = (
            hypotheses["tick"][hypotheses["used"]],
            hypotheses["time"][hypotheses["used"]],
        )
        first = np.sort(ticks)[1] if len(ticks) == PROPOSAL else person["start_tick"]
        span = np.arange(max(first, self._tick - RING + 1), self._tick)
        rows = np.full(len(span), row, np.intp)
        keypoints = estimate(
            self._table.records, rows, span, THEN, self._params.joint_filter, scale
        )
        ages = np.abs(self._times[span % RING, None] - times).min(axis=1).tolist()
        track = int(person["id"])
        for index, points, age in zip(
            self._indices[span % RING].tolist(), keypoints, ages, strict=True
        ):
            if index in self._past:
                self._past[index].poses[track] = Pose(points, age)


def _load(module: str) -> Any:
    """A part that is off by default, imported only when it is asked for."""
    return import_module(f".{module}", __package__)


def _is_sane(observation: PoseObservation) -> bool:
    """Whether every joint is a number, and near its crop."""
    request, keypoints = observation.request, observation.keypoints
    near = np.abs(keypoints[:, :2] - request.center) < 2 * min(request.size, 4 * MAX_FRAME_SIDE)
    return bool(near.all() and np.isfinite(keypoints).all())
