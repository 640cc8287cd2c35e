import cv2
import numpy as np
import pytest

from steertrack.online import Extras, Settings, Tracker
from steertrack.online.frames.images import frame_from_image
from steertrack.online.geometry import iou
from steertrack.online.segment.boundaries import frame_graph
from steertrack.online.segment.discontinuities import embed
from steertrack.tools import synthetic
from steertrack.tools.research import clustering
from steertrack.tools.synthetic import Person, SyntheticScene

MOTION_ONLY = Settings(motion_only=True)
PARAMS = MOTION_ONLY.params


def follow(scene):
    """Per frame: the result, and each person's best IoU with a track."""
    tracker = Tracker(MOTION_ONLY)
    for frame in scene:
        result = tracker.update(frame)
        boxes = np.reshape([track.box for track in result.tracks], (-1, 4))
        yield result, iou(scene.truth(frame.index).boxes, boxes).max(1, initial=0)


@pytest.mark.parametrize("pan", [0.0, 0.04])
def test_someone_who_pauses_keeps_their_track(pan):
    walker = Person([(-1, -3, 8), (1.5, 0, 8), (9, 0, 8)])
    steps = list(follow(SyntheticScene([walker], 4.5, fps=10, pan=pan)))[8:]
    assert min(overlaps[0] for _, overlaps in steps) > 0.4
    assert len({result.tracks[0].id for result, _ in steps}) == 1
    assert [track.label for track in steps[-1][0].tracks] == ["object"]


@pytest.mark.parametrize("pan", [0.0, 0.1])
def test_nothing_is_found_where_nothing_moves(pan):
    assert not any(result.tracks for result, _ in follow(synthetic.standing(2, 2, fps=10, pan=pan)))


def test_a_light_that_comes_on_is_no_object():
    scene, tracker = synthetic.standing(1, 2, fps=10), Tracker(MOTION_ONLY)
    for index in range(1, len(scene) + 1):
        image = scene.truth(index).image.copy()
        image[100:300, 100:400] = cv2.add(image[100:300, 100:400], (50 * (index > 8),) * 3)
        assert not tracker.update(image, time=scene.time(index)).tracks


def test_the_merge_threshold_chooses_between_parts_and_wholes():
    """A small block slides along a large one, so that the two are never apart."""
    ground, cloth = (
        cv2.GaussianBlur(
            np.random.default_rng(seed).integers(low, low + 120, (180, 320), np.uint8), (0, 0), 1
        )
        for seed, low in ((0, 0), (1, 130))
    )
    counts = []
    for threshold in (0.1, 1.0):
        tracker = Tracker(Settings(motion_only=True, merge_threshold=threshold))
        for n in range(26):
            image = ground.copy()
            if n > 3:
                image[90:130, 40 + 2 * n : 160 + 2 * n] = cloth[:40, :120]
                image[50:90, 30 + 4 * n : 90 + 4 * n] = cloth[60:100, :60]
            result = tracker.update(image, time=n / 15)
        counts.append(len(result.tracks))
    assert counts == [2, 1]


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 3), (50, 60)])
def test_tiny_and_thin_frames_are_harmless(shape):
    texture = np.random.default_rng(0).integers(0, 256, (800, 800), np.uint8)
    texture, tracker = cv2.GaussianBlur(texture, (0, 0), 1.5), Tracker(MOTION_ONLY)
    for n in range(8):
        image = texture[: shape[0], 2 * n : 2 * n + shape[1]].copy()
        frame = frame_from_image(image, n + 1, n / 10, image)
        result = tracker.update(frame, extras=Extras(masks=True, boundaries=True))
    assert result.masks == [] and result.boundaries.size


def test_boundaries_lie_on_the_outlines_of_what_moves():
    scene, tracker = synthetic.crossing(4.0, 0.7, fps=10), Tracker(MOTION_ONLY)
    for index in range(1, 11):
        result = tracker.update(scene.frame(index), extras=Extras(boundaries=index == 10))
    found = cv2.resize(result.boundaries, (640, 360), interpolation=cv2.INTER_NEAREST) > 0.5
    people = (scene.truth(10).labels > 0).view(np.uint8)
    outline = cv2.morphologyEx(people, cv2.MORPH_GRADIENT, np.ones((3, 3))) > 0

    def near(pixels):
        return cv2.dilate(pixels.view(np.uint8), np.ones((9, 9))) > 0

    assert near(outline)[found].mean() > 0.6
    assert near(found)[outline].mean() > 0.6


def test_merging_misses_and_over_segments_less_across_the_eigenvalue_thresholds():
    curves = clustering.discretisations(range(5))
    missed, extra = np.mean(curves.pop("Rotation and merging"), 0)
    for curve in curves.values():
        assert missed < np.mean(curve, 0)[0] and extra < 0.7 * np.mean(curve, 0)[1]


def test_repulsions_keep_most_pairs_apart_that_the_same_cut_alone_joins():
    """They fail where one of the two barely moves before they meet, as on the last two seeds."""
    scores = clustering.leakages(range(6))
    ours, control = (
        np.reshape([score.leakage for score in scores[name]], (6, -1)).mean(axis=1)
        for name in ("Topological tracking", "Saliency and components, no repulsions")
    )
    assert control.min() > 25
    assert np.median(ours) < 10 and ours.mean() < 0.65 * control.mean()


def test_boundaries_do_not_depend_on_where_arrays_lie_in_memory():
    scene, tracker = synthetic.crowd(4, 0.8, fps=10, pan=0.05), Tracker(MOTION_ONLY)
    for frame in scene:
        tracker.update(frame)
    graph, random, ballast, found = (
        frame_graph(tracker.scene, PARAMS)[1],
        np.random.default_rng(0),
        [],
        set(),
    )
    for _ in range(150):
        ballast += [np.ones(size) for size in random.integers(1, 300, 9)][::2]
        found.add(b"".join(part.vectors.tobytes() for part in embed(graph, 16, PARAMS.embedding)))
    assert len(found) == 1
