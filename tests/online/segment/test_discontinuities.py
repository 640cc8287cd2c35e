import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from steertrack.online.numerics.spectral import graph_from_edges
from steertrack.online.params import Params
from steertrack.online.segment.discontinuities import (
    delaunay_edges,
    embed,
    fragment,
    merge_below,
    merges,
)
from steertrack.online.segment.motion.separation import clean_fragments
from steertrack.online.segment.motion.topology import BLOCKS, Topology

PARAMS = Params()


def two_strips():
    """A long rigid strip beside a short one that moves differently."""
    points = np.indices((30, 5)).reshape(2, -1).T + np.random.default_rng(0).normal(
        0, 0.05, (150, 2)
    )
    side = points[:, 0] > 23.5
    distances = np.linalg.norm(points - points[:, None], axis=2)
    weights = (distances < 3.2) * np.where(side == side[:, None], 1, 0.04) * (1 - np.eye(150))
    first, second = (nodes.copy() for nodes in np.nonzero(np.triu(weights)))
    graph = graph_from_edges(150, first, second, weights[first, second].astype(np.float32))
    return points, side, weights, graph


def test_discontinuities_are_equation_3_9():
    points, _, weights, graph = two_strips()
    [part] = embed(graph, 3, PARAMS.embedding)
    roots = np.sqrt(weights.sum(1))
    values, vectors = np.linalg.eigh(weights / np.outer(roots, roots))
    vectors = vectors[:, -3:] / roots[:, None]
    smooth = vectors * values[-3:] @ vectors.T
    found = fragment([part], points)
    adjacent = np.zeros((150, 150), bool)
    adjacent[tuple(found.edges.T)] = True
    density = np.where(adjacent | adjacent.T, smooth, 0).max(1)
    expected = (1 - smooth / np.maximum(density, density[:, None]))[tuple(found.edges.T)]
    assert found.discontinuities == pytest.approx(expected.clip(0, 1), abs=0.01)


@pytest.mark.parametrize("count", [3, 4, 5])
def test_merging_mends_what_too_many_eigenvectors_break(count):
    points, side, _, graph = two_strips()
    found = fragment(embed(graph, count, PARAMS.embedding), points)
    assert found.labels.max() >= 2
    labels = found.merged(0.4)
    assert np.array_equal(labels != labels[0], side)
    assert len(set(found.merged(1.0))) == 1


@given(arrays(float, st.tuples(st.integers(0, 12), st.just(2)), elements=st.integers(0, 3)))
def test_points_that_coincide_or_line_up_still_get_neighbours(points):
    edges = delaunay_edges(points)
    assert len(np.unique(edges, axis=0)) == len(edges)
    assert len(points) < 2 or set(edges.ravel()) == set(range(len(points)))


@given(st.integers(0, 999), st.integers(1, 9))
def test_merges_nest_and_keep_barred_clusters_apart(seed, size):
    random = np.random.default_rng(seed)
    counts = np.triu(random.integers(0, 3, (size, size)), 1).astype(float)
    sums, barred = (
        counts * random.random(counts.shape),
        np.triu(random.random(counts.shape) < 0.2, 1),
    )
    sums, counts, barred = sums + sums.T, counts + counts.T, barred | barred.T
    levels = [level for level, _ in merges(sums, counts, barred)]
    assert levels == sorted(levels)
    fine, coarse = (merge_below(threshold, sums, counts, barred) for threshold in (0.3, 0.8))
    together = coarse == coarse[:, None]
    assert together[fine == fine[:, None]].all()
    assert not together[barred].any()


def record(topology, frames, start=0):
    for number, names in enumerate(frames, start):
        topology.record([np.flatnonzero(np.equal(names, name)) for name in set(names)], number / 8)


def test_trajectories_that_were_apart_repel_until_the_window_has_passed():
    topology, slots = Topology(BLOCKS / 4, PARAMS.objects.stray_share), np.arange(4)
    record(topology, [[0, 0, 1]] * 4 + [[0, 0, 0, 0]] * 6)
    assert np.argwhere(np.triu(topology.repulsions(slots))).tolist() == [[0, 2], [1, 2]]
    first, second = (nodes.copy() for nodes in np.triu_indices(4, 1))
    steered = topology.steer(graph_from_edges(4, first, second, np.ones(6, np.float32)), slots)
    rows = slots.repeat(np.diff(steered.starts))
    assert np.array_equal(
        steered.weights == 0, topology.repulsions(slots)[rows, steered.neighbours]
    )
    topology.inherit(np.array([2, 3]))
    assert topology.repulsions(slots)[0, 3]
    record(topology, [[0, 0, 0, 0]] * 20, start=10)
    assert not topology.repulsions(slots).any()


def test_an_outline_that_breaks_for_one_frame_repels_nothing():
    topology = Topology(BLOCKS / 4, PARAMS.objects.stray_share)
    record(topology, [[0, 0], [0, 1], [3, 3], [2, 2], [1, 0], [0, 0], [0, 0]])
    assert not topology.repulsions(np.arange(2)).any()


def test_a_point_that_slides_onto_another_figure_loses_its_past():
    topology = Topology(BLOCKS / 4, PARAMS.objects.stray_share)
    record(topology, [[0, 0, 0, 0, 1, 1]] * 4 + [[0, 0, 0, 1, 1, 1]])
    assert not topology.repulsions(np.arange(3, 6)).any()
    assert topology.repulsions(np.array([0, 5])).any()


def test_a_cluster_with_a_repulsion_inside_is_rejected():
    points, side, _, graph = two_strips()
    odd = np.arange(150) % 2
    repelled = (odd != odd[:, None]) & side & side[:, None]
    found, shares = clean_fragments(graph, points, repelled, PARAMS)
    assert np.array_equal(found.labels < 0, side)
    assert not shares.any()
