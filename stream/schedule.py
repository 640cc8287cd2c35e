"""When a camera's networks run, and on which frame their results land.

Live, a result lands when it is ready and nothing waits for it. In a replay a detection lands a
fixed stream time after its frame and a pose on the next frame, however long they really take,
so that every replay is the same. A slow camera is the exception to both: by its next frame a
result would be stale, so its frames wait for the detector.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from steertrack.online.extrapolation import extrapolated
from steertrack.online.types import (
    DetectionRequest,
    Detections,
    Extras,
    Frame,
    InputError,
    PoseObservation,
    Result,
)

from .mot_files import DetectionFile
from .networks import Detector, PoseNetwork, Workers
from .networks.workers import Kind
from .overload import LADDER, Allowance

if TYPE_CHECKING:
    from steertrack.online import Tracker

POSES_IN_FLIGHT = (2, 32)
LATE_POSE = 0.2
LATE_DETECTION = 3.0
"""Seconds after which a result that is still to come shows that the workers are overloaded."""
PATIENCE = (0.15, 4.0)
"""Seconds, and times the detector's delay on a fast core."""
MAX_EXTRAPOLATION = 0.45
TURN_WAITS = (0.03, 0.2)
"""Seconds that a frame waits for a turn: if it may be extrapolated instead, and if not."""
SLOW_STEP = 0.24
"""Seconds between frames from which they wait for a detector that takes under half as long."""
TIME_SLACK = 1e-6


@dataclass(frozen=True, slots=True)
class Plan:
    """What looks at one camera's frames."""

    workers: Workers
    detector: Detector | None = None
    pose: PoseNetwork | None = None
    detections: DetectionFile | None = None
    """Stands in for the detector. Its results land at once, on every frame unless a rate is set."""
    detect_rate: float | None = None
    """Runs a second; 0 is every frame, and None lets the tracker choose."""
    classes: Sequence[str] = ("person",)

    def __post_init__(self) -> None:
        if self.detect_rate is not None and not 0 <= self.detect_rate <= 1000:
            raise InputError(f"detect_rate is {self.detect_rate}; it must be 0 to 1000")
        if self.detector:
            self.detector.check_classes(self.classes)


class _Job(NamedTuple):
    kind: Kind
    time: float
    future: Future[Any]


