"""Items that were stored before sources were remembered lose no edit to a rerun."""

import hashlib
import importlib
import re

import pytest

from seenit.records.items import Upload
from tests.pictures import jpeg
from tests.store.inputs import found


@pytest.fixture
def forget(collection):
    """Take from the items all that format 1 lacked, and upgrade them."""

    def call():
        stamps = [(item.stamp and re.sub(r"~\d+(@\w+)?", "", item.stamp), item.id) for item in collection]
        with collection.database.write() as connection:
            connection.executemany("UPDATE pictures SET stamp = ? WHERE item = ?", stamps)
            connection.execute("UPDATE pictures SET replaced_source = NULL, replaced_digest = NULL")
            importlib.import_module("seenit.store.migrations.format_2.7_history").upgrade(connection)

    return call


def test_edits_from_before_and_after_the_upgrade_survive(collection, photos, forget):
    rows = photos / "list.csv"
    rows.write_text("file,label,price\n0.jpg,a,1\n1.jpg,b,2\n2.jpg,c,3\n")
    collection.add(rows)
    collection.edit(1, label="before", metadata={"price": None})
    forget()
    collection.edit(2, label="after")
    rows.write_text(rows.read_text().replace("c,3", "c,4"))

    assert [each.kept for each in collection.add(rows).outcomes] == [
        ("label", "metadata.price"),
        ("label",),
        (),
    ]
    described = [(item.label, item.metadata.get("price")) for item in collection]
    assert described == [("before", None), ("after", "2"), ("c", "4")]

    rows.write_text("file,label,price,shelf\n0.jpg,a,5,A\n")
    collection.add([rows, photos / "0.jpg"], label_from="name")
    assert (collection.get(1).label, collection.get(1).metadata) == ("before", {"price": "5", "shelf": "A"})


def test_replaced_pictures_survive(collection, photos, forget):
    upload = Upload(jpeg(5), f"uploads/{hashlib.sha256(jpeg(5)).hexdigest()[:12]}/a.jpg", uploaded=True)
    collection.add(photos)
    collection.put(upload)
    collection.replace(1, jpeg(8))
    collection.replace(4, jpeg(9))
    forget()

    for _ in range(2):
        assert [each.kept for each in collection.add(photos).outcomes] == [("picture",), (), ()]
        assert collection.put(upload).kept == ("picture",)
        (photos / "0.jpg").touch()
    assert (found(collection, 8), found(collection, 9)) == ([1], [4])
