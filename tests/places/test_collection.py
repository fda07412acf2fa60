"""Learning, locating and forgetting, through a folder and through a server."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import httpx
import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.errors import CollectionError, InputError, NotFoundError
from tests.pictures import jpeg, picture
from tests.places.inputs import KINDS, scene


def test_new_pictures_of_learned_scenes_are_named(db, rooms):
    report = db.places.learn(rooms)
    grey = Image.fromarray(scene("discs", 9)).convert("L")

    assert (report.learned, report.places, report.routes) == (12, 3, ())
    assert [db.places.locate(scene(kind, 9)).best for kind in KINDS] == [*KINDS]
    assert db.places.locate(grey).best == "discs"
    assert db.places.locate_group([scene("grid", seed) for seed in (7, 8, 9)]).place == "grid"
    assert (db.info().places, db.info().place_pictures) == (3, 12)


def test_a_place_with_one_picture_holds_its_own_among_scenes(local, rooms):
    local.places.learn(rooms)
    local.places.learn(picture(0), place="poster")
    assert local.places.locate(picture(0)[10:, 15:], fast=True).best == "poster"


@pytest.mark.parametrize("method", ["pictures", "places"])
def test_the_plain_language_model(local, rooms, method):
    local.places.learn(rooms, method=method)
    assert [local.places.locate(scene(kind, 9)).best for kind in KINDS] == [*KINDS]
    assert local.places.locate_group([scene("discs", 8), scene("discs", 9)]).best == "discs"
    assert 0 < local.places.tuning().smoothing["edges left of edges"] < 1


def test_a_server_answers_as_its_folder_does(local, serve, rooms):
    local.places.learn(rooms)
    query = rooms / "grid" / "1.png"
    with seenit.open(serve()) as remote:
        answers = [
            [
                replace(places.locate(query, concepts=True, top=2), ms=0),
                replace(places.locate_group([query, scene("grid", 8)], fast=True), ms=0),
                replace(places.follow()(query), ms=0),
                *(places.list(), places.tuning(), places.settings(), places.thumbnail(1)),
            ]
            for places in (local.places, remote.places)
        ]
    assert answers[0] == answers[1]
    assert answers[0][0].candidates[0].inliers > 10
    assert np.shape(answers[0][0].concepts["outlines"]) == (14, 18)


def test_places_come_and_go_while_another_handle_is_open(db, location):
    with pytest.raises(NotFoundError, match="no places yet"):
        db.places.locate(picture(0))
    with seenit.open(location) as other:
        db.places.learn(picture(0), place="hall")
        assert [other.places.locate(picture(seed)[8:, 12:]).place for seed in (0, 1)] == ["hall", None]
        db.places.learn([picture(1)], place="attic")
        assert other.places.locate(picture(1)[8:, 12:]).place == "attic"
        with pytest.raises(NotFoundError, match="cellar"):
            db.places.remove("hall", "cellar")
        assert db.places.remove("hall") == 1
        assert other.places.locate(picture(0)).place is None


def test_a_rerun_reads_only_what_has_changed(db, rooms, tmp_path):
    folder = shutil.copytree(rooms / "discs", tmp_path / "küche 厨房")
    (folder / "notes.jpg").write_text("no picture")
    first = db.places.learn(folder)
    Image.fromarray(picture(3)).save(folder / "0.png")
    second = db.places.learn(folder, place="kitchen")

    assert [(each.learned, each.unchanged) for each in (first, second)] == [(4, 0), (1, 3)]
    assert first.skipped[0].startswith(str(folder / "notes.jpg"))
    assert [(place.name, place.pictures) for place in db.places.list()] == [("kitchen", 4)]


def test_bad_input_gets_a_sentence(db, tmp_path):
    db.places.learn(picture(0), place="hall")
    for attempt, cause in (
        (lambda: db.places.learn(picture(1)), "needs the name"),
        (lambda: db.places.learn(tmp_path / "gone"), "does not exist"),
        (lambda: db.places.learn(picture(1), place="a", method="best"), "Choose one of"),
        (lambda: db.places.learn(picture(1), place="a", neural=tmp_path), "DINOv2|folder"),
        (lambda: db.places.locate(b"text"), "format"),
        (lambda: db.places.locate(picture(0), top=0), "at least 1"),
        (lambda: db.places.locate_group([]), "no picture"),
        (lambda: db.places.locate_group([picture(0)] * 2, trail=""), "one frame"),
    ):
        with pytest.raises(InputError, match=cause):
            attempt()
    assert db.places.locate(picture(0)).place == "hall"


def test_odd_requests_give_no_server_error(local, serve):
    local.places.learn(picture(0), place="hall")
    huge, photo = str(2**70), jpeg(0)
    asked = [{"top": huge}, {"threshold": "nan"}, {"trail": "é"}, {"trail": "AQAAAAUAAIA_" * 129}]
    taught = [{"place": " "}, {"place": "a", "step": huge}, {"place": "a", "time_s": "inf"}]
    with httpx.Client(base_url=f"{serve()}/v1/places", transport=httpx.HTTPTransport()) as client:
        replies = [client.post("locate", params=params, content=photo) for params in asked]
        replies += [client.post("pictures", params=params, content=photo) for params in taught]
        replies += [client.get(f"pictures/{huge}/thumbnail"), client.post("settings", json={"neural": "/x"})]
    assert [reply.status_code // 100 for reply in replies] == [2] + [4] * 8


@pytest.mark.parametrize("shape", [(16, 16), (20, 2000), (900, 30)])
def test_pictures_of_any_shape_work(local, shape):
    pixels = np.asarray(Image.fromarray(picture(0)).resize(shape))
    local.places.learn([pixels] * 3, place="odd")
    local.places.learn([np.zeros((50, 50), np.uint8)] * 3, place="dark")
    assert local.places.locate(pixels).place == "odd"


def test_a_backup_holds_the_places(db, tmp_path):
    db.places.learn(picture(0), place="hall")
    db.backup(tmp_path / "copy")
    with seenit.open(tmp_path / "copy") as copy:
        assert copy.places.locate(picture(0)).place == "hall"


def test_check_rebuilds_the_index_and_names_a_damaged_picture(local):
    local.places.learn(picture(0), place="hall")
    (gains,) = (local.database.folder / "places").glob("*-gains.npy")
    with gains.open("r+b") as file:
        file.seek(-8, 2)
        file.write(b"12345678")
    assert "rebuilt" in local.check().repairs[0]
    assert not local.check().repairs

    with closing(sqlite3.connect(local.database.path)) as connection, connection:
        connection.execute("UPDATE place_codes SET layout = zeroblob(length(layout))")
    assert "'hall' is damaged" in local.check().problems[0]
    with pytest.raises(CollectionError, match="damaged"):
        local.places.locate(picture(0))


def test_a_cut_off_index_is_rebuilt_by_the_next_query(local):
    local.places.learn(picture(0), place="hall")
    copy = shutil.copytree(local.database.folder, local.database.folder.with_name("copy"))
    next((copy / "places").glob("*documents.npy")).write_bytes(b"")
    with seenit.open(copy) as reopened:
        assert reopened.places.locate(picture(0)).place == "hall"
