"""Sixteen float32 values that kernels handle as one, for loops that LLVM would not vectorise alone.

`Lanes` values exist only inside kernels. They support `+`, `-`, `*`, `/`, `abs`, `min`, `max` and the
functions below. LLVM maps them to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON.
Arrays must be C-ordered float32, and an index counts elements from an array's start, whatever its shape.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 16
Lanes = Any  # for annotations

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INT = ir.IntType(32)
_FUSE = ("contract",)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _call(builder: Any, name: str, value: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, [value])


def _extend(functions: list[Any], n_arguments: int, emit: Callable[..., Any]) -> None:
    """Teach numba to apply Python's own `functions` to lanes."""
    arguments = [_lanes] * n_arguments
    for function in functions:
        infer_global(function)(type("Rule", (ConcreteTemplate,), {"cases": [_lanes(*arguments)]}))
        lower_builtin(function, *arguments)(lambda context, builder, _, values: emit(builder, *values))


_extend([operator.add, operator.iadd], 2, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_extend([operator.sub, operator.isub], 2, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_extend([operator.mul, operator.imul], 2, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_extend([operator.truediv], 2, lambda builder, a, b: builder.fdiv(a, b))
_extend([max], 2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_extend([min], 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_extend([abs], 1, lambda builder, a: _call(builder, "fabs", a))


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any = _FLOATS) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, WIDTH), order))


@intrinsic
def load(typing_context: Any, array: Any = None, index: Any = None) -> Any:
    """`load(array, index)`: the 16 elements from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=4, typ=_FLOATS)

    return (_lanes(array, types.intp), generate) if _is_floats(array) else None


@intrinsic
def store(typing_context: Any, array: Any = None, index: Any = None, value: Any = None) -> Any:
    """`store(array, index, lanes)`: overwrite the 16 elements from `index` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, _lanes), generate) if _is_floats(array) else None


@intrinsic
def splat(typing_context: Any, value: Any = None) -> Any:
    """`splat(number)`: the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _shuffle(builder, builder.insert_element(_FLOATS(None), values[0], _INT(0)), [0] * WIDTH)

    return _lanes(types.float32), generate


@intrinsic
def sqrt(typing_context: Any, value: Any = None) -> Any:
    """`sqrt(lanes)`"""
    return _lanes(_lanes), lambda context, builder, _, values: _call(builder, "sqrt", *values)


@intrinsic
def floor(typing_context: Any, value: Any = None) -> Any:
    """`floor(lanes)`"""
    return _lanes(_lanes), lambda context, builder, _, values: _call(builder, "floor", *values)


@intrinsic
def greater(typing_context: Any, a: Any = None, b: Any = None) -> Any:
    """`greater(a, b)`: an integer whose bit i says whether a > b in lane i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_lanes, _lanes), generate


@intrinsic
def gather_pairs(typing_context: Any, array: Any = None, indices: Any = None) -> Any:
    """`gather_pairs(array, lanes)`: `array[i]` and `array[i + 1]` for each lane's whole number i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = ir.IntType(64)
        whole = cgutils.alloca_once(builder, _INT, size=WIDTH)
        wholes = ir.VectorType(_INT, WIDTH)
        builder.store(builder.fptosi(values[1], wholes), builder.bitcast(whole, wholes.as_pointer()), align=4)
        pairs = ir.VectorType(pair, WIDTH)(None)
        for lane in range(WIDTH):
            index = builder.load(builder.gep(whole, [_INT(lane)]))
            address = _pointer(context, builder, array, values[0], index, pair)
            pairs = builder.insert_element(pairs, builder.load(address, align=4, typ=pair), _INT(lane))
        floats = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * WIDTH))
        halves = [_shuffle(builder, floats, list(range(first, 2 * WIDTH, 2))) for first in (0, 1)]
        return context.make_tuple(builder, signature.return_type, halves)

    return (types.UniTuple(_lanes, 2)(array, _lanes), generate) if _is_floats(array) else None


@intrinsic
def signs(typing_context: Any, bits: Any = None) -> Any:
    """`signs(integer)`: 1 in lane i if bit i is set, otherwise -1."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(mask, _FLOATS([1.0] * WIDTH), _FLOATS([-1.0] * WIDTH))

    return _lanes(types.uint16), generate


@intrinsic
def add_up(typing_context: Any, value: Any = None) -> Any:
    """`add_up(lanes)`: their sum, as one float32."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        for distance in (8, 4, 2, 1):
            total = builder.fadd(total, _shuffle(builder, total, [lane ^ distance for lane in range(WIDTH)]))
        return builder.extract_element(total, _INT(0))

    return types.float32(_lanes), generate
