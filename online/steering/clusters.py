"""The trajectory side of the tracker, one frame at a time: extend, associate, cut, reseed."""

import numpy as np

from ..frames.pyramid import ImagePyramid
from ..settings import Settings
from ..trajectories.affinity import Affinities
from ..trajectories.seeding import changed_tiles, reseed
from ..trajectories.store import CAPACITY, Trajectories
from .associations import Associations
from .carry import cluster_motion
from .cut import SteeringCut
from .detectlets import Detectlets
from .salient import NO_MOVERS, cluster_movers, moving

BUSY = 0.06
"""The share of a tile that must change for it to get dense trajectories."""
MOVERS_INTERVAL = 0.12
SEEDING_INTERVAL = 0.06


class Clusters:
    def __init__(self, settings: Settings) -> None:
        self.store = Trajectories()
        self.affinities = Affinities(self.store, settings.window)
        self.associations = Associations()
        self.cut = SteeringCut(self.affinities, self.associations, settings.method)
        self.busy = np.zeros((1, 1), bool)
        """The tiles that changed in the last step."""
        self.movers = NO_MOVERS
        """What moves outside every cluster. It is looked for every few frames."""
        self._settings = settings
        self._since_movers = self._since_seeding = 0.0

    def extend(
        self, previous: ImagePyramid | None, picture: ImagePyramid, index: int, time: float
    ) -> bool:
        """Add a frame, and say whether most trajectories made it."""
        self.store.extend(previous, picture, index, time)
        self.busy = np.zeros((1, 1), bool)
        if previous is not None:
            self.busy = changed_tiles(previous, picture, self.store.camera.matrix) > BUSY
        return len(self.store.living()) > len(self.store.lost)

    def steer(self, detectlets: Detectlets, picture: ImagePyramid) -> np.ndarray:
        """Cut the steered graph, and return how each detectlet's cluster moved."""
        store, method = self.store, self._settings.method
        inside, astray = self.associations.update(store, detectlets), moving(store, picture)
        if self._settings.motion_only or method == "bottom-up":
            self.affinities.update(store.living())
        else:
            watched = np.zeros(CAPACITY, bool)
            watched[inside] = watched[astray] = True
            self.affinities.update(np.flatnonzero(watched))
        self.cut.update(inside, detectlets)

        self.movers = NO_MOVERS
        self._since_movers += store.elapsed()
        if self._since_movers >= MOVERS_INTERVAL and not self._settings.motion_only:
            self._since_movers = 0.0
            self.movers = cluster_movers(self.affinities, astray[self.cut.owners[astray] < 0])
        motion = cluster_motion(store, self.cut.owners, self.associations, detectlets)
        return motion * 0 if method == "detectlets" else motion

    def release(self, rows: np.ndarray) -> None:
        """Free the trajectories of detectlets that have ended."""
        self.associations.release(rows)
        slots = np.flatnonzero(np.isin(self.cut.owners, rows))
        self.cut.forget(slots)
        self.store.owner[slots] = 0

    def reseed(self, picture: ImagePyramid, detectlets: Detectlets, share: float) -> None:
        self._since_seeding += self.store.elapsed()
        urgent = len(self.store.lost) > len(self.store.living()) / 8 or not len(self.store.living())
        if self._since_seeding < SEEDING_INTERVAL and not urgent:
            return
        self._since_seeding = 0.0
        people = detectlets.boxes[detectlets.rows], detectlets.velocities[detectlets.rows]
        slots = reseed(self.store, picture, *people, self.busy, share)
        self.associations.forget(slots)
        self.cut.forget(slots)
        self.affinities.disparity[slots] = np.nan
