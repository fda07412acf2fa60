"""The scan log's SQL."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from sqlite3 import Connection
from typing import Any

from seenit.errors import CollectionError, NotFoundError
from seenit.records.items import Item
from seenit.records.results import Hit, Outline
from seenit.scans.records import Scan, ScanSettings, ScanState
from seenit.store.sql import AMONG, LAST_ID, as_list, scalar

ROW_BYTES = 200  # what a scan without its picture counts for: a little more than it takes

# Every erasure empties SQLite's log, so each makes room for many more scans.
_SPARE_S = 3600.0
_FILLED = 0.9

_TODAY = "coalesce((SELECT id FROM items WHERE id = {}), (SELECT item FROM pictures WHERE id = {}))"
_HIT = _TODAY.format("json_extract(hit.value, '$[0]')", "json_extract(hit.value, '$[1]')")
_ASSIGNED = _TODAY.format("scans.item", "scans.picture")
_SELECT = f"""
    SELECT id, time, kind, verdict, confidence,
        (SELECT json_group_array({_HIT}) FROM json_each(scans.items) AS hit),
        filtered, state, {_ASSIGNED}, learned, scan IS NOT NULL, width, height, outline
    FROM scans LEFT JOIN scan_contents ON scan = id
"""


def read_settings(connection: Connection) -> ScanSettings:
    query = "SELECT enabled, pictures, days, megabytes FROM scan_log"
    enabled, pictures, days, megabytes = connection.execute(query).fetchone()
    return ScanSettings(bool(enabled), bool(pictures), days, megabytes)


def write_settings(connection: Connection, settings: ScanSettings) -> None:
    query = "UPDATE scan_log SET (enabled, pictures, days, megabytes) = (?, ?, ?, ?)"
    connection.execute(query, astuple(settings))


def insert(connection: Connection, scan: Scan, hits: Sequence[Hit], content: bytes | None) -> None:
    query = """
        INSERT INTO scans (time, kind, verdict, confidence, items, filtered, state, outline)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?)
    """
    items = json.dumps(list({hit.id: hit.picture for hit in hits}.items()))
    values = scan.time, scan.kind, scan.verdict, scan.confidence, items, scan.filtered, scan.state
    scan_id = connection.execute(query, (*values, scan.outline and json.dumps(scan.outline))).lastrowid
    if content is not None:
        row = scan_id, *(scan.size or (None, None)), zlib.crc32(content), content
        connection.execute("INSERT INTO scan_contents VALUES (?, ?, ?, ?, ?)", row)


def stored_bytes(connection: Connection) -> int:
    return scalar(connection, "SELECT content_bytes + scans * ? FROM scan_log", [ROW_BYTES])


def is_over_limits(connection: Connection, now: float) -> bool:
    settings, oldest = read_settings(connection), scalar(connection, "SELECT min(time) FROM scans")
    too_old = oldest is not None and oldest < now - 86_400 * settings.days
    return too_old or stored_bytes(connection) > 1e6 * settings.megabytes


def trim(connection: Connection, now: float) -> None:
    """Erase what is past the limits. Pictures go before counts, and those that wait for review go last."""
    if not is_over_limits(connection, now):
        return
    settings = read_settings(connection)
    connection.execute("DELETE FROM scans WHERE time < ?", [now - 86_400 * settings.days + _SPARE_S])
    if stored_bytes(connection) <= 1e6 * settings.megabytes:
        return
    room = int(_FILLED * 1e6 * settings.megabytes)
    query = "DELETE FROM scans WHERE id <= (SELECT id FROM scans ORDER BY id DESC LIMIT 1 OFFSET ?)"
    connection.execute(
        query, [room // 2 // ROW_BYTES]
    )  # or in time the counts would leave no room for pictures
    query = """
        DELETE FROM scan_contents WHERE scan IN (SELECT scan FROM (
            SELECT scan, sum(length(data)) OVER (
                ORDER BY state != 'open', state IN ('answered', 'dismissed'), scan DESC
            ) AS bytes FROM scan_contents JOIN scans ON id = scan
        ) WHERE bytes > ?)
    """
    connection.execute(query, [room - ROW_BYTES * scalar(connection, "SELECT scans FROM scan_log")])


def read_page(connection: Connection, before: int | None, limit: int) -> list[Scan]:
    query = f"{_SELECT} WHERE id < ? ORDER BY id DESC LIMIT ?"
    last = LAST_ID if before is None else min(max(before, 0), LAST_ID)
    return [_scan(*row) for row in connection.execute(query, [last, limit])]


def read_open(connection: Connection, limit: int) -> list[Scan]:
    query = f"{_SELECT} WHERE state = 'open' ORDER BY id DESC LIMIT ?"
    return [_scan(*row) for row in connection.execute(query, [limit])]


def require(connection: Connection, ids: Sequence[int]) -> list[Scan]:
    """Return these scans, in this order. Some may have expired since they were listed, but not all."""
    found = {row[0]: _scan(*row) for row in connection.execute(f"{_SELECT} WHERE id {AMONG}", [as_list(ids)])}
    if not found:
        raise NotFoundError(f"The log has no scan {ids[0]}.")
    return [found[each] for each in ids if each in found]


def read_content(connection: Connection, scan_id: int) -> bytes:
    row = connection.execute("SELECT checksum, data FROM scan_contents WHERE scan = ?", [scan_id]).fetchone()
    if row is None:
        raise NotFoundError(f"The log has no picture of scan {scan_id}.")
    if zlib.crc32(row[1]) != row[0]:
        raise CollectionError(f"The picture of scan {scan_id} is damaged: remove that scan.")
    return row[1]


def kept_ids(connection: Connection) -> list[int]:
    return [scan for (scan,) in connection.execute("SELECT scan FROM scan_contents")]


def read_groups(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    """Return the first scan of each one's group, for those that have been compared."""
    query = f"SELECT id, alike FROM scans WHERE id {AMONG} AND alike IS NOT NULL"
    return dict(connection.execute(query, [as_list(ids)]))


