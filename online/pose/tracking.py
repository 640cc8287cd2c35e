"""Poses for a tracker's figures: on every frame at once, and again with hindsight."""

from collections.abc import Iterable
from functools import partial
from importlib import import_module
from itertools import takewhile
from typing import Any

import numpy as np

from ..frames.history import FrameHistory
from ..probe import Probe, Subject
from ..scene import Scene, exchange_keys
from ..settings import Settings
from ..types import MAX_FRAME_SIDE, Pose, PoseObservation, PoseRequest
from .estimates import NOW, THEN, begin_frame, estimate, find_covered, follow_chosen
from .hypotheses import HypothesisBuilder
from .model import chosen_parts
from .mrf.selection import choose
from .propagation import propagate
from .scheduler import PoseScheduler
from .scores import joint_features, keypoints
from .skeleton import LIMBS
from .snapshots import Snapshot
from .table import PROPOSAL, RING, PoseTable


class PoseTracker:
    def __init__(self, settings: Settings, history: FrameHistory, probe: Probe) -> None:
        self._rate, self._history, self._probe = settings.pose_rate, history, probe
        params, parts = settings.params, chosen_parts(settings.pose_parts)
        self._params, self._parts = params, parts
        if not parts.articulated_flow:
            self._params = params.changed({"limb_search.slipping": np.inf})
        self._dense = parts.dense_flow and _load("limbs.dense").extend_points
        self._finder = parts.pose_from_flow and _load("limbs.proposals").LimbFinder(params)
        self._pruner = parts.segmentability and _load("mrf.segmentability").discard_unlikely
        self._max_age = params.hypotheses.max_age + (1 / self._rate if self._rate else 0.0)
        self._past: dict[int, dict[int, Pose]] = {}
        """By frame index and id, until the frame has been settled."""
        self.reset()

    def reset(self) -> None:
        """Forget everyone, as after a cut. Earlier frames can still be settled."""
        self._table = PoseTable()
        self._snapshots: dict[int, Snapshot] = {}
        self._scheduler = PoseScheduler(self._rate, self._params)

    def update(
        self, scene: Scene, observations: Iterable[tuple[PoseObservation, bool]], unsettled: int = 0
    ) -> dict[int, Pose]:
        """Take in the next frame, and observations of it or of recent ones. Poses are by id.

        Each comes with whether it found its track's own person.
        Poses wait to be settled from the frame with the index `unsettled` on.
        """
        if scene.previous is None:
            self.reset()
        history, params = self._history, self._params
        tick, seconds = history.tick, history.elapsed()
        for index in list(takewhile(lambda index: index < unsettled, self._past)):
            del self._past[index]
        poses = self._past[scene.frame.index] = {}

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

        snapshot = self._take_snapshot(scene)
        lost = self._propagate(scene, jobs, snapshot) if len(jobs) else []
        follow_chosen(people, rows, tick, seconds, params.joint_filter)
        width, height = scene.picture.width, scene.picture.height
        find_covered(people, rows, tick, width, height, params.joint_filter)

        builder = HypothesisBuilder(people, rows, self._snapshots, self._params, self._parts)
        seen = {self._observe(builder, *observation) for observation in observations}
        if self._finder and lost:  # a search takes tens of milliseconds, so limbs take turns
            row, limb = lost[tick % len(lost)]
            seen.add(row if self._finder.propose(scene, builder, row, limb) else None)
        for row in [row for row in seen if row is not None]:
            context = scene, params.segmentability, self._probe, float(people["torso"][row])
            pruner = partial(self._pruner, *context) if self._pruner else None
            choose(people[row], history, params, self._parts, pruner)
            if self._parts.hindsight:
                self._smooth(row)

        hypotheses = people["hypotheses"]
        newest = people["newest"][rows]
        ages = history.time - hypotheses["time"][rows, newest]
        stale = rows[(newest >= 0) & (ages > self._max_age)]
        people["newest"][stale], hypotheses["used"][stale] = -1, False
        ticks = np.full(len(rows), tick)
        states = estimate(people, rows, ticks, NOW, params.joint_filter, history.scale)
        features, known = joint_features(states), people["newest"][rows] >= 0
        subject = Subject(scene.frame.index, people["box"][rows], history, people["id"][rows])
        self._probe.judged("joint", features, subject)
        scored = keypoints(states, features)
        for figure, points, age, has in zip(figures, scored, ages.tolist(), known, strict=True):
            if has:
                poses[figure.id] = Pose(points, age)
        return dict(poses)

    def requests(self, scene: Scene, limit: int | None = None) -> list[PoseRequest]:
        """Who to look at in the frame just updated, the most urgent first."""
        return self._scheduler.requests(scene, self._table, limit)

    def settled(self, track_id: int, frame_index: int) -> Pose | None:
        """A pose as later observations have corrected it. Each is handed over once."""
        return self._past.get(frame_index, {}).pop(track_id, None)

    def merge(self, old_id: int, into_id: int) -> None:
        """Two tracks are one person. The joints that were seen more recently live on."""
        for past in self._past.values():
            if old_id in past:
                pose, other = past.pop(old_id), past.get(into_id)
                past[into_id] = other if other and other.age < pose.age else pose
        rows, people = self._table.rows, self._table.records
        if old_id in rows:
            both = [rows.pop(track) for track in (old_id, into_id) if track in rows]
            hypotheses = people["hypotheses"]
            latest = (hypotheses["tick"][both] + 1) * hypotheses["used"][both]
            rows[into_id] = both[int(latest.max(axis=1).argmax())]
            people["id"][rows[into_id]] = into_id

    def exchange(self, first: int, second: int, since: int) -> None:
        """Two tracks have had each other's id since the frame with this index."""
        for index, past in self._past.items():
            if index >= since:
                exchange_keys(past, first, second)
        exchange_keys(self._table.rows, first, second)
        for track, row in self._table.rows.items():
            self._table.records["id"][row] = track

    def _take_snapshot(self, scene: Scene) -> Snapshot:
        self._snapshots[scene.history.tick] = snapshot = Snapshot(scene)
        params = self._params.hypotheses
        for tick in list(self._snapshots)[:-2]:
            old = snapshot.time - self._snapshots[tick].time > params.max_delay
            many = len(self._snapshots) > params.max_delay_frames
            if old or many or not scene.history.picture_at(tick):
                del self._snapshots[tick]
        return snapshot

    def _propagate(
        self, scene: Scene, jobs: np.ndarray, snapshot: Snapshot
    ) -> list[tuple[int, int]]:
        """Extend the joint trajectories, and return the row and limb of each that stays lost."""
        people, before = self._table.records, self._snapshots[snapshot.tick - 1]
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

    def _observe(
        self, builder: HypothesisBuilder, observation: PoseObservation, own: bool
    ) -> int | None:
        """The row that the observation added to, if any."""
        history, track = self._history, observation.request.track
        row, tick = self._table.rows.get(track), history.tick_of(observation.request.frame)
        if row is None or tick is None:
            return None
        person = self._table.records[row]
        if tick < max(person["start_tick"], history.tick - RING + 1):
            return None
        found = own and _is_sane(observation)
        found = found and builder.add(row, observation, tick, history.time_of(tick))
        if found and self._finder:
            newest = person["hypotheses"][person["newest"]]
            self._finder.learn(newest["path"][tick % RING], newest["confidence"], person["torso"])
        reach = 0.0
        if found and observation.anchors is not None:
            radius = np.linalg.norm(np.diff(observation.anchors, axis=0))
            reach = radius * history.scale / person["torso"]
        self._scheduler.answered(track, bool(found), float(reach))
        return row if found else None

    def _smooth(self, row: int) -> None:
        """Correct the frames that have an observation still on record before them."""
        history, people = self._history, self._table.records
        hypotheses = people[row]["hypotheses"][:PROPOSAL]
        ticks, seen = (hypotheses[name][hypotheses["used"]] for name in ("tick", "time"))
        first = np.sort(ticks)[1] if len(ticks) == PROPOSAL else people[row]["start_tick"]
        span = np.arange(max(first, history.tick - RING + 1), history.tick)
        rows, track = np.full(len(span), row, np.intp), int(people[row]["id"])
        states = estimate(people, rows, span, THEN, self._params.joint_filter, history.scale)
        scored = keypoints(states, joint_features(states))
        indices, times = history.stamps(span)
        ages = np.abs(times[:, None] - seen).min(axis=1).tolist()
        for index, points, age in zip(indices.tolist(), scored, ages, strict=True):
            if index in self._past:
                self._past[index][track] = Pose(points, age)


def _load(module: str) -> Any:
    """A part that is off by default, imported only when it is asked for."""
    return import_module(f".{module}", __package__)


def _is_sane(observation: PoseObservation) -> bool:
    """Whether every joint is a number, and near its crop."""
    request, joints = observation.request, observation.keypoints
    near = np.abs(joints[:, :2] - request.center) < 2 * min(request.size, 4 * MAX_FRAME_SIDE)
    return bool(near.all() and np.isfinite(joints).all())
