"""The messages, format 1. Their docstrings become the descriptions in the JSON Schema."""

import re
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from ..online.types import Box, InputError, SourceState, TrackState

FORMAT = 1
DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"
KINDS = ("frame", "mask", "tracklet", "event", "status", "site")

Direction = Literal["in", "out"]
EventType = Literal["started", "ended", "merged", "entered", "left", "dwelt", "crossed"]
Corners = Annotated[Box, Meta(description="x1, y1, x2, y2 in pixels of the upright source frame")]
Position = Annotated[tuple[float, float], Meta(description="X, Y on the floor, in metres")]
Speed = Annotated[float, Meta(description="Over the floor, in metres a second")]
Keypoints = Annotated[list[tuple[float, float, float]], Meta(min_length=17, max_length=17)]


class Pose(Struct):
    """COCO's 17 joints (x, y, score; 0 when hidden), and the seconds since a network saw them."""

    keypoints: Keypoints
    age: float


class Track(Struct):
    """One person or object on one frame. Velocity is in pixels per second, depth in metres."""

    id: int
    label: str
    score: float
    state: TrackState
    box: Corners
    velocity: tuple[float, float]
    visibility: float
    depth_rank: int
    depth: float | None
    pose: Pose | None
    position: Position | None = None
    speed: Speed | None = None


class Rle(Struct):
    """A mask in COCO's compressed run-length form; size is height, width."""

    size: tuple[int, int]
    counts: str


class TrackMask(Struct):
    """The visible pixels of one track."""

    id: int
    rle: Rle


class Sample(Struct):
    """One frame of a track, corrected with hindsight."""

    frame: int
    time: float
    box: Corners
    state: TrackState
    pose: Pose | None
    position: Position | None = None
    speed: Speed | None = None


class ZoneTotals(Struct):
    """A zone's running totals. Occupancy is always entered minus left."""

    entered: int = 0
    left: int = 0
    dwelt: int = 0
    occupancy: int = 0


class Totals(Struct):
    """The running totals of all of a camera's zones and lines, by name."""

    zones: dict[str, ZoneTotals] = {}
    lines: dict[str, dict[Direction, int]] = {}


class Envelope(Struct, tag_field="kind"):
    v: Literal[1]
    camera: str
    run: Annotated[str, Meta(description="New at each start; ids are never reused within a run")]
    seq: Annotated[int, Meta(description="Counts from 1 per topic and run, so a gap is a loss")]

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class FrameMessage(Envelope, tag="frame"):
    """The tracks on one frame. Time is stream seconds; utc is Unix time, or null for a file."""

    frame: int
    time: float
    utc: float | None
    clock: Literal["camera", "arrival"] | None
    width: int
    height: int
    tracks: list[Track]


class MaskMessage(Envelope, tag="mask"):
    """The masks on one frame. They never overlap, and a fully hidden track has none."""

    frame: int
    time: float
    masks: list[TrackMask]


class TrackletMessage(Envelope, tag="tracklet"):
    """The next settled stretch of a track. A withdrawn track was false."""

    id: int
    label: str
    samples: list[Sample]
    ended: bool
    withdrawn: bool
    merged_ids: list[int]
    utc: Annotated[float | None, Meta(description="Unix time of the first sample")] = None


class EventMessage(Envelope, tag="event"):
    """Something that a track did, with the totals as they stand after it."""

    type: EventType
    frame: int
    time: float
    utc: float | None
    id: int
    label: str
    totals: Totals
    zone: str | None = None
    duration: float | None = None
    line: str | None = None
    direction: Direction | None = None
    into: int | None = None
    withdrawn: bool = False
    box: Corners | None = None
    score: float | None = None
    position: Position | None = None
    resumed: Annotated[bool, Meta(description="This entry continues an earlier visit")] = False


class StatusMessage(Envelope, tag="status"):
    """How a camera is doing. Rates are per second, and counts are since the service started."""

    state: SourceState
    reason: str | None
    text: str
    input_fps: float
    fps: float
    detect_rate: float
    pose_rate: float
    latency: float | None
    shedding: list[str]
    frames: int
    dropped: int
    reconnects: int
    detections: int
    poses: int
    tracks: int
    unrecorded: int
    totals: Totals
    utc: float | None = None
    healthy: Annotated[bool | None, Meta(description="Frames are tracked and written now")] = None
    detector: str | None = None
    undelivered: Annotated[int, Meta(description="Alerts that were given up")] = 0


class SitePerson(Struct):
    """One person on a site, with their track id in each camera that reports them."""

    id: int
    label: str
    position: Position
    velocity: Annotated[tuple[float, float], Meta(description="In metres a second")]
    tracks: dict[str, int]
    merged_ids: list[int]


class SiteMessage(Envelope, tag="site"):
    """Who is on a site's floor. The site's name stands in `camera`, as in the topic."""

    time: float
    utc: float | None
    people: list[SitePerson]


Message = FrameMessage | MaskMessage | TrackletMessage | EventMessage | StatusMessage | SiteMessage

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Message).decode


def topic(kind: str, camera: str) -> bytes:
    """The closing slash keeps a subscription to cam1 from matching cam10."""
    return f"{kind}/{camera}/".encode()


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"steertrack messages, format {FORMAT}",
        **msgspec.json.schema(Message),
    }


def check_camera_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name) or not name.strip("."):
        raise InputError(
            f"{name!r} cannot name a camera: use up to 64 letters, digits, '_', '-' and '.'"
        )


def check_choices(what: str, given: Any, known: tuple[str, ...]) -> None:
    for choice in given:
        if choice not in known:
            raise InputError(f"{choice!r} is no {what}: choose from {', '.join(known)}")
