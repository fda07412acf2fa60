"""Replication from a collection to its shards, through a change log.

Once a collection has been sharded, triggers log each change, by any process, as a *step* in its journal.
A shard is sent the current rows that the next steps touched, and stores its position in the log in the same
transaction, so each change is applied exactly once even across crashes. All rows keep their ids.

The journal also fills new shards, so it keeps a step for each view, and for each item without one. It is
compacted when other steps outnumber those. A shard that had not yet applied them is then rebuilt.
"""

from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import Any, NamedTuple

from seenit.records.items import Item
from seenit.store.items import (
    delete_items,
    find_items,
    insert_item,
    insert_picture,
    rewrite_texts,
    update_item,
    update_picture,
)
from seenit.store.sql import AMONG, as_list, has_table, scalar

_STEPS_AT_ONCE = 512  # a photo takes two
KEPT_STEPS = 8192  # the latest are never trimmed
_TRIM = """
    CREATE TRIGGER journal_trimmed AFTER INSERT ON journal WHEN CASE WHEN new.step % {kept} = 0
    THEN (SELECT count(*) FROM journal) > 2 * (SELECT items + views + {kept} FROM state) END
    BEGIN
        DELETE FROM journal WHERE step <= new.step - {kept} AND step NOT IN (
            SELECT min(step) FROM journal WHERE view IN (SELECT id FROM views) GROUP BY view
            UNION ALL SELECT max(step) FROM journal
            WHERE item IN (SELECT id FROM items EXCEPT SELECT item FROM views) GROUP BY item
        );
        -- No mark that was taken before now may lead past the gaps.
        UPDATE journal SET token = random() WHERE step <= new.step - {kept};
    END
"""
_TRIGGERS = {
    "INSERT ON items": "new.id, NULL",
    "UPDATE ON items": "new.id, NULL",
    "DELETE ON items": "old.id, NULL",
    "UPDATE ON pictures": "new.item, NULL",
    "INSERT ON views": "new.item, new.id",
    "DELETE ON views": "old.item, old.id",
    "INSERT ON videos": "new.item, NULL",
    "UPDATE ON videos": "new.item, NULL",
}
_FACTS = ("uid", "label", "metadata", "position", "history")
_OF_VIEWS = {"views": "id", "codes": "view", "thumbnails": "view"}  # tables, and the column that names one
_OF_ITEMS = {"videos": "item", "shots": "item"}


class Mark(NamedTuple):
    """A position in the journal. The random token detects a restored backup that reuses step numbers."""

    step: int = 0
    token: int = 0


@dataclass(frozen=True, eq=False)
class Update:
    """What one shard needs to get from one mark to another."""

    since: Mark
    until: Mark
    item_ids: list[int]  # touched; those that are not among `items` are gone
    view_ids: list[int]
    items: list[Item]
    channels: list[tuple[str, str | None]]
    rows: dict[str, list[tuple[Any, ...]]]  # by table
    more: bool  # steps are probably waiting


def start_journal(connection: Connection) -> None:
    """Begin the journal, unless there is one, with all that the collection holds."""
    if has_table(connection, "journal"):
        return
    connection.execute(
        "CREATE TABLE journal (step INTEGER PRIMARY KEY, token INTEGER DEFAULT (random()), item, view)"
    )
    note = "INSERT INTO journal (item, view)"
    connection.execute(f"{note} SELECT item, id FROM views ORDER BY id")
    connection.execute(f"{note} SELECT id, NULL FROM items WHERE id NOT IN (SELECT item FROM views)")
    for event, touched in _TRIGGERS.items():
        name = f"journal_{event.lower().replace(' ', '_')}"
        connection.execute(f"CREATE TRIGGER {name} AFTER {event} BEGIN {note} VALUES ({touched}); END")
    connection.execute(_TRIM.format(kept=KEPT_STEPS))


def last_step(connection: Connection) -> int:
    return scalar(connection, "SELECT max(step) FROM journal") or 0


def has_mark(connection: Connection, mark: Mark) -> bool:
    return _token(connection, mark.step) == mark.token


