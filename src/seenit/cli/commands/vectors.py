"""`seenit vectors`: short codes and exact search for the user's own vectors, in .npy files."""

from pathlib import Path
from typing import Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Jobs, Json, open_collection
from seenit.errors import InputError
from seenit.vectors.records import DEFAULT_SET, VectorSet

_ROWS = typer.Argument(metavar="FILE.npy", help="An (N, d) array, with a vector in each row.")
Rows = Annotated[Path, _ROWS]
Name = Annotated[str, typer.Option("--set", metavar="NAME", help="Which of the collection's sets.")]

commands = Commands("vectors", "Shrink your own vectors to binary codes, and search them.")


@commands.add("add", "clips embeddings.npy --bits 256", "shop packed.npy --set hashes --codes --ids ids.npy")
def add(
    db: Db,
    file: Rows,
    name: Name = DEFAULT_SET,
    ids: Annotated[
        Path | None, typer.Option(metavar="FILE.npy", help="An integer for each row; by default 0, 1, 2...")
    ] = None,
    bits: Annotated[
        int | None,
        typer.Option(metavar="N", help="A new set's code length; by default one a dimension, up to 256."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE.npy", help="A class for each row, for a new set to learn.")
    ] = None,
    codes: Annotated[bool, typer.Option("--codes", help="The rows are packed binary codes already.")] = False,
    keep_copies: Annotated[
        bool, typer.Option("--keep-copies", help="Add the file even if the set has had it before.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Add vectors. The first file creates the set, and its codes are learned from it."""
    from seenit.media.saving import read_array

    rows = read_array(file)  # before opening, so that a mistyped name creates no collection
    with open_collection(db, create=True) as collection:
        after = collection.vectors.add(
            rows, name, ids=ids, bits=bits, labels=labels, codes=codes, keep_copies=keep_copies
        )
    numbered = "" if after.first_id is None else f", with ids from {after.first_id}"
    held = f"{output.count(after.codes, 'code')} of {after.bits} bits"
    said = f"Added {output.count(after.added, 'row')}{numbered}. The set {name!r} holds {held}."
    if len(rows) and not after.added:
        said = f"These rows are there already{numbered}. The set {name!r} holds {held}."
    output.print_outcome(after, as_json, said)


@commands.add("search", "clips queries.npy --top 5 --rerank", "shop --set hashes --like 17 --radius 6")
def search(
    db: Db,
    file: Annotated[Path | None, _ROWS] = None,
    name: Name = DEFAULT_SET,
    like: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Search with this stored code, in place of a file.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="K", help="Results a query; by default 10, or all in --radius."),
    ] = None,
    radius: Annotated[
        int | None, typer.Option(min=0, metavar="BITS", help="Only codes that differ by at most this much.")
    ] = None,
    rerank: Annotated[
        bool, typer.Option("--rerank", help="Reorder the best codes by the query's unquantised vector.")
    ] = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Find the nearest codes to each row of a file."""
    found, options = False, {"top": top, "radius": radius, "rerank": rerank, "jobs": jobs}
    with open_collection(db) as collection:
        for near in collection.vectors.stream(file, name, like=like or None, **options):
            found = found or bool(near.ids)
            if as_json:
                output.print_json(near)
            else:
                listed = "  ".join(map("{} ({:.5g})".format, near.ids, near.distances))
                output.say((f"{'Id' if like else 'Row'} {near.query}: ", "bold"), listed or "nothing")
    if not found:
        raise typer.Exit(1)


@commands.add("remove", "clips 17 18", "clips --ids sold.npy")
def remove(
    db: Db,
    listed: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="The ids to remove.")] = None,
    name: Name = DEFAULT_SET,
    ids: Annotated[Path | None, typer.Option(metavar="FILE.npy", help="The ids, from a file.")] = None,
    as_json: Json = False,
) -> None:
    """Remove codes by their ids."""
    if bool(listed) == bool(ids):
        raise InputError("Either name the ids to remove, or give a file of them with --ids.")
    with open_collection(db) as collection:
        after = collection.vectors.remove(ids or listed or [], name)
    said = f"Removed {output.count(after.removed, 'code')}; the set {name!r} holds {after.codes:,}."
    output.print_outcome(after, as_json, said)


@commands.add("drop", "shop hashes")
def drop(
    db: Db, name: Annotated[str, typer.Argument(metavar="NAME", help="The set.")], as_json: Json = False
) -> None:
    """Remove a whole set, with what it has learned."""
    with open_collection(db) as collection:
        dropped = collection.vectors.drop(name)
    said = f"Dropped the set {name!r}, with its {output.count(dropped.codes, 'code')}."
    output.print_outcome(dropped, as_json, said)


@commands.add("encode", "clips embeddings.npy codes.npy")
def encode(
    db: Db,
    file: Rows,
    target: Annotated[Path, typer.Argument(metavar="CODES.npy", help="Where to write the uint8 codes.")],
    name: Name = DEFAULT_SET,
    as_json: Json = False,
) -> None:
    """Write the codes of some vectors to a file, as Faiss lays them out."""
    import numpy as np

    from seenit.media.files import check_replaceable
    from seenit.media.saving import replacing

    if target.exists() and file.exists() and target.samefile(file):
        raise InputError(f"Writing the codes to {target} would destroy the vectors: choose another file.")
    check_replaceable(target, b"'descr': '|u1'")
    with open_collection(db) as collection:
        codes = collection.vectors.encode(file, name)
    with replacing(target) as stream:
        np.save(stream, codes)
    bits = 8 * codes.shape[1]
    said = f"Wrote {output.count(len(codes), 'code')} of {bits} bits to {target}."
    output.print_outcome({"encoded": len(codes), "bits": bits, "file": target}, as_json, said)


@commands.add("list", "shop")
def list_sets(db: Db, as_json: Json = False) -> None:
    """List the sets."""
    with open_collection(db) as collection:
        sets = collection.vectors.list()
    if not output.print_records(sets, as_json, ["Set", "Codes", "Bits", "Dimensions"], _row):
        output.say("This collection has no vectors yet: `seenit vectors add` adds some.")


def _row(held: VectorSet) -> list[object]:
    return [held.name, f"{held.codes:,}", held.bits, held.dimensions or "ready-made codes"]
