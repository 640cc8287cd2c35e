"""The tracker that users call: the order of the stages, in one `update` per frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .arrays import DetectionArrays
from .depth.stereo import Stereo
from .frames.clock import MotionClock
from .frames.history import FrameHistory
from .frames.inputs import InputChecker
from .frames.motion_gate import MotionGate
from .frames.pyramid import ImagePyramid
from .frames.scene_change import SceneChange
from .identity.tracks import Tracks
from .pose.tracking import PoseTracker
from .probe import Probe
from .results import reported_tracks, trails
from .scene import Scene
from .segment.boundaries import occlusion_boundaries
from .segment.masks import Masker
from .segment.motion.objects import MovingObjects
from .settings import IgnoredRegion, Polygon, Settings
from .steering.point_tracker import PointTracker
from .types import (
    DetectionRequest,
    Detections,
    DetectorTraits,
    Ending,
    Extras,
    Frame,
    PoseObservation,
    PoseRequest,
    Result,
)
from .warmup import warm_up


class Tracker:
    """Follows the people in one camera's frames. It does no I/O and shares nothing."""

    def __init__(
        self, settings: Settings | None = None, *, first_id: int = 1, probe: Probe | None = None
    ) -> None:
        """`first_id` lets a tracker go on from another's `next_id`."""
        self.settings = settings = settings or Settings()
        self.point_share = 1.0
        """From 0.25 to 1. Fewer trajectories cost less and move boxes less surely."""
        self._probe = probe = probe or Probe()
        self._history = history = FrameHistory()
        self._clock = MotionClock(settings.params.clock)
        self._gate = MotionGate(settings.params.motion_gate)
        self._scene_change = SceneChange(settings.params.scene_change)
        self._points = PointTracker(settings, history, probe)
        self._poses = PoseTracker(settings, history, probe)
        self._tracks = Tracks(settings, history, probe, self._poses.settled, first_id)
        self._stereo = Stereo(settings)
        self._moving = MovingObjects(settings) if settings.motion_only else None
        self._masker = Masker(settings.params)
        self._inputs = InputChecker(settings.motion_only)
        self._last_frame: Frame | None = None
        self._posing = False
        """Whether a pose network is at hand: somebody has asked for crops or brought a result."""
        self.scene: Scene | None = None
        """The inner state after the last frame, for benchmarks. It is no stable interface."""

    def update(
        self,
        frame: Frame | np.ndarray,
        detections: Detections | DetectionArrays | None = None,
        *,
        poses: Sequence[PoseObservation] = (),
        extras: Extras | None = None,
        time: float | None = None,
    ) -> Result:
        """Track one frame: a `Frame`, or a BGR or grey image with its `time` in seconds.

        `detections` and `poses` may be of an earlier frame; each says which.
        """
        frame, detections = self._inputs.check(frame, time, detections, poses)
        self._clock.advance(self._last_frame, frame)
        self._last_frame = frame
        if self.scene and detections is None and self._skips(frame, self.scene):
            return self._with_extras(Result(frame, []), self.scene, extras)

        points, tracks, stereo, stage = self._points, self._tracks, self._stereo, self._probe.stage
        scene = self._follow_points(frame)
        with stage("Claims and cluster motion"):
            clustering = points.cut(scene.picture, tracks.table.detectlets())
        with stage("Identities"):
            tracks.predict(clustering)
            verdicts, labels = tracks.apply_poses(poses)
            points.label_figures(labels)
            scale = scene.picture.scale
            with stage("Segmentation"):
                if self._moving and (movers := self._moving.update(scene)):
                    detections, scale = movers, 1.0
            if detections is not None:
                tracks.apply_detections(detections, clustering, scale, stereo.plausible)
            departures = tracks.end_frame(scene, clustering, self._disparities(scene), self._posing)
            points.release(departures.rows)
            self.scene = scene = replace(scene, figures=tracks.figures(clustering))
        with stage("Pose model"):
            for first, second, since in departures.exchanges:
                self._poses.exchange(first, second, since)
                self._masker.exchange(first, second)
            for merge in departures.merges:
                self._poses.merge(*merge)
            self._posing |= bool(poses)
            unsettled = tracks.table.smoother.oldest_unsettled(tracks.table.rows)
            judged = zip(poses, verdicts, strict=True)
            posed = self._poses.update(scene, judged, unsettled) if self._posing else {}
        reported, events = (
            reported_tracks(scene, tracks, stereo, posed),
            tracks.lifecycle.take_events(),
        )
        with stage("Trajectories"):
            share = min(self.point_share, tracks.scheduler.point_share)
            points.reseed(scene.picture, tracks.table.detectlets, share)
        return self._with_extras(
            Result(frame, reported, events.tracklets, events.changes), scene, extras
        )

    def detection_request(self, detector: DetectorTraits | None = None) -> DetectionRequest | None:
        """Where the detector should look in the last frame, if it is needed now."""
        if self.scene is None or self._moving:
            return None
        return self._tracks.scheduler.request(
            self.scene.frame, self.scene.picture, detector or DetectorTraits()
        )

    def pose_requests(self, limit: int | None = None) -> list[PoseRequest]:
        """The crops of the last frame that the pose network should see, the most urgent first."""
        if self.scene is None:
            return []
        with self._probe.stage("Pose model"):
            if not self._posing:
                self._posing = True
                self._poses.update(self.scene, ())
            return self._poses.requests(self.scene, limit)

    @property
    def next_id(self) -> int:
        """An id above all that this tracker has used."""
        return self._tracks.table.next_id

    def ignore(self, regions: Sequence[IgnoredRegion | Polygon]) -> None:
        """Replace the ignored regions from the next frame on. No track ends."""
        self._tracks.ignored.replace(regions)

    def finish(self) -> Ending:
        """End every track, and return what was still in the window."""
        self._points.release(self._tracks.end_all())
        events = self._tracks.lifecycle.take_events()
        return Ending(events.tracklets, events.changes)

    def _skips(self, frame: Frame, last: Scene) -> bool:
        active = self._moving or last.figures or not last.previous or self._points.changed.any()
        return self._gate.skips(frame, last.frame, bool(active))

    def _follow_points(self, frame: Frame) -> Scene:
        """Extend the trajectories into a frame. The scene still has the last frame's figures."""
        last, points, history = self.scene, self._points, self._history
        with self._probe.stage("Pyramid"):
            picture = ImagePyramid(frame.luma, frame.chroma)
        step = frame.time - last.frame.time if last else 0.0
        max_step = self.settings.params.scene_change.max_step
        resized = last is not None and last.frame.luma.shape != frame.luma.shape
        if resized:
            self._tracks.rescale(np.array([picture.width, picture.height]) / history.size)
        previous = last.picture if last and step <= max_step and not resized else None
        history.advance(frame.index, frame.time, picture, self._clock.time)
        with self._probe.stage("Trajectories"):
            change = self._scene_change.compare(picture, points.follow(previous, picture))
        cut = change == "new" or step > max(self.settings.occlusion_limit, max_step)
        if cut:
            previous = None
            points.release(self._tracks.end_all())
        elif change == "relit":
            self._tracks.table.forget_colours()
        if cut or resized:
            history.start_scene()
        figures = last.figures if last and previous else ()
        scene = Scene(frame, picture, previous, points.trajectories, points.affinities, figures)
        self._stereo.update(scene)
        return scene

    def _disparities(self, scene: Scene) -> np.ndarray:
        """Each row's disparity, or NaN."""
        ids = self._tracks.table.ids
        disparities = np.full(len(ids), np.nan)
        for figure in scene.figures if scene.frame.right is not None else ():
            disparities[ids == figure.id] = self._stereo.disparity(figure)
        return disparities

    def _with_extras(self, result: Result, scene: Scene, extras: Extras | None) -> Result:
        extras = extras or Extras()
        with self._probe.stage("Segmentation"):
            if extras.masks:
                foreground = self._moving.foreground if self._moving else None
                result = replace(result, masks=self._masker.masks(scene, foreground))
            if extras.boundaries:
                result = replace(
                    result, boundaries=occlusion_boundaries(scene, self.settings.params)
                )
        return replace(result, trails=trails(scene, result.tracks)) if extras.trails else result


def compile_kernels() -> None:
    """Load every kernel from its cache, or compile it, so that no frame has to wait for that."""
    warm_up(Tracker)
