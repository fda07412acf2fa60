"""The steps: each thing sits its trials, and then the concerns are put in order."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from typing import get_args

from seenit.errors import CollectionError
from seenit.forecast.concerns import concerns_of
from seenit.forecast.stock import Stage, keyframes_in, things_in
from seenit.forecast.trials import try_thing
from seenit.records.forecasts import Concern, ConcernKind, Forecast
from seenit.records.results import StoredView
from seenit.records.steps import Steps
from seenit.store.snapshots import StoredSnapshot
from seenit.system.threads import usable_cores

_TURN = 4  # things for which one snapshot is held
_MOST_PICTURES = 24  # of a thing that are tried


def forecast(
    open_snapshot: Callable[[], AbstractContextManager[StoredSnapshot]], jobs: int | None = None
) -> Iterator[Steps | Forecast]:
    """Yield progress about once a second, and last the forecast. Closing the iterator ends the work."""
    with open_snapshot() as snapshot:
        things, keyframes = things_in(snapshot), keyframes_in(snapshot)

    def take_turn(start: int) -> list[Concern]:
        with open_snapshot() as snapshot:
            stage, found = Stage(snapshot, keyframes), list[Concern]()
            for views in things[start : start + _TURN]:
                if pictures := _pictures(snapshot, views):
                    found += concerns_of(try_thing(stage, pictures), snapshot)
            return found

    concerns, threads = list[Concern](), jobs or usable_cores()
    yield Steps(0, len(things))
    with ThreadPoolExecutor(threads, "seenit-forecast") as pool:
        for start in range(0, len(things), threads * _TURN):
            end = min(start + threads * _TURN, len(things))
            concerns += (each for found in pool.map(take_turn, range(start, end, _TURN)) for each in found)
            yield Steps(end, len(things))
    yield _added_up(concerns, things)


def _pictures(snapshot: StoredSnapshot, view_ids: Sequence[int]) -> list[tuple[StoredView, bytes]]:
    """Leave out a view that has been removed meanwhile, or is damaged, which `check` reports."""
    pictures = []
    for view_id in view_ids[:: math.ceil(len(view_ids) / _MOST_PICTURES)]:
        with suppress(CollectionError):
            if thumbnail := snapshot.thumbnail(view_id):
                pictures.append((snapshot.references([view_id])[0].view, thumbnail))
    return pictures


def _added_up(concerns: Sequence[Concern], things: Sequence[Sequence[int]]) -> Forecast:
    """Two things that each find the other are one concern."""
    thing_of = {view: number for number, views in enumerate(things) for view in views}
    kinds, distinct = get_args(ConcernKind), dict[frozenset[int], Concern]()
    for concern in sorted(concerns, key=lambda each: (kinds.index(each.kind), -each.severity)):
        distinct.setdefault(frozenset(thing_of.get(each.view, -1) for each in concern.subjects), concern)
    flagged = len(frozenset().union(*distinct) - {-1})
    return Forecast(len(things), flagged, tuple(distinct.values()), _summary(len(things), flagged))


def _summary(things: int, flagged: int) -> str:
    if not things:
        return "There are no photos or documents to try."
    tried = "1 thing" if things == 1 else f"{things:,} things"
    found = (
        f"Of {tried}, {flagged:,} may be missed or confused."
        if flagged
        else f"Of {tried}, none stands out as weak or easily confused."
    )
    return f"{found} The others can still be missed in photos that are much unlike their stored pictures."
