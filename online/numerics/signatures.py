"""The types of a kernel's arguments as plain data, so that it can be compiled without a call."""

import sys
from importlib import import_module
from typing import Any

import numba
import numpy as np
from numba import types


def describe(kind: Any) -> Any:
    """A numba type as text, a list for a tuple, or a dictionary for a named tuple."""
    if isinstance(kind, types.Array):
        return f"{describe(kind.dtype)} {kind.ndim} {kind.layout}" + (
            "" if kind.mutable else " readonly"
        )
    if isinstance(kind, types.Record):  # by the name of the constant that holds its dtype
        ours = sorted(name for name in sys.modules if name.startswith("steertrack.online."))
        return next(
            f"{module}:{name}"
            for module in ours
            for name, value in vars(sys.modules[module]).items()
            if isinstance(value, np.dtype) and value == kind.dtype
        )
    if not isinstance(kind, types.Tuple | types.UniTuple | types.NamedTuple | types.NamedUniTuple):
        return str(kind)
    parts = [describe(part) for part in kind.types]
    named = getattr(kind, "instance_class", None)
    if named is None:
        return parts
    # A group of tuned numbers has the types of its defaults, whichever numbers it gains.
    usual = len(named._field_defaults) == len(parts) and numba.typeof(named()) == kind
    return {f"{named.__module__}:{named.__name__}": None if usual else parts}


def rebuild(data: Any) -> Any:
    """The inverse of `describe`."""
    if isinstance(data, list):
        return types.BaseTuple.from_types([rebuild(part) for part in data])
    if isinstance(data, dict):
        ((name, parts),) = data.items()
        named = find(name)
        if parts is None:
            return numba.typeof(named())
        return types.BaseTuple.from_types([rebuild(part) for part in parts], named)
    dtype, *array = data.split()
    scalar = numba.from_dtype(find(dtype) if ":" in dtype else np.dtype(dtype))
    if not array:
        return scalar
    return types.Array(scalar, int(array[0]), array[1], readonly="readonly" in array)


def find(name: str) -> Any:
    """What `module:name` names."""
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)
