"""`seenit landmarks`: naming a building in a few hundred bytes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seenit.cli import output
from seenit.cli.answers import queries_in, report
from seenit.cli.arguments import Commands, Db, Draw, GeoJson, Jobs, Json, Top, open_collection
from seenit.landmarks.records import CODE_BITS, REGION_SIZE, Form, LandmarkOptions, LandmarkResult, Region
from seenit.records.options import checked_position, numbers

if TYPE_CHECKING:
    from seenit.jit.arrays import U8

commands = Commands("landmarks", "Name a building from a position and a few bytes.")


@commands.add("build", "city")
def build(
    db: Db,
    region_size: Annotated[
        int | None, typer.Option(metavar="N", help=f"Landmarks in a region; at first {REGION_SIZE}.")
    ] = None,
    afresh: Annotated[bool, typer.Option("--afresh", help="Also learn what has not changed.")] = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Divide the geotagged photos into regions, and learn each one's codebooks."""
    with open_collection(db) as collection, output.progress("Learning") as advance:
        built = collection.landmarks.build(
            region_size=region_size, afresh=afresh, jobs=jobs, progress=advance
        )
    held = f"{output.count(built.photos, 'geotagged photo')} in {output.count(built.regions, 'region')}"
    done = f"learned {built.learned:,} in {built.seconds:.1f} s" if built.learned else "all up to date"
    output.print_outcome(built, as_json, f"{held}: {done}.")


@commands.add(
    "search",
    "city photo.jpg --near 59.3293,18.0686 --draw words.png",
    "http://127.0.0.1:8000 holiday/ --geojson holiday.geojson",
    "city queries.csv --no-escalate --codebook words --bits 48",
)
def search(
    db: Db,
    paths: Annotated[list[str], typer.Argument(metavar="QUERY", help="Photos, folders or lists.")],
    near: Annotated[
        str | None,
        typer.Option(metavar="LAT,LON", help="Where it was taken; by default its list or EXIF says."),
    ] = None,
    bits: Annotated[int, typer.Option(metavar="N", help="The most bits in one short code.")] = CODE_BITS,
    no_escalate: Annotated[
        bool, typer.Option("--no-escalate", help="Answer from one short code, whatever doubt is left.")
    ] = False,
    send_picture: Annotated[
        bool,
        typer.Option("--picture/--no-picture", help="Send a small grey picture if features leave doubt."),
    ] = LandmarkOptions.picture,
    codebook: Annotated[
        Form, typer.Option(help="Pooled words in 8 KB, or single ones in 1,500 bits, as published.")
    ] = "pools",
    codebook_bits: Annotated[
        int | None, typer.Option(metavar="N", help="Fetch only the first part of each codebook.")
    ] = None,
    top: Top = LandmarkOptions.top,
    draw: Draw = None,
    geojson: GeoJson = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Name the landmark in a photo. A short code goes up and, in doubt, features: by default no pixels."""
    from seenit.collection.streaming import search_each
    from seenit.media.listing import Entry

    options = LandmarkOptions(
        bits, not no_escalate, codebook, codebook_bits, top, patches=draw is not None, picture=send_picture
    )
    position = checked_position(numbers(near, "--near", "LAT,LON"))
    queries = queries_in(paths)
    # By identity, since a list may name one file twice, at two positions.
    listed = {id(query.path): query.position for query in queries if isinstance(query, Entry)}
    with open_collection(db) as collection:
        collection.warm()  # so that `ms` is the search's time, not the start-up's
        device = collection.landmarks.device

        def picture(query: Path, result: LandmarkResult, side: int) -> "U8":
            from seenit.draw.landmarks import draw_patches

            return draw_patches(query, result, collection.thumbnail, side)

        def ask(path: Path) -> LandmarkResult:
            return device.search(path, position or listed[id(path)], options)

        report(search_each(ask, queries, jobs), queries, picture, draw, geojson, as_json)


@commands.add("regions", "city --geojson regions.geojson")
def regions(db: Db, geojson: GeoJson = None, as_json: Json = False) -> None:
    """List the regions, with the lengths of their first codes and of their codebooks."""
    from seenit.landmarks.geojson import write_geojson

    with open_collection(db) as collection:
        found = collection.landmarks.regions()
    if geojson:
        write_geojson(found, geojson)
    header = ["id", "near", "photos", "landmarks", "pools, bits", "words, bits", ""]
    if not output.print_records(found, as_json, header, _row):
        output.note("There are no regions yet: `seenit landmarks build` makes them.")


def _row(region: Region) -> list[object]:
    near = "{:.4f},{:.4f}".format(*region.outline[0]) if region.outline else None
    bits = (
        f"{region.code_bits[form]} up, {region.codebook_bits[form]:,} down" for form in ("pools", "words")
    )
    return [region.id, near, region.photos, region.landmarks, *bits, "outdated" if region.outdated else None]
