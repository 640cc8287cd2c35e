"""The steering cut on the sliding window: which cluster each trajectory belongs to."""

from typing import NamedTuple

import numpy as np

from ..numerics.spectral import Graph, subgraph
from ..params.points import CutParams
from ..probe import Probe
from ..trajectories.affinity import Affinities
from ..trajectories.store import CAPACITY
from .claims import Claims
from .detectlets import CAPACITY as DETECTLETS
from .detectlets import Detectlets
from .pool import BACKGROUND, UNDECIDED, attach, favourites_of, partitions, select
from .repulsion import steer


class Problem(NamedTuple):
    """What one cut works on. Arrays have a row for each of `slots`."""

    slots: np.ndarray
    graph: Graph
    """The motion affinities, unsteered."""
    claimants: np.ndarray
    """The detectlets that share each trajectory, padded with -1.

    Only neighbours have affinities, so weaker claims would bridge any two boxes that overlap.
    """
    due: np.ndarray
    """A component is cut again if this is above 1 on average."""
    favourites: np.ndarray


class SteeringCut:
    def __init__(
        self, affinities: Affinities, claims: Claims, params: CutParams, probe: Probe
    ) -> None:
        self._affinities, self._claims, self._params = affinities, claims, params
        self._store, self._probe = affinities.trajectories, probe
        self.owners = np.full(CAPACITY, UNDECIDED, np.intp)
        """Per slot: the row of the detectlet whose cluster holds it, or a negative number."""
        self._was_cut = np.zeros(CAPACITY, bool)
        self._since_cut = self._since_full_pool = 0.0
        self._corrected = np.zeros(DETECTLETS, bool)
        """The detectlets that a network has moved since the last full pool."""

    def forget(self, slots: np.ndarray) -> None:
        self.owners[slots], self._was_cut[slots] = UNDECIDED, False

    def update(self, inside: np.ndarray, detectlets: Detectlets) -> None:
        """Bring `owners` up to date for the slots `inside` some box; all others are background."""
        slots = self._nodes(inside)
        self._corrected |= detectlets.corrected
        owners = self.owners[slots]
        self.owners[:] = UNDECIDED
        if len(slots):
            self.owners[slots] = self._solve(slots, owners, detectlets)

    def _nodes(self, inside: np.ndarray) -> np.ndarray:
        """Thesis 4.4.3: only claimed trajectories are cut, or people who stand would leak."""
        strengths = self._claims.strengths.take(inside, 0)
        return inside[strengths @ np.ones(strengths.shape[1], np.float32) > self._params.claimed]

    def _solve(self, slots: np.ndarray, owners: np.ndarray, detectlets: Detectlets) -> np.ndarray:
        params, step = self._params, self._store.history.elapsed()
        claims, strengths = self._claims.rows.take(slots, 0), self._claims.strengths.take(slots, 0)
        favourites, claimants = favourites_of(claims, strengths, params.exclusive)
        self._since_cut += step
        self._since_full_pool += step
        if self._since_cut < params.interval:
            # Until the next cut, a new trajectory goes with its strongest claim.
            return np.where(self._was_cut[slots] & (owners != UNDECIDED), owners, favourites)
        self._since_cut = 0.0
        due = ((owners != favourites) | ~self._was_cut[slots]) / params.changed_share
        problem = Problem(slots, self._affinities.graph(slots), claimants, due, favourites)
        graph, pool = self._pool(problem, detectlets)
        self._probe.cut(graph, favourites)
        chosen = select(graph, pool, claims, strengths, detectlets.confidences, params)
        solved, stale = pool[0] >= 0, (owners != BACKGROUND) & (owners != favourites)
        owners = np.where(solved, chosen, np.where(stale, UNDECIDED, owners))
        self._was_cut[slots[solved]] = True
        attach(graph, owners, claims, strengths)
        return owners

    def _pool(self, problem: Problem, detectlets: Detectlets) -> tuple[Graph, np.ndarray]:
        """The steered graph and its partitions. After a detection, there are more of them."""
        slots, motion, claimants, due, start = problem
        params, store = self._params, self._store
        sides = self._claims.sides_of(slots)
        selected = np.where(detectlets.selected[claimants], claimants, -1)
        graph = steer(motion, selected, sides, params.same_side_boost)
        corrected = self._corrected[start] & (start >= 0)
        if self._since_full_pool < params.full_pool_interval or not corrected.any():
            return graph, partitions(graph, due, start, params.scales, False, params)

        self._since_full_pool, self._corrected[:] = 0.0, False
        pool = [partitions(graph, due + 2 * corrected, start, params.scales + 1, False, params)]
        solved = pool[0][0] >= 0
        lasting = store.age[slots] >= store.history.frames_within(params.long_trajectory)
        long = np.flatnonzero(solved & lasting)
        pool.append(np.full((1, len(slots)), -1))
        part = subgraph(graph, long)
        pool[-1][:, long] = partitions(part, np.ones(len(long)), start[long], 1, False, params)
        doubtful = (detectlets.confidences[selected] < params.confident) & (selected >= 0)
        if doubtful.any():
            fewer = steer(motion, np.where(doubtful, -1, selected), sides, params.same_side_boost)
            due = (doubtful.any(1) & solved) / params.changed_share
            pool.append(partitions(fewer, due, start, 1, False, params))
        return graph, np.concatenate(pool)
