"""Unsteered clusters of what moves and no detectlet holds (the end of thesis 4.4.3)."""

from typing import NamedTuple

import numpy as np

from ..geometry import covered
from ..params import Params
from ..params.points import MoverParams
from ..trajectories.affinity import Affinities
from ..trajectories.store import Trajectories
from .pool import group, partitions


class Movers(NamedTuple):
    boxes: np.ndarray
    """(n, 4) round each cluster's points, the largest cluster first."""
    velocities: np.ndarray

    def among(self, which: np.ndarray) -> Movers:
        return Movers(self.boxes[which], self.velocities[which])


NO_MOVERS = Movers(np.empty((0, 4)), np.empty((0, 2)))


def moving(store: Trajectories, params: MoverParams) -> np.ndarray:
    """The slots whose last step the camera's motion does not explain."""
    slots, history = store.living(), store.history
    slowest = params.min_speed * int(history.size[1]) * history.elapsed()
    noises, pixels = params.min_step
    return slots[store.stray[slots] > max(slowest, noises * store.camera.noise, pixels)]


def cluster_movers(affinities: Affinities, slots: np.ndarray, every: Params) -> Movers:
    store, params = affinities.trajectories, every.movers
    slots = slots[store.age[slots] >= max(store.history.frames_within(params.min_age), 1)]
    if len(slots) < params.min_points:
        return NO_MOVERS
    everything, unknown = np.ones(len(slots)), np.full(len(slots), -1)
    labels = partitions(affinities.graph(slots), everything, unknown, 1, True, every.cut)[0]
    order, bounds = group(labels, labels.max() + 1)
    counts = np.diff(bounds)
    largest = np.argsort(-counts, kind="stable")[: params.max_clusters]
    largest = largest[counts[largest] >= params.min_points]
    boxes, velocities = np.empty((len(largest), 4)), np.empty((len(largest), 2))
    step = store.history.elapsed()
    for n, cluster in enumerate(largest):
        own = slots[order[bounds[cluster] : bounds[cluster + 1]]]
        points = store.positions()[own]
        boxes[n, :2], boxes[n, 2:] = points.min(0) - 1, points.max(0) + 1
        velocities[n] = (store.velocity[own] - store.camera.flow(points) / step).mean(0)
    return _join_parts(boxes, velocities, params)


def _join_parts(boxes: np.ndarray, velocities: np.ndarray, params: MoverParams) -> Movers:
    """Legs move unlike their torso, so a larger cluster takes in those just above or below it."""
    whole = np.ones(len(boxes), bool)
    for n in range(len(boxes)):
        height = boxes[n, 3] - boxes[n, 1]
        reach = boxes[n : n + 1] + height * np.array(params.reach)
        parts = whole & (covered(boxes, reach)[:, 0] > params.part_share)
        if whole[n]:
            boxes[n, :2], boxes[n, 2:] = boxes[parts, :2].min(0), boxes[parts, 2:].max(0)
            whole &= ~parts
            whole[n] = True
    return Movers(boxes, velocities).among(whole)
