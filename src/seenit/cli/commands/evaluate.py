"""`seenit eval`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Filters, Json, LabelFrom, open_collection
from seenit.cli.commands import places
from seenit.errors import InputError

if TYPE_CHECKING:
    from seenit.evaluation.scores import Scores
    from seenit.records.forecasts import Forecast

_MOST_MISTAKES = 20
_HEADINGS = {
    "same-picture": "The same picture twice",
    "look-alike": "Look-alikes",
    "weak": "Hard to recognise",
    "few-views": "Too few views",
}

commands = Commands()


@commands.add("eval", "shop", "shop queries.csv", "shop phone-photos/ --label-from folder", "shop --scans")
def evaluate(
    db: Db,
    queries: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[QUERIES]...", help="CSV lists with `file` and `label` or `uid`, or folders."
        ),
    ] = None,
    scans: Annotated[
        bool, typer.Option("--scans", help="The queries are the photos in the scan log.")
    ] = False,
    reviewed: Annotated[
        bool,
        typer.Option("--reviewed", help="Of the scans, leave out those whose answer nobody has checked."),
    ] = False,
    label_from: LabelFrom = None,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many items mAP looks at.")] = 10,
    jobs: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Threads: by default one a core, but 1 with queries, as more blur the times.",
        ),
    ] = None,
    *,
    wanted: Filters,
    as_json: Json = False,
) -> None:
    """Say how a collection will do, or score it on photos whose right answers you know.

    Without queries, it names the things that are weak or will be confused, and what to do about each.
    A query without a label should match nothing. A column `also` may name items in its background.
    A collection that holds only places is scored by `seenit places eval`.
    """
    from seenit.evaluation import scores
    from seenit.evaluation.scans import evaluate_scans

    if queries and (scans or reviewed):
        raise InputError("Either name the queries, or give --scans.")
    if not (queries or scans or reviewed):
        if label_from:
            raise InputError("--label-from is for queries: name some, or leave it out.")
        with open_collection(db) as collection, output.progress("Trying") as advance:
            forecast = collection.forecast(**wanted, jobs=jobs, progress=advance)
        (output.print_json if as_json else _print_forecast)(forecast)
        return
    if any(wanted.values()):
        raise InputError("Queries are scored against the whole collection, so leave out the filters.")
    with open_collection(db) as collection:
        if queries and not len(collection) and collection.info().places:
            places.evaluate(db=db, queries=queries, as_json=as_json)
            return
        with output.progress("Searching") as advance:
            if queries:
                marks = scores.evaluate(
                    collection, queries, label_from=label_from, top=top, jobs=jobs or 1, progress=advance
                )
            else:
                marks = evaluate_scans(collection, reviewed=reviewed, top=top, progress=advance)
    if as_json:
        output.print_json(marks)
        return
    mistakes = [each for each in marks.judgements if each.grade not in ("right", "refused")]
    rows = [(each.query, each.grade.replace("_", " "), each.expected, each.found) for each in mistakes]
    if output.print_table(["query", "mistake", "expected", "found"], rows[:_MOST_MISTAKES]):
        output.say(
            f"and {len(rows) - _MOST_MISTAKES:,} more, which --json lists" * (len(rows) > _MOST_MISTAKES)
        )
    output.print_table(["", ""], _summary(marks, top))
    if marks.absent_labels:
        absent = output.count(len(marks.absent_labels), "label")
        output.note(
            f"No item has {absent}, such as {marks.absent_labels[0]!r}, so those queries count as unknowns."
        )
    elif queries and not marks.known:
        output.note("No query has a label, so all count as unknowns: give a column `label`, or --label-from.")


def _print_forecast(forecast: "Forecast") -> None:
    for kind, group in groupby(forecast.concerns, lambda concern: concern.kind):
        concerns = list(group)
        output.say((f"{_HEADINGS[kind]}: {len(concerns):,}", "bold"))
        for concern in concerns[:_MOST_MISTAKES]:
            output.say("  ", " and ".join(f"{each.name} (item {each.id})" for each in concern.subjects))
            output.say("    ", (concern.cause, "dim"))
            output.say("    ", concern.advice)
        if len(concerns) > _MOST_MISTAKES:
            output.say(f"  and {len(concerns) - _MOST_MISTAKES:,} more, which --json lists")
        output.say()
    output.say(forecast.summary)


def _summary(marks: "Scores", top: int) -> list[tuple[str, str]]:
    rows = []
    if marks.known:
        rows += [
            ("Right", f"{marks.right:,} of {marks.known:,} ({marks.right / marks.known:.1%})"),
            ("Not right", f"{marks.missed:,} missed, {marks.wrong:,} wrong, {marks.ambiguous:,} ambiguous"),
            ("Top-1", f"{marks.top_1:.1%}, counting unverified candidates"),
            (f"mAP@{top}", f"{marks.mean_average_precision:.3f}"),
        ]
    if marks.unknown:
        rows.append(("Unknowns", f"{marks.unknown - marks.false_hits:,} of {marks.unknown:,} refused"))
    if marks.unreadable:
        rows.append(("Unreadable", f"{marks.unreadable:,}"))
    return [*rows, ("Time", f"median {marks.median_ms:.1f} ms, 95% within {marks.p95_ms:.1f} ms")]
