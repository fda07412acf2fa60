"""A rerun of `add` applies only what its source has changed, and records stay with their content."""

import os
import shutil

import pytest
from PIL import Image

from seenit.ingest import batches
from seenit.records.items import Origin, Upload
from tests.pictures import jpeg, picture, save
from tests.store.inputs import found


def told(report):
    return [(each.status, each.changed, each.kept) for each in report.outcomes]


def listed(path, *rows):
    path.write_text("\n".join(["file,label,lat,lon,price,shelf", *rows]))
    return path


def described(item):
    return item.label, item.position, item.metadata


@pytest.mark.parametrize("corrected", ["Dune", None])
@pytest.mark.parametrize("options", [{"label_from": "name"}, {"label_from": "folder"}, {"label": "x"}])
def test_a_corrected_label_survives_until_it_is_overwritten(db, photos, options, corrected):
    first = db.add(photos, **options).outcomes[0]
    db.edit(first.id, label=corrected)
    db.add(photos)
    for _ in range(2):
        assert told(db.add(photos, **options))[0] == ("unchanged", (), ("label",))
        assert db.get(first.id).label == corrected
        os.utime(photos / "0.jpg", (1, 1))
    assert told(db.add(photos, **options, overwrite=True))[0] == ("updated", ("label",), ())
    assert db.get(first.id).label == first.label


def test_a_list_applies_only_the_cells_that_changed(db, photos):
    rows = listed(photos / "list.csv", "0.jpg,a,1,2,9,A")
    db.add(rows)
    db.edit(1, label="mine", position=(5, 6), metadata={"price": 7, "shelf": None})
    kept = ("label", "position", "metadata.price", "metadata.shelf")
    assert told(db.add(rows)) == [("unchanged", (), kept)]

    report = db.add(listed(rows, "0.jpg,a,1,2,10,A"))

    assert told(report) == [("updated", ("metadata.price",), ("label", "position", "metadata.shelf"))]
    assert described(db.get(1)) == ("mine", (5, 6), {"price": "10"})


def test_options_apply_only_when_they_change(db, photos):
    options = {"metadata": {"n": 1}, "position": (1, 2)}
    db.add(photos, **options)
    db.edit(1, metadata={"n": 5}, position=None)
    assert db.add(photos, **options).counts == {"unchanged": 3}
    assert db.add(photos, **options | {"position": (3, 4)}).counts == {"updated": 3}
    assert described(db.get(1)) == (None, (3, 4), {"n": 5})


def test_a_correction_made_in_another_list_survives(collection, photos, tmp_path):
    rows = listed(photos / "list.csv", "0.jpg,,,,9,")
    collection.add(rows, label_from="name")
    collection.add(listed(tmp_path / "fixes.csv", "photos/0.jpg,Dune,,,7,"))
    collection.add(rows, label_from="name")
    collection.add(photos / "0.jpg", label_from="name")
    assert described(collection.get(1)) == ("Dune", None, {"price": "7"})


def test_each_new_list_is_compared_with_the_one_before(collection, photos):
    for month, price in enumerate([9, 10] * 6):
        collection.add(listed(photos / f"{month}.csv", f"0.jpg,,,,{price},"))
        assert collection.get(1).metadata == {"price": str(price)}
    assert len(collection.get(1).history["metadata.price"]) == 8


def test_rows_that_name_one_file_are_not_taken_for_changes(collection, photos):
    rows = listed(photos / "list.csv", "0.jpg,a,,,9,", "0.jpg,b,,,,A")
    collection.add(rows)
    assert described(collection.get(1)) == ("b", None, {"price": "9", "shelf": "A"})
    collection.edit(1, label="mine")
    assert collection.add(rows).counts == {"unchanged": 2}


def test_a_changed_file_does_not_undo_a_corrected_position(collection, tmp_path):
    def shoot(seed):
        exif = Image.Exif()
        exif[0x8825] = {1: "N", 2: (float(seed), 0.0, 0.0), 3: "E", 4: (1.0, 0.0, 0.0)}
        (tmp_path / "a.jpg").write_bytes(jpeg(seed, exif=exif))
        return collection.get(*collection.add(tmp_path / "a.jpg").ids).position

    assert [shoot(1), shoot(2)] == [(1, 1), (2, 1)]
    collection.edit(1, position=(50, 50))
    assert shoot(3) == (50, 50)


def test_a_replaced_picture_survives_until_its_file_changes(db, photos):
    db.add(photos)
    db.replace(1, jpeg(8))
    db.replace(1, picture(9))
    assert told(db.add(photos))[0] == ("unchanged", (), ("picture",))
    os.utime(photos / "0.jpg", (1, 1))
    assert told(db.add(photos))[0] == ("unchanged", (), ("picture",))
    (photos / "0.jpg").rename(photos / "00.jpg")
    assert told(db.add(photos / "00.jpg")) == [("moved", (), ("picture",))]
    assert found(db, 9) == [1]

    assert told(db.add(save(photos / "00.jpg", 7))) == [("replaced", (), ())]
    assert found(db, 7) == [1]


