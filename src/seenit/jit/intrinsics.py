"""The LLVM code of each `Intrinsic`, under the same name. The `emit_` functions are for further ones."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from seenit.jit.lanes import WIDTH

intrinsic: Any = extending.intrinsic  # mypy cannot follow what it makes of a function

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


def emit_shuffle(builder: Any, vector: Any, order: Sequence[int]) -> Any:
    """Make a vector of the lanes of `vector` that `order` lists."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(order))(list(order)))


def emit_spread(builder: Any, value: Any, count: int = WIDTH) -> Any:
    """Make a vector with `value` in each of `count` lanes."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT(0))
    return emit_shuffle(builder, first, [0] * count)


def emit_call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    """Call the LLVM intrinsic `llvm.<name>`."""
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), values)


def _as_bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(WIDTH)), ir.IntType(64))


def _extend(functions: list[Any], n_arguments: int, emit: Callable[..., Any]) -> None:
    """Teach numba to apply Python's own `functions` to lanes."""
    arguments = [_lanes] * n_arguments
    typers: dict[int, Any] = {
        1: lambda a: _lanes if a == _lanes else None,
        2: lambda a, b: _lanes if a == b == _lanes else None,
    }
    for function in functions:
        type_callable(function)(lambda context: typers[n_arguments])
        lower_builtin(function, *arguments)(lambda context, builder, _, values: emit(builder, *values))


_extend([operator.add, operator.iadd], 2, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_extend([operator.sub, operator.isub], 2, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_extend([operator.mul, operator.imul], 2, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_extend([operator.truediv], 2, lambda builder, a, b: builder.fdiv(a, b))
_extend([max], 2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_extend([min], 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_extend([abs], 1, lambda builder, a: emit_call(builder, "fabs.v16f32", _FLOATS, a))


def _lane_by_lane(name: str) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_call(builder, f"{name}.v16f32", _FLOATS, *values)

    return _lanes(_lanes), generate


def _is_floats(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, to: Any = _FLOATS) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), to.as_pointer())


@intrinsic
def popcount(typing_context: Any, word: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return word(word), generate


@intrinsic
def load(typing_context: Any, array: Any = None, index: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=4, typ=_FLOATS)

    return (_lanes(array, types.intp), generate) if _is_floats(array) else None


@intrinsic
def store(typing_context: Any, array: Any = None, index: Any = None, value: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _pointer(context, builder, array, *values[:2]), align=4)

    return (types.void(array, types.intp, _lanes), generate) if _is_floats(array) else None


@intrinsic
def splat(typing_context: Any, value: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_spread(builder, values[0])

    return _lanes(types.float32), generate


@intrinsic
def sqrt(typing_context: Any, value: Any = None) -> Any:
    return _lane_by_lane("sqrt")


@intrinsic
def floor(typing_context: Any, value: Any = None) -> Any:
    return _lane_by_lane("floor")


@intrinsic
def greater(typing_context: Any, a: Any = None, b: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_bits(builder, builder.fcmp_ordered(">", *values))

    return types.int64(_lanes, _lanes), generate


@intrinsic
def truncate(typing_context: Any, value: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.fptosi(values[0], ir.VectorType(_INT, WIDTH)), _FLOATS)

    return _lanes(_lanes), generate


@intrinsic
def gather_pairs(typing_context: Any, array: Any = None, indices: Any = None, start: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair, whole = ir.IntType(64), _pointer(context, builder, indices, values[1], values[2], _INT)
        pairs = ir.VectorType(pair, WIDTH)(None)
        for lane in range(WIDTH):
            index = builder.load(builder.gep(whole, [_INT(lane)], source_etype=_INT), typ=_INT)
            address = _pointer(context, builder, array, values[0], index, pair)
            pairs = builder.insert_element(pairs, builder.load(address, align=4, typ=pair), _INT(lane))
        floats = builder.bitcast(pairs, ir.VectorType(ir.FloatType(), 2 * WIDTH))
        halves = [emit_shuffle(builder, floats, list(range(first, 2 * WIDTH, 2))) for first in (0, 1)]
        return context.make_tuple(builder, signature.return_type, halves)

    fits = _is_floats(array) and _is_floats(indices)
    return (types.UniTuple(_lanes, 2)(array, indices, types.intp), generate) if fits else None


@intrinsic
def signs(typing_context: Any, bits: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), WIDTH))
        return builder.select(mask, _FLOATS([1.0] * WIDTH), _FLOATS([-1.0] * WIDTH))

    return _lanes(types.uint16), generate


@intrinsic
def add_up(typing_context: Any, value: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = values[0]
        for distance in (8, 4, 2, 1):
            total = builder.fadd(
                total, emit_shuffle(builder, total, [lane ^ distance for lane in range(WIDTH)])
            )
        return builder.extract_element(total, _INT(0))

    return types.float32(_lanes), generate


@intrinsic
def add_pair_products(typing_context: Any, sums: Any = None, a: Any = None, b: Any = None) -> Any:
    shorts, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        products = builder.mul(*(builder.sext(builder.bitcast(each, shorts), wide) for each in values[1:]))
        pairs = builder.add(
            *(emit_shuffle(builder, products, range(first, 2 * WIDTH, 2)) for first in (0, 1))
        )
        return builder.bitcast(builder.add(builder.bitcast(values[0], pairs.type), pairs), _FLOATS)

    return _lanes(_lanes, _lanes, _lanes), generate


@intrinsic
def whole_numbers(typing_context: Any, sums: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(values[0], ir.VectorType(_INT, WIDTH)), _FLOATS)

    return _lanes(_lanes), generate


@intrinsic
def near_bits(
    typing_context: Any,
    words: Any = None,
    index: Any = None,
    end: Any = None,
    word: Any = None,
    limit: Any = None,
) -> Any:
    longs = ir.VectorType(ir.IntType(64), WIDTH)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _pointer(context, builder, words, values[0], values[1], longs)
        left, asked, most = (
            emit_spread(builder, each) for each in (builder.sub(values[2], values[1]), *values[3:])
        )
        inside = builder.icmp_signed("<", longs(list(range(WIDTH))), left)
        loaded = emit_call(builder, "masked.load.v16i64.p0", longs, address, _INT(8), inside, longs(None))
        distances = emit_call(builder, "ctpop.v16i64", longs, builder.xor(loaded, asked))
        return _as_bits(builder, builder.and_(inside, builder.icmp_signed("<=", distances, most)))

    return types.int64(words, types.intp, types.intp, types.uint64, types.int64), generate


def emit_prefetch(builder: Any, address: Any) -> None:
    """Ask for the memory at `address` to be cached. An address outside any array is harmless."""
    to_read, nearest_cache, as_data = _INT(0), _INT(3), _INT(1)
    address = builder.bitcast(address, cgutils.voidptr_t)
    emit_call(builder, "prefetch.p0", ir.VoidType(), address, to_read, nearest_cache, as_data)


@intrinsic
def prefetch(typing_context: Any, array: Any = None, index: Any = None) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit_prefetch(builder, _pointer(context, builder, array, *values))

    return types.void(array, types.intp), generate
