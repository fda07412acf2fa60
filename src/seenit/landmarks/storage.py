"""Reading and writing the landmark tables."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from sqlite3 import Connection
from typing import TYPE_CHECKING

import numpy as np

from seenit.codes.local import NO_FEATURES, LocalCodes
from seenit.errors import CollectionError, NotFoundError
from seenit.jit.arrays import F32, I64
from seenit.landmarks.survey import UNASSIGNED, Photos, Survey
from seenit.store.sql import AMONG, as_list, integers
from seenit.store.views import read_local_codes

if TYPE_CHECKING:
    from seenit.landmarks.learning import Learned

_GEOTAGGED = f"""
    SELECT views.id, coalesce(region, {UNASSIGNED}), latitude, longitude, label
    FROM items JOIN views ON item = items.id LEFT JOIN landmark_photos ON view = views.id
    WHERE latitude IS NOT NULL AND time_s IS NULL AND region_x IS NULL ORDER BY items.id, views.id
"""
# A photo that was removed or edited while its region was being learned is left out.
_ASSIGN = """
    INSERT OR IGNORE INTO landmark_photos SELECT views.id, ?, ?, ? FROM views JOIN items ON items.id = item
    WHERE views.id = ? AND coalesce(edited, 0) <= ?
"""
_CODEBOOKS = """
    SELECT id, landmarks, checksum, words, pools, weights, owners
    FROM landmark_regions JOIN landmark_codebooks ON region = id
"""


@dataclass(frozen=True, eq=False)
class StoredCodebooks:
    """A region's codebooks."""

    region: int
    packets: dict[str, bytes]  # by form
    weights: F32  # see `boosting.weights_of`
    owners: I64  # each pool's landmark


def version(connection: Connection) -> tuple[int, int]:
    """Return what changes whenever a survey would."""
    return connection.execute("SELECT generation, revision FROM state, landmark_state").fetchone()


def read_survey(connection: Connection) -> Survey:
    table = np.array(connection.execute(_GEOTAGGED).fetchall(), object).reshape(-1, 5)
    views, regions = table[:, :2].T.astype(np.int64)
    return Survey(
        Photos(views, table[:, 2:4].astype(np.float64), table[:, 4].copy(), regions),
        dict(connection.execute("SELECT id, tag FROM landmark_regions")),
        frozenset(integers(connection, "SELECT id FROM landmark_regions WHERE outdated").tolist()),
        *connection.execute("SELECT region_size, edits FROM landmark_state, state").fetchone(),
    )


def read_codes(connection: Connection, views: I64) -> list[LocalCodes]:
    """A view that has just been removed, or is damaged, has no features."""
    found = (read_local_codes(connection, view) for view in views.tolist())
    return [NO_FEATURES if data is None else LocalCodes.from_bytes(data) for data in found]


def read_codebooks(connection: Connection, tag: int) -> StoredCodebooks:
    row = connection.execute(f"{_CODEBOOKS} WHERE tag = ?", [tag if 0 <= tag < 2**32 else -1]).fetchone()
    if row is None:
        raise NotFoundError("That codebook is stale: send the position again for the current one.")
    region, landmarks, checksum, words, pools, weights, owners = row
    if zlib.crc32(words + pools + weights + owners) != checksum:
        raise CollectionError("A landmark codebook is damaged: `seenit landmarks build` learns it again.")
    matrix = np.frombuffer(weights, "<f4").reshape(landmarks + 1, -1)
    return StoredCodebooks(region, {"words": words, "pools": pools}, matrix, np.array(list(owners)))


def damaged_regions(connection: Connection) -> list[int]:
    rows = connection.execute(_CODEBOOKS)
    return [region for region, _, checksum, *blobs in rows if zlib.crc32(b"".join(blobs)) != checksum]


def outdate_regions(connection: Connection, ids: Iterable[int]) -> None:
    connection.execute(f"UPDATE landmark_regions SET outdated = 1 WHERE id {AMONG}", [as_list(ids)])
    connection.execute("UPDATE landmark_state SET revision = revision + 1")


def read_members(connection: Connection, region: int) -> list[tuple[int, int, str | None]]:
    """Return the view, landmark and label of a region's photos, the most typical first."""
    query = """
        SELECT view, landmark, label FROM landmark_photos JOIN views ON views.id = view
        JOIN items ON items.id = item WHERE region = ? AND landmark >= 0 ORDER BY typicality DESC, view
    """
    return connection.execute(query, [region]).fetchall()


def write_region_size(connection: Connection, size: int) -> None:
    connection.execute("UPDATE landmark_state SET region_size = ?, revision = revision + 1", [size])


def delete_regions(connection: Connection, ids: Iterable[int]) -> None:
    connection.execute(f"DELETE FROM landmark_regions WHERE id {AMONG}", [as_list(ids)])
    connection.execute("UPDATE landmark_state SET revision = revision + 1")


def insert_region(connection: Connection, learned: "Learned", edits: int) -> None:
    """Store a region that was learned from the collection as it was after so many `edits`."""
    connection.execute("DELETE FROM landmark_regions WHERE tag = ?", [learned.tag])
    counts = len(learned.photos), len(learned.weights) - 1
    row = (learned.tag, *counts, learned.first_bits["words"], learned.first_bits["pools"])
    region = connection.execute("INSERT INTO landmark_regions VALUES (NULL, ?, 0, ?, ?, ?, ?)", row).lastrowid
    decoders = learned.weights.astype("<f4").tobytes(), bytes(learned.owners.tolist())
    blobs = learned.packets["words"], learned.packets["pools"], *decoders
    checksum = zlib.crc32(b"".join(blobs))
    connection.execute("INSERT INTO landmark_codebooks VALUES (?, ?, ?, ?, ?, ?)", (region, checksum, *blobs))
    columns = learned.landmarks.tolist(), learned.typicality.tolist(), learned.photos.views.tolist()
    members = [(region, *member, edits) for member in zip(*columns, strict=True)]
    if connection.executemany(_ASSIGN, members).rowcount < len(members):
        outdate_regions(connection, [region or 0])
    remaining = integers(connection, f"SELECT id FROM views WHERE id {AMONG}", [as_list(columns[2])])
    if len(remaining) < len(members):
        delete_regions(connection, [region or 0])  # nothing learned from a removed photo may stay
