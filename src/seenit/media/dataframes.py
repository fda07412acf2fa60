"""DataFrames of any library, and Parquet files, as rows of text."""

import hashlib
import io
import itertools
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import PureWindowsPath
from typing import Any, BinaryIO

from seenit.errors import InputError
from seenit.media.bombs import check_ratio
from seenit.media.cells import column_texts
from seenit.media.formats import starts_picture
from seenit.media.virtual import START_BYTES, HeldFile, VirtualPath, cause_of

DATAFRAME = "The DataFrame"  # in messages
_BATCH_ROWS = 256  # which may hold pictures
_CELL_BYTES = 8  # at least, once it is read. A run of equal cells is stored as one

Rows = Iterator[tuple[int, list[str]]]


class PictureCell(str):
    """A cell that holds a picture itself. Its text is the picture's name."""

    file: VirtualPath


def is_dataframe(thing: object) -> bool:
    if not (hasattr(type(thing), "columns") or hasattr(type(thing), "column_names")):
        return False
    import narwhals

    return isinstance(narwhals.from_native(thing, pass_through=True), narwhals.DataFrame | narwhals.LazyFrame)


def dataframe_rows(native: Any) -> tuple[list[str], Rows]:
    """Return the headings, and the rows with their places, from 0. An index that has a name is a column."""
    import narwhals

    if narwhals.dependencies.is_pandas_like_dataframe(native):
        if named := [each for each in native.index.names if each is not None and each not in native.columns]:
            native = native.reset_index(named)
        if native.columns.has_duplicates:
            twice = native.columns[native.columns.duplicated()][0]
            raise InputError(f"{DATAFRAME} has two columns called {twice!r}: rename or delete one.")
    frame = narwhals.from_native(native)
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return list(map(str, frame.columns)), _rows([frame], _Pictures(spooled=False))


def parquet_rows(file: BinaryIO, name: str) -> tuple[list[str], Rows]:
    import narwhals

    try:
        from pyarrow import ArrowException, Table, parquet
    except ImportError:
        raise InputError(f"{name} is Parquet, which needs an extra: pip install 'seenit[parquet]'.") from None

    def damaged(error: Exception) -> InputError:
        return InputError(f"{name} is a damaged or unusual Parquet file ({cause_of(error)}).")

    def rows() -> Rows:
        batches = (Table.from_batches([each]) for each in reader.iter_batches(_BATCH_ROWS, columns=headings))
        try:
            yield from _rows(map(narwhals.from_native, batches), _Pictures(spooled=True))
        except (ArrowException, OSError, ValueError, OverflowError) as error:
            raise damaged(error) from error

    try:
        size, reader = file.seek(0, io.SEEK_END), parquet.ParquetFile(file)
        about = reader.metadata
        groups = [about.row_group(each) for each in range(about.num_row_groups)]
        unpacked = sum(
            each.total_byte_size + _CELL_BYTES * each.num_rows * each.num_columns for each in groups
        )
        headings = [each for each in reader.schema_arrow.names if not each.startswith("__index_level_")]
    except (ArrowException, OSError, ValueError) as error:
        raise damaged(error) from error
    check_ratio(name, size, unpacked, "save it as CSV")
    return headings, rows()


def _rows(frames: Iterable[Any], pictures: "_Pictures") -> Rows:
    places = itertools.count()
    for frame in frames:
        columns = [_texts(column, pictures) for column in frame.iter_columns()]
        yield from ((next(places), list(cells)) for cells in zip(*columns, strict=True))


def _texts(column: Any, pictures: "_Pictures") -> list[str]:
    import narwhals

    values = column.to_list()
    if column.null_count():  # pandas has several kinds of missing value
        values = [None if gap else each for each, gap in zip(values, column.is_null().to_list(), strict=True)]
    if column.dtype.is_numeric():
        return column_texts(values, 7 if column.dtype == narwhals.Float32 else 17)
    cells: Sequence[Any] = [each if isinstance(each, str) else pictures.cell_for(each) for each in values]
    texts = column_texts([None if isinstance(each, PictureCell) else each for each in cells])
    return [cell if isinstance(cell, PictureCell) else text for cell, text in zip(cells, texts, strict=True)]


class _Pictures:
    """Holds the pictures in a table's cells. Those of a file wait on disk, as it may not fit in memory."""

    def __init__(self, spooled: bool) -> None:
        self._spooled, self._lock = spooled, threading.Lock()
        self._file: Any = None

    def cell_for(self, value: Any) -> Any:
        """Return a `PictureCell` for a file's bytes, a Pillow image or an array, and else the value."""
        name = None
        if isinstance(value, dict) and value.keys() == {"bytes", "path"}:  # as Hugging Face stores pictures
            value, name = value["bytes"] or value["path"], PureWindowsPath(value["path"] or "").name
        if isinstance(value, bytes) and starts_picture(value[:START_BYTES]):
            name, open_it = name or hashlib.sha256(value).hexdigest()[:12], self._keep(value)
        elif hasattr(value, "getpixel") or (getattr(value, "ndim", 0) >= 2 and min(value.shape[:2]) >= 16):
            from seenit.media.encoding import encoded

            name, open_it = "picture", partial(encoded, value)
        else:
            return value
        cell = PictureCell(name)
        cell.file = VirtualPath(HeldFile(name, open_it))
        return cell

    def _keep(self, content: bytes) -> Callable[[], BinaryIO]:
        if not self._spooled:
            return partial(io.BytesIO, content)
        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as this object)
                weakref.finalize(self, self._file.close)
            return partial(self._read, self._file.seek(0, io.SEEK_END), self._file.write(content))

    def _read(self, start: int, length: int) -> BinaryIO:
        with self._lock:
            self._file.seek(start)
            return io.BytesIO(self._file.read(length))
