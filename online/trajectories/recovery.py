"""Trajectories that fail on a person are carried along with them, and picked up again.

The patch that is sought is the one from a key frame before the failure, since the last one
was often blurred or half covered already.
"""

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..params.points import FlowParams, RecoveryParams
from .flow import find_again
from .store import CAPACITY, DEPTH, Trajectories


class Recovery:
    def __init__(self, store: Trajectories, params: RecoveryParams, flow: FlowParams) -> None:
        self._store, self._params, self._flow = store, params, flow
        self._keys = [0, 0]
        """The ticks of the last two key frames."""
        self._key = np.zeros(CAPACITY, np.int64)
        self._resumed = np.zeros(CAPACITY, np.int64)
        self._carrier = np.zeros(CAPACITY, np.intp)

    def note_losses(self, owners: np.ndarray) -> None:
        """`owners` has, by slot, the row of the detectlet that each trajectory was last in."""
        self._carrier[self._store.lost] = owners[self._store.lost]

    def suspend(self) -> None:
        """Keep the last step's lost trajectories that a cluster held, if they have a key frame."""
        store, history = self._store, self._store.history
        key, lost = self._keys[0], store.lost
        # One that was out of sight on that frame keeps its older key.
        self._key[lost[self._resumed[lost] <= key]] = key
        store.suspend((self._carrier[lost] >= 0) & (store.age[lost] >= history.tick - key))
        if history.time - history.time_of(self._keys[1]) >= self._params.key_interval:
            self._keys = [self._keys[1], history.tick]

    def release(self, rows: np.ndarray) -> None:
        self._carrier[np.isin(self._carrier, rows)] = -1

    def resume(self, picture: ImagePyramid, velocities: np.ndarray) -> None:
        """Carry the suspended into the newest frame at their rows' `velocities`, and look there."""
        store, history, params = self._store, self._store.history, self._params
        oldest = history.tick - history.frames_within(params.patience)
        slots = store.suspended
        store.abandon((self._key[slots] < oldest) | (self._carrier[slots] < 0))
        slots = store.suspended
        if not len(slots):
            return
        step, keys, heights = history.elapsed(), self._key[slots], store.unit[slots]
        before = store.positions(1).take(slots, 0)
        steps = store.camera.flow(before) + velocities.take(self._carrier[slots], 0) * step
        points, found = (before + steps).astype(np.float32), np.zeros(len(slots), bool)
        then = store.ring.reshape(-1, 2).take(keys % DEPTH * CAPACITY + slots, 0)
        for key in set(keys.tolist()):
            if earlier := history.picture_at(key):
                pictures = earlier.atlas, picture.atlas, picture.layout
                find_again(*pictures, keys == key, then, heights, points, found, self._flow)
        self._resumed[slots[found]] = history.tick
        store.carry(points, steps, found)
