"""Three trials of a thing, each by ordinary searches with its thumbnails.

- Made-up photographs of it ask whether it has enough to be recognised by.
- Each of its pictures, with the thing hidden, asks what it would be taken for.
- Each of its pictures, with only that one hidden, is a real photo that the others should recognise.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from seenit.codes.query import Query
from seenit.forecast.stock import Stage
from seenit.jit.arrays import U8
from seenit.media.photos import Photo, read_photo
from seenit.records.options import SearchOptions
from seenit.records.results import Hit, StoredView
from seenit.search.engine import recognise
from seenit.training.photographs import Thing, photograph

PHOTOGRAPHS = 4  # of each thing. Each number has one pose and light, so that all things sit the same test
_BEYOND_DOUBT = 0.9  # a confidence in the last of them, whose pose is the hardest
_SEVERAL = 3  # pictures; two are often a front and a back
_OPTIONS = SearchOptions(quick=True)


@dataclass(frozen=True, eq=False)
class Mistake:
    """What a picture is taken for, or nearly."""

    view: StoredView
    hit: Hit
    confidence: float
    query_size: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Marks:
    """How a thing did."""

    view: StoredView  # the picture that did worst in made-up photographs
    named: int  # of those photographs
    sureness: float  # the mean confidence in them, which is 0 where it was missed or had a rival
    mistakes: list[Mistake]
    pictures: int
    strangers: int  # pictures that the others do not recognise


def try_thing(stage: Stage, pictures: Sequence[tuple[StoredView, bytes]]) -> Marks:
    """`pictures` are the thing's whole views, with their thumbnails."""
    model, own = stage.snapshot.model, stage.views_of_thing(pictures[0][0])
    is_own = set(own.tolist()).__contains__
    sureness = _in_photographs(stage, pictures, is_own)
    mistakes, strangers = [], 0
    for view, thumbnail in pictures:
        query = Query.in_colour(read_photo(thumbnail), model)
        with stage.without(own) as others:
            result = recognise(query, others, _OPTIONS)
        for hit in (*result.hits, *result.related)[:1]:
            mistakes.append(Mistake(view, hit, result.confidence, query.size))
        if len(pictures) >= _SEVERAL:
            with stage.without(stage.views_of_picture(view)) as rest:
                strangers += not any(is_own(hit.view) for hit in recognise(query, rest, _OPTIONS).hits)
    shares = [each[0] for each in sureness]
    return Marks(
        min(sureness)[2],
        PHOTOGRAPHS - shares.count(0),
        sum(shares) / len(shares),
        mistakes,
        len(pictures),
        strangers,
    )


def _in_photographs(
    stage: Stage, pictures: Sequence[tuple[StoredView, bytes]], is_own: Callable[[int | None], bool]
) -> list[tuple[float, int, StoredView]]:
    """Return the confidence in each made-up photograph, with its number and its picture.

    A thing's only picture that is beyond doubt in the hardest pose is spared the easier ones.
    """
    sureness = []
    for number in reversed(range(PHOTOGRAPHS)):
        view, thumbnail = pictures[number * len(pictures) // PHOTOGRAPHS]
        query = Query.in_colour(_photographed(thumbnail, number), stage.snapshot.model)
        result = recognise(query, stage.snapshot, _OPTIONS)
        right = result.verdict == "match" and all(is_own(hit.view) for hit in result.hits)
        sureness.append((result.confidence * right, number, view))
        if len(pictures) == 1 and sureness[0][0] >= _BEYOND_DOUBT:
            break
    return sureness


def _photographed(thumbnail: bytes, number: int) -> Photo:
    made = photograph(
        Thing(read_photo(thumbnail).rgb), _backdrops(), np.random.default_rng(number), whole=True
    )
    return read_photo(made.rgb)


@functools.cache
def _backdrops() -> list[U8]:
    """Return mottled pictures, which no item can match."""
    rng = np.random.default_rng(0)

    def mottled(cells: int) -> np.ndarray:
        noise = rng.integers(0, 256, (cells, cells, 3), np.uint8)
        return cv2.resize(noise, (640, 640), interpolation=cv2.INTER_CUBIC)

    return [np.mean([mottled(cells) for cells in (3, 12, 60)], 0).astype(np.uint8) for _ in range(3)]
