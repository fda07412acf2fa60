"""The codes of another model wait beside those in use, and all take over in one transaction."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain
from sqlite3 import Connection
from typing import Any

from seenit.codes.model import Model
from seenit.codes.rating import Rating
from seenit.codes.views import View
from seenit.collection.rereading.models import ModelChange
from seenit.collection.rereading.readings import NewViews
from seenit.collection.rereading.storage import replace_views
from seenit.places.storage import Codes, write_codes
from seenit.store.sql import scalar
from seenit.store.summary import write_model
from seenit.video.filmstrips import FilmstripChunk

_UNDRAFTED = """
    SELECT 1 FROM (SELECT max(id) AS last FROM views GROUP BY picture)
    WHERE NOT EXISTS (SELECT 1 FROM drafts WHERE view = last)
    UNION ALL SELECT 1 FROM place_pictures
    WHERE NOT EXISTS (SELECT 1 FROM drafts WHERE place_picture = place_pictures.id) LIMIT 1
"""
_TABLES = {"view": "views", "place_picture": "place_pictures"}  # by the column of `drafts` that refers to one


def drop_unusable(connection: Connection, change: ModelChange) -> None:
    """Keep only the sound drafts that this model made from files: a missing file may have come back."""
    connection.create_function("crc32", 1, zlib.crc32, deterministic=True)
    connection.execute(
        """DELETE FROM drafts WHERE model != ? OR NOT from_file OR id IN (
            SELECT draft FROM draft_parts WHERE crc32(CAST(fields AS BLOB)) != checksum
        ) OR view < (
            SELECT max(id) FROM views WHERE picture = (SELECT picture FROM views WHERE id = drafts.view)
        )""",
        [change.key],
    )


def has_draft(connection: Connection, column: str, owner: int) -> bool:
    return scalar(connection, f"SELECT 1 FROM drafts WHERE {column} = ?", [owner]) is not None


def are_complete(connection: Connection) -> bool:
    return scalar(connection, _UNDRAFTED) is None


def write_draft(
    connection: Connection, owner: int, content: NewViews | Codes, change: ModelChange, from_file: bool
) -> bool:
    """Store a draft for a picture's last view, or for a picture of a place, unless that has gone."""
    parts: Iterable[dict[str, Any]]
    if isinstance(content, NewViews):
        about = vars(content) | {"views": None, "filmstrip": [asdict(each) for each in content.filmstrip]}
        column, parts = "view", chain([about], map(asdict, content.views))
    else:
        column, parts = "place_picture", [asdict(content)]
    query = (
        f"INSERT INTO drafts ({column}, model, from_file) SELECT id, ?, ? FROM {_TABLES[column]} WHERE id = ?"
    )
    if not (inserted := connection.execute(query, (change.key, from_file, owner))).rowcount:
        return False
    texts = (json.dumps(part, default=_plain) for part in parts)
    rows = ((inserted.lastrowid, zlib.crc32(text.encode()), text) for text in texts)
    connection.executemany("INSERT INTO draft_parts VALUES (?, ?, ?)", rows)
    return True


def take_over(connection: Connection, model: Model) -> None:
    """Put the model and all its drafts in the place of the old ones. The index is to be written anew."""
    connection.execute("DELETE FROM segments")
    write_model(connection, model)
    connection.executemany(
        "UPDATE channels SET digest = ? WHERE name = ?", [each[::-1] for each in model.digests.items()]
    )
    query = "SELECT id, view, place_picture FROM drafts ORDER BY view"
    for draft, view, place_picture in connection.execute(query).fetchall():
        parts = _parts(connection, draft)
        about = next(parts)
        if view is None:
            write_codes(connection, place_picture, Codes(**about))
        else:
            about["filmstrip"] = [FilmstripChunk(**each) for each in about["filmstrip"]]
            about["views"] = map(_view, parts)
            replace_views(connection, view, NewViews(**about), model)
    connection.execute("DELETE FROM drafts")
    connection.execute("DELETE FROM channels WHERE NOT views")


def _view(fields: dict[str, Any]) -> View:
    return View(rating=Rating(**fields.pop("rating")), **fields)


def _parts(connection: Connection, draft: int) -> Iterator[dict[str, Any]]:
    query = "SELECT fields FROM draft_parts WHERE draft = ? ORDER BY rowid"
    for (fields,) in connection.execute(query, [draft]):
        yield json.loads(fields, object_hook=lambda each: b64decode(each[""]) if "" in each else each)


def _plain(value: Any) -> Any:
    return {"": b64encode(value).decode()} if isinstance(value, bytes) else value.tolist()
