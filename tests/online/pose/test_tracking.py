import subprocess
import sys
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online import InputError, Settings, Tracker
from steertrack.online.params import Params
from steertrack.online.pose.assignment import OWN, RIVAL, measure_distances
from steertrack.online.pose.model import DEFAULT_PARTS
from steertrack.online.pose.skeleton import MIRROR
from steertrack.online.pose.snapshots import OwnedPoints
from steertrack.online.pose.table import PoseTable
from steertrack.tools import synthetic
from steertrack.tools.evaluation.poses import joint_errors
from steertrack.tools.synthetic import Person, SyntheticScene


def play(scene, settings=None, delay=1, alter=lambda seen: seen):
    """Each frame's result, and the requests made after it."""
    tracker, waiting, results, requests = Tracker(settings), {}, [], []
    for frame in scene:
        found = synthetic.noisy_detections(scene, frame.index) if frame.index % 5 == 1 else None
        results.append(tracker.update(frame, found, poses=waiting.pop(frame.index, ())))
        crops = tracker.pose_requests()
        seen = [alter(synthetic.noisy_pose(scene, crop, flip_rate=0)) for crop in crops]
        waiting[frame.index + delay] = seen
        requests += crops
    return results, requests


def last_errors(scene, results):
    (track,) = results[-1].tracks
    return joint_errors(scene.truth(len(scene)).joints[0], track.pose.keypoints)


def walker(seconds=1.6, **view):
    return SyntheticScene([Person([(-1, -3, 7), (4, 3, 7)])], seconds, **view)


@pytest.mark.parametrize("delay", [1, 6, 16])
def test_a_late_observation_is_brought_to_the_present(delay):
    scene = walker()
    results, _ = play(scene, delay=delay)
    assert np.median(last_errors(scene, results)) < 0.15
    assert results[-1].tracks[0].pose.age >= delay / scene.fps - 1e-9


def test_poses_are_in_source_pixels_when_the_picture_is_shrunk():
    scene = walker(0.6, width=1440, height=810)
    assert np.median(last_errors(scene, play(scene)[0])) < 0.15


def test_runs_go_to_whoever_moves_within_the_rate():
    people = [Person([(0, -2.5, 7)]), *synthetic.exercising(1).people]
    scene = SyntheticScene(people, 3)
    results, requests = play(scene, Settings(pose_rate=4))
    still, active = sorted(results[-1].tracks, key=lambda track: track.box[0])
    runs = Counter(request.track for request in requests if request.frame > 25)
    assert 1 <= runs[still.id] < runs[active.id]
    frames = [request.frame for request in requests if request.track == active.id]
    assert np.diff(frames).min() >= scene.fps / 4


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_shares_the_cameras_budget_and_everybody_gets_a_pose(seed):
    scene = synthetic.crowd(8, 3, fps=15, seed=seed)
    (results, few), (_, many) = (
        play(scene, Settings(params=Params().changed({"pose_scheduler.budget": budget})))
        for budget in (4, 1000)
    )
    assert len(few) <= 4 * 3.5 < 0.8 * len(many)
    in_view = [track for track in results[-1].tracks if track.visibility > 0.8]
    assert {track.id for track in in_view} <= {request.track for request in few}


def test_a_large_athlete_gets_many_runs_and_a_small_or_still_person_few():
    def runs(scene, n):
        return len(play(scene(1, 2, fps=15, width=16 * n, height=9 * n))[1])

    large = runs(synthetic.exercising, 60)
    assert large > 10  # more than the five a second of anyone in a crowd
    assert 1 <= runs(synthetic.exercising, 15) < large / 2
    assert 1 <= runs(synthetic.standing, 60) < large / 3


