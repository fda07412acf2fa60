"""`seenit info`, `check`, `backup` and `reread`."""

from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Jobs, Json, open_collection
from seenit.errors import CollectionError

_MOST_UNREAD = 20

commands = Commands()


@commands.add("info", "shop")
def info(db: Db, as_json: Json = False) -> None:
    """Show what a collection holds."""
    with open_collection(db) as collection:
        about = collection.info()
    if as_json:
        output.print_json(about)
        return
    from rich.filesize import decimal

    from seenit.codes.editions import is_outdated

    rows = [
        ("Items", f"{about.items:,}, of which {about.positioned:,} have a position"),
        ("Labels", f"{about.labels:,}"),
        ("Views", f"{about.views:,}, in {output.count(about.segments, 'segment')}"),
        *((f"  {name}", _coverage(views, about.views)) for name, views in about.channels.items()),
        ("Places", f"{about.places:,}, from {output.count(about.place_pictures, 'picture')}"),
        ("Tracks", f"{about.track_points:,} points, in {output.count(about.recordings, 'recording')}"),
        ("Vectors", f"{about.vector_codes:,} codes, in {output.count(about.vector_sets, 'set')}"),
        ("Videos", f"{about.videos:,}; {about.kept_videos:,} kept as files, in {decimal(about.kept_bytes)}"),
        ("On disk", f"{decimal(about.disk_bytes)}, of which thumbnails {decimal(about.thumbnail_bytes)}"),
        ("Model", ", ".join(f"{part} {digest[:8]}" for part, digest in about.model.items())),
        ("Format", f"version {about.format_version}{', read-only' * about.read_only}"),
    ]
    output.print_table(["", ""], rows)
    if is_outdated(about.model):
        output.note("This seenit comes with a newer model: `seenit reread` brings the collection up to it.")


@commands.add("check", "shop")
def check(db: Db, as_json: Json = False) -> None:
    """Read a whole collection, and repair or name any damage."""
    with open_collection(db) as collection:
        report = collection.check()
    if as_json:
        output.print_json(report)
    else:
        for repair in report.repairs:
            output.say(("Repaired  ", "yellow"), repair)
        for problem in report.problems:
            output.say(("Damaged   ", "red"), problem)
        if report:
            output.say((f"{db} is sound: {output.count(report.items, 'item')} checked.", "green"))
    if not report:
        raise CollectionError(f"{db} is damaged: restore a backup, or add the photos to a new collection.")


@commands.add("backup", "shop /mnt/backups/shop-monday")
def backup(
    db: Db,
    destination: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder for the copy.")],
    as_json: Json = False,
) -> None:
    """Copy a collection, even while others write to it.

    The copy is a collection like any other.
    """
    with open_collection(db) as collection:
        collection.backup(destination)
    output.print_outcome({"backup": destination}, as_json, f"Copied {db} to {destination}.")


@commands.add("reread", "shop", "shop --look-in /mnt/photos", "shop --model own.npz --from-thumbnails")
def reread(
    db: Db,
    look_in: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FOLDER", help="A folder or archive with files that have moved, or were uploaded."
        ),
    ] = None,
    from_thumbnails: Annotated[
        bool,
        typer.Option(
            "--from-thumbnails", help="For a new model, make do with the thumbnail where a file is missing."
        ),
    ] = False,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="PATH", help='Change to this model from `seenit train`, or to the "shipped" one.'
        ),
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Describe a collection's pictures anew from their files, as this version of seenit would.

    Ids, labels, metadata and all else stay, and it may be stopped at any time. An older shipped model gives
    way to the newest; one that you trained stays.
    """
    with open_collection(db) as collection, output.progress("Reading") as advance:
        report = collection.reread(
            model=model, look_in=look_in or (), from_thumbnails=from_thumbnails, jobs=jobs, progress=advance
        )
    if as_json:
        output.print_json(report)
    else:
        rows = [
            (each.id or "place", output.short(each.source) or each.name, each.cause) for each in report.unread
        ]
        output.print_table(["item", "not read", "why"], rows[:_MOST_UNREAD])
        if len(rows) > _MOST_UNREAD:
            output.say(f"and {len(rows) - _MOST_UNREAD:,} more, which --json lists")
        if report:
            output.say(report.summary)
    if not report:
        raise CollectionError(report.summary)


def _coverage(having: int, views: int) -> str:
    return "all" if having == views else f"{having:,}; the others are absent from this kind of search"
