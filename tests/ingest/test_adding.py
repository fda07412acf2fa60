import json
import os
import shutil
import sys
import weakref

import pytest
from PIL import Image

import seenit
from seenit.errors import InputError, LimitError, NotFoundError
from seenit.ingest import batches
from seenit.records.items import Upload
from tests.pictures import jpeg, picture, save
from tests.store.inputs import found, searchable


def statuses(report):
    return [outcome.status for outcome in report.outcomes]


def test_an_empty_collection_and_a_small_one_give_no_padding(collection, photos):
    empty = collection.search(picture(0), unverified=True)
    assert (empty.verdict, empty.hits, collection.list()) == ("none", (), [])

    ids = collection.add(photos, label_from="name").ids

    result = collection.search(photos / "1.jpg")
    assert [(hit.id, hit.label, hit.source) for hit in result.hits] == [(ids[1], "1", str(photos / "1.jpg"))]
    assert result.query == str(photos / "1.jpg")
    assert len(found(collection, 1, top=10, unverified=True)) <= 3


def test_every_kind_of_source_is_added_with_its_description(collection, photos):
    sources = [photos / "0.jpg", jpeg(1), Image.fromarray(picture(2)), picture(3)]
    ids = [collection.add(each, label="é", metadata={"n": 3}, position=(59, 18)).ids[0] for each in sources]

    assert [found(collection, seed) for seed in range(4)] == [[each] for each in ids]
    for item in collection:
        assert (item.label, item.metadata, item.position, item.size) == ("é", {"n": 3}, (59, 18), (320, 240))
        assert 0 < item.rating <= 1
        assert collection.thumbnail(item.id).startswith(b"\xff\xd8")


def test_a_rerun_opens_nothing_that_is_done_and_picks_up_changes(collection, photos, monkeypatch):
    ids = collection.add(photos).ids
    with monkeypatch.context() as patch:
        patch.setattr(batches, "with_digest", None)
        assert statuses(collection.add(photos)) == ["unchanged"] * 3
    views = [item.view for item in collection]

    os.utime(photos / "0.jpg", (1, 1))
    save(photos / "1.jpg", 11)
    save(photos / "3.jpg", 3)
    report = collection.add(photos)

    assert statuses(report) == ["unchanged", "replaced", "unchanged", "added"]
    assert report.ids[:3] == ids
    assert collection.get(ids[0]).view == views[0]
    assert (found(collection, 1), found(collection, 11)) == ([], [ids[1]])


def test_a_rerun_keeps_edits_unless_it_says_otherwise(collection, photos):
    first = collection.add(photos).ids[0]
    collection.edit(first, label="mine", metadata={"stock": 3})

    assert statuses(collection.add(photos, metadata={})) == ["unchanged"] * 3
    assert statuses(collection.add(photos / "0.jpg", metadata={"stock": "3"})) == ["unchanged"]
    assert statuses(collection.add(photos / "0.jpg", metadata={"shelf": "A"})) == ["updated"]
    assert (collection.get(first).label, collection.get(first).metadata) == (
        "mine",
        {"stock": 3, "shelf": "A"},
    )


def test_a_list_gives_labels_positions_and_metadata(collection, photos):
    (photos / "list.csv").write_text(
        "file,label,lat,lon,year\n0.jpg,a,1.5,2.5,1999\n1.jpg,,,,\ngone.jpg,c,,,\n"
    )

    report = collection.add(photos / "list.csv", label="other")

    assert statuses(report) == ["added", "added", "skipped"]
    described = [(item.label, item.position, item.metadata) for item in collection]
    assert described == [("a", (1.5, 2.5), {"year": "1999"}), ("other", None, {})]


def test_a_position_comes_from_exif_unless_one_is_given(collection):
    exif = Image.Exif()
    exif[0x8825] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 0.0)}
    collection.add(jpeg(0, exif=exif))
    collection.add(jpeg(1, exif=exif), position=(1, 2))
    assert [item.position for item in collection] == [(-33.5, 151.25), (1, 2)]


