"""Poses for a tracker's figures: on every frame at once, and again with hindsight."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..scene import Scene
from ..settings import Settings
from ..types import MAX_FRAME_SIDE, Pose, PoseObservation, PoseRequest
from .carrying import carry
from .choosing import choose
from .estimates import NOW, THEN, begin_frame, estimate, find_covered, follow_chosen
from .limbs.proposals import LimbFinder
from .limbs.rescue import extend_points, propose_limb
from .model import Model, chosen_parts
from .moments import Moment, moment_of
from .people import PROPOSAL, RING, Roster
from .scheduling import Scheduler
from .segmentability import discard_unlikely
from .sightings import Sighter
from .skeleton import LIMBS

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
        self._roster = Roster()
        self._moments: dict[int, Moment] = {}
        self._scheduler = Scheduler(self._settings.pose_rate)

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
        rows = self._roster.keep((figure.id for figure in figures), tick)
        self._scheduler.forget_others(self._roster)
        people = self._roster.records
        table = [(*f.box, *f.velocity, f.state == "occluded") for f in figures]
        jobs = begin_frame(people, rows, np.array(table, float).reshape(-1, 7), tick, seconds)
        observations = list(observations)
        if not len(jobs) and not observations:
            self._moments.clear()
            follow_chosen(people, rows, tick, seconds, self._model)
            return {}

        moment = self._keep_moment(scene)
        lost = self._carry(scene, jobs, moment) if len(jobs) else []
        follow_chosen(people, rows, tick, seconds, self._model)
        find_covered(people, rows, tick, scene.picture.width, scene.picture.height)

        sighter = Sighter(people, rows, self._moments, self._model, self._parts)
        seen = {self._observe(sighter, observation) for observation in observations}
        if self._finder and lost:  # a search takes tens of milliseconds, so limbs take turns
            row, limb = lost[tick % len(lost)]
            seen.add(row if propose_limb(scene, self._finder, sighter, row, limb) else None)
        for row in [row for row in seen if row is not None]:
            pruner = None
            if "segmentability" in self._parts:
                pruner = partial(discard_unlikely, scene, float(people["unit"][row]))
            choose(people[row], tick, self._times, self._model, self._parts, pruner)
            if "hindsight" in self._parts:
                self._look_back(row, scene.picture.scale)

        sightings = people["sightings"]
        newest = people["newest"][rows]
        ages = time - sightings["time"][rows, newest]
        stale = rows[(newest >= 0) & (ages > STALE + self._slowest_interval)]
        people["newest"][stale], sightings["used"][stale] = -1, False
        ticks = np.full(len(rows), tick)
        keypoints = estimate(people, rows, ticks, NOW, self._model, scene.picture.scale)
        known = people["newest"][rows] >= 0
        for figure, points, age, has in zip(figures, keypoints, ages.tolist(), known, strict=True):
            if has:
                poses[figure.id] = Pose(points, age)
        return dict(poses)

    def requests(self, scene: Scene, limit: int | None = None) -> list[PoseRequest]:
        """Who to look at in the frame just updated, the most urgent first."""
        return self._scheduler.requests(scene, self._roster, self._tick, limit)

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
        rows, people = self._roster.rows, self._roster.records
        if old_id in rows:
            both = [rows.pop(track) for track in (old_id, into_id) if track in rows]
            sightings = people["sightings"]
            latest = (sightings["tick"][both] + 1) * sightings["used"][both]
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

    def _keep_moment(self, scene: Scene) -> Moment:
        self._moments[self._tick] = moment = moment_of(scene, self._tick)
        for tick in list(self._moments)[:-2]:
            old = moment.time - self._moments[tick].time > _PICTURE_SECONDS
            if old or len(self._moments) > _MOST_PICTURES:
                del self._moments[tick]
        return moment

    def _carry(self, scene: Scene, jobs: np.ndarray, moment: Moment) -> list[tuple[int, int]]:
        """Extend the joint trajectories, and return the row and limb of each that stays lost."""
        people, before = self._roster.records, self._moments[self._tick - 1]
        lost = carry(people, jobs, before, moment, self._model, self._parts)
        unfound = []
        for job, limb in np.argwhere(lost) if self._parts & _RESCUES else ():
            row, k = jobs[job]
            person = people[row]
            if person["chosen"][LIMBS[limb, 2]] == k:
                if "dense-flow" in self._parts:
                    extend_points(scene, before, moment, person, k, limb)
                if person["sightings"][k]["misfit"][limb] > self._model.lost:
                    unfound.append((int(row), int(limb)))
        return unfound

    def _observe(self, sighter: Sighter, observation: PoseObservation) -> int | None:
        """The row that the observation added to, if any."""
        track, past = observation.request.track, self._past.get(observation.request.frame)
        row = self._roster.rows.get(track)
        if row is None or past is None:
            return None
        person = self._roster.records[row]
        if past.tick < max(person["born"], self._tick - RING + 1):
            return None
        found = observation.presence >= LEAST_PRESENCE and _is_sane(observation)
        # Without this, a skeleton that has slipped onto a neighbour could never be put right.
        # And a doubtful first one, whose joints are still judged singly, is better than none.
        insist = person["newest"] < 0 or self._scheduler.failures(track) >= 1
        insist = insist and not person["hidden"]
        found = found and sighter.add(row, observation, past.tick, past.time, insist)
        if found and self._finder:
            newest = person["sightings"][person["newest"]]
            self._finder.learn(
                newest["path"][past.tick % RING], newest["confidence"], person["unit"]
            )
        reach = 0.0
        if found and observation.anchors is not None:
            scale = self._moments[self._tick].picture.scale
            reach = np.linalg.norm(np.diff(observation.anchors, axis=0)) * scale / person["unit"]
        self._scheduler.answered(track, bool(found), float(reach))
        return row if found else None

    def _look_back(self, row: int, scale: float) -> None:
        """Correct the frames that have an observation still on record before them."""
        person = self._roster.records[row]
        sightings = person["sightings"][:PROPOSAL]
        ticks, times = sightings["tick"][sightings["used"]], sightings["time"][sightings["used"]]
        first = np.sort(ticks)[1] if len(ticks) == PROPOSAL else person["born"]
        span = np.arange(max(first, self._tick - RING + 1), self._tick)
        rows = np.full(len(span), row, np.intp)
        keypoints = estimate(self._roster.records, rows, span, THEN, self._model, scale)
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
