"""Locating many pictures in turn, and how well that goes when the right answers are known."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from seenit.errors import InputError
from seenit.media.dataframes import is_dataframe
from seenit.media.listing import Entry, Paths, Skipped, expand, is_video, paths_in
from seenit.places.base import BasePlaces
from seenit.places.records import Location, Place

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource

Answer = tuple[Entry | Skipped, Location | InputError]


def locate_all(
    locate: Callable[["PhotoSource"], Location], queries: Iterable[Entry | Skipped]
) -> Iterator[Answer]:
    """Yield an answer for each photo and each frame of each video, or the reason why it has none."""
    for query in queries:
        try:
            if isinstance(query, Skipped):
                raise InputError(query.cause)
            if not is_video(query.path):
                yield query, locate(query.path)
                continue
            from seenit.media.video import Video

            with Video(query.path) as video:
                for number, frame in enumerate(video.frames()):
                    location = locate(frame.photo().rgb)
                    yield query, replace(location, query=str(query.path), frame=number, time_s=frame.time_s)
                if video.damage:
                    raise InputError(video.damage)
        except InputError as error:
            yield query, error


@dataclass(frozen=True)
class Confusion:
    """How often one place was answered as another. None stands for "unknown"."""

    expected: str | None
    answered: str | None
    count: int


@dataclass(frozen=True)
class PlaceScores:
    """The marks of all queries, added up."""

    known: int  # queries of learned places
    best: int  # of those, whose likeliest place was right, even if it was answered as unknown
    placed: int  # whose answer was right
    unknown: int  # queries without a label, or with one that was never learned
    refused: int  # of those, answered as unknown
    unreadable: tuple[str, ...]
    median_ms: float
    confusion: tuple[Confusion, ...]  # the cells of the matrix that are not 0, in the order of the places


def evaluate_places(
    places: BasePlaces,
    queries: Paths,
    *,
    sequence: bool = False,
    group: int = 1,
    within: int = 0,
    progress: Callable[[int, int | None], None] | None = None,
    **options: Any,
) -> PlaceScores:
    """Locate the pictures of some lists or folders, and mark each answer against its label.

    Folders are named by place. `group` pictures with one label make one query, and on a
    route an answer up to `within` places from the label is right. `options` are those of `locate`.
    """
    if sequence and group > 1:
        raise InputError("A sequence takes one frame at a time, not a group.")
    places.warm()
    if is_dataframe(queries):
        entries = list(expand(queries))
    else:
        paths = paths_in(queries)
        entries = [each for path in paths for each in expand(path, "folder" if path.is_dir() else None)]
    if group > 1:
        answers = _locate_groups(partial(places.locate_group, **options), entries, group)
    else:
        answers = locate_all(
            places.follow(**options) if sequence else partial(places.locate, **options), entries
        )
    marked, unreadable = [], []
    for query, location in answers:
        if isinstance(query, Skipped) or isinstance(location, InputError):
            unreadable.append(str(location))
        else:
            marked.append((query.label, location))
        if progress:
            progress(len(marked) * group + len(unreadable), len(entries))
    if not marked:
        raise InputError(unreadable[0] if unreadable else "There are no queries to evaluate.")
    return mark(marked, places.list(), within, unreadable)


def _locate_groups(
    locate: Callable[[list[Any]], Location], queries: Sequence[Entry | Skipped], size: int
) -> Iterator[Answer]:
    yield from ((query, InputError(query.cause)) for query in queries if isinstance(query, Skipped))
    entries = sorted(
        (query for query in queries if isinstance(query, Entry)), key=lambda each: each.label or ""
    )
    for _, run in itertools.groupby(entries, lambda each: each.label):
        while group := list(itertools.islice(run, size)):
            try:
                yield group[0], locate([entry.path for entry in group])
            except InputError as error:
                yield group[0], error


def mark(
    answers: Sequence[tuple[str | None, Location]],
    places: Sequence[Place],
    within: int = 0,
    unreadable: Sequence[str] = (),
) -> PlaceScores:
    """Add up answers, each with its label. One that is right to `within` places counts as exact."""
    order: dict[str | None, int] = {place.name: number for number, place in enumerate(places)}

    def right(expected: str, found: str | None) -> bool:
        if found not in order:
            return False
        route = places[order[expected]].route
        on_route = route is not None and route == places[order[found]].route
        return abs(order[expected] - order[found]) <= within * on_route

    known = [(label, location) for label, location in answers if label is not None and label in order]
    strangers = [location for label, location in answers if label not in order]
    cells = Counter[tuple[str | None, str | None]]((None, location.place) for location in strangers)
    cells.update((label, label if right(label, each.place) else each.place) for label, each in known)
    ordered = sorted(cells, key=lambda cell: [order.get(name, len(order)) for name in cell])
    return PlaceScores(
        known=len(known),
        best=sum(right(label, location.best) for label, location in known),
        placed=sum(right(label, location.place) for label, location in known),
        unknown=len(strangers),
        refused=cells[None, None],
        unreadable=tuple(unreadable),
        median_ms=float(np.median([location.ms for _, location in answers])),
        confusion=tuple(Confusion(*cell, cells[cell]) for cell in ordered),
    )
