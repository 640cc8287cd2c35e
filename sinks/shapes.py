"""The shapes of a camera or a site as the page edits them, and what it takes to save them."""

from typing import Literal, Protocol

from msgspec import Struct

from .zones import Anchor, Point

Section = Literal["cameras", "sites"]


class Outline(Struct, frozen=True, forbid_unknown_fields=True):
    """What the page can change of a zone, a line, an ignored region or a ground point."""

    points: tuple[Point, ...]
    name: str | None = None
    anchor: Anchor | None = None
    place: Point | None = None
    """A ground point's X and Y in metres."""
    origin: int | None = None
    """Its index before the edit, by which it keeps its other keys and comments. None if new."""


class Shapes(Struct, frozen=True, forbid_unknown_fields=True):
    revision: str
    """Stands for the shapes that the edit began with."""
    zones: tuple[Outline, ...]
    lines: tuple[Outline, ...]
    ignored: tuple[Outline, ...] = ()
    ground: tuple[Outline, ...] = ()


class NotSavedError(Exception):
    """The shapes are valid, but nothing was changed. `toml` is the text to put in by hand."""

    def __init__(self, reason: str, toml: str) -> None:
        super().__init__(reason)
        self.toml = toml


class ShapeStore(Protocol):
    """Both methods raise InputError for an unknown name, and `save` for shapes that are wrong."""

    def read(self, section: Section, name: str) -> Shapes: ...

    def save(self, section: Section, name: str, shapes: Shapes) -> None: ...
