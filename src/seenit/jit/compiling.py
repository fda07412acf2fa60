"""How numba compiles and caches kernels. All that relies on numba's internals is here."""

import logging
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, environment, event, registry, runtime

from seenit.jit import intrinsics


def dispatcher_of(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    dispatcher = numba.njit(**options)(function)
    # Kernels use no other package's extensions, and looking for those reads every package's metadata.
    dispatcher._compilation_chain_init_hook = lambda: None
    if cache := _cache_for(function):
        dispatcher._cache = cache
    else:
        _CompileNotice.outlook = "To keep them for next time, name a writable folder in NUMBA_CACHE_DIR."
    return dispatcher


def type_of(function: Any) -> Any:
    return registry.cpu_target.typing_context.resolve_value_type(function)


def type_of_intrinsic(name: str) -> Any:
    return type_of(getattr(intrinsics, name))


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


def _cache_for(function: Callable[..., Any]) -> _Cache | None:
    with suppress(RuntimeError):  # if neither the install nor the user's cache folder is writable
        return _Cache(function)
    with suppress(RuntimeError, OSError):
        numba.config.CACHE_DIR = _private_temporary_folder()  # type: ignore[attr-defined]
        return _Cache(function)
    return None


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
