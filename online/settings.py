"""What a user can set on the tracker. Lengths are seconds or fractions, never frames or pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from .params import Params
from .pose.model import chosen_parts
from .types import InputError

Method = Literal[
    "full",
    "figure-unaware",
    "no-steering",
    "co-embedding",
    "bottom-up",
    "detectlets",
    "trajectory-classification",
    "no-appearance",
]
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
    window: float = 2.5
    """Seconds of hindsight. A longer window settles tracklets better, and later."""
    occlusion_limit: float = 6.0
    """Seconds for which a hidden person keeps their id."""
    pose_rate: float = 5.0
    """The most pose network runs per person per second; 0 allows one on every frame."""
    motion_only: bool = False
    """Track whatever moves, with no detector."""
    merge_threshold: float = 0.4
    """Motion clusters whose boundary is weaker than this merge: higher gives coarser objects."""
    stereo_baseline: float | None = None
    """Metres between the two lenses. With `stereo_focal`, tracks get a depth."""
    stereo_focal: float | None = None
    """The focal length as a fraction of one view's width."""
    ignored: Sequence[IgnoredRegion | Polygon] = ()
    """Regions in which no track starts or is reported."""
    method: Method = "full"
    """`full`, or one of the papers' ablations."""
    pose_parts: frozenset[str] | None = None
    """Which parts of the pose model run; None means those that pay for their cost."""
    params: Params = field(default_factory=Params, repr=False)
    """The tuned numbers, for experiments. They are no stable interface, and no user's option."""

    def __post_init__(self) -> None:
        ranges = {
            "window": (0.5, 30),
            "occlusion_limit": (0, 600),
            "pose_rate": (0, 1000),
            "merge_threshold": (0, 1),
        }
        for name, (low, high) in ranges.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name} is {getattr(self, name)}; it must be {low} to {high}")
        if self.method not in (methods := get_args(Method)):
            raise InputError(f"method is {self.method!r}; the methods are {', '.join(methods)}")
        chosen_parts(self.pose_parts)
        ignored_regions(self.ignored)
        calibration = (self.stereo_baseline, self.stereo_focal)
        if calibration != (None, None) and not all(value and value > 0 for value in calibration):
            raise InputError("stereo_baseline and stereo_focal go together, and must be above 0")
