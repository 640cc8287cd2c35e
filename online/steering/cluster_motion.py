"""How each cluster moved in the last step."""

import numpy as np

from ..numerics.jit import kernel
from ..params.points import ClusterMotionParams
from ..trajectories.store import Trajectories
from .claims import Claims
from .detectlets import CAPACITY, Detectlets
from .pool import group

_MODES = 24
"""Points whose step is tried as the cluster's."""
SHIFT_X, SHIFT_Y, GROWTH, WEIGHT = range(4)


def cluster_motion(
    store: Trajectories,
    owners: np.ndarray,
    claims: Claims,
    detectlets: Detectlets,
    params: ClusterMotionParams,
) -> np.ndarray:
    """(CAPACITY, 4): each cluster's shift, its relative growth, and the weight that agreed."""
    return _measure(
        owners, claims.rows, claims.strengths, store.positions(1), store.positions(),
        store.age, store.camera.matrix, store.history.elapsed(), detectlets, params,
    )  # fmt: skip


@kernel
def _measure(
    owners: np.ndarray,
    claims: np.ndarray,
    strengths: np.ndarray,
    before: np.ndarray,
    now: np.ndarray,
    age: np.ndarray,
    camera: np.ndarray,
    step: float,
    detectlets: Detectlets,
    params: ClusterMotionParams,
) -> np.ndarray:
    boxes, velocities = detectlets.boxes, detectlets.velocities
    order, bounds = group(owners, CAPACITY)
    motion = np.zeros((CAPACITY, 4))
    points = np.empty((5, len(order)), np.float32)
    xs, ys, us, vs, weights = points[0], points[1], points[2], points[3], points[4]
    for row in detectlets.rows:
        count = bounds[row + 1] - bounds[row]
        if not count:
            continue
        height = boxes[row, 3] - boxes[row, 1]
        x, y = (boxes[row, 0] + boxes[row, 2]) / 2, (boxes[row, 1] + boxes[row, 3]) / 2
        ground_u = camera[0, 0] * x + camera[0, 1] * y + camera[0, 2] - x
        ground_v = camera[1, 0] * x + camera[1, 1] * y + camera[1, 2] - y
        expected_u = ground_u + velocities[row, 0] * step
        expected_v = ground_v + velocities[row, 1] * step
        leeway = (params.surprise * height) ** 2 + detectlets.velocity_variances[row]
        leeway = leeway * step**2 + params.noise[1]
        for n in range(count):
            i = order[bounds[row] + n]
            xs[n], ys[n] = before[i, 0] - x, before[i, 1] - y
            us[n], vs[n] = now[i, 0] - before[i, 0], now[i, 1] - before[i, 1]
            weight = params.floor
            for a in range(claims.shape[1]):
                if claims[i, a] == row:
                    weight += (1 - params.floor) * strengths[i, a]
            # Legs swing, and an old trajectory has proved that it holds on.
            weight *= min(
                1.0, max(params.legs[0], params.legs[1] - params.legs[2] * ys[n] / height)
            )
            weight *= min(1.0, params.young + (1 - params.young) * age[i] * step / params.mature)
            weights[n] = weight / (
                1 + ((us[n] - expected_u) ** 2 + (vs[n] - expected_v) ** 2) / leeway
            )
        tolerance = np.float32((params.spread * height * step) ** 2 + params.noise[0])
        # The points of the background, or of a passer-by, may outvote the person's own. All are
        # discounted alike where the person does move with them, so the whole weight stays.
        whole = weights[:count].sum()
        for n in range(count):
            own_u, own_v = us[n] - ground_u, vs[n] - ground_v
            weights[n] *= 1 - params.discounts[0] / (1 + (own_u**2 + own_v**2) / tolerance)
            for other in claims[order[bounds[row] + n]]:
                if other >= 0 and other != row and detectlets.selected[other]:
                    off = (own_u - velocities[other, 0] * step) ** 2
                    off += (own_v - velocities[other, 1] * step) ** 2
                    weights[n] *= 1 - params.discounts[1] / (1 + off / tolerance)
        whole /= weights[:count].sum()
        for n in range(count):
            weights[n] *= whole
        best, u, v = np.float32(0), 0.0, 0.0
        for n in range(0, count, 1 + count // _MODES):
            density = np.float32(0)
            for m in range(count):
                density += weights[m] / (tolerance + (us[m] - us[n]) ** 2 + (vs[m] - vs[n]) ** 2)
            if density > best:
                best, u, v = density, us[n], vs[n]
        growth = 0.0
        for _ in range(3):
            mass, sx, sy, su, sv, moment, along = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
            for m in range(count):
                off = (us[m] - u - growth * xs[m]) ** 2 + (vs[m] - v - growth * ys[m]) ** 2
                weight = weights[m] / (1 + off / (4 * tolerance)) ** 2
                mass += weight
                sx, sy = sx + weight * xs[m], sy + weight * ys[m]
                su, sv = su + weight * us[m], sv + weight * vs[m]
                # Turning changes a person's width, so only their height speaks of distance.
                moment += weight * ys[m] ** 2
                along += weight * ys[m] * vs[m]
            moment += params.rigidity * height**2 - sy * sy / mass
            growth = (along - sy * sv / mass) / moment
            u, v = (su - growth * sx) / mass, (sv - growth * sy) / mass
            motion[row, WEIGHT] = mass
        motion[row, SHIFT_X], motion[row, SHIFT_Y], motion[row, GROWTH] = u, v, growth
    return motion