def test_a_moved_file_keeps_its_item_and_a_copy_is_a_duplicate(collection, photos, tmp_path):
    ids = collection.add(photos, label="kept").ids
    moved = photos.rename(tmp_path / "moved")
    shutil.copy(moved / "0.jpg", moved / "copy.jpg")

    report = collection.add(moved, jobs=1)

    assert statuses(report) == ["moved", "moved", "moved", "added"]
    assert report.ids[:3] == ids
    assert [(each.duplicate_of, each.duplicate_name) for each in report.duplicates] == [
        (ids[0], str(moved / "0.jpg"))
    ]
    hit = collection.search(picture(1)).hits[0]
    assert (hit.label, hit.source) == ("kept", str(moved / "1.jpg"))


def test_a_resized_copy_is_reported_even_within_one_batch(collection):
    report = collection.add([jpeg(0), jpeg(1), jpeg(0, size=(240, 180)), jpeg(2)])
    assert [each.duplicate_of for each in report.outcomes] == [None, None, report.ids[0], None]


def test_unreadable_files_are_listed_and_the_rest_added(collection, photos):
    (photos / "empty.jpg").touch()
    (photos / "notes.jpg").write_text("not a picture")
    (photos / ".DS_Store").write_bytes(b"litter")
    (photos / "loop").symlink_to(photos)

    report = collection.add(photos)

    assert report.counts == {"added": 3, "skipped": 3}
    assert all(each.source in each.cause for each in report.skipped)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("missing.jpg", {}),
        ("", {}),
        (b"not a picture", {}),
        (42, {}),
        (None, {}),
        (jpeg(0), {"position": (91, 0)}),
        (jpeg(0), {"position": "12"}),
        (jpeg(0), {"label": 7}),
        (jpeg(0), {"metadata": {"n": float("nan")}}),
        (jpeg(0), {"metadata": ["n"]}),
        (jpeg(0), {"jobs": 0}),
        (jpeg(0), {"prune": True}),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_is_refused_and_adds_nothing(collection, source, options):
    with pytest.raises(InputError):
        collection.add(source, **options)
    assert len(collection) == 0


@pytest.mark.parametrize("value", ["x" * 2_000_000, json.loads("[" * 40 + "]" * 40)], ids=["long", "deep"])
def test_oversized_metadata_is_refused(collection, value):
    with pytest.raises(LimitError, match="limit"):
        collection.add(jpeg(0), metadata={"key": value})


@pytest.mark.parametrize("jobs", [1, 3])
def test_progress_reports_only_what_another_reader_can_already_find(collection, folder, monkeypatch, jobs):
    monkeypatch.setattr(batches, "BATCH_FILES", 2)
    seen = []

    def progress(step):
        seen.extend(each.id for each in step.outcomes)
        assert (searchable(other), step.done, step.total) == (seen, len(seen), 5)

    with seenit.open(folder) as other:
        report = collection.add([*map(jpeg, range(5))], jobs=jobs, progress=progress)
    assert seen == report.ids
    assert found(collection, 4) == [seen[4]]


def test_replace_keeps_the_id_and_the_description(collection, photos):
    ids = collection.add(photos, label="kept").ids

    assert collection.replace(ids[0], jpeg(9)).status == "replaced"

    assert (found(collection, 0), found(collection, 9)) == ([], [ids[0]])
    assert collection.get(ids[0]).label == "kept"
    with pytest.raises(NotFoundError):
        collection.replace(99, jpeg(9))
    with pytest.raises(InputError, match="already item"):
        collection.replace(ids[0], photos / "1.jpg")


def test_an_uploaded_source_is_only_a_name(collection, photos):
    upload = Upload(jpeg(5), source=str(photos / "0.jpg"), uploaded=True)
    first, again = collection.put(upload), collection.put(upload)

    assert (first.status, again.status) == ("added", "unchanged")
    assert collection.get(first.id).uploaded
    assert found(collection, 5) == [first.id]
    with pytest.raises(NotFoundError):
        collection.put(Upload(None, source="never added"))


