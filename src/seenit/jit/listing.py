"""The list of kernels, with the types that seenit calls them with, by which they are compiled ahead of use.

`tools/kernel_list.py` writes it. A kernel that it lacks is compiled on its first call, as any other would be.
"""

import functools
import json
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.np.numpy_support import as_dtype

types: Any = numba.types  # its stubs leave out much of what is read here

LIST = Path(__file__).with_name("listing.jsonl")


@dataclass(frozen=True)
class ListedKernel:
    job: str | None  # the first of the common jobs that needs it
    name: str  # as "module:function"
    arguments: list[Any]  # as `described` gives them

    @property
    def dispatcher(self) -> Any:
        return pkgutil.resolve_name(self.name).dispatcher

    @property
    def signature(self) -> tuple[Any, ...]:
        return tuple(map(_type_of, self.arguments))


@functools.cache
def listed_kernels() -> list[ListedKernel]:
    """Within a job, the slowest to compile come first, so that processes which share it end together."""
    return [ListedKernel(*json.loads(line)) for line in LIST.read_text().splitlines()]


def name_of(named: Any) -> str:
    return f"{named.__module__}:{named.__name__}"


def described(kind: Any) -> Any:
    """Return a numba type as plain data. For one that has no such form, raise `TypeError`."""
    match kind:
        case types.Array(dtype=types.Record()):
            record = as_dtype(kind.dtype)
            return {"fields": record.descr, "aligned": record.isalignedstruct, "array": _form_of(kind)}
        case types.Array():
            return f"{kind.dtype} {_form_of(kind)}"
        case types.BaseNamedTuple():
            return {"class": name_of(kind.instance_class), "members": [*map(described, kind)]}
        case types.BaseTuple():
            return [*map(described, kind)]
        case types.Omitted():
            return {"default": kind.value}
        case types.Bytes():
            return "bytes"
        case types.Number() | types.Boolean() | types.NoneType():
            return str(kind)
    raise TypeError(kind)


def _type_of(description: Any) -> Any:
    match description:
        case {"fields": fields, "aligned": aligned, "array": array}:
            record = np.dtype([tuple(field) for field in fields if field[0]], align=aligned)
            return _array_of(numba.from_dtype(record), array)
        case {"class": name, "members": members}:
            return types.BaseTuple.from_types([*map(_type_of, members)], pkgutil.resolve_name(name))
        case {"default": value}:
            return types.Omitted(value)
        case [*members]:
            return types.BaseTuple.from_types([*map(_type_of, members)])
        case "bytes":
            return numba.typeof(b"")
        case "bool":
            return types.boolean
    name, _, form = description.partition(" ")
    return _array_of(_type_of(name), form) if form else getattr(types, name)


def _form_of(array: Any) -> str:
    """Its dimensions and layout, such as "2C"."""
    return f"{array.ndim}{array.layout}{'' if array.mutable else ' read-only'}"


def _array_of(element: Any, form: str) -> Any:
    return types.Array(element, int(form[0]), form[1], readonly=form.endswith("read-only"))
