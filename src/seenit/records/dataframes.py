"""Results, items and other records as the rows of a DataFrame."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from seenit.errors import InputError
from seenit.records.forecasts import Concern, Forecast
from seenit.records.items import AddReport, Item
from seenit.records.merging import METADATA
from seenit.records.results import Hit, Result

Row = dict[str, Any]

_OF_A_RESULT = ("query", "verdict", "confidence", "error", "complete", "ms")
_OF_AN_ITEM = ("id", "uid", "label", "source", "position", "kind", "size", "pages", "rating", "rating_reason")
_LEFT_OUT = {"view", "region_view", "stamp"}  # these mean something only to seenit


def to_dataframe(records: Any, backend: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
    """Make a table of results, of items or a collection, of what `add` or `forecast` returned, and so on.

    A result has a row for each hit, or one row if it has none. `query_index` counts the results from 0, and
    `rank` their hits from 1. A position becomes `lat` and `lon`, and each key of the metadata a column such
    as `metadata.price`. `backend` names the library, which you install yourself.
    """
    import narwhals

    if backend not in ("pandas", "polars", "pyarrow"):
        raise InputError(f"`backend` is 'pandas', 'polars' or 'pyarrow', not {backend!r:.80}.")
    try:
        library = narwhals.Implementation.from_string(backend).to_native_namespace()
    except ImportError:
        raise InputError(f"A DataFrame of {backend} needs that package: pip install {backend}.") from None
    if isinstance(records, AddReport):
        records = records.outcomes
    elif isinstance(records, Forecast):
        records = records.concerns
    columns: dict[str, list[Any]] = {}
    for count, row in enumerate(_rows(records if isinstance(records, Iterable) else [records])):
        columns |= {name: [None] * count for name in row if name not in columns}
        for name, values in columns.items():
            values.append(row.get(name))
    uniform = {name: _of_one_type(values) for name, values in columns.items()}
    if backend == "pandas":  # which would make floats of ids, where some are missing
        uniform |= {
            name: library.array(values)
            for name, values in uniform.items()
            if None in values and _types_in(values) in ({int}, {bool})
        }
        return library.DataFrame(uniform)
    return narwhals.from_dict(uniform, backend=library).to_native()


def _rows(records: Iterable[Any]) -> Iterator[Row]:
    no_hit = dict.fromkeys(_flat(Hit(0, None, None)))
    for index, record in enumerate(records):
        if isinstance(record, Result):
            start = {"query_index": index} | {name: getattr(record, name) for name in _OF_A_RESULT}
            if record.error:  # it must not be counted as a photo that shows nothing
                start |= {"verdict": None, "confidence": None, "ms": None}
            hits = [{"rank": rank} | _flat(hit) for rank, hit in enumerate(record.hits, 1)]
            yield from (start | hit for hit in hits or [{"rank": None} | no_hit])
        elif isinstance(record, Item):
            yield _flat(record, [*_OF_AN_ITEM, "added", "digest", "metadata"], pictures=len(record.pictures))
        elif isinstance(record, Concern):
            yield _concern_row(record)
        elif dataclasses.is_dataclass(record):
            yield _flat(record)
        else:
            raise InputError(
                f"A DataFrame is made of results, items or other records, not of {record!r:.80}."
            )


def _concern_row(concern: Concern) -> Row:
    row: Row = {"kind": concern.kind}
    for prefix, subject in zip(("", "other_"), (*concern.subjects, None), strict=False):
        row |= {prefix + name: getattr(subject, name, None) for name in ("id", "name", "page")}
    return row | _flat(concern, ["severity", "cause", "advice", "differences"])


def _flat(record: Any, names: Iterable[str] = (), **more: Any) -> Row:
    names = names or (each.name for each in dataclasses.fields(record) if each.name not in _LEFT_OUT)
    row: Row = {}
    for name in names:
        value = getattr(record, name)
        if name == "position":
            row["lat"], row["lon"] = value or (None, None)
        elif name == "metadata":
            more |= {METADATA + key: each for key, each in value.items()}
        else:
            row[name] = _plain(value)
    return row | more


def _plain(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return dataclasses.asdict(value) if dataclasses.is_dataclass(type(value)) else value


def _of_one_type(values: list[Any]) -> list[Any]:
    """One key of the metadata may hold numbers for some items and text for others. Then all is text."""
    if len(types := _types_in(values)) < 2:
        return values
    if types == {int, float}:
        return [None if each is None else float(each) for each in values]
    return [None if each is None else str(each) for each in values]


def _types_in(values: list[Any]) -> set[type]:
    return {type(each) for each in values if each is not None}
