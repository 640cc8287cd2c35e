import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.optimize import minimize

from steertrack.online.frames.pyramid import ImagePyramid
from steertrack.online.numerics.spectral import graph_from_edges
from steertrack.online.params import Params
from steertrack.online.pose.limbs import dense
from steertrack.online.pose.limbs.appearance import (
    SAMPLES,
    part_misfit,
    sample_part,
    sample_places,
)
from steertrack.online.pose.limbs.exemplars import Exemplars
from steertrack.online.pose.limbs.search import Limb, fit_limb
from steertrack.online.pose.limbs.segments import merge_regions
from steertrack.online.pose.mrf.segmentability import embedding_affinities, segmentability
from steertrack.online.pose.skeleton import HALF_WIDTHS, as_points, torso_height
from steertrack.online.pose.snapshots import view_of
from steertrack.tools import synthetic

PARAMS = Params()
places = st.builds(complex, st.floats(-50, 700), st.floats(-50, 400))


def arm(degrees, index):
    """The picture, the left arm's three joints, and the torso's height."""
    scene = synthetic.fast_forearm(degrees)
    frame, joints = scene.frame(index), as_points(scene.truth(index).joints[0, :, :2])
    return (
        ImagePyramid(frame.luma, frame.chroma),
        joints[[5, 7, 9]].astype(complex),
        torso_height(joints),
    )


PICTURE = arm(45, 1)[0]


@given(places, places, st.floats(0.5, 4.9))
def test_samples_equal_scipys_even_outside_the_picture(start, end, half_width):
    colours = np.zeros((SAMPLES, 4), np.float32)
    sample_part(view_of(PICTURE), start, end, half_width, colours)
    at = sample_places(np.array(start), np.array(end), np.array(half_width))
    exact = map_coordinates(PICTURE.luma.astype(float), [at.imag, at.real], order=1, mode="nearest")
    assert colours[:, 0] == pytest.approx(exact, abs=0.05)


@given(st.integers(0, 999))
def test_misfit_equals_its_definition(seed):
    model = PARAMS.limb_search
    both = np.random.default_rng(seed).uniform(1, 30, (2, SAMPLES, 4)).astype(np.float32)
    colours, template = both.reshape(2, -1, 5, 4)

    def unlike(a, b):
        weights = 1, model.chroma_weight, model.chroma_weight, 0
        return (np.abs(a - b) @ weights / model.colour_range).clip(max=1)

    axis, weights = template[:, :1], template[:, :3, 3]
    gone = (unlike(template[:, 3:], axis) - unlike(colours[:, 3:], axis)).clip(0) * axis[..., 3]
    inside = unlike(colours[:, :3], template[:, :3]) * weights
    exact = (inside.sum() + model.contour_weight * gone.sum()) / weights.sum()
    assert part_misfit(*both, model) == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize("degrees", [0, 30, 45, 60])
def test_the_pool_finds_a_forearm_that_has_turned(degrees):
    (before, old, torso), (after, new, _) = arm(degrees, 12), arm(degrees, 13)
    template, widths = np.ones((2, SAMPLES, 4), np.float32), HALF_WIDTHS[0] * torso
    for part in range(2):
        sample_part(view_of(before), old[part], old[part + 1], widths[part], template[part])
    limb = Limb(*old, *np.diff(old), *widths, torso)
    middle, end, _, lost = fit_limb(
        view_of(after), template, limb, PARAMS.limb_search, template[0].copy()
    )
    assert lost == (degrees > 0)
    assert np.abs(np.array([middle, end]) - new[1:]).max() < 0.07 * torso


def test_dense_flow_mends_an_affine_motion_that_is_slightly_off():
    (before, old, torso), (after, new, _) = arm(45, 12), arm(45, 13)
    guess = new + np.array([0, 0, 2 + 1j])
    field = dense.articulated_flow(
        before, after, old, guess, HALF_WIDTHS[0] * torso, PARAMS.dense_flow
    )
    along = np.linspace(0.5, 0.95, 6)
    start, true, affine = (
        joints[1] + along * (joints[2] - joints[1]) for joints in (old, new, guess)
    )
    steps, on_limb = field.at(np.append(start, old[2] + torso))
    assert on_limb.tolist() == [True] * 6 + [False]
    assert np.abs(start + steps[:6] - true).mean() < 0.5 * np.abs(affine - true).mean()


def test_relaxation_reaches_the_minimum_of_its_energy():
    rng = np.random.default_rng(0)
    error, pull = rng.normal(0, 8, (5, 5)), rng.uniform(1, 5, (5, 5))
    gradient = rng.normal(0, 6, (5, 5)) + 1j * rng.normal(0, 6, (5, 5))
    on_limb = np.pad(np.ones((3, 3), bool), 1)
    inner = np.s_[1:-1, 1:-1]

    def energy(values):
        flow = values.view(complex).reshape(3, 3)
        data = np.sqrt((error[inner] + (gradient[inner].conjugate() * flow).real) ** 2 + 4)
        steps = np.concatenate([np.diff(flow, axis=axis).ravel() for axis in (0, 1)])
        smoothness = PARAMS.dense_flow.smoothness * np.sqrt(np.abs(steps) ** 2 + 0.25).sum()
        return (data + pull[inner] * np.sqrt(np.abs(flow) ** 2 + 0.25)).sum() + smoothness

    detail = np.zeros((5, 5), complex)
    dense.relax(detail, error, gradient, pull, on_limb, PARAMS.dense_flow)
    start, least = energy(np.zeros(18)), minimize(energy, np.zeros(18)).fun
    assert energy(detail[inner].ravel().view(float)) - least < 0.05 * (start - least)


def chain(weights):
    nodes = np.arange(len(weights))
    return graph_from_edges(len(weights) + 1, nodes, nodes + 1, np.array(weights, np.float32))


@given(st.lists(st.sampled_from([-1, 0, 0, 1]), min_size=2, max_size=12))
def test_merging_never_joins_figure_and_ground(sides):
    original = sides = np.array(sides, np.int8)
    labels = np.arange(len(sides))
    for _ in range(4):
        merged, sides = merge_regions(chain([0.9] * (len(sides) - 1)), sides, PARAMS)
        labels = merged[labels]
    assert (sides[labels] == original)[original != 0].all()
    assert len(sides) < len(original) or (original[1:] * original[:-1] < 0).all()


def test_a_part_is_segmentable_where_it_ends_at_a_motion_boundary():
    affinities = embedding_affinities(chain([1] * 19 + [0.002] + [1] * 19), 8)
    nodes = np.arange(40)
    aligned, astride = (nodes >= 17) & (nodes < 20), (nodes >= 8) & (nodes < 11)
    scores = [segmentability(affinities, part, np.roll(part, 3)) for part in (aligned, astride)]
    assert scores[0] > 0.9
    assert scores[1] < 0.7


def test_a_learnt_exemplar_matches_a_limb_that_the_model_lacks():
    exemplars, joints = Exemplars(PARAMS.limb_proposals.match_scales), np.array([0.2j, 0.2j + 0.9])
    edge = np.linspace(*joints, 20)
    contour = np.concatenate([edge + 0.07j, edge[::-1] - 0.07j])
    before = exemplars.match(False, joints, contour, 0.07)[0]
    exemplars.learn(False, *joints)
    score, aligned = exemplars.match(False, joints, contour, 0.07)
    assert score > before + 0.3
    assert aligned == pytest.approx(joints, abs=0.01)
