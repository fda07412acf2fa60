"""One suite for a folder and for a server."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.cli.app import run
from seenit.errors import InputError, LimitError, NotFoundError, SeenitError
from seenit.records.options import PageRequest
from tests.pictures import jpeg, picture, save

AWKWARD = ["<script>alert(1)</script>", "=1+1", "../x", "a&b=c #d?", "Ünï 日本語 🙂", "two\r\nlines"]


def test_a_folder_of_photos_is_added_in_order_and_kept_up_to_date(db, tmp_path):
    paths = [save(tmp_path / "photos" / f"{seed} é.jpg", seed) for seed in range(4)]
    (tmp_path / "photos" / "broken.jpg").write_bytes(b"not a photo")

    first = db.add(tmp_path / "photos", label_from="name")

    assert first.ids == [1, 2, 3, 4]
    (skipped,) = first.skipped
    assert skipped.cause.startswith(f"{tmp_path / 'photos' / 'broken.jpg'} is not")
    paths[0].rename(paths[0].with_name("moved.jpg"))
    save(paths[1], 9)
    paths[2].unlink()
    second = db.add(tmp_path / "photos", prune=True)
    assert {outcome.id: outcome.status for outcome in second.outcomes if outcome.id} == {
        1: "moved",
        2: "replaced",
        3: "pruned",
        4: "unchanged",
    }
    assert [hit.label for hit in db.search(picture(9)).hits] == ["1 é"]


def test_items_are_edited_replaced_and_removed(db):
    (item_id,) = db.add(picture(0), label="old", metadata={"shelf": "A", "price": 3}, position=(1, 2)).ids

    edited = db.edit(item_id, label="new", metadata={"shelf": None, "tags": ["x"]})
    assert (edited.label, edited.metadata, edited.position) == ("new", {"price": 3, "tags": ["x"]}, (1, 2))
    assert db.edit(item_id, position=None).position is None

    assert db.replace(item_id, jpeg(1)).status == "replaced"
    assert not db.search(jpeg(0))
    assert db.search(jpeg(1)).hits[0].label == "new"
    assert Image.open(io.BytesIO(db.thumbnail(item_id))).size == (256, 192)

    assert [item.id for item in db.remove("new")] == [item_id]
    assert not db.search(jpeg(1))
    assert len(db) == db.info().items == 0


def test_text_stays_text_in_labels_metadata_and_filters(db):
    for seed, text in enumerate(AWKWARD):
        db.add(jpeg(seed), label=text, metadata={text: text})

    for seed, text in enumerate(AWKWARD):
        assert [(item.label, item.metadata) for item in db.list(where={text: text})] == [(text, {text: text})]
        assert [item.label for item in db.list(text=text)] == [text]
        assert db.search(jpeg(seed), where={"label": text}).hits[0].label == text
    assert db.list(where={"label": []}) == []
    page = db.page(PageRequest(limit=4, newest_first=True))
    assert ([item.id for item in page.items], page.next, page.total) == ([6, 5, 4, 3], 3, 6)


def test_a_backup_is_a_collection(db, tmp_path):
    db.add(jpeg(0), label="kept")
    db.backup(tmp_path / "copy")

    with seenit.open(tmp_path / "copy", create=False) as copy:
        assert copy.search(jpeg(0)).hits[0].label == "kept"
        assert copy.check()
    assert db.check()
    with pytest.raises(InputError, match="already exists"):
        db.backup(tmp_path / "copy")


def test_commands_take_either(location, tmp_path, capsys):
    photo = str(save(tmp_path / "cover.jpg", 0))

    assert run(["add", location, photo, "--label-from", "name"]) == 0
    capsys.readouterr()
    assert run(["search", location, photo, "--json", "--draw", str(tmp_path / "drawn.png")]) == 0
    line = json.loads(capsys.readouterr().out)
    assert (line["query"], line["hits"][0]["label"]) == (photo, "cover")
    assert run(["remove", location, "cover"]) == 0
    assert run(["search", location, photo]) == 1
    assert run(["remove", location, "cover"]) == 2


def test_a_server_gives_exactly_the_folder_s_results(local, serve, tmp_path):
    for seed in range(3):
        local.add(jpeg(seed), label=f"n{seed}", metadata={"n": seed}, position=(seed, 0))
    both = np.hstack([picture(0), picture(1)])
    turned = Image.Exif()
    turned[0x0112] = 6
    photos = [
        save(tmp_path / "q.jpg", 1),
        jpeg(7),
        both,
        both[..., 0] / 255,
        Image.fromarray(both).convert("P"),
    ]
    photos.append(Image.open(io.BytesIO(jpeg(2, exif=turned))))
    options = [
        {},
        {"box": (10.5, 0, 200, 200), "points": True},
        {"top": 2, "unverified": True},
        {"similar": True},
    ]
    options += [{"where": {"n": [1, 2]}}, {"near": (0, 0), "radius": 50}]

    with seenit.open(serve()) as remote:
        for photo, option in [*((photo, {}) for photo in photos), *((both, option) for option in options)]:
            theirs, ours = remote.search(photo, **option), local.search(photo, **option)
            assert replace(theirs, ms=0, sent_bytes=0) == replace(ours, ms=0, sent_bytes=0)
        assert remote.list() == local.list()
        assert remote.model.digest("local") == local.model.digest("local")


def test_a_server_gives_exactly_the_folder_s_errors(local, serve, tmp_path):
    local.add(jpeg(0))
    (text := tmp_path / "text.jpg").write_text("words")
    (huge := tmp_path / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    mistakes = [
        (InputError, lambda db: db.search(text)),
        (InputError, lambda db: db.search(b"")),
        (InputError, lambda db: db.search(tmp_path / "missing.jpg")),
        (InputError, lambda db: db.search(tmp_path)),
        (InputError, lambda db: db.search(np.zeros((5, 5, 5)))),
        (InputError, lambda db: db.search(jpeg(0), box=(900, 0, 50, 50))),
        (LimitError, lambda db: db.search(huge)),
        (InputError, lambda db: db.add(text)),
        (LimitError, lambda db: db.add(huge)),
        (InputError, lambda db: db.add(jpeg(1), position=(99, 0))),
        (InputError, lambda db: db.edit(1, metadata={"x": float("nan")})),
        (InputError, lambda db: db.replace(1, text)),
        (NotFoundError, lambda db: db.replace(7, jpeg(1))),
        (NotFoundError, lambda db: db.edit(7, label="x")),
        (NotFoundError, lambda db: db.get(2**70)),
        (NotFoundError, lambda db: db.remove(1, 7)),
        (NotFoundError, lambda db: db.thumbnail(1, view=7)),
    ]

    with seenit.open(serve()) as remote:
        for kind, mistake in mistakes:
            with pytest.raises(kind) as ours:
                mistake(local)
            with pytest.raises(SeenitError) as theirs:
                mistake(remote)
            assert (theirs.type, str(theirs.value)) == (ours.type, str(ours.value))
    assert len(local) == 1
