"""From numba's LLVM text to one WebAssembly module."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, registry, runtime

_TRIPLE = "wasm32-unknown-unknown"
_FEATURES = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext"  # every browser has had these since 2023
_RUNTIME_EXPORTS = ["NRT_MemInfo_alloc", "NRT_decref"]
_INLINED_BLOCKS = 40
_MATHS = re.compile(r"(a?(sin|cos|tan)h?|atan2|exp2?|expm1|log(2|10|1p)?|pow|fmod|hypot|round|cbrt|ldexp)f?")


def keep_text_only() -> None:
    """Stop numba from making machine code for this CPU, which is most of its time. Kernels then fail."""
    runtime.rtsys.initialize(registry.cpu_target.target_context)
    library: Any = codegen.JITCodeLibrary
    library.add_ir_module = lambda self, module: vars(self).setdefault("texts", []).append(str(module))
    library.finalize = lambda self: setattr(self, "_finalized", True)
    library.get_pointer_to_function = lambda self, name: 1
    codegen.JITCPUCodegen.set_env = lambda *_: None  # type: ignore[method-assign]


def link(entries: dict[str, Any], schemas: dict[str, Any]) -> bytes:
    """Return the module that exports numba's compiled `entries`, with `schemas` in a custom section."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(features=_FEATURES, opt=2)
    module = _parse("", machine)
    modules = [
        module,
        *(_parse(text, machine) for text in _texts([entry.library for entry in entries.values()])),
    ]
    while len(modules) > 1:  # in pairs, since each link reads all of its target
        for target, source in zip(modules[::2], modules[1::2], strict=False):
            target.link_in(source)
        modules = modules[::2]
    for name, entry in entries.items():
        module.get_function(entry.fndesc.mangled_name).name = f"seenit_{name}"
    exports = [f"seenit_{name}" for name in entries]
    _optimise(module, machine, exports, counts_references=False)
    module.link_in(_parse(Path(__file__).with_name("runtime.ll").read_text(), machine))
    _optimise(module, machine, exports + _RUNTIME_EXPORTS, counts_references=True)
    called = (each.name for each in module.functions if each.is_declaration)
    if lacking := [name for name in called if not name.startswith("llvm.") and not _MATHS.fullmatch(name)]:
        raise RuntimeError(f"A device has no {', '.join(lacking)}.")
    section = b"\x06seenit" + json.dumps(schemas, separators=(",", ":")).encode()
    size = bytes(len(section) >> shift & 0x7F | 0x80 * (shift < 21) for shift in (0, 7, 14, 21))  # LEB128
    return _linked(machine.emit_object(module), exports + _RUNTIME_EXPORTS) + b"\0" + size + section


def _texts(libraries: list[Any]) -> list[str]:
    """Return the modules of these libraries, and of all that they call."""
    seen = dict.fromkeys(libraries)
    for library in libraries:
        for callee in library._linking_libraries:
            if callee not in seen:
                seen[callee] = None
                libraries.append(callee)
    return [text for library in libraries for text in getattr(library, "texts", ())]


def _parse(text: str, machine: Any) -> Any:
    text = re.sub(r"^target (triple|datalayout) = .*$", "", text, flags=re.MULTILINE)
    text = text.replace("llvm.smul.with.overflow.i64", "multiply_sizes")
    text = text.replace('@"sqrtf"', '@"llvm.sqrt.f32"').replace('@"sqrt"', '@"llvm.sqrt.f64"')
    text = re.sub(
        r'(define .*@".dtor.set.[^"]*"\([^,]*),.*\)', r"\1)", text
    )  # it is called with one argument
    module = llvm.parse_assembly(
        f'target datalayout = "{machine.target_data}"\ntarget triple = "{_TRIPLE}"\n{text}'
    )
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.linkage in (llvm.Linkage.external, llvm.Linkage.common):
            each.linkage = "weak_odr"  # several modules may define one helper
    for function in module.functions:
        # One huge function is slow to build, and a browser cannot speed it up while it runs.
        if sum(1 for _ in function.blocks) > _INLINED_BLOCKS and b"alwaysinline" not in b" ".join(
            function.attributes
        ):
            function.add_function_attribute("noinline")
    return module


def _optimise(module: Any, machine: Any, exports: list[str], counts_references: bool) -> None:
    """Until the runtime is linked in, numba's pass can recognise needless counting of references."""
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration:
            each.linkage = "external" if each.name in exports else "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=2 if counts_references else 1)
    options.loop_vectorization = options.slp_vectorization = counts_references
    options.loop_unrolling = counts_references
    builder = llvm.create_pass_builder(machine, options)
    passes = builder.getModulePassManager()
    if not counts_references:
        passes.add_refprune_pass()
    passes.run(module, builder)


def _linked(code: bytes, exports: list[str]) -> bytes:
    linker = os.environ.get("WASM_LD") or shutil.which("wasm-ld") or shutil.which("wasm-ld-19")
    if not linker:
        raise RuntimeError("Install LLVM's wasm-ld, such as Debian's lld-19, or name it in WASM_LD.")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "engine.o"), Path(folder, "engine.wasm")
        source.write_bytes(code)
        flags = ["--no-entry", "--import-undefined", "--stack-first", "-z", "stack-size=1048576"]
        flags += ["--max-memory=2147483648", *(f"--export={name}" for name in exports)]
        flags += [] if os.environ.get("WASM_NAMES") else ["--strip-all", "--compress-relocations"]
        subprocess.run([linker, *flags, source, "-o", target], check=True)
        return target.read_bytes()
