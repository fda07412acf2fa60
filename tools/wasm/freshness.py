"""Whether the shipped module was built from today's source. That takes no compiler to tell."""

import ast
import hashlib
import importlib
import inspect
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

RECORD = Path(__file__).with_name("built.json")
MODULE = Path(__file__).parents[2] / "src/seenit/server/static/scanner/engine.wasm"
_TOOLS = "compiler.py", "exports.py", "linking.py", "runtime.ll", "supplements.py", "syntax.py"


def is_fresh() -> bool:
    record = json.loads(RECORD.read_text())
    return record["digest"] == digest_of(record["compiled"])


def digest_of(names: list[str]) -> str:
    """Hash the module, the tools, and the code and constants of what is named, but no comment or layout."""
    digest = hashlib.sha256(MODULE.read_bytes())
    for name in _TOOLS:
        text = Path(__file__).with_name(name).read_text()
        digest.update(_code(ast.parse(text)) if name.endswith(".py") else text.encode())
    for module in ("jit.intrinsics", "scanner.entries", "scanner.stand_ins"):
        digest.update(_code(ast.parse(inspect.getsource(importlib.import_module(f"seenit.{module}")))))
    for name in names:
        module, _, path = name.partition(":")
        tree: Any = ast.parse(inspect.getsource(importlib.import_module(module)))
        for part in path.split("."):
            tree = next(
                (each for each in tree.body if getattr(each, "name", None) == part), ast.Module([], [])
            )
        if isinstance(tree, ast.ClassDef):
            tree.body = [each for each in tree.body if isinstance(each, ast.AnnAssign)]
        digest.update(_code(tree))
        for constant in sorted({each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}):
            value = vars(sys.modules[module]).get(constant)
            if constant.isupper() and isinstance(value, int | float | tuple | str | np.generic | np.ndarray):
                digest.update(_rounded(value).encode())
    return digest.hexdigest()


def _rounded(value: Any) -> str:
    """The last bits of a computed table may differ between CPUs."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "fc":
        return f"{value.shape} {np.abs(value).ravel() @ np.arange(1.0, value.size + 1):.4g}"
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


def _code(tree: ast.AST) -> bytes:
    """Return the kinds, names and values of the nodes, which all versions of Python give alike."""
    docstrings = {id(each.value) for each in ast.walk(tree) if isinstance(each, ast.Expr)}
    words = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            words.append("" if id(node) in docstrings else repr(node.value))
        else:
            words += [
                type(node).__name__,
                *(each for _, each in ast.iter_fields(node) if isinstance(each, str)),
            ]
    return " ".join(words).encode()
