"""`seenit appearances`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Filters, Json, open_collection
from seenit.cli.commands.footage import ClipsTo, SaveTo, save_hits
from seenit.draw.wording import clock
from seenit.footage.records import Excerpt
from seenit.records.items import display_name
from seenit.records.options import Kind, PageRequest
from seenit.video.report_records import Presence

commands = Commands()

_ABOUT = ["id", "uid", "label", "source", "video", "video_label", "video_source", "total_s"]
_TIMES = ["start_s", "end_s", "best_s", "score"]
_MOST_LISTED = 4  # intervals in a row of the table


@commands.add(
    "appearances",
    "archive",
    "archive --where kind=sponsor --csv > airtime.csv",
    "archive --item poster --video final.mp4 --clips moments/",
)
def appearances(
    db: Db,
    items: Annotated[
        list[str] | None,
        typer.Option("--item", metavar="ITEM", help="Look only for this id, uid, label or file."),
    ] = None,
    videos: Annotated[
        list[str] | None,
        typer.Option("--video", metavar="VIDEO", help="Look only in this id, uid, label or file."),
    ] = None,
    *,
    wanted: Filters,
    save: SaveTo = None,
    clips: ClipsTo = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each interval.")] = False,
    as_json: Json = False,
) -> None:
    """Report when each photo item is seen in each video, and for how long in all."""
    output.check_one_format(as_csv, as_json)
    with open_collection(db) as collection:
        things, films = (
            [item for name in names or () for item in collection.resolve(name)] for names in (items, videos)
        )
        with output.progress("Looking") as advance:
            report = collection.appearances(things, videos=films, progress=advance, **wanted)
        if as_csv:
            from seenit.media.tables import write_table

            write_table(output.csv_stream(), _ABOUT + _TIMES, _csv_rows(report))
        elif not output.print_records(report, as_json, ["item", "video", "in all", "times", "when"], _row):
            kinds: tuple[Kind, ...] = ("video", "photo")
            lacking = [kind for kind in kinds if not collection.page(PageRequest(limit=1, kind=kind)).items]
            advice = f": the collection has no {lacking[0]}s, so add some first" if lacking else ""
            output.note(f"No item was found in a video{advice}.")
        if not all(each.complete for each in report):
            output.note("A video has not been indexed to its end: `seenit add` carries on.")
        save_hits(collection, _excerpts(report), save, clips)
    raise typer.Exit(0 if report else 1)


def _row(found: Presence) -> list[object]:
    spans = [f"{clock(each.start_s)}–{clock(each.end_s)}" for each in found.intervals]
    when = ", ".join(spans[:_MOST_LISTED]) + (", ..." if len(spans) > _MOST_LISTED else "")
    video = display_name(found.video, found.video_label, found.video_source)
    return [_name_of(found), video, clock(found.total_s), len(spans), when]


def _name_of(found: Presence) -> str:
    return display_name(found.id, found.label or found.uid, found.source)


def _csv_rows(report: Sequence[Presence]) -> Iterator[list[object]]:
    for found in report:
        for interval in found.intervals:
            yield [*(getattr(found, name) for name in _ABOUT), *(getattr(interval, name) for name in _TIMES)]


def _excerpts(report: Sequence[Presence]) -> Iterator[Excerpt]:
    for found in report:
        for each in found.intervals:
            yield Excerpt(found.video, each.start_s, each.end_s, each.best_s, _name_of(found))
