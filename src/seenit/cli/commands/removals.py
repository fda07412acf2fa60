"""`seenit discard`, `restore` and `erase`: removing with a way back."""

from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Json, open_collection
from seenit.cli.commands.items import Targets, print_items
from seenit.errors import InputError
from seenit.records.keeping import GRACE_S

commands = Commands()

_REMOVAL = typer.Argument(metavar="REMOVAL", help="The number that `discard` printed.")


@commands.add("discard", "shop 12 dune", "seenit restore shop 1")
def discard(db: Db, targets: Targets, as_json: Json = False) -> None:
    """Remove items, but keep a way back for five minutes.

    They are erased when the time is up or, if nothing has the collection open then, when it is next opened.
    """
    with open_collection(db) as collection:
        removal = collection.discard([item.id for target in targets for item in collection.resolve(target)])
    undo = f"For {GRACE_S / 60:.0f} minutes, `seenit restore {db} {removal.id}` undoes that."
    output.print_outcome(removal, as_json, f"Removed {output.count(len(removal.items), 'item')}. {undo}")


@commands.add("restore", "shop 1")
def restore(db: Db, removal: Annotated[int, _REMOVAL], as_json: Json = False) -> None:
    """Undo a `discard`."""
    with open_collection(db) as collection:
        print_items(collection.restore(removal), as_json)


@commands.add("erase", "shop 1", "shop --all")
def erase(
    db: Db,
    removal: Annotated[int | None, _REMOVAL] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that could still be restored.")] = False,
    as_json: Json = False,
) -> None:
    """Erase now what `discard`, or the web page, has removed."""
    if (removal is not None) == everything:
        raise InputError("Either name the removal to erase, or give --all.")
    with open_collection(db) as collection:
        erased = collection.erase(removal)
    output.print_outcome({"erased": erased}, as_json, f"Erased {output.count(erased, 'picture')}.")
