"""How every numba kernel of the tracker is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba

from .cache import KernelCache

# Reordering lets sums vectorise. Infinities and NaN keep their meaning.
_FAST_MATH = ("reassoc", "contract", "arcp", "nsz", "afn")
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL."""
    # No kernel is passed as a C function, and that wrapper takes time to compile.
    options: dict[str, Any] = _OPTIONS | {"fastmath": set(_FAST_MATH), "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder can be written to, so every start compiles
        dispatcher._cache = KernelCache(function, (_FAST_MATH, _OPTIONS))
    return cast(Function, dispatcher)


def awaits_caching(dispatcher: Any, signature: tuple[Any, ...]) -> bool:
    """Whether a kernel would have to be compiled for these types, and could then be kept."""
    cache = dispatcher._cache
    if signature in dispatcher.overloads or not isinstance(cache, KernelCache):
        return False
    return not cache.path(signature, dispatcher.targetctx.codegen()).exists()
