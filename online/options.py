"""How a setting is declared: once, as an annotated field of a dataclass or a msgspec Struct.

    window: Annotated[float, Option("SECONDS", "Hindsight."), Limits(0.5, 30)] = 2.5

The configuration file's keys, the command line's options and `track`'s keywords are all made from
such fields. A field without an `Option` is a key, but no option of the command line.
"""

import dataclasses
from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple, get_type_hints

from .types import InputError


class Option(NamedTuple):
    metavar: str | None
    """What `--help` calls the value; None for a switch."""
    help: str


class Limits(NamedTuple):
    low: float
    high: float


class Mark(Enum):
    PATH = "a file or folder, which a configuration file names relative to itself"
    INTERNAL = "set by code, and no key or option"


PATH, INTERNAL = Mark.PATH, Mark.INTERNAL


def declared(group: type) -> dict[str, Any]:
    """The name and annotation of each field of `group` that users set."""
    hints = get_type_hints(group, include_extras=True)
    names = getattr(group, "__struct_fields__", None) or [f.name for f in dataclasses.fields(group)]
    return {name: hints[name] for name in names if INTERNAL not in marks(hints[name])}


def marks(annotation: Any) -> tuple[Any, ...]:
    return getattr(annotation, "__metadata__", ())


def find[T](kind: type[T], annotation: Any) -> T | None:
    return next((mark for mark in marks(annotation) if isinstance(mark, kind)), None)


def pick[T](group: type[T], values: Mapping[str, Any], **internal: Any) -> T:
    """A `group` made from those of `values` that it declares."""
    return group(**{key: values[key] for key in declared(group) if key in values} | internal)


def check_limits(group: object) -> None:
    for name, annotation in declared(type(group)).items():
        limits, value = find(Limits, annotation), getattr(group, name)
        if limits and value is not None and not limits.low <= value <= limits.high:
            allowed = "or more" if limits.high == float("inf") else f"to {limits.high:g}"
            raise InputError(f"{name} is {value}; it must be {limits.low:g} {allowed}")
