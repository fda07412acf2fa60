"""What the rewritten functions call, and the parts of numpy for which numba would need BLAS."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core.imputils import impl_ret_borrowed, lower_builtin, lower_constant
from numba.cpython.listobj import ListInstance
from numba.extending import intrinsic, overload, register_jitable

from seenit.jit import arrays


def without_none(kind: Any) -> Any:
    return kind.type if isinstance(kind, types.Optional) else kind


@intrinsic
def present(typing_context: Any, value: Any) -> Any:
    """Return a value that is not None, and so lose the `Optional` of its type."""
    kind = without_none(value)
    return kind(kind), lambda context, builder, _, values: impl_ret_borrowed(
        context, builder, kind, values[0]
    )


def like(value: Any, field: Any) -> Any:
    """Return `value` in the type of `field`."""


@overload(like, strict=False)
def _like(value: Any, field: Any) -> Any:
    wanted = without_none(field)
    if field == types.none:
        return lambda value, field: None
    if isinstance(value, types.Array) and value != wanted:
        dtype = wanted.dtype
        return lambda value, field: np.ascontiguousarray(value.astype(dtype))
    return lambda value, field: value


def single(array: Any) -> Any:
    """Return an `F32` as one: in numba, unlike numpy, a Python float widens an array."""


@overload(single, strict=False)
def _single(array: Any) -> Any:
    if isinstance(array, types.Array) and array.dtype == types.float64:
        return lambda array: array.astype(np.float32)
    return lambda array: array


def matmul(a: Any, b: Any) -> Any: ...


@overload(matmul, strict=False)
def _matmul(a: Any, b: Any) -> Any:
    a, b = without_none(a), without_none(b)

    def of_matrices(a: Any, b: Any) -> Any:
        product = np.zeros((a.shape[0], b.shape[1]))
        for row in range(a.shape[0]):
            for inner in range(a.shape[1]):
                for column in range(b.shape[1]):
                    product[row, column] += a[row, inner] * b[inner, column]
        return product

    return {
        (2, 2): of_matrices,
        (2, 1): lambda a, b: matmul(a, b[:, None]).ravel(),
        (1, 2): lambda a, b: matmul(a[None], b).ravel(),
        (1, 1): lambda a, b: matmul(a[None], b[:, None])[0, 0],
    }[a.ndim, b.ndim]


@register_jitable
def _adjugate(matrix: Any) -> Any:
    if matrix.shape != (3, 3):
        raise RuntimeError
    adjugate = np.empty((3, 3))
    for row in range(3):
        for column in range(3):
            a, b, c, d = (column + 1) % 3, (column + 2) % 3, (row + 1) % 3, (row + 2) % 3
            adjugate[row, column] = matrix[a, c] * matrix[b, d] - matrix[a, d] * matrix[b, c]
    return adjugate


def determinant(matrix: Any) -> float:
    return matrix[0] @ _adjugate(matrix)[:, 0]


def inverse(matrix: Any) -> Any:
    return _adjugate(matrix) / determinant(matrix)


def argsort(keys: Any, kind: int = 0) -> Any:
    """A merge sort, which is always stable."""
    order, spare, width = np.arange(len(keys)), np.empty(len(keys), np.int64), 1
    while width < len(keys):
        for start in range(0, len(keys), 2 * width):
            left, middle, end = start, min(start + width, len(keys)), min(start + 2 * width, len(keys))
            right = middle
            for at in range(start, end):
                if left < middle and (right == end or not keys[order[right]] < keys[order[left]]):
                    spare[at], left = order[left], left + 1
                else:
                    spare[at], right = order[right], right + 1
        order, spare, width = spare, order, 2 * width
    return order


def sorted_by(values: Any, keys: Any) -> Any:
    return [values[row] for row in argsort(keys)]


def max_by(values: Any, keys: Any) -> Any:
    return values[keys.index(max(keys))]


def min_by(values: Any, keys: Any) -> Any:
    return values[keys.index(min(keys))]


def max_or(values: Any, default: Any) -> Any:
    return max(values) if values else default


def min_or(values: Any, default: Any) -> Any:
    return min(values) if values else default


def empty_list(kind: Any) -> Any:
    """Return a function that makes an empty list of this type."""

    @intrinsic
    def make(typing_context: Any) -> Any:
        return kind(), lambda context, builder, *_: _list_of(context, builder, kind, ())

    return make


@lower_constant(types.List)
def _list_of(context: Any, builder: Any, kind: Any, default: tuple[()]) -> Any:
    """`()` is the usual default of a `Sequence`."""
    assert not default
    made = ListInstance.allocate(context, builder, kind, 0)
    made.size = context.get_constant(types.intp, 0)
    return made.value


@lower_builtin("static_getitem", types.Optional, types.Any)
def _item_of_optional(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    optional, index = signature.args
    whole = context.cast(builder, values[0], optional, optional.type)
    getter = context.get_function("static_getitem", signature.replace(args=(optional.type, index)))
    return getter(builder, (whole, values[1]))


@lower_builtin(operator.is_, types.ClassInstanceType, types.ClassInstanceType)
def _is_same(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.icmp_unsigned("==", *(builder.extract_value(value, 0) for value in values))


def _floats(count: int) -> Any:
    return np.empty(count, np.float32)


def _contiguous(array: Any, dtype: Any) -> Any:
    return np.ascontiguousarray(np.asarray(array, dtype))


def _as_it_is(array: Any) -> Any:
    return array


STAND_INS = {
    np.linalg.inv: inverse,
    np.linalg.det: determinant,
    np.argsort: argsort,
    arrays.aligned_floats: _floats,
    arrays.for_kernel: _contiguous,
    arrays.read_only: _as_it_is,
}
