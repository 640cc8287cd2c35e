"""The normalised cut (thesis 2.1) on sparse graphs. Every function here is a kernel."""

from typing import NamedTuple

import numpy as np

from .jit import kernel
from .simd import WIDTH, fill, load, store

_MAX_DEGREE = 10
_MAX_GROWTH = 4000.0
"""How far the filter may stretch one direction against another in float32."""


class Graph(NamedTuple):
    """A symmetric graph in compressed rows. A pair may be listed twice; its weights then add."""

    starts: np.ndarray
    """(n + 1,) intp."""
    neighbours: np.ndarray
    """intp."""
    weights: np.ndarray
    """float32."""


@kernel
def graph_from_edges(
    size: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray
) -> Graph:
    """The symmetric graph of these edges, each given once. Those of no weight are left out."""
    starts = np.zeros(size + 2, np.intp)
    for e in range(len(weights)):
        if weights[e] > 0:
            starts[first[e] + 2] += 1
            starts[second[e] + 2] += 1
    for i in range(size):
        starts[i + 2] += starts[i + 1]
    neighbours, values = np.empty(starts[-1], np.intp), np.empty(starts[-1], np.float32)
    for e in range(len(weights)):
        if weights[e] > 0:
            for i, j in ((first[e], second[e]), (second[e], first[e])):
                neighbours[starts[i + 1]], values[starts[i + 1]] = j, weights[e]
                starts[i + 1] += 1
    return Graph(starts[:-1], neighbours, values)


@kernel
def subgraph(graph: Graph, nodes: np.ndarray) -> Graph:
    """The graph among `nodes`, numbered in their order."""
    local = np.full(len(graph.starts) - 1, -1, np.intp)
    room = 0
    for n in range(len(nodes)):
        local[nodes[n]] = n
        room += graph.starts[nodes[n] + 1] - graph.starts[nodes[n]]
    starts = np.zeros(len(nodes) + 1, np.intp)
    neighbours, weights = np.empty(room, np.intp), np.empty(room, np.float32)
    count = 0
    for n in range(len(nodes)):
        for e in range(graph.starts[nodes[n]], graph.starts[nodes[n] + 1]):
            if local[graph.neighbours[e]] >= 0 and graph.weights[e] > 0:
                neighbours[count], weights[count] = local[graph.neighbours[e]], graph.weights[e]
                count += 1
        starts[n + 1] = count
    return Graph(starts, neighbours[:count], weights[:count])


@kernel
def degrees(graph: Graph) -> np.ndarray:
    """Equation 2.8."""
    sums = np.zeros(len(graph.starts) - 1, np.float32)
    for i in range(len(sums)):
        total = np.float32(0)  # summed in `sums`, the order would depend on the arrays' addresses
        for e in range(graph.starts[i], graph.starts[i + 1]):
            total += graph.weights[e]
        sums[i] = total
    return sums


@kernel
def components(graph: Graph, weakest: float) -> np.ndarray:
    """Label the connected components, from 0, over the edges stronger than `weakest`."""
    size = len(graph.starts) - 1
    labels, stack = np.full(size, -1, np.intp), np.empty(size, np.intp)
    count = 0
    for root in range(size):
        if labels[root] < 0:
            labels[root], stack[0], height = count, root, 1
            while height:
                height -= 1
                i = stack[height]
                for e in range(graph.starts[i], graph.starts[i + 1]):
                    j = graph.neighbours[e]
                    if labels[j] < 0 and graph.weights[e] > weakest:
                        labels[j], stack[height] = count, j
                        height += 1
            count += 1
    return labels


