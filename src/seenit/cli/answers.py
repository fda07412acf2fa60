"""What the commands that search by photo share: ask, print, draw, map and set the exit status."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from seenit.cli import hits, output
from seenit.errors import InputError
from seenit.media.virtual import AnyPath
from seenit.records.results import Result

if TYPE_CHECKING:
    from seenit.jit.arrays import U8
    from seenit.media.listing import Entry, Skipped

Answer = tuple[AnyPath, Result]
Picture = Callable[..., "U8"]  # of a query and its result, with a `side` in pixels

_MOST_ON_A_SHEET = 48


def queries_in(paths: list[str], root: str | None = None) -> "list[Entry | Skipped]":
    from seenit.media.given import located_root
    from seenit.media.listing import expand

    if not (queries := list(expand(paths, root=located_root(root)))):
        raise InputError(f"{paths[0]} holds no photos.")
    return queries


def report(
    results: Generator[Result, None, None],
    queries: "list[Entry | Skipped]",
    picture_of: Picture,
    draw: Path | None,
    geojson: Path | None,
    as_json: bool,
    as_csv: bool = False,
    similar: bool = False,
    top: int = 0,
) -> NoReturn:
    from seenit.media.tables import write_table

    total, tally = len(queries), Counter[str]()
    with closing(results):
        answers: Iterable[Answer] = zip((query.path for query in queries), results, strict=True)
        if draw:
            answers = _drawn(answers, total, picture_of, draw)
        if geojson:
            answers = _mapped(answers, geojson)
        answers = _counted(answers, tally, similar, top)
        if as_csv:
            rows = (row for each in answers for row in hits.csv_rows(*each))
            write_table(output.csv_stream(), hits.CSV_HEADER, rows)
        else:
            for query, result in answers:
                hits.print_result(query, result, as_json, similar)
    if total > 1 and not as_json:
        output.note(", ".join(f"{number:,} {outcome}" for outcome, number in tally.most_common()) + ".")
    raise typer.Exit(0 if tally["matched"] else 2 if tally["unreadable"] else 1)


def _counted(answers: Iterable[Answer], tally: Counter[str], similar: bool, top: int) -> Iterator[Answer]:
    """Pass the answers on, count their outcomes, and note those that `top` may have cut short."""
    for query, result in answers:
        yield query, result
        if result.error:
            tally["unreadable"] += 1
            continue
        tally["matched" if result or (similar and result.hits) else "without a match"] += 1
        last = result.hits[-1] if len(result.hits) == top > 1 else None
        if last and last.verified and last.start_s is not None and last.query_start_s is None:
            output.note(f"{query} may appear more than these {top} times: raise --top.")


def _mapped(answers: Iterable[Answer], target: Path) -> Iterator[Answer]:
    """Pass the answers on, and write where they were taken."""
    from seenit.landmarks.geojson import write_geojson

    results = []
    for query, result in answers:
        yield query, result
        results += [] if result.error else [result]
    if results:  # or a mistyped name would empty an earlier file
        write_geojson(results, target)
        output.note(f"Wrote {target}.")


def _drawn(answers: Iterable[Answer], total: int, picture_of: Picture, target: Path) -> Iterator[Answer]:
    """Pass the answers on, and draw them all on one sheet, or each in a folder."""
    from seenit.draw.canvas import PICTURE_SUFFIXES, save, sheet

    to_folder = target.is_dir() or not target.suffix
    if not to_folder and (total > _MOST_ON_A_SHEET or target.suffix.lower() not in PICTURE_SUFFIXES):
        raise InputError(
            f"--draw takes a folder, or for up to {_MOST_ON_A_SHEET} queries a .png, .jpg or .webp."
        )
    pictures, seen = [], Counter[str]()
    for query, result in answers:
        yield query, result
        if not result.error:
            picture = picture_of(query, result, side=800 if to_folder or total == 1 else 560)
            seen[query.stem] += 1
            if to_folder:
                save(
                    picture,
                    target / f"{query.stem}.result{seen[query.stem] if seen[query.stem] > 1 else ''}.jpg",
                )
            else:
                pictures.append(picture)
    if pictures:
        save(sheet(pictures), target)
    if seen:
        output.note(f"Drew {target}.")
