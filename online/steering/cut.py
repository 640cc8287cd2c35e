"""The steering cut on the sliding window: which cluster each trajectory belongs to."""

import numpy as np

from ..numerics.spectral import Graph, graph_from_edges, subgraph
from ..settings import Method
from ..trajectories.affinity import Affinities
from ..trajectories.store import CAPACITY
from .associations import Associations
from .detectlets import CAPACITY as DETECTLETS
from .detectlets import Detectlets
from .pool import BACKGROUND, UNDECIDED, attach, favourites_of, partitions, select
from .repulsion import steer

CLAIMED = 0.02
"""The strength from which a trajectory takes part in the cut."""
EXCLUSIVE = 0.8
"""A trajectory is shared by the detectlets whose claims reach this share of the strongest.

Only neighbours have affinities, so shared trajectories would bridge any two boxes that overlap.
"""
CHANGED_SHARE = 0.25
"""A component is cut again once this share of its trajectories is new or disputed."""
LEAST_ALIGNMENT = 0.5
COVERAGE_POWER = 0.4
SAME_SIDE_BOOST = 0.3
CONFIDENT = 0.8
LONG_TRAJECTORY = 0.3
"""Seconds."""
FULL_POOL_INTERVAL = 0.35
CUT_INTERVAL = 0.09
SCALES = 2


class SteeringCut:
    def __init__(self, affinities: Affinities, associations: Associations, method: Method) -> None:
        self._affinities, self._associations, self._method = affinities, associations, method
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
        store = self._affinities.trajectories
        strengths = self._associations.strengths.take(inside, 0)
        # Thesis 4.4.3: only claimed trajectories are cut, or people who stand would leak.
        slots = inside[strengths @ np.ones(strengths.shape[1], np.float32) > CLAIMED]
        if self._method == "bottom-up":
            slots = store.living()
        self._corrected |= detectlets.corrected
        owners = self.owners[slots]
        self.owners[:] = UNDECIDED
        if len(slots):
            self.owners[slots] = self._solve(slots, owners, detectlets)
        store.owner[:] = np.where(self.owners >= 0, detectlets.ids[self.owners], 0)

    def _solve(self, slots: np.ndarray, owners: np.ndarray, detectlets: Detectlets) -> np.ndarray:
        claims = self._associations.claims.take(slots, 0)
        strengths = self._associations.strengths.take(slots, 0)
        favourites, selected = favourites_of(claims, strengths, EXCLUSIVE)
        if self._method in ("detectlets", "trajectory-classification"):
            return favourites
        due = ((owners != favourites) | ~self._was_cut[slots]) / CHANGED_SHARE
        self._since_cut += self._affinities.trajectories.elapsed()
        self._since_full_pool += self._affinities.trajectories.elapsed()
        stale = (owners != BACKGROUND) & (owners != favourites)
        if self._since_cut < CUT_INTERVAL:
            # Until the next cut, a new trajectory goes with its strongest claim.
            return np.where(self._was_cut[slots] & (owners != UNDECIDED), owners, favourites)
        self._since_cut = 0.0
        graph = self._affinities.graph(slots)
        if self._method == "co-embedding":
            pool = _co_embed(graph, selected, due, favourites)
        elif self._method in ("no-steering", "bottom-up"):
            pool = partitions(graph, due, favourites, SCALES, self._method == "bottom-up")
        else:
            graph, pool = self._steered_pool(graph, slots, selected, due, favourites, detectlets)
        chosen = select(
            graph, pool, claims, strengths, detectlets.confidences, LEAST_ALIGNMENT, COVERAGE_POWER
        )
        solved = pool[0] >= 0
        owners = np.where(solved, chosen, np.where(stale, UNDECIDED, owners))
        self._was_cut[slots[solved]] = True
        attach(graph, owners, claims, strengths)
        return owners

    def _steered_pool(
        self,
        motion: Graph,
        slots: np.ndarray,
        selected: np.ndarray,
        due: np.ndarray,
        start: np.ndarray,
        detectlets: Detectlets,
    ) -> tuple[Graph, np.ndarray]:
        """The steered graph and its partitions. After a detection, there are more of them."""
        store = self._affinities.trajectories
        sides = self._associations.sides.take(slots, 0)
        selected = np.where(detectlets.selected[selected], selected, -1)
        graph = steer(motion, selected, sides, SAME_SIDE_BOOST)
        corrected = self._corrected[start] & (start >= 0)
        if self._since_full_pool < FULL_POOL_INTERVAL or not corrected.any():
            return graph, partitions(graph, due, start, SCALES, False)

        self._since_full_pool, self._corrected[:] = 0.0, False
        pool = [partitions(graph, due + 2 * corrected, start, SCALES + 1, False)]
        solved = pool[0][0] >= 0
        long = np.flatnonzero(solved & (store.age[slots] >= store.frames_within(LONG_TRAJECTORY)))
        pool.append(np.full((1, len(slots)), -1))
        pool[-1][:, long] = partitions(
            subgraph(graph, long), np.ones(len(long)), start[long], 1, False
        )
        doubtful = (detectlets.confidences[selected] < CONFIDENT) & (selected >= 0)
        if doubtful.any():
            fewer = steer(motion, np.where(doubtful, -1, selected), sides, SAME_SIDE_BOOST)
            pool.append(
                partitions(fewer, (doubtful.any(1) & solved) / CHANGED_SHARE, start, 1, False)
            )
        return graph, np.concatenate(pool)


def _co_embed(motion: Graph, claims: np.ndarray, due: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The ablation of equation 4.13: detectlets are nodes, and no affinity is cancelled."""
    size = len(claims)
    first = np.repeat(np.arange(size), np.diff(motion.starts))
    nodes, places = np.nonzero(claims >= 0)
    rows, detectlets = np.unique(claims[nodes, places], return_inverse=True)
    joint = graph_from_edges(
        size + len(rows),
        np.append(first, nodes),
        np.append(motion.neighbours, size + detectlets),
        np.append(motion.weights / 2, np.ones(len(nodes), np.float32)),
    )
    labels = partitions(
        joint, np.append(due, np.ones(len(rows))), np.append(start, rows), SCALES, False
    )
    return np.ascontiguousarray(labels[:, :size])
