"""What a user can set on the tracker. Lengths are seconds or fractions, never frames or pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, get_args

from .options import INTERNAL, Limits, Option, check_limits
from .params import Params
from .pose.model import chosen_parts
from .types import InputError
from .variants import Method

Anchor = Literal["feet", "center"]
Polygon = Sequence[tuple[float, float]]


@dataclass(frozen=True, slots=True)
class IgnoredRegion:
    points: Polygon
    """In fractions of the frame."""
    anchor: Anchor = "feet"
    """The point of a box that has to be inside: the middle of its lower edge, or its centre."""

    def __post_init__(self) -> None:
        if self.anchor not in get_args(Anchor):
            raise InputError(f"an ignored region's anchor is {self.anchor!r}; use feet or center")
        if len(self.points) < 3:
            raise InputError(f"an ignored region has {len(self.points)} points; it needs 3 or more")
        for x, y in self.points:
            if not (0 <= x <= 1 and 0 <= y <= 1):
                raise InputError(
                    f"an ignored region's point [{x:g}, {y:g}] is outside the frame; points are "
                    "fractions of its width and height, from 0 to 1"
                )


def ignored_regions(regions: Sequence[IgnoredRegion | Polygon]) -> list[IgnoredRegion]:
    """A bare polygon tests the centre of a box."""
    return [r if isinstance(r, IgnoredRegion) else IgnoredRegion(r, "center") for r in regions]


@dataclass(frozen=True, slots=True)
class Settings:
    window: Annotated[
        float,
        Option("SECONDS", "Hindsight: longer settles tracklets better, and later."),
        Limits(0.5, 30),
    ] = 2.5
    occlusion_limit: Annotated[
        float, Option("SECONDS", "How long a hidden person keeps their id."), Limits(0, 600)
    ] = 6.0
    pose_rate: Annotated[
        float | None,
        Option("HZ", "The most pose runs per person; 0 is every frame."),
        Limits(0, 1000),
    ] = None
    """None shares the camera's budget of runs with no limit for one person."""
    motion_only: Annotated[bool, INTERNAL] = False
    """Track whatever moves, with no detector. A configuration says `detector = "none"`."""
    merge_threshold: Annotated[
        float, Option("0..1", "With no detector: higher gives coarser objects."), Limits(0, 1)
    ] = 0.4
    """Motion clusters whose boundary is weaker than this merge."""
    stereo_baseline: Annotated[
        float | None, Option("METRES", "The distance between the lenses, for depth.")
    ] = None
    stereo_focal: Annotated[
        float | None, Option("WIDTHS", "The focal length in pixels over one view's width.")
    ] = None
    ignored: Sequence[IgnoredRegion | Polygon] = ()
    """Regions in which no track starts or is reported."""
    method: Annotated[Method, Option("NAME", "full, or an ablation such as no-steering.")] = "full"
    pose_parts: Annotated[
        frozenset[str] | None, Option("A,B", "The parts of the pose model to run.")
    ] = None
    """None means those that pay for their cost."""
    params: Annotated[Params, INTERNAL] = field(default_factory=Params, repr=False)
    """The tuned numbers, for experiments. They are no stable interface."""

    def __post_init__(self) -> None:
        check_limits(self)
        if self.method not in (methods := get_args(Method)):
            raise InputError(f"method is {self.method!r}; the methods are {', '.join(methods)}")
        chosen_parts(self.pose_parts)
        ignored_regions(self.ignored)
        calibration = (self.stereo_baseline, self.stereo_focal)
        if calibration != (None, None) and not all(value and value > 0 for value in calibration):
            raise InputError("stereo_baseline and stereo_focal go together, and must be above 0")
