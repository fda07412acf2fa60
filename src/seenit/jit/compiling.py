"""Compiling and caching kernels, through numba's public interface wherever `numba_internals` does not fit."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import typeof_impl

from seenit.jit import intrinsics
from seenit.jit.cache_files import CacheFile
from seenit.jit.kernels import Intrinsic, Kernel

try:
    import seenit.jit.numba_internals as internals
except (ImportError, AttributeError):
    internals = None  # type: ignore[assignment]


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any], borrows: bool) -> Any:
    if internals:
        return internals.EntryPoint(function, options, borrows, on_miss=functools.partial(_on_miss, function))
    try:
        return numba.njit(**options, cache=True)(function)
    except RuntimeError:  # no folder can hold the cache
        return numba.njit(**options)(function)


def _on_miss(function: Callable[..., Any], file: CacheFile) -> None:
    from seenit.jit.warming import share_compiling

    if function.__module__.startswith("seenit."):
        notice.give(kept=file.folder is not None)
        share_compiling(function, file)


@typeof_impl.register(Kernel)
def _type_of_kernel(kernel: Kernel, context: Any) -> Any:
    if not internals:
        return numba.typeof(kernel.dispatcher)
    options, borrows = kernel._settings
    return numba.typeof(_callee(kernel, borrows or (options["forceinline"] and internals.caller_borrows())))


@functools.cache
def _callee(kernel: Kernel, borrows: bool) -> Any:
    return internals.Callee(kernel.function, kernel._settings[0], borrows)


@typeof_impl.register(Intrinsic)
def _type_of_intrinsic(stand_in: Intrinsic, context: Any) -> Any:
    intrinsic = getattr(intrinsics, stand_in.name)
    return internals.type_of(intrinsic) if internals else numba.typeof(_wrapped(intrinsic))


@functools.cache
def _wrapped(intrinsic: Any) -> Any:
    """`numba.typeof` knows no intrinsic, but it knows a compiled function that calls one."""
    return numba.njit(forceinline=True)(lambda *arguments: intrinsic(*arguments))


class _CompileNotice(event.Listener):
    """Explains the pause, once a process, when a kernel of ours is not in the cache."""

    given = False

    def give(self, kept: bool = True) -> None:
        if not self.given:
            self.given = True
            logging.getLogger("seenit").warning(
                "Compiling the kernels that this job needs. %s",
                "They are kept for next time."
                if kept
                else "To keep them for next time, name a writable folder in NUMBA_CACHE_DIR.",
            )

    def on_start(self, compiling: event.Event) -> None:
        # This hears of everyone's functions, and one that `exec` made has no module.
        if (getattr(compiling.data["dispatcher"].py_func, "__module__", None) or "").startswith("seenit."):
            self.give()

    def on_end(self, compiling: event.Event) -> None:
        pass


notice = _CompileNotice()
event.register("numba:compile", notice)
