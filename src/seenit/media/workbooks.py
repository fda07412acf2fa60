"""The sheets of .xlsx, .xls, .xlsb and .ods files, as text.

calamine holds a sheet as a full grid, so one cell far from the rest can take gigabytes, and it ends the
process if it cannot have them. It therefore runs in a worker, with limits on memory and time.
"""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from seenit.errors import InputError, LimitError, RemoteError
from seenit.media.bombs import check_ratio

_MAX_MEMORY_BYTES = 2 * 2**30
_CPU_S, _CPU_S_A_MEGABYTE = 5, 20  # for a workbook that misstates the sizes of its parts
_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods))#([^/\\]+)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Worksheet:
    name: str
    is_visible: bool
    rows: list[tuple[int, list[str]]]  # those that hold anything, with their numbers
    uncalculated: list[tuple[int, int]]  # the row's number and the column's index of formulas with no value


def split_sheet(name: str) -> tuple[str, str | None]:
    """Return the file and the sheet that `stock.xlsx#Books` names."""
    return (found[1], found[2]) if (found := _SHEET.fullmatch(name)) else (name, None)


def starts_workbook(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_sheets(content: bytes, name: str) -> list[Worksheet]:
    from seenit.system.processes import Worker

    check_ratio(name, len(content), _unpacked_size(content), "save its list as CSV")
    worker = Worker(__name__)
    try:
        answer = worker.ask([content])[0]
    except RemoteError:
        raise LimitError(
            f"{name} is too large a workbook, or has a cell far from the rest: save its list as CSV."
        ) from None
    finally:
        worker.process.kill()
        worker.close()
    return sheets_in(answer, name)


def sheets_in(answer: bytes, name: str) -> list[Worksheet]:
    if isinstance(said := json.loads(answer), str):
        raise InputError(f"{name} {said}.")
    return [Worksheet(*each) for each in said]


def _unpacked_size(content: bytes) -> int:
    import zipfile

    with suppress(Exception), zipfile.ZipFile(io.BytesIO(content)) as book:  # the worker names any damage
        return sum(part.file_size for part in book.infolist())
    return 0


def _sheets(content: bytes) -> Iterator[list[Any]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    from seenit.media.cells import column_texts
    from seenit.media.sheet_markup import SheetMarks, marks_in

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    all_marks = marks_in(content)
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        marks = all_marks.get(about.name, SheetMarks())
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=marks.merged is None)
        grid: list[list[Any]] = sheet.to_python(skip_empty_area=False)  # errors, such as #N/A, are empty
        for (row, column), shown in marks.shown.items():
            with suppress(IndexError):
                grid[row][column] = shown(grid[row][column])
        merged = sheet.merged_cell_ranges if marks.merged is None else marks.merged
        for (top, column), (bottom, _) in merged:  # a cell that spans rows speaks for each of them
            for cells in grid[top + 1 : bottom + 1] if column < len(grid[0] if grid else ()) else ():
                cells[column] = grid[top][column]
        filled = {number: cells for number, cells in enumerate(grid, 1) if any(each != "" for each in cells)}
        columns = [column_texts(each, 15) for each in zip(*filled.values(), strict=True)]
        rows = list(zip(filled, zip(*columns, strict=True), strict=True))
        yield [about.name, about.visible == SheetVisibleEnum.Visible, rows, marks.uncalculated]


def answer_to(content: bytes) -> bytes:
    return json.dumps(_sheets_or_fault(content)).encode()


def _sheets_or_fault(content: bytes) -> Any:
    """Return the sheets, or what is wrong with the file."""
    from python_calamine import PasswordError

    from seenit.media.virtual import cause_of

    try:
        return list(_sheets(content))
    except BaseException as error:  # a panic of Rust's is no `Exception`
        if isinstance(error, MemoryError) or "Cell limit" in str(error):
            raise SystemExit(1) from None
        if isinstance(error, PasswordError) or "EncryptedPackage".encode("utf-16-le") in content:
            return "is locked with a password: save a copy without one"
        return f"is damaged, or no workbook that seenit reads ({cause_of(error)}): save it as .xlsx or CSV"


def _answer_within_limits(content: bytes) -> bytes:
    cpu_s = _CPU_S + len(content) * _CPU_S_A_MEGABYTE // 10**6
    for name, most in {"RLIMIT_CORE": 0, "RLIMIT_AS": _MAX_MEMORY_BYTES, "RLIMIT_CPU": cpu_s}.items():
        with suppress(ImportError, ValueError):  # Windows has no such limits, and macOS may refuse one
            import resource

            resource.setrlimit(getattr(resource, name), (most, most))
    return answer_to(content)


if __name__ == "__main__":
    import os

    from seenit.system.processes import serve

    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the parent says what went wrong
    serve(lambda jobs: ([_answer_within_limits(content)] for (content,) in jobs))