def write_group(connection: Connection, scan_id: int, alike: int, outline: Outline | None) -> None:
    query = "UPDATE scans SET alike = ?, outline = ? WHERE id = ?"
    connection.execute(query, (alike, outline and json.dumps(outline), scan_id))


def mark(
    connection: Connection,
    ids: Sequence[int],
    state: ScanState,
    item: Item | None = None,
    learned: int | None = None,
) -> None:
    """`learned` is the one among them whose photo became a picture."""
    query = f"UPDATE scans SET state = ?, item = ?, picture = ?, learned = id IS ? WHERE id {AMONG}"
    connection.execute(query, (state, item and item.id, item and item.picture, learned, as_list(ids)))


def delete(connection: Connection, ids: Sequence[int] | None) -> int:
    if ids is None:
        return connection.execute("DELETE FROM scans").rowcount
    return connection.execute(f"DELETE FROM scans WHERE id {AMONG}", [as_list(ids)]).rowcount


def count(connection: Connection) -> tuple[int, int, int, int, float | None]:
    """Return the numbers of scans, misses, ambiguous answers and open scans, and the first one's time."""
    query = """
        SELECT count(*), count(*) FILTER (WHERE verdict = 'none'),
            count(*) FILTER (WHERE verdict = 'ambiguous'), count(*) FILTER (WHERE state = 'open'), min(time)
        FROM scans
    """
    return connection.execute(query).fetchone()


def count_by_item(connection: Connection, top: int) -> dict[int, int]:
    """Count the scans that were answered with each item that still exists, or were assigned to it."""
    query = f"""
        SELECT shown, count(*) FROM (
            SELECT {_HIT} AS shown FROM scans, json_each(scans.items) AS hit WHERE state = 'answered'
            UNION ALL SELECT {_ASSIGNED} FROM scans WHERE state = 'assigned'
        ) WHERE shown IS NOT NULL GROUP BY shown ORDER BY count(*) DESC, shown LIMIT ?
    """
    return dict(connection.execute(query, [top]))


def _scan(scan_id: int, time: float, kind: Any, verdict: Any, confidence: float, *others: Any) -> Scan:
    items, filtered, state, item, learned, kept, width, height, outline = others
    answer = verdict, confidence, tuple(dict.fromkeys(filter(None, json.loads(items)))), bool(filtered), state
    photo = ((width, height), outline and tuple(map(tuple, json.loads(outline)))) if width else (None, None)
    return Scan(scan_id, time, kind, *answer, item, bool(learned), bool(kept), *photo)
