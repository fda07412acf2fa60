"""`seenit search` and `compare`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import seenit
from seenit.cli import output
from seenit.cli.answers import queries_in, report
from seenit.cli.arguments import BoxText, Commands, Db, Draw, Filters, GeoJson, Jobs, Json, open_collection
from seenit.cli.groups import SearchFlags
from seenit.draw.wording import details_of, likeness_of
from seenit.errors import InputError
from seenit.records.options import MIN_BUDGET, Filter, numbers
from seenit.records.results import Result

if TYPE_CHECKING:
    from seenit.jit.arrays import U8

commands = Commands()


@commands.add(
    "search",
    "shop photo.jpg --draw result.png",
    "shop shelf.jpg --box 120,80,400,600 --where format=hardback",
    "http://127.0.0.1:8000 photo.jpg --budget 512",
    "shop inbox/ --csv > results.csv",
    "archive clip.mp4@12.5 --box 40,60,200,280 --top 100 --draw sheet.png",
)
def search(
    db: Db,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="QUERY", help="Photos, moments (clip.mp4@12.5), folders or CSV lists."),
    ],
    box: BoxText = None,
    *,
    wanted: Filters,
    options: SearchFlags,
    budget: Annotated[
        int | None,
        typer.Option(
            min=MIN_BUDGET, metavar="BYTES", help="Describe each photo here, and send at most this much."
        ),
    ] = None,
    draw: Draw = None,
    geojson: GeoJson = None,
    jobs: Jobs = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each hit.")] = False,
    as_json: Json = False,
) -> None:
    """Find which items a photo shows, and where in it. A video gives a hit for each appearance."""
    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")
    if (similar := options["similar"]) and budget:
        raise InputError("--similar needs the photo itself, so it cannot be used with --budget.")
    region = numbers(box, "--box", "X,Y,W,H")
    Filter.of(**wanted)  # report a bad filter once, not for each query
    queries = queries_in(paths)
    with open_collection(db) as collection:
        collection.warm(similar)  # so that `ms` is the search's time, not the start-up's
        ask = partial(collection.search, box=region, budget=budget, **options, **wanted)

        def picture(query: Path, result: Result, side: int) -> "U8":
            from seenit.draw.results import draw_result

            return draw_result(query, result, collection.thumbnail, region, side)

        report(ask, queries, jobs, picture, draw, geojson, as_json, as_csv, similar, options["top"])


@commands.add("compare", "cover.jpg photo.jpg --draw points.png")
def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="A picture.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="A photo that may show it.")],
    draw: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Draw the matched points in a .png or .jpg.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Tell whether two photos show the same thing, with no collection."""
    result = seenit.compare(first, second)
    if as_json:
        output.print_json(result)
    elif not result:
        but = "".join(f" It is like it, but {likeness_of(hit)}." for hit in result.related)
        output.say(f"{second} does not show {first}.{but}")
    for hit in result.hits if not as_json else ():
        corners = " ".join(f"({x:.0f}, {y:.0f})" for x, y in hit.outline or ())
        output.say(
            f"{second} ", ("shows", "green"), f" {first}: {details_of(hit)}", (f"  at {corners}", "dim")
        )
    if draw:
        from seenit.draw.canvas import save
        from seenit.draw.results import draw_matches

        save(draw_matches(first, second, result), draw)
    raise typer.Exit(0 if result else 1)
