"""The settings of a camera's pipeline and of the shared networks. `Source` declares its own."""

import math
from dataclasses import dataclass
from typing import Annotated

from steertrack.online.options import PATH, Limits, Option, check_limits
from steertrack.online.site.ground import GroundPlane
from steertrack.online.types import InputError


@dataclass(frozen=True, slots=True)
class PipelineOptions:
    right: Annotated[
        str | None, Option("SOURCE", "The right view of a rectified stereo pair."), PATH
    ] = None
    frames: Annotated[
        int | None, Option("N", "Stop after this many frames."), Limits(1, math.inf)
    ] = None
    detector: Annotated[
        str | None,
        Option(
            "MODEL", "A name such as yolox-s, a file, hf://owner/repo/file, or none for motion."
        ),
        PATH,
    ] = None
    detections: Annotated[
        str | None, Option("FILE", "MOTChallenge detections, in place of a detector."), PATH
    ] = None
    detect_rate: Annotated[
        float | None,
        Option("HZ", "A fixed rate; 0 is every frame. Default: as needed."),
        Limits(0, 1000),
    ] = None
    classes: Annotated[tuple[str, ...], Option("A,B", "What to track.")] = ("person",)
    pose: Annotated[bool, Option(None, "Run no pose network.")] = True
    ground: tuple[tuple[float, float, float, float], ...] = ()
    """Points of the picture, each with its place on the floor in metres."""

    def __post_init__(self) -> None:
        check_limits(self)
        if not self.classes:
            raise InputError("classes is empty; name at least one, such as person")
        if self.ground:
            GroundPlane(self.ground)


@dataclass(frozen=True, slots=True)
class NetworkOptions:
    models: Annotated[
        str | None, Option("DIR", "Take model files from this folder, with no download."), PATH
    ] = None
    threads: Annotated[
        int | None, Option("N", "Threads for the networks. Default: one per core."), Limits(1, 1024)
    ] = None
    device: Annotated[str, Option("NAME", "The networks' OpenVINO device: CPU, GPU or NPU.")] = (
        "CPU"
    )

    def __post_init__(self) -> None:
        check_limits(self)
