"""`seenit list`, `edit` and `remove`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Filters, Json, open_collection, pairs
from seenit.draw.wording import metadata_text
from seenit.errors import InputError
from seenit.records.items import Changes, Item
from seenit.records.options import numbers

_TARGET_HELP = "An item's id, its file, or a label, which means every item that has it."

commands = Commands()


@commands.add("list", "shop --where shelf=A", "shop --csv > catalogue.csv")
def list_items(
    db: Db,
    text: Annotated[
        str | None,
        typer.Option(
            "--text", metavar="TEXT", help="Only items with this in their label, file name or metadata."
        ),
    ] = None,
    *,
    wanted: Filters,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a list that `seenit add` reads back.")] = False,
    as_json: Json = False,
) -> None:
    """List a collection's items."""
    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")
    with open_collection(db) as collection:
        items = collection.items(text=text, **wanted)
        if as_csv:
            _print_list(list(items), collection.source_prefix)
        elif not _print_items(items, as_json):
            output.note("No item passes these filters." if len(collection) else f"{db} is empty.")


@commands.add("edit", 'shop 12 --label "Dune, 1965"', "shop dune --set price=9 --unset sale")
def edit(
    db: Db,
    target: Annotated[str, typer.Argument(metavar="ID_OR_LABEL", help=_TARGET_HELP)],
    label: Annotated[str | None, typer.Option(metavar="TEXT", help='The new label; "" clears it.')] = None,
    metadata: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set metadata.")
    ] = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Delete metadata.")] = None,
    position: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help='The new position; "" clears it.')
    ] = None,
    as_json: Json = False,
) -> None:
    """Change the label, metadata or position of items."""
    changes = Changes()
    if label is not None:
        changes["label"] = label
    if metadata or unset:
        changes["metadata"] = dict.fromkeys(unset or ()) | dict(pairs(metadata, "--set"))
    if position is not None:
        changes["position"] = numbers(position or None, "--position", "LAT,LON")
    if not changes:
        raise InputError("Say what to change, with --label, --set, --unset or --position.")
    with open_collection(db) as collection:
        _print_items(collection.edit_all(collection.resolve(target), **changes), as_json)


@commands.add("remove", "shop 12 dune covers/old.jpg")
def remove(
    db: Db,
    targets: Annotated[list[str], typer.Argument(metavar="ID_OR_LABEL", help=_TARGET_HELP)],
    as_json: Json = False,
) -> None:
    """Remove items from a collection.

    Their files are left alone. If any item is unknown, nothing is removed.
    """
    with open_collection(db) as collection:
        removed = collection.remove(*(item for target in targets for item in collection.resolve(target)))
    _print_items(removed, as_json)
    if not as_json:
        output.say((f"Removed {output.count(len(removed), 'item')}.", "bold"))


def _print_items(items: Iterable[Item], as_json: bool) -> bool:
    header = ["id", "label", "file", "rating", "position", "metadata"]
    return output.print_records(items, as_json, header, _row)


def _row(item: Item) -> list[object]:
    rating = None if item.rating is None else f"{item.rating:.2f}"
    position = item.position and "{:.5f},{:.5f}".format(*item.position)
    return [item.id, item.label, output.short(item.source), rating, position, metadata_text(item.metadata)]


def _print_list(items: list[Item], prefix: str) -> None:
    from seenit.media.listing import Entry, write_list

    entries = [
        Entry(Path(item.source.removeprefix(prefix)), item.label, item.position, item.metadata)
        for item in items
        if item.source
    ]
    write_list(output.csv_stream(), entries)
    if len(entries) < len(items):
        output.note(f"Left out {output.count(len(items) - len(entries), 'item')} that came from no file.")
