"""`seenit info`, `check` and `backup`."""

from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Json, open_collection
from seenit.errors import CollectionError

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


def _coverage(having: int, views: int) -> str:
    return "all" if having == views else f"{having:,}; the others are absent from this kind of search"
