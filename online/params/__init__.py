"""The tracker's hand-set numbers, in frozen groups that kernels can take as arguments.

Each comment begins with the number's unit, if it has one: `heights` are those of the person in
question, and `px` are working pixels. A number is tuned unless its comment says `bound`. The
fitted ones are in `identity/weights.json`. Sizes of arrays stay beside those arrays.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from ..types import InputError


@dataclass(frozen=True, slots=True)
class Params:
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
