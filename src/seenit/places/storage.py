"""The tables of places. SQLite is their truth."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError, LimitError, NotFoundError
from seenit.places.records import MAX_PICTURES, Copy, Example, ExampleOutcome, Place, Settings
from seenit.places.repeats import repeats
from seenit.places.waypoints import Waypoint
from seenit.store.sql import AMONG, as_list, scalar

_BLOBS = "signature, graph, layout, local, thumbnail"
_JOINED = "place_pictures JOIN place_codes ON picture = id"
_MOST_COPIES = 16  # that an outcome names: blank frames can have thousands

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

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(self.thumbnail).digest()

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


def store(connection: Connection, example: Example, codes: Codes | None) -> ExampleOutcome:
    """Add a picture or replace it. Without `codes`, give the one that is there its new name and route."""
    if codes is None:
        _rename(connection, example)
        query = "SELECT digest FROM place_pictures WHERE source = ? AND time_s IS ?"
        digest, known = scalar(connection, query, (example.source, example.time_s)), True
    else:
        query = (
            "SELECT 1 FROM place_pictures INDEXED BY place_pictures_by_digest WHERE digest = ? AND place = ?"
        )
        digest = codes.digest
        known = bool(scalar(connection, query, (digest, example.place)))
        _insert(connection, example, codes)
    query = "SELECT id, source FROM place_pictures WHERE digest = ? AND source != ? LIMIT ?"
    copies = connection.execute(query, (digest, example.source, _MOST_COPIES))
    return ExampleOutcome(None, known, tuple(Copy(*row) for row in copies))


def _values(example: Example) -> dict[str, object]:
    latitude, longitude = example.position or (None, None)
    return vars(example) | {"latitude": latitude, "longitude": longitude}


def _insert(connection: Connection, example: Example, codes: Codes) -> None:
    values = _values(example) | {"digest": codes.digest}
    if example.source is None:  # nothing but its content tells that it is there
        query = """
            SELECT 1 FROM place_pictures WHERE digest = :digest
            AND (source, place, route, step) IS (NULL, :place, :route, :step)
        """
        if connection.execute(query, values).fetchone():
            return
    # What came from an older version of the file goes, such as a video's other frames.
    query = "DELETE FROM place_pictures WHERE source = :source AND (stamp IS NOT :stamp OR time_s IS :time_s)"
    connection.execute(query, values)
    if scalar(connection, "SELECT count(*) FROM place_pictures") >= MAX_PICTURES:
        raise LimitError(f"A collection holds at most {MAX_PICTURES:,} pictures of places.")
    query = """
        INSERT INTO place_pictures (place, route, step, source, time_s, stamp, digest, latitude, longitude)
        VALUES (:place, :route, :step, :source, :time_s, :stamp, :digest, :latitude, :longitude)
    """
    write_codes(connection, connection.execute(query, values).lastrowid or 0, codes)


def _rename(connection: Connection, example: Example) -> None:
    query = """
        UPDATE place_pictures SET place = :place, route = :route, step = :step,
        latitude = ifnull(:latitude, latitude), longitude = ifnull(:longitude, longitude)
        WHERE source = :source AND time_s IS :time_s AND (place, route, step, latitude, longitude)
        IS NOT (:place, :route, :step, ifnull(:latitude, latitude), ifnull(:longitude, longitude))
    """
    if connection.execute(query, _values(example)).rowcount:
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
    for (picture,) in connection.execute(f"SELECT id FROM {_JOINED} ORDER BY id").fetchall():
        try:
            next(read_codes(connection, [picture]))
        except CollectionError as error:
            yield str(error)


def read_order(connection: Connection) -> list[Row]:
    """Return the pictures to index, with a route's frames and a place's pictures together."""
    query = f"""
        SELECT id, place, route, checksum, digest FROM {_JOINED}
        ORDER BY route, iif(route IS NULL, place, step), source, id
    """
    rows = connection.execute(query).fetchall()
    left_out = repeats([(picture, place, route, digest) for picture, place, route, _, digest in rows])
    return [row[:4] for row in rows if row[0] not in left_out]


def read_waypoints(connection: Connection, pictures: Sequence[int]) -> list[Waypoint]:
    query = "SELECT id, route, step, latitude, longitude FROM place_pictures"
    waypoints = {row[0]: row[1:] for row in connection.execute(query)}
    return [waypoints[picture] for picture in pictures]


def without_signature(connection: Connection) -> list[int]:
    return [
        row[0] for row in connection.execute("SELECT picture FROM place_codes WHERE length(signature) = 0")
    ]


def read_stamps(connection: Connection, sources: Sequence[str]) -> dict[str, str]:
    query = f"SELECT source, stamp FROM place_pictures WHERE source {AMONG} AND stamp NOT NULL"
    return dict(connection.execute(query, (as_list(sources),)))


def read_places(connection: Connection) -> list[Place]:
    query = """
        SELECT place, count(DISTINCT digest), min(id), route FROM place_pictures GROUP BY place
        ORDER BY route, iif(route IS NULL, place, step)
    """
    return [Place(*row) for row in connection.execute(query)]


def remove(connection: Connection, names: Sequence[str], pictures: Sequence[int]) -> int:
    """Delete the places and routes with these names, and these pictures. Return how many pictures went."""
    for name in names:
        if not scalar(connection, "SELECT 1 FROM place_pictures WHERE ? IN (place, route)", (name,)):
            raise NotFoundError(f"There is no place or route named {name!r}.")
    _revise(connection)
    chosen = f"place {AMONG} OR route {AMONG} OR id {AMONG}"
    query = f"DELETE FROM place_pictures WHERE {chosen} RETURNING place, digest"
    return len(set(connection.execute(query, (as_list(names), as_list(names), as_list(pictures)))))
