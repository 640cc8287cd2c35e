"""The pool of clusters, and the greedy choice of co-clusters from it (thesis 4.4.2)."""

import numpy as np

from ..numerics.jit import kernel
from ..numerics.simd import WIDTH
from ..numerics.spectral import (
    Graph,
    associations,
    components,
    eigenvectors,
    refine,
    rotate,
    subgraph,
)
from ..params.points import CutParams
from .detectlets import CAPACITY

BACKGROUND = -1
UNDECIDED = -2


@kernel
def partitions(
    graph: Graph,
    due: np.ndarray,
    start: np.ndarray,
    scales: int,
    by_eigenvalues: bool,
    params: CutParams,
) -> np.ndarray:
    """(scales, n) labels: each component cut into ever more clusters (equation 4.12).

    Only components whose nodes are `due` on average above 1 are cut; other nodes get -1.
    `start` holds each node's detectlet so far, or a negative number, and says how many
    clusters a component is expected to have. With `by_eigenvalues`, the eigenvalues say so instead.
    """
    size, (smallest, largest) = len(start), params.problem_sizes
    labels = np.full((scales, size), -1, np.intp)
    parts = components(graph, params.weakest_link)
    order, bounds = group(parts, size)
    pending = [order[bounds[c] : bounds[c + 1]] for c in range(size) if bounds[c + 1] > bounds[c]]
    numbering = np.full(CAPACITY + 1, -1, np.intp)
    used = 0
    while pending:
        nodes = pending.pop()
        change = 0.0
        for i in nodes:
            change += due[i]
        if change < len(nodes):
            continue
        if len(nodes) < smallest:
            for i in nodes:
                for scale in range(scales):
                    labels[scale, i] = used if scale == 0 else -1
            used += 1
            continue
        seeds, expected = np.empty(len(nodes), np.intp), 0
        numbering[:] = -1
        for n, i in enumerate(nodes):
            key = max(start[i], -1) + 1
            if numbering[key] < 0:
                numbering[key] = expected
                expected += 1
            seeds[n] = numbering[key]
        part = subgraph(graph, nodes)
        values, vectors = eigenvectors(part, WIDTH, seeds, 2)
        if len(nodes) > largest:
            count = min(WIDTH, 2 * len(nodes) // largest + 1)
            while count > 2 and values[count - 1] < params.eigenvalues[0]:
                count -= 1
            order, bounds = group(rotate(vectors, count), count)
            pieces = [nodes[order[bounds[c] : bounds[c + 1]]] for c in range(count)]
            if max([len(piece) for piece in pieces]) < len(nodes):
                pending.extend([piece for piece in pieces if len(piece)])
                continue
        if by_eigenvalues:
            expected = 1
            while expected < WIDTH and values[expected] > params.eigenvalues[1]:
                expected += 1
        for scale in range(scales):
            count = min(expected + scale, WIDTH, len(nodes) // 3)
            cut = refine(part, rotate(vectors, count), count)
            for n, i in enumerate(nodes):
                labels[scale, i] = used + cut[n]
            used += count
    return labels


@kernel
def group(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nodes sorted by label, and where each label's run begins; negative ones are left out."""
    bounds = np.zeros(count + 2, np.intp)
    for label in labels:
        if label >= 0:
            bounds[label + 2] += 1
    for c in range(count):
        bounds[c + 2] += bounds[c + 1]
    order = np.empty(bounds[-1], np.intp)
    for i, label in enumerate(labels):
        if label >= 0:
            order[bounds[label + 1]] = i
            bounds[label + 1] += 1
    return order, bounds[:-1]


@kernel
def select(
    graph: Graph,
    pool: np.ndarray,
    claims: np.ndarray,
    strengths: np.ndarray,
    confidences: np.ndarray,
    params: CutParams,
) -> np.ndarray:
    """Give each cluster of the pool to its best-aligned detectlet, and take the best first.

    A co-cluster scores coherence x alignment x confidence. The background competes as one more
    detectlet. Returns each node's detectlet, BACKGROUND, or UNDECIDED if no cluster took it.
    """
    size = len(claims)
    claimed = np.full(CAPACITY, 1e-6)
    for i in range(size):
        for a in range(claims.shape[1]):
            if claims[i, a] >= 0:
                claimed[claims[i, a]] += strengths[i, a]
    members, winners, scores = [np.empty(0, np.intp)], [BACKGROUND], [0.0]
    shares = np.zeros(CAPACITY)
    for labels in pool:
        count = labels.max() + 2
        order, bounds = group(labels, count)
        inside, degree = associations(graph, labels % count, count)
        for c in range(count - 1):
            nodes = order[bounds[c] : bounds[c + 1]]
            if len(nodes) < 2:
                continue
            unclaimed, winner, best = float(len(nodes)), BACKGROUND, 0.0
            for i in nodes:
                for a in range(claims.shape[1]):
                    if claims[i, a] >= 0:
                        shares[claims[i, a]] += strengths[i, a]
                        unclaimed -= strengths[i, a]
                        if shares[claims[i, a]] > best:
                            winner, best = claims[i, a], shares[claims[i, a]]
            for i in nodes:
                for a in range(claims.shape[1]):
                    shares[claims[i, a]] = 0
            if best > unclaimed:
                coverage, confidence = best / claimed[winner], confidences[winner]
            else:
                winner, best = BACKGROUND, unclaimed
                coverage, confidence = params.background_coverage, 1.0
            if best >= params.min_alignment * len(nodes):
                alignment = best / len(nodes) * coverage**params.coverage_power
                members.append(nodes)
                winners.append(winner)
                scores.append(-inside[c] / (degree[c] + 1e-6) * alignment * confidence)
    owners = np.full(size, UNDECIDED, np.intp)
    for c in np.argsort(np.array(scores)):
        free = True
        for i in members[c]:
            free &= owners[i] == UNDECIDED
        if free:
            for i in members[c]:
                owners[i] = winners[c]
    return owners


@kernel
def attach(graph: Graph, owners: np.ndarray, claims: np.ndarray, strengths: np.ndarray) -> None:
    """Put each undecided node in the cluster that its links and its own claims favour."""
    decided = owners.copy()
    for i in range(len(owners)):
        if decided[i] != UNDECIDED:
            continue
        unclaimed, best, owner = 1.0, 0.0, BACKGROUND
        for a in range(claims.shape[1] + 1):
            row, strength = BACKGROUND, unclaimed
            if a < claims.shape[1]:
                row, strength = claims[i, a], strengths[i, a]
                if row < 0:
                    continue
                unclaimed -= strength
            links = 1.0
            for e in range(graph.starts[i], graph.starts[i + 1]):
                if decided[graph.neighbours[e]] == row:
                    links += graph.weights[e]
            if strength * links > best:
                best, owner = strength * links, row
        owners[i] = owner


@kernel
def favourites_of(
    claims: np.ndarray, strengths: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's strongest claimant or BACKGROUND, and those over `least` times as strong."""
    favourites, strong = np.empty(len(claims), np.intp), claims.copy()
    for i in range(len(claims)):
        best, unclaimed = 0, 1.0
        for a in range(claims.shape[1]):
            unclaimed -= strengths[i, a]
            if strengths[i, a] > strengths[i, best]:
                best = a
        for a in range(claims.shape[1]):
            if strengths[i, a] <= least * strengths[i, best]:
                strong[i, a] = -1
        favourites[i] = claims[i, best] if strengths[i, best] > unclaimed else BACKGROUND
    return favourites, strong
