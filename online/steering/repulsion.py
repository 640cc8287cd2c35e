"""Graph steering (thesis 4.4.1): repulsions cancel affinities."""

import numpy as np

from ..numerics.jit import kernel
from ..numerics.spectral import Graph


@kernel
def steer(graph: Graph, claims: np.ndarray, sides: np.ndarray, boost: float) -> Graph:
    """Equations 4.9 and 4.10, and equation 5 of the figure-aware paper.

    `claims` (n, m) intp lists the selected detectlets that claim each node, padded with -1. All
    of them share the present frame, so all repel each other (equation 4.7). An affinity is
    cancelled where each of its two nodes has a claimant that the other lacks.

    `sides` (n, m) int8 is 1 where a node is known to be on that claimant's figure, -1 where it is
    known to be on its ground, and otherwise 0. Opposite sides cancel an affinity, and two nodes
    on one figure have it raised towards 1 by the fraction `boost`.
    """
    weights = graph.weights.copy()
    places = claims.shape[1]
    counts = np.zeros(len(claims), np.intp)
    for i in range(len(claims)):
        for a in range(places):
            counts[i] += claims[i, a] >= 0
    for i in range(len(claims)):
        for e in range(graph.starts[i], graph.starts[i + 1]):
            j = graph.neighbours[e]
            shared, opposed, together = 0, False, False
            for a in range(places):
                for b in range(places if claims[i, a] >= 0 else 0):
                    if claims[i, a] == claims[j, b]:
                        shared += 1
                        opposed |= sides[i, a] * sides[j, b] < 0
                        together |= sides[i, a] + sides[j, b] == 2
            if opposed or shared < min(counts[i], counts[j]):
                weights[e] = 0
            elif together:
                weights[e] += boost * (1 - weights[e])
    return Graph(graph.starts, graph.neighbours, weights)
