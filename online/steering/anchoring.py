"""Trajectory anchoring (thesis 4.3.2): what trajectories say about a new detection."""

import numpy as np

from ..geometry import centres, sizes
from ..numerics.jit import kernel
from ..params.points import AnchorParams
from ..trajectories.store import CAPACITY as SLOTS
from ..trajectories.store import DEPTH, Trajectories
from .claims import Claims
from .detectlets import CAPACITY, Detectlets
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


class Anchors:
    """Ties each trajectory to the detectlet that it lay on when that was last detected (4.6).

    A box may drift, or be dragged off by an occluder, and then claims the wrong trajectories.
    Those that are tied to it still say where its person is.
    """

    def __init__(self, params: AnchorParams) -> None:
        self._params = params
        self.rows = np.full(SLOTS, -1, np.intp)
        """Per slot: the detectlet's row, or -1."""
        self.places = np.zeros((SLOTS, 2), np.float32)
        """Per slot: where in that detectlet's box it lay, in heights from the centre."""

    def forget(self, slots: np.ndarray) -> None:
        self.rows[slots] = -1

    def release(self, rows: np.ndarray) -> None:
        self.rows[np.isin(self.rows, rows)] = -1

    def tie(
        self, store: Trajectories, owners: np.ndarray, claims: Claims, detectlets: Detectlets
    ) -> None:
        """Tie the sure members of the clusters whose boxes a network has just corrected."""
        if not detectlets.corrected.any():
            return
        self.rows[(self.rows >= 0) & detectlets.corrected[self.rows]] = -1
        slots = store.living()
        slots = slots[(owners[slots] >= 0) & detectlets.corrected[owners[slots]]]
        strengths = (claims.strengths[slots] * (claims.rows[slots] == owners[slots, None])).sum(1)
        slots = slots[strengths > self._params.sure]
        self.rows[slots] = owners[slots]
        boxes = detectlets.boxes[owners[slots]]
        self.places[slots] = (store.positions(1)[slots] - centres(boxes)) / sizes(boxes)[:, 1:]

    def shared(self, store: Trajectories, boxes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(boxes, rows): the share of a row's trajectories that keep their places in each box."""
        slots = store.living()
        slots, now = slots[self.rows[slots] >= 0], store.positions()
        return _shared(slots, now, self.rows, self.places, boxes, self._params.spread)[:, rows]


@kernel
def _shared(
    slots: np.ndarray,
    now: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    boxes: np.ndarray,
    spread: tuple[float, float],
) -> np.ndarray:
    shares, tied = np.zeros((len(boxes), CAPACITY)), np.full(CAPACITY, 2.0)
    for i in slots:
        tied[rows[i]] += 1
    for n in range(len(boxes)):
        x, y = (boxes[n, 0] + boxes[n, 2]) / 2, (boxes[n, 1] + boxes[n, 3]) / 2
        scale = 1 / (boxes[n, 3] - boxes[n, 1])
        for i in slots:
            off = (((now[i, 0] - x) * scale - places[i, 0]) / spread[0]) ** 2
            off += (((now[i, 1] - y) * scale - places[i, 1]) / spread[1]) ** 2
            if off < 16:
                shares[n, rows[i]] += np.exp(-off / 2) / tied[rows[i]]
    return shares