class Schedule:
    def __init__(
        self, plan: Plan, live: bool = False, on_failure: Callable[[Exception], None] | None = None
    ) -> None:
        """`on_failure` hears of a network run that raised; without it, the error is raised."""
        self.detector_runs = self.pose_runs = 0
        self.starved: frozenset[str] = frozenset()
        """Which of `poses`, `detections` and `frames` there has lately been no time for."""
        self.failures: dict[Kind, Exception] = {}
        """The error of each network whose latest run failed."""
        self.awaited = 0.0
        """Seconds for which a live detection has been outstanding."""
        self._plan, self._live, self._on_failure = plan, live, on_failure
        self._detections: deque[_Job] = deque()
        self._poses: deque[_Job] = deque()
        self._stopped = threading.Event()
        self._newest: Frame | None = None
        self._slot, self._served_slot = 0, -1
        self._last_detection = self._extrapolated = -math.inf
        self._last_frame: Frame | None = None
        self._period = 0.0
        self._tracked: Result | None = None
        self._ahead: DetectionRequest | None = None
        """A slow camera's run, to be made on its next frame."""
        self._pose_limit = 4.0
        self._pose_credit = self._credited = 0.0

    def advance(
        self,
        tracker: Tracker,
        frame: Frame,
        fps: float | None,
        extras: Extras,
        allowance: Allowance = LADDER[0],
    ) -> Result:
        """Track a frame with the results that land on it, and start the runs that it calls for.

        `fps` is a recording's rate, or None for a camera.
        """
        if last := self._last_frame:
            step = (frame.time - last.time) / (frame.index - last.index if self._live else 1)
            self._period = min(step, 2 * self._period + SLOW_STEP)  # an outage is no slow camera
        self._last_frame = frame
        if self._ahead:
            self._detect_ahead(frame, self._ahead)
        if not self._live:
            return self._track(tracker, frame, fps, extras, allowance)
        tracked, gap = self._tracked, math.inf
        if tracked and tracked.frame.luma.shape == frame.luma.shape:
            gap = frame.time - tracked.frame.time
        if gap >= allowance.frame_gap:
            overdue = gap >= MAX_EXTRAPOLATION
            with self._plan.workers.turns.take(TURN_WAITS[overdue]) as has_turn:
                if has_turn or overdue:
                    self._tracked = self._track(tracker, frame, fps, extras, allowance)
                    return self._tracked
        assert tracked is not None
        self._extrapolated = frame.time
        return extrapolated(tracked, frame)

    @property
    def patience(self) -> float:
        """Seconds within which a detection lands unless the workers lack time."""
        return PATIENCE[0] + PATIENCE[1] * (self._plan.detector.delay if self._plan.detector else 0)

    def stop(self) -> None:
        """From any thread: make a replay stop waiting for results."""
        self._stopped.set()

    def abandon(self) -> list[Future[Any]]:
        """Forget every run, and give those that have already started."""
        jobs = [*self._detections, *self._poses]
        self._detections.clear()
        self._poses.clear()
        self._ahead = self._last_frame = self._tracked = None
        return [job.future for job in jobs if not job.future.cancel()]

    def _track(
        self,
        tracker: Tracker,
        frame: Frame,
        fps: float | None,
        extras: Extras,
        allowance: Allowance,
    ) -> Result:
        detections, poses = self._collect(frame, fps)
        tracker.point_share = allowance.points
        result = tracker.update(frame, detections, poses=poses, extras=extras)
        self._request(frame, tracker, allowance)
        return result

    def _collect(
        self, frame: Frame, fps: float | None
    ) -> tuple[Detections | None, list[PoseObservation]]:
        plan = self._plan
        self._slot = self._slot_of(frame, fps)
        delay = plan.detector.delay if plan.detector else 0.0
        detections = self._landed(self._detections, frame, delay, most=1)
        if plan.detections and self._slot > self._served_slot:
            self._served_slot = self._slot
            detections = [plan.detections.at(frame.index)]
        poses = self._landed(self._poses, frame, 0.0, most=len(self._poses))
        self.detector_runs += len(detections)
        self.pose_runs += len(poses)
        return next(iter(detections), None), poses

    def _request(self, frame: Frame, tracker: Tracker, allowance: Allowance) -> None:
        plan = self._plan
        if self._live:
            self._newest = frame
            self._note_starvation(frame)
        if plan.pose:
            limit = self._poses_allowed(frame, allowance.poses) if self._live else None
            for crop in tracker.pose_requests(limit) if limit != 0 else ():
                self._pose_credit -= 1
                future = plan.workers.submit(self, "pose", plan.pose.observe, frame, crop)
                self._poses.append(_Job("pose", frame.time, future))
        if plan.detector and (wanted := self._detection_wanted(frame, tracker, allowance)):
            self._served_slot, self._last_detection = self._slot, frame.time
            if self._waits():
                self._ahead = wanted
            else:
                run = plan.workers.submit(self, "detect", self._detect, frame, wanted)
                self._detections.append(_Job("detect", frame.time, run))

    def _waits(self) -> bool:
        detector = self._plan.detector
        return bool(detector and self._period >= max(SLOW_STEP, 2 * detector.delay))

    def _detect_ahead(self, frame: Frame, request: DetectionRequest) -> None:
        assert self._plan.detector is not None
        self._ahead, self._newest = None, frame if self._live else None
        run = self._plan.workers.submit(self, "detect", self._detect, frame, request)
        self._detections.append(_Job("detect", frame.time - self._plan.detector.delay, run))
        if self._live:
            wait([run], timeout=self._period / 2)

    def _detect(self, frame: Frame, request: DetectionRequest) -> Detections:
        """A live run that has had to queue behind other cameras looks at the newest frame."""
        detector, classes = self._plan.detector, self._plan.classes
        assert detector is not None
        if request.crops is not None:  # they hold only for their own frame
            return detector.detect_crops(frame, request.crops, classes)
        return detector.detect(self._newest or frame, request.region, classes, request.area)

    def _slot_of(self, frame: Frame, fps: float | None) -> int:
        """At a fixed rate, the detector looks at the first frame that it can in each slot."""
        rate = self._plan.detect_rate
        if not rate:
            return frame.index
        if fps is None:
            return math.floor(frame.time * rate + TIME_SLACK)
        return (frame.index - 1) // max(1, round(fps / rate))

    def _detection_wanted(
        self, frame: Frame, tracker: Tracker, allowance: Allowance
    ) -> DetectionRequest | None:
        if frame.time - self._last_detection < allowance.detection_gap:
            return None
        if self._plan.detect_rate is None and self._plan.detector:
            traits = replace(self._plan.detector.traits, ahead=self._waits())
            return None if self._detections else tracker.detection_request(traits)
        busy = self._live and self._detections
        return None if busy or self._slot <= self._served_slot else DetectionRequest(frame.index)

    def _poses_allowed(self, frame: Frame, rate: float) -> int:
        """Keeps the queue as long as the workers can empty in time, and within `rate`."""
        fewest, most = POSES_IN_FLIGHT
        if "poses" in self.starved:
            self._pose_limit = max(fewest, 0.7 * self._pose_limit)
        elif not self._poses:
            self._pose_limit = min(most, self._pose_limit + 0.5)
        earned = min(rate, 1000) * (frame.time - self._credited)
        self._pose_credit = min(self._pose_credit + earned, most, max(1.0, rate / 2))
        self._credited = frame.time
        room = self._pose_limit - len(self._poses)
        return max(0, int(room if rate == math.inf else min(room, self._pose_credit)))

    def _note_starvation(self, frame: Frame) -> None:
        self.awaited, pose_awaited = (
            frame.time - jobs[0].time if jobs else 0.0 for jobs in (self._detections, self._poses)
        )
        late = {"detections": self.awaited > LATE_DETECTION, "poses": pose_awaited > LATE_POSE}
        late["frames"] = frame.time - self._extrapolated < 1
        self.starved = frozenset(name for name in late if late[name])

    def _landed(self, jobs: deque[_Job], frame: Frame, delay: float, most: int) -> list[Any]:
        results: list[Any] = []
        while jobs and len(results) < most:
            kind, started, future = jobs[0]
            if not self._live:
                if frame.time + TIME_SLACK < started + delay:
                    break
                while not (future.done() or self._stopped.is_set()):
                    wait([future], timeout=0.1)
            if not future.done() or future.cancelled():
                break
            jobs.popleft()
            try:
                results.append(future.result())
                self.failures.pop(kind, None)
            except Exception as error:
                if self._on_failure is None:
                    raise
                self.failures[kind] = error
                self._on_failure(error)
        return results
