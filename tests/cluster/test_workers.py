"""Adding and searching on real worker processes, some of which get killed."""

import os
import shutil
import signal
import time
from dataclasses import replace

import numpy as np
import pytest

import seenit
from seenit.cluster import readers, shards
from seenit.errors import CollectionError, InputError
from seenit.video import keyframes
from tests.pictures import jpeg, picture, save, write_video


def kill(cluster, worker):
    os.kill(cluster.run(os.getpid, workers=[worker])[worker], signal.SIGKILL)


def write_film(path, seeds):
    """A shot of one second for each seed."""
    return write_video(path, map(picture, np.repeat(seeds, 10)))


def stored(collection):
    with collection.database.read() as connection:
        query = """SELECT source, time_s, data FROM pictures, views, codes
            WHERE pictures.id = picture AND views.id = view"""
        return sorted(connection.execute(query), key=repr)


def answer(collection, photo, **options):
    return replace(collection.search(photo, **options), ms=0)


def labels(collection, seed):
    return [hit.label for hit in collection.search(picture(seed)).hits]


def fill(folder, seeds):
    with seenit.open(folder) as plain:
        for seed in seeds:
            plain.add(jpeg(seed), label=str(seed), metadata={"odd": seed % 2}, position=(seed, 0))
    return folder


