"""Items with a uid and several pictures."""

import json
import sqlite3
import tarfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.errors import InputError, NotFoundError
from seenit.store import removals
from tests.pictures import jpeg, picture, save, write_video

LIST = "file,uid,label,price\n0.jpg,A,Dune,9\n1.jpg,A,,\n2.jpg,B,Emma,5\n3.jpg,B,,\n"


@pytest.fixture
def listed(tmp_path):
    for seed in range(4):
        save(tmp_path / f"stock/{seed}.jpg", seed)
    (path := tmp_path / "stock/list.csv").write_text(LIST)
    return path


def files(db):
    return {item.uid: [Path(each.source).stem for each in item.pictures] for item in db}


def test_rows_with_one_uid_are_one_item_and_each_file_is_still_followed(db, listed):
    a, _, b, _ = db.add(listed).ids
    assert files(db) == {"A": ["0", "1"], "B": ["2", "3"]}
    (hit,) = db.search(jpeg(1)).hits
    assert (hit.id, hit.uid, hit.label, hit.metadata) == (a, "A", "Dune", {"price": "9"})
    assert (hit.picture, hit.source) == (db.get(a).pictures[1].id, str(listed.with_name("1.jpg")))
    db.edit(a, label="Dune, 1965")
    assert db.add(listed).counts == {"unchanged": 4}

    listed.with_name("1.jpg").rename(listed.with_name("back.jpg"))
    listed.with_name("2.jpg").unlink()
    save(listed.with_name("3.jpg"), 7)
    listed.write_text("file,uid,label,price\n0.jpg,A,Dune,\nback.jpg,A,,10\n3.jpg,B,,\n")
    statuses = [each.status for each in db.add(listed, prune=True).outcomes]
    assert statuses == ["updated", "moved", "replaced", "pruned"]
    assert files(db) == {"A": ["0", "back"], "B": ["3"]}
    assert (db.get(a).label, db.get(a).metadata, db.get(b).label) == ("Dune, 1965", {"price": "10"}, "Emma")

    second = db.get(a).pictures[1].id
    assert db.replace(a, jpeg(8), picture=second).picture == second
    assert [bool(db.search(jpeg(seed))) for seed in (0, 1, 8)] == [True, False, True]
    assert db.add(listed).counts == {"unchanged": 3}
    assert db.check()


def test_pictures_from_memory_are_added_once_to_their_uid(db):
    for price, status in ((12, "added"), (12, "unchanged")):
        report = db.add([jpeg(0), picture(1)], uid=731, metadata={"price": price})
        assert report.counts == {status: 2}
    assert db.add(picture(1), uid="731", metadata={"price": 13}).counts == {"updated": 1}
    (item,) = db.lookup(uids=["731"])
    assert (len(db), len(item.pictures), item.metadata) == (1, 2, {"price": 13})
    assert [db.add(jpeg(2), item=item.id).outcomes[0].status for _ in range(2)] == ["added", "unchanged"]


def test_uids_given_later_gather_the_items_of_an_earlier_run(local, tmp_path, cli):
    for seed, name in enumerate(["W1/back", "W1/front", "W2/front"]):
        save(tmp_path / f"works/{name}.jpg", seed)
    first, second, _ = local.add(tmp_path / "works", label_from="name").ids
    local.edit(second, metadata={"room": "4"})
    add = (
        "add",
        local.database.folder,
        tmp_path / "works",
        "--uid-from",
        "folder",
        "--label-from",
        "name",
        "--json",
    )
    assert [json.loads(line)["changed"] for line in cli(*add).out.splitlines()] == [["uid"]] * 3
    assert files(local) == {"W1": ["back", "front"], "W2": ["front"]}
    assert (local.get(first).label, local.get(first).metadata) == ("back", {"room": "4"})
    assert {json.loads(line)["status"] for line in cli(*add).out.splitlines()} == {"unchanged"}
    with pytest.raises(InputError, match="no column 'SKU'"):
        local.add(tmp_path / "works", uid_from="SKU")


def test_a_rerun_undoes_neither_a_merge_nor_a_move(db, listed):
    a, _, b, _ = db.add(listed).ids
    db.edit(b, metadata={"shelf": "C"})
    report = db.merge(a, b)
    assert (report.item.label, report.item.metadata) == ("Dune", {"price": "9", "shelf": "C"})
    assert [(each.field, each.value) for each in report.dropped] == [
        ("label", "Emma"),
        ("metadata.price", "5"),
    ]
    assert db.search(jpeg(3), where={"price": 9}).hits[0].id == a
    assert [item.id for item in db.resolve("B")] == [a]
    assert db.add(listed).counts == {"unchanged": 4}
    assert files(db) == {"A": ["0", "1", "2", "3"]}

    apart = db.move_pictures([db.get(a).pictures[1].id])
    listed.write_text(LIST.replace("Dune,9", "Dune,11"))
    assert db.add(listed).counts == {"updated": 1, "unchanged": 3}
    assert (db.get(a).metadata["price"], db.get(apart.id).fields) == ("11", {})
    assert db.search(jpeg(1)).hits[0].id == apart.id
    db.add(listed, overwrite=True)
    assert sorted(files(db)["A"]) == ["0", "1", "2", "3"] and len(db) == 1

    with pytest.raises(NotFoundError, match=f"no item {b}"):
        db.merge(a, b)
    assert db.check()


