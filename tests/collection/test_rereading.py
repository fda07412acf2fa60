"""Reading a collection's pictures again changes their codes, and nothing else."""

import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import seenit
from benchmarks.durability import FORMAT_1
from seenit.codes import editions, views
from seenit.collection.rereading import drafts
from seenit.records.items import Upload
from seenit.records.options import SearchRequest
from seenit.store import database
from tests.formats.questions import QUESTIONS, recorded_answers
from tests.pictures import jpeg, picture, save
from tests.video import clips

SEEDS = {0: 1, 1: 1, 2: 2, 3: 3, 4: 3}  # the item that shows each picture


@pytest.fixture(scope="module")
def small():
    """The shipped model with a quarter of its words, so that no code of one means anything to the other."""
    local = dict(seenit.Model.shipped().parts["local"])
    spreads = local["spreads"].reshape(len(local["cells"]), -1)[::2, ::2].ravel()
    local |= {"cells": local["cells"][::2], "words": local["words"][::2, ::2], "spreads": spreads}
    return seenit.Model({**seenit.Model.shipped().parts, "local": local})


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    """A collection of each kind of picture, as a version that kept fewer features left it."""
    root = tmp_path_factory.mktemp("older")
    Image.fromarray(picture(3)).save(
        root / "leaflet.tif", save_all=True, append_images=[Image.fromarray(picture(4))]
    )
    describe = views.features_of
    with pytest.MonkeyPatch.context() as patch, seenit.open(root / "db") as db:
        for module in ("seenit.codes.views", "seenit.video.keyframes"):
            patch.setattr(
                f"{module}.features_of", lambda photo, recipe, *_, **__: describe(photo, recipe, 200)
            )
        db.add(
            [save(root / f"{seed}.jpg", seed) for seed in (0, 1)], uid="A", metadata={"n": 1}, position=(1, 2)
        )
        db.add(save(root / "2.jpg", 2), label="cut", outline=[(10, 10), (310, 20), (300, 230), (20, 220)])
        db.add(root / "leaflet.tif")
        db.put(Upload(clips.write(root / "v.mp4", clips.pan(1, 6)).read_bytes(), "kept.mp4", uploaded=True))
        db.places.learn(save(root / "hall.jpg", 7), place="hall")
        db.edit(1, label="edited")
    return root


