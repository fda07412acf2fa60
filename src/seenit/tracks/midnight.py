"""Clock times without a date, which start again at midnight.

They may as well be times since a start, and rows may come in any order. So days are added only where the
order of the rows, or a track that ends just before midnight and goes on just after it, shows a crossing.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64, I64
from seenit.tracks.files import Rows

DAY_S = 86400.0
_NEAR = 1 / 24  # of a day: the longest pause over midnight that shows a crossing by itself
_ABSENT = 1 / 4  # of a day: the least that is then missing from the rest of it
_JITTER = 1 / 1440  # of a day: rows that are this little out of order are in order


def unwrapped(batches: Iterable[Rows], source: str) -> F64:
    """Return the (N,) times of all of a file's rows, in seconds from the start of its first day."""
    numbers, parts, turn_s = dict[str, int](), [], 0.0
    for rows in batches:
        objects = [numbers.setdefault(name, len(numbers)) for name in rows.objects]
        parts.append((rows.samples[:, 0].copy(), np.array(objects)))
        turn_s = turn_s or rows.turn_s
    times, owners = map(np.concatenate, zip(*parts, strict=True))
    if turn_s != DAY_S:  # 23:59 is read as minutes and seconds, and starts again like 59:59
        turn_s = next((end for end in (1440.0, 3600.0) if end - 60 <= times.max() < end), 0.0)
    if not turn_s or times.max() > turn_s:
        return times
    if (days := _days(times / turn_s, owners)) is None:
        raise InputError(
            f"{source} crosses midnight, but its days cannot be told apart: add a column 'date'."
        )
    return times + turn_s * days


def days_behind(spans: Sequence[tuple[float, float]]) -> list[int]:
    """Return 1 for each camera's (start, end) that starts after another's midnight."""
    late = [(start, end) for start, end in spans if start > DAY_S / 2]
    return [
        int(any(end < other and start + DAY_S < other_end + _NEAR * DAY_S for other, other_end in late))
        for start, end in spans
    ]


def _days(times: F64, owners: I64) -> I64 | None:
    """Return each row's day, from (N,) times in days, or None if a crossing cannot be placed."""
    spans = _spans(times, owners)
    if (days := _counted(times)) is not None and (spans.max() < 0.5 or _spans(days, owners).any()):
        return days
    order = np.argsort(owners, kind="stable")
    bounds = np.searchsorted(owners[order], np.arange(len(spans) + 1))
    long = (times[order[bounds[each] : bounds[each + 1]]] for each in np.flatnonzero(spans > 0.5))
    if not (
        _straddles(times, 0.5) or any(_straddles(own, _ABSENT) or _counted(own) is not None for own in long)
    ):
        return np.zeros(len(times), np.int64)
    known = np.unique(times)
    days = (times <= known[np.diff(known).argmax()]).astype(np.int64)  # it began after the longest pause
    torn = (_spans(days, owners) > 0) & (_spans(times + days, owners) > np.maximum(spans - _JITTER, 0.5))
    return None if torn.any() else days


def _counted(times: F64) -> I64 | None:
    """Count the midnights before each row, if there are any and the rows are otherwise in order."""
    steps = np.diff(times, prepend=times[0])
    turns = (steps < -0.5).astype(np.int64) - (steps > 1 - _JITTER)
    days = np.cumsum(turns)
    return days - days.min() if days[-1] > 0 and (steps + turns > -_JITTER).all() else None


def _straddles(times: F64, absent: float) -> bool:
    return bool(1 - np.ptp(times) < _NEAR and np.diff(np.sort(times)).max() > absent)


def _spans(values: np.ndarray, owners: I64) -> F64:
    lowest, highest = np.full((2, owners.max() + 1), [[np.inf], [-np.inf]])
    np.minimum.at(lowest, owners, values)
    np.maximum.at(highest, owners, values)
    return highest - lowest
