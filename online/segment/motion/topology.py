"""Repulsions between trajectories that have lain in different foreground components (3.4)."""

from collections.abc import Sequence

import numpy as np

from ...numerics.spectral import Graph, components, graph_from_edges
from ...steering.repulsion import steer
from ...trajectories.store import CAPACITY

BLOCKS = 10
"""The window is kept as so many blocks of time."""


class Topology:
    """Components that share a trajectory within a block count as one, so that a figure whose
    outline breaks for a frame does not repel itself."""

    def __init__(self, window: float, stray_share: float) -> None:
        self.history = np.full((CAPACITY, BLOCKS), -1, np.intp)
        """Per slot and finished block: C_t of equation 3.14, or -1. No two blocks share a name."""
        self._running = np.full(CAPACITY, -1, np.intp)
        self._block_seconds, self._stray_share = window / BLOCKS, stray_share
        self._started = -np.inf
        self._frames = self._blocks = 0

    def forget(self, slots: np.ndarray) -> None:
        self.history[slots] = self._running[slots] = -1

    def record(self, present: Sequence[np.ndarray], time: float) -> None:
        """Note the slots that lie in each of this frame's components."""
        slots = np.concatenate([np.empty(0, np.intp), *present])
        names = np.arange(len(present)).repeat([len(members) for members in present])
        if time - self._started >= self._block_seconds and self._frames >= 2:
            column = self._blocks % BLOCKS
            self.history[:, column] = np.where(
                self._running < 0, -1, self._running * BLOCKS + column
            )
            self._running[:] = -1
            self._started, self._frames, self._blocks = time, 0, self._blocks + 1
        self._drop_strays(slots, names)
        self._frames += 1
        earlier, count = self._running.max() + 1, names.max(initial=-1) + 1
        before = self._running[slots]
        known = before >= 0
        weights = np.ones(np.count_nonzero(known), np.float32)
        links = graph_from_edges(
            int(earlier + count), before[known], names[known] + earlier, weights
        )
        joined = np.append(components(links, 0.0), -1)
        self._running = joined[self._running]
        self._running[slots] = joined[names + earlier]

    def repulsions(self, slots: np.ndarray) -> np.ndarray:
        """R_T of equation 3.14 among these slots."""
        repelled = np.zeros((len(slots), len(slots)), bool)
        for names in self.history[slots].T:
            known = names >= 0
            if known.any() and names.max() != names[known].min():
                repelled |= (names[:, None] != names) & known & known[:, None]
        return repelled

    def steer(self, graph: Graph, slots: np.ndarray) -> Graph:
        """Equation 3.15: past components claim trajectories as detectlets do in chapter 4."""
        claims = self.history[slots]
        return steer(graph, claims, np.zeros(claims.shape, np.int8), 0.0)

    def inherit(self, slots: np.ndarray) -> None:
        """Give an object's young trajectories its past, so repulsions outlast the old ones."""
        history = self.history[slots]
        usual = np.sort(history, 0)[len(slots) - 1 - (history >= 0).sum(0) // 2, np.arange(BLOCKS)]
        self.history[slots] = np.where(history < 0, usual, history)

    def _drop_strays(self, slots: np.ndarray, names: np.ndarray) -> None:
        """A few points that left their component's main body slid onto something else."""
        history = self.history[slots]
        rows, columns = np.nonzero(history >= 0)
        past = history[rows, columns]
        pairs = past * (names.max(initial=0) + 1) + names[rows]
        _, pair, together = np.unique(pairs, return_inverse=True, return_counts=True)
        strays = together[pair] < self._stray_share * np.bincount(past)[past]
        self.history[slots[rows[strays]], columns[strays]] = -1
