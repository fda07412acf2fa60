"""`seenit search` and `compare`."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import seenit
from seenit.cli import output
from seenit.cli.answers import queries_in, report
from seenit.cli.arguments import BoxText, Commands, Db, Draw, Filters, GeoJson, Jobs, Json, open_collection
from seenit.cli.commands.footage import ClipsTo, SaveTo, save_hits
from seenit.cli.groups import SearchFlags
from seenit.cli.roots import Root
from seenit.draw.wording import details_of, in_query_order, likeness_of
from seenit.errors import InputError
from seenit.media.virtual import AnyPath
from seenit.records.options import MIN_BUDGET, Filter, numbers
from seenit.records.results import Hit, Result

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
    "archive programme.mp4 --save shared.edl",
)
def search(
    db: Db,
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="QUERY", help="Photos, videos, moments (clip.mp4@12.5), folders, archives, lists or URLs."
        ),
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
    root: Root = None,
    draw: Draw = None,
    geojson: GeoJson = None,
    save: SaveTo = None,
    clips: ClipsTo = None,
    jobs: Jobs = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with a row for each hit.")] = False,
    as_json: Json = False,
) -> None:
    """Find which items a photo shows, and where in it. A stored video gives a hit for each appearance.

    A video as the query gives each stretch that it shares with a stored one, with the times in both.
    """
    from seenit.media.listing import is_video

    output.check_one_format(as_csv, as_json)
    if (similar := options["similar"]) and budget:
        raise InputError("--similar needs the photo itself, so it cannot be used with --budget.")
    region = numbers(box, "--box", "X,Y,W,H")
    Filter.of(**wanted)  # report a bad filter once, not for each query
    queries = queries_in(paths, root)
    with open_collection(db) as collection:
        collection.warm(similar)  # so that `ms` is the search's time, not the start-up's
        search_many: Callable[..., Generator[Result, None, None]] = partial(
            collection.search_many, box=region, budget=budget, jobs=jobs, **options, **wanted
        )
        found: list[Hit] = []  # to be saved

        def results() -> Generator[Result, None, None]:
            if len(queries) == 1 and is_video(queries[0].path):
                with output.progress("Looking") as advance:
                    (result,) = search_many(queries, progress=lambda share: advance(100 * share, 100))
                found.extend(in_query_order(result.hits))
                yield result
                return
            with closing(search_many(queries)) as streamed:
                for result in streamed:
                    found.extend(in_query_order(result.hits) if save or clips else ())
                    yield result

        def picture(query: AnyPath, result: Result, side: int) -> "U8":
            from seenit.draw.results import draw_result
            from seenit.records.notebook import still_of

            return draw_result(still_of(query, result), result, collection.thumbnail, region, side)

        try:
            report(results(), queries, picture, draw, geojson, as_json, as_csv, similar, options["top"])
        except typer.Exit as ending:
            if ending.exit_code != 2:  # or a mistyped name would empty an earlier export
                save_hits(collection, found, save, clips)
            raise


@commands.add(
    "compare", "cover.jpg photo.jpg --draw points.png", "proof.png final.png --differences changes.html"
)
def compare(
    first: Annotated[str, typer.Argument(metavar="A", help="A picture.")],
    second: Annotated[str, typer.Argument(metavar="B", help="A photo that may show it.")],
    draw: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Draw the matched points in a .png or .jpg.")
    ] = None,
    differences: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Show the two aligned: with a slider in a .html, or in a .png or .jpg."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Tell whether two photos show the same thing, with no collection."""
    from seenit.media.given import located_name

    first, second = located_name(first), located_name(second)
    result = seenit.compare(first, second)
    if as_json:
        output.print_json(result)
    elif not result:
        but = "".join(f" It is like it, but {likeness_of(hit)}." for hit in result.related)
        output.say(f"{second} does not show {first}.{but}")
    for hit in result.hits if not as_json else ():
        corners = " ".join(f"({x:z.0f}, {y:z.0f})" for x, y in hit.outline or ())
        but = f", but {likeness_of(hit)}" if hit.differences else ""
        output.say(
            f"{second} ", ("shows", "green"), f" {first}: {details_of(hit)}{but}", (f"  at {corners}", "dim")
        )
    if draw:
        from seenit.draw.canvas import save
        from seenit.draw.results import draw_matches

        save(draw_matches(first, second, result), draw)
    if differences and not (result.hits or result.related):
        output.note(f"They cannot be aligned, so {differences} was not written.")
    elif differences:
        seenit.overlay(first, second, result).save(differences)
    raise typer.Exit(0 if result else 1)