def test_an_item_that_takes_a_uid_by_merging_follows_its_row(local, listed):
    (own,) = local.add(jpeg(5), label="My Dune").ids
    local.merge(own, local.add(listed).ids[0])
    listed.write_text(LIST.replace("Dune,9", "Dune,11"))
    local.add(listed)
    assert (local.get(own).uid, local.get(own).fields) == ("A", {"label": "My Dune", "metadata.price": "11"})
    with pytest.raises(InputError, match="has the uid 'B' already"):
        local.edit(own, uid="B")


def test_a_removal_hides_at_once_and_can_be_undone(db, listed):
    a, _, b, _ = db.add(listed).ids
    before = db.list()
    removal = db.discard([a, 99], [before[1].picture])
    assert (removal.items, removal.missing, files(db)) == ((a,), (99,), {"B": ["3"]})
    assert not db.search(jpeg(0)) and not db.facets("label", "dune")
    assert [item.id for item in db.restore(removal.id)] == [a, b]
    assert [(item.fields, item.picture) for item in db] == [(item.fields, item.picture) for item in before]
    assert db.search(jpeg(1), where={"label": "dune"}).hits[0].id == a
    assert db.add(listed).counts == {"unchanged": 4} and db.check()

    removal = db.discard([b])
    assert db.erase(removal.id) == 2
    with pytest.raises(NotFoundError, match="cannot be undone"):
        db.restore(removal.id)


def test_what_is_discarded_is_in_no_backup_and_is_erased_after_its_grace(tmp_path, monkeypatch):
    def holds_it(folder):
        return any(b"secret" in path.read_bytes() for path in folder.rglob("*") if path.is_file())

    with seenit.open(tmp_path / "shop") as db:
        db.discard(db.add(jpeg(0), uid="secret", metadata={"secret": "secret"}).ids)
        db.backup(tmp_path / "copy")
    assert holds_it(tmp_path / "shop") and not holds_it(tmp_path / "copy")
    with monkeypatch.context() as patch:
        later = time.time() + removals.GRACE_S + 1
        patch.setattr(time, "time", lambda: later)
        seenit.open(tmp_path / "shop").close()
    assert not holds_it(tmp_path / "shop")

    with seenit.open(tmp_path / "shop") as db:
        (item,) = db.lookup(ids=db.add([jpeg(0), jpeg(1)], uid="secret").ids)
        db.discard(pictures=[item.picture])
        db.remove(item)
    assert not holds_it(tmp_path / "shop")


def on_desk(seed, corners):
    desk = cv2.resize(picture(99), (640, 480))
    move = cv2.getPerspectiveTransform(
        np.float32([(0, 0), (320, 0), (320, 240), (0, 240)]), np.float32(corners)
    )
    return cv2.warpPerspective(picture(seed), move, (640, 480), dst=desk, borderMode=cv2.BORDER_TRANSPARENT)


@pytest.mark.parametrize("tilted", [False, True])
def test_the_desk_outside_a_box_or_an_outline_is_not_learned(local, tmp_path, tilted):
    box = [(160, 120), (480, 120), (480, 360), (160, 360)]
    corners = [(230, 50), (520, 200), (400, 420), (120, 260)] if tilted else box
    cv2.imwrite(str(path := tmp_path / "a.png"), on_desk(0, corners)[..., ::-1])
    cut = {"outline": corners} if tilted else {"box": (160, 120, 320, 240)}
    local.add(path)
    assert local.add(path, **cut).counts == {"replaced": 1}
    assert local.add(path, **cut).counts == local.add(path).counts == {"unchanged": 1}

    other = local.search(on_desk(1, corners))
    assert not other and not other.related
    (hit,) = local.search(picture(0)).hits
    assert np.abs(np.subtract(hit.outline, [(0, 0), (320, 0), (320, 240), (0, 240)])).max() < 4
    assert local.add(path, overwrite=True).counts == {"replaced": 1}
    assert local.get(hit.id).size == (640, 480)


