from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online import Detections, Extras, Settings, Tracker
from steertrack.online.frames.history import FrameHistory
from steertrack.online.frames.images import frame_from_image
from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.geometry import iou
from steertrack.online.params import Params
from steertrack.online.scene import Figure, Scene, Silhouette
from steertrack.online.segment.masks import Masker
from steertrack.online.trajectories.affinity import Affinities
from steertrack.online.trajectories.store import Trajectories
from steertrack.online.types import Mask
from steertrack.tools import synthetic
from steertrack.tools.evaluation.masks import paint_masks, score_masks
from tests.online.playing import texture

CROWD = synthetic.crowd(4, 1.6, fps=15, seed=2)


@cache
def tracked(scene, watched, posed=True):
    """`watched` lists the frames on which every extra is asked for."""
    tracker, poses, results = Tracker(), [], []
    for frame in scene:
        extras = Extras(*[frame.index in watched] * 2, boundaries=frame.index in watched[::10])
        found = synthetic.noisy_detections(scene, frame.index)
        results.append(tracker.update(frame, found, poses=poses, extras=extras))
        poses = [synthetic.noisy_pose(scene, asked) for asked in tracker.pose_requests()] * posed
    return results


def mean_iou(scene, results):
    """Over the people who have a track, since finding them is not the masks' job."""
    truth = {}
    for result in results:
        known = scene.truth(result.frame.index)
        boxed = iou(known.boxes, np.array([track.box for track in result.tracks])).max(1) > 0.5
        assert boxed.mean() >= 0.5
        truth[known.index] = known.labels * np.isin(known.labels, known.ids[boxed])
    found = {r.frame.index: paint_masks(r.masks, r.frame.luma.shape) for r in results}
    return score_masks(truth, found).exclusive_iou


@pytest.mark.parametrize("seed", range(3))
def test_masks_follow_the_visible_pixels_far_better_than_boxes(seed):
    scene = synthetic.crowd(4, 1.2, fps=15, seed=seed)
    posed, plain = (tracked(scene, range(99), posed)[8:] for posed in (True, False))
    boxes = mean_iou(scene, [replace(r, masks=[box_mask(t) for t in r.tracks]) for r in plain])
    assert mean_iou(scene, posed) > max(0.75, mean_iou(scene, plain))
    assert mean_iou(scene, plain) > max(0.65, boxes + 0.15)


def box_mask(track):
    left, top, right, bottom = np.clip(track.box, 0, (640, 360) * 2).round().astype(int)
    return Mask(track.id, left, top, np.ones((bottom - top, right - left), bool))


def test_masks_are_in_source_pixels_when_the_tracker_works_on_fewer():
    scene = synthetic.crossing(1.0, 3.0, width=1500, height=800, fps=8)
    assert mean_iou(scene, tracked(scene, range(99))[-2:]) > 0.7


def test_frames_that_the_motion_gate_skips_keep_the_background():
    masks = []
    for gated in (True, False):
        params = Params().changed({"motion_gate.calm_after": 0.5 if gated else 99})
        tracker, ground = Tracker(Settings(params=params)), texture(1)
        for n in range(70):
            tracker.update(ground, time=n / 25, extras=Extras(masks=True))
        assert (tracker.scene.history.tick < 50) == gated
        image, found = ground.copy(), Detections(np.array([[50, 10, 110, 110]]), np.array([0.99]))
        image[10:110, 52:76] = 255 - ground[10:110, 52:76] // 4 * 4
        (mask,) = tracker.update(image, found, time=2.8, extras=Extras(masks=True)).masks
        masks.append(paint_masks([mask], image.shape))
    assert (masks[0] & masks[1]).sum() > 0.95 * (masks[0] | masks[1]).sum()


