"""Short names for the array types in our signatures. Shapes and units stand beside each use."""

import numpy as np
from numpy.typing import DTypeLike, NDArray

Bool = NDArray[np.bool_]
U8 = NDArray[np.uint8]
U16 = NDArray[np.uint16]
U32 = NDArray[np.uint32]
U64 = NDArray[np.uint64]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]


def aligned_floats(count: int) -> F32:
    """Return `count` unset floats that start on a cache line, where vector loads are quickest."""
    spare = np.empty(count + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


def for_kernel(array: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Return `array`, or a copy, as C-ordered, writable `dtype`: numba compiles anew for any other kind."""
    array = np.asarray(array, dtype, "C")
    return array if array.flags.writeable else array.copy()


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view like that of a mapped file, so that numba compiles a kernel once for both."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
