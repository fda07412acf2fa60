"""How JavaScript calls an entry point. Every argument, and the result, crosses as one double.

An array or an object goes in as a *handle*, the address of its reference count. A result comes out as the
handle of a row of doubles, which `engine.js` reads by the entry's *schema*: a dataclass becomes an object,
and any other class stays a handle.
"""

import dataclasses
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from tools.wasm.compiler import Named, compile_tree, fields_of, stood_in, type_of
from tools.wasm.syntax import filled, number_of

_LONG = ir.IntType(64)


def schema_of(hint: Any) -> Any:
    hint = stood_in(hint)
    origin, parts, kind = typing.get_origin(hint), typing.get_args(hint), type_of(hint)
    if isinstance(kind, types.Array):
        return ["array", str(kind.dtype)]
    if origin is typing.Literal:
        return ["word", {number_of(word): word for word in parts}]
    if origin in (typing.Union, UnionType):
        return ["optional", schema_of(parts[0])]
    if isinstance(kind, types.List):
        return ["list", schema_of(parts[0])]
    if origin is tuple:
        return ["tuple", [schema_of(part) for part in parts]]
    if dataclasses.is_dataclass(hint):
        return ["object", {name: schema_of(each) for name, each in fields_of(hint).items()}]
    return [{bool: "boolean", int: "number", float: "number", NoneType: "nothing"}.get(hint, "handle")]


def exported(entry: Callable[..., Any]) -> tuple[Any, dict[str, Any]]:
    """Compile an entry point. Return numba's result, and the schemas of its arguments and its result."""
    hints = typing.get_type_hints(entry, include_extras=True)
    result = schema_of(hints.pop("return"))
    scope: dict[str, Any] = {"np": np, "entry": Named.of(entry), "handle_of": _handle_of, "list": list}
    arguments, schemas = [], []
    for name, hint in hints.items():
        kind = type_of(hint)
        if isinstance(kind, types.Array | types.ClassInstanceType):
            scope[f"open_{name}"] = _opener(kind)
            arguments.append(f"open_{name}(int({name}))")
            schemas.append(schema_of(hint) if isinstance(kind, types.Array) else ["handle"])
        else:
            arguments.append(f"{hint.__name__}({name})")
            schemas.append(["number"])
    lines = [f"result = entry({', '.join(arguments)})", "out: list[float] = []", *_writing("result", result)]
    lines.append("return float(handle_of(np.array(out)))")
    source = f"def {entry.__name__}({', '.join(hints)}):\n" + "\n".join(f" {line}" for line in lines)
    dispatcher, signature = compile_tree(filled(source)[0], scope), (types.float64,) * len(hints)
    dispatcher.compile(signature)
    return dispatcher.overloads[signature], {"arguments": schemas, "result": result}


def _writing(value: str, schema: Any) -> list[str]:
    """Return the lines that append `value` to `out`."""
    each = f"each_{number_of(value)}"
    match schema:
        case ["nothing"]:
            return []
        case ["handle"]:
            return [f"out.append(float(handle_of({value})))"]
        case ["array", _]:
            return [f"out.append(float(handle_of({value}.copy())))"]
        case ["optional", inner]:
            inside = [f"{each} = __present({value})", *_writing(each, inner)]
            return [f"out.append(0.0 if {value} is None else 1.0)", f"if {value} is not None:", *_in(inside)]
        case ["list", inner]:
            loop = [f"for {each} in {value}:", *_in(_writing(each, inner))]
            return [f"out.append(float(len({value})))", *loop]
        case ["tuple", parts]:
            return [line for at, part in enumerate(parts) for line in _writing(f"{value}[{at}]", part)]
        case ["object", fields]:
            return [line for name, part in fields.items() for line in _writing(f"{value}.{name}", part)]
    return [f"out.append(float({value} + 0))"]


def _in(lines: list[str]) -> list[str]:
    return [f" {line}" for line in lines]


@intrinsic
def _handle_of(typing_context: Any, value: Any) -> Any:
    """JavaScript now holds a reference, which it must release."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, value, values[0])
        return builder.ptrtoint(context.make_helper(builder, value, values[0]).meminfo, _LONG)

    return types.int64(value), generate


def _opener(kind: Any) -> Any:
    """Return a function from a handle to the array or object of this type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        is_array = isinstance(kind, types.Array)
        made = context.make_array(kind)(context, builder) if is_array else context.make_helper(builder, kind)
        block = builder.inttoptr(values[0], cgutils.voidptr_t)
        data = builder.bitcast(context.nrt.meminfo_data(builder, block), made.data.type)
        if is_array:
            step = _LONG(kind.dtype.bitwidth // 8)
            size = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(_LONG, [block.type]), "size_of"
            )
            populate_array(made, data, [builder.udiv(builder.call(size, [block]), step)], [step], step, block)
        else:
            made.meminfo, made.data = block, data
        context.nrt.incref(builder, kind, made._getvalue())
        return made._getvalue()

    return intrinsic(lambda typing_context, handle: (kind(types.int64), generate))
