"""Requests and answers about sets of vectors. The field names are those of `--json` and of the HTTP API."""

import unicodedata
from dataclasses import dataclass

from seenit.errors import InputError, LimitError

DEFAULT_SET = "default"
DEFAULT_TOP = 10
MAX_NAME = 200  # characters
MAX_TOP = 100_000
MAX_QUERIES, MAX_NEIGHBOURS = 10_000, 2_000_000  # of one request; `search` makes as many as it needs


@dataclass(frozen=True)
class VectorSet:
    """Binary codes with integer ids, and what turns vectors into such codes."""

    name: str
    codes: int  # how many it holds
    bits: int
    dimensions: int | None  # None if it takes ready-made codes


@dataclass(frozen=True)
class VectorsAdded(VectorSet):
    """A set after `add`."""

    added: int  # 0 for a file that was there already
    first_id: int | None  # of the first row, if they were numbered for you


@dataclass(frozen=True)
class VectorsRemoved(VectorSet):
    """A set after `remove`."""

    removed: int


@dataclass(frozen=True)
class Neighbours:
    """The codes nearest to one query, nearest first."""

    query: int  # its row, or the id that it was asked by
    ids: list[int]
    distances: list[int | float]  # in bits, unless they were re-ranked


@dataclass(frozen=True)
class VectorOptions:
    """How a set is searched."""

    top: int | None = None  # results a query: by default 10, or all within `radius`
    radius: int | None = None  # only codes that differ by at most this many bits
    rerank: bool = False  # reorder the best codes by the query's unquantised vector
    jobs: int | None = None  # threads for a folder; by default one a core

    def __post_init__(self) -> None:
        from seenit.hashing.vector_checks import checked_count

        if self.top is not None and checked_count(self.top, "top") > MAX_TOP:
            raise LimitError(f"`top` can be at most {MAX_TOP:,}, not {self.top:,}.")
        if self.radius is not None:
            checked_count(self.radius, "radius", 0)
            if self.rerank:
                raise InputError("Re-ranking does not go with a radius: choose one of them.")


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or {"Cc", "Cs"} & set(map(unicodedata.category, name)):
        raise InputError("The name of a set of vectors must be text, on one line and not blank.")
    if len(name) > MAX_NAME:
        raise LimitError(f"The name of a set of vectors can have at most {MAX_NAME} characters.")
    return name
