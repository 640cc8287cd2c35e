from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from steertrack.online.numerics import spectral
from steertrack.online.steering.repulsion import steer


def sparse(matrix):
    first, second = (np.ascontiguousarray(part) for part in np.nonzero(np.triu(matrix, 1)))
    weights = matrix[first, second].astype(np.float32)
    return spectral.graph_from_edges(len(matrix), first, second, weights)


def dense(graph):
    size = len(graph.starts) - 1
    matrix = np.zeros((size, size))
    rows = np.repeat(np.arange(size), np.diff(graph.starts))
    np.add.at(matrix, (rows, graph.neighbours), graph.weights)
    return matrix


def planted(seed, size, count, leak):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(size) % count
    matrix = rng.uniform(0.3, 1, (size, size)) * np.where(labels == labels[:, None], 1, leak)
    return np.triu(matrix, 1) + np.triu(matrix, 1).T


def association(matrix, labellings, count):
    """Equation 2.9, for many labellings at once."""
    members = (np.array(labellings)[..., None] == np.arange(count)) * 1.0
    links = np.einsum("lik,ij,ljk->lk", members, matrix, members)
    return (links / np.maximum(np.einsum("lik,i->lk", members, matrix.sum(1)), 1e-12)).sum(1)


def groups(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels)}


def cut(graph, count):
    return spectral.normalized_cut(graph, count, np.full(len(graph.starts) - 1, -1))


@given(st.integers(0, 999), st.integers(6, 8), st.integers(2, 3), st.floats(0.01, 0.3))
def test_the_cut_of_a_tiny_graph_is_the_best_of_all_partitions(seed, size, count, leak):
    matrix = planted(seed, size, count, leak)
    best = association(matrix, list(product(range(count), repeat=size)), count).max()
    assert association(matrix, [cut(sparse(matrix), count)], count)[0] == pytest.approx(best)


@pytest.mark.parametrize(("size", "count"), [(5, 2), (20, 4), (90, 5), (150, 12)])
def test_eigenvectors_match_lapack(size, count):
    matrix = planted(size, size, count, 0.02)
    values, vectors = spectral.eigenvectors(sparse(matrix), count, np.full(size, -1), 6)
    walk = matrix / matrix.sum(1, keepdims=True)
    assert values == pytest.approx(np.sort(np.linalg.eigvals(walk).real)[::-1][:count], abs=1e-3)
    assert np.abs(walk @ vectors - vectors * values).max() < 0.02 * np.abs(vectors).max()


@given(st.integers(0, 999), st.integers(1, 30))
def test_components_and_subgraphs_match_scipy(seed, size):
    rng = np.random.default_rng(seed)
    matrix = np.triu(rng.random((size, size)) * (rng.random((size, size)) < 0.1), 1)
    matrix += matrix.T
    graph, nodes = sparse(matrix), rng.permutation(size)[: size // 2]
    assert groups(spectral.components(graph, 0.3)) == groups(connected_components(matrix > 0.3)[1])
    assert np.allclose(dense(spectral.subgraph(graph, nodes)), matrix[np.ix_(nodes, nodes)])


@given(st.integers(0, 999))
def test_steering_is_equation_4_9(seed):
    rng, size, detectlets = np.random.default_rng(seed), 9, 3
    claimed, matrix = rng.random((size, detectlets)) < 0.5, planted(seed, size, 1, 1)
    repelled = np.zeros((size, size), bool)
    for i, j, p, q in product(range(size), range(size), range(detectlets), range(detectlets)):
        repelled[i, j] |= claimed[i, p] and claimed[j, q] and not (claimed[j, p] or claimed[i, q])
    claims = np.where(claimed, np.arange(detectlets), -1)
    steered = steer(sparse(matrix), claims, np.zeros(claims.shape, np.int8), 0.5)
    assert np.allclose(dense(steered), matrix * ~repelled)


def test_figure_and_ground_repel_and_only_a_shared_figure_is_boosted():
    sides = np.array([[1], [1], [-1], [0]], np.int8)
    steered = dense(steer(sparse(np.full((4, 4), 0.2)), np.zeros((4, 1), np.intp), sides, 0.5))
    assert steered[0] == pytest.approx([0, 0.6, 0, 0.2])


def seven_nodes(cross, figure_ground):
    """Thesis figure 4.10, with each node as a set of trajectories and an overlap of 5/6.

    Nodes 1 and 2 are one person, 3 and 4 another, and 5 to 7 the ground. One detectlet claims
    1 and 5, the other 3 and 6.
    """
    node = np.repeat(np.arange(7), [10, 2, 10, 2, 2, 2, 30])
    ideal = np.array([0, 0, 1, 1, 2, 2, 2])[node]
    rates = np.full((3, 3), figure_ground)
    rates[:2, :2], rates[2, 2] = [[0.5, cross], [cross, 0.5]], 0.9
    graph = sparse(rates[np.ix_(ideal, ideal)])
    claims = np.array([0, -1, 1, -1, 0, 1, -1])[node, None]
    return graph, steer(graph, claims, np.zeros(claims.shape, np.int8), 0.0), node, ideal


def test_steering_recovers_the_people_of_the_seven_node_graph():
    plain, steered, node, ideal = seven_nodes(cross=0.45, figure_ground=0.045)
    # Motion barely tells the people apart: the unsteered cut of the pair costs half their links.
    assert (
        association(dense(plain), [ideal], 3)[0] < 1.9 < association(dense(steered), [ideal], 3)[0]
    )
    assert groups(cut(steered, 3)) == groups(ideal)
    every = np.array(list(product(range(3), repeat=7)))[:, node]
    assert groups(every[association(dense(steered), every, 3).argmax()]) == groups(ideal)


def test_steering_makes_leaking_between_the_people_costlier():
    plain, steered, node, ideal = seven_nodes(cross=0.45, figure_ground=0.045)
    leaking = np.array([0, 1, 0, 1, 2, 2, 2])[node]
    margins = [-np.diff(association(dense(g), [ideal, leaking], 3))[0] for g in (plain, steered)]
    assert margins[1] > 4 * margins[0] > 0
