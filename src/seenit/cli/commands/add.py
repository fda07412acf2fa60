"""`seenit add`."""

import dataclasses
import time
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import (
    Cluster,
    Commands,
    Db,
    Jobs,
    Json,
    LabelFrom,
    ModelPath,
    open_collection,
    pairs,
)
from seenit.cli.roots import Root
from seenit.errors import InputError
from seenit.media.crops import typed_outline
from seenit.media.files import check_named_as_text, check_replaceable
from seenit.media.virtual import AnyPath
from seenit.records.items import AddReport, Outcome, Progress
from seenit.records.options import numbers

_WEAK_RATING = 0.4
_MOST_NOTES = 10  # of each kind; --report has them all

commands = Commands()


@commands.add(
    "add",
    "shop covers/ --label-from name",
    "shop catalogue.csv --report report.csv",
    "museum works/ --uid-from folder",
    "shop on-desk.jpg --uid LP-731 --box 210,80,640,900",
    "shop covers/ --prune",
    "shop stock.xlsx --root covers.zip",
    "shop s3://bucket/covers",
    "archive footage/",
)
def add(
    db: Db,
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH",
            help="Files, folders, zip or tar archives, lists (CSV, .xlsx, .ods, Parquet) or URLs.",
        ),
    ],
    label_from: LabelFrom = None,
    label: Annotated[str | None, typer.Option(metavar="TEXT", help="One label for them all.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Metadata for them all.")
    ] = None,
    position: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="One position for them all.")
    ] = None,
    uid: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="Your own name for the one item that they are all pictures of."),
    ] = None,
    uid_from: Annotated[
        str | None,
        typer.Option(
            metavar="name|folder|COLUMN",
            help="Where each file's uid comes from. Files with one uid are one item.",
        ),
    ] = None,
    item: Annotated[
        int | None, typer.Option(metavar="ID", help="Add them to this item, as more pictures.")
    ] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="Learn only this part, in pixels.")
    ] = None,
    outline: Annotated[
        str | None, typer.Option(metavar='"X,Y X,Y X,Y..."', help="Learn only what lies inside these points.")
    ] = None,
    detail: Annotated[
        int | None,
        typer.Option(metavar="PX", help="Parts of a large picture as small as this must be found."),
    ] = None,
    root: Root = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove pictures whose files have left these folders.")
    ] = False,
    moved: Annotated[
        bool,
        typer.Option(
            "--moved", help="Also follow files from another machine, or a disk that is not mounted."
        ),
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Undo edits that differ from the files, lists and options.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Save each file's outcome, rating, duplicate or look-alike."),
    ] = None,
    model: ModelPath = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Add photos and videos to a collection, creating it if needed.

    Run it again at any time: it skips what is done, replaces changed files and follows moved ones.
    It applies only what has changed in a list or an option since the last time, so your edits stay.
    """
    from seenit.media.given import located_root
    from seenit.media.listing import paths_in

    header = [field.name for field in dataclasses.fields(Outcome)]
    if report:
        check_named_as_text(report)
        check_replaceable(report, ",".join(header[:5]).encode())
    sources, folder = paths_in(paths), located_root(root)  # once, since an archive may have to be fetched
    if not prune:
        _check_something_is_named(sources, folder)
    shared = {
        "label": label,
        "metadata": dict(pairs(metadata, "--set")),
        "position": numbers(position, "--position", "LAT,LON"),
        "uid": uid,
        "uid_from": uid_from,
        "item": item,
        "box": numbers(box, "--box", "X,Y,W,H"),
        "outline": typed_outline(outline),
        "detail": detail,
    }
    started = time.perf_counter()
    with open_collection(db, create=True, model=model, cluster=cluster) as collection:
        with output.progress("Adding") as advance:
            show = partial(_show, advance=advance, as_json=as_json)
            done = collection.add(
                sources,
                root=folder,
                label_from=label_from,
                prune=prune,
                moved=moved,
                overwrite=overwrite,
                jobs=jobs,
                progress=show,
                **shared,
            )
        holding = f"{db} holds {output.count(len(collection), 'item')}"
    if not as_json:
        _summarise(done, holding, time.perf_counter() - started)
        _note_missing_labels(done, sources)
    if report:
        from seenit.media.tables import write_table

        write_table(report, header, map(_row, done.outcomes))
    if len(done.skipped) == len(done.outcomes) and not prune:
        raise InputError("Nothing was added: no photo or video that seenit reads was found.")


def _row(outcome: Outcome) -> list[object]:
    return ["|".join(each) if isinstance(each, tuple) else each for each in dataclasses.astuple(outcome)]


def _check_something_is_named(paths: list[AnyPath], root: AnyPath | None) -> None:
    """Fail before a mistyped command leaves an empty collection behind."""
    from seenit.media.listing import Skipped, expand

    cause = None
    for found in expand(paths, root=root):
        if not isinstance(found, Skipped):
            return
        cause = cause or found.cause
    raise InputError(cause or f"There are no files to add in {paths[0]}.")


def _show(progress: Progress, advance: Callable[..., None], as_json: bool) -> None:
    advance(progress.done, progress.total, progress.share)
    for outcome in progress.outcomes:
        if as_json:
            output.print_json(outcome)
        elif outcome.status == "skipped":
            output.warn("Skipped", outcome.cause)
        elif outcome.cause:
            output.warn("Partly", outcome.cause)


def _summarise(report: AddReport, holding: str, seconds: float) -> None:
    new = [each for each in report.outcomes if each.status in ("added", "replaced")]
    weak = sorted(
        (each for each in new if each.rating is not None and each.rating < _WEAK_RATING),
        key=lambda each: each.rating or 0,
    )
    _list_some(
        "Weak",
        [f"{output.short(each.source)} rates {each.rating:.2f}: {each.rating_reason}" for each in weak],
    )
    _list_some(
        "Duplicate",
        [
            f"{output.short(each.source)} shows the same as {output.short(each.duplicate_name)}"
            for each in report.duplicates
        ],
    )
    _list_some(
        "Confusable",
        [
            f"{output.short(each.source)} differs too little from {output.short(each.lookalike_name)} "
            "for a search to tell them apart"
            for each in report.confusable
        ],
    )
    _list_some(
        "Look-alike",
        [
            f"{output.short(each.source)} is like {output.short(each.lookalike_name)}, but not the same"
            for each in report.lookalikes
            if not each.confusable
        ],
    )
    _list_some("Note", [each.note for each in report.outcomes if each.note], most=3)
    for kind, fields in (("Changed", attrgetter("changed")), ("Kept", attrgetter("kept"))):
        notes = [
            f"{output.short(each.source)}: {', '.join(fields(each))}"
            for each in report.outcomes
            if fields(each)
        ]
        _list_some(kind, notes)
    if edited := {each.id for each in report.kept}:
        output.note(f"Edits were kept in {output.count(len(edited), 'item')}: --overwrite undoes them.")
    if counts := ", ".join(f"{number:,} {status}" for status, number in report.counts.items()):
        output.say((counts, "bold"), f" in {seconds:.1f} s. {holding}.")
    else:
        output.say(f"{holding}.")


def _note_missing_labels(report: AddReport, paths: list[AnyPath]) -> None:
    """A spreadsheet's names are usually under another heading, such as Title, and so became metadata."""
    from seenit.media.listing import is_list

    added = [each for each in report.outcomes if each.status == "added"]
    if added and all(map(is_list, paths)) and not any(each.label or each.uid for each in added):
        output.note(
            "Hits will be named after their files. For other names, head a column `label` and add again."
        )


def _list_some(kind: str, notes: list[str], most: int = _MOST_NOTES) -> None:
    more = [f"and {len(notes) - most:,} more, which --report lists"] * (len(notes) > most)
    for note in notes[:most] + more:
        output.warn(kind, note, err=False)
