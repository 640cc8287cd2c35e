"""When networks run and when their results land, seen from the tracker's side."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.frames.images import frame_from_image
from steertrack.online.types import (
    DetectionRequest,
    Detections,
    DetectorTraits,
    Extras,
    Pose,
    PoseRequest,
    Result,
    Track,
    TrackChange,
)
from steertrack.stream.mot_files import DetectionFile
from steertrack.stream.networks import Workers
from steertrack.stream.overload import LADDER, Allowance, Governor
from steertrack.stream.schedule import Plan, Schedule
from tests.clips import until

IMAGE = np.zeros((8, 8, 3), np.uint8)


class Network:
    """A detector and a pose network that answer with the frame that they were shown."""

    delay = 0.2

    def __init__(self, work=lambda frame: None):
        self.work = work

    def check_classes(self, classes):
        pass

    traits = DetectorTraits()

    def detect(self, frame, region, classes, area):
        self.work(frame)
        return Detections(np.zeros((0, 4)), np.zeros(0), frame=frame.index)

    def observe(self, frame, request):
        self.work(frame)
        return request


class Greedy:
    """In the tracker's place: always wants more, and notes (computed on, landed on)."""

    def __init__(self):
        self.detections, self.poses = [], []

    def update(self, frame, detections, poses, extras):
        self.index = frame.index
        self.detections += [(detections.frame, frame.index)] if detections else []
        self.poses += [(pose.frame, frame.index) for pose in poses]

    def detection_request(self, traits):
        return DetectionRequest(self.index)

    def pose_requests(self, limit):
        return [PoseRequest(self.index, track, (0, 0), 1) for track in range(50)][:limit]


@pytest.fixture(scope="module")
def workers():
    with Workers(2) as pool:
        yield pool


def play(schedule, indices, fps=25, tracker=None, allowance=LADDER[0], stated=True, pause=0):
    tracker = tracker or Greedy()
    for index in indices:
        frame = frame_from_image(IMAGE, index, (index - 1) / fps)
        schedule.advance(tracker, frame, fps if stated else None, Extras(), allowance)
        time.sleep(pause)
    return tracker


@pytest.mark.parametrize("seconds", [0, 0.03])
def test_a_replay_lands_results_by_stream_time_however_long_they_take(workers, seconds):
    plan = Plan(workers, Network(lambda frame: time.sleep(seconds)), Network())
    tracker = play(Schedule(plan), range(1, 18))
    assert tracker.detections == [(1, 6), (6, 11), (11, 16)]
    assert tracker.poses == [(index, index + 1) for index in range(1, 17) for _ in range(50)]


@given(st.sampled_from([7, 14, 25, 29.97]), st.sampled_from([0, 0.5, 1, 2, 5, 100]))
def test_a_fixed_rate_looks_at_frames_1_and_every_nth(workers, tmp_path_factory, fps, rate):
    path = tmp_path_factory.getbasetemp() / "none.txt"
    path.touch()
    expected = list(range(1, 61, max(1, round(fps / rate)) if rate else 1))
    from_file = Plan(workers, detections=DetectionFile(path), detect_rate=rate)
    assert play(Schedule(from_file), range(1, 61), fps).detections == [(i, i) for i in expected]
    tracker = play(Schedule(Plan(workers, Network(), detect_rate=rate)), range(1, 71), fps)
    assert [seen for seen, _ in tracker.detections if seen <= 60] == expected
    assert all(
        0.2 <= (landed - seen) / fps < 0.201 + 1 / fps for seen, landed in tracker.detections
    )


def test_a_dropped_frame_moves_a_detection_to_the_next_one(workers, tmp_path):
    (tmp_path / "none.txt").touch()
    plan = Plan(workers, detections=DetectionFile(tmp_path / "none.txt"), detect_rate=5)
    for stated in (True, False):
        tracker = play(Schedule(plan, live=True), [1, 2, 5, 8, 9, 11, 12], stated=stated)
        assert [seen for seen, _ in tracker.detections] == [1, 8, 11]


def test_live_frames_never_wait_for_a_stuck_network_and_no_queue_grows(workers):
    release = threading.Event()
    stuck = Network(lambda frame: release.wait(30))
    schedule = Schedule(Plan(workers, stuck, stuck), live=True)
    tracker = play(schedule, range(1, 201))
    assert not tracker.detections and not tracker.poses
    assert schedule.starved == {"poses", "detections"}
    assert workers.waiting("detect") + workers.waiting("pose") <= 5
    release.set()
    later = iter(range(201, 10_000))
    until(lambda: play(schedule, [next(later)], tracker=tracker).detections)


def test_a_live_detection_that_had_to_queue_looks_at_the_newest_frame(workers):
    release = threading.Event()
    workers.submit("another camera", "detect", release.wait, 30)
    until(lambda: not workers.waiting("detect"))
    schedule = Schedule(Plan(workers, Network()), live=True)
    tracker = play(schedule, range(1, 21))
    release.set()
    later = iter(range(21, 10_000))
    until(lambda: play(schedule, [next(later)], tracker=tracker).detections)
    assert tracker.detections[0][0] >= 20


