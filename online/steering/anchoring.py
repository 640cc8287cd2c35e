"""Trajectory anchoring (thesis 4.3.2): what trajectories say about a new detection."""

import numpy as np

from ..numerics.jit import kernel
from ..trajectories.store import DEPTH, Trajectories
from .detectlets import CAPACITY
from .shapes import likelihood


def anchor(
    store: Trajectories, back: int, owners: np.ndarray, boxes: np.ndarray, shapes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Set detections of `back` frames ago against the trajectories that were alive then.

    Returns (n, CAPACITY) the share of each detection's trajectories that each cluster holds,
    and (n, CAPACITY) the share of each cluster that lies in each detection.
    """
    back = min(back, DEPTH - 1)
    slots = store.living()
    slots = slots[store.age[slots] >= max(back, 1)]
    return _anchor(slots, store.positions(back), owners, boxes, shapes)


@kernel
def _anchor(
    slots: np.ndarray,
    then: np.ndarray,
    owners: np.ndarray,
    boxes: np.ndarray,
    shapes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    held, contained = np.zeros((len(boxes), CAPACITY)), np.zeros((len(boxes), CAPACITY))
    members = np.ones(CAPACITY)
    xs, ys = np.empty(len(slots), np.float32), np.empty(len(slots), np.float32)
    for m, i in enumerate(slots):
        xs[m], ys[m] = then[i, 0], then[i, 1]
        if owners[i] >= 0:
            members[owners[i]] += 1
    for n in range(len(boxes)):
        whole = 1.0
        x1, y1, x2, y2 = boxes[n, 0], boxes[n, 1], boxes[n, 2], boxes[n, 3]
        for m in range(len(slots)):
            if (x1 < xs[m]) & (xs[m] < x2) & (y1 < ys[m]) & (ys[m] < y2):
                i, weight = slots[m], likelihood(shapes, boxes, n, xs[m], ys[m])
                whole += weight
                if owners[i] >= 0:
                    held[n, owners[i]] += weight
                    contained[n, owners[i]] += 1 / members[owners[i]]
        for row in range(CAPACITY):
            held[n, row] /= whole
    return held, contained
