"""Compiling and caching kernels, through numba's public interface wherever `numba_internals` does not fit."""

import functools
import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import typeof_impl

from seenit.jit import intrinsics
from seenit.jit.kernels import Intrinsic, Kernel

try:
    import seenit.jit.numba_internals as internals
except (ImportError, AttributeError):
    internals = None  # type: ignore[assignment]


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any], borrows: bool) -> Any:
    def make(cache: bool) -> Any:
        if internals:
            with suppress(AttributeError):  # some private names exist only on instances
                return internals.dispatcher_of(function, options, borrows, cache)
        return numba.njit(**options, cache=cache)(function)

    with suppress(RuntimeError):  # if neither the install nor the user's cache folder is writable
        return make(cache=True)
    with suppress(RuntimeError, OSError):
        numba.config.CACHE_DIR = _private_temporary_folder()  # type: ignore[attr-defined]
        return make(cache=True)
    _CompileNotice.outlook = "To keep them for next time, name a writable folder in NUMBA_CACHE_DIR."
    return make(cache=False)


@typeof_impl.register(Kernel)
def _type_of_kernel(kernel: Kernel, context: Any) -> Any:
    return numba.typeof(kernel.dispatcher)


@typeof_impl.register(Intrinsic)
def _type_of_intrinsic(stand_in: Intrinsic, context: Any) -> Any:
    intrinsic = getattr(intrinsics, stand_in.name)
    return internals.type_of(intrinsic) if internals else numba.typeof(_wrapped(intrinsic))


@functools.cache
def _wrapped(intrinsic: Any) -> Any:
    """`numba.typeof` knows no intrinsic, but it knows a compiled function that calls one."""
    return numba.njit(forceinline=True)(lambda *arguments: intrinsic(*arguments))


def _private_temporary_folder() -> str:
    """A cache holds code, so one that another user made, or could write to, is refused."""
    user = os.getuid() if os.name == "posix" else 0  # on Windows, each user has a temporary folder
    folder = Path(tempfile.gettempdir(), f"seenit-kernels-{user}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if os.name == "posix" and (status.st_uid != user or status.st_mode & 0o077):
        raise PermissionError(folder)
    return str(folder)


class _CompileNotice(event.Listener):
    """Explains the pause, once a process, when a kernel of ours is not in the cache."""

    announced = False
    outlook = "They are kept for next time."

    def on_start(self, compiling: event.Event) -> None:
        # This hears of everyone's functions, and one that `exec` made has no module.
        module = getattr(compiling.data["dispatcher"].py_func, "__module__", None) or ""
        if not self.announced and module.startswith("seenit."):
            self.announced = True
            logging.getLogger("seenit").warning("Compiling the kernels that this job needs. %s", self.outlook)

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
