"""The identity side of the tracker, one frame at a time: carry, observe, review, settle."""

from collections.abc import Callable, Sequence

import numpy as np

from ..depth.ground_plane import GroundPlane
from ..frames.pyramid import ImagePyramid
from ..geometry import centres
from ..scene import Figure
from ..settings import Settings
from ..steering.carry import WEIGHT
from ..steering.clusters import Clusters
from ..steering.detectlets import CAPACITY, Detectlets
from ..types import Detections, Pose, PoseObservation
from .attention import Attention
from .candidates import propose, unexplained
from .catching_up import CatchUp
from .depth import count_endings
from .hindsight import DEPTH, STATES, Hindsight
from .ignoring import IgnoredRegions
from .lives import Lives
from .observing import observe
from .recent import RecentFrames
from .sightings import Sighter
from .standing import doubts, review, states, visibilities
from .table import TrackTable
from .verifying import Verifier

CLAIMING = 0.08
"""The score from which a track's detectlet claims trajectories."""
HALF_HIDDEN = 0.6
"""The visible share of a figure under which its cluster loses weight."""
_RARE = 0.3
"""Seconds between detections from which motion alone may propose a track."""
_STILL_CAMERA = 2.0
"""Working pixels a frame."""


class Identities:
    def __init__(
        self, settings: Settings, clusters: Clusters, pose_at: Callable[[int, int], Pose | None]
    ) -> None:
        self._settings, self._clusters = settings, clusters
        self.table = TrackTable()
        self.attention = Attention()
        self.posing = False
        """Whether a pose network is at hand: somebody has asked for crops or brought a result."""
        self._hindsight = Hindsight()
        self.ignored = IgnoredRegions(settings.ignored)
        self.lives = Lives(self.table, self._hindsight, settings, self.ignored, pose_at)
        self._sighter = Sighter()
        self._recent = RecentFrames(colours=settings.method != "no-appearance")
        self._catch_up = CatchUp(self._recent)
        self._verifier = Verifier(self.table, self._hindsight, self._recent)
        self._last_look = -np.inf
        self._detected = np.zeros(CAPACITY, bool)

    def detectlets(self) -> Detectlets:
        table = self.table
        return table.detectlets((table.score > CLAIMING) | (table.hits == 0))

    def restart(self, stretch: np.ndarray | None) -> None:
        """Before a frame of another size, by these factors; or with None, of another scene."""
        if stretch is None:
            self.end(self.table.rows)
        else:
            self.lives.flush()
            self.table.filter.rescale(stretch)
        self._sighter.perspective, self._hindsight.oldest = GroundPlane(), self._hindsight.tick + 1
        self._verifier.forget()
        self._recent.forget()
        self.attention.restart()

    def carry(self, picture: ImagePyramid, index: int, time: float, step: float) -> None:
        """Move every box into a new frame with its cluster."""
        table, clusters, store = self.table, self._clusters, self._clusters.store
        self._hindsight.advance(index, time, picture)
        self._recent.add(index, time, picture)
        if store.camera.motion > _STILL_CAMERA:
            self._sighter.perspective = GroundPlane()
        detectlets = self.detectlets()
        claims, owners = clusters.associations.claims, clusters.cut.owners
        lost = store.lost, store.positions(1)
        count_endings(*lost, owners, claims, detectlets, table.filter.agility, table.lead)
        motion = clusters.steer(detectlets, picture)
        rows = table.rows
        # Points on a hidden figure are mostly those of whatever hides it.
        motion[rows, WEIGHT] *= np.minimum(table.unhidden[rows] / HALF_HIDDEN, 1) ** 2
        table.filter.carry(rows, motion, store.camera.matrix, step)
        self._hindsight.record(table.rows, table.filter)
        table.corrected[:] = self._detected[:] = False

    def verify(self, observations: Sequence[PoseObservation]) -> None:
        clusters = self._clusters
        for observation in observations:
            accepted = self._verifier.verify(observation)
            if accepted and self._settings.method != "figure-unaware":
                self._verifier.learn_figure(
                    observation, *accepted, clusters.store, clusters.associations
                )

    def observe(
        self, detections: Detections, scale: float, plausible: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """Take in a detector's run; `scale` turns its coordinates into working pixels."""
        past = self._hindsight
        tick = past.tick if detections.frame is None else past.tick_of(detections.frame)
        if tick is None:
            return
        thumbnail = self._recent.thumbnail(past.index_of(tick))
        sightings = self._sighter.sight(detections, scale, past.size, thumbnail, plausible)

        time = past.time_of(tick)
        since_last = min(abs(time - self._last_look), 1.5)
        if detections.region is None:
            self._last_look = time
            self.lives.interval += 0.5 * (since_last - self.lives.interval)
        tile = None if detections.region is None else np.array(detections.region) * scale
        allowed = self.ignored.allow(sightings.boxes, past.size)
        found = observe(
            self.table,
            past,
            self._clusters,
            self._catch_up,
            sightings,
            allowed,
            tick,
            tile,
            since_last,
        )
        self._detected[found] = True

    def conclude(
        self, picture: ImagePyramid, time: float, step: float, nearness: np.ndarray
    ) -> list[tuple[int, int]]:
        """End the frame. Returns each id that merged, with the one that it became."""
        table, past, clusters = self.table, self._hindsight, self._clusters
        merges = self.lives.merge(time)
        if merges:
            clusters.release(np.array([row for row, _, _ in merges]))
        movers = clusters.movers
        if len(movers.boxes):
            movers = movers.among(
                unexplained(table, movers) & self.ignored.allow(movers.boxes, past.size)
            )
            if self.posing and self.lives.interval > _RARE:
                propose(table, past, movers, self._sighter.perspective, time)
        self.attention.notice(movers.boxes, picture, time)
        review(table, picture, time, step, nearness)
        table.shown[self._detected] = table.unhidden[self._detected]
        table.reported[table.rows] &= self.ignored.allow(table.filter.boxes[table.rows], past.size)
        self.lives.announce()
        past.mark(table.rows, states(table, self._detected[table.rows]), table.filter)
        self.end(self.lives.expired(time))
        self.lives.settle(time)
        return [merge[1:] for merge in merges]

    def oldest_unsettled(self) -> int:
        """The index of the first frame of which some track's sample is still to be settled."""
        past = self._hindsight
        tick = past.unsent[self.table.rows].min(initial=past.tick)
        return past.index_of(max(int(tick), past.tick - DEPTH + 1))

    def end(self, rows: np.ndarray) -> None:
        if len(rows):
            self.lives.end(rows)
            self._clusters.release(rows)

    def figures(self, time: float, step: float) -> list[Figure]:
        table, rows = self.table, self.table.rows
        boxes = table.filter.boxes[rows]
        camera = self._clusters.store.camera.flow(centres(boxes)) / step
        columns = (
            table.ids[rows],
            table.labels[rows],
            boxes,
            table.filter.velocities[rows] + camera,
            self._hindsight.states_now(rows),
            visibilities(table),
            table.reported[rows],
            doubts(table, time),
        )
        figures = []
        for rank, values in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            track, label, box, velocity, state, visibility, reported, doubt = values
            silhouette = self._verifier.silhouette(rows[rank], boxes[rank], time)
            place = tuple(box), tuple(velocity), STATES[state], visibility, rank
            figures.append(Figure(track, label, *place, reported, doubt, silhouette))
        return figures
