"""`seenit list`, `edit`, `remove`, `merge` and `facets`."""

from collections.abc import Iterable
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Filters, Json, open_collection, pairs
from seenit.draw.wording import metadata_text
from seenit.errors import InputError
from seenit.records.items import Changes, Item
from seenit.records.keeping import Facet
from seenit.records.options import MAX_PAGE, numbers

if TYPE_CHECKING:
    from seenit.collection.base import BaseCollection

_TARGET_HELP = "An item's id, its uid, its file, or a label, which means every item that has it."
OneItem = Annotated[str, typer.Argument(metavar="ITEM", help="An item's id, uid, label or file.")]
Targets = Annotated[list[str], typer.Argument(metavar="ID_OR_LABEL", help=_TARGET_HELP)]

commands = Commands()


@commands.add("list", "shop --where shelf=A", "shop --csv > catalogue.csv")
def list_items(
    db: Db,
    *,
    wanted: Filters,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a list that `seenit add` reads back.")] = False,
    as_json: Json = False,
) -> None:
    """List a collection's items."""
    output.check_one_format(as_csv, as_json)
    with open_collection(db) as collection:
        if as_csv:
            if left_out := collection.export(output.csv_stream(), **wanted):
                output.note(f"Left out {output.count(left_out, 'picture')} that came from no file.")
        elif not print_items(collection.items(**wanted), as_json):
            output.note("No item passes these filters." if len(collection) else f"{db} is empty.")


@commands.add("edit", 'shop 12 --label "Dune, 1965"', "shop dune --set price=9 --unset sale")
def edit(
    db: Db,
    target: Annotated[str, typer.Argument(metavar="ID_OR_LABEL", help=_TARGET_HELP)],
    label: Annotated[str | None, typer.Option(metavar="TEXT", help='The new label; "" clears it.')] = None,
    uid: Annotated[str | None, typer.Option(metavar="TEXT", help='The new uid; "" clears it.')] = None,
    metadata: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Set metadata.")
    ] = None,
    unset: Annotated[list[str] | None, typer.Option(metavar="KEY", help="Delete metadata.")] = None,
    position: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help='The new position; "" clears it.')
    ] = None,
    as_json: Json = False,
) -> None:
    """Change the uid, label, metadata or position of items."""
    changes = Changes()
    if uid is not None:
        changes["uid"] = uid
    if label is not None:
        changes["label"] = label
    if metadata or unset:
        changes["metadata"] = dict.fromkeys(unset or ()) | dict(pairs(metadata, "--set"))
    if position is not None:
        changes["position"] = numbers(position or None, "--position", "LAT,LON")
    if not changes:
        raise InputError("Say what to change, with --uid, --label, --set, --unset or --position.")
    with open_collection(db) as collection:
        print_items(collection.edit_all(collection.resolve(target), **changes), as_json)


@commands.add("remove", "shop 12 dune covers/old.jpg")
def remove(db: Db, targets: Targets, as_json: Json = False) -> None:
    """Remove items from a collection.

    Each goes with all its pictures, whose files are left alone.
    If any item is unknown, nothing is removed. This cannot be undone, unlike `discard`.
    """
    with open_collection(db) as collection:
        removed = collection.remove(*(item for target in targets for item in collection.resolve(target)))
    print_items(removed, as_json)
    if not as_json:
        output.say((f"Removed {output.count(len(removed), 'item')}.", "bold"))


@commands.add("merge", "museum W-12 W-12b 40")
def merge(
    db: Db,
    keep: Annotated[
        str, typer.Argument(metavar="KEEP", help="The item that stays: its id, uid, label or file.")
    ],
    others: Annotated[list[str], typer.Argument(metavar="OTHER", help=_TARGET_HELP)],
    as_json: Json = False,
) -> None:
    """Make several items one.

    KEEP takes their pictures, and the facts that it lacks. Their ids end, and their uids lead to it.
    """
    with open_collection(db) as collection:
        report = collection.merge(one_item(collection, keep), *map(collection.resolve, others))
    if as_json:
        output.print_json(report)
        return
    print_items([report.item], as_json)
    for each in report.dropped:
        output.warn("Dropped", f"item {each.item} had {each.field} {each.value!r}", err=False)


def one_item(collection: "BaseCollection", typed: str) -> Item:
    first, *others = collection.resolve(typed)
    if others:
        raise InputError(f"{len(others) + 1:,} items have the label {first.label!r}: give one's id or uid.")
    return first


@commands.add("facets", "shop", "shop shelf")
def facets(
    db: Db,
    key: Annotated[str | None, typer.Argument(metavar="[KEY]", help="Only this key.")] = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Only values that hold this.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most values of a key.")] = 10,
    as_json: Json = False,
) -> None:
    """List the keys and values that --where can name."""
    with open_collection(db) as collection:
        found = collection.facets(key, text, limit)
    if not output.print_records(found, as_json, ["key", "values (items)"], _facet_row):
        output.note(
            "No value holds that text."
            if text
            else "No item has that key."
            if key
            else "No item has a label or metadata."
        )


def _facet_row(facet: Facet) -> list[object]:
    return [
        facet.key,
        "; ".join([f"{each.value} ({each.items:,})" for each in facet.values] + ["…"] * facet.more),
    ]


def print_items(items: Iterable[Item], as_json: bool) -> bool:
    """The column of uids is left out unless one of the first items has any."""
    rest = iter(items)
    first = list(islice(rest, MAX_PAGE))
    has_uids = any(item.uid for item in first)
    header = ["id", *["uid"] * has_uids, "label", "file", "rating", "position", "metadata"]
    return output.print_records(chain(first, rest), as_json, header, partial(_row, has_uids))


def _row(has_uids: bool, item: Item) -> list[object]:
    rating = None if item.rating is None else f"{item.rating:.2f}"
    position = item.position and "{:.5f},{:.5f}".format(*item.position)
    file = output.short(item.source)
    if len(item.pictures) > 1:
        file = f"{file or 'a picture'} and {len(item.pictures) - 1:,} more"
    return [item.id, *[item.uid] * has_uids, item.label, file, rating, position, metadata_text(item.metadata)]
