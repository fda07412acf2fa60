"""Pictures of places are known by their content, and may have a position."""

import hashlib
from sqlite3 import Connection


def upgrade(connection: Connection) -> None:
    for column in ("digest BLOB", "latitude REAL", "longitude REAL"):
        connection.execute(f"ALTER TABLE place_pictures ADD COLUMN {column}")
    connection.execute("CREATE INDEX place_pictures_by_digest ON place_pictures (digest)")
    thumbnails = connection.execute("SELECT picture, CAST(thumbnail AS BLOB) FROM place_codes")
    digests = [(hashlib.sha256(thumbnail).digest(), picture) for picture, thumbnail in thumbnails]
    connection.executemany("UPDATE place_pictures SET digest = ? WHERE id = ?", digests)
