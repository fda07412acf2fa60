"""`seenit pack`."""

from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Filters, Json, open_collection

commands = Commands()

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder, or an earlier pack.")]
Name = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="What visitors see as its title; by default the collection's."),
]


@commands.add("pack", "shop site", "museum site --where room=3 --name 'Room 3'")
def pack(db: Db, folder: Folder, name: Name = None, *, wanted: Filters, as_json: Json = False) -> None:
    """Write a static site that scans in a visitor's browser. It holds no paths and no positions."""
    with open_collection(db) as collection, output.progress("Packing") as advance:
        report = collection.pack(folder, name=name, progress=advance, **wanted)
    output.print_outcome(
        report,
        as_json,
        f"Packed {output.count(report.items, 'item')} into {folder}: {report.first_bytes / 1e6:,.1f} MB "
        f"before the first scan, {report.total_bytes / 1e6:,.1f} MB in all. "
        f"{output.count(report.written, 'file')} written, {report.deleted:,} deleted.",
    )
    if as_json:
        return
    if report.videos_left_out:
        output.note(f"{output.count(report.videos_left_out, 'video')} left out: a pack holds pictures only.")
    if report.edited:
        output.note(f"Your own {', '.join(report.edited)} stayed. Delete a file to get seenit's again.")
    output.say("Put the folder on any HTTPS host. To try it here, run `python -m http.server` in it.")
