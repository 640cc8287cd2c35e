"""Sparse nearest neighbours and matching, which keep fusion's work linear in the people."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree


def nearest(points: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Index pairs of each point with its `count` nearest."""
    count = min(count, len(among))
    if count == len(among) or not len(points):
        found = np.tile(np.arange(count), len(points))
    else:
        found = KDTree(among).query(points, count)[1].ravel()
    return np.repeat(np.arange(len(points)), count), found


def best_matching(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The indices of the pairs that gain most in sum, with no row or column taken twice."""
    pairs = np.flatnonzero(gains > 0)
    used, rows = np.unique(rows[pairs], return_inverse=True)
    taken, columns = np.unique(columns[pairs], return_inverse=True)
    if len(used) == len(taken) == len(pairs):
        return pairs
    # Each row has a column of its own that gains nothing, so a full matching exists.
    every, ceiling = np.arange(len(used)), gains.max() + 1
    costs = np.concatenate([ceiling - gains[pairs], np.full(len(used), ceiling)])
    places = np.concatenate([rows, every]), np.concatenate([columns, len(taken) + every])
    chosen = min_weight_full_bipartite_matching(csr_array((costs, places)))[1]
    return pairs[chosen[rows] == columns]
