"""All that relies on numba's private names: a quicker start, quicker scans, and a cache that survives damage.

Importing this raises `ImportError` or `AttributeError` if a name is missing, and `compiling` does without it.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, dispatcher, environment, registry, runtime

attrgetter(
    "CompileResultCacheImpl.reduce",
    *(f"CacheImpl.{name}" for name in ("locator", "filename_base")),
    *(f"IndexDataCacheFile.{name}" for name in ("_load_index", "_dump", "_load_data", "_data_path")),
    *(
        f"FunctionCache.{name}"
        for name in ("_impl_class", "_load_overload", "_guard_against_spurious_io_errors")
    ),
)(caching)
attrgetter("options._nrt", "options.no_cfunc_wrapper", "typing_context.resolve_value_type")(
    registry.cpu_target
)
attrgetter("rtsys.initialize")(runtime)
attrgetter("Environment.env_name")(environment)
attrgetter("Dispatcher._compilation_chain_init_hook")(dispatcher)


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any], borrows: bool, cache: bool) -> Any:
    """Like `numba.njit(cache=True)`, this raises `RuntimeError` if no folder can hold the cache."""
    options = options | {"no_cfunc_wrapper": True}
    if borrows or not options["forceinline"]:  # otherwise, reference counting follows the caller
        options["_nrt"] = not borrows
    made: Any = numba.njit(**options)(function)
    # Kernels use no other package's extensions, and looking for those reads every package's metadata.
    made._compilation_chain_init_hook = lambda: None
    attrgetter("_cache")(made)  # setting a name that numba no longer reads would silently turn the cache off
    if cache:
        made._cache = _Cache(function)
    return made


def type_of(intrinsic: Any) -> Any:
    return registry.cpu_target.typing_context.resolve_value_type(intrinsic)


class _Saving(caching.CompileResultCacheImpl):
    """Loading a kernel imports the module of each function in it. numba's are large, and not needed."""

    def reduce(self, cres: Any) -> tuple[Any, ...]:
        *rest, environments = super().reduce(cres)
        return *rest, tuple(map(_without_module, environments))


def _without_module(original: Any) -> Any:
    """Only numba's object mode reads the globals of an environment."""
    if not original.globals["__name__"].startswith("numba."):
        return original
    bare = environment.Environment(vars(numba))
    bare.env_name, bare.consts[:] = original.env_name, original.consts
    return bare


class _Files(caching.IndexDataCacheFile):
    """Takes a damaged file, such as a power cut leaves, for a missing one, so that it is written again."""

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # numba's decoder may raise anything at all on damaged bytes
            return {}

    def _dump(self, content: Any) -> bytes:
        """End each file with a checksum, which numba's decoder never reaches."""
        data = super()._dump(content)
        return data + _checksum(data)

    def _load_data(self, name: str) -> Any:
        """Damaged machine code would load, and then crash the process or give wrong answers."""
        data = Path(self._data_path(name)).read_bytes()
        return super()._load_data(name) if data[-4:] == _checksum(data[:-4]) else None


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4)  # from 1, so that zeros alone do not pass


class _Cache(caching.FunctionCache):
    """numba's own first loads all that it can compile, and SciPy's BLAS, which takes a third of a second.

    Machine code needs only the runtime. On a miss, the compiler loads the rest by itself.
    """

    _impl_class = _Saving

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # on a full disk, the kernel still runs
            super().save_overload(sig, data)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        runtime.rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