def test_odd_names_survive_a_copy_of_the_collection_without_the_originals(tmp_path):
    names = ["a b", "crème brûlée", "封面", "100%#?"]
    for seed, name in enumerate(names):
        save(tmp_path / "照片" / f"{name}.jpg", seed)
    with seenit.open(tmp_path / "my shop é #1?") as original:
        original.add(tmp_path / "照片", label_from="name")
        thumbnails = [original.thumbnail(item.id) for item in original]
    shutil.copytree(tmp_path / "my shop é #1?", tmp_path / "副本")
    shutil.rmtree(tmp_path / "照片")
    shutil.rmtree(tmp_path / "my shop é #1?")

    with seenit.open(tmp_path / "副本") as copy:
        assert [copy.search(picture(seed)).hits[0].label for seed in range(4)] == names
        assert [copy.thumbnail(item.id) for item in copy] == thumbnails


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_added_once_and_not_pruned(collection, photos):
    save(photos / os.fsdecode(b"caf\xe9.jpg"), 7)
    assert collection.add(photos, label_from="name").counts == {"added": 4}
    assert collection.add(photos, label_from="name", prune=True).counts == {"unchanged": 4}


def test_prune_removes_only_what_has_gone_from_the_named_folder(collection, photos, tmp_path):
    neighbour = save(tmp_path / "photos 2" / "5.jpg", 5)
    ids = collection.add([photos, neighbour, jpeg(6)]).ids
    neighbour.unlink()
    (photos / "0.jpg").unlink()
    (photos / "1.jpg").rename(photos / "renamed.jpg")

    report = collection.add(photos, prune=True)

    assert report.counts == {"unchanged": 1, "moved": 1, "pruned": 1}
    assert searchable(collection) == ids[1:]


def test_prune_follows_a_list(collection, photos):
    (photos / "list.csv").write_text("file\n0.jpg\n1.jpg\n")
    ids = collection.add(photos / "list.csv").ids
    (photos / "0.jpg").unlink()
    assert collection.add(photos / "list.csv", prune=True).counts["pruned"] == 1
    assert searchable(collection) == ids[1:]


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_prune_does_not_take_an_absent_disk_for_deleted_files(collection, photos, mount_point_stays):
    collection.add(photos)
    shutil.rmtree(photos)
    if mount_point_stays:
        photos.mkdir()
    with pytest.raises(InputError):
        collection.add(photos, prune=True)
    assert len(collection) == 3


def test_prune_spares_an_empty_folder_further_down_until_it_is_deleted(collection, photos):
    save(photos / "disk" / "2024" / "5.jpg", 5)
    collection.add(photos)
    shutil.rmtree(photos / "disk" / "2024")
    (photos / "0.jpg").unlink()

    report = collection.add(photos, prune=True)

    assert report.counts == {"unchanged": 2, "skipped": 1, "pruned": 1}
    assert f"{photos / 'disk'} is empty" in report.skipped[0].cause
    (photos / "disk").rmdir()
    assert collection.add(photos, prune=True).counts == {"unchanged": 2, "pruned": 1}


def test_a_file_whose_name_is_not_utf8_is_never_taken_for_gone(collection, photos):
    (item,) = collection.lookup(ids=collection.add(save(photos / os.fsdecode(b"caf\xe9.jpg"), 7)).ids)
    assert collection.add(save(photos / "copy.jpg", 7)).counts == {"added": 1}
    (photos / "list.csv").write_text("file\n0.jpg\n")
    assert collection.add(photos / "list.csv", prune=True).counts == {"added": 1}
    (photos / "list.csv").write_text(f"file\n{item.source}\n")
    assert collection.add(photos / "list.csv").counts == {"unchanged": 1}


def test_prune_spares_what_lies_behind_a_broken_link(collection, photos, tmp_path):
    (photos / "disk").symlink_to(save(tmp_path / "disk" / "5.jpg", 5).parent)
    collection.add(photos)
    shutil.rmtree(tmp_path / "disk")
    assert collection.add(photos, prune=True).counts["pruned"] == 0


def test_a_stream_of_pictures_is_not_held_in_memory(collection):
    alive, most = weakref.WeakValueDictionary(), []

    def frames():
        for seed in range(16):
            alive[seed] = frame = picture(seed)
            most.append(len(alive))
            yield frame

    assert collection.add(frames(), jobs=2).counts == {"added": 16}
    assert max(most) <= 8


def test_a_collection_inside_the_added_folder_is_passed_over(photos):
    with seenit.open(photos / "shop") as collection:
        assert collection.add(photos).counts == {"added": 3}
