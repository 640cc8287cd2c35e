"""How every numba kernel of the tracker is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

from .cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering lets sums vectorise. Infinities and NaN keep their meaning.
_FAST_MATH = ("reassoc", "contract", "arcp", "nsz", "afn")
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL."""
    dispatcher: Any = numba.njit(fastmath=set(_FAST_MATH), **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written to, so every start compiles
        dispatcher._cache = KernelCache(function, (_FAST_MATH, _OPTIONS))
    return cast(Function, dispatcher)
