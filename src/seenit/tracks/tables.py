"""Tracks in tables: CSV with a header, and MOTChallenge files, which have none."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import PureWindowsPath

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F64
from seenit.media.tables import RowBatch, Table, open_table
from seenit.tracks.files import Rows, TrackFile, timestamp
from seenit.tracks.midnight import DAY_S
from seenit.tracks.records import MAX_MAGNITUDE

_OBJECTS = [
    "track",
    "tracker",
    "object",
    "obj",
    "target",
    "person",
    "pedestrian",
    "vehicle",
    "player",
    "agent",
]


def _coordinates(axis: str, start: str, end: str, size: str) -> dict[str, list[str]]:
    centres = [
        form.format(axis, word)
        for form in ("{} {}", "{1} {0}")
        for word in ("c", "center", "centre", "centroid")
    ]
    return {
        axis: [
            form.format(axis) for form in ("pos {}", "{} pos", "position {}", "{} position", "{} px", "{} m")
        ],
        f"{axis}c": centres,
        start: [f"bb {start}", f"bbox {start}", f"bbox {axis}", f"{axis}1", f"{axis} min", f"{axis}tl"],
        end: [f"bb {end}", f"bbox {end}", f"{axis}2", f"{axis} max", f"{axis}br"],
        size: [size[0], f"bb {size}", f"bbox {size}", f"bbox {size[0]}"],
    }


_COLUMNS = {
    "track id": [*(f"{name} id" for name in _OBJECTS), "trajectory id", "trip id", "id", *_OBJECTS],
    "camera": ["cam", "camera id", "cam id", "camera name", "view"],
    "time": ["t", "time s", "seconds", "sec", "timestamp", "date time", "time ms", "timestamp ms", "t ms"],
    "date": [],
    "frame": ["frame id", "frame number", "frame no", "frame num", "frame index", "frame idx"],
    "mot frame": [],  # counted from 1
    "lat": ["latitude"],
    "lon": ["longitude", "lng", "long"],
    **_coordinates("x", "left", "right", "width"),
    **_coordinates("y", "top", "bottom", "height"),
}
_MOT = ["mot frame", "id", "left", "top", "width", "height"]
_UNITS_S = {
    "ms": 1e-3,
    "milliseconds": 1e-3,
    "us": 1e-6,
    "µs": 1e-6,
    "ns": 1e-9,
    "min": 60.0,
    "minutes": 60.0,
    "days": 86400.0,
}
_SECONDS = ("s", "sec", "seconds")
_SERIAL_DAYS = 32874, 54789  # 1990 to 2050, as spreadsheets count days
_DAY_FIRST = re.compile(r"^(\d\d?)\.(\d\d?)\.(\d{4})")  # with slashes, the month might come first
_YEAR_FIRST = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)")
_CLOCK = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):(\d\d(?:[.,]\d+)?)(?:\s*([ap])\.?m\.?)?", re.IGNORECASE)


def read_table(file: TrackFile) -> Iterator[Rows]:
    with open_table(file.content, _COLUMNS, headerless=_MOT, name=file.source) as table:
        clock, n_rows = _clock_of(table), 0
        geographic = {"lat", "lon"} <= table.columns.keys() and not {"x", "left", "xc"} & table.columns.keys()
        spellings: dict[str, str] = {}
        for batch in table:
            if geographic:
                x, y = batch.numbers("lon", True, 180.0), batch.numbers("lat", True, 90.0)
            else:
                x = _foot(batch, "x", "left", "right", "width", 0.5)
                y = _foot(batch, "y", "top", "bottom", "height", 1.0)
            times = np.arange(n_rows, n_rows + len(batch)) if clock == "order" else _times(batch)
            n_rows += len(batch)
            cameras = _cameras(batch, spellings) if spellings or any(batch.texts("camera")) else None
            objects = _names(batch, "track id") if "track id" in table.columns else ["1"] * len(batch)
            if "mot frame" in table.columns:
                x[_ignored_in_mot(batch, objects)] = np.nan
            yield Rows(
                objects, cameras, np.column_stack([times, x, y]), clock, geographic, turn_s=_turn_s(batch)
            )


def _turn_s(batch: RowBatch) -> float:
    clock = "time" in batch.table.columns and _CLOCK.fullmatch(batch.texts("time")[0])
    if not clock or batch.texts("date")[0]:
        return 0.0
    return DAY_S if clock[1] or clock[4] else DAY_S / 24


def _clock_of(table: Table) -> str:
    if "time" in table.columns:
        return "seconds"
    if {"frame", "mot frame"} & table.columns.keys():
        return "frames"
    if table.others or "date" in table.columns:  # the time may be there, under a heading that we do not know
        raise _lacks(table, "'time' or 'frame' (or, for a path without times, only 'id', 'x' and 'y')")
    return "order"


def _lacks(table: Table, wanted: str) -> InputError:
    return InputError(f"{table.name} needs a column {wanted}, but has {', '.join(table.header)[:200]!r}.")


def _foot(batch: RowBatch, axis: str, start: str, end: str, size: str, share: float) -> F64:
    """Return one coordinate of a point, or of the middle of a box's lower edge. Empty cells give NaN."""
    columns = batch.table.columns

    def numbers(column: str) -> F64:
        return batch.numbers(column, optional=True, limit=MAX_MAGNITUDE / 2)

    boxed = {"width", "height"} <= columns.keys()
    if start in columns and end in columns:
        return (1 - share) * numbers(start) + share * numbers(end)
    for column, at in ((start, 0.0), (f"{axis}c", 0.5), (axis, 0.0)):
        if column in columns and (boxed or column != start):
            return numbers(column) + (share - at) * numbers(size) if boxed else numbers(column)
    raise _lacks(batch.table, f"{axis!r} (or a box, or 'lat' and 'lon')")


