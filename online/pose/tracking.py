"""Poses for a tracker's figures: on every frame at once, and again with hindsight."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..scene import Scene
from ..settings import Settings
from ..types import MAX_FRAME_SIDE, Pose, PoseObservation, PoseRequest
from .estimates import NOW, THEN, begin_frame, estimate, find_covered, follow_chosen
from .hypotheses import HypothesisBuilder
from .limbs.proposals import LimbFinder
from .limbs.recovery import extend_points, propose_limb
from .model import Model, chosen_parts
from .mrf.segmentability import discard_unlikely
from .mrf.selection import choose
from .propagation import propagate
from .scheduler import PoseScheduler
from .skeleton import LIMBS
from .snapshots import Snapshot, take_snapshot
from .table import PROPOSAL, RING, PoseTable

LEAST_PRESENCE = 0.5
STALE = 3.0
"""Seconds after which a pose that no network has confirmed is given up."""
_PICTURE_SECONDS, _MOST_PICTURES = 0.45, 14
_MOST_PAST_FRAMES = 8192
_RESCUES = frozenset({"dense-flow", "pose-from-flow"})


@dataclass(frozen=True, slots=True)
class _Past:
    tick: int
    time: float
    poses: dict[int, Pose]


class PoseTracker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._parts = chosen_parts(settings.pose_parts)
        self._model = Model()
        self._finder = LimbFinder() if "pose-from-flow" in self._parts else None
        self._past: dict[int, _Past] = {}
        """By frame index, until the frame has left the window."""
        self._tick = -1
        self._times, self._indices = np.zeros(RING), np.zeros(RING, np.int64)
        self.reset()

    def reset(self) -> None:
        """Forget everyone, as after a cut. Earlier frames can still be settled."""
        self._table = PoseTable()
        self._snapshots: dict[int, Snapshot] = {}
        self._scheduler = PoseScheduler(self._settings.pose_rate)

    def update(
        self, scene: Scene, observations: Iterable[PoseObservation], unsettled: int | None = None
    ) -> dict[int, Pose]:
        """Take in the next frame, and observations of it or of recent ones. Poses are by id.

        Poses wait to be settled from the frame with the index `unsettled` on.
        """
        if scene.previous is None:
            self.reset()
        self._tick = tick = self._tick + 1
        time = scene.frame.time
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
            follow_chosen(people, rows, tick, seconds, self._model)
            return {}

        snapshot = self._keep_snapshot(scene)
        lost = self._propagate(scene, jobs, snapshot) if len(jobs) else []
        follow_chosen(people, rows, tick, seconds, self._model)
        find_covered(people, rows, tick, scene.picture.width, scene.picture.height)

        builder = HypothesisBuilder(people, rows, self._snapshots, self._model, self._parts)
        seen = {self._observe(builder, observation) for observation in observations}
        if self._finder and lost:  # a search takes tens of milliseconds, so limbs take turns
            row, limb = lost[tick % len(lost)]
            seen.add(row if propose_limb(scene, self._finder, builder, row, limb) else None)
        for row in [row for row in seen if row is not None]:
            pruner = None
            if "segmentability" in self._parts:
                pruner = partial(discard_unlikely, scene, float(people["torso"][row]))
            choose(people[row], tick, self._times, self._model, self._parts, pruner)
            if "hindsight" in self._parts:
                self._look_back(row, scene.picture.scale)

        hypotheses = people["hypotheses"]
        newest = people["newest"][rows]
        ages = time - hypotheses["time"][rows, newest]
        stale = rows[(newest >= 0) & (ages > STALE + self._slowest_interval)]
        people["newest"][stale], hypotheses["used"][stale] = -1, False
        ticks = np.full(len(rows), tick)
        keypoints = estimate(people, rows, ticks, NOW, self._model, scene.picture.scale)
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

    @property
    def _slowest_interval(self) -> float:
        return 1 / self._settings.pose_rate if self._settings.pose_rate else 0.0

    def _remember(self, scene: Scene, unsettled: int) -> dict[int, Pose]:
        """Open this frame's entry, and drop those that have been settled long ago."""
        horizon = self._times[(self._tick - 1) % RING] - 2 * self._settings.window
        while self._past:
            index, oldest = next(iter(self._past.items()))
            if (oldest.time >= horizon or index >= unsettled) and len(
                self._past
            ) < _MOST_PAST_FRAMES:
                break
            del self._past[index]
        self._past[scene.frame.index] = past = _Past(self._tick, scene.frame.time, {})
        return past.poses

    def _keep_snapshot(self, scene: Scene) -> Snapshot:
        self._snapshots[self._tick] = snapshot = take_snapshot(scene, self._tick)
        for tick in list(self._snapshots)[:-2]:
            old = snapshot.time - self._snapshots[tick].time > _PICTURE_SECONDS
            if old or len(self._snapshots) > _MOST_PICTURES:
                del self._snapshots[tick]
        return snapshot

    def _propagate(
        self, scene: Scene, jobs: np.ndarray, snapshot: Snapshot
    ) -> list[tuple[int, int]]:
        """Extend the joint trajectories, and return the row and limb of each that stays lost."""
        people, before = self._table.records, self._snapshots[self._tick - 1]
        lost = propagate(people, jobs, before, snapshot, self._model, self._parts)
        unfound = []
        for job, limb in np.argwhere(lost) if self._parts & _RESCUES else ():
            row, k = jobs[job]
            person = people[row]
            if person["chosen"][LIMBS[limb, 2]] == k:
                if "dense-flow" in self._parts:
                    extend_points(scene, before, snapshot, person, k, limb)
                if person["hypotheses"][k]["misfit"][limb] > self._model.lost:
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
        found = observation.presence >= LEAST_PRESENCE and _is_sane(observation)
        # Without this, a skeleton that has slipped onto a neighbour could never be put right.
        # And a doubtful first one, whose joints are still judged singly, is better than none.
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

    def _look_back(self, row: int, scale: float) -> None:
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
        keypoints = estimate(self._table.records, rows, span, THEN, self._model, scale)
        ages = np.abs(self._times[span % RING, None] - times).min(axis=1).tolist()
        track = int(person["id"])
        for index, points, age in zip(
            self._indices[span % RING].tolist(), keypoints, ages, strict=True
        ):
            if index in self._past:
                self._past[index].poses[track] = Pose(points, age)


def _is_sane(observation: PoseObservation) -> bool:
    """Whether every joint is a number, and near its crop."""
    request, keypoints = observation.request, observation.keypoints
    near = np.abs(keypoints[:, :2] - request.center) < 2 * min(request.size, 4 * MAX_FRAME_SIDE)
    return bool(near.all() and np.isfinite(keypoints).all())
