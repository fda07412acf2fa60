"""`seenit pictures`."""

from typing import TYPE_CHECKING, Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Json, open_collection
from seenit.cli.commands.items import OneItem, one_item, print_items
from seenit.cli.cuts import CutBox, CutOutline
from seenit.errors import NotFoundError
from seenit.media.crops import crop_cells, typed_outline
from seenit.media.files import source_of
from seenit.records.items import Picture
from seenit.records.options import numbers

if TYPE_CHECKING:
    from seenit.collection.base import BaseCollection

Pictures = Annotated[list[str], typer.Argument(metavar="PICTURE", help="A picture's id, or its file.")]

commands = Commands("pictures", "List, move, replace and remove the pictures of items.")


@commands.add("list", "museum W-12")
def list_pictures(db: Db, target: OneItem, as_json: Json = False) -> None:
    """List an item's pictures."""
    with open_collection(db) as collection:
        _print_pictures(list(one_item(collection, target).pictures), as_json)


@commands.add("move", "museum works/back.jpg --to W-12", "museum 31 32")
def move(
    db: Db,
    pictures: Pictures,
    to: Annotated[
        str | None, typer.Option(metavar="ITEM", help="The item to take them; by default a new one.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Give pictures to another item.

    An item that would be left with none is merged into that one. A later `add` leaves them where they are.
    """
    with open_collection(db) as collection:
        target = None if to is None else one_item(collection, to).id
        print_items([collection.move_pictures(_ids(collection, pictures), target)], as_json)


@commands.add(
    "replace", "museum W-12 better.jpg", "museum W-12 on-desk.jpg --picture 31 --box 210,80,640,900"
)
def replace(
    db: Db,
    target: OneItem,
    photo: Annotated[str, typer.Argument(metavar="PHOTO", help="The new picture's file.")],
    picture: Annotated[
        str | None,
        typer.Option(
            "--picture", metavar="PICTURE", help="The id or file of the old one; by default the first."
        ),
    ] = None,
    box: CutBox = None,
    outline: CutOutline = None,
    as_json: Json = False,
) -> None:
    """Put a photo in the place of one of an item's pictures.

    The item keeps its id, label and metadata. A later `add` does not undo it.
    """
    region, points = numbers(box, "--box", "X,Y,W,H"), typed_outline(outline)
    with open_collection(db) as collection:
        item, old = one_item(collection, target), None if picture is None else _ids(collection, [picture])[0]
        outcome = collection.replace(item.id, photo, picture=old, box=region, outline=points)
    output.print_outcome(outcome, as_json, f"Picture {outcome.picture} of item {item.id} is now {photo}.")


@commands.add("remove", "museum works/blurred.jpg 31")
def remove(db: Db, pictures: Pictures, as_json: Json = False) -> None:
    """Remove pictures, and any item that is left with none.

    Their files are left alone. If any picture is unknown, nothing is removed.
    """
    with open_collection(db) as collection:
        removed = collection.remove_pictures(_ids(collection, pictures))
    _print_pictures([item.shown for item in removed], as_json)
    if not as_json:
        output.say((f"Removed {output.count(len(removed), 'picture')}.", "bold"))


def _ids(collection: "BaseCollection", typed: list[str]) -> list[int]:
    def id_of(text: str) -> int:
        if text.isdecimal() and len(text) < 19:
            return int(text)
        source = collection.source_prefix + source_of(text)
        for item in collection.lookup(sources=[source]):
            return next(each.id for each in item.pictures if each.source == source)
        raise NotFoundError(f"No picture has the file {text!r}.")

    return list(map(id_of, typed))


def _print_pictures(pictures: list[Picture], as_json: bool) -> None:
    output.print_records(pictures, as_json, ["picture", "file", "size", "rating", "cut to"], _row)


def _row(picture: Picture) -> list[object]:
    size = picture.size and "{}×{}".format(*picture.size)
    rating = None if picture.rating is None else f"{picture.rating:.2f}"
    box, outline = crop_cells(picture.outline)
    return [picture.id, output.short(picture.source), size, rating, box or (outline and "an outline")]
