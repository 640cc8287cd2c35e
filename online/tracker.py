"""The tracker that users call: one `update` per frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .depth.stereo import Stereo
from .frames.clock import Pace
from .frames.inputs import as_frame, check_detections
from .frames.motion_gate import Dozing
from .frames.pyramid import ImagePyramid
from .frames.scene_change import Continuity
from .identity.depth import feet_visibility
from .identity.identities import Identities
from .pose.tracking import PoseTracker
from .scene import Scene
from .segment.boundaries import occlusion_boundaries
from .segment.masks import Masker
from .segment.motion.objects import MovingObjects
from .settings import IgnoredRegion, Polygon, Settings
from .steering.clusters import Clusters
from .steering.detectlets import CAPACITY
from .types import (
    DetectionRequest,
    Detections,
    Ending,
    Extras,
    Frame,
    Pose,
    PoseObservation,
    PoseRequest,
    Result,
    Track,
    Trails,
)
from .warmup import warm_up

LONGEST_STEP = 1.0
"""Seconds between two frames beyond which points are not followed."""
TRAIL_SECONDS = 1.0


class Tracker:
    """Follows the people in one camera's frames. It does no I/O and shares nothing."""

    def __init__(self, settings: Settings | None = None, *, first_id: int = 1) -> None:
        """`first_id` lets a tracker go on from another's `next_id`."""
        self.settings = settings = settings or Settings()
        self.point_share = 1.0
        """From 0.25 to 1. Fewer trajectories cost less and carry boxes less surely."""
        self._clusters = Clusters(settings)
        self._poses = PoseTracker(settings)
        self._identities = Identities(settings, self._clusters, self._poses.settled)
        self._identities.table.next_id = first_id
        self._stereo = Stereo(settings)
        self._moving = MovingObjects(settings) if settings.motion_only else None
        self._masker = Masker(settings.params)
        self._continuity = Continuity()
        self._pace = Pace()
        self._last_frame: Frame | None = None
        self._dozing = Dozing()
        self.scene: Scene | None = None
        """The inner state after the last frame, for benchmarks. It is no stable interface."""

    def update(
        self,
        frame: Frame | np.ndarray,
        detections: Detections | None = None,
        *,
        poses: Sequence[PoseObservation] = (),
        extras: Extras | None = None,
        time: float | None = None,
    ) -> Result:
        """Track one frame: a `Frame`, or a BGR or grey image with its `time` in seconds.

        `detections` and `poses` may be of an earlier frame; each says which.
        """
        frame = as_frame(frame, time, self._last_frame)
        if detections is not None:
            check_detections(detections)
        self._pace.advance(self._last_frame, frame)
        self._last_frame = frame
        if self.scene and detections is None:
            stirring = bool(self._moving or self._clusters.busy.any())
            if self._dozing.passes_over(frame, self.scene, stirring):
                return self._with_extras(Result(frame, []), self.scene, extras)
        scene, identities = self._extend(frame), self._identities
        step = scene.trajectories.elapsed() if self.scene else 1.0
        self._stereo.update(scene)
        identities.carry(scene.picture, frame.index, frame.time, step)
        identities.verify(poses)
        if self._moving and (movers := self._moving.update(scene)):
            identities.observe(movers, 1.0, self._stereo.plausible)
        elif detections is not None:
            identities.observe(detections, scene.picture.scale, self._stereo.plausible)
        for merge in identities.conclude(scene.picture, frame.time, step, self._nearness(scene)):
            self._poses.merge(*merge)

        self.scene = scene = replace(scene, figures=identities.figures(frame.time, step))
        identities.posing |= bool(poses)
        unsettled = identities.oldest_unsettled()
        posed = self._poses.update(scene, poses, unsettled) if identities.posing else {}
        tracks = self._tracks(scene, posed)
        self._clusters.reseed(scene.picture, identities.detectlets(), self.point_share)
        news = identities.lives.news()
        result = Result(frame, tracks, news.tracklets, news.changes)
        return self._with_extras(result, scene, extras)

    def detection_request(self) -> DetectionRequest | None:
        """Where the detector should look in the last frame, if it is needed now."""
        scene = self.scene
        if scene is None or self._moving:
            return None
        view = self._identities.attention.next_view(self._identities.table, scene.picture)
        if view is None:
            return None
        x1, y1, x2, y2 = (view * np.tile([scene.frame.width, scene.frame.height], 2)).tolist()
        whole = (x2 - x1, y2 - y1) == (scene.frame.width, scene.frame.height)
        return DetectionRequest(scene.frame.index, None if whole else (x1, y1, x2, y2))

    def pose_requests(self, limit: int | None = None) -> list[PoseRequest]:
        """The crops of the last frame that the pose network should see, the most urgent first."""
        if self.scene is None:
            return []
        if not self._identities.posing:
            self._identities.posing = True
            self._poses.update(self.scene, ())
        return self._poses.requests(self.scene, limit)

    @property
    def next_id(self) -> int:
        """An id above all that this tracker has used."""
        return self._identities.table.next_id

    def ignore(self, regions: Sequence[IgnoredRegion | Polygon]) -> None:
        """Replace the ignored regions from the next frame on. No track ends."""
        self._identities.ignored.replace(regions)

    def finish(self) -> Ending:
        """End every track, and return what was still in the window."""
        self._identities.end(self._identities.table.rows)
        return self._identities.lives.news()

    def _extend(self, frame: Frame) -> Scene:
        """Follow the trajectories into a frame. The scene still has the last frame's figures."""
        last, clusters, picture = self.scene, self._clusters, ImagePyramid(frame.luma, frame.chroma)
        step = frame.time - last.frame.time if last else 0.0
        previous = last.picture if last and step <= LONGEST_STEP else None
        if last and last.frame.luma.shape != frame.luma.shape:
            previous = None
            self._identities.restart(np.divide(picture.luma.shape, last.picture.luma.shape)[::-1])
        followed = clusters.extend(previous, picture, frame.index, self._pace.time)
        outage = step > max(self.settings.occlusion_limit, LONGEST_STEP)
        change = self._continuity.compare(picture, followed)
        if change == "new" or outage:
            previous = None
            self._identities.restart(None)
        elif change == "relit":
            self._identities.table.forget_looks()
        figures = last.figures if last and previous else ()
        return Scene(frame, picture, previous, clusters.store, clusters.affinities, figures)

    def _nearness(self, scene: Scene) -> np.ndarray:
        """Each row's disparity, or NaN."""
        nearness = np.full(CAPACITY, np.nan)
        for figure in scene.figures if scene.frame.right is not None else ():
            nearness[self._identities.table.ids == figure.id] = self._stereo.disparity(figure)
        return nearness

    def _tracks(self, scene: Scene, poses: dict[int, Pose]) -> list[Track]:
        table, scale = self._identities.table, scene.picture.scale
        tracks: list[Track] = []
        feet = feet_visibility(
            table.filter.boxes[table.rows], table.reported[table.rows], scene.picture.height
        )
        scores, looks = table.score[table.rows].tolist(), table.looks[table.rows]
        for figure, score, foot, look in zip(
            scene.figures, scores, feet.tolist(), looks, strict=True
        ):
            if figure.reported:
                (x1, y1, x2, y2), (u, v) = figure.box, figure.velocity
                track = Track(
                    figure.id, figure.label, score, figure.state,
                    (x1 / scale, y1 / scale, x2 / scale, y2 / scale), (u / scale, v / scale),
                    figure.visibility, len(tracks), self._stereo.depth(figure),
                    poses.get(figure.id), feet_visible=foot, appearance=look,
                )  # fmt: skip
                tracks.append(track)
        return tracks

    def _with_extras(self, result: Result, scene: Scene, extras: Extras | None) -> Result:
        extras = extras or Extras()
        if extras.masks:
            foreground = self._moving.foreground if self._moving else None
            result = replace(result, masks=self._masker.masks(scene, foreground))
        if extras.boundaries:
            result = replace(result, boundaries=occlusion_boundaries(scene, self.settings.params))
        if extras.trails:
            store = scene.trajectories
            owners = store.owner[store.living()]
            owners = owners * np.isin(owners, [track.id for track in result.tracks])
            points = store.trails(TRAIL_SECONDS) / scene.picture.scale
            result = replace(result, trails=Trails(points, owners))
        return result


def compile_kernels() -> None:
    """Load every kernel from its cache, or compile it, so that no frame has to wait for that."""
    warm_up(Tracker)
