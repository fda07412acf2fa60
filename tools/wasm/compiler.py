"""Compiling seenit's ordinary functions and annotated classes with numba, as far as LLVM's text.

Functions and classes go by their names, so that what has compiled outlives a reload of its module.
"""

import ast
import copy
import dataclasses
import functools
import inspect
import itertools
import sys
import textwrap
import typing
from collections.abc import Callable, Collection, Iterable, Sequence
from types import FunctionType, ModuleType, NoneType, UnionType
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import typed_passes
from numba.experimental import jitclass
from numba.extending import typeof_impl

from seenit.jit import compiling  # noqa: F401  (it teaches numba our intrinsics)
from seenit.jit.kernels import Kernel
from seenit.scanner import stand_ins
from tools.wasm import supplements
from tools.wasm.supplements import without_none
from tools.wasm.syntax import Rewriter, expression, filled, names_in, number_of

_SCALARS = {
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    str: types.int64,
    NoneType: types.none,
}
# This check of numba's takes every attribute called `view` for numpy's method.
typed_passes.raise_on_unsupported_feature = lambda *_: None
_numbers = itertools.count()
sources: set[str] = set()  # "module:name" of each function and class that was compiled
dispatchers: dict["Named", Any] = {}


@dataclasses.dataclass(frozen=True)
class Named:
    """A function, or a class and so its constructor, or a `member` of a class."""

    module: str
    name: str
    member: str | None = None

    @classmethod
    def of(cls, value: Any, member: str | None = None) -> "Named":
        return cls(value.__module__, value.__name__, member)

    @property
    def value(self) -> Any:
        return getattr(sys.modules[self.module], self.name)


@typeof_impl.register(Named)
def _type_of(named: Named, context: Any) -> Any:
    return types.Dispatcher(dispatcher_of(named))


def stood_in(value: Any) -> Any:
    for original, stand_in in (supplements.STAND_INS | stand_ins.STAND_INS).items():
        if original is value or (
            _is_ours(value) and _is_ours(original) and Named.of(value) == Named.of(original)
        ):
            return stand_in
        if typing.get_origin(value) and typing.get_origin(original) and original == value:
            return stand_in
    return value


def _is_ours(value: Any) -> bool:
    is_code = isinstance(value, FunctionType | Kernel | type)
    return is_code and value.__module__.partition(".")[0] in ("seenit", "tools")


def fields_of(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True) if _is_ours(cls) else {}


def type_of(annotation: Any, ndim: int = 1) -> Any:
    """Return the numba type, or None for one that a device does not have."""
    annotation = stood_in(annotation)
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        if isinstance(parts[1], np.dtype):
            return types.Array(numba.from_dtype(parts[1]), 1, "C")
        return type_of(parts[0], parts[1] if isinstance(parts[1], int) else 1)
    if origin is typing.Literal:
        return types.int64
    if origin in (typing.Union, UnionType):
        kinds = [type_of(part) for part in parts if part is not NoneType]
        return types.Optional(kinds[0]) if len(kinds) == 1 and kinds[0] else None
    if origin in (list, Sequence, Collection, Iterable) or (origin is tuple and parts[-1] is ...):
        return (kind := type_of(parts[0])) and types.List(kind)
    if origin is tuple:
        kinds = [type_of(part) for part in parts]
        return None if None in kinds else types.Tuple(kinds)
    if origin is not None and origin in (np.ndarray, np.typing.NDArray):
        return types.Array(numba.from_dtype((typing.get_args(parts[-1]) or parts)[0]), ndim, "C")
    if isinstance(annotation, type) and fields_of(annotation):
        return _twin_of(Named.of(annotation)).class_type.instance_type
    return _SCALARS.get(annotation) if isinstance(annotation, type) else None


class _Members(dict[str, Any]):
    """Compiles only the members that are used: the others need not be portable."""

    def __init__(self, names: Iterable[str], make: Callable[[str], Any]) -> None:
        super().__init__(dict.fromkeys(names))
        self._make = make

    def __getitem__(self, name: str) -> Any:
        return self._make(name)


