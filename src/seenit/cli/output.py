"""What commands print. Results go to standard output; errors, notes and progress go to standard error."""

import codecs
import contextlib
import dataclasses
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, TextIO, cast

import typer

from seenit.errors import InputError

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
_TABLE_ROWS = 500  # laid out at a time, so that a long table starts at once


def check_one_format(as_csv: bool, as_json: bool) -> None:
    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")


def print_json(record: Any) -> None:
    """Print a dataclass or a dictionary as one line of JSON."""
    typer.echo(json.dumps(record, default=_plain))


def say(*parts: object, err: bool = False) -> None:
    """Print a line. A part is any value, or a (value, style) pair with a colour, "bold" or "dim"."""
    print("".join(_styled(part, err) for part in parts), file=sys.stderr if err else sys.stdout, flush=True)


def print_outcome(record: Any, as_json: bool, sentence: str) -> None:
    """Print what a command did, as JSON or for people."""
    if as_json:
        print_json(record)
    else:
        say(sentence)


def note(message: str) -> None:
    say((message, "dim"), err=True)


def complain(message: str) -> None:
    say(("Error: ", "red"), message, err=True)


def warn(kind: str, message: object, err: bool = True) -> None:
    """Print a remark on one file, behind a word such as "Skipped"."""
    say((f"{kind:11}", "yellow"), short(str(message)), err=err)


def print_failure(query: object, message: str, as_json: bool) -> None:
    """Report a query that could not be read, while the others go on."""
    if as_json:
        print_json({"query": query, "error": message})
    complain(message if message.startswith(str(query)) else f"{query}: {message}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Print aligned columns, and return the number of rows. None is an empty cell."""
    rows, printed = iter(rows), 0
    while some := list(itertools.islice(rows, _TABLE_ROWS)):
        cells = [["" if cell is None else escaped(cell) for cell in row] for row in some]
        (_print_folded if sys.stdout.isatty() else _print_whole)(header, cells)
        printed += len(some)
    return printed


def print_records(
    records: Iterable[Any], as_json: bool, header: Sequence[str], row_of: Callable[[Any], Sequence[object]]
) -> bool:
    """Print a line of JSON for each record, or a table. Return False for an empty table, to be explained."""
    if not as_json:
        return print_table(header, map(row_of, records)) > 0
    for record in records:
        print_json(record)
    return True


def _print_folded(header: Sequence[str], rows: list[list[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold") for heading in header)
    table = Table(*columns, box=None, pad_edge=False, show_header=any(header))
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)


def _print_whole(header: Sequence[str], rows: list[list[str]]) -> None:
    """Print unfolded rows for a pipe, without Rich's tables, which lay out only 3,000 rows a second."""
    from rich.cells import cell_len, set_cell_size

    lines = [list(map(escaped, header)), *rows] if any(header) else rows
    widths = [max(map(cell_len, column)) for column in itertools.zip_longest(*lines, fillvalue="")]
    for line in lines:
        print("  ".join(map(set_cell_size, line, widths)).rstrip())


def csv_stream() -> TextIO:
    """Return standard output for CSV: UTF-8, with the BOM that Excel needs if it leads to a file.

    On a terminal, control characters are spelled out as in all other output.
    """
    if sys.stdout.isatty():
        return cast(TextIO, SimpleNamespace(write=lambda row: say(row.removesuffix("\r\n"))))
    starts_file = sys.stdout.seekable() and sys.stdout.tell() == 0
    encoding = "utf-8-sig" if starts_file else "utf-8"
    return cast(TextIO, codecs.getwriter(encoding)(sys.stdout.buffer, "backslashreplace"))


@contextlib.contextmanager
def progress(description: str) -> Iterator[Callable[..., None]]:
    """Show a bar with the time left, on a terminal only. Call what is yielded with (done, total).

    Where the steps differ in length, pass the share of the work that is done as well.
    """
    if not sys.stderr.isatty():
        yield lambda *counts: None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TextColumn("{task.fields[counts]}", "progress.download"),
        progress.TimeRemainingColumn(),
    )
    terminal = console.Console(stderr=True, soft_wrap=True)
    with progress.Progress(
        *columns, console=terminal, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(escaped(description), total=None, counts="")

        def advance(done: float, total: float | None, share: float | None = None) -> None:
            counts = f"{int(done):,}/{f'{int(total):,}' if total else '?'}"
            completed = done if share is None else share * (total or 0)
            bar.update(task, completed=completed, total=total, counts=counts)

        yield advance


def escaped(value: object) -> str:
    """Spell out control characters, so that a label cannot inject terminal escape sequences."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else noun + 's'}"


def short(text: str | None) -> str:
    """Leave the current folder out of a path, or of a sentence that starts with one."""
    return (text or "").removeprefix(os.getcwd() + os.sep)  # noqa: PTH109


def _styled(part: object, err: bool) -> str:
    value, style = part if isinstance(part, tuple) else (part, None)
    text = escaped(value)
    if style is None or os.environ.get("NO_COLOR") or not (sys.stderr if err else sys.stdout).isatty():
        return text
    return typer.style(text, **({style: True} if style in ("bold", "dim") else {"fg": style}))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, os.PathLike):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)
