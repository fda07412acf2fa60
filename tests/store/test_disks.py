"""Files on a disk that is not mounted are neither deleted nor moved."""

import os
import shutil

import pytest

from tests.pictures import save


@pytest.fixture
def disk(photos, monkeypatch):
    """A mount point inside `photos`, with picture 5 on it. It is mounted for as long as it has its mark."""
    monkeypatch.setattr(os.path, "ismount", lambda path: os.path.exists(f"{path}/.mounted"))  # noqa: PTH110
    save(photos / "disk" / "2024" / "5.jpg", 5)
    (photos / "disk" / ".mounted").touch()
    return photos / "disk"


@pytest.mark.parametrize("left", ["nothing", "an empty folder", "a stray file"])
def test_an_unmounted_disk_keeps_its_items(collection, photos, disk, left):
    item = collection.get(collection.add(photos, label="kept").ids[-1])
    shutil.rmtree(disk)
    if left != "nothing":
        disk.mkdir()
    if left == "a stray file":
        (disk / ".DS_Store").touch()
    save(photos / "copy.jpg", 5)

    report = collection.add(photos, label_from="name", prune=True)

    assert report.counts == {"updated": 3, "added": 1, "skipped": 1}
    assert f"{disk} is not mounted" in report.skipped[0].cause
    assert collection.get(item.id) == item


def test_what_leaves_a_mounted_disk_is_followed_or_pruned(collection, photos, disk):
    save(disk / "2024" / "6.jpg", 6)
    collection.add(photos)
    (disk / "2024" / "5.jpg").rename(photos / "5.jpg")
    shutil.rmtree(disk / "2024")
    assert collection.add(photos, prune=True).counts == {"unchanged": 3, "moved": 1, "pruned": 1}


def test_files_are_followed_from_a_retired_disk_when_that_is_asked_for(collection, photos, disk):
    ids = collection.add(disk).ids
    (disk / ".mounted").unlink()
    report = collection.add(disk.rename(photos / "new"), moved=True)
    assert (report.counts, report.ids) == ({"moved": 1}, ids)