@functools.cache
def _twin_of(named: Named) -> Any:
    """Return a jitclass with the fields of a class. A field of a type that a device lacks is always None."""
    members = {name: each for base in named.value.__mro__[-2::-1] for name, each in vars(base).items()}
    methods = [name for name, each in members.items() if isinstance(each, FunctionType)]
    methods = [name for name in methods if name in ("__len__", "__getitem__") or not name.startswith("__")]
    methods += ["__init__", "copied"]
    fields = {name: type_of(each) or types.none for name, each in fields_of(named.value).items()}
    sources.update(f"{each.__module__}:{each.__name__}" for each in named.value.__mro__ if _is_ours(each))
    twin = jitclass(type(named.name, (), dict.fromkeys(methods, lambda self: None)), fields)

    def member(name: str) -> Any:
        return dispatcher_of(dataclasses.replace(named, member=name))

    properties = [name for name, each in members.items() if isinstance(each, property)]
    twin.class_type.jit_methods = _Members(methods, member)
    twin.class_type.jit_props = _Members(properties, lambda name: {"get": member(name)})
    return twin


def dispatcher_of(named: Named) -> Any:
    if named not in dispatchers:
        dispatchers[named] = _make_dispatcher(named)
    return dispatchers[named]


def _make_dispatcher(named: Named) -> Any:
    value = named.value
    if not isinstance(value, type):
        return _from_function(value, {})
    twin, fields = _twin_of(dataclasses.replace(named, member=None)), fields_of(value)
    scope = {"__twin": twin, "cls": value}
    if named.member == "__init__":  # the twin's own, which leaves every field zero
        return compile_tree(filled("def blank(self): pass")[0], scope)
    if named.member == "copied":
        copies = "".join(f" twin.{name} = self.{name}\n" for name in fields)
        return compile_tree(filled(f"def copied(self):\n twin = __twin()\n{copies} return twin")[0], scope)
    if named.member:
        member = inspect.getattr_static(value, named.member)
        function = getattr(member, "fget", None) or getattr(member, "__func__", member)
        return _from_function(function, scope, skip=isinstance(member, classmethod))
    if not dataclasses.is_dataclass(value):
        return _from_function(value.__init__, scope, skip=True)  # type: ignore[misc]
    parameters = []
    for field in dataclasses.fields(value):
        required = field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING
        default = None if field.default is dataclasses.MISSING else field.default
        parameters.append(field.name if required else f"{field.name}={default!r}")
    body = "".join(f" self.{name} = {name}\n" for name in fields)
    source = f"def {named.name}({', '.join(parameters)}):\n self = __twin()\n{body} return self"
    return compile_tree(filled(source)[0], scope, fields)


def _from_function(function: Any, scope: dict[str, Any], skip: bool = False) -> Any:
    """`skip` the first parameter of a class method, or of `__init__`, which becomes the constructor."""
    options, borrows = function._settings if isinstance(function, Kernel) else ({}, False)
    function = inspect.unwrap(function)
    lines, first = inspect.getsourcelines(function)
    tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1).body[0]
    assert isinstance(tree, ast.FunctionDef)
    sources.add(f"{function.__module__}:{function.__code__.co_qualname}")
    tree.args.args = tree.args.args[skip:]
    if tree.name == "__init__":
        tree.body = filled("self = __twin()\nBODY\nreturn self", BODY=tree.body)
    hints = {}
    for name, hint in function.__annotations__.items():
        try:
            hints[name] = eval(hint, function.__globals__) if isinstance(hint, str) else hint
        except NameError:  # imported only for type checkers
            continue
    if borrows or not options.get("forceinline"):
        options = options | {"_nrt": not borrows}
    return compile_tree(tree, function.__globals__ | scope, hints, options, function.__code__.co_filename)


def compile_tree(
    tree: ast.FunctionDef,
    scope: dict[str, Any],
    hints: dict[str, Any] | None = None,
    options: dict[str, Any] | None = None,
    file: str = "<generated>",
) -> Any:
    """Return a dispatcher for a function whose global names are those of `scope`."""
    hints, options = hints or {}, {"_nrt": True} if options is None else options
    names: dict[str, Any] = {"__name__": "tools.wasm"}

    def bind(value: Any) -> str:
        names[name := f"__global_{next(_numbers)}"] = value
        return name

    parameters = [*tree.args.args, *tree.args.kwonlyargs]
    for parameter in parameters:
        parameter.annotation = None
    tree.decorator_list, tree.returns = [], None
    if options.get("_nrt"):
        _narrow_floats(tree, [name for name, hint in hints.items() if hint == supplements.arrays.F32])
    _type_empty_results(tree, lambda: bind(supplements.empty_list(type_of(hints["return"]))))
    Rewriter(
        tree,
        lambda helper: bind(compile_tree(copy.deepcopy(helper), scope | names, file=file)),
        lambda hint: bind(supplements.empty_list(type_of(eval(ast.unparse(hint), scope)))),
    ).visit(tree)
    _Globals(names_in(tree, ast.Store), scope, bind).visit(tree)
    exec(compile(_located(ast.Module([tree], [])), file, "exec"), names)
    flags = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options | flags)(names[tree.name])
    template_for = dispatcher.get_call_template

    def get_call_template(given: Any, named: Any) -> Any:
        _, given = dispatcher._compiler.fold_argument_types(given, named)
        settled = (_settled(kind, hints.get(each.arg)) for kind, each in zip(given, parameters, strict=True))
        return template_for(tuple(settled), {})

    dispatcher.get_call_template = get_call_template
    return dispatcher


