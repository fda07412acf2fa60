"""Taking the rows of a picture's views out whole, and storing them again under new ids.

Segments, landmarks and shards all rely on a view never changing. So one that comes back, or goes to another
item, is a new view.
"""

from collections.abc import Iterable, Iterator
from sqlite3 import Connection
from typing import Any

from seenit.store.sql import checksum_of, marks

Row = tuple[str, dict[str, Any]]  # a table, and the values by column

# What a view's checksum covers.
VIEW_NUMBERS = (
    "views.item, width, height, time_s, start_s, end_s,"
    " page, region_x, region_y, picture_width, picture_height"
)
_NUMBERS = VIEW_NUMBERS.removeprefix("views.").split(", ")


def view_checksum(*numbers: float | None) -> int:
    """Take the `VIEW_NUMBERS`. Those of a page and a region count only if there is one, as in format 1."""
    return checksum_of(*(numbers if any(each is not None for each in numbers[6:]) else numbers[:6]))


def rows_of(connection: Connection, table: str, column: str, value: int) -> list[Row]:
    cursor = connection.execute(f"SELECT * FROM {table} WHERE {column} = ?", [value])
    names = [each[0] for each in cursor.description]
    return [(table, dict(zip(names, row, strict=True))) for row in cursor]


def view_rows(connection: Connection, picture_id: int) -> Iterator[Row]:
    """Yield each view of a picture in order, followed by its codes and thumbnail."""
    for view in sorted(rows_of(connection, "views", "picture", picture_id), key=lambda row: row[1]["id"]):
        yield view
        for table in ("codes", "thumbnails"):
            yield from rows_of(connection, table, "view", view[1]["id"])


def insert_rows(connection: Connection, rows: Iterable[Row], item_id: int) -> None:
    """Store rows for an item. Codes and thumbnails belong to the view before them."""
    view_id = None
    for table, values in rows:
        if table == "views":
            numbers = [values[name] for name in _NUMBERS]
            values = values | {"id": None, "item": item_id}
            if view_checksum(*numbers) == values["checksum"]:  # damage must not get a fresh one
                values["checksum"] = view_checksum(item_id, *numbers[1:])
        elif table in ("codes", "thumbnails"):
            values["view"] = view_id
        query = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks(values)})"
        row_id = connection.execute(query, list(values.values())).lastrowid
        view_id = row_id if table == "views" else view_id
