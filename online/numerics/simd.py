"""Eight float32 lanes as one value inside kernels.

LLVM unrolls a loop of eight steps before it tries to vectorise it, so the rows of an 8x8 patch
would run as scalars. These operations are vector instructions by construction, on any processor.
Offsets count elements of a C-contiguous array and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INDICES = ir.VectorType(ir.IntType(32), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    array = signature.args[0]
    vector = ir.VectorType(context.get_data_type(array.dtype), WIDTH)
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer()), vector


def _broadcast(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES([0] * WIDTH))


def _load(_: Any, array: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, vector = _address(context, builder, signature, values)
        value = builder.load(address, align=1, typ=vector)
        return builder.uitofp(value, _FLOATS) if array.dtype == types.uint8 else value

    if array.layout == "C" and array.dtype in (types.uint8, types.float32):
        return _lanes(array, types.intp), build
    return None


def _store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values)[0], align=1)
        return context.get_dummy_value()

    if array.layout == "C" and array.dtype == types.float32:
        return types.none(array, types.intp, _lanes), build
    return None


def _fill(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _broadcast(context, builder, value, values[0])

    return _lanes(value), build


def _total(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        add = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.fadd.v8f32")
        return builder.call(add, [ir.FloatType()(0), values[0]], fastmath=("reassoc", "nsz"))

    return types.float32(_lanes), build


def _define(function: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            a = _broadcast(context, builder, left, values[0])
            b = _broadcast(context, builder, right, values[1])
            return getattr(builder, instruction)(a, b, flags=("contract",))

        return _lanes(left, right), build

    @overload(function)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

load: Callable[..., Any] = intrinsic(_load)
"""`load(array, offset)`: eight consecutive uint8 or float32 elements."""
store: Callable[..., Any] = intrinsic(_store)
"""`store(array, offset, lanes)`."""
fill: Callable[..., Any] = intrinsic(_fill)
"""`fill(number)`: the same number in every lane."""
total: Callable[..., Any] = intrinsic(_total)
"""`total(lanes)`: the sum of the lanes."""
