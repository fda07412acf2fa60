"""How numba kernels are compiled and cached, and the intrinsics that they share."""

import functools
import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# These let LLVM fuse and reorder arithmetic, which vectorises sums, but leave NaN and infinity alone.
_REORDERING = {"contract", "reassoc", "nsz", "arcp"}
_INTRINSICS = __file__, str(Path(__file__).with_name("lanes.py"))
_CONSTANT = int | float | np.generic | np.dtype | np.ndarray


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
        "no_cfunc_wrapper": True,
    }
    if borrows or not inline:  # left out, it follows the caller
        options["_nrt"] = not borrows
    # numba notices changes in a kernel's own file only, but it names the cache after `__qualname__`.
    function.__qualname__ += "_" + _imports_digest(function)
    with suppress(RuntimeError):  # if neither the install nor the user's cache folder is writable
        return numba.njit(cache=True, **options)(function)
    with suppress(RuntimeError, OSError):
        numba.config.CACHE_DIR = _private_temporary_folder()  # type: ignore[attr-defined]
        return numba.njit(cache=True, **options)(function)
    _CompileNotice.outlook = "To keep them for next time, name a writable folder in NUMBA_CACHE_DIR."
    return numba.njit(**options)(function)


def _private_temporary_folder() -> str:
    """A cache holds code, so one that another user made, or could write to, is refused."""
    user = os.getuid() if os.name == "posix" else 0  # on Windows, each user has a temporary folder
    folder = Path(tempfile.gettempdir(), f"seenit-kernels-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if os.name == "posix" and (status.st_uid != user or status.st_mode & 0o077):
        raise PermissionError(folder)
    return str(folder)


def _imports_digest(function: Callable[..., Any]) -> str:
    """Hash what other files may give to a kernel: intrinsics, constants, and kernels with their own."""
    digest = hashlib.sha256(b"".join(map(_digest, _INTRINSICS)))
    for name, value in function.__globals__.items():
        if name.isupper() and isinstance(value, _CONSTANT):
            digest.update(value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode())
        elif numba.extending.is_jitted(value) and (callee := value.py_func).__module__ != function.__module__:
            digest.update(_digest(callee.__code__.co_filename) + callee.__qualname__.encode())
    return digest.hexdigest()[:8]


@functools.cache
def _digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


@intrinsic
def _popcount(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return word(word), generate


popcount = cast(Callable[[Any], Any], _popcount)
"""Count the set bits of an integer inside a kernel, keeping its type. LLVM vectorises loops over it."""


@kernel(inline=True)
def lowest_bit(bits: int) -> int:
    """Return the place of the lowest set bit. `bits &= bits - 1` then clears it."""
    return popcount((bits & -bits) - 1)


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel of ours is not in the cache."""

    announced = False
    outlook = "This happens once."

    def on_start(self, compiling: event.Event) -> None:
        if not self.announced and compiling.data["dispatcher"].py_func.__module__.startswith("seenit."):
            self.announced = True
            logging.getLogger("seenit").warning("Compiling seenit's kernels for this CPU. %s", self.outlook)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