def _token(connection: Connection, step: int) -> int:
    return scalar(connection, "SELECT token FROM journal WHERE step = ?", [step]) or 0


def read_update(connection: Connection, number: int, count: int, since: Mark, after: int) -> Update | None:
    """Return what shard `number` of `count` needs next. It has no steps between `since` and `after`."""
    query = "SELECT * FROM journal WHERE step > ? AND item % ? = ? ORDER BY step LIMIT ?"
    steps = connection.execute(query, (after, count, number, _STEPS_AT_ONCE)).fetchall()
    end = last_step(connection)
    if not steps and end - since.step <= KEPT_STEPS // 4:  # else advance the mark before it is trimmed
        return None
    item_ids = list({item for _, _, item, _ in steps})
    view_ids = [view for _, _, _, view in steps if view is not None]
    rows = {
        table: connection.execute(f"SELECT * FROM {table} WHERE {column} {AMONG}", [as_list(ids)]).fetchall()
        for tables, ids in ((_OF_VIEWS, view_ids), (_OF_ITEMS, item_ids))
        for table, column in tables.items()
    }
    items = find_items(connection, "id", item_ids)
    channels = connection.execute("SELECT name, digest FROM channels").fetchall()
    more = len(steps) == _STEPS_AT_ONCE
    step = steps[-1][0] if more else end
    return Update(
        since, Mark(step, _token(connection, step)), item_ids, view_ids, items, channels, rows, more
    )


def read_mark(shard: Connection) -> Mark | None:
    """Return how far a shard has come, or None if anything else has changed it. This needs to write."""
    shard.execute("CREATE TABLE IF NOT EXISTS followed (step, token, tally)")
    step, token, tally = shard.execute("SELECT * FROM followed").fetchone() or (0, 0, "0 0 0")
    return Mark(step, token) if tally == _counters(shard) else None


def write_update(shard: Connection, update: Update) -> None:
    _write_items(shard, update)
    shard.execute(f"DELETE FROM views WHERE id {AMONG}", [as_list(update.view_ids)])
    shard.execute(f"DELETE FROM videos WHERE item {AMONG}", [as_list(update.item_ids)])
    shard.executemany("INSERT OR IGNORE INTO channels (name, digest) VALUES (?, ?)", update.channels)
    for table, rows in update.rows.items():
        if rows:
            shard.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
    shard.execute("DELETE FROM followed")
    shard.execute("INSERT INTO followed VALUES (?, ?, ?)", (*update.until, _counters(shard)))


def _write_items(shard: Connection, update: Update) -> None:
    old = {item.id: item for item in find_items(shard, "id", update.item_ids)}
    for item in update.items:
        # What had this uid has gone or changed, but that step may be still to come.
        for holder in find_items(shard, "uid", [item.uid] if item.uid else []):
            if holder.id != item.id:
                update_item(shard, holder, replace(holder, uid=None))
        if old.pop(item.id, None):
            (held,) = find_items(shard, "id", [item.id])
            update_item(shard, held, replace(held, **{name: getattr(item, name) for name in _FACTS}))
        else:
            insert_item(shard, replace(item, picture=None, pictures=()))
        _write_pictures(shard, item)
    delete_items(shard, list(old.values()))


def _write_pictures(shard: Connection, item: Item) -> None:
    ids = as_list(picture.id for picture in item.pictures)
    shard.execute(f"DELETE FROM pictures WHERE item = ? AND id NOT {AMONG}", (item.id, ids))
    for rank, picture in enumerate(item.pictures):
        # Likewise for the picture that had this path.
        shard.execute(
            "UPDATE pictures SET source = NULL WHERE source = ? AND id != ?", (picture.source, picture.id)
        )
        if scalar(shard, "SELECT 1 FROM pictures WHERE id = ?", [picture.id]) is None:
            insert_picture(shard, item.id, picture)
        stored = {name: value for name, value in vars(picture).items() if name not in ("id", "size", "view")}
        update_picture(shard, picture.id, item=item.id, rank=rank, **stored)
    rewrite_texts(shard, item)


def _counters(shard: Connection) -> str:
    return scalar(shard, "SELECT items || ' ' || views || ' ' || edits FROM state")
