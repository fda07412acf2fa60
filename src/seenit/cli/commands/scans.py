"""`seenit scans`: what a server's visitors searched for, and what failed."""

import time
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Json, open_collection, pairs
from seenit.cli.commands.items import one_item
from seenit.errors import InputError
from seenit.records.options import numbers

if TYPE_CHECKING:
    from seenit.scans.records import Scan, ScanGroup, ScanSettings

ScanIds = Annotated[list[int], typer.Argument(metavar="SCAN...", help="The ids of scans.")]
_LISTED = 12  # ids of a group, in a table

commands = Commands("scans", "Log what a server's visitors search for, and learn from what fails.")


@commands.add("on", "shop", "shop --pictures --days 7")
def turn_on(
    db: Db,
    pictures: Annotated[
        bool | None,
        typer.Option("--pictures/--no-pictures", help="Keep the photos too; at first it does not."),
    ] = None,
    days: Annotated[int | None, typer.Option(metavar="N", help="Erase older scans; at first 30.")] = None,
    megabytes: Annotated[
        int | None, typer.Option(metavar="N", help="The most to keep; at first 200.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Start the log, or change what it keeps. A running server follows at once."""
    with open_collection(db) as collection:
        settings = collection.scans.configure(enabled=True, pictures=pictures, days=days, megabytes=megabytes)
    output.print_outcome(settings, as_json, _described(settings))


@commands.add("off", "shop")
def turn_off(db: Db, as_json: Json = False) -> None:
    """Stop the log. What it holds stays until it is too old, or `remove` erases it."""
    with open_collection(db) as collection:
        settings = collection.scans.configure(enabled=False)
    output.print_outcome(settings, as_json, _described(settings))


@commands.add("summary", "shop")
def summary(
    db: Db,
    top: Annotated[int, typer.Option(min=0, metavar="K", help="How many items to name.")] = 10,
    as_json: Json = False,
) -> None:
    """Show the share of misses, and the most scanned items."""
    with open_collection(db) as collection:
        figures = collection.scans.summary(top)
    if as_json:
        output.print_json(figures)
        return
    output.say(_described(figures.settings))
    if figures.since is not None:
        output.say(
            f"{output.count(figures.scans, 'scan')} since {_when(figures.since)}: {figures.misses:,} missed "
            f"({figures.miss_share:.0%}), {figures.ambiguous:,} ambiguous, {figures.open:,} to review."
        )
    rows = [(f"{each.scans:,}", each.item.id, each.item.name) for each in figures.most_scanned]
    output.print_table(["Scans", "Item", "Name"], rows)


@commands.add("list", "shop --limit 20")
def list_scans(
    db: Db,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="By default all.")] = None,
    as_json: Json = False,
) -> None:
    """List the scans, newest first."""
    header = ["Scan", "Time", "Verdict", "Items", "State", "Kept"]
    with open_collection(db) as collection:
        if not output.print_records(islice(collection.scans, limit), as_json, header, _scan_row):
            output.say("There are no scans. ", _described(collection.scans.settings()))


@commands.add("review", "shop")
def review(
    db: Db,
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="The most groups.")] = 20,
    as_json: Json = False,
) -> None:
    """List the misses and ambiguous answers that are open, like ones together."""
    with open_collection(db) as collection:
        groups = collection.scans.review(limit)
    if not output.print_records(groups, as_json, ["Times", "Verdict", "Scans", "Perhaps"], _group_row):
        output.say("There is nothing to review.")


@commands.add("photo", "shop 17 scan.jpg")
def save_photo(
    db: Db,
    scan: Annotated[int, typer.Argument(metavar="SCAN", help="The id of a scan.")],
    target: Annotated[Path, typer.Argument(metavar="FILE", help="A new file for its JPEG, or its packet.")],
    as_json: Json = False,
) -> None:
    """Save what was kept of a scan."""
    with open_collection(db) as collection:
        content = collection.scans.content(scan)
    if target.exists():
        raise InputError(f"{target} exists already: choose another file.")
    target.write_bytes(content)
    output.print_outcome({"scan": scan, "file": target}, as_json, f"Wrote {target}.")


