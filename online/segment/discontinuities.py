"""Spectral discontinuities between neighbouring trajectories, and merging by them (3.3.1)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import Delaunay

from ..numerics.spectral import Graph, components, eigenvectors, rotate, subgraph
from ..params.segment import EmbeddingParams

_ROUNDS = 4


class Embedding(NamedTuple):
    """One connected part of a graph: its nodes, top eigenvalues and eigenvectors."""

    nodes: np.ndarray
    values: np.ndarray
    vectors: np.ndarray


class Fragments(NamedTuple):
    """The finest clusters, and the Delaunay edges between the nodes that they hold."""

    labels: np.ndarray
    """Per node, from 0; -1 where a node moves like no other."""
    edges: np.ndarray
    discontinuities: np.ndarray
    weights: np.ndarray
    """Short edges count most: those along the hull join points that are no neighbours at all."""

    def membership(self) -> np.ndarray:
        """(clusters, nodes) bool."""
        return self.labels == np.arange(self.labels.max(initial=-1) + 1)[:, None]

    def borders(self) -> tuple[np.ndarray, np.ndarray]:
        """Per pair of clusters: the sum of their edges' weighted discontinuities, and weights."""
        count = self.labels.max(initial=-1) + 1
        pairs = self.labels[self.edges] @ (count, 1)
        sums, counts = (
            np.bincount(pairs, weights, count * count).reshape(count, count).astype(float)
            for weights in (self.discontinuities * self.weights, self.weights)
        )
        return sums + sums.T, counts + counts.T

    def without(self, rejected: np.ndarray) -> Fragments:
        """Leave out the clusters that a boolean array marks, and number the rest anew."""
        labels = np.append(np.where(rejected, -1, (~rejected).cumsum() - 1), -1)[self.labels]
        kept = (labels[self.edges] >= 0).all(1)
        return Fragments(labels, self.edges[kept], self.discontinuities[kept], self.weights[kept])

    def merged(self, threshold: float) -> np.ndarray:
        """Per node, its label once no border of at most `threshold` is left."""
        return np.append(merge_below(threshold, *self.borders()), -1)[self.labels]


def embed(graph: Graph, most: int, params: EmbeddingParams) -> list[Embedding]:
    """Equation 3.6's eigenvectors: up to `most` for each connected part."""
    parts = components(graph, params.min_link)
    embeddings = []
    for part in np.flatnonzero(np.bincount(parts) >= params.min_cluster):
        nodes = np.flatnonzero(parts == part)
        count = min(most, len(nodes) // params.min_cluster)
        values, vectors = np.ones(1), np.ones((len(nodes), 1))
        if count > 1:
            start = np.full(len(nodes), -1)
            values, vectors = eigenvectors(subgraph(graph, nodes), count, start, _ROUNDS)
        kept = max(np.count_nonzero(values > params.min_eigenvalue), 1)
        embeddings.append(Embedding(nodes, values[:kept], vectors[:, :kept].copy()))
    return embeddings


def fragment(embeddings: list[Embedding], points: np.ndarray) -> Fragments:
    """Discretise by rotation, and measure equation 3.9 on the Delaunay graph of the points."""
    labels, parts = np.full(len(points), -1), np.full(len(points), -1)
    coordinates = np.zeros((len(points), max((len(e.values) for e in embeddings), default=1)))
    for part, (nodes, values, vectors) in enumerate(embeddings):
        found = np.unique(rotate(vectors, len(values)), return_inverse=True)[1]
        labels[nodes], parts[nodes] = found + labels.max() + 1, part
        coordinates[nodes, : len(values)] = vectors * np.sqrt(np.maximum(values, 0))
    placed = np.flatnonzero(labels >= 0)
    edges = placed[delaunay_edges(points[placed])]
    first, second = edges.T
    # Equation 3.7, on the edges alone.
    smooth = (coordinates[first] * coordinates[second]).sum(1) * (parts[first] == parts[second])
    density = np.full(len(points), 1e-12)
    np.maximum.at(density, edges.ravel(), smooth.repeat(2))
    jumps = 1 - smooth / np.maximum(density[first], density[second])
    lengths = np.hypot(*(points[first] - points[second]).T)
    return Fragments(labels, edges, np.clip(jumps, 0, 1), 1 / (1 + lengths**2))


def delaunay_edges(points: np.ndarray) -> np.ndarray:
    """(m, 2): each edge once. Points may coincide or lie on a line."""
    if len(points) < 4:
        return np.column_stack(np.triu_indices(len(points), 1))
    nudged = points + 0.01 * np.sin(np.arange(points.size) ** 2).reshape(-1, 2)
    starts, neighbours = Delaunay(nudged, qhull_options="QJ").vertex_neighbor_vertices
    nodes = np.arange(len(points)).repeat(np.diff(starts))
    return np.column_stack([nodes, neighbours])[nodes < neighbours]


def merges(
    sums: np.ndarray, counts: np.ndarray, barred: np.ndarray | None = None
) -> Iterator[tuple[float, np.ndarray]]:
    """Join the two clusters with the weakest mean border, again and again.

    Yields each join's level, which never falls, and the group of every cluster after it.
    Clusters that `barred` pairs never end in one group.
    """
    sums, counts = sums.copy(), counts.copy()
    barred = np.eye(len(sums), dtype=bool) | (False if barred is None else barred)
    groups, level = np.arange(len(sums)), 0.0
    while (open_pairs := (counts > 0) & ~barred).any():
        means = np.where(open_pairs, sums / np.maximum(counts, 1e-30), np.inf)
        kept, gone = divmod(int(means.argmin()), len(means))
        for table in (sums, counts, barred):
            table[kept] += table[gone]
            table[:, kept] += table[:, gone]
        barred[gone] = barred[:, gone] = True
        groups, level = np.where(groups == gone, kept, groups), max(level, means[kept, gone])
        yield level, groups


def merge_below(
    threshold: float, sums: np.ndarray, counts: np.ndarray, barred: np.ndarray | None = None
) -> np.ndarray:
    """Each cluster's group once no border of at most `threshold` is left."""
    result = np.arange(len(sums))
    for level, groups in merges(sums, counts, barred):
        if level > threshold:
            break
        result = groups
    return result
