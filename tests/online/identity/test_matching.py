from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.identity.matching import match
from steertrack.online.params.identity import MatchingParams

PARAMS = MatchingParams(min_link=-1.0, margin=1.0)


def matched(logits):
    logits = np.array(logits, float)
    found = match(logits, np.ones(logits.shape, bool), PARAMS)
    return list(zip(found.detections, found.tracks, found.sure > 0.75, strict=True))


@given(st.integers(0, 999), st.integers(0, 4), st.integers(0, 4))
def test_no_other_pairing_gains_more_and_everything_is_accounted_for(seed, detections, tracks):
    chance = np.random.default_rng(seed)
    logits = chance.normal(0, 2, (detections, tracks))
    allowed = chance.random(logits.shape) < 0.7
    gains = np.zeros((4, 4))
    gains[:detections, :tracks] = np.maximum(logits - PARAMS.min_link, 0) * allowed
    found = match(logits, allowed, PARAMS)
    pairs = found.detections, found.tracks
    assert (gains[pairs] > 0).all()
    best = max(gains[range(4), order].sum() for order in permutations(range(4)))
    assert gains[pairs].sum() == pytest.approx(best)
    assert sorted([*found.detections, *found.new]) == list(range(detections))
    assert sorted([*found.tracks, *found.missed]) == list(range(tracks))


def test_two_good_pairs_beat_the_single_best_one():
    assert matched([[3, 2.5], [2.5, -9]]) == [(0, 1, False), (1, 0, False)]


def test_a_strong_pair_is_not_broken_up_to_make_two_poor_ones():
    assert matched([[4, -0.5], [-0.5, -9]]) == [(0, 0, True)]


@pytest.mark.parametrize(
    ("logits", "sure"),
    [([[3, 1.5]], True), ([[3, 2.1]], False), ([[3], [2.1]], False), ([[-0.5]], False)],
)
def test_a_pair_is_sure_if_it_is_likely_and_well_ahead_of_every_rival(logits, sure):
    assert matched(logits) == [(0, 0, sure)]


def test_a_rival_that_is_not_allowed_casts_no_doubt():
    found = match(np.array([[3.0, 9]]), np.array([[True, False]]), PARAMS)
    assert found.tracks.tolist() == [0]
    assert found.sure == pytest.approx([1 / (1 + np.exp(-4))])
