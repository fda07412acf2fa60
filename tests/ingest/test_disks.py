"""Files on a disk that is not mounted are neither deleted nor moved."""

import os
import re
import shutil
from pathlib import Path

import pytest

from tests.pictures import picture, save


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


@pytest.fixture
def plug(tmp_path, monkeypatch):
    """`plug(name)` mounts that disk, in place of any other, and returns the mount point."""
    mount, plugged = tmp_path / "card", []
    monkeypatch.setattr(os.path, "ismount", lambda path: Path(path) == mount)

    def plug_in(name):
        if plugged:
            mount.rename(plugged.pop())
        plugged.append(tmp_path / name)
        plugged[0].mkdir(exist_ok=True)
        return plugged[0].rename(mount)

    return plug_in


def fill(mount, **seeds):
    for name, seed in seeds.items():
        save(mount / "DCIM" / f"{name}.jpg", seed)
    return mount


def test_disks_that_take_turns_keep_their_own_items(db, plug):
    first = db.add(fill(plug("A"), a=0, b=1), label="A").ids
    second = db.add(fill(plug("B"), a=2, c=3), label="B", prune=True)
    assert second.counts == {"added": 2, "skipped": 1}
    assert "another disk" in second.skipped[0].cause

    for name, ids in [("A", first), ("B", second.ids), ("A", first)]:
        mount = plug(name)
        report = db.add(mount, prune=True)
        assert (report.counts, report.ids) == ({"unchanged": 2, "skipped": 1}, ids)
        assert db.get(ids[0]).source == str(mount / "DCIM" / "a.jpg")

    (fill(plug("B"), a=4) / "DCIM" / "c.jpg").unlink()
    assert db.add(mount, prune=True).counts == {"replaced": 1, "skipped": 1, "pruned": 1}
    assert [db.search(picture(seed)).hits[0].label for seed in (0, 1, 4)] == ["A", "A", "B"]


def test_a_copy_of_a_disk_adds_nothing(collection, plug):
    collection.add(fill(plug("A"), a=0, b=1))
    assert collection.add(fill(plug("clone"), a=0, b=1), prune=True).counts == {"unchanged": 2}


def test_items_that_do_not_know_their_disk_are_judged_by_their_neighbours(collection, plug):
    collection.add(fill(plug("A"), a=0, b=1, c=2))
    with collection.database.write() as connection:
        for item in collection:
            stamp = re.sub(r"~\d+@\w+", "", item.stamp)
            connection.execute("UPDATE pictures SET stamp = ? WHERE id = ?", (stamp, item.picture))
            connection.execute("UPDATE items SET added = 1 WHERE id = ?", [item.id])

    assert collection.add(fill(plug("B"), a=3), prune=True).counts == {"added": 1, "skipped": 1}

    ((mount := plug("A")) / "DCIM" / "c.jpg").unlink()
    report = collection.add(mount, prune=True)
    assert (report.ids, report.counts["pruned"], len(collection)) == ([1, 2], 1, 3)