def test_watching_changes_no_track():
    def described(results):
        return [
            (t.id, t.box, t.score, t.state, t.pose and t.pose.keypoints.tolist())
            for result in results
            for t in result.tracks
        ]

    plain = tracked(CROWD, ())
    assert described(plain) and all(result.masks is None for result in plain)
    for watched in (range(99), (3, 4, 9, 15, 16, 17)):
        assert described(tracked(CROWD, watched)) == described(plain)


def scenes(images, figures):
    """Scenes with no trajectories; `figures` gives each frame's."""
    store, previous = Trajectories(FrameHistory()), None
    for index, (image, present) in enumerate(zip(images, figures, strict=True), 1):
        frame = frame_from_image(image, index, index / 25)
        picture = ImagePyramid(frame.luma, frame.chroma)
        store.history.advance(index, frame.time, picture)
        store.extend(previous, picture)
        yield Scene(frame, picture, previous, store, Affinities(store, 1), present)
        previous = picture


def figure(identity, box, **fields):
    return replace(Figure(identity, "person", box, (0, 0), "detected", 1.0, 0), **fields)


boxes = st.tuples(*[st.floats(-200, 300)] * 2, *[st.floats(0, 400)] * 2).map(
    lambda box: (box[0], box[1], box[0] + box[2], box[1] + box[3])
)


@given(
    st.tuples(st.integers(1, 120), st.integers(1, 160)),
    st.lists(st.lists(boxes, max_size=4), min_size=1, max_size=3),
)
def test_any_boxes_give_masks_inside_the_frame_that_never_overlap(shape, frames):
    images = np.random.default_rng(0).integers(0, 256, (len(frames), *shape, 3), np.uint8)
    masker = Masker(Params())
    for scene in scenes(images, [[figure(*each) for each in enumerate(f, 1)] for f in frames]):
        masks = masker.masks(scene)
        assert all(mask.pixels.any() and min(mask.left, mask.top) >= 0 for mask in masks)
        assert np.count_nonzero(paint_masks(masks, shape)) == sum(m.pixels.sum() for m in masks)


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_the_nearer_figure_gets_what_both_claim(order):
    image = np.full((120, 160), 60, np.uint8)
    image[20:100, 50:110] = 200
    places = {1: (50, 20, 95, 100), 2: (65, 20, 110, 100)}
    [scene] = scenes([image], [[figure(identity, places[identity]) for identity in order]])
    assert (paint_masks(Masker(Params()).masks(scene), image.shape)[45:75, 74:86] == order[0]).all()


def test_hidden_and_unreported_figures_have_no_mask():
    hidden = figure(1, (50, 20, 90, 100), visibility=0.0)
    unsure = figure(2, (50, 20, 90, 100), reported=False)
    [scene] = scenes([np.zeros((120, 160), np.uint8)], [[hidden, unsure]])
    assert Masker(Params()).masks(scene) == []


@pytest.mark.parametrize("delay", [1, 3])
def test_a_late_silhouette_is_carried_with_the_part_that_moved(delay):
    """Two like bars lie in one box. The network saw one, which has since moved within the box."""
    images = np.full((delay + 1, 100, 100), 60, np.uint8)
    images[:, 14:86, 68:80] = 200
    for n, image in enumerate(images):
        image[14:86, 20 + 2 * n : 32 + 2 * n] = 200
        image[14:22, 20 + 2 * n : 80] = 130
    pixels = np.where((images[0] > 60) & ~((images[0] == 200) & (np.arange(100) > 60)), 255, 0)
    place = np.array([[100.0, 0, 0], [0, 100, 0]])
    seen = Silhouette(pixels.astype(np.uint8), (0, 0), delay / 25, 1, place)
    box, masker = (20, 14, 80, 86), Masker(Params())
    present = [[figure(1, box, reported=False)]] * delay + [[figure(1, box, silhouette=seen)]]
    for scene in scenes(images, present):
        labels = paint_masks(masker.masks(scene), (100, 100))
    assert labels[30:80, 20 + 2 * delay : 32 + 2 * delay].mean() > 0.9
    assert labels[30:80, 68:80].mean() < 0.1
