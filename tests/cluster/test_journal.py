"""Shards following a collection, without any cluster."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

import seenit
from seenit.cluster import journal
from seenit.cluster.shard import Shard
from seenit.records.items import Upload
from seenit.store.uploads import Described
from tests.store.inputs import add_views, searchable, view


def next_update(collection, shard, number, count):
    mark = shard.mark()
    with collection.database.read() as connection:
        return journal.read_update(connection, number, count, mark, mark.step)


def change_something(collection, rng):
    seed, ids = int(rng.integers(10**6)), [item.id for item in collection]
    source, item = f"/{rng.integers(6)}.jpg", int(rng.choice(ids)) if ids else None
    action = rng.integers(10) if ids else 0
    pictures = [picture.id for each in collection for picture in each.pictures]
    if action in (0, 1, 6):  # a new item or picture, or other content at a known path
        uid = "ABC"[seed % 3] if action else None
        collection.commit([Described(Upload(None, source, uid=uid), [view(seed)])])
    elif action == 7:
        collection.move_pictures([int(rng.choice(pictures))], item if seed % 2 else None)
    elif action == 8 and len(ids) > 1:
        collection.merge(item, next(each for each in ids if each != item))
    elif action == 9:
        removal = collection.discard(pictures=[int(rng.choice(pictures))])
        change_something(collection, rng)
        collection.restore(removal.id)
    elif action == 2:
        collection.commit([Described(Upload(None, source, item=item), None)])  # a move, if the path is free
    elif action == 3:
        collection.edit(item, label=str(seed % 3), metadata={"seed": seed}, position=(seed % 90, 0))
    elif action == 4:
        collection.append_views(item, [view(seed), view(seed + 1)])
    else:
        collection.remove(item)


def contents(collection):
    with collection.database.read() as connection:
        tables = "tags", "views", "codes", "thumbnails"
        rows = {row for table in tables for row in connection.execute(f"SELECT * FROM {table}")}
    return rows | {repr((item, item.pictures)) for item in collection}


@pytest.fixture
def followed(tmp_path):
    with seenit.open(tmp_path / "shop") as collection:
        add_views(collection, range(1, 4), label="before")
        with collection.database.write() as connection:
            journal.start_journal(connection)
        yield collection


@pytest.mark.parametrize("seed", range(4))
def test_shards_end_up_as_the_collection_however_far_they_lag(seed, followed, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "_STEPS_AT_ONCE", 3)
    monkeypatch.setattr("seenit.store.upkeep.TAIL_VIEWS", 2)
    monkeypatch.setattr("seenit.store.upkeep.BUSY_TAIL_VIEWS", 2)
    rng = np.random.default_rng(seed)
    with (
        Shard(followed.model, str(tmp_path / "even"), False) as even,
        Shard(followed.model, str(tmp_path / "odd"), False) as odd,
    ):
        for _ in range(60):
            change_something(followed, rng)
            if rng.random() < 0.3 and (update := next_update(followed, odd, 1, 2)):
                assert odd.follow(update) == odd.follow(update) == update.until  # as if an answer was lost
        for number, shard in enumerate((even, odd)):
            while update := next_update(followed, shard, number, 2):
                shard.follow(update)
            assert searchable(shard) == [item for item in searchable(followed) if item % 2 == number]
            assert shard.check()
        assert contents(even) | contents(odd) == contents(followed)


def test_a_shard_that_was_changed_by_hand_no_longer_follows(followed, tmp_path):
    with Shard(followed.model, str(tmp_path / "only"), False) as shard:
        update = next_update(followed, shard, 0, 1)
        shard.follow(update)
        shard.remove(1)
        assert shard.follow(replace(update, since=update.until)) is None


def test_the_journal_trims_itself_and_only_a_shard_that_missed_steps_begins_again(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_STEPS", 16)
    monkeypatch.setattr(journal, "_STEPS_AT_ONCE", 3)
    rng = np.random.default_rng(0)

    def may_follow(shard):
        with shop.database.read() as connection:
            return journal.has_mark(connection, shard.mark())

    def catch_up(shard, number=0, count=1):
        assert may_follow(shard)
        while update := next_update(shop, shard, number, count):
            shard.follow(update)

    with ExitStack() as stack:
        shop = stack.enter_context(seenit.open(tmp_path / "shop", create=True))
        prompt, idle, late, new = (
            stack.enter_context(Shard(shop.model, str(tmp_path / name), False)) for name in "abcd"
        )
        add_views(shop, range(1, 4))
        with shop.database.write() as connection:
            journal.start_journal(connection)
        catch_up(late)
        for _ in range(120):
            change_something(shop, rng)
            catch_up(prompt)
            catch_up(idle, 999, 1000)
        assert not may_follow(late)
        catch_up(new)
        assert contents(prompt) == contents(new) == contents(shop)
        with shop.database.read() as connection:
            (kept,) = connection.execute("SELECT count(*) FROM journal").fetchone()
            assert kept < 100 < 200 < journal.last_step(connection)
