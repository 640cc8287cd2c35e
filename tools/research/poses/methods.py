"""The tracker and its baselines on one material. A run's answer lands on the next frame."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from steertrack.online import Detections, Frame, Result, Settings, Tracker
from steertrack.online.geometry import iou
from steertrack.online.types import PoseObservation, Tracklet

from ...benchmarks.stages import StageClock
from ...evaluation.poses import joint_errors
from .material import Key, Material

Joints = dict[Key, np.ndarray]
Flow = Callable[[Frame, Frame, np.ndarray], np.ndarray]

DETECT_EVERY = 5
_NOWHERE = np.full((17, 3), np.nan)


@dataclass(slots=True)
class Outcome:
    immediate: Joints = field(default_factory=dict)
    settled: Joints = field(default_factory=dict)
    tracks: dict[Key, int] = field(default_factory=dict)
    ages: list[float] = field(default_factory=list)
    runs: dict[Key, PoseObservation] = field(default_factory=dict)
    """The network's answers about labelled people."""
    run_count: int = 0
    seconds: float = 0.0
    """The CPU time of everything about poses but the network."""


def track(
    material: Material, every: int | None, parts: frozenset[str] | None = None, phase: int = 0
) -> Outcome:
    """Run the network on one frame in `every`, or with None where the tracker asks for it.

    The labels' boxes stand in for the detector on every fifth frame, and say which track is who.
    """
    clock, outcome = StageClock(), Outcome()
    tracker = Tracker(Settings(pose_parts=parts), probe=clock)
    tracks: dict[int, int] = {}
    people: dict[Key, int] = {}
    tracklets: list[Tracklet] = []
    landing: list[PoseObservation] = []
    for number, frame in enumerate(material.frames):
        boxes = material.boxes.get(frame.index, {})
        found = Detections(
            np.reshape(list(boxes.values()), (-1, 4)), np.ones(len(boxes)), typical_score=0.9
        )
        result = tracker.update(frame, None if number % DETECT_EVERY else found, poses=landing)
        tracklets += result.tracklets
        matched = _match(boxes, result)
        tracks = {p: t for p, t in tracks.items() if t not in matched.values()} | matched
        poses = {track.id: track.pose for track in result.tracks}
        for person, track_id in tracks.items():
            people[frame.index, track_id], outcome.tracks[frame.index, person] = person, track_id
            if pose := poses.get(track_id):
                outcome.immediate[frame.index, person] = pose.keypoints
                outcome.ages += [pose.age] * (person in matched)

        requests = tracker.pose_requests(0 if every else None)
        landing = [material.network(frame, request) for request in requests]
        if every and number % every == phase:
            for person, track_id in matched.items():
                seen = material.every_frame[frame.index, person]
                landing.append(replace(seen, request=replace(seen.request, track=track_id)))
        outcome.run_count += len(landing)
        for seen in landing:
            if (key := (frame.index, seen.request.track)) in people:
                outcome.runs[frame.index, people[key]] = seen
    outcome.seconds = clock.seconds["Pose model"]
    for tracklet in (*tracklets, *tracker.finish().tracklets):
        for sample in tracklet.samples:
            keys = [(sample.frame, alias) for alias in (tracklet.id, *tracklet.merged_ids)]
            for key in keys:
                if sample.pose and key in people:
                    outcome.settled[sample.frame, people[key]] = sample.pose.keypoints
    return outcome


def carried(material: Material, outcome: Outcome, flow: Flow) -> Joints:
    """The same runs on the same tracks, their joints moved by `flow` until the next run lands."""
    joints: Joints = {}
    latest: dict[int, np.ndarray] = {}
    tracks = outcome.tracks
    for before, frame in pairwise(material.frames):
        for (index, person), seen in outcome.runs.items():
            if index == before.index and seen.presence >= 0.5:
                latest[person] = seen.keypoints
        latest = {
            person: pose
            for person, pose in latest.items()
            if tracks.get((frame.index, person)) == tracks[before.index, person]
        }
        if latest:
            poses = np.array(list(latest.values()), np.float32)
            poses[..., :2] = flow(before, frame, poses[..., :2].reshape(-1, 2)).reshape(-1, 17, 2)
            latest = dict(zip(latest, poses, strict=True))
        joints |= {(frame.index, person): pose for person, pose in latest.items()}
    return joints


def hold(before: Frame, after: Frame, points: np.ndarray) -> np.ndarray:
    return points


def lucas_kanade(before: Frame, after: Frame, points: np.ndarray) -> np.ndarray:
    start = np.ascontiguousarray(points)
    return cv2.calcOpticalFlowPyrLK(before.luma, after.luma, start, start.copy(), winSize=(15, 15))[
        0
    ]


def dense_flow(before: Frame, after: Frame, points: np.ndarray) -> np.ndarray:
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = solver.calc(before.luma, after.luma, None)  # type: ignore[call-overload]
    x, y = points.round().astype(int).clip(0, (before.width - 1, before.height - 1)).T
    return points + flow[y, x]


def errors(truth: Joints, found: Joints, keys: list[Key]) -> np.ndarray:
    """(keys, 17) in torso heights."""
    labelled = np.reshape([truth[key] for key in keys], (-1, 17, 3))
    return joint_errors(labelled, np.reshape([found.get(k, _NOWHERE) for k in keys], (-1, 17, 3)))


def _match(boxes: dict[int, np.ndarray], result: Result) -> dict[int, int]:
    """The track of each labelled person that has one."""
    overlaps = iou(
        np.reshape(list(boxes.values()), (-1, 4)),
        np.reshape([track.box for track in result.tracks], (-1, 4)),
    )
    people = list(boxes)
    return {
        people[row]: result.tracks[column].id
        for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
        if overlaps[row, column] > 0.3
    }