def test_an_outline_is_suggested_round_a_thing_on_a_plain_desk():
    photo = np.random.default_rng(0).integers(100, 112, (480, 640, 3), np.uint8)
    assert not seenit.suggest_outline(np.zeros_like(photo)).found
    photo[100:340, 180:500] = picture(0)
    assert seenit.suggest_outline(photo).box == pytest.approx((180, 100, 320, 240), abs=12)


@pytest.mark.parametrize(
    "options",
    [
        {"box": (1, 2, 3)},
        {"box": (900, 900, 50, 50)},
        {"outline": [(0, 0), (100, 100), (200, 200)]},
        {"outline": "0,0 9,0 9,9"},
        {"uid": 1.5},
        {"uid": "A", "uid_from": "name"},
        {"uid_from": "name"},
        {"detail": 3},
    ],
)
def test_bad_options_add_nothing(local, options):
    with pytest.raises(InputError):
        local.add(jpeg(0), **options)
    assert len(local) == 0


def test_filters_take_values_as_people_type_them(db):
    (a,) = db.add(jpeg(0), label="Dune", metadata={"Shelf": "A ", "price": "12,50", "by": "Éva"}).ids
    (b,) = db.add(jpeg(1), label="dune", metadata={"Shelf": "a"}).ids
    db.add(jpeg(2), metadata={"Shelf": "B"})
    assert [item.id for item in db.list(where={"shelf": "a"})] == [a, b]
    assert db.search(jpeg(0), where={"price": "12,50", "SHELF": " A"}, text="éVA")
    assert not db.search(jpeg(1), text="éva")
    (shelf,) = db.facets("shelf", limit=1)
    assert (shelf.key, shelf.values[0].value.upper(), shelf.values[0].items, shelf.more) == (
        "Shelf",
        "A",
        2,
        True,
    )
    assert [each.key for each in db.facets()] == ["by", "label", "price", "Shelf"]
    assert [item.id for item in db.remove("dune")] == [b]


def test_commands_merge_move_and_remove(cli, location, local, listed):
    cli("add", location, listed)
    assert "had label 'Emma'" in cli("merge", location, "A", "uid:B").out
    cli("pictures", "move", location, listed.with_name("2.jpg"))
    cli("edit", location, listed.with_name("2.jpg"), "--uid", "B")
    cli("pictures", "move", location, listed.with_name("3.jpg"), "--to", "B")
    first = json.loads(cli("pictures", "list", location, "A", "--json").out.splitlines()[0])
    cli("pictures", "remove", location, first["id"])
    assert files(local) == {"A": ["1"], "B": ["2", "3"]}
    assert "Dune (1)" in cli("facets", location).out


def test_each_item_of_format_1_is_a_thing_with_one_picture(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "formats/format-1.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    with closing(sqlite3.connect(tmp_path / "collection/seenit.sqlite")) as old:
        rows = old.execute("SELECT id, label, source, digest, rating FROM items ORDER BY id").fetchall()
        (last,) = old.execute("SELECT seq FROM sqlite_sequence WHERE name = 'items'").fetchone()
    with seenit.open(tmp_path / "collection") as db:
        found = [
            (each.id, item.label, each.source, each.digest, each.rating)
            for item in db
            for each in item.pictures
        ]
        assert found == rows and [item.id for item in db] == [row[0] for row in rows]
        label = next(row[1] for row in rows if row[1])
        assert db.list(where={"label": label.upper()}) and db.list(text=label.upper())
        assert db.add(jpeg(77)).ids == [last + 1]


def test_a_video_stays_an_item_by_itself_and_comes_back_whole(db, tmp_path):
    write_video(path := tmp_path / "clip.mp4", [picture(0)] * 6)
    (video,), (photo,) = db.add(path.read_bytes(), uid="V").ids, db.add(jpeg(1)).ids
    for join in (lambda: db.add(jpeg(2), uid="V"), lambda: db.merge(photo, video)):
        with pytest.raises(InputError, match="a video is an item by itself"):
            join()
    before = db.timeline(video)
    db.restore(db.discard([video]).id)
    assert (db.timeline(video).duration_s, db.timeline(video).playable) == (
        before.duration_s,
        before.playable,
    )
    assert db.search(picture(0)).hits[0].uid == "V" and db.check()


def test_a_position_goes_with_the_file_that_it_was_read_from(local):
    exif = Image.Exif()
    exif[0x8825] = {1: "N", 2: (59.0, 0.0, 0.0), 3: "E", 4: (18.0, 0.0, 0.0)}
    (read,), (given,) = local.add(jpeg(0, exif=exif)).ids, local.add(jpeg(1), position=(1, 2)).ids
    assert local.get(read).position == (59, 18)
    for item in (read, given):
        local.replace(item, jpeg(2))
    assert [item.position for item in local] == [None, (1, 2)]
