"""What a spreadsheet shows and calamine does not tell: leading zeros, and formulas that have no value."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse, parse

Cell = tuple[int, int]  # row and column, from 0

_PADDED = re.compile(r"0[0\- ]*0")  # a number format such as 00000 or 000-0000
_MOST_REPEATS = 10_000


@dataclass
class SheetMarks:
    shown: dict[Cell, Callable[[Any], Any]] = field(default_factory=dict)  # from a value to what is seen
    uncalculated: list[Cell] = field(default_factory=list)  # with rows from 1
    merged: list[tuple[Cell, Cell]] | None = None  # of an .ods, where calamine gives none


def marks_in(content: bytes) -> dict[str, SheetMarks]:
    """Return the marks of each sheet of an .xlsx or .ods file."""
    if not content.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        if "content.xml" in (names := book.namelist()):
            return dict(_ods_marks(book.open("content.xml")))
        return dict(_xlsx_marks(book)) if "xl/workbook.xml" in names else {}


def _xlsx_marks(book: zipfile.ZipFile) -> Iterator[tuple[str, SheetMarks]]:
    names = set(book.namelist())

    def found(part: str, path: str) -> list[dict[str, str]]:
        return list(map(_attributes, parse(book.open(part)).findall(path))) if part in names else []

    codes = {
        each.get("numFmtId"): re.sub(r'[\\"]', "", each.get("formatCode", "").partition(";")[0])
        for each in found("xl/styles.xml", "{*}numFmts/{*}numFmt")
    }
    styles = [codes.get(each.get("numFmtId"), "") for each in found("xl/styles.xml", "{*}cellXfs/{*}xf")]
    padding = {str(at): partial(_padded, code) for at, code in enumerate(styles) if _PADDED.fullmatch(code)}
    # A library that cannot calculate stores 0 or nothing for a formula, and asks for this.
    stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in found("xl/workbook.xml", "{*}calcPr"))
    parts = {each["Id"]: each["Target"] for each in found("xl/_rels/workbook.xml.rels", "{*}Relationship")}
    for sheet in found("xl/workbook.xml", "{*}sheets/{*}sheet"):
        part, marks = posixpath.join("/xl", parts.get(sheet.get("id", ""), ""))[1:], SheetMarks()
        markup = book.read(part) if part in names else b""
        if not (markup and (padding or re.search(rb"[<:]f[ >/]", markup))):
            continue
        for (row, column), cell in _xlsx_cells(io.BytesIO(markup)):
            value = cell.findtext("{*}v")
            is_bare = (not value and cell.get("t") not in ("str", "inlineStr")) or (stale and value == "0")
            if is_bare and cell.find("{*}f") is not None:
                marks.uncalculated.append((row + 1, column))
                marks.shown[row, column] = partial(_instead, "")
            elif value and cell.get("s") in padding:
                marks.shown[row, column] = padding[cell.attrib["s"]]
        yield sheet["name"], marks


def _xlsx_cells(markup: IO[bytes]) -> Iterator[tuple[Cell, Element]]:
    """A row or a cell that does not say where it is follows the one before."""
    row = 0
    for _, element in iterparse(markup):
        if _local(element.tag) == "row":
            row, column = int(element.get("r", row + 1)), 0
            for cell in element:
                letters = cell.get("r", "").rstrip("0123456789")
                column = sum(26**at * (ord(each) - 64) for at, each in enumerate(letters[::-1])) or column + 1
                yield (row - 1, column - 1), cell
            element.clear()


def _padded(code: str, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float) or value % 1 or not 0 <= value < 1e15:
        return value
    digits = list(str(int(value)).zfill(code.count("0")))
    shown = [digits.pop() if each == "0" else each for each in reversed(code)]
    return "".join([*digits, *reversed(shown)])


def _ods_marks(markup: IO[bytes]) -> Iterator[tuple[str, SheetMarks]]:
    row, marks, merged = 0, SheetMarks(), list[tuple[Cell, Cell]]()
    for _, element in iterparse(markup):
        if _local(element.tag) == "table":
            marks.merged = merged
            yield _attributes(element).get("name", ""), marks
            row, marks, merged = 0, SheetMarks(), []
        elif _local(element.tag) == "table-row":
            column, down = 0, int(_attributes(element).get("number-rows-repeated", 1))
            for cell in element:
                about, text = _attributes(cell), cell.findtext("{*}p") or ""
                across = int(about.get("number-columns-repeated", 1))
                if about.get("value-type") == "float" and re.fullmatch(r"0[\d\- ]*\d", text):
                    for at in range(min(down * across, _MOST_REPEATS)):
                        marks.shown[row + at // across, column + at % across] = partial(_instead, text)
                elif about.get("value-type") == "error":
                    marks.shown[row, column] = partial(_instead, "")
                elif "formula" in about and "value-type" not in about and not len(cell):
                    marks.uncalculated.append((row + 1, column))
                if (span := int(about.get("number-rows-spanned", 1))) > 1:
                    merged.append(((row, column), (row + span - 1, column)))
                column += across
            row += down
            element.clear()


def _instead(text: str, _: Any) -> str:
    return text


def _attributes(element: Element) -> dict[str, str]:
    return {_local(name): value for name, value in element.attrib.items()}


def _local(name: str) -> str:
    return name.rpartition("}")[2]
