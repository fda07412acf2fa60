"""A list that is uploaded with its photos, and exported again."""

import json

import httpx
import pytest

import seenit
from tests.pictures import jpeg, save

LIST = "Photo;UID;Label;Pris;Box\nA.JPG;1;=Dune;12,50;Box 3\nsub\\b;1;;;10,20,200,180\nlost.jpg;2;Emma;;\n"
NAMES = ["shop/a.jpg", "shop/sub/b.jpg", "shop/c.jpg"]


@pytest.fixture
def api(serve):
    with httpx.Client(base_url=f"{serve()}/v1") as client:
        yield client


def preview(api, text, names, **columns):
    form = {"names": json.dumps(names), **columns}
    return api.post("lists", data=form, files={"list": ("stock.csv", text)}).raise_for_status().json()


def send(api, entries):
    photos = []
    for entry in entries:
        entry["origin"] = {"listed_in": "stock.csv"}
        if name := entry.pop("name"):
            entry |= {"photo": len(photos), "filename": name}
            photos.append(("photos", ("photo", jpeg(NAMES.index(name)))))
    answer = api.post("batches", data={"entries": json.dumps(entries)}, files=photos)
    return [each["status"] for each in answer.raise_for_status().json()]


def test_a_list_is_matched_to_its_photos_and_the_command_adds_none_again(api, local, tmp_path):
    found = preview(api, LIST, NAMES)
    assert [each["role"] for each in found["columns"]] == ["file", "uid", "label", "metadata", "metadata"]
    assert (found["problems"], found["unlisted"]) == (["lost.jpg is not among the photos."], ["shop/c.jpg"])
    assert send(api, found["entries"]) == ["added", "added"]
    (item,) = local.list()
    assert (item.label, item.metadata) == ("=Dune", {"Pris": "12,50", "Box": "Box 3"})
    assert [each.size for each in item.pictures] == [(320, 240), (200, 180)]

    exported = api.get("export").content
    assert b"'=Dune" in exported
    assert send(api, preview(api, exported.replace(b"12,50", b"13"), [])["entries"]) == ["updated"]

    for seed, name in enumerate(NAMES):
        save(tmp_path / name, seed)
    (listed := tmp_path / "catalogue.csv").write_bytes(api.get("export").content)
    assert local.add(listed).counts == {"moved": 2}
    assert send(api, preview(api, listed.read_bytes(), NAMES)["entries"]) == ["unchanged"] * 2
    assert local.add(listed).counts == {"unchanged": 2}
    with seenit.open(tmp_path / "other") as other:
        other.add(listed)
        (copy,), (item,) = other.list(), local.list()
    assert (copy.uid, copy.fields, copy.pictures[1].outline) == ("1", item.fields, item.pictures[1].outline)
    assert item.metadata["Pris"] == "13"


def test_columns_can_be_chosen_and_a_doubtful_name_is_not_guessed(api):
    text = "Bild,Nr,Titel\nfront.jpg,7,Dune\nw2/front.jpg,8,Emma\nw3/front.jpg,9,Ada\n"
    names = ["w1/front.jpg", "w2/front.jpg"]
    found = preview(api, text, names)
    assert (found["entries"], found["columns"][2]["samples"]) == ([], ["Dune", "Emma", "Ada"])
    found = preview(api, text, names, file_column="Bild", uid_column="Nr", label_column="Titel")
    assert [(each["name"], each["uid"], each["label"]) for each in found["entries"]] == [
        (names[1], "8", "Emma")
    ]
    assert len(found["problems"]) == 2


def test_parts_of_one_photo_are_different_things_and_a_replaced_one_takes_its_new_name(api, local):
    def add(**form):
        return api.post("items", data=form, files={"photo": ("image.jpg", jpeg(0))}).json()

    whole, left, right, again = (
        add(),
        add(box="0,0,160,240"),
        add(box="160,0,160,240"),
        add(box="0,0,160,240"),
    )
    assert len({whole["id"], left["id"], right["id"]}) == 3 and again["status"] == "unchanged"
    assert left["duplicate_of"] is None
    api.put(f"items/{whole['id']}/photo", params={"filename": "new.jpg"}, content=jpeg(1)).raise_for_status()
    assert local.get(whole["id"]).name == "new.jpg"
