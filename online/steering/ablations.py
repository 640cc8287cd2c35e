"""What the papers compare the steering cut with."""

import numpy as np

from ..numerics.spectral import Graph, graph_from_edges
from ..variants import Variant
from .cut import Problem, SteeringCut
from .detectlets import Detectlets
from .pool import favourites_of, partitions


class NoCut(SteeringCut):
    def _solve(self, slots: np.ndarray, owners: np.ndarray, detectlets: Detectlets) -> np.ndarray:
        return favourites_of(self._claims.rows[slots], self._claims.strengths[slots], 1.0)[0]


class UnsteeredCut(SteeringCut):
    _by_eigenvalues = False

    def _pool(self, problem: Problem, detectlets: Detectlets) -> tuple[Graph, np.ndarray]:
        _, graph, _, due, start = problem
        params = self._params
        return graph, partitions(graph, due, start, params.scales, self._by_eigenvalues, params)


class BottomUpCut(UnsteeredCut):
    _by_eigenvalues = True

    def _nodes(self, inside: np.ndarray) -> np.ndarray:
        return self._store.living()


class CoEmbedding(SteeringCut):
    """Equation 4.13: detectlets are nodes, and no affinity is cancelled."""

    def _pool(self, problem: Problem, detectlets: Detectlets) -> tuple[Graph, np.ndarray]:
        slots, motion, claimants, due, start = problem
        size, params = len(slots), self._params
        first = np.repeat(np.arange(size), np.diff(motion.starts))
        nodes, places = np.nonzero(claimants >= 0)
        rows, added = np.unique(claimants[nodes, places], return_inverse=True)
        joint = graph_from_edges(
            size + len(rows),
            np.append(first, nodes),
            np.append(motion.neighbours, size + added),
            np.append(motion.weights / 2, np.ones(len(nodes), np.float32)),
        )
        due, start = np.append(due, np.ones(len(rows))), np.append(start, rows)
        labels = partitions(joint, due, start, params.scales, False, params)
        return motion, np.ascontiguousarray(labels[:, :size])


def cut_of(variant: Variant) -> type[SteeringCut]:
    if not variant.cut:
        return NoCut
    if variant.co_embedding:
        return CoEmbedding
    return SteeringCut if variant.steering else BottomUpCut if variant.all_points else UnsteeredCut
