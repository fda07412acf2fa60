"""Items remember what their sources gave, and pictures which file's they replaced."""

import json
import re
from sqlite3 import Connection

from seenit.records.merging import EARLIER, UNKNOWN, fields_of, fingerprint

# As a blob, text that is damaged reaches Python and is left for `check` to name.
_HISTORY = "first_history(edited, CAST(label AS BLOB), latitude, longitude, CAST(metadata AS BLOB))"
# An upload is named after its content, so one whose content is now another has been replaced.
_REPLACED = """
UPDATE pictures SET replaced_source = source, replaced_digest = digest_in_name(CAST(source AS BLOB))
WHERE uploaded AND (kind = 'photo' OR digest IS NOT NULL)
AND digest_in_name(CAST(source AS BLOB)) != substr(ifnull(digest, ''), 1, 12)
"""


def upgrade(connection: Connection) -> None:
    connection.create_function("first_history", 5, _history)
    connection.create_function("digest_in_name", 1, _digest_in_name)
    connection.execute(f"UPDATE items SET history = {_HISTORY}")
    connection.execute(_REPLACED)


def _history(edited: int | None, label: bytes | None, lat: float | None, lon: float, metadata: bytes) -> str:
    """An item that was never edited still has what its source gave. Of any other, that cannot be known."""
    try:
        if edited is None:
            position = None if lat is None else (lat, lon)
            fields = fields_of(label.decode() if label else None, position, json.loads(metadata))
            return json.dumps({name: {EARLIER: fingerprint(value)} for name, value in fields.items()})
    except (ValueError, TypeError, AttributeError):
        pass
    return json.dumps({UNKNOWN: {}})


def _digest_in_name(source: bytes | None) -> str | None:
    found = re.match(rb"uploads/([0-9a-f]{12})/", source or b"")
    return found[1].decode() if found else None