def _located(tree: ast.AST, line: int = 1) -> Any:
    """Give each node that was made up the line of the nearest one that was read."""
    line = getattr(tree, "lineno", line)
    if tree._attributes:
        vars(tree).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    for child in ast.iter_child_nodes(tree):
        _located(child, line)
    return tree


def _type_empty_results(tree: ast.FunctionDef, empty: Callable[[], str]) -> None:
    """A `[]` that is returned has the type of the function's annotation."""

    def typed(node: Any) -> Any:
        if isinstance(node, ast.IfExp):
            return ast.IfExp(node.test, typed(node.body), typed(node.orelse))
        return expression(f"{empty()}()") if isinstance(node, ast.List) and not node.elts else node

    for node in ast.walk(tree):
        if isinstance(node, ast.Return):
            node.value = typed(node.value)


def _narrow_floats(tree: ast.FunctionDef, names: list[str]) -> None:
    for node in ast.walk(tree) if "return" in names else ():
        if isinstance(node, ast.Return) and node.value:
            node.value = expression("__single(VALUE)", VALUE=node.value)
    tree.body[:0] = filled("\n".join(f"{name} = __single({name})" for name in names if name != "return"))


def _settled(given: Any, hint: Any) -> Any:
    """Return the type to compile a parameter for. Its annotation makes for one version, not many."""
    declared = type_of(hint)
    omitted = isinstance(given, types.Omitted)
    if isinstance(without_none(declared), types.Array) or declared is None:
        may_be_none = declared is None or isinstance(declared, types.Optional)
        given = numba.typeof(given.value) if omitted else types.unliteral(given)
        return given if may_be_none else without_none(given)
    if isinstance(without_none(given), types.ClassInstanceType) and not isinstance(declared, types.Optional):
        return without_none(given)  # perhaps a subclass
    return declared if omitted or _is_plain(declared) or given == types.none else types.unliteral(given)


def _is_plain(kind: Any) -> bool:
    """Say whether a type has no array in it, whose dimensions its annotation would leave open."""
    kind = without_none(kind)
    if isinstance(kind, types.BaseTuple):
        return all(map(_is_plain, kind))
    return not isinstance(kind, types.Array | types.List)


class _Globals(ast.NodeTransformer):
    """Replaces each global name, or dotted name, with one for what numba should see in its place."""

    def __init__(self, local: set[str], scope: dict[str, Any], bind: Callable[[Any], str]) -> None:
        self._local, self._scope, self._bind = local, scope, bind

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._bound(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = self._value(node.value)
        if isinstance(owner, type) and _is_ours(owner):
            return expression(self._bind(Named.of(owner, node.attr)))
        return self._bound(node) if isinstance(owner, ModuleType) else self.generic_visit(node)

    def _bound(self, node: ast.expr) -> ast.AST:
        value = self._value(node)
        if value is None:
            return node
        if isinstance(value, str):
            return ast.Constant(number_of(value))
        is_overloaded = (
            value is supplements.like or value is supplements.single or value is supplements.matmul
        )
        is_compiled = is_overloaded or value is supplements._adjugate or hasattr(value, "class_type")
        return expression(self._bind(Named.of(value) if _is_ours(value) and not is_compiled else value))

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            owner = self._value(node.value)
            return stood_in(getattr(owner, node.attr)) if isinstance(owner, ModuleType) else None
        if not isinstance(node, ast.Name) or node.id in self._local:
            return None
        if node.id in self._scope:
            return stood_in(self._scope[node.id])
        return getattr(supplements, node.id[2:], None) if node.id.startswith("__") else None