@kernel
def eigenvectors(
    graph: Graph, count: int, start: np.ndarray, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """The top eigenvalues and (n, count) eigenvectors of D^-1 W (equations 2.13 to 2.17).

    Chebyshev-filtered subspace iteration on eight vectors at a time. `start` holds an earlier
    solution's labels, or -1; two or three `rounds` are enough for a cut.
    """
    size, block = len(start), -(-count // WIDTH) * WIDTH
    roots = np.sqrt(degrees(graph) + np.float32(1e-6))
    weights = np.empty_like(graph.weights)
    vectors = np.empty((size, block), np.float32)
    noise = 12345
    for i in range(size):
        for e in range(graph.starts[i], graph.starts[i + 1]):
            weights[e] = graph.weights[e] / (roots[i] * roots[graph.neighbours[e]])
        for k in range(block):
            noise = (noise * 1103515245 + 12345) & 0x7FFFFFFF
            vectors[i, k] = roots[i] * ((noise >> 15) / 65536 - 0.5)
        if start[i] >= 0:
            vectors[i, start[i] % block] += roots[i]
    normalised = Graph(graph.starts, graph.neighbours, weights)
    other, values = np.zeros_like(vectors), np.zeros(block)
    edge = 0.5 if size > 3 * block else -0.5
    for _ in range(rounds):
        # The polynomial is small on [-1, edge] and grows fast above it.
        gain, shift = 2 / (edge + 1), (1 - edge) / (edge + 1)
        _multiply(normalised, vectors, other, gain, shift, 0.0)
        degree = min(int(np.arccosh(_MAX_GROWTH) / np.arccosh(gain + shift)), _MAX_DEGREE)
        for _ in range(degree - 1):
            _multiply(normalised, other, vectors, 2 * gain, 2 * shift, 1.0)
            vectors, other = other, vectors
        scales, axes = np.linalg.eigh(_inner(other, other))
        for k in range(block):
            axes[:, k] *= scales[k] ** -0.5 if scales[k] > 1e-12 * scales[-1] > 0 else 0.0
        basis = _combine(other, axes)
        _multiply(normalised, basis, other, 1.0, 2.0, 0.0)
        values, axes = np.linalg.eigh(-_inner(basis, other))
        values = -values - 2
        vectors = _combine(basis, axes)
        edge = min(max(values[-1], -0.5), 0.95)
    top = np.empty((size, count))
    for i in range(size):
        for k in range(count):
            top[i, k] = vectors[i, k] / roots[i]
    return values[:count], top


@kernel
def _multiply(
    graph: Graph, vectors: np.ndarray, out: np.ndarray, gain: float, shift: float, keep: float
) -> None:
    """out = gain * W @ vectors + shift * vectors - keep * out."""
    size, block = vectors.shape
    starts, neighbours, weights = graph
    for i in range(size):
        for lane in range(0, block, WIDTH):
            product = fill(0)
            for e in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                product = product + load(vectors, neighbours[e] * block + lane) * weights[e]
            at = i * block + lane
            store(out, at, product * gain + load(vectors, at) * shift - load(out, at) * keep)


@kernel
def _inner(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    products = np.zeros((left.shape[1], right.shape[1]))
    for i in range(len(left)):
        for a in range(left.shape[1]):
            value = np.float64(left[i, a])
            for b in range(right.shape[1]):
                products[a, b] += value * right[i, b]
    return products


@kernel
def _combine(vectors: np.ndarray, mix: np.ndarray) -> np.ndarray:
    size, block = vectors.shape
    rows, out = np.empty((block, block), np.float32), np.empty_like(vectors)
    for a in range(block):
        for b in range(block):
            rows[a, b] = mix[a, b]
    for i in range(size):
        for lane in range(0, block, WIDTH):
            mixed = fill(0)
            for a in range(block):
                mixed = mixed + load(rows, a * block + lane) * vectors[i, a]
            store(out, i * block + lane, mixed)
    return out


@kernel
def rotate(vectors: np.ndarray, count: int) -> np.ndarray:
    """Discretise the first `count` eigenvectors by Yu and Shi's rotation, into labels."""
    size = len(vectors)
    rows, axes = np.empty((size, count)), np.empty((count, count))
    for i in range(size):
        norm = 1e-30
        for k in range(count):
            norm += vectors[i, k] ** 2
        for k in range(count):
            rows[i, k] = vectors[i, k] / np.sqrt(norm)
    closeness, pick = np.zeros(size), 0
    for k in range(count):
        for i in range(size):
            product = norm = 0.0
            for a in range(count):
                product, norm = product + rows[i, a] * rows[pick, a], norm + rows[i, a] ** 2
            closeness[i] += abs(product) + 1 - norm
        for a in range(count):
            axes[a, k] = rows[pick, a]
        pick = int(np.argmin(closeness))
    labels = np.full(size, -1, np.intp)
    for _ in range(12):
        sums, moved = np.zeros((count, count)), 0
        for i in range(size):
            best, label = -np.inf, 0
            for k in range(count):
                product = 0.0
                for a in range(count):
                    product += rows[i, a] * axes[a, k]
                if product > best:
                    best, label = product, k
            moved += label != labels[i]
            labels[i] = label
            for a in range(count):
                sums[a, label] += rows[i, a]
        if moved <= size // 50:
            break
        left, _, right = np.linalg.svd(sums)
        for a in range(count):
            for k in range(count):
                product = 0.0
                for b in range(count):
                    product += left[a, b] * right[b, k]
                axes[a, k] = product
    return labels


@kernel
def associations(graph: Graph, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's links to itself, and its degree: the two sides of equation 2.7."""
    inside, degree = np.zeros(count), np.zeros(count)
    for i in range(len(labels)):
        for e in range(graph.starts[i], graph.starts[i + 1]):
            degree[labels[i]] += graph.weights[e]
            if labels[graph.neighbours[e]] == labels[i]:
                inside[labels[i]] += graph.weights[e]
    return inside, degree


@kernel
def refine(graph: Graph, labels: np.ndarray, count: int) -> np.ndarray:
    """Move single nodes between clusters for as long as equation 2.7 gains."""
    labels = labels.copy()
    inside, degree = associations(graph, labels, count)
    links = np.zeros(count)
    for _ in range(4):
        moved = False
        for i in range(len(labels)):
            links[:] = 0
            own, home = 0.0, labels[i]
            for e in range(graph.starts[i], graph.starts[i + 1]):
                links[labels[graph.neighbours[e]]] += graph.weights[e]
                own += graph.weights[e]
            if links[home] >= 0.95 * own or degree[home] - own < 1e-6:
                continue
            loss = inside[home] / degree[home] - (inside[home] - 2 * links[home]) / (
                degree[home] - own
            )
            best, target = loss + 1e-9, home
            for k in range(count):
                if k != home and links[k] > 0:
                    gain = (inside[k] + 2 * links[k]) / (degree[k] + own) - inside[k] / degree[k]
                    if gain > best:
                        best, target = gain, k
            if target != home:
                inside[home], degree[home] = inside[home] - 2 * links[home], degree[home] - own
                inside[target] += 2 * links[target]
                degree[target] += own
                labels[i], moved = target, True
        if not moved:
            break
    return labels


@kernel
def normalized_cut(graph: Graph, count: int, start: np.ndarray) -> np.ndarray:
    """Labels of a `count`-way cut (equation 2.10), from an earlier solution's labels, or -1."""
    _, vectors = eigenvectors(graph, count, start, 3)
    return refine(graph, rotate(vectors, count), count)
