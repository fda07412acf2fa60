"""The tables of places. SQLite is their truth."""

import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError, LimitError, NotFoundError
from seenit.places.records import MAX_PICTURES, Example, Place, Settings
from seenit.store.sql import AMONG, as_list, scalar

_BLOBS = "signature, graph, layout, local, thumbnail"
_JOINED = "place_pictures JOIN place_codes ON picture = id"

Row = tuple[int, str, str | None, int]  # a picture's id, place and route, and the checksum of its codes


@dataclass(frozen=True)
class Codes:
    """What is stored of one picture."""

    layout_rows: int
    signature: bytes
    graph: bytes
    layout: bytes
    local: bytes
    thumbnail: bytes

    @property
    def checksum(self) -> int:
        return zlib.crc32(b"".join(astuple(self)[1:]))

    def layout_array(self) -> np.ndarray:
        return np.frombuffer(self.layout, "<u8").reshape(self.layout_rows, -1)


def read_state(connection: Connection) -> tuple[str, Settings]:
    revision, settings = connection.execute("SELECT revision, settings FROM place_state").fetchone()
    return revision, Settings(**json.loads(settings))


def write_settings(connection: Connection, settings: Settings) -> None:
    connection.execute("UPDATE place_state SET settings = ?", (json.dumps(asdict(settings)),))
    _revise(connection)


def _revise(connection: Connection) -> None:
    connection.execute("UPDATE place_state SET revision = lower(hex(randomblob(8)))")


def store(connection: Connection, example: Example, codes: Codes | None) -> None:
    """Add a picture or replace it. Without `codes`, give the one that is there its new name and route."""
    if codes is not None:  # what came from an older version of the file goes, such as a video's other frames
        query = "DELETE FROM place_pictures WHERE source = ? AND (stamp IS NOT ? OR time_s IS ?)"
        connection.execute(query, (example.source, example.stamp, example.time_s))
        if scalar(connection, "SELECT count(*) FROM place_pictures") >= MAX_PICTURES:
            raise LimitError(f"A collection holds at most {MAX_PICTURES:,} pictures of places.")
        values = example.place, example.route, example.step, example.source, example.time_s, example.stamp
        cursor = connection.execute("INSERT INTO place_pictures VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        write_codes(connection, cursor.lastrowid or 0, codes)
        return
    query = """
        UPDATE place_pictures SET place = :place, route = :route, step = :step WHERE source = :source
        AND time_s IS :time_s AND (place, route, step) IS NOT (:place, :route, :step)
    """
    if connection.execute(query, vars(example)).rowcount:
        _revise(connection)


def write_codes(connection: Connection, picture: int, codes: Codes) -> None:
    query = "REPLACE INTO place_codes SELECT id, ?, ?, ?, ?, ?, ?, ? FROM place_pictures WHERE id = ?"
    connection.execute(query, (codes.checksum, *astuple(codes), picture))
    _revise(connection)


def read_codes(connection: Connection, pictures: Sequence[int]) -> Iterator[tuple[int, Codes]]:
    """Yield the codes of those of `pictures` that exist, in that order."""
    query = f"SELECT checksum, layout_rows, {_BLOBS} FROM place_codes WHERE picture = ?"
    for picture in pictures:
        for checksum, *fields in connection.execute(query, (picture,)).fetchall():
            if (codes := Codes(*fields)).checksum != checksum:
                raise CollectionError(_damage(connection, picture))
            yield picture, codes


def _damage(connection: Connection, picture: int) -> str:
    place = scalar(connection, "SELECT place FROM place_pictures WHERE id = ?", (picture,))
    return f"A picture of the place {place!r} is damaged: remove that place and learn it again."


def damage(connection: Connection) -> Iterator[str]:
    for picture, *_ in read_order(connection):
        try:
            next(read_codes(connection, [picture]))
        except CollectionError as error:
            yield str(error)


def read_order(connection: Connection) -> list[Row]:
    """Return all pictures, with a route's frames and a place's pictures together."""
    query = f"""
        SELECT id, place, route, checksum FROM {_JOINED}
        ORDER BY route, iif(route IS NULL, place, step), source, id
    """
    return connection.execute(query).fetchall()


def without_signature(connection: Connection) -> list[int]:
    return [
        row[0] for row in connection.execute("SELECT picture FROM place_codes WHERE length(signature) = 0")
    ]


def read_stamps(connection: Connection, sources: Sequence[str]) -> dict[str, str]:
    query = f"SELECT source, stamp FROM place_pictures WHERE source {AMONG} AND stamp NOT NULL"
    return dict(connection.execute(query, (as_list(sources),)))


def read_places(connection: Connection) -> list[Place]:
    query = """
        SELECT place, count(*), min(id), route FROM place_pictures GROUP BY place
        ORDER BY route, iif(route IS NULL, place, step)
    """
    return [Place(*row) for row in connection.execute(query)]


def remove(connection: Connection, names: Sequence[str]) -> int:
    """Delete the places and routes with these names, and return how many pictures they had."""
    for name in names:
        if not scalar(connection, "SELECT 1 FROM place_pictures WHERE ? IN (place, route)", (name,)):
            raise NotFoundError(f"There is no place or route named {name!r}.")
    _revise(connection)
    query = f"DELETE FROM place_pictures WHERE place {AMONG} OR route {AMONG}"
    return connection.execute(query, (as_list(names),) * 2).rowcount