@commands.add("assign", "shop 17 18 --to Dune", "shop 21 --label Emma --set price=9")
def assign(
    db: Db,
    scans: ScanIds,
    to: Annotated[str | None, typer.Option(metavar="ITEM", help="An item's id, uid, label or file.")] = None,
    label: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Make a new item with this label.")
    ] = None,
    uid: Annotated[str | None, typer.Option(metavar="TEXT", help="Make a new item with this uid.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A new item's metadata.")
    ] = None,
    box: Annotated[
        str | None,
        typer.Option(metavar="X,Y,W,H", help="The object in the kept photo; by default it is found."),
    ] = None,
    learn: Annotated[bool, typer.Option(help="Add the first photo, cropped, to the item's pictures.")] = True,
    as_json: Json = False,
) -> None:
    """Say which item some scans show, or make a new item of them."""
    if not (to or label or uid):
        raise InputError("Name the item with --to, or give a new one a --label or a --uid.")
    with open_collection(db) as collection:
        done = collection.scans.assign(
            scans,
            one_item(collection, to) if to else None,
            box=numbers(box, "--box", "X,Y,W,H"),
            learn=learn,
            label=label,
            uid=uid,
            metadata=dict(pairs(metadata, "--set")),
        )
    said = f"Assigned {output.count(len(done.scans), 'scan')} to item {done.item.id}, {done.item.name}"
    gain = ", which is new." if done.created else ", which gained a picture." if done.picture else "."
    output.print_outcome(done, as_json, said + gain)


@commands.add("dismiss", "shop 19", "shop 20 22 --unknown")
def dismiss(
    db: Db,
    scans: ScanIds,
    unknown: Annotated[
        bool,
        typer.Option("--unknown", help="They show none of the items, which `eval --scans` then expects."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Take scans out of review."""
    with open_collection(db) as collection:
        done = collection.scans.dismiss(scans, unknown=unknown)
    output.print_outcome({"dismissed": len(done)}, as_json, f"Dismissed {output.count(len(done), 'scan')}.")


@commands.add("reopen", "shop 19")
def reopen(db: Db, scans: ScanIds, as_json: Json = False) -> None:
    """Put scans up for review again."""
    with open_collection(db) as collection:
        done = collection.scans.reopen(scans)
    output.print_outcome({"reopened": len(done)}, as_json, f"Reopened {output.count(len(done), 'scan')}.")


@commands.add("remove", "shop 17", "shop --all")
def remove(
    db: Db,
    scans: Annotated[list[int] | None, typer.Argument(metavar="[SCAN]...", help="The ids of scans.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Erase the whole log.")] = False,
    as_json: Json = False,
) -> None:
    """Erase scans, with their pictures."""
    if bool(scans) == everything:
        raise InputError("Either name the scans to erase, or give --all.")
    with open_collection(db) as collection:
        removed = collection.scans.remove(scans) if scans else collection.scans.clear()
    output.print_outcome({"removed": removed}, as_json, f"Erased {output.count(removed, 'scan')}.")


def _described(settings: "ScanSettings") -> str:
    if not settings.enabled:
        return "The scan log is off: `seenit scans on` starts it."
    kept = "answers and photos" if settings.pictures else "answers, but no photos,"
    return (
        f"The scan log keeps {kept} for {output.count(settings.days, 'day')}, in {settings.megabytes:,} MB."
    )


def _when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _scan_row(scan: "Scan") -> list[object]:
    state = f"assigned to {scan.item}" if scan.item else scan.state
    items = " ".join(map(str, scan.items))
    return [scan.id, _when(scan.time), scan.verdict, items, state, scan.kind if scan.kept else None]


def _group_row(group: "ScanGroup") -> list[object]:
    ids = " ".join(str(scan.id) for scan in group.scans[:_LISTED]) + " ..." * (len(group.scans) > _LISTED)
    perhaps = ", ".join(f"{item.name} (id {item.id})" for item in group.suggestions)
    return [len(group.scans), group.scans[0].verdict, ids, perhaps]