@pytest.fixture
def local(older, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_OTHERS_CLOSE_S", 0.02)
    with seenit.open(shutil.copytree(older / "db", tmp_path / "db")) as collection:
        yield collection


def facts(db):
    """All that is known of the items, but for what follows from their views."""
    bare = {"view": None, "rating": None, "rating_reason": None}
    return [
        replace(item, **bare, pictures=tuple(replace(each, **bare) for each in item.pictures)) for item in db
    ]


def answers(db):
    return {seed: [hit.id for hit in db.search(picture(seed)).hits] for seed in (*SEEDS, 10)}


RIGHT = {seed: [item] for seed, item in (SEEDS | {10: 4}).items()}


def test_the_same_model_gets_newer_views_while_others_search(local, cli):
    before, views_before, steps = facts(local), [item.view for item in local], []
    with seenit.open(local.database.folder) as other:
        report = local.reread(
            jobs=2, progress=lambda *step: steps.append((step, bool(other.search(picture(1)))))
        )
        assert answers(other) == RIGHT
    assert (report.model, report.reread + report.unchanged, report.unread) == ("same", 6, ())
    assert steps[0] == ((0, 6), True) and steps[-1] == ((6, 6), True) and all(found for _, found in steps)
    assert facts(local) == before and local.check() and local.info().kept_videos == 1
    assert all(item.view > old for item, old in zip(local, views_before, strict=True))
    (again,) = cli("reread", local.database.folder, "--json").lines
    assert (again["reread"], again["unchanged"], again["summary"]) == (0, 6, "6 pictures were up to date.")


def test_a_file_that_is_gone_or_changed_leaves_its_picture_as_it_was(collection, photos, tmp_path):
    collection.add(photos)
    collection.add(shutil.make_archive(tmp_path / "zipped", "zip", save(tmp_path / "more/3.jpg", 3).parent))
    (tmp_path / "elsewhere").mkdir()
    (photos / "0.jpg").rename(tmp_path / "elsewhere/renamed.jpg")
    save(photos / "1.jpg", 9)
    before = list(collection)
    assert [(each.id, each.cause[:16]) for each in collection.reread().unread] == [
        (1, "Its file is gone"),
        (2, "Its file has cha"),
    ]
    assert [each.id for each in collection.reread(look_in=tmp_path / "elsewhere").unread] == [2]
    assert list(collection) == before
    for wrong in ({"look_in": tmp_path / "nowhere"}, {"model": 3}, {"jobs": 0}, {"model": photos / "2.jpg"}):
        with pytest.raises(seenit.InputError):
            collection.reread(**wrong)


def test_what_changes_while_it_is_read_is_left_alone(local, monkeypatch):
    from seenit.collection.rereading import running

    write = running.Rereader._write

    def after_changes(self, reads, steps):
        if len(local) == 4:
            local.remove(3)
            local.replace(2, jpeg(8))
        return write(self, reads, steps)

    monkeypatch.setattr(running.Rereader, "_write", after_changes)
    local.reread()
    assert answers(local) == RIGHT | {2: [], 3: [], 4: []}
    assert local.search(picture(8)).hits[0].id == 2 and local.check()


def test_another_model_takes_over_only_when_nothing_would_be_lost(local, small, monkeypatch):
    folder, before, shipped = local.database.folder, facts(local), local.model.digests
    local.scans.configure(enabled=True, pictures=True)
    packet = seenit.encode(jpeg(20), 1024)
    local.scans.note("packet", packet, SearchRequest(), local.search_packet(packet))
    local.scans.close()
    local.add(jpeg(5))

    def refusal(**options):
        report = local.reread(model=small, **options)
        assert not report and local.info().model == shipped
        return report.summary

    assert "--from-thumbnails" in refusal()
    with seenit.open(folder) as other:
        assert "stop all other programs" in refusal(from_thumbnails=True)
        assert answers(other) == RIGHT
    local.discard([5])
    assert "can no longer be restored" in refusal()
    local.restore(1)
    with local.database.write() as connection:
        connection.execute("UPDATE draft_parts SET fields = replace(fields, 'A', 'B') WHERE rowid = 2")
    stale, places = local.prepare(Upload(jpeg(6))), local.places
    with monkeypatch.context() as patch:
        patch.setattr(database, "_writable", lambda path: False)
        follower = seenit.open(folder)
        assert follower.model.digests == shipped
    follower.database._idle.pop()[0].close()  # as if it had found no log, and held no lock

    report = local.reread(model=small, from_thumbnails=True)
    assert (report.model, report.reread, report.from_thumbnails) == ("replaced", 6, 1)
    assert facts(local)[:4] == before and local.info().model == small.digests
    assert answers(local) == RIGHT and local.search(picture(5)).hits[0].id == 5
    assert local.places.locate(picture(7)).best == "hall"
    assert len(local.scans.review()) == 1 and local.check()
    for of_the_old_model in (lambda: local.commit([stale]), places.list, lambda: follower.search(picture(0))):
        with pytest.raises(seenit.CollectionError):
            of_the_old_model()
    assert local.reread().model == "same"  # it is now the user's own


def test_a_server_opens_no_path_that_a_client_sent(local, serve, small, photos, monkeypatch):
    with seenit.open(serve()) as remote:
        remote.add(photos / "0.jpg")
        report = remote.reread()
        assert (report.reread, [each.id for each in report.unread]) == (5, [5])
        with pytest.raises(seenit.InputError, match="opens no path"):
            remote.reread(look_in=photos)
        monkeypatch.setattr(seenit.Model, "shipped", lambda: small)
        assert editions.is_outdated(remote.info().model)
        assert "stop the server" in remote.reread().summary
        assert remote.search(picture(2)).hits[0].id == 2


def test_format_1_changes_over_whole_or_not_at_all(tmp_path, small, monkeypatch):
    with tarfile.open(FORMAT_1) as tar:
        tar.extractall(tmp_path, filter="data")
    folder, recorded = tmp_path / "collection", recorded_answers(tmp_path)
    monkeypatch.setattr(seenit.Model, "shipped", lambda: small)
    with seenit.open(folder) as db, monkeypatch.context() as patch:
        before = facts(db)
        patch.setattr(drafts, "Codes", type("Codes", (), {}))  # fails once the model's row has been replaced
        with pytest.raises(TypeError):
            db.reread(from_thumbnails=True)

    with seenit.open(folder) as db:
        queries = tmp_path / "queries"
        assert db.check() and len(db.search(queries / "two.jpg").hits) == 2
        kept = {name: QUESTIONS[name](db, queries) for name in ("vector_sets", "thumbnails")}
        assert db.reread(from_thumbnails=True).model == "replaced"
        assert facts(db) == before and db.check()
        assert kept == {name: QUESTIONS[name](db, queries) for name in kept}
        hits, expected = db.search(queries / "two.jpg").hits, recorded["photo"][0]["hits"]
        assert sorted(hit.id for hit in hits) == [hit["id"] for hit in expected]
        assert np.allclose(min(hits, key=lambda hit: hit.id).outline, expected[0]["outline"], atol=6)
        assert len(db.search(queries / "poster.jpg").hits) == 2
        assert db.places.locate(queries / "room.jpg").best == recorded["places"]["found"]["best"]
        assert db.info().track_points == recorded["listing"]["info"]["track_points"]
        assert db.landmarks.regions() and not db.search(queries / "unknown.jpg")
        assert db.landmarks.search(queries / "house.jpg", near=(48, 11)).hits[0].label == "house 301"
