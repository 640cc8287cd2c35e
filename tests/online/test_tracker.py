"""What users rely on, through `Tracker.update` on synthetic scenes."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steertrack.online import Detections, Extras, Settings, Tracker
from steertrack.online.frames.images import frame_from_image
from steertrack.online.geometry import iou
from steertrack.tools import synthetic
from steertrack.tools.synthetic import Person, SyntheticScene
from tests.online.playing import play, texture

SMALL = {"width": 480, "height": 270, "fps": 15}
NOTHING = Detections(np.empty((0, 4)), np.empty(0))


def boxes_of(played):
    return [[(track.id, track.box) for track in result.tracks] for result in played.results]


def repaint(frame, change):
    return frame_from_image(change(frame.bgr()), frame.index, frame.time)


def walker(seconds, **view):
    return SyntheticScene([Person([(0, -2.5, 8), (seconds, 2.5, 8)])], seconds, **SMALL, **view)


@pytest.mark.parametrize("pose", [False, True])
def test_an_id_survives_seconds_behind_a_pillar(pose):
    scene = synthetic.behind_pillar(6.0, hidden=2.5, **SMALL)
    played = play(scene, rate=2, pose=pose)
    track = played.on(1, 5).id
    assert played.on(1, len(scene) - 2).id == track
    assert all(t.state == "occluded" for t in played.results[len(scene) // 2 + 5].tracks)
    samples = played.samples(track)
    assert [s.frame for s in samples] == list(range(1, len(scene) + 1))
    hidden = samples[len(scene) // 2]
    assert iou(np.array([hidden.box]), scene.truth(hidden.frame).boxes)[0, 0] > 0.5


def test_a_late_result_is_brought_to_the_present():
    scene = synthetic.crossing(4.0, **SMALL)
    played = play(scene, delay=8)
    assert played.on(1, 9) and played.on(2, 9)
    assert played.on(1, len(scene)).id == played.on(1, 9).id
    assert len(played.ids()) == 2


def test_a_late_newcomer_is_followed_round_the_turn_that_they_have_taken_since():
    scene = SyntheticScene([Person([(0, 0, 7), (0.5, 0.7, 7), (2, -1.4, 7)])], 1.6, **SMALL)
    track = play(scene, rate=0.1, delay=22).on(1, 23)
    assert track.velocity[0] < 0


def test_a_box_keeps_up_with_detections_that_leap_away_from_its_trajectories():
    tracker, image = Tracker(), texture(0, 270, 480)
    for n in range(30):
        box = np.array([[200.0, 150, 240, 250]]) - max(n - 15, 0) * np.array([4, 7, 4, 7])
        tracks = tracker.update(image, Detections(box, np.array([0.99])), time=n / 25).tracks
        assert n < 5 or [track.id for track in tracks] == [1]
        assert n < 20 or iou(box, np.array([tracks[0].box]))[0, 0] > 0.6


def test_the_nearer_person_ranks_first_and_hides_the_other():
    scene = synthetic.crossing(4.0, **SMALL)
    near, far = play(scene, rate=2).results[len(scene) // 2].tracks
    assert (near.depth_rank, far.depth_rank) == (0, 1)
    assert near.velocity[0] > 0 > far.velocity[0]
    assert near.visibility > 0.9 > 0.5 > far.visibility


def test_a_moving_camera_and_dropped_frames_break_no_track():
    scene = synthetic.standing(3, 4.0, pan=0.04, **SMALL)
    played = play(
        scene, alter=lambda frame: frame if frame.index % 15 in (1, 2, 6, 7, 12) else None
    )
    assert len(played.ids()) == 3
    assert all(played.on(person, 57) for person in (1, 2, 3))


@pytest.mark.parametrize("box", [(200, 80, 240, 185), (190, 110, 260, 185)], ids=["stands", "sits"])
def test_someone_who_keeps_still_for_minutes_stays_and_leaves_when_gone(box):
    image, tracker = texture(1, 270, 480), Tracker()
    found = Detections(np.array([box], float), np.array([0.95]))
    for n in range(2 * 120):
        assert [
            t.id for t in tracker.update(image, None if n % 2 else found, time=n / 2).tracks
        ] == [1]
    image[60:200, 170:280] = texture(2, 140, 110)
    later = [tracker.update(image, NOTHING, time=120 + n / 2) for n in range(20)]
    assert not later[8].tracks
    assert [(c.kind, c.withdrawn) for result in later for c in result.changes] == [("ended", False)]


@pytest.mark.parametrize(("score", "stays"), [(0.5, False), (0.99, True)])
def test_a_statue_that_the_detector_comes_to_doubt_is_no_person(score, stays):
    scene = SyntheticScene([], 8, **SMALL)
    statue = np.array([[200.0, 80, 240, 185]])

    def detect(index):
        return Detections(statue, np.array([0.99 if index == 1 else score]), typical_score=0.99)

    results = play(scene, rate=2, detect=detect).results
    assert results[0].tracks
    assert {bool(result.tracks) for result in results[45:]} == {stays}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("moves", [True, False])
def test_someone_who_moves_on_the_spot_is_no_scenery_however_weakly_detected(moves, seed):
    ground, tracker, rng = texture(seed), Tracker(), np.random.default_rng(seed)
    cloth, box = texture(seed + 5, 70, 60), np.array([[80, 30.0, 108, 100]])
    shown = []
    for n in range(30):
        image = ground.copy()
        for band in range(0, 70, 14):  # limbs swing both ways, and the body stays
            x = 16 + moves * round(4 * np.sin(n / 2 + rng.normal(0, 0.1))) * (-1) ** (band // 14)
            image[30 + band : 44 + band, 80:108] = cloth[band : band + 14, x : x + 28]
        found = Detections(box, np.array([0.6]), typical_score=0.8)
        shown.append(bool(tracker.update(image, found, time=n / 15).tracks))
    assert set(shown[10:]) == {moves}


@pytest.mark.parametrize("walks_in", [True, False])
def test_someone_who_walked_in_may_sit_still_for_an_hour_on_weak_detections(walks_in):
    ground, cloth, tracker = texture(1), texture(2, 70, 28), Tracker()
    times = [*np.arange(30) / 10, *range(3, 3600, 3)]
    for time in times:
        x = round(20 + 30 * min(time, 2)) if walks_in else 80
        image = ground.copy()
        image[30:100, x : x + 28] = cloth
        box, score = np.array([[x, 30.0, x + 28, 100]]), 0.85 if walks_in and time < 2 else 0.6
        tracks = tracker.update(
            image, Detections(box, np.array([score]), typical_score=0.8), time=time
        ).tracks
    assert [track.id for track in tracks] == [1] * walks_in


def test_a_false_track_is_withdrawn_and_a_late_birth_is_extended_back():
    scene = walker(5)

    def detect(index):
        if index == 1:
            return Detections(np.array([[400.0, 60, 440, 165]]), np.array([0.95]))
        return synthetic.noisy_detections(scene, index)

    played = play(scene, detect=detect)
    assert [t.id for t in played.tracklets if t.withdrawn] == [1]
    assert not played.samples(1)
    first = played.samples(played.on(1, 16).id)[0]
    assert first.frame < 10
    assert iou(np.array([first.box]), scene.truth(first.frame).boxes)[0, 0] > 0.6


def test_the_pose_network_finds_a_walker_whom_the_detector_has_not():
    scene = walker(4)
    assert not play(scene, rate=0.1, detect=lambda _: NOTHING).ids()
    found = play(scene, rate=0.1, pose=True, detect=lambda _: NOTHING).on(1, 25)
    assert found.pose.keypoints.shape == (17, 3)


def test_ids_survive_a_change_of_resolution():
    scene = walker(4)

    def double(frame):
        return (
            repaint(frame, lambda image: cv2.resize(image, (1280, 720)))
            if frame.index > 20
            else frame
        )

    def detect(index):
        found = synthetic.noisy_detections(scene, index)
        return replace(found, boxes=found.boxes * (8 / 3 if index > 20 else 1))

    played = play(scene, pose=False, alter=double, detect=detect)
    assert played.ids() == {1}
    for sample in played.samples(1):
        truth = scene.truth(sample.frame).boxes * (8 / 3 if sample.frame > 20 else 1)
        assert iou(np.array([sample.box]), truth)[0, 0] > 0.5


@pytest.mark.parametrize("trouble", ["night", "black", "outage"])
def test_ids_survive(trouble):
    scene = walker(6)

    def alter(frame):
        if trouble == "night" and frame.index > 35:
            return repaint(frame, lambda image: 255 - cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) // 2)
        if trouble != "night" and 35 < frame.index < 60:
            return repaint(frame, np.zeros_like) if trouble == "black" else None
        return frame

    def detect(index):
        blind = trouble == "black" and 35 < index < 60
        return NOTHING if blind else synthetic.noisy_detections(scene, index)

    played = play(scene, rate=3, alter=alter, detect=detect)
    assert played.on(1, len(scene)).id == played.on(1, 30).id


def test_a_cut_to_another_scene_ends_every_track():
    scene, other = walker(4), cv2.resize(texture(7, 40, 70), (480, 270))
    played = play(
        scene, rate=0.1, alter=lambda f: repaint(f, lambda _: other) if f.index > 20 else f
    )
    assert [change.kind for change in played.results[20].changes] == ["ended"]
    assert played.results[19].tracks and not played.results[20].tracks


def test_frames_that_share_a_time_are_tracked():
    scene = walker(3)
    played = play(scene, alter=lambda frame: replace(frame, time=frame.index // 2 * 2 / scene.fps))
    assert played.on(1, len(scene)).id == 1


def test_nobody_is_reported_in_an_ignored_region():
    scene = walker(5)
    played = play(scene, settings=Settings(ignored=[[(0.4, 0), (0.6, 0), (0.6, 1), (0.4, 1)]]))
    shown = [t.box for r in played.results for t in r.tracks] + [s.box for s in played.samples(1)]
    middles = np.array(shown)[:, ::2].mean(1) / scene.width
    assert played.ids() == {1}
    assert middles.min() < 0.3 and middles.max() > 0.7 and not (abs(middles - 0.5) < 0.09).any()


def test_replays_agree_whatever_is_watched_and_whatever_other_trackers_do():
    scene = synthetic.crowd(5, 2.0, **SMALL)
    plain = play(scene, pose=True)
    watched = play(scene, pose=True, extras=Extras(masks=True, trails=True, boundaries=True))
    assert boxes_of(plain) == boxes_of(watched)
    assert min(plain.ids()) == 1
    assert watched.results[-1].trails.owners.any()


def test_dead_tracks_do_not_pile_up():
    image, tracker, rng = texture(1), Tracker(), np.random.default_rng(0)
    held = []
    for n in range(400):
        corners = rng.uniform(0, 140, (3, 2))
        tracker.update(
            image,
            Detections(np.c_[corners, corners + np.array([4, 10])], np.full(3, 0.95)),
            time=n / 2,
        )
        held.append(len(tracker.scene.figures))
    assert max(held[300:]) < 1.5 * max(held[:100]) < 100


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_every_id_starts_once_ends_once_and_is_settled_in_order(seed):
    scene = synthetic.crowd(6, 5.0, seed, width=320, height=180, fps=6)
    detect = partial(synthetic.noisy_detections, scene, jitter=0.06, miss_rate=0.3, false_rate=2)
    played = play(scene, rate=3, pose=seed % 2, detect=detect)
    alive, gone = set(), set()
    for result in played.results:
        for change in result.changes:
            assert (change.id in alive) != (change.kind == "started") and change.id not in gone
            assert change.into is None or change.into in alive
            alive ^= {change.id}
            gone |= {change.id} - alive
        ids = [track.id for track in result.tracks]
        assert len(set(ids)) == len(ids) and set(ids) <= alive
    merged = {change.id for change in played.changes if change.kind == "merged"}
    assert merged == {track for tracklet in played.tracklets for track in tracklet.merged_ids}
    assert sorted(t.id for t in played.tracklets if t.ended) == sorted((alive | gone) - merged)
    for track in played.ids():
        frames = [sample.frame for sample in played.samples(track)]
        assert frames == sorted(set(frames))
        assert all(np.isfinite(s.box).all() and s.box[0] < s.box[2] for s in played.samples(track))


@pytest.mark.parametrize("rate", [0.5, 15])
def test_settled_samples_keep_their_poses_with_the_shortest_window(rate):
    played = play(walker(6), rate, Settings(window=0.5), pose=True)
    posed = {r.frame.index for r in played.results if r.tracks and r.tracks[0].pose}
    assert len(posed) > 80
    assert {s.frame for s in played.samples(1) if s.pose} >= posed


def test_someone_hidden_for_over_a_thousand_frames_leaves_no_hole():
    image, tracker = texture(1), Tracker(Settings(occlusion_limit=30))
    box = np.array([[40.0, 10, 80, 110]])
    samples = []
    for n in range(1700):
        found = NOTHING if 200 < n < 1500 else Detections(box, np.array([0.95]))
        result = tracker.update(image, None if n % 50 else found, time=n / 100)
        samples += [(t.id, s) for t in result.tracklets for s in t.samples]
    samples += [(t.id, s) for t in tracker.finish().tracklets for s in t.samples]
    assert [(track, s.frame) for track, s in samples] == [(1, n + 1) for n in range(1700)]
    assert iou(np.array([s.box for _, s in samples]), box).min() > 0.8