def test_an_allowance_thins_out_live_runs(workers):
    schedule = Schedule(Plan(workers, Network(), Network()), live=True)
    allowance = Allowance(poses=5, detection_gap=1.0, points=0.5)
    tracker = play(schedule, range(1, 101), allowance=allowance, pause=0.002)
    assert 0 < len(tracker.poses) <= 5 * 4
    assert 0 < len(tracker.detections) <= 4
    assert tracker.point_share == 0.5


def test_a_failed_run_ends_a_replay_and_is_only_reported_live(workers):
    plan, failures = Plan(workers, Network(lambda frame: 1 / 0)), []
    with pytest.raises(ZeroDivisionError):
        play(Schedule(plan), range(1, 10))
    schedule, indices = Schedule(plan, True, failures.append), iter(range(1, 10_000))
    until(lambda: play(schedule, [next(indices)]) and len(failures) > 1)


def test_overload_sheds_poses_then_detections_then_points_and_gives_them_back():
    governor, now, order = Governor(0.25), 0.0, []

    def work(seconds, load, drops=0):
        nonlocal now
        for frame in range(round(seconds * 25)):
            governor.record(now, now + load / 25, load / 25, drops * frame)
            order.extend(governor.shedding - set(order))
            now += 1 / 25

    work(5, load=0.7)
    assert not order
    work(5, load=0.95)
    work(1, load=1, drops=1)
    assert order == ["poses", "detections", "points", "frames"]
    work(16, load=0.3)
    assert governor.allowance == Allowance() and not governor.shedding


@pytest.mark.parametrize(("awaited", "step"), [(0.2, 0), (0.5, 5), (1, 7)])
def test_the_last_steps_are_only_for_a_detector_that_is_starved(awaited, step):
    governor = Governor(0.25)
    for frame in range(200):
        governor.record(frame / 25, frame / 25 + 0.01, 0.01, 0, awaited)
    assert governor.allowance == LADDER[step]


def test_one_slow_detection_sheds_nothing():
    governor = Governor(0.25)
    for frame in range(100):
        governor.record(frame / 25, frame / 25 + 0.01, 0.01, 0, 0.4 * (frame == 30))
        assert not governor.shedding


@pytest.mark.parametrize(("worked", "sheds"), [(0.04, False), (0.005, True)])
def test_a_camera_with_time_to_spare_makes_room_on_a_crowded_machine(worked, sheds):
    governor = Governor(0.25)
    for frame in range(50):
        governor.record(frame / 10, frame / 10 + 0.04, worked, 0)
    assert ("points" in governor.shedding) == sheds


class Walking(Greedy):
    """Has one person, who moves at 100 pixels a second."""

    def update(self, frame, detections, poses, extras):
        super().update(frame, detections, poses, extras)
        x, joints = 100 * frame.time, np.full((17, 3), 0.5, np.float32)
        joints[:, 0] = x
        track = Track(1, "person", 1, "detected", (x, 0, x + 4, 8), (100, 0), 1, 0)
        started = [TrackChange("started", frame.index, "person")]
        return Result(frame, [replace(track, pose=Pose(joints, 0.0))], changes=started)


def tracked_frames(schedule, allowance=LADDER[0], count=14):
    """Every frame gets its result, with the person in place and no event repeated."""
    tracker, tracked = Walking(), []
    for n in range(1, count + 1):
        frame = frame_from_image(IMAGE, n, n / 25)
        result = schedule.advance(tracker, frame, None, Extras(), allowance)
        (track,) = result.tracks
        assert result.frame is frame
        assert [track.box[0], track.pose.keypoints[3, 0]] == pytest.approx([4 * n] * 2)
        tracked += [change.id for change in result.changes]
        assert (track.state == "detected") == (tracked[-1] == n)
        assert track.pose.age == pytest.approx((n - tracked[-1]) / 25)
    return tracked


@pytest.mark.parametrize(("live", "step"), [(True, 3), (False, 1)])
def test_live_frames_in_the_allowances_gap_are_extrapolated(workers, live, step):
    schedule = Schedule(Plan(workers), live)
    assert tracked_frames(schedule, Allowance(frame_gap=0.095)) == list(range(1, 15, step))
    assert ("frames" in schedule.starved) == live


def test_a_camera_that_hangs_in_its_turn_stops_no_other(workers):
    with workers.turns.take(0) as taken:
        assert taken
        assert tracked_frames(Schedule(Plan(workers), live=True)) == [1, 13]
    assert tracked_frames(Schedule(Plan(workers), live=True)) == list(range(1, 15))


@pytest.mark.parametrize(("fps", "lag"), [(1, 0), (5, 1)])
def test_a_slow_camera_waits_for_the_detector_and_a_faster_one_does_not(workers, fps, lag):
    tracker, schedule = Greedy(), Schedule(Plan(workers, Network()))
    for n in range(8):
        schedule.advance(tracker, frame_from_image(IMAGE, n + 1, n / fps), fps, Extras())
    assert tracker.detections[-3:] == [(n - lag, n) for n in (6, 7, 8)]
