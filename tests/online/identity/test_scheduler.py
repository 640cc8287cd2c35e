from itertools import pairwise

import numpy as np
import pytest

from steertrack.online import Detections, DetectorTraits, Tracker
from steertrack.online.geometry import covered
from steertrack.tools import synthetic
from steertrack.tools.synthetic import Person, SyntheticScene


def looks(scene):
    """The time and the region of each request, answered on the next frame."""
    tracker, found, asked = Tracker(), None, []
    for frame in scene:
        tracker.update(frame, found)
        found = None
        if request := tracker.detection_request():
            asked.append((frame.time, request.region))
            found = synthetic.noisy_detections(scene, frame.index, region=request.region)
    return asked


def test_an_empty_scene_is_hardly_looked_at_and_a_newcomer_at_once():
    person = Person([(8, -3, 8), (12, 2, 8)], present=(8, 12))
    times = [time for time, _ in looks(SyntheticScene([person], 11, fps=12, width=480, height=270))]
    assert times[0] == 0
    assert 8 <= times[1] < 8.5
    assert max(b - a for a, b in pairwise(times[1:])) <= 1


def test_small_people_get_tiles_and_large_ones_do_not():
    def tiles(distance):
        people = [Person([(0, x, distance), (5, x + 1, distance)]) for x in (-2, -1, 0)]
        return [region for _, region in looks(SyntheticScene(people, 4, fps=12)) if region]

    assert not tiles(7)
    assert all(x1 < 280 < x2 and x2 - x1 < 400 for x1, _, x2, _ in tiles(19) or [(0, 0, 0, 0)])


NANO = DetectorTraits(seconds=0.02, max_crops=24, crop_area=0.07)


def requests(scene, traits):
    """Each request with its time, answered on the next frame."""
    tracker, found, asked = Tracker(), None, []
    for frame in scene:
        tracker.update(frame, found)
        found = None
        if request := tracker.detection_request(traits):
            asked.append((frame.time, request))
            found = synthetic.noisy_detections(scene, frame.index, region=request.region)
            if request.crops is not None:
                inside = covered(found.boxes, request.crops)
                kept = inside.max(1) > 0.99
                found = Detections(
                    found.boxes[kept], found.scores[kept], frame=frame.index, area=traits.crop_area,
                    crops=request.crops, crop_index=inside.argmax(1)[kept],
                )  # fmt: skip
    return asked


@pytest.mark.parametrize("seed", range(3))
def test_crops_frame_the_people_and_only_a_detector_that_takes_them_gets_any(seed):
    scene = synthetic.crowd(4, 3, seed, fps=15, width=480, height=270)
    mosaics = [request for _, request in requests(scene, NANO) if request.crops is not None]
    framed = [covered(scene.truth(r.frame).boxes, r.crops).max(0) > 0.9 for r in mosaics]
    assert len(mosaics) > 5 and np.concatenate(framed).mean() > 0.85
    assert all(r.crops is None and r.area == 1 for _, r in requests(scene, DetectorTraits(0.02)))


def test_a_slower_detector_is_asked_less_often():
    scene = synthetic.crowd(4, 6, fps=15, width=480, height=270)
    slow, fast = (len(requests(scene, DetectorTraits(seconds))) for seconds in (0.2, 0.02))
    assert 4 <= slow <= 9 < fast


def test_small_people_get_a_strip_at_a_larger_scale():
    def strips(distance):
        people = [Person([(0, x, distance), (5, x + 1, distance)]) for x in (-2, -1, 0)]
        scene = SyntheticScene(people, 3, fps=12)
        found = [request for _, request in requests(scene, NANO) if request.region]
        return [covered(scene.truth(r.frame).boxes, np.array([r.region])).min() for r in found]

    assert not strips(7)
    assert min(strips(28)) == pytest.approx(1)
