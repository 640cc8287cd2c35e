"""Unsteered clusters of what moves and no detectlet holds (the end of thesis 4.4.3)."""

from typing import NamedTuple

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..geometry import covered
from ..trajectories.affinity import Affinities
from ..trajectories.store import Trajectories
from .pool import group, partitions

SLOWEST = 0.02
"""ImagePyramid heights per second, against the background."""
SETTLED = 0.12
"""Seconds that a trajectory must have lasted for its affinities to mean something."""
FEWEST_POINTS = 6
MOST_CLUSTERS = 16
_REACH = np.array([-0.2, -1.2, 0.2, 1.4])


class Movers(NamedTuple):
    boxes: np.ndarray
    """(n, 4) round each cluster's points, the largest cluster first."""
    velocities: np.ndarray

    def among(self, which: np.ndarray) -> "Movers":
        return Movers(self.boxes[which], self.velocities[which])


NO_MOVERS = Movers(np.empty((0, 4)), np.empty((0, 2)))


def moving(store: Trajectories, picture: ImagePyramid) -> np.ndarray:
    """The slots whose last step the camera's motion does not explain."""
    slots, step = store.living(), store.elapsed()
    stray = store.stray[slots]
    return slots[stray > max(SLOWEST * picture.height * step, 3 * store.camera.noise, 0.2)]


def cluster_movers(affinities: Affinities, slots: np.ndarray) -> Movers:
    store = affinities.trajectories
    slots = slots[store.age[slots] >= max(store.frames_within(SETTLED), 1)]
    if len(slots) < FEWEST_POINTS:
        return NO_MOVERS
    everything, unknown = np.ones(len(slots)), np.full(len(slots), -1)
    labels = partitions(affinities.graph(slots), everything, unknown, 1, True)[0]
    order, bounds = group(labels, labels.max() + 1)
    counts = np.diff(bounds)
    largest = np.argsort(-counts, kind="stable")[:MOST_CLUSTERS]
    largest = largest[counts[largest] >= FEWEST_POINTS]
    boxes, velocities = np.empty((len(largest), 4)), np.empty((len(largest), 2))
    for n, cluster in enumerate(largest):
        own = slots[order[bounds[cluster] : bounds[cluster + 1]]]
        points = store.positions()[own]
        boxes[n, :2], boxes[n, 2:] = points.min(0) - 1, points.max(0) + 1
        velocities[n] = (store.velocity[own] - store.camera.flow(points) / store.elapsed()).mean(0)
    return _join_parts(boxes, velocities)


def _join_parts(boxes: np.ndarray, velocities: np.ndarray) -> Movers:
    """Legs move unlike their torso, so a larger cluster takes in those just above or below it."""
    whole = np.ones(len(boxes), bool)
    for n in range(len(boxes)):
        height = boxes[n, 3] - boxes[n, 1]
        parts = whole & (covered(boxes, boxes[n : n + 1] + height * _REACH)[:, 0] > 0.4)
        if whole[n]:
            boxes[n, :2], boxes[n, 2:] = boxes[parts, :2].min(0), boxes[parts, 2:].max(0)
            whole &= ~parts
            whole[n] = True
    return Movers(boxes, velocities).among(whole)
