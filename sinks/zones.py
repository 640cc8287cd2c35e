"""Zones and lines as an operator writes them: in fractions of a frame, or in metres on a floor."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, Literal

from msgspec import Struct

from ..online.settings import Anchor, IgnoredRegion, Polygon
from ..online.types import InputError

MAX_POINTS = 200
MAX_SHAPES = 100
FLOOR_MARGIN = 0.2
"""A place on the floor strays more than one in a picture, since distance is hard to see."""

Point = tuple[float, float]
ShapeKind = Literal["zone", "line"]


class Shape(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What a zone or line counts. Its kinds add `name`, `points` and `anchor`."""

    kind: ClassVar[ShapeKind]
    in_metres: ClassVar[bool] = False

    classes: tuple[str, ...] = ()
    """Empty means every class that is tracked."""
    min_score: float = 0.0
    """A track counts once its score has reached this."""
    min_stay: float = 0.0
    """Seconds inside a zone, or past a line, before that counts."""
    margin: float = 0.1
    """How far past the edge a track must be, in its own heights."""

    def admits(self, label: str, score: float) -> bool:
        return score >= self.min_score and (not self.classes or label in self.classes)

    def _check(self, name: str, points: Sequence[Point]) -> None:
        if not name.strip() or len(name) > 100 or any(character < " " for character in name):
            raise InputError(
                f"{name[:100]!r} cannot name a {self.kind}: use one line of 1 to 100 characters"
            )
        what = f"{self.kind} {name!r}"
        for x, y in points:
            if self.in_metres and not math.isfinite(x + y):
                raise InputError(f"{what}: [{x:g}, {y:g}] is no place on the floor")
            if not self.in_metres and not (0 <= x <= 1 and 0 <= y <= 1):
                raise InputError(
                    f"{what}: [{x:g}, {y:g}] is outside the frame; points are fractions of "
                    "its width and height, from 0 to 1"
                )
        for key, limit in (("min_score", 1), ("min_stay", 3600), ("margin", 2)):
            if not 0 <= getattr(self, key) <= limit:
                raise InputError(f"{what}: {key} is {getattr(self, key)}; it must be 0 to {limit}")


class Zone(Shape, frozen=True):
    kind: ClassVar[ShapeKind] = "zone"

    name: str
    points: tuple[Point, ...]
    dwell: float = 10.0
    """Seconds inside after which a visit counts as dwelling."""
    anchor: Anchor = "feet"
    """The point of a box that has to be inside: the middle of its lower edge, or its centre."""

    def __post_init__(self) -> None:
        self._check(self.name, self.points)
        if not 3 <= len(self.points) <= MAX_POINTS:
            raise InputError(f"zone {self.name!r} needs 3 to {MAX_POINTS} points")
        (x0, y0), rest = self.points[0], self.points[1:]
        if all(abs((a - x0) * (d - y0) - (b - y0) * (c - x0)) < 1e-9
               for a, b in rest for c, d in rest):  # fmt: skip
            raise InputError(f"zone {self.name!r} has no area: its points lie on one line")
        if not self.dwell > 0:
            raise InputError(f"zone {self.name!r}: dwell must be above 0 seconds")


class Line(Shape, frozen=True):
    """Drawn from left to right, `in` is down the picture; swap the points to turn it round."""

    kind: ClassVar[ShapeKind] = "line"

    name: str
    points: tuple[Point, ...]
    anchor: Anchor = "feet"

    def __post_init__(self) -> None:
        self._check(self.name, self.points)
        if len(self.points) != 2 or self.points[0] == self.points[1]:
            raise InputError(f"line {self.name!r} needs two different points")


class FloorZone(Zone, frozen=True, kw_only=True):
    in_metres: ClassVar[bool] = True

    margin: float = FLOOR_MARGIN


class FloorLine(Line, frozen=True, kw_only=True):
    """Drawn towards greater x, `in` is towards greater y."""

    in_metres: ClassVar[bool] = True

    margin: float = FLOOR_MARGIN


class Layout(Struct, frozen=True):
    """All that is marked on one camera's picture, or on one site's floor."""

    zones: Sequence[Zone] = ()
    lines: Sequence[Line] = ()
    ignored: Sequence[IgnoredRegion | Polygon] = ()

    def shapes(self) -> list[Zone | Line]:
        return [*self.zones, *self.lines]

    def __post_init__(self) -> None:
        for what, shapes in (("zones", self.zones), ("lines", self.lines)):
            if len(shapes) > MAX_SHAPES:
                raise InputError(f"a camera has {len(shapes)} {what}; the limit is {MAX_SHAPES}")
            for name, times in Counter(shape.name for shape in shapes).items():
                if times > 1:
                    raise InputError(f"two {what} of one camera are named {name!r}")
