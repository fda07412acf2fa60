"""Numbers as spreadsheets write them: 1,234.5 in some countries and 1.234,5 in others."""

import math
import re
import unicodedata
from collections.abc import Iterable

_MISSING = {"", "-", "n/a", "na", "nan", "null", "none", "#n/a"}
_SPELLINGS = {  # by decimal mark
    mark: re.compile(
        rf"[+-]?([1-9]\d{{0,2}}([{groups}]\d{{3}})+|\d+|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, groups in [(".", ", '’"), (",", ". '’")]
}


def readings(cell: str) -> dict[str, float]:
    """Return what a cell means under each decimal mark that it is valid for. A missing value is NaN."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").strip().removesuffix("°").lower()
    if text in _MISSING:
        return {".": math.nan}
    return {
        mark: float(re.sub(rf"[^\de+\-{mark}]", "", text).replace(mark, "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the decimal marks that these cells prove: 1,5 proves the comma, and 1,500 nothing."""
    marked = (readings(cell) for cell in cells if "," in cell or "." in cell)
    return {mark for meanings in marked if len(meanings) == 1 for mark in meanings}
