"""How well a collection answers queries whose right answers are known."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np

from seenit.collection.base import BaseCollection
from seenit.collection.streaming import search_each
from seenit.errors import InputError
from seenit.media.entries import Entry, LabelFrom
from seenit.media.listing import Paths, Skipped, expand
from seenit.records.options import Filter, PageRequest, check_top
from seenit.records.results import Result

Grade = Literal["right", "ambiguous", "wrong", "missed", "refused", "false_hit", "unreadable"]


@dataclass(frozen=True)
class Judgement:
    """One query, marked."""

    query: str
    expected: str | None  # None for an unknown, whose right answer is no match
    grade: Grade
    found: str | None = None  # the label of the best hit, or why the query could not be read
    first: bool = False  # the best candidate, verified or not, has the expected label
    average_precision: float = 0.0
    ms: float = 0.0


@dataclass(frozen=True)
class Scores:
    """The marks of all queries, added up. Shares are of the known queries, and None if there are none."""

    known: int
    right: int  # a match, with the expected label first
    ambiguous: int  # the expected label is among rivals
    wrong: int
    missed: int
    unknown: int
    false_hits: int  # unknowns that got a hit
    unreadable: int
    absent_labels: tuple[str, ...]  # expected, but on no item, so their queries count as unknowns
    top_1: float | None
    mean_average_precision: float | None  # over the `top` best items
    median_ms: float
    p95_ms: float
    judgements: tuple[Judgement, ...]


def evaluate(
    collection: BaseCollection,
    queries: Paths,
    *,
    label_from: LabelFrom | None = None,
    top: int = 10,
    jobs: int | None = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Scores:
    """Search for each photo of one or more lists or folders, and mark the answer against its label or uid.

    A query with neither is an unknown. A list's `also` column names items that are really visible in
    the background, with "|" between them: finding those is never a mistake.
    """
    check_top(top)
    entries = list(expand(queries, label_from))
    n_items = cache(partial(count_labelled, collection))
    labels = {entry.label for entry in entries if isinstance(entry, Entry) and entry.label}
    search = partial(collection.search, top=top, unverified=True, unlogged=True)
    collection.warm()
    judgements = []
    for entry, result in zip(entries, search_each(search, entries, jobs), strict=True):
        if result.error or isinstance(entry, Skipped):
            judgements.append(Judgement(str(entry.path), None, "unreadable", result.error))
        else:
            judgements.append(_judged(collection, entry, result, min(top, n_items(entry.label))))
        if progress:
            progress(len(judgements), len(entries))
    return added_up(judgements, sorted(label for label in labels if not n_items(label)))


def _judged(collection: BaseCollection, query: Entry, result: Result, n_labelled: int) -> Judgement:
    """A query with a uid must find that very item, and not just one with its label."""
    if query.uid is None:
        return judge(query, result, n_labelled)
    items = collection.lookup(uids=[query.uid])
    hits = (
        replace(
            hit,
            label=query.uid if items and hit.id == items[0].id else hit.uid or hit.label or f"id:{hit.id}",
        )
        for hit in result.hits
    )
    return judge(replace(query, label=query.uid), replace(result, hits=tuple(hits)), len(items))


def count_labelled(collection: BaseCollection, label: str | None) -> int:
    return (collection.page(PageRequest(Filter.of({"label": label}), limit=1)).total or 0) if label else 0


def judge(query: Entry, result: Result, n_relevant: int) -> Judgement:
    """Mark one result. `n_relevant` items, of as many as were asked for, have the query's label."""
    expected = query.label if n_relevant else None
    background = _background(query) - {expected}
    hits = [hit for hit in result.hits if hit.label not in background]
    claimed = [hit.label for hit in hits if result and (hit.verified or result.verdict == "likely")]
    relevant = list({hit.id: expected is not None and hit.label == expected for hit in hits}.values())
    return Judgement(
        str(query.path),
        expected,
        _grade(expected, claimed, result.verdict == "ambiguous"),
        found=claimed[0] if claimed else None,
        first=any(relevant[:1]),
        average_precision=average_precision(relevant, n_relevant),
        ms=result.ms,
    )


def average_precision(relevant: Sequence[bool], n_relevant: int) -> float:
    """Score a ranking, given which of its places are right, out of `n_relevant` that could have been."""
    ranks = np.flatnonzero(relevant) + 1
    return float(np.sum(np.arange(1, len(ranks) + 1) / ranks) / max(1, n_relevant))


def _background(query: Entry) -> set[str | None]:
    cells = [value for key, value in query.metadata.items() if key.casefold() == "also"]
    return {label.strip() for cell in cells for label in cell.split("|")}


def _grade(expected: str | None, claimed: Sequence[str | None], rivals: bool) -> Grade:
    if expected is None:
        return "false_hit" if claimed else "refused"
    if not claimed:
        return "missed"
    if rivals and expected in claimed:
        return "ambiguous"
    return "right" if claimed[0] == expected else "wrong"


def added_up(judgements: Sequence[Judgement], absent_labels: Collection[str]) -> Scores:
    grades = Counter(each.grade for each in judgements)
    known = [each for each in judgements if each.expected is not None]
    if not (times := [each.ms for each in judgements if each.grade != "unreadable"]):
        raise InputError(judgements[0].found if judgements else "There are no queries to evaluate.")
    return Scores(
        known=len(known),
        right=grades["right"],
        ambiguous=grades["ambiguous"],
        wrong=grades["wrong"],
        missed=grades["missed"],
        unknown=grades["refused"] + grades["false_hit"],
        false_hits=grades["false_hit"],
        unreadable=grades["unreadable"],
        absent_labels=tuple(absent_labels),
        top_1=sum(each.first for each in known) / len(known) if known else None,
        mean_average_precision=sum(each.average_precision for each in known) / len(known) if known else None,
        median_ms=float(np.median(times)),
        p95_ms=float(np.percentile(times, 95)),
        judgements=tuple(judgements),
    )
