"""What `Tracker` is given: bad input, wrong settings and ignored regions."""

import numpy as np
import pytest

from steertrack.online import Detections, IgnoredRegion, InputError, Settings, Tracker
from tests.online.playing import texture


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"time": None}, "needs its time"),
        ({"time": -1}, "time went back"),
        ({"frame": np.zeros((9, 9, 4), np.uint8)}, "BGR"),
        ({"frame": np.zeros((2, 9000), np.uint8)}, "limit is 8192"),
        ({"detections": Detections(np.ones((2, 3)), np.ones(2))}, r"\(n, 4\)"),
        ({"detections": Detections(np.ones((1, 4)) * np.nan, np.ones(1))}, "finite"),
        ({"detections": Detections(np.ones((1, 4)), np.array([87.0]))}, "0 to 1"),
        ({"detections": Detections(np.array([[50, 50, 10, 30]]), np.ones(1))}, "width and height"),
        ({"detections": Detections(np.ones((1001, 4)), np.ones(1001))}, "limit is 1000"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_the_tracker_usable(arguments, cause):
    tracker, image = Tracker(), texture(0)
    tracker.update(image, Detections(np.array([[40, 10, 80, 110]]), np.array([0.95])), time=0)
    with pytest.raises(InputError, match=cause):
        tracker.update(**{"frame": image, "time": 0.1, **arguments})
    assert [track.id for track in tracker.update(image, time=0.1).tracks] == [1]


def test_a_region_on_the_ground_ignores_those_who_stand_in_it():
    floor = [(0, 0.6), (1, 0.6), (1, 1), (0, 1)]
    image = texture(1, 270, 480)
    found = Detections(np.array([[200.0, 80, 240, 185]]), np.array([0.95]))

    def tracks(region):
        return Tracker(Settings(ignored=[region])).update(image, found, time=0).tracks

    assert not tracks(IgnoredRegion(floor))
    assert tracks(IgnoredRegion(floor, "center")) and tracks(floor)


def test_ignored_regions_change_without_ending_a_track():
    image, tracker = texture(1, 270, 480), Tracker(first_id=7)
    found = Detections(np.array([[200.0, 80, 240, 185]]), np.array([0.95]))
    seen = []
    for n, regions in enumerate([[], [[(0, 0), (1, 0), (1, 1), (0, 1)]], []]):
        tracker.ignore(regions)
        seen.append([track.id for track in tracker.update(image, found, time=n / 5).tracks])
    assert seen == [[7], [], [7]]
    assert tracker.next_id == 8


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"method": "typo"}, "no-steering"),
        ({"pose_parts": frozenset({"typo"})}, "the parts are"),
        ({"ignored": [[(0, 0), (640, 0), (640, 480)]]}, "fractions"),
    ],
)
def test_a_wrong_setting_is_refused_when_it_is_made(keys, cause):
    with pytest.raises(InputError, match=cause):
        Settings(**keys)
