"""Reading a whole collection to find damage. Segments are rebuilt; damage to SQLite can only be named."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError
from seenit.records.items import CheckReport
from seenit.store.database import Database
from seenit.store.items import all_items, is_intact
from seenit.store.rows import VIEW_NUMBERS, view_checksum
from seenit.store.segment_files import DamagedSegmentError, SegmentRecord, map_arrays, read_records
from seenit.store.segments import Segment, removed_ids, view_ids
from seenit.store.sql import scalar
from seenit.store.upkeep import Upkeep
from seenit.store.views import damage_text

_MAX_NAMED = 20


def check(
    database: Database, upkeep: Upkeep, *capabilities: Callable[[CheckReport], CheckReport]
) -> CheckReport:
    """Check the items, and let each capability add what it finds, whatever the others have found."""
    report = _check_items(database, upkeep)
    for capability in capabilities:
        try:
            report = capability(report)
        except CollectionError as error:
            report = replace(report, problems=(*report.problems, str(error)))
    if report and not database.read_only:
        database.compact()
    return replace(report, problems=tuple(dict.fromkeys(report.problems)))


def _check_items(database: Database, upkeep: Upkeep) -> CheckReport:
    items, problems, faults = 0, list[str](), dict[SegmentRecord, str | None]()
    with database.read() as connection:
        connection.create_function("crc32", -1, zlib.crc32, deterministic=True)
        for problems_of in (_structure_problems, _item_problems, _track_problems):
            with _noting(problems):
                problems.extend(problems_of(connection))
        with _noting(problems):
            items = scalar(connection, "SELECT items FROM state")
            faults = {record: _fault(database, connection, record) for record in read_records(connection)}
    with database.read() as connection, _noting(problems):
        current = {record.id for record in read_records(connection)}  # a merge may have deleted the others
        faults = {record: fault for record, fault in faults.items() if record.id in current}
    damaged = {record: fault for record, fault in faults.items() if fault}
    found = [f"The segment {record.name} {fault}" for record, fault in damaged.items()]
    if database.read_only or problems:
        return CheckReport(items, (*problems, *(f"{fault}, and was left as it is." for fault in found)))
    try:
        upkeep.rebuild(list(damaged))  # with none, this finishes what a killed writer left undone
    except CollectionError:
        if damaged:
            raise
    upkeep.catch_up()
    upkeep.wait()
    return CheckReport(items, repairs=tuple(f"{fault}, and has been rebuilt." for fault in found))


@contextmanager
def _noting(problems: list[str]) -> Iterator[None]:
    """Note the damage that ends one part of a check, and go on to the next."""
    try:
        yield
    except (sqlite3.DatabaseError, json.JSONDecodeError, UnicodeDecodeError) as error:
        problems.append(_damaged(str(error)))


def _damaged(detail: str) -> str:
    return f"The database is damaged ({' '.join(detail.split())}): restore it from a backup."


def _structure_problems(connection: Connection) -> Iterator[str]:
    for (message,) in connection.execute(f"PRAGMA integrity_check({_MAX_NAMED})").fetchall():
        if message != "ok":
            yield _damaged(message)
    for table in {row[0] for row in connection.execute("PRAGMA foreign_key_check")}:
        yield _damaged(f"rows of its table {table} belong to nothing")


def _item_problems(connection: Connection) -> Iterator[str]:
    if scalar(connection, "SELECT crc32(data) = checksum FROM model") != 1:
        yield _damaged("its model is not what was stored")
    for table, what in (("codes", "codes"), ("thumbnails", "thumbnail")):
        query = f"""
            SELECT DISTINCT views.item, source FROM {table} CROSS JOIN views ON views.id = view
            CROSS JOIN pictures ON pictures.id = picture WHERE crc32(data) != {table}.checksum
        """
        for item, source in connection.execute(query).fetchall():
            yield damage_text(_name(item, source), what)
    connection.create_function("view_checksum", -1, view_checksum, deterministic=True)
    query = f"""
        SELECT DISTINCT views.item, source FROM views CROSS JOIN pictures ON pictures.id = picture
        WHERE view_checksum({VIEW_NUMBERS}) != views.checksum OR views.item != pictures.item
    """
    for item, source in connection.execute(query).fetchall():
        yield damage_text(_name(item, source), "size or times")
    for item in (each for whole in all_items(connection) for each in whole.by_picture() or [whole]):
        if not is_intact(connection, item):
            yield damage_text(_name(item.id, item.source), "description")
    query = "SELECT DISTINCT item FROM filmstrips WHERE crc32(data) != checksum"
    for (item_id,) in connection.execute(query).fetchall():
        yield damage_text(f"Item {item_id}", "filmstrip")


def _track_problems(connection: Connection) -> Iterator[str]:
    query = """
        SELECT DISTINCT recording, name FROM track_samples CROSS JOIN tracks ON tracks.id = track
        CROSS JOIN track_files ON track_files.id = file CROSS JOIN recordings ON recordings.id = recording
        WHERE crc32(ifnull(boxes, x''), crc32(data)) != checksum
    """
    for recording, name in connection.execute(query).fetchall():
        yield damage_text(f"Recording {recording} ({name})", "tracks")


def _name(item_id: int, source: str | None) -> str:
    return f"Item {item_id} ({source})" if source else f"Item {item_id}"


def _fault(database: Database, connection: Connection, record: SegmentRecord) -> str | None:
    try:
        segment = Segment.from_arrays(map_arrays(database.folder, record, verify=True), record.edits)
    except DamagedSegmentError as error:
        return str(error)
    span = record.first_view, record.last_view
    removed = removed_ids(connection, record)
    live = np.setdiff1d(segment.postings.view_ids, removed, assume_unique=True)
    if len(removed) != record.removed or not np.array_equal(live, view_ids(connection, *span)):
        return "did not hold the views that it should"
    return None
