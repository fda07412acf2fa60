"""The collection's own model, and its figures."""

import zlib
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING

from seenit.errors import CollectionError
from seenit.records.items import Info
from seenit.store.database import Database
from seenit.store.sql import scalar

if TYPE_CHECKING:
    from seenit.codes.model import Model


def write_model(connection: Connection, model: "Model") -> None:
    data = model.to_bytes()
    connection.execute("DELETE FROM model")
    connection.execute("INSERT INTO model VALUES (?, ?)", (zlib.crc32(data), data))


def read_model(database: Database) -> "Model":
    from seenit.codes.model import Model

    with database.read() as connection:
        checksum, data = connection.execute("SELECT checksum, data FROM model").fetchone()
    if zlib.crc32(data) != checksum:
        raise CollectionError(f"The model in {database.folder} is damaged: restore it from a backup.")
    database.hold_to_model(checksum)
    return Model.from_bytes(data)


def read_info(database: Database, model: "Model") -> Info:
    with database.read() as connection:
        items, views, thumbnails = connection.execute(
            "SELECT items, views, thumbnail_bytes FROM state"
        ).fetchone()
        query = "SELECT count(*), total(count) FROM vector_sets"
        vector_sets, vector_codes = connection.execute(query).fetchone()
        return Info(
            items=items,
            views=views,
            labels=scalar(connection, "SELECT count(DISTINCT value) FROM tags WHERE key = 'label'"),
            positioned=scalar(connection, "SELECT count(latitude) FROM items"),
            channels=dict(connection.execute("SELECT name, views FROM channels")),
            model=model.digests,
            segments=scalar(connection, "SELECT count(*) FROM segments"),
            disk_bytes=_disk_bytes(database.folder),
            thumbnail_bytes=thumbnails,
            format_version=scalar(connection, "PRAGMA user_version"),
            read_only=database.read_only,
            places=scalar(connection, "SELECT count(DISTINCT place) FROM place_pictures"),
            place_pictures=scalar(
                connection, "SELECT count(*) FROM (SELECT DISTINCT place, digest FROM place_pictures)"
            ),
            recordings=scalar(connection, "SELECT count(*) FROM recordings"),
            track_points=scalar(connection, "SELECT coalesce(sum(points), 0) FROM recordings"),
            vector_sets=vector_sets,
            vector_codes=int(vector_codes),
            pictures=scalar(connection, "SELECT count(*) FROM pictures"),
            kept_videos=scalar(connection, "SELECT count(*) FROM footage"),
            kept_bytes=scalar(connection, "SELECT coalesce(sum(bytes), 0) FROM footage"),
            videos=scalar(connection, "SELECT count(*) FROM videos"),
        )


def _disk_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a merge has just deleted it
            total += path.stat().st_size if path.is_file() else 0
    return total
