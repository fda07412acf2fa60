"""Typed cells, of a workbook or a DataFrame, as the text that a CSV file would hold."""

import datetime
import json
import math
from collections.abc import Sequence
from typing import Any

_EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits of a number


def column_texts(values: Sequence[Any], digits: int = 17) -> list[str]:
    """Spell a column. Floats keep `digits` digits, and dates get a time only if one of them has it."""
    moments = (each for each in values if isinstance(each, datetime.datetime))
    timed = any(each.time() != datetime.time() for each in moments)
    return [each if type(each) is str else _text(each, digits, timed) for each in values]


def _text(value: Any, digits: int, timed: bool) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        if abs(value) >= _EXACT_BELOW:
            return f"{value:.15e}"
        return str(int(value)) if value.is_integer() else repr(float(f"{value:.{digits}g}"))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ") if timed else value.date().isoformat()
    if isinstance(value, datetime.date):
        return value.isoformat() + " 00:00:00" * timed
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds()), 6), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}".rstrip("0").rstrip(".")
        return "-" * (value.total_seconds() < 0) + clock
    if hasattr(value, "tolist"):  # numpy's
        return _text(value.tolist(), digits, timed)
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=lambda each: _plain(each, digits))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _plain(value: Any, digits: int) -> Any:
    return value.tolist() if hasattr(value, "tolist") else _text(value, digits, True)
