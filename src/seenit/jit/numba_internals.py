"""All that relies on numba's private names: quicker compiling, a quicker start, and quicker scans.

numba gives every function a wrapper for Python and machine code, and then links a copy of it into each
caller. Here only an entry, which Python calls, gets those, and only a callee keeps code that can be linked.

Importing this raises `ImportError` or `AttributeError` if a name is missing, and `compiling` does without it.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
from llvmlite import binding as llvm
from numba.core import codegen, compiler, environment, registry, runtime, serialize, targetconfig
from numba.core.compiler_lock import global_compiler_lock

from seenit.jit.cache_files import CacheFile

_CONTEXT: Any = registry.cpu_target.target_context
_CODEGEN = _CONTEXT.codegen()

attrgetter("_reduce", "_rebuild", "_find_referenced_environments")(compiler.CompileResult)
attrgetter(
    "_optimize_functions", "_finalize_final_module", "_finalize_dynamic_globals", "serialize_using_bitcode"
)(codegen.JITCodeLibrary)
attrgetter("_final_module", "_shared_module")(_CODEGEN.create_library(""))
attrgetter("_library_class", "_engine.is_symbol_defined", "set_env", "magic_tuple")(_CODEGEN)
attrgetter("_nrt", "no_cfunc_wrapper", "no_cpython_wrapper")(registry.cpu_target.options)
attrgetter("rtsys.initialize")(runtime)
attrgetter("Environment.env_name")(environment)
attrgetter("_compilation_chain_init_hook", "_cache")(registry.CPUDispatcher(lambda: None))

_FORMAT = 1  # of what `_Cache` writes
_SETTINGS = [getattr(numba.config, name) for name in ("OPT", "BOUNDSCHECK", "DEBUGINFO_DEFAULT")]
_TOOLS = (_FORMAT, sys.implementation.cache_tag, getattr(sys, "abiflags", ""), *_SETTINGS)
_TOOLS += (numba.__version__, llvmlite.__version__, *_CODEGEN.magic_tuple())

Signature = tuple[Any, ...]


def type_of(intrinsic: Any) -> Any:
    return registry.cpu_target.typing_context.resolve_value_type(intrinsic)


def caller_borrows() -> bool:
    """Say whether the function that is being compiled does without reference counting."""
    flags = targetconfig.ConfigStack.top_or_none()
    return flags is not None and not flags.nrt


class _Dispatcher(registry.CPUDispatcher):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any], borrows: bool) -> None:
        options = options | {"nopython": True, "no_cfunc_wrapper": True, "_nrt": not borrows}
        super().__init__(function, targetoptions=options)
        self._cache: Any = _Cache(function, options)

    def _compilation_chain_init_hook(self) -> None:
        """Kernels use no other package's extensions, and looking for those reads every package's metadata."""

    def file_of(self, signature: Signature) -> CacheFile:
        return self._cache.file_of(signature)

    def compile(self, signature: Any) -> Any:
        # Files are claimed by one thread at a time, a caller's before its callees', so none can deadlock.
        with global_compiler_lock:
            if signature in self.overloads:
                return super().compile(signature)
            runtime.rtsys.initialize(_CONTEXT)
            with _our_libraries():
                if (file := self.file_of(signature)).exists():
                    return super().compile(signature)
                with file.claim():
                    return super().compile(signature)


class EntryPoint(_Dispatcher):
    """Dispatches Python's calls of a kernel. It tells `on_miss` before it compiles."""

    def __init__(self, *settings: Any, on_miss: Callable[[CacheFile], None]) -> None:
        super().__init__(*settings)
        self._on_miss = on_miss

    def compile(self, signature: Any) -> Any:
        if signature not in self.overloads and not (file := self.file_of(signature)).exists():
            self._on_miss(file)
        return super().compile(signature)


class Callee(_Dispatcher):
    """Dispatches other kernels' calls of a kernel."""

    def __init__(self, function: Any, options: dict[str, Any], borrows: bool) -> None:
        # A recursive kernel is an entry and a callee at once, which numba allows only of two functions.
        twin = FunctionType(
            function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
        )
        twin.__qualname__ = function.__qualname__
        super().__init__(twin, options | {"no_cpython_wrapper": True}, borrows)


