import pytest

from seenit.errors import CollectionError, NotFoundError
from seenit.records.items import Upload
from seenit.store import items
from tests.pictures import jpeg


def test_an_edit_by_label_changes_all_items_or_none(db, location, photos, cli, monkeypatch):
    def fail_at_the_last(connection, old, new, update=items.update_item):
        if old.id == 3:
            raise CollectionError("The disk is full.")
        update(connection, old, new)

    db.add(photos, label="old")
    with pytest.raises(NotFoundError):
        db.edit_all("old", 99, label="new")
    with monkeypatch.context() as patch:
        patch.setattr(items, "update_item", fail_at_the_last)
        assert "disk is full" in cli("edit", location, "old", "--label", "new").err
    assert [item.label for item in db] == ["old"] * 3
    assert len(cli("edit", location, "old", "--label", "new", "--json").lines) == 3
    assert [item.label for item in db] == ["new"] * 3


def test_text_is_looked_for_only_in_what_people_wrote(db):
    metadata = {"note": 'a "b"\nc', "sizes": [1999, {"in": "Köln"}], "sold": True}
    db.put(Upload(jpeg(0), "uploads/0123456789ab/trip/beach.jpg", metadata={"n": "x"}))
    db.put(Upload(jpeg(1), "laptop-3fa9c1:/home/ada/covers/dune.jpg", metadata=metadata))
    for text in ["{", '":', ",", "[", "true", "sizes", "\\n", "uploads", "0123", "3fa9c1", "home", "jpg{"]:
        assert db.list(text=text) == [], text
    for text, item in {
        "trip": 1,
        "BEACH": 1,
        '"b"\nc': 2,
        "199": 2,
        "KÖLN": 2,
        "covers": 2,
        "/ada/": 2,
    }.items():
        assert [each.id for each in db.list(text=text)] == [item], text
