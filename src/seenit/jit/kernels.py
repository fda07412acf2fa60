"""Declaring kernels. numba is slow to import, so that waits until one of them is called."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# These let LLVM fuse and reorder arithmetic, which vectorises sums, but leave NaN and infinity alone.
_REORDERING = {"contract", "reassoc", "nsz", "arcp"}
_CONSTANT = int | float | np.generic | np.dtype | np.ndarray
_SHARED_FILES = [Path(__file__).with_name(name) for name in ("kernels.py", "lanes.py", "intrinsics.py")]


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, fastmath: bool = False, inline: bool = False, borrows: bool = False
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, fastmath: bool = False, inline: bool = False, borrows: bool = False
) -> Any:
    """Compile a function on its first call, release the GIL while it runs, and cache it on disk.

    Kernels check no bounds, and dividing by zero gives inf or NaN: put a checked function in front.
    `inline` is for small helpers of other kernels. A kernel that creates and returns no arrays may say that
    it `borrows` them, which turns off numba's reference counting, in its inline helpers too. That counts
    every array of a tuple, atomically, on each call, and can take four fifths of a scan's time.
    """
    if function is None:
        return functools.partial(kernel, fastmath=fastmath, inline=inline, borrows=borrows)
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": _REORDERING if fastmath else False,
        "forceinline": inline,
    }
    return Kernel(function, options, borrows)


class Kernel:
    """Stands for numba's dispatcher of a function, both in Python and in other kernels."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], borrows: bool) -> None:
        functools.update_wrapper(self, function)
        self.function, self._settings = function, (options, borrows)
        # numba notices changes in a kernel's own file only, but it names the cache after `__qualname__`.
        function.__qualname__ += "_" + _sources_digest(function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.dispatcher(*arguments, **named)

    @property
    def dispatcher(self) -> Any:
        """Of threads that race, all get the first one made. A lock could cross with numba's own."""
        if "_made" not in self.__dict__:
            from seenit.jit.compiling import dispatcher_of

            self.__dict__.setdefault("_made", dispatcher_of(self.function, *self._settings))
        return self.__dict__["_made"]


class Intrinsic:
    """Stands for the function of this name in `seenit.jit.intrinsics`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"{self.name} can be called only inside a kernel")


def _sources_digest(function: Callable[..., Any]) -> str:
    """Hash what makes a kernel, as it is on import: its file, intrinsics, constants and other kernels."""
    digest = hashlib.sha256(b"".join(map(_digest, [function.__code__.co_filename, *_SHARED_FILES])))
    for name, value in function.__globals__.items():
        if name.isupper() and isinstance(value, _CONSTANT):
            digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
        elif isinstance(value, Kernel) and value.function.__module__ != function.__module__:
            digest.update(value.function.__qualname__.encode())
    return digest.hexdigest()[:8]


@functools.cache
def _digest(path: str | Path) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


popcount = Intrinsic("popcount")
"""Count the set bits of an integer inside a kernel, keeping its type. LLVM vectorises loops over it."""


@kernel(inline=True)
def lowest_bit(bits: int) -> int:
    """Return the place of the lowest set bit. `bits &= bits - 1` then clears it."""
    return popcount((bits & -bits) - 1)
