"""The parts of the pose model that can be switched on and off."""

from typing import NamedTuple

from ..types import InputError


class Parts(NamedTuple):
    flow: bool = True
    articulated_flow: bool = True
    dense_flow: bool = False
    pose_from_flow: bool = False
    backward: bool = True
    flips: bool = True
    assignment: bool = True
    mrf: bool = True
    segmentability: bool = False
    averaging: bool = True
    hindsight: bool = True


PARTS = tuple(name.replace("_", "-") for name in Parts._fields)
DEFAULT_PARTS = frozenset(name for name, on in zip(PARTS, Parts(), strict=True) if on)


def chosen_parts(names: frozenset[str] | None) -> Parts:
    if unknown := sorted(set(names or ()) - set(PARTS)):
        raise InputError(f"pose_parts has {unknown[0]!r}; the parts are {', '.join(PARTS)}")
    return Parts() if names is None else Parts(*(name in names for name in PARTS))
