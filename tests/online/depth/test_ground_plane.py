import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.depth.ground_plane import GroundPlane
from steertrack.online.params import Params


def usual(foot):
    return 0.5 * (foot - 100)


def box(x, foot, height):
    return [x - height / 6, foot - height, x + height / 6, foot]


def street(count, seed=0):
    random = np.random.default_rng(seed)
    places = random.uniform((0, 180), (900, 520), (count, 2))
    return np.array([box(x, foot, usual(foot) * random.normal(1, 0.06)) for x, foot in places])


def taught(*batches):
    perspective = GroundPlane(Params().ground_plane)
    for boxes in batches:
        perspective.learn(np.array(boxes))
    return perspective


GIANT, DOLL, IN_THE_SKY = box(400, 200, 190), box(400, 500, 40), box(400, 60, 50)


@given(st.integers(0, 1000))
def test_it_learns_the_plane_and_prunes_only_the_impossible(seed):
    perspective = taught(street(150, seed))
    assert perspective.height_at(450, 400) == pytest.approx(usual(400), rel=0.06)
    assert perspective.plausible(street(100, seed + 1)).all()
    assert not perspective.plausible(np.array([GIANT, DOLL, IN_THE_SKY])).any()


def test_children_and_people_half_hidden_are_kept():
    head_and_chest = [375, 250, 425, 300]
    legs_only = [375, 350, 425, 400]
    boxes = np.array([box(400, 400, 0.6 * usual(400)), head_and_chest, legs_only])
    assert taught(street(150)).plausible(boxes).all()


def test_it_abstains_until_it_has_seen_many_places():
    perspective = taught(street(10), *[street(1)] * 500)
    assert perspective.height_at(450, 400) is None
    assert perspective.plausible(np.array([GIANT])).all()


def test_it_abstains_away_from_the_only_path_that_people_took():
    perspective = taught([box(x, 300, usual(300)) for x in range(0, 4000, 50)])
    assert perspective.height_at(450, 300) == pytest.approx(usual(300), rel=0.02)
    assert perspective.height_at(450, 500) is None
    assert perspective.plausible(np.array([box(450, 500, usual(500))])).all()


def test_it_abstains_when_there_are_two_floors():
    upstairs = street(100, 1) - [0, 250, 0, 250]
    assert taught(street(100), upstairs).plausible(np.array([GIANT, DOLL])).all()


def test_a_balcony_that_people_walk_along_is_accepted_but_a_poster_is_not():
    balcony = [box(x, 60, 50) for x in range(340, 460, 10)]
    posters = np.random.default_rng(0).normal(GIANT, 2, (300, 4))
    perspective = taught(balcony, posters, street(300))
    assert perspective.plausible(np.array([IN_THE_SKY, GIANT])).tolist() == [True, False]


def test_memory_is_bounded_and_degenerate_boxes_are_harmless():
    perspective = taught(street(5000), [[0, 0, 0, 0], [5, 5, 1, 1], [np.nan] * 4], np.empty((0, 4)))
    assert len(perspective._places) <= Params().ground_plane.max_places
    assert perspective.plausible(np.empty((0, 4))).shape == (0,)
