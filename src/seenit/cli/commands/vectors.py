"""`seenit vectors`: short codes and exact search for the user's own vectors, in .npy files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from seenit.cli import output
from seenit.cli.arguments import Command, Jobs, Json, add_group
from seenit.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from seenit.codes.vector_folder import VectorFolder

Index = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's folder.")]
Rows = Annotated[Path, typer.Argument(metavar="FILE.npy", help="An (N, d) array, with a vector in each row.")]

_DEFAULT_BITS = 256
_QUERY_ROWS = 1024  # are searched at a time, so that results start at once


def register(app: typer.Typer) -> None:
    commands: list[Command] = [
        ("add", add, ["clips embeddings.npy --bits 256", "hashes packed.npy --codes --ids ids.npy"]),
        ("search", search, ["clips queries.npy --top 5 --rerank", "hashes new.npy --radius 6 --json"]),
        ("remove", remove, ["clips 17 18", "clips --ids sold.npy"]),
        ("encode", encode, ["clips embeddings.npy codes.npy"]),
        ("info", info, ["clips"]),
    ]
    add_group(app, "vectors", "Shrink your own vectors to binary codes, and search them.", commands)


def add(
    folder: Index,
    file: Rows,
    ids: Annotated[
        Path | None, typer.Option(metavar="FILE.npy", help="An integer for each row; by default 0, 1, 2...")
    ] = None,
    bits: Annotated[
        int | None,
        typer.Option(metavar="N", help="A new index's code length; by default one a dimension, up to 256."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE.npy", help="A class for each row, for a new index to learn.")
    ] = None,
    codes: Annotated[bool, typer.Option("--codes", help="The rows are packed binary codes already.")] = False,
    as_json: Json = False,
) -> None:
    """Add vectors. The first file creates INDEX, and the codes are learned from it."""
    from seenit.codes.vector_folder import VectorFolder, read_array, sole_writer

    rows, given_ids = read_array(file), None if ids is None else read_array(ids)
    with sole_writer(folder):
        if VectorFolder.exists(folder):
            vectors = VectorFolder.load(folder)
            if labels or bits not in (None, vectors.index.bits) or (codes and vectors.encoder):
                raise InputError(f"--bits, --labels and --codes shape a new index, and {folder} exists.")
        else:
            vectors = _created(rows, bits, None if labels is None else read_array(labels), codes)
        added = vectors.index.add(vectors.codes_of(rows), given_ids)
        vectors.save(folder)
    first = int(added[0]) if ids is None and len(added) else None
    if as_json:
        output.print_json({"added": len(added), "first_id": first} | _about(vectors))
    else:
        numbered = "" if first is None else f", with ids from {first}"
        held = f"{output.count(len(vectors.index), 'code')} of {vectors.index.bits} bits"
        output.say(f"Added {output.count(len(added), 'row')}{numbered}. {folder} holds {held}.")


def search(
    folder: Index,
    file: Rows,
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
    import numpy as np

    from seenit.codes.vector_folder import VectorFolder, read_array

    vectors, rows = VectorFolder.load(folder), np.atleast_2d(read_array(file))
    if rerank and (radius is not None or vectors.encoder is None):
        raise InputError("--rerank needs an index made from vectors, and does not go with --radius.")
    queries = vectors.encoder.project(rows) if rerank and vectors.encoder else vectors.codes_of(rows)
    find: Any = vectors.index.search_reranked if rerank else vectors.index.search
    find, reach = (find, top or 10) if radius is None else (vectors.index.search_radius, radius)
    found = False
    for start in range(0, len(queries), _QUERY_ROWS):
        distances, ids = find(queries[start : start + _QUERY_ROWS], reach, threads=jobs)
        answers = [(start + row, ids[row][:top], distances[row][:top]) for row in range(len(ids))]
        found = found or any(map(len, ids))
        if as_json:
            for answer in answers:
                output.print_json(dict(zip(("query", "ids", "distances"), answer, strict=True)))
        else:
            for query, near, far in answers:
                listed = "  ".join(f"{id_} ({distance:.4g})" for id_, distance in zip(near, far, strict=True))
                output.say((f"Row {query}: ", "bold"), listed or "nothing")
    if not found:
        raise typer.Exit(1)


def remove(
    folder: Index,
    listed: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="The ids to remove.")] = None,
    ids: Annotated[Path | None, typer.Option(metavar="FILE.npy", help="More ids, from a file.")] = None,
    as_json: Json = False,
) -> None:
    """Remove codes by their ids."""
    from seenit.codes.vector_folder import VectorFolder, read_array, sole_writer

    if not listed and ids is None:
        raise InputError("Name the ids to remove, or give a file of them with --ids.")
    VectorFolder.load(folder)  # so that a mistyped name makes no folder
    with sole_writer(folder):
        vectors = VectorFolder.load(folder)
        removed = vectors.index.remove(listed or []) + (vectors.index.remove(read_array(ids)) if ids else 0)
        if not removed:
            raise InputError(f"{folder} has none of these ids.")
        vectors.save(folder)
    if as_json:
        output.print_json({"removed": removed} | _about(vectors))
    else:
        output.say(f"Removed {output.count(removed, 'code')}; {folder} holds {len(vectors.index):,}.")


def encode(
    folder: Index,
    file: Rows,
    target: Annotated[Path, typer.Argument(metavar="CODES.npy", help="Where to write the uint8 codes.")],
    as_json: Json = False,
) -> None:
    """Write the codes of some vectors to a file, as Faiss lays them out."""
    import numpy as np

    from seenit.codes.saving import replacing
    from seenit.codes.vector_folder import VectorFolder, read_array

    encoder, rows = VectorFolder.load(folder).encoder, read_array(file)
    if encoder is None:
        raise InputError(f"{folder} was made from ready-made codes, so it cannot encode vectors.")
    if target.exists() and target.samefile(file):
        raise InputError(f"Writing the codes to {target} would destroy the vectors: choose another file.")
    codes = encoder.encode(rows)
    with replacing(target) as stream:
        np.save(stream, codes)
    if as_json:
        output.print_json({"encoded": len(codes), "bits": encoder.bits, "file": target})
    else:
        output.say(f"Wrote {output.count(len(codes), 'code')} of {encoder.bits} bits to {target}.")


def info(folder: Index, as_json: Json = False) -> None:
    """Show what an index holds."""
    from seenit.codes.vector_folder import VectorFolder

    about = _about(VectorFolder.load(folder))
    if as_json:
        output.print_json(about)
    else:
        source = f"vectors of {about['dimensions']} dimensions" if about["dimensions"] else "ready-made codes"
        output.say(
            f"{folder} holds {output.count(about['codes'], 'code')} of {about['bits']} bits, from {source}."
        )


def _created(
    rows: "np.ndarray", bits: int | None, labels: "np.ndarray | None", codes: bool
) -> "VectorFolder":
    from seenit import ITQ, HammingIndex
    from seenit.codes.vector_checks import checked_vectors
    from seenit.codes.vector_folder import VectorFolder

    d = checked_vectors(rows).shape[1]
    if codes:
        if labels is not None:
            raise InputError("--labels guides the learning of codes, so it does not go with --codes.")
        return VectorFolder(HammingIndex(8 * d if bits is None else bits), None)
    if bits is None and rows.dtype == "uint8":
        raise InputError("Bytes may be packed codes or vectors: say which, with --codes or with --bits N.")
    bits = max(min(_DEFAULT_BITS, d) // 8 * 8, 8) if bits is None else bits
    return VectorFolder(HammingIndex(bits), ITQ(bits).fit(rows, labels))


def _about(vectors: "VectorFolder") -> dict[str, Any]:
    dimensions = len(vectors.encoder.mean_) if vectors.encoder else None
    return {"codes": len(vectors.index), "bits": vectors.index.bits, "dimensions": dimensions}
