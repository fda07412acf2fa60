"""Clearing away the copies that a removal leaves behind. All of it runs under the writer's lock.

SQLite zeroes a row as it deletes it, but the log keeps older versions of its pages. Now and then a copy of a
row also stays in the unused part of a page that it once moved from, and only rewriting the file clears that.
Segments are rewritten by `upkeep.py`.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex
from sqlite3 import Connection

from seenit.store.connecting import checkpoint, vacuum
from seenit.store.footage import sweep
from seenit.store.sql import scalar
from seenit.system.folders import is_locked, locked

SHARDS_FOLDER = "shards"


def count_erasures(connection: Connection) -> int:
    return scalar(connection, "SELECT made FROM erasures")


def flush(connection: Connection, folder: Path, wait_s: float) -> None:
    """Empty the log if it holds anything erased. If a reader outlasts the wait, a later call does."""
    if scalar(connection, "SELECT made > flushed FROM erasures"):
        delete_idle_shards(folder)
        sweep(connection, folder)
        if checkpoint(connection, "TRUNCATE", wait_s):
            connection.execute("UPDATE erasures SET flushed = made")


def compact(connection: Connection, folder: Path, wait_s: float) -> None:
    """Rewrite the file, if anything has been erased since the last time and the disk has room."""
    size = scalar(connection, "PRAGMA page_count") * scalar(connection, "PRAGMA page_size")
    if (
        scalar(connection, "SELECT made > compacted FROM erasures")
        and 3 * size < shutil.disk_usage(folder).free
    ):
        vacuum(connection)
        if not checkpoint(connection, "TRUNCATE", wait_s):  # until then the file has its old pages
            connection.execute("UPDATE erasures SET flushed = 0")
        connection.execute("UPDATE erasures SET compacted = made")
    flush(connection, folder, wait_s)


@contextmanager
def serving_shards(folder: Path, count: int) -> Iterator[None]:
    """Keep the shards inside a collection's folder from being deleted: they follow its removals meanwhile."""
    (folder / SHARDS_FOLDER).mkdir(exist_ok=True)
    with locked(folder / SHARDS_FOLDER / f"{count}-{token_hex(8)}.lock"):
        yield


def delete_idle_shards(folder: Path) -> None:
    """Shards that nobody serves would keep their copies of what is removed."""
    shards = folder / SHARDS_FOLDER
    served = {path.name.partition("-")[0] for path in shards.glob("*.lock") if is_locked(path)}
    for shard in shards.glob("*-of-*"):
        if shard.name.rpartition("-")[2] not in served:
            shutil.rmtree(shard, ignore_errors=True)
