from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steertrack.online.params.pose import MrfParams
from steertrack.online.pose.mrf.inference import summed_max_marginals
from steertrack.online.pose.mrf.potentials import Candidates, potentials
from steertrack.online.pose.skeleton import COUNT, PARENT


def brute_force(parent, unary, articulation, temporal):
    frames, joints, states = unary.shape
    every = np.array(list(product(range(states), repeat=frames * joints)))
    every = every.reshape(-1, frames, joints)
    spatial = sum(
        unary[t, j, every[:, t, j]]
        + (articulation[t, j, every[:, t, j], every[:, t, parent[j]]] if j else 0)
        for t, j in product(range(frames), range(joints))
    )
    total = np.zeros_like(unary)
    for linked in range(joints):
        chain = every[:, :, linked]
        score = spatial + sum(
            temporal[t, linked, chain[:, t], chain[:, t + 1]] for t in range(frames - 1)
        )
        for t, j, state in np.ndindex(unary.shape):
            total[t, j, state] += score[every[:, t, j] == state].max()
    return total


@given(
    st.sampled_from([(1, 4, 3), (2, 4, 3), (3, 3, 2), (4, 2, 3), (3, 1, 4)]), st.integers(0, 999)
)
def test_summed_max_marginals_equal_brute_force(shape, seed):
    frames, joints, states = shape
    rng = np.random.default_rng(seed)
    parent = np.array([-1, *(rng.integers(joint) for joint in range(1, joints))])
    model = (
        rng.normal(size=shape),
        rng.normal(size=(*shape, states)),
        rng.normal(size=(frames - 1, joints, states, states)),
    )
    found = summed_max_marginals(parent, *model)
    assert found == pytest.approx(brute_force(parent, *model))


def three_hypotheses(drift=0.0):
    """Three candidates per joint, all in one place, seen a fifth of a second apart."""
    ages = np.abs(np.arange(3.0)[:, None, None] - np.arange(3)) * np.ones((COUNT, 1))
    points, sure = np.zeros((3, COUNT, 3), complex), np.ones((COUNT, 3))
    return Candidates(0.2 * np.arange(3), points, drift * ages, sure, 0.95 * sure)


def last_choice(candidates):
    return summed_max_marginals(PARENT, *potentials(candidates, MrfParams()))[-1].argmax(axis=1)


@given(st.integers(0, 999))
def test_unary_votes_follow_equations_5_3_and_5_4(seed):
    rng, model = np.random.default_rng(seed), MrfParams()
    points = 0.1 * (rng.normal(size=(3, COUNT, 3)) + 1j * rng.normal(size=(3, COUNT, 3)))
    confidence = rng.uniform(0.1, 1, (COUNT, 3))
    candidates = three_hypotheses(0.05)._replace(points=points, confidence=confidence)

    gaps = points[..., None] - points[..., None, :]
    distance, speed = np.abs(gaps).max(axis=0), np.abs(np.diff(gaps, axis=0) / 0.2).max(axis=0)
    alike = np.exp(-distance.clip(0.05) * speed**2 / model.vote_sigma)
    alike *= np.exp(-((distance / model.vote_distance) ** 2))
    weights = confidence / (1 + (candidates.drift / model.vote_memory) ** 2)
    votes = np.einsum("jpq,tjq->tjp", alike, weights)
    assert np.exp(potentials(candidates, model)[0][..., :3]) == pytest.approx(votes, abs=1e-3)


@pytest.mark.parametrize(("drift", "newest_wins"), [(0.005, False), (0.3, True)])
def test_a_lone_observation_is_outvoted_unless_the_others_have_drifted(drift, newest_wins):
    candidates = three_hypotheses(drift)
    candidates.points[:, 9, 2] = 0.5
    assert (last_choice(candidates)[9] == 2) == newest_wins


def test_a_joint_that_nobody_sees_is_occluded():
    candidates = three_hypotheses()
    candidates.visibility[10] = 0.1
    assert np.flatnonzero(last_choice(candidates) == 3).tolist() == [10]
