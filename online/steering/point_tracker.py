"""The trajectory side of the tracker: flow, claims, affinities, the cut, and new seeds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ..frames.history import FrameHistory
from ..frames.pyramid import ImagePyramid
from ..probe import Probe
from ..settings import Settings
from ..trajectories.affinity import Affinities
from ..trajectories.recovery import Recovery
from ..trajectories.seeding import changed_tiles, reseed
from ..trajectories.store import CAPACITY, Trajectories
from ..variants import VARIANTS
from .ablations import cut_of
from .anchoring import Anchors
from .claims import Claims
from .cluster_motion import cluster_motion
from .detectlets import CAPACITY as DETECTLETS
from .detectlets import Detectlets, FigureLabel
from .movers import NO_MOVERS, Movers, cluster_movers, moving

NO_CHANGE = np.zeros((1, 1), bool)


@dataclass(frozen=True, slots=True, eq=False)
class Clustering:
    """What the cut found in one frame. It is for reading only, and holds until the next step."""

    trajectories: Trajectories
    owners: np.ndarray
    """Per slot: the row of the detectlet whose cluster holds it, or a negative number."""
    motion: np.ndarray
    """Per row: see `cluster_motion`."""
    moving_share: np.ndarray
    """Per row: the share of its cluster that moved against the background."""
    anchors: Anchors
    movers: Movers
    """What moves outside every cluster. It is looked for every few frames."""
    ended: tuple[np.ndarray, np.ndarray, np.ndarray]
    """The trajectories that failed in this step: their last points, owners and claimants."""


class PointTracker:
    def __init__(self, settings: Settings, history: FrameHistory, probe: Probe) -> None:
        self._params = params = settings.params
        self._variant, self._probe = VARIANTS[settings.method], probe
        self._motion_only = settings.motion_only
        self._seeding = params.object_seeding if settings.motion_only else params.seeding
        self.trajectories = Trajectories(history, params.flow)
        self._recovery = Recovery(self.trajectories, params.recovery, params.flow)
        self.affinities = Affinities(self.trajectories, settings.window, params.affinity)
        self.claims = Claims(params.claims)
        self._anchors = Anchors(params.anchors)
        self._cut = cut_of(self._variant)(self.affinities, self.claims, params.cut, probe)
        self.changed = NO_CHANGE
        """The tiles that changed in the last step."""
        self._since_movers = self._since_seeding = 0.0

    def follow(self, previous: ImagePyramid | None, picture: ImagePyramid) -> bool:
        """Extend the trajectories into the newest frame, and say whether most of them made it."""
        store = self.trajectories
        store.extend(previous, picture)
        self.changed = NO_CHANGE
        if previous is not None:
            self.changed = changed_tiles(previous, picture, store.camera.matrix, self._seeding)
        return len(store.living()) > len(store.lost)

    def cut(self, picture: ImagePyramid, detectlets: Detectlets) -> Clustering:
        """Weigh the claims and the affinities, and cut the steered graph."""
        store, params, owners = self.trajectories, self._params, self._cut.owners
        ended = store.positions(1)[store.lost], owners[store.lost], self.claims.rows[store.lost]
        with self._probe.stage("Trajectories"):
            self._recovery.note_losses(owners)
            self._recovery.resume(picture, detectlets.velocities)
        inside = self.claims.update(store, picture, detectlets)
        stray = moving(store, params.movers)
        with self._probe.stage("Affinities"):
            watched = np.zeros(CAPACITY, bool)
            watched[inside] = watched[stray] = True
            every = self._motion_only or self._variant.all_points
            self.affinities.update(store.living() if every else np.flatnonzero(watched))
        with self._probe.stage("Steering cut"):
            self._cut.update(inside, detectlets)
        store.assign(np.where(owners >= 0, detectlets.ids[owners], 0))

        self._anchors.tie(store, owners, self.claims, detectlets)

        movers = NO_MOVERS
        self._since_movers += store.history.elapsed()
        if self._since_movers >= params.movers.interval and not self._motion_only:
            self._since_movers = 0.0
            movers = cluster_movers(self.affinities, stray[owners[stray] < 0], params)
        motion = cluster_motion(store, owners, self.claims, detectlets, params.cluster_motion)
        motion *= self._variant.follow_clusters
        moving_share = _members(owners[stray]) / (_members(owners) + 1)
        return Clustering(store, owners, motion, moving_share, self._anchors, movers, ended)

    def label_figures(self, figures: Iterable[FigureLabel]) -> None:
        for figure in figures:
            self.claims.label_sides(self.trajectories, figure)

    def release(self, rows: np.ndarray) -> None:
        """Free the trajectories of detectlets that have ended."""
        if len(rows):
            self.claims.release(rows)
            self._anchors.release(rows)
            self._recovery.release(rows)
            freed = np.isin(self._cut.owners, rows)
            self._cut.forget(np.flatnonzero(freed))
            self.trajectories.assign(self.trajectories.owner * ~freed)

    def reseed(
        self, picture: ImagePyramid, detectlets: Callable[[], Detectlets], share: float
    ) -> None:
        store, params = self.trajectories, self._seeding
        self._recovery.suspend()
        self._since_seeding += store.history.elapsed()
        living = len(store.living())
        urgent = len(store.lost) > params.urgent_loss * living or not living
        if self._since_seeding < params.interval and not urgent:
            return
        self._since_seeding = 0.0
        slots = reseed(store, picture, detectlets(), self.changed, share, params)
        self.claims.forget(slots)
        self._anchors.forget(slots)
        self._cut.forget(slots)
        self.affinities.set_disparities(slots, np.nan)


def _members(owners: np.ndarray) -> np.ndarray:
    return np.bincount(owners[owners >= 0], minlength=DETECTLETS)
