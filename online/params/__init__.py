"""The tracker's hand-set numbers, in frozen groups that kernels can take as arguments.

Each comment begins with the number's unit, if it has one: `heights` are those of the person in
question, and `px` are working pixels. A number is tuned unless its comment says `bound`. The
fitted ones are in `identity/weights.json`. Sizes of arrays stay beside those arrays.
"""

# ruff: noqa: RUF009 (the groups are immutable)

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from ..types import InputError
from . import depth, frames, identity, points, pose, segment


@dataclass(frozen=True, slots=True)
class Params:
    clock: frames.ClockParams = frames.ClockParams()
    motion_gate: frames.MotionGateParams = frames.MotionGateParams()
    scene_change: frames.SceneChangeParams = frames.SceneChangeParams()
    flow: points.FlowParams = points.FlowParams()
    recovery: points.RecoveryParams = points.RecoveryParams()
    seeding: points.SeedingParams = points.SeedingParams()
    object_seeding: points.SeedingParams = points.OBJECT_SEEDING
    affinity: points.AffinityParams = points.AffinityParams()
    claims: points.ClaimParams = points.ClaimParams()
    cut: points.CutParams = points.CutParams()
    anchors: points.AnchorParams = points.AnchorParams()
    cluster_motion: points.ClusterMotionParams = points.ClusterMotionParams()
    movers: points.MoverParams = points.MoverParams()
    kalman: identity.KalmanParams = identity.KalmanParams()
    smoother: identity.SmootherParams = identity.SmootherParams()
    calibration: identity.CalibrationParams = identity.CalibrationParams()
    measurement: identity.MeasurementParams = identity.MeasurementParams()
    appearance: identity.AppearanceParams = identity.AppearanceParams()
    matching: identity.MatchingParams = identity.MatchingParams()
    update: identity.UpdateParams = identity.UpdateParams()
    verification: identity.VerificationParams = identity.VerificationParams()
    candidate: identity.CandidateParams = identity.CandidateParams()
    depth_order: identity.DepthOrderParams = identity.DepthOrderParams()
    scoring: identity.ScoringParams = identity.ScoringParams()
    lifecycle: identity.LifecycleParams = identity.LifecycleParams()
    scheduler: identity.SchedulerParams = identity.SchedulerParams()
    reidentification: identity.ReidentificationParams = identity.ReidentificationParams()
    survey: identity.SurveyParams = identity.SurveyParams()
    views: identity.ViewParams = identity.ViewParams()
    foreground: identity.ForegroundParams = identity.ForegroundParams()
    hypotheses: pose.HypothesisParams = pose.HypothesisParams()
    joint_assignment: pose.JointAssignmentParams = pose.JointAssignmentParams()
    propagation: pose.PropagationParams = pose.PropagationParams()
    limb_search: pose.LimbSearchParams = pose.LimbSearchParams()
    joint_filter: pose.JointFilterParams = pose.JointFilterParams()
    mrf: pose.MrfParams = pose.MrfParams()
    pose_scheduler: pose.PoseSchedulerParams = pose.PoseSchedulerParams()
    crops: pose.CropParams = pose.CropParams()
    segmentability: pose.SegmentabilityParams = pose.SegmentabilityParams()
    dense_flow: pose.DenseFlowParams = pose.DenseFlowParams()
    limb_proposals: pose.LimbProposalParams = pose.LimbProposalParams()
    masks: segment.MaskParams = segment.MaskParams()
    cues: segment.CueParams = segment.CueParams()
    superpixels: segment.SuperpixelParams = segment.SuperpixelParams()
    background: segment.BackgroundParams = segment.BackgroundParams()
    boundaries: segment.BoundaryParams = segment.BoundaryParams()
    embedding: segment.EmbeddingParams = segment.EmbeddingParams()
    saliency: segment.SaliencyParams = segment.SaliencyParams()
    objects: segment.ObjectParams = segment.ObjectParams()
    ground_plane: depth.GroundPlaneParams = depth.GroundPlaneParams()
    stereo: depth.StereoParams = depth.StereoParams()
    weights: Mapping[str, Mapping[str, float]] | None = None
    """Fitted: those of the logistic models. None means `identity/weights.json`."""

    def changed(self, values: Mapping[str, Any]) -> Self:
        """A copy with other numbers, as in `Params().changed({"cut.interval": 0.2})`."""
        for key, value in values.items():
            name, _, field = key.partition(".")
            group = getattr(self, name, None)
            if field not in getattr(group, "_fields", ()):
                raise InputError(f"there is no parameter {key!r}")
            value = _like(getattr(group, field), value)
            self = replace(self, **{name: group._replace(**{field: value})})  # type: ignore[union-attr]
        return self


def _like(old: Any, new: Any) -> Any:
    """`new` in the types of `old`, for which the kernels are compiled."""
    if isinstance(old, tuple):
        return tuple(_like(a, b) for a, b in zip(old, new, strict=True))
    return type(old)(new)
