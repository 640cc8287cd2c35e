"""Compiled kernels on disk, each named by everything that went into it.

numba's own cache watches only the file that defines a kernel. It keeps running old code after
a constant, a kernel or a tuple's fields change in another file.
"""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from uuid import uuid4

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], options: object) -> None:
        super().__init__(function)
        self._options = options, numba.__version__, np.__version__, sys.version

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        path = self.path(sig, target_context.codegen())
        with suppress(Exception):  # absent or damaged: the kernel is compiled again
            return self._impl.rebuild(target_context, pickle.loads(path.read_bytes()))

    def save_overload(self, sig: Any, data: Any) -> None:
        path = self.path(sig, data.codegen)
        name, code = path.name.split("-")[:2]
        draft = path.with_name(f"{name}-{code}-{uuid4().hex}.tmp")
        with suppress(OSError):  # a full disk costs the next start some time, and no more
            for other in path.parent.glob(f"{name}-*"):
                if not other.name.startswith(f"{name}-{code}-"):
                    other.unlink(missing_ok=True)
            if self._impl.check_cachable(data):
                draft.write_bytes(dumps(self._impl.reduce(data)))
                os.replace(draft, path)

    def path(self, signature: Any, codegen: Any) -> Path:
        function = self._py_func
        code = _digest([self._options, *_ingredients(function, set())])
        target = _digest([codegen.magic_tuple(), *_describe(signature)])
        module = function.__module__.rpartition(".")[2]
        return Path(self.cache_path, f"{module}.{function.__name__}-{code}-{target}.nbc")


def _digest(parts: list[object]) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _describe(kinds: Any) -> Iterator[object]:
    """numba's types with the names of their fields, which their text leaves out."""
    for kind in kinds:
        yield str(kind), getattr(kind, "fields", None) if hasattr(kind, "types") else None
        yield from _describe(getattr(kind, "types", ()))


def _ingredients(value: Any, seen: set[int], names: tuple[str, ...] = ()) -> Iterator[object]:
    """What numba compiles in for a value; `names` are the attributes that its user may read."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple):
        yield getattr(value, "_fields", len(value))
        for part in value:
            yield from _ingredients(part, seen)
    elif isinstance(value, ModuleType):
        if value.__name__.partition(".")[0] not in ("numpy", "numba", "math", "cmath"):
            yield from _ingredients(tuple(vars(value).get(name) for name in names), seen)
        yield value.__name__
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names
        yield from _ingredients(value.co_consts, seen)
    elif inspect.isfunction(value):
        yield value.__module__, value.__qualname__
        if id(value) not in seen:
            seen.add(id(value))
            names = tuple(_names(value.__code__))
            yield from _ingredients((value.__code__, value.__defaults__), seen)
            for name in names:
                yield from _ingredients(value.__globals__.get(name), seen, names)
    elif hasattr(value, "_defn"):  # an intrinsic, which any line of its module may shape
        yield value.__name__, inspect.getsource(sys.modules[value.__module__])
    else:
        yield repr(value), getattr(value, "_fields", None), getattr(value, "_field_defaults", None)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)
