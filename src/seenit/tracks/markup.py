"""Tracks in XML: GPX, and the CVML of the CAVIAR project."""

import itertools
import math
import unicodedata
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from seenit.errors import InputError
from seenit.tracks.files import Rows, TrackFile, timestamp
from seenit.tracks.records import MAX_MAGNITUDE

_BATCH_ROWS = 4096
_Sample = tuple[str, float, float, float]  # the object, its clock, x and y


def read_markup(file: TrackFile) -> Iterator[Rows]:
    first = next(_elements(file, {"frame", "trkpt", "rtept"}), None)
    if first is None:
        raise InputError(f"{file.source} is XML, but has no GPX track or route and no CVML frame.")
    if gpx := _tag(first[-1]) != "frame":
        timed = any(path[-1].findtext("{*}time") for path in _elements(file, {"trkpt"}))
        samples, clock = _gpx_samples(file, timed), "seconds" if timed else "order"
    else:
        samples, clock = _cvml_samples(file), "frames"
    while batch := list(itertools.islice(samples, _BATCH_ROWS)):
        objects, *columns = zip(*batch, strict=True)
        yield Rows(objects, None, np.column_stack(columns), clock, geographic=gpx, independent=gpx)


def _cvml_samples(file: TrackFile) -> Iterator[_Sample]:
    for *_, frame in _elements(file, {"frame"}):
        number = _number(file, frame, "number")
        for entry in frame.iterfind("objectlist/object"):
            if (box := entry.find("box")) is not None:
                x, y, height = (_number(file, box, name) for name in ("xc", "yc", "h"))
                yield entry.get("id", "0"), number, x, y + height / 2


def _gpx_samples(file: TrackFile, timed: bool) -> Iterator[_Sample]:
    """Yield each track as an object. Where any have times, points without one, and routes, are left out."""
    current, name, names = None, "", set[str]()
    for order, path in enumerate(_elements(file, {"trkpt"} if timed else {"trkpt", "rtept"})):
        journey, point = path[:2][-1], path[-1]
        if journey is not current:
            name = unicodedata.normalize("NFKC", journey.findtext("{*}name") or "").strip()
            current, name = journey, name or str(len(names) + 1)
            while name in names:
                name += f" {len(names) + 1}"
            names.add(name)
        clock = float(order)
        if timed:
            if not (text := point.findtext("{*}time")):
                continue
            if math.isnan(clock := timestamp(text)):
                raise InputError(f"{file.source} has the time {text[:40]!r}, which is not ISO 8601.")
        yield name, clock, _number(file, point, "lon", 180), _number(file, point, "lat", 90)


def _elements(file: TrackFile, tags: set[str]) -> Iterator[list[Element]]:
    """Yield the path from the root to each complete element with one of these tags, then let it go."""
    path: list[Element] = []
    with file.open() as stream:
        try:
            for event, element in ElementTree.iterparse(stream, ("start", "end")):
                if event == "start":
                    path.append(element)
                    continue
                if wanted := _tag(element) in tags:
                    yield path.copy()
                path.pop()
                if path and (wanted or len(path) == 1):
                    path[-1].remove(element)
        except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two: its encoding
            raise InputError(f"{file.source} is not well-formed XML: {error}.") from None


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _number(file: TrackFile, element: Element, name: str, limit: float = MAX_MAGNITUDE / 2) -> float:
    text = element.get(name, "")
    try:
        if abs(number := float(text)) <= limit:
            return number
    except ValueError:
        pass
    raise InputError(
        f"{file.source} has a <{_tag(element)}> whose {name} is {text[:40]!r}, which it cannot be."
    )
