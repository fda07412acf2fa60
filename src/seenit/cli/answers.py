"""What a search command does with its results: print them, draw them, map them and set the exit status."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import typer

from seenit.cli import hits, output
from seenit.errors import InputError
from seenit.records.results import Result

if TYPE_CHECKING:
    from seenit.jit.arrays import U8

Answer = tuple[Path, Result | InputError]
Picture = Callable[..., "U8"]  # of a query and its result, with a `side` in pixels

_MOST_ON_A_SHEET = 48


def report(
    answers: Iterable[Answer],
    total: int,
    picture_of: Picture,
    draw: Path | None,
    geojson: Path | None,
    *,
    as_json: bool,
    as_csv: bool = False,
    similar: bool = False,
) -> NoReturn:
    if draw:
        answers = _drawn(answers, total, picture_of, draw)
    if geojson:
        answers = _mapped(answers, geojson)
    tally = _print_all(answers, as_csv, as_json, similar)
    if total > 1 and not as_json:
        output.note(", ".join(f"{number:,} {outcome}" for outcome, number in tally.most_common()) + ".")
    raise typer.Exit(0 if tally["matched"] else 2 if tally["unreadable"] else 1)


def _print_all(answers: Iterable[Answer], as_csv: bool, as_json: bool, similar: bool) -> Counter[str]:
    from seenit.media.tables import write_table

    tally: Counter[str] = Counter()

    def counted() -> Iterator[Answer]:
        for query, result in answers:
            if isinstance(result, InputError):
                tally["unreadable"] += 1
            else:
                tally["matched" if result or (similar and result.hits) else "without a match"] += 1
            yield query, result

    if as_csv:
        write_table(
            output.csv_stream(), hits.CSV_HEADER, (row for each in counted() for row in hits.csv_rows(*each))
        )
    else:
        for query, result in counted():
            hits.print_result(query, result, as_json, similar)
    return tally


def _mapped(answers: Iterable[Answer], target: Path) -> Iterator[Answer]:
    """Pass the answers on, and write where they were taken."""
    from seenit.landmarks.geojson import write_geojson

    results = []
    for query, result in answers:
        yield query, result
        results += [result] if isinstance(result, Result) else []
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
        if isinstance(result, Result):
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