class _Library(codegen.JITCodeLibrary):
    """The LLVM code of a function. Without a wrapper nothing can call it, so it needs no machine code."""

    wrapped = False

    def add_ir_module(self, module: Any) -> None:
        if module.name != "cfunc_wrapper":  # numba's own functions come with one for C, which nothing calls
            super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        if "wrapper" in module.name:
            self.wrapped = True
            module.data_layout = str(_CODEGEN.target_data)  # the passes over the whole library are enough
        else:
            super()._optimize_functions(module)

    def _finalize_final_module(self) -> None:
        if self.wrapped or self._shared_module is not None:  # the second is an entry from the cache
            super()._finalize_final_module()
        else:
            self._finalize_dynamic_globals()
            self._finalized = True

    def serialize_using_object_code(self) -> Any:
        return super().serialize_using_object_code() if self.wrapped else self.serialize_using_bitcode()


@contextmanager
def _our_libraries() -> Iterator[None]:
    """This reaches the functions of numba's own that a kernel calls. Hold the compiler's lock."""

    def set_env(name: str, value: Any) -> None:
        if _CODEGEN._engine.is_symbol_defined(name):
            type(_CODEGEN).set_env(_CODEGEN, name, value)

    outer = vars(_CODEGEN).copy()
    vars(_CODEGEN).update(_library_class=_Library, set_env=set_env)
    try:
        yield
    finally:
        for name in {"_library_class", "set_env"} - outer.keys():
            delattr(_CODEGEN, name)


class _Cache:
    """numba's own first loads all that it can compile, and SciPy's BLAS, which takes a third of a second.

    Machine code needs only the runtime. On a miss, the compiler loads the rest by itself.
    """

    cache_path = None  # for the dispatcher's `stats`

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._source = Path(function.__code__.co_filename)
        self._name = f"{self._source.stem}.{function.__qualname__.rpartition('.')[2]}"
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        settings = {
            name: sorted(value) if isinstance(value, set) else value for name, value in options.items()
        }
        self._key = (_TOOLS, function.__module__, function.__code__.co_firstlineno, enclosed, settings)

    def file_of(self, signature: Signature) -> CacheFile:
        digest = hashlib.sha256(repr((self._key, [*map(str, signature)])).encode()).hexdigest()[:16]
        chosen = numba.config.CACHE_DIR  # type: ignore[attr-defined]
        return CacheFile(f"{self._name}.{digest}.kernel", self._source.parent, chosen)

    def load_overload(self, signature: Signature, context: Any) -> Any:
        data = self.file_of(signature).read()
        return data and compiler.CompileResult._rebuild(context, *pickle.loads(data))

    def save_overload(self, signature: Signature, compiled: Any) -> None:
        library, environments = compiled.library, compiled._find_referenced_environments()
        if library.wrapped:
            for each in environments:  # those of its callees, which had no machine code until now
                _CODEGEN.set_env(each.env_name, each)
            text = str(library._final_module)
            environments = [each for each in environments if text.count(each.env_name) > 1]  # the used ones
            # Loading reads the names of all in this module, and only the wrapper's is ever asked for.
            wrapper, own = compiled.fndesc.llvm_cpython_wrapper_name, compiled.fndesc.env_name
            library._shared_module = llvm.parse_assembly(
                f'define void @"{wrapper}"() {{ unreachable }}\n'
                + "".join(
                    f'@"{name}" = global ptr null\n'
                    for name in {own, *(each.env_name for each in environments)}
                )
            )
        if not library.has_dynamic_globals:  # addresses in this process
            *rest, _ = compiled._replace(type_annotation=None)._reduce()
            data = serialize.dumps((*rest, tuple(map(_without_module, environments))))
            self.file_of(signature).write(data)


def _without_module(original: Any) -> Any:
    """Loading an environment imports its module. numba's are large, and only object mode would read them."""
    if not original.globals["__name__"].startswith("numba."):
        return original
    bare = environment.Environment(vars(numba))
    bare.env_name, bare.consts[:] = original.env_name, original.consts
    return bare