@pytest.mark.parametrize("seed", range(3))
def test_a_crop_hides_the_neighbour_and_none_of_its_own_person(seed):
    scene = synthetic.side_by_side(0.6, gap=0.9, seed=seed)
    request = play(scene, Settings(pose_rate=0))[1][-1]
    side, labels = len(request.hidden), scene.truth(request.frame).labels
    to_frame = request.to_frame() / (side, side, 1)
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    people = cv2.warpAffine(labels.astype(np.uint8), to_frame, (side, side), flags=flags)
    own = people[side // 2 - 4, side // 2]
    assert (request.hidden[people == own] > 0).mean() < 0.02
    assert (request.hidden[people == 3 - own] > 0).mean() > 0.8
    assert play(synthetic.standing(1, 0.2))[1][0].hidden is None


@pytest.mark.parametrize("seed", range(3))
def test_joints_that_are_wrong_score_lower_than_those_that_are_right(seed):
    scene, pairs = synthetic.exercising(1, 3, seed), []
    for result in play(scene, Settings(pose_rate=0.5, pose_parts=frozenset()))[0][2:]:
        joints = result.tracks[0].pose.keypoints
        errors = joint_errors(scene.truth(result.frame.index).joints[0], joints)
        pairs.append([joints[:, 2], errors])
    scores, errors = np.concatenate(pairs, 1)
    assert scores[errors < 0.2].mean() > scores[errors > 0.3].mean() + 0.05


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("own", [True, False])
def test_bare_joints_are_taken_if_they_are_the_tracks_own_and_not_from_beside_it(own, seed):
    scene = walker(1, seed=seed)

    def bare(seen):
        """As a user's model gives them: no silhouette, and scores well under 1."""
        beside = np.array([0 if own else 0.35 * seen.request.size, 0, 0])
        keypoints = seen.keypoints * (1, 1, 0.7) + beside
        return replace(seen, presence=0.75, keypoints=keypoints, silhouette=None, anchors=None)

    results = play(scene, alter=bare)[0][2:]
    assert {result.tracks[0].pose is not None for result in results} == {own}


def test_a_rate_of_zero_looks_at_every_frame():
    _, requests = play(synthetic.standing(1, 0.6), Settings(pose_rate=0))
    assert [request.frame for request in requests][-10:] == list(range(6, 16))


def test_the_crop_is_centred_on_the_hips_and_turned_with_the_torso():
    scene = synthetic.standing(1, 0.8)
    hips = scene.truth(1).joints[0, 11:13, :2].mean(axis=0)
    cos, sin = np.cos(0.3), np.sin(0.3)

    def leaning(seen):
        keypoints = seen.keypoints.copy()
        keypoints[:, :2] = (keypoints[:, :2] - hips) @ [[cos, sin], [-sin, cos]] + hips
        return replace(seen, keypoints=keypoints)

    request = play(scene, Settings(pose_rate=0), alter=leaning)[1][-1]
    assert request.center == pytest.approx(hips, abs=4)
    assert request.angle == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("mended", [True, False])
def test_one_flipped_observation_is_mended(mended):
    scene = synthetic.standing(1, 0.4)

    def flipped(seen):
        return replace(seen, keypoints=seen.keypoints[MIRROR]) if seen.request.frame == 9 else seen

    parts = DEFAULT_PARTS - {"mrf"} - (set() if mended else {"flips"})
    results, _ = play(scene, Settings(pose_rate=0, pose_parts=parts), alter=flipped)
    assert (last_errors(scene, results).max() < 0.2) == mended


def test_someone_behind_a_pillar_shows_no_joints_and_gets_them_back():
    scene = synthetic.behind_pillar(4, hidden=0.8, fps=12)
    results, _ = play(scene)
    hidden = [r for r in results if not scene.truth(r.frame.index).visibility.any()][4:]
    assert len(hidden) > 3
    assert not any(t.pose and t.pose.keypoints[:, 2].any() for r in hidden for t in r.tracks)
    assert np.median(last_errors(scene, results)) < 0.2


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_an_observation_that_is_not_of_this_world_is_ignored(value):
    def spoilt(seen):
        keypoints = seen.keypoints.copy()
        keypoints[9, 0] = value
        return replace(seen, keypoints=keypoints) if seen.request.frame == 5 else seen

    scene = synthetic.standing(1, 0.3)
    assert last_errors(scene, play(scene, Settings(pose_rate=0), alter=spoilt)[0]).max() < 0.2


def test_parts_that_are_off_are_imported_only_when_asked_for():
    program = """
import sys
from steertrack.online import Settings, Tracker
for parts in (None, {"dense-flow"}, {"segmentability"}, {"pose-from-flow"}):
    Tracker(Settings(pose_parts=parts))
    loaded = {name.rpartition(".")[2] for name in sys.modules if ".online.pose." in name}
    print(*sorted(loaded & {"dense", "segmentability", "proposals"}))
"""
    lines = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert lines == ["", "dense", "dense segmentability", "dense proposals segmentability"]


def test_a_changed_number_reaches_its_own_tracker_alone():
    scene, sooner = synthetic.standing(1, 2), Params().changed({"pose_scheduler.max_wait": 0.3})
    changed, usual = (len(play(scene, Settings(params=params))[1]) for params in (sooner, Params()))
    assert changed >= usual + 2


def test_an_unknown_part_is_refused_by_name():
    with pytest.raises(InputError, match="'elbows'"):
        Tracker(Settings(pose_parts=frozenset({"elbows"})))


@given(st.lists(st.sets(st.integers(1, 12)), max_size=8))
def test_the_table_keeps_rows_for_life_and_hands_out_clean_ones(generations):
    table, known = PoseTable(), set()
    for tick, ids in enumerate(generations):
        rows = table.keep(ids, tick)
        assert table.records["id"][rows].tolist() == list(ids)
        assert table.records["torso"][rows].tolist() == [i * (i in known) for i in ids]
        table.records["torso"][rows], known = list(ids), ids
    assert len(table.records) <= 24


@given(st.integers(0, 999))
def test_assignment_keeps_the_worst_frames_distance_to_the_nearest_point(seed):
    rng, table = np.random.default_rng(seed), PoseTable()
    rows, owners = table.keep([1, 2], 0), np.repeat([1, 2], 6)
    points = (rng.uniform(0, 50, (2, 29, 2)) @ (1, 1j)).astype(np.complex64)
    person = table.records[0]
    person["torso"], person["hypotheses"]["path"][0, :2] = 10, points[:, 12:]
    for tick in range(2):
        cluster = points[tick, :12]
        measure_distances(table.records, rows, 0, 0, tick, OwnedPoints(owners, cluster, cluster))
    gaps = np.abs(points[:, 12:, None] - points[:, None, :12]) / 10
    apart = person["hypotheses"]["distances"][0]
    assert apart[OWN] == pytest.approx(gaps[..., :6].min(axis=2).max(axis=0), rel=1e-4)
    assert apart[RIVAL] == pytest.approx(gaps[..., 6:].min(axis=2).max(axis=0), rel=1e-4)
