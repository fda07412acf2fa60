"""Several processes at once, and processes that die."""

import multiprocessing
import os
import threading

import pytest

import seenit
from benchmarks import durability
from seenit.store import upkeep
from tests.pictures import save
from tests.store.inputs import add_views, found, searchable

pytestmark = pytest.mark.usefixtures("short_tail")


@pytest.fixture(scope="module")
def many_photos(tmp_path_factory):
    """Saves 40 pictures, and loads the kernels that forked processes will use."""
    folder = tmp_path_factory.mktemp("many")
    with seenit.open(folder / "warm", create=True) as collection:
        collection.warm()
    return [save(folder / f"{seed}.jpg", seed) for seed in range(40)]


def start(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def test_two_processes_create_and_add_while_a_third_searches(folder, many_photos):
    def add(photos):
        with seenit.open(folder) as collection:
            for photo in photos:
                collection.add(photo)

    writers = [start(lambda: add(many_photos[:16])), start(lambda: add(many_photos[23:7:-1]))]
    with seenit.open(folder, create=True) as collection:
        while any(writer.is_alive() for writer in writers):
            for newest in collection.list()[-1:]:
                assert collection.search(newest.source).hits[0].id == newest.id
            writers[0].join(0.02)
        assert [writer.exitcode for writer in writers] == [0, 0]
        assert sorted(item.source for item in collection) == sorted(map(str, many_photos[:24]))
        assert searchable(collection) == list(range(1, 25))
        assert collection.check().repairs == ()


def test_backups_made_while_others_write_are_whole(collection, tmp_path, many_photos):
    (kept,) = collection.add(many_photos[0]).ids
    stop = threading.Event()

    def churn():
        while not stop.is_set():
            collection.remove(*add_views(collection, range(7))[:3])

    writer = threading.Thread(target=churn)
    writer.start()
    try:
        for number in range(4):
            collection.backup(tmp_path / "backups" / str(number))
    finally:
        stop.set()
        writer.join()

    assert sorted(path.name for path in (tmp_path / "backups").iterdir()) == list("0123")
    for backup in (tmp_path / "backups").iterdir():
        with seenit.open(backup, create=False) as copy:
            assert searchable(copy) == [item.id for item in copy]
            assert found(copy, 0) == [kept]
            assert copy.check()


def test_kills_lose_nothing_that_was_reported(folder, many_photos):
    faults, _, interrupted = durability.run_kills(folder, many_photos, kills=6, longest_s=0.3)
    assert faults == []
    assert interrupted.total() == 6


@pytest.mark.parametrize("syncs_survived", [0, 1, 2])
def test_a_death_between_a_segment_and_its_commit_leaves_no_trace(folder, many_photos, syncs_survived):
    def die_at_sync():
        calls = iter(range(syncs_survived, -1, -1))
        upkeep.sync_folder = lambda folder: next(calls) or os._exit(9)
        collection = seenit.open(folder)
        add_views(collection, range(4))
        add_views(collection, range(4))

    (child := start(die_at_sync)).join()

    assert child.exitcode == 9
    with seenit.open(folder) as collection:
        assert len(searchable(collection)) == (8 if syncs_survived else 4)
        report = collection.check()
        assert (report.problems, report.repairs) == ((), ())
        assert len(list(folder.glob("segments/*"))) == collection.info().segments


def test_a_full_disk_is_named_and_loses_nothing(folder, many_photos):
    faults, ledger = durability.run_full_disk(folder, many_photos, limit_bytes=1_000_000)
    assert faults == []
    assert "disk is full" in ledger.error
    assert 0 < len(ledger.present) < len(many_photos)