@pytest.mark.parametrize("by_file", [False, True])
def test_a_replaced_picture_comes_back_only_when_overwritten(db, photos, tmp_path, by_file):
    db.add(photos)
    db.replace(1, save(tmp_path / "better.jpg", 9) if by_file else jpeg(9))
    assert told(db.add(photos, prune=True))[0] == ("unchanged", (), ("picture",))
    assert (len(db), found(db, 0), found(db, 9)) == (3, [], [1])
    assert db.add(photos, overwrite=True).counts == {"replaced": 1, "unchanged": 2}
    assert (found(db, 0), db.add(photos).kept) == ([1], [])


def test_an_upload_that_is_sent_again_undoes_nothing(db):
    upload = Upload(jpeg(0), "uploads/a.jpg", "a", origin=Origin(label_from_path=True))
    db.put(upload)
    db.edit(1, label="mine")
    db.replace(1, jpeg(9))
    outcome = db.put(upload)
    assert (outcome.status, outcome.label, outcome.kept) == ("unchanged", "mine", ("label", "picture"))
    assert found(db, 9) == [1]


def test_the_command_says_what_it_changed_and_kept(cli, folder, photos, tmp_path):
    cli("add", folder, photos, "--label-from", "name")
    cli("edit", folder, "id:1", "--label", "Dune")
    ran = cli("add", folder, photos, "--label-from", "name", "--set", "a=1", "--report", tmp_path / "r.csv")
    assert all(words in ran.out + ran.err for words in ("3 updated", "0.jpg: label", "--overwrite"))
    assert ",metadata.a,label," in (tmp_path / "r.csv").read_text().splitlines()[1]


def rearrange(photos, seeds):
    """Make file N hold the picture `seeds[N]`, by renaming the file that has it."""
    aside = photos.rename(photos.with_name("aside"))
    photos.mkdir()
    for number, seed in enumerate(seeds):
        old = aside / f"{seed}.jpg"
        (old if old.exists() else save(old, seed)).rename(photos / f"{number}.jpg")
    shutil.rmtree(aside)


def records(db):
    return {os.path.basename(item.source): item.id for item in db}  # noqa: PTH119


@pytest.mark.parametrize(
    ("seeds", "ids", "counts"),
    [
        ([1, 2], [2, 3], {"moved": 2, "pruned": 1}),
        ([1, 0, 2], [2, 1, 3], {"moved": 2, "unchanged": 1}),
        ([2, 0, 1], [3, 1, 2], {"moved": 3}),
        ([7, 0, 1, 2], [4, 1, 2, 3], {"added": 1, "moved": 3}),
        ([7, 2], [1, 3], {"replaced": 1, "moved": 1, "pruned": 1}),
    ],
    ids=["down", "swap", "ring", "up", "changed too"],
)
def test_records_follow_their_content(db, photos, seeds, ids, counts):
    db.add(photos)
    rearrange(photos, seeds)

    assert db.add(photos, prune=True).counts == counts

    assert records(db) == {f"{number}.jpg": each for number, each in enumerate(ids)}
    assert [found(db, seed) for seed in seeds] == [[each] for each in ids]
    assert db.add(photos, prune=True).counts == {"unchanged": len(seeds)}
    assert db.check()


def test_renumbering_renames_only_the_labels_that_nobody_corrected(collection, photos):
    collection.add(photos, label_from="name")
    collection.edit(3, label="Dune")
    rearrange(photos, [1, 2])
    collection.add(photos, label_from="name")
    assert [item.label for item in collection] == ["0", "0", "Dune"]
    assert collection.get(1).source == f"{photos / '0.jpg'} (formerly, item 1)"
    assert collection.add(save(photos / "found.jpg", 0)).ids == [1]


def test_a_swap_is_followed_one_file_at_a_time(collection, photos):
    collection.add(photos)
    rearrange(photos, [1, 0, 2])
    assert [collection.add(photos / name).ids for name in ("0.jpg", "1.jpg")] == [[2], [1]]


def test_a_swap_of_files_with_one_size_and_date_is_seen(collection, tmp_path):
    for seed in range(2):
        Image.fromarray(picture(seed)).save(tmp_path / f"{seed}.bmp")
        os.utime(tmp_path / f"{seed}.bmp", (1, 1))
    files = [tmp_path / "0.bmp", tmp_path / "1.bmp"]
    collection.add(files)
    spare = files[0].rename(tmp_path / "spare")
    files[1].rename(files[0])
    spare.rename(files[1])
    assert collection.add(files).ids == [2, 1]


def test_an_interrupted_run_loses_no_record(collection, photos, monkeypatch):
    def interrupt(progress):
        if progress.done:
            raise KeyboardInterrupt

    collection.add(photos)
    rearrange(photos, [7, 2, 0, 1])
    monkeypatch.setattr(batches, "BATCH_FILES", 2)
    with pytest.raises(KeyboardInterrupt):
        collection.add(photos, progress=interrupt, jobs=1)
    assert collection.add(photos, prune=True).ids == [4, 3, 1, 2]