def test_workers_store_what_one_process_would_without_seeing_the_files(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the workers stay where they were, so these paths mean nothing to them
    for seed in range(4):
        save(tmp_path / "in" / f"{seed}.jpg", seed)
    (tmp_path / "in" / "cut.jpg").write_bytes(jpeg(9)[:200])
    (tmp_path / "in" / "cut.mp4").write_bytes(write_film(tmp_path / "in" / "a.mp4", [5, 6]).read_bytes()[:99])
    with seenit.open("plain") as plain, seenit.open("spread", cluster=cluster) as spread:
        expected = plain.add("in", jobs=1)
        monkeypatch.setattr("seenit.codes.pictures.describe", None)
        monkeypatch.setattr(keyframes, "Video", None)
        monkeypatch.setattr(readers, "_CHUNK_BYTES", 10_000)
        report = spread.add("in")
        assert [(each.status, each.cause) for each in report.outcomes] == [
            (each.status, each.cause) for each in expected.outcomes
        ]
        assert report.counts == {"added": 5, "skipped": 2}
        assert stored(spread) == stored(plain)
        with pytest.raises(InputError, match=r"cut\.jpg"):
            spread.add("in/cut.jpg")


def test_shards_answer_as_one_collection_and_follow_its_changes(cluster, shard_home, tmp_path):
    folder = fill(tmp_path / "followed", range(7))
    with seenit.open(folder, cluster=cluster, shards=3) as sharded, seenit.open(folder) as plain:
        assert len(set(sharded.shards.workers)) == 2
        plain.add(write_film(tmp_path / "film.mp4", [20, 21, 22]))  # as another process would
        both = np.hstack([picture(1), picture(2)])
        for photo in (both, picture(3)[:, ::-1], picture(21), picture(99)):
            assert answer(sharded, photo) == answer(plain, photo)
        for options in ({"where": {"odd": 1}}, {"near": (2, 0)}, {"unverified": True}, {"similar": True}):
            assert answer(sharded, both, **options) == answer(plain, both, **options)
        assert {hit.label for hit in sharded.search(both).hits} == {"1", "2"}

        sharded.add(jpeg(30), label="new")
        sharded.remove("1")
        sharded.replace(sharded.resolve("label:2")[0].id, jpeg(31))
        sharded.edit(sharded.resolve("label:4")[0].id, metadata={"odd": "maybe"})
        assert [labels(sharded, seed) for seed in (30, 1, 2, 31)] == [["new"], [], [], ["2"]]
        assert sharded.search(picture(4), where={"odd": "maybe"})

        copies = []
        for path in shard_home.glob("followed-*/*-of-3"):
            with seenit.open(path, create=False) as shard:
                assert shard.check()
                copies += shard.list()
        assert sorted(copies, key=lambda item: item.id) == plain.list()


def test_stale_and_damaged_shards_are_made_again(cluster, shard_home, tmp_path):
    folder = fill(tmp_path / "restored", range(2))
    with seenit.open(folder, cluster=cluster, shards=2) as sharded:
        sharded.backup(tmp_path / "backup")
        sharded.add([jpeg(10), jpeg(11)], label="undone")
        assert labels(sharded, 10) == ["undone"]
    shutil.rmtree(folder)
    fill((tmp_path / "backup").rename(folder), [12, 13])  # the same ids now mean other pictures
    next(shard_home.glob("restored-*/1-of-2/seenit.sqlite")).write_bytes(b"damaged" * 1000)
    with seenit.open(folder, cluster=cluster, shards=2) as sharded:
        assert [labels(sharded, seed) for seed in (0, 1, 10, 12, 13)] == [["0"], ["1"], [], ["12"], ["13"]]


def test_killing_a_worker_during_add_loses_nothing_and_adds_nothing_twice(cluster, tmp_path, monkeypatch):
    photos = [save(tmp_path / "in" / f"{seed}.jpg", seed) for seed in range(30)]
    monkeypatch.setattr("seenit.ingest.batches.BATCH_FILES", 3)
    victims = list(cluster.nthreads())[:1]

    def kill_once(progress):
        if progress.done and victims:
            kill(cluster, victims.pop())

    with seenit.open(tmp_path / "shop", cluster=cluster) as spread:
        assert spread.add(photos, progress=kill_once, jobs=2).counts == {"added": 30}
        assert [item.source for item in spread] == list(map(str, photos))
        assert spread.info().views == 30 and not victims


def test_a_video_carries_on_where_its_worker_died(cluster, tmp_path, monkeypatch):
    film, killed = write_film(tmp_path / "film.mp4", range(6)), []
    cluster.run(lambda: setattr(keyframes, "BATCH_SECONDS", 0))
    call = readers.Hosted.call

    def die_at_third_shot(spool, method, *arguments):
        if method == "next_batch" and arguments[0] >= 2 and not killed:
            killed.append(kill(cluster, spool.worker))
        return call(spool, method, *arguments)

    monkeypatch.setattr(readers.Hosted, "call", die_at_third_shot)
    with seenit.open(tmp_path / "shop", cluster=cluster) as spread:
        (item_id,) = spread.add(film).ids
        timeline = spread.timeline(item_id)
        assert killed and timeline.complete
        assert [shot.start_s for shot in timeline.shots] == pytest.approx(range(6))
        assert spread.info().views == 6


@pytest.mark.parametrize("disk", ["kept", "lost"])
def test_a_dead_shard_never_gives_a_plain_none_and_comes_back(
    disk, cluster, shard_home, tmp_path, monkeypatch
):
    monkeypatch.setattr(shards, "RETURN_S", 0.5)
    with seenit.open(fill(tmp_path / disk, range(4)), cluster=cluster, shards=2) as sharded:
        with monkeypatch.context() as held_up:
            held_up.setattr(shards.Shards, "_next_worker", lambda *_: None)
            kill(cluster, sharded.shards.workers[1])  # it has the odd ids, which are the even seeds
            for seed in (0, 99):
                with pytest.raises(CollectionError, match="1 of its 2 shards"):
                    sharded.search(picture(seed))
            partial = sharded.search(picture(1))
            assert (partial.hits[0].label, partial.complete) == ("1", False)
            if disk == "lost":
                shutil.rmtree(next(shard_home.glob("lost-*/2-of-2")))
            sharded.add(jpeg(4), label="4")
            sharded.remove("2")
        sharded.shards.wait()
        deadline = time.monotonic() + 120
        while len(set(sharded.shards.workers)) < 2:  # it moves on to the worker that has been restarted
            assert labels(sharded, 0) == ["0"] and time.monotonic() < deadline
            time.sleep(0.3)
        assert [labels(sharded, seed) for seed in range(5)] == [["0"], ["1"], [], ["3"], ["4"]]
        assert sharded.search(picture(99)).complete
