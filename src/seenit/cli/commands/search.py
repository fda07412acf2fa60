"""`seenit search` and `compare`."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import seenit
from seenit.cli import output
from seenit.cli.answers import Answer, report
from seenit.cli.arguments import BoxText, Db, Draw, Filters, GeoJson, Jobs, Json, examples, open_collection
from seenit.cli.groups import SearchFlags, with_groups
from seenit.draw.wording import details_of
from seenit.errors import InputError
from seenit.records.options import MIN_BUDGET, Filter, numbers
from seenit.records.results import Result

if TYPE_CHECKING:
    from seenit.jit.arrays import U8


def register(app: typer.Typer) -> None:
    usage = examples(
        "seenit search shop photo.jpg --draw result.png",
        "seenit search shop shelf.jpg --box 120,80,400,600 --where format=hardback",
        "seenit search http://127.0.0.1:8000 photo.jpg --budget 512",
        "seenit search shop inbox/ --csv > results.csv",
        "seenit search archive clip.mp4@12.5 --box 40,60,200,280 --top 100 --draw sheet.png",
    )
    app.command(epilog=usage)(search)
    app.command(epilog=examples("seenit compare cover.jpg photo.jpg --draw points.png"))(compare)


@with_groups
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
    from seenit.evaluation.queries import search_all
    from seenit.media.listing import expand

    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")
    if (similar := options["similar"]) and budget:
        raise InputError("--similar needs the photo itself, so it cannot be used with --budget.")
    region = numbers(box, "--box", "X,Y,W,H")
    Filter.of(**wanted)  # report a bad filter once, not for each query
    if not (queries := list(expand(paths))):
        raise InputError(f"{paths[0]} holds no photos.")
    with open_collection(db) as collection:
        collection.warm(similar)  # so that `ms` is the search's time, not the start-up's
        ask = partial(collection.search, box=region, budget=budget, **options, **wanted)

        def picture(query: Path, result: Result, side: int) -> "U8":
            from seenit.draw.results import draw_result

            return draw_result(query, result, collection.thumbnail, region, side)

        with contextlib.closing(search_all(ask, queries, jobs)) as results:
            answers: Iterable[Answer] = zip((query.path for query in queries), results, strict=True)
            report(
                _noting_more(answers, options["top"]),
                len(queries),
                picture,
                draw,
                geojson,
                as_json=as_json,
                as_csv=as_csv,
                similar=similar,
            )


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
        output.say(f"{second} does not show {first}.")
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


def _noting_more(answers: Iterable[Answer], top: int) -> Iterator[Answer]:
    for query, result in answers:
        yield query, result
        last = result.hits[-1] if isinstance(result, Result) and len(result.hits) == top > 1 else None
        if last and last.verified and last.start_s is not None:
            output.note(f"{query} may appear more than these {top} times: raise --top.")
