import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steertrack.online.frames.images import frame_from_image
from steertrack.online.site.ground import GroundPlane
from steertrack.online.site.locator import Locator
from steertrack.online.types import Ending, InputError, Result, Sample, Track, Tracklet

WIDTH, HEIGHT = 640, 360
MARKS = np.array([[-2, 8], [2, 8], [3, 14], [-3, 14], [0, 10], [-1, 12], [1.5, 9], [2, 12]], float)
BLANK = np.zeros((HEIGHT, WIDTH), np.uint8)


def pixel(x, y, z=0.0, pitch=0.25, height=4.0):
    ahead = y * np.cos(pitch) + (height - z) * np.sin(pitch)
    down = (height - z) * np.cos(pitch) - y * np.sin(pitch)
    return WIDTH / 2 + 500 * x / ahead, HEIGHT / 2 + 500 * down / ahead


def points(count=4, **camera):
    return np.array(
        [[*np.divide(pixel(*at, **camera), (WIDTH, HEIGHT)), *at] for at in MARKS[:count]]
    )


def box_at(x, y, tall=1.7, shown=1.0):
    (column, bottom), (_, top) = pixel(x, y), pixel(x, y, tall)
    half = 0.17 * (bottom - top)
    return column - half, top, column + half, top + shown * (bottom - top)


def step(locator, index, box, feet=1.0, label="person", tracklets=()):
    track = Track(1, label, 0.9, "detected", box, (0, 0), 1, 0, feet_visible=feet)
    return locator.update(Result(frame_from_image(BLANK, index, index / 25), [track], tracklets))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.floats(0.15, 0.5), st.floats(3, 4.5), st.floats(0, 6.3), st.booleans(),
    st.sampled_from([0, 5e6]), st.integers(4, 8),
)  # fmt: skip
def test_any_axes_give_exact_places_and_the_true_vertical(pitch, height, turn, mirror, far, count):
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    axes[0] *= -1 if mirror else 1
    rows = points(count, pitch=pitch, height=height)
    rows[:, 2:] = rows[:, 2:] @ axes + far
    ground = GroundPlane(rows)
    feet, head = (np.divide(pixel(1, 11, z, pitch, height), (WIDTH, HEIGHT)) for z in (0, 1))
    assert ground.to_floor(feet[None])[0] - far == pytest.approx([1, 11] @ axes, abs=1e-4)
    raised = np.append(feet, 1) / ground.inverse_depth(feet) + ground.vertical(WIDTH / HEIGHT)
    assert raised[:2] / raised[2] == pytest.approx(head, abs=1e-4)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (points(3), "4 to 50 points"),
        (points() * (WIDTH, HEIGHT, 1, 1), "fractions"),
        (points() * (1, 1, np.nan, 1), "no place"),
        (points()[[0, 1, 2, 2]], "degenerate"),
        (points()[[0, 0, 0, 0]], "degenerate"),
        ([[0.1, 0.9, 0, 0], [0.5, 0.9, 1, 0.5], [0.9, 0.9, 2, 0], [0.5, 0.5, 1, 3]], "picture"),
        ([[0.1, 0.9, 0, 0], [0.9, 0.9, 1, 0], [0.8, 0.5, 2, 0], [0.2, 0.5, 0, 3]], "floor"),
        (np.hstack([points()[:, :2], MARKS[[1, 0, 2, 3]]]), r"about \d+\.\d\d m.*swapped"),
    ],
)
def test_points_that_fix_no_plane_are_refused(rows, words):
    with pytest.raises(InputError, match=words):
        GroundPlane(rows)


@pytest.mark.parametrize("wrong", range(8))
def test_a_wrong_point_is_refused_with_its_error_and_small_errors_are_not(wrong):
    rows = points(8)
    rows[:, 2:] += np.random.default_rng(wrong).normal(0, 0.03, (8, 2))
    assert GroundPlane(rows).errors.max() < 0.15
    rows[wrong, 2] += 2
    with pytest.raises(InputError, match=f"point {wrong + 1} is") as error:
        GroundPlane(rows)
    assert float(re.search(r"([\d.]+) m", str(error.value))[1]) == pytest.approx(2, abs=0.4)


def test_the_grid_lies_on_whole_metres_inside_the_frame():
    ground = GroundPlane(points())
    size, lines = ground.grid()
    assert size == 1 and len(lines) > 20
    assert np.all(np.abs(np.array(lines) - 0.5) <= 0.5 + 1e-6)
    for line in lines:
        ends = ground.to_floor(np.array(line))
        assert np.abs(ends - ends[0].round()).max(0).min() < 1e-6


def test_above_the_horizon_there_is_no_position():
    locator, horizon = Locator(GroundPlane(points())), pixel(0, 1e9)[1]
    track = step(locator, 1, (300, horizon - 30, 310, horizon - 2)).tracks[0]
    assert (track.position, track.speed) == (None, None)
    assert locator.observations(0, ()).ids == []


def test_tracks_and_settled_samples_have_their_place_and_speed():
    locator, samples = Locator(GroundPlane(points())), []
    for index in range(1, 51):
        place = (-1 + 1.2 * index / 25, 10)
        samples.append(Sample(index, index / 25, box_at(*place), "detected"))
        track = step(locator, index, samples[-1].box).tracks[0]
        assert track.position == pytest.approx(place, abs=1e-6)
    assert track.speed == pytest.approx(1.2, abs=0.01)
    first = step(locator, 51, samples[-1].box, tracklets=[Tracklet(1, "person", samples[:49])])
    last = locator.finish(Ending([Tracklet(1, "person", samples[49:], ended=True)]))
    for sample in (*first.tracklets[0].samples, *last.tracklets[0].samples):
        assert sample.position == pytest.approx((-1 + 1.2 * sample.time, 10), abs=1e-6)
        assert sample.speed == pytest.approx(1.2, abs=0.01)


@pytest.mark.parametrize(("tall", "seen_whole"), [(1.7, 0), (1.5, 60), (1.9, 60)])
@pytest.mark.parametrize(("shown", "feet"), [(0.5, 1.0), (0.75, 0.0)])
def test_hidden_feet_are_found_from_the_head_and_the_height(tall, seen_whole, shown, feet):
    """The box ends at a counter, which the tracker may or may not know to hide the feet."""
    ground = GroundPlane(points())
    locator, cut = Locator(ground), box_at(1, 10, tall, shown)
    for index in range(seen_whole):
        step(locator, index, box_at(1, 9, tall))
    found = step(locator, seen_whole, cut, feet).tracks[0].position
    naive = step(Locator(ground), 1, cut, feet, label="car").tracks[0].position
    assert np.hypot(*np.subtract(found, (1, 10))) < 0.2
    assert np.hypot(*np.subtract(naive, (1, 10))) > 1


def test_feet_below_the_frame_are_found_and_a_child_is_not_taken_for_a_hidden_adult():
    x1, top, x2, bottom = box_at(0, 5)
    assert bottom > HEIGHT + 30
    near = step(Locator(GroundPlane(points())), 1, (x1, top, x2, HEIGHT)).tracks[0]
    assert near.position == pytest.approx((0, 5), abs=0.1)
    child = step(Locator(GroundPlane(points())), 1, box_at(1, 10, tall=1.1)).tracks[0]
    assert child.position == pytest.approx((1, 10), abs=0.01)
