"""`seenit preview`."""

from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Json
from seenit.cli.roots import Root

commands = Commands()

_MOST_NAMED = 10


@commands.add("preview", "stock.xlsx", "stock.csv --uid-from SKU --root photos/")
def preview(
    path: Annotated[str, typer.Argument(metavar="LIST", help="A CSV list, a workbook or a Parquet file.")],
    uid_from: Annotated[str | None, typer.Option(metavar="name|folder|COLUMN", help="As for `add`.")] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Show how `add` would read a list: its columns, the rows left out, and the photos in no row."""
    from seenit.ingest.previewing import preview_list

    found = preview_list(path, uid_from=uid_from, root=root)
    if as_json:
        output.print_json(found)
        return
    rows = ([each.heading, each.role, "; ".join(each.samples)] for each in found.columns)
    output.print_table(["column", "taken for", "first values"], rows)
    for kind, notes in (("Left out", found.problems), ("In no row", found.unlisted)):
        for note in notes[:_MOST_NAMED]:
            output.warn(kind, note, err=False)
        if len(notes) > _MOST_NAMED:
            output.warn(kind, f"and {len(notes) - _MOST_NAMED:,} more, which --json lists", err=False)
    files = {each.name: each.uid for each in found.entries}
    things = len({("uid", uid) if uid else ("file", name) for name, uid in files.items()})
    counts = output.count(found.rows, "row"), output.count(len(files), "file"), output.count(things, "item")
    output.say(("{} would give {} of {}.".format(*counts), "bold"))
