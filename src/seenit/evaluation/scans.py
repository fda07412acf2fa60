"""Scoring a collection on what its visitors scanned."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from seenit.collection.base import BaseCollection
from seenit.errors import InputError, NotFoundError
from seenit.evaluation.scores import Judgement, Scores, added_up, count_labelled, judge
from seenit.media.listing import Entry
from seenit.records.items import Item
from seenit.records.options import check_flags, check_top
from seenit.records.results import Hit
from seenit.scans.records import Scan


def evaluate_scans(
    collection: BaseCollection,
    *,
    reviewed: bool = False,
    top: int = 10,
    progress: Callable[[int, int], None] | None = None,
) -> Scores:
    """Search again for the photos and packets in the scan log, and mark the answers.

    A scan that was assigned should give its item, and one dismissed as unknown nothing. One that was answered
    should give that answer again, unless only the `reviewed` are wanted. A photo that was learned is left
    out, as it would find itself.
    """
    check_top(top)
    check_flags(reviewed=reviewed)
    states = {"assigned", "unknown"} if reviewed else {"assigned", "unknown", "answered"}
    scans = [scan for scan in collection.scans if scan.kept and scan.state in states and not scan.learned]
    if not scans:
        raise InputError("The scan log has no photo with a known answer: keep its photos, and review some.")
    ids = {each for scan in scans for each in _shown(scan)}
    items = {item.id: item for item in collection.lookup(ids=sorted(ids))}
    collection.warm()
    judgements: list[Judgement] = []
    for scan in reversed(scans):
        judgements.append(
            _judged(collection, scan, [items[each] for each in _shown(scan) if each in items], top)
        )
        if progress:
            progress(len(judgements), len(scans))
    return added_up(judgements, ())


def _shown(scan: Scan) -> tuple[int, ...]:
    """Return the items that are known to be in a scan. Once they have been removed, it is an unknown."""
    return scan.items if scan.state == "answered" else (scan.item,) if scan.item else ()


def _thing(named: Item | Hit) -> str:
    return named.label or f"id:{named.id}"


def _judged(collection: BaseCollection, scan: Scan, shown: list[Item], top: int) -> Judgement:
    name = f"scan {scan.id}"
    search = collection.search if scan.kind == "photo" else collection.search_packet
    try:
        result = search(collection.scans.content(scan), top=top, unverified=True, unlogged=True)
    except (InputError, NotFoundError) as error:  # it has expired meanwhile
        return Judgement(name, None, "unreadable", str(error))
    result = replace(result, hits=tuple(replace(hit, label=_thing(hit)) for hit in result.hits))
    if not shown:
        return judge(Entry(Path(name)), result, 0)
    query = Entry(Path(name), _thing(shown[0]), metadata={"also": "|".join(map(_thing, shown[1:]))})
    return judge(query, result, min(top, count_labelled(collection, shown[0].label) or 1))
