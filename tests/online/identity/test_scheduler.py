from itertools import pairwise

from steertrack.online import Tracker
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
