"""Finding a table's header below its title, and its columns under any of their names."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence

from seenit.errors import InputError
from seenit.media.numbers import readings

Columns = Mapping[str, Sequence[str]]  # the name of each column that is looked for -> its other names
Split = tuple[int, str, list[str]]  # a line's number, a separator or else "", and the cells that it gives


class HeaderError(InputError):
    """The table is not of the kind that was looked for."""


def find_header(
    name: str, splits: Sequence[Split], columns: Columns, required: Sequence[str], headerless: Sequence[str]
) -> Split:
    """Return the number of lines before the data, the separator and the headings."""
    if not splits:
        raise HeaderError(f"{name} is empty.")
    best = max(splits, key=lambda split: (len(recognised(split[2], columns)), -split[0], len(split[2])))
    found = recognised(best[2], columns)
    if not (missing := [column for column in required if column not in found]) and (found or not columns):
        return best
    if headerless and not found and (first := _first_numbers(splits, len(headerless))):
        number, separator, cells = first
        return number - 1, separator, [*headerless, *[""] * (len(cells) - len(headerless))]
    wanted = " and ".join(map(repr, missing)) or f"such as {' or '.join(map(repr, list(columns)[:3]))}"
    between = ", between commas, semicolons or tabs" * bool(best[1])
    written = (best[1] or ", ").join(filter(None, best[2]))
    raise HeaderError(f"{name} needs a header with a column {wanted}{between}, but has {written[:80]!r}.")


def _first_numbers(splits: Sequence[Split], width: int) -> Split | None:
    """Return the first row that is mostly numbers, unless what is above it could be an unknown header."""
    wide = [split for split in splits if sum(map(bool, split[2])) > width // 2 and len(split[2]) >= width]
    for row in wide:
        if 2 * sum(bool(cell and readings(cell)) for cell in row[2]) > sum(map(bool, row[2])):
            headed = any(above[0] < row[0] and above[1] == row[1] for above in wide)
            return None if headed else row
    return None


def recognised(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """Find each column, under its own name if possible."""
    keys = [heading_key(heading) for heading in header]
    found = {}
    for column, other_names in columns.items():
        if (key := next((key for key in _keys_of(column, *other_names) if key in keys), None)) is not None:
            found[column] = keys.index(key)
    return found


@functools.lru_cache(256)
def _keys_of(*names: str) -> tuple[str, ...]:
    """Hundreds of lines are tried as the header, each against every name."""
    return tuple(map(heading_key, names))


def heading_key(heading: str) -> str:
    """Make "Latitude (°)" and "latitude" the same."""
    return re.sub(
        r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", unicodedata.normalize("NFKC", heading[:80]).casefold()
    )