def _times(batch: RowBatch) -> F64:
    table = batch.table
    if "time" not in table.columns:
        column = "frame" if "frame" in table.columns else "mot frame"
        return batch.numbers(column, limit=MAX_MAGNITUDE) - (column == "mot frame")
    if ":" in batch.texts("time")[0]:
        cells = zip(batch.texts("date"), batch.texts("time"), batch.lines, strict=True)
        return np.array([_seconds(table, *cell) for cell in cells])
    unit = re.split(r"[\W_]+", table.header[table.columns["time"]].lower().strip(" )]"))[-1]
    times = batch.numbers("time") * _UNITS_S.get(unit, 1.0)
    if unit not in (*_UNITS_S, *_SECONDS) and _could_be_days(times):
        raise table.error(
            batch.lines[0],
            f"the time {times[0]:.12g} could be a spreadsheet's date: "
            "head its column 'time (days)' or 'time (s)'",
        )
    if np.abs(times).max() > 1e19:
        raise table.error(batch.lines[int(np.abs(times).argmax())], "the time is too large to be one")
    while np.abs(times).max() >= MAX_MAGNITUDE:  # too late for seconds since 1970, so thousandths of them
        times /= 1000
    return times


def _could_be_days(times: F64) -> bool:
    """Tell whether times lie among spreadsheets' dates, and mostly follow too closely to be seconds."""
    steps = np.abs(np.diff(times))
    dated = _SERIAL_DAYS[0] < times.min() and times.max() < _SERIAL_DAYS[1]
    return bool(dated and steps.any() and np.median(steps[steps > 0]) < 1 / 200)


def _seconds(table: Table, date: str, time: str, line: int) -> float:
    day, _, rest = f"{date} {time}".strip().partition(" ")
    if clock := _CLOCK.fullmatch(rest.strip()):
        seconds = _midnight(day) + _on_clock(clock, of_day=True)
    elif clock := _CLOCK.fullmatch(time):
        seconds = _on_clock(clock, of_day=bool(clock[4])) if not date else math.nan
    else:
        seconds = timestamp(time.removesuffix("UTC"))
    if math.isnan(seconds):
        written = f"{date} {time}".strip()[:40]
        raise table.error(line, f"time must be seconds, 0:01:05.2 or 2024-05-31 14:01:05, not {written!r}")
    return seconds


def _on_clock(clock: re.Match[str], of_day: bool) -> float:
    """Return a clock's seconds. 14:01 is hours and minutes in a time `of_day`, else minutes and seconds."""
    parts = [float(part.replace(",", ".")) for part in clock.group(1, 2, 3) if part]
    hours, minutes, seconds = [*parts, 0][:3] if of_day else [0, *parts][-3:]
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4].lower() == "p")
    return 3600 * hours + 60 * minutes + seconds


@functools.lru_cache(maxsize=64)
def _midnight(date: str) -> float:
    if parts := _YEAR_FIRST.fullmatch(_DAY_FIRST.sub(r"\3-\2-\1", date)):
        date = f"{parts[1]}-{parts[2]:0>2}-{parts[3]:0>2}"
    return timestamp(date)


def _names(batch: RowBatch, column: str) -> list[str]:
    """Return ids as text. Spreadsheets and numpy write 7 as 7.0, which is still 7."""
    texts = batch.texts(column)
    names = {text: unicodedata.normalize("NFKC", text) for text in set(texts)}
    if "" in names:
        heading = batch.table.header[batch.table.columns[column]]
        raise batch.table.error(batch.lines[texts.index("")], f"{heading} is empty")
    for text in names:
        if (
            re.fullmatch(r"-?\d{1,15}([.,]0+|\.\d+e\+\d\d)", text)
            and (number := float(text.replace(",", "."))) % 1 == 0
        ):
            names[text] = str(int(number))
    return [names[text] for text in texts]


def _cameras(batch: RowBatch, spellings: dict[str, str]) -> list[str]:
    """Return the cameras' names. "Door" beside "door." is a slip, which would split tracks in two."""
    cameras = _names(batch, "camera")
    for name in dict.fromkeys(cameras):
        if (first := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            line = batch.lines[cameras.index(name)]
            raise batch.table.error(line, f"the camera {name!r} is also written {first!r}; choose one")
    return cameras


def _ignored_in_mot(batch: RowBatch, objects: list[str]) -> list[int]:
    """Return the rows of ground truth whose seventh cell says to leave them out."""
    table = batch.table
    if "-1" in objects:
        raise table.error(
            batch.lines[objects.index("-1")], "the id -1 marks a detection; run a tracker first"
        )
    if len(table.header) == 9 or (len(table.header) > 6 and PureWindowsPath(table.name).stem == "gt"):
        return [row for row, flag in enumerate(batch.texts(6)) if flag == "0"]
    return []
