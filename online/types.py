"""The types that sources, networks, the tracker and the sinks share. Needs only numpy.

Coordinates are pixels of the upright source frame, and times are stream seconds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Literal

import numpy as np

Box = tuple[float, float, float, float]
"""x1, y1, x2, y2."""
TrackState = Literal["detected", "carried", "occluded"]
SourceState = Literal["connecting", "live", "reconnecting", "ended"]

MAX_FRAME_SIDE = 8192
MAX_DETECTIONS = 1000

JOINTS = (
    "nose", "left_eye", "right_eye", "left_ear", "right_ear",
    "left_shoulder", "right_shoulder", "left_elbow", "right_elbow", "left_wrist", "right_wrist",
    "left_hip", "right_hip", "left_knee", "right_knee", "left_ankle", "right_ankle",
)  # fmt: skip


class InputError(ValueError):
    """A wrong call, configuration or input file. The text is one line that names the cause."""


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One decoded picture. Its arrays may be read-only views with padded rows."""

    index: int
    """Counts decoded frames from 1, so dropped ones leave gaps."""
    time: float
    luma: np.ndarray
    """(height, width) uint8."""
    chroma: tuple[np.ndarray, np.ndarray]
    """The U and V planes, uint8, at any subsampling."""
    bgr: Callable[[], np.ndarray]
    """Gives the (height, width, 3) picture, converted once. Callers must not write to it."""
    utc: float | None = None
    clock: Literal["camera", "arrival"] | None = None
    arrival: float | None = None
    """`time.monotonic()` when the frame's packet arrived, for latency figures."""
    right: np.ndarray | None = None
    """The luma of a rectified stereo pair's second view."""

    @property
    def width(self) -> int:
        return self.luma.shape[1]

    @property
    def height(self) -> int:
        return self.luma.shape[0]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Pickle the picture itself, since `bgr` may hold on to a decoder."""
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        return Frame, tuple((values | {"bgr": partial(np.asarray, self.bgr())}).values())


@dataclass(frozen=True, slots=True)
class DetectorTraits:
    """What a detector can do and what that costs, for the tracker to plan its runs."""

    seconds: float = 0.1
    """About what one core takes for a whole frame."""
    max_crops: int = 0
    """The most crops in a mosaic. 0 means no mosaics, and an input of one size."""
    side: float = 416.0
    """The side of a square with the area of its usual input, in pixels."""
    crop_area: float = 0.0
    """The share of that area that one crop takes."""
    ahead: bool = False
    """The run will be made on the next frame, and that frame will wait for it."""


@dataclass(frozen=True, slots=True)
class DetectionRequest:
    """Where the tracker wants the detector to look."""

    frame: int
    region: Box | None = None
    """A tile to zoom into, or None for the whole frame."""
    crops: np.ndarray | None = field(default=None, compare=False)
    """(m, 4): boxes to look at as one mosaic, in place of `region`."""
    area: float = 1.0
    """The area that the detector's input should have, as a multiple of its usual one."""


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    """One run of a detector. No boxes means that it looked and found nothing."""

    boxes: np.ndarray
    """(n, 4): x1, y1, x2, y2."""
    scores: np.ndarray
    """(n,), on the detector's own scale. Include weak ones: they continue tracks."""
    labels: Sequence[str] | None = None
    """A class name per box; None means that all are people."""
    frame: int | None = None
    """The index of the frame that was looked at; None means the one now being tracked."""
    region: Box | None = None
    """The tile that was looked at; None means the whole frame."""
    typical_score: float | None = None
    """What this detector gives a plainly visible person. None has the tracker estimate it."""
    crops: np.ndarray | None = None
    """(m, 4): for a mosaic, the boxes of the frame that were looked at, in place of `region`."""
    crop_index: np.ndarray | None = None
    """(n,): the crop in which each box was found."""
    area: float = 1.0
    """The area that the frame, tile or each crop had in the input, as a multiple of the usual."""


@dataclass(frozen=True, slots=True)
class PoseRequest:
    """A square crop that the tracker wants the pose network to look at."""

    frame: int
    track: int
    center: tuple[float, float]
    size: float
    angle: float = 0.0
    """Radians by which the crop's x axis is turned towards the frame's y axis."""
    hidden: np.ndarray | None = field(default=None, compare=False)
    """(side, side) uint8 over the crop's unit square: 255 on other people, to be painted out."""

    def to_frame(self) -> np.ndarray:
        """The (2, 3) affine map from the crop's unit square to the frame."""
        cos, sin = self.size * np.cos(self.angle), self.size * np.sin(self.angle)
        x, y = self.center
        return np.array([[cos, -sin, x - (cos - sin) / 2], [sin, cos, y - (sin + cos) / 2]])


