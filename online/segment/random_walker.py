"""Random walkers on the multiscale graph of superpixels (thesis 3.3.2)."""

from functools import lru_cache

import numpy as np

from ..numerics.dtypes import u32
from ..numerics.jit import kernel
from .regions import CELL, Regions


def random_walk(
    regions: Regions, seeds: np.ndarray, holds: np.ndarray, scale: float, tolerance: float
) -> np.ndarray:
    """Solve equation 3.13 for one label: a potential per superpixel.

    Superpixel k has an edge of weight `holds[k]` to a marked node of potential `seeds[k]`. A huge
    weight makes it one of the thesis's seeds; a moderate one is an edge to the previous frame.
    """
    near, far = affinities(regions.strengths, scale), affinities(regions.levels, scale)
    near *= regions.lengths / CELL
    return _solve(regions.pairs, near, regions.parents, far, seeds, holds, tolerance)


def affinities(betas: np.ndarray, scale: float) -> np.ndarray:
    """Equation 3.10, from a table."""
    return _table(scale).take((betas.astype(float) * 255).astype(np.intp))


@lru_cache(4)
def _table(scale: float) -> np.ndarray:
    return np.exp(-np.minimum(np.linspace(0, 1, 256) ** 3 / scale**2, 12)).astype(np.float32)


@kernel
def _solve(
    pairs: np.ndarray, near: np.ndarray, parents: np.ndarray, far: np.ndarray,
    seeds: np.ndarray, holds: np.ndarray, tolerance: float,
) -> np.ndarray:  # fmt: skip
    """Conjugate gradients, preconditioned by the degrees.

    Equation 3.10 joins every two superpixels of a region. As a sum of one clique per node of the
    hierarchy, its Laplacian applies in linear time. A clique's weight is shared among its members,
    or one wide wall would outvote every seed.
    """
    count, nodes = len(seeds), len(parents)
    members, shares, reach = np.zeros(nodes), np.zeros(nodes), np.zeros(nodes)
    members[:count] = 1
    for node in range(nodes):
        above = 0.0
        if parents[node] >= 0:
            members[parents[node]] += members[node]
            above = far[parents[node]]
        if node >= count:
            shares[node] = (far[node] - above) / members[node]
    for node in range(nodes - 1, -1, -1):
        reach[node] = shares[node] * members[node]
        if parents[node] >= 0:
            reach[node] += reach[parents[node]]
    degrees, x, residual = np.empty(count), np.empty(count), np.empty(count)
    for k in range(count):
        degrees[k], x[k] = holds[k] + reach[k] + 1e-6, seeds[k]
    for edge in range(len(pairs)):
        degrees[pairs[edge, 0]] += near[edge]
        degrees[pairs[edge, 1]] += near[edge]

    step, product, sums = np.zeros(count), np.empty(count), np.empty(nodes)
    _apply(pairs, near, parents, shares, degrees, x, sums, product)
    for k in range(count):
        residual[k] = (holds[k] + 1e-6) * seeds[k] - product[k]
    previous = 1.0
    for _ in range(count):
        energy, worst = 0.0, 0.0
        for k in range(count):
            scaled = residual[k] / degrees[k]
            energy += residual[k] * scaled
            worst = max(worst, abs(scaled))
        if worst <= tolerance:
            break
        for k in range(count):
            step[k] = residual[k] / degrees[k] + energy / previous * step[k]
        previous = energy
        _apply(pairs, near, parents, shares, degrees, step, sums, product)
        curvature = 0.0
        for k in range(count):
            curvature += step[k] * product[k]
        for k in range(count):
            x[k] += energy / curvature * step[k]
            residual[k] -= energy / curvature * product[k]
    return x.astype(np.float32)


@kernel
def _apply(
    pairs: np.ndarray, near: np.ndarray, parents: np.ndarray, shares: np.ndarray,
    degrees: np.ndarray, x: np.ndarray, sums: np.ndarray, product: np.ndarray,
) -> None:  # fmt: skip
    """product = (D - A) x."""
    for node in range(len(parents)):
        sums[node] = x[node] if node < len(x) else 0.0
    for node in range(len(parents)):
        if parents[node] >= 0:
            sums[u32(parents[node])] += sums[node]
    for node in range(len(parents) - 1, -1, -1):
        sums[node] *= shares[node]
        if parents[node] >= 0:
            sums[node] += sums[u32(parents[node])]
    for k in range(len(x)):
        product[k] = degrees[k] * x[k] - sums[k]
    for edge in range(len(pairs)):
        a, b = u32(pairs[edge, 0]), u32(pairs[edge, 1])
        product[a] -= near[edge] * x[b]
        product[b] -= near[edge] * x[a]