@dataclass(frozen=True, slots=True, eq=False)
class PoseObservation:
    """One run of the pose network."""

    request: PoseRequest
    presence: float
    """The probability that the crop holds a person."""
    keypoints: np.ndarray
    """(17, 3): x, y and the probability that the joint is visible, in the order of `JOINTS`."""
    silhouette: np.ndarray | None = None
    """(side, side) uint8 over the crop's unit square; 255 is surely the person."""
    anchors: np.ndarray | None = None
    """(2, 2): the hip centre and the point above the head that frame the network's next crop."""


@dataclass(frozen=True, slots=True, eq=False)
class Pose:
    keypoints: np.ndarray
    """(17, 3): x, y and the probability that the joint is right; 0 where something hides it."""
    age: float
    """Seconds since a network last saw this pose."""


@dataclass(frozen=True, slots=True, eq=False)
class Track:
    id: int
    label: str
    score: float
    state: TrackState
    box: Box
    velocity: tuple[float, float]
    """Pixels per second."""
    visibility: float
    depth_rank: int
    """0 is nearest."""
    depth: float | None = None
    """Metres, from a calibrated stereo pair."""
    pose: Pose | None = None
    position: tuple[float, float] | None = None
    """Metres on the floor, where the camera's ground is known."""
    speed: float | None = None
    """Metres per second."""
    feet_visible: float = 1.0
    """From 0 to 1: how much of the box's lower edge the frame shows and nobody nearer covers."""
    appearance: np.ndarray | None = field(default=None, repr=False)
    """The colours of the detection that it took, for matching across cameras. Never published."""
    detection: int | None = None
    """The index of the box that the track took, among the detections given with this frame."""


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    frame: int
    time: float
    box: Box
    state: TrackState
    pose: Pose | None = None
    position: tuple[float, float] | None = None
    speed: float | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Tracklet:
    """The next stretch of a track, corrected with hindsight. Samples are never sent twice."""

    id: int
    label: str
    samples: Sequence[Sample]
    ended: bool = False
    withdrawn: bool = False
    """The track was false: forget everything that was said about this id."""
    merged_ids: Sequence[int] = ()
    """Ids that turned out to be this track. They are not used again."""


@dataclass(frozen=True, slots=True)
class TrackChange:
    kind: Literal["started", "ended", "merged"]
    id: int
    label: str
    into: int | None = None
    """For a merge, the id that lives on."""
    withdrawn: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Mask:
    """What is visible of one track: `pixels` (bool) with its corner at `left`, `top`."""

    id: int
    left: int
    top: int
    pixels: np.ndarray


@dataclass(frozen=True, slots=True, eq=False)
class Trails:
    """The recent past of the living point trajectories, for drawing."""

    points: np.ndarray
    """(n, steps, 2), oldest first. A young trajectory repeats its first point."""
    owners: np.ndarray
    """(n,): the id of the track whose cluster holds each trajectory, or 0."""


@dataclass(frozen=True, slots=True)
class Extras:
    """Results that are computed only on demand. Asking for them never changes the tracks."""

    masks: bool = False
    trails: bool = False
    boundaries: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """What the tracker knows after one frame."""

    frame: Frame
    tracks: Sequence[Track]
    tracklets: Sequence[Tracklet] = ()
    changes: Sequence[TrackChange] = ()
    masks: Sequence[Mask] | None = None
    trails: Trails | None = None
    boundaries: np.ndarray | None = None
    """The occlusion boundary map in 0..1, over the whole frame at a reduced size."""


@dataclass(frozen=True, slots=True)
class Ending:
    """What was still in the window when a stream ended."""

    tracklets: Sequence[Tracklet] = ()
    changes: Sequence[TrackChange] = ()


@dataclass(frozen=True, slots=True)
class Health:
    """How a camera is doing: the body of a `status` message."""

    state: SourceState
    reason: str | None = None
    """A fixed code, such as `unauthorized`."""
    text: str = ""
    input_fps: float = 0.0
    fps: float = 0.0
    detect_rate: float = 0.0
    pose_rate: float = 0.0
    latency: float | None = None
    """Seconds from a packet's arrival to its result: the 95th percentile of recent frames."""
    shedding: Sequence[str] = field(default_factory=tuple)
    """What overload is costing now: any of `poses`, `detections`, `points`, `frames`."""
    frames: int = 0
    dropped: int = 0
    reconnects: int = 0
    detections: int = 0
    poses: int = 0
    tracks: int = 0
    detector: str | None = None
    """The detector's name; None where none runs."""
