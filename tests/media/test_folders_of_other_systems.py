import os
from pathlib import Path

import pytest

from seenit.media.listing import Entry, expand

BINS = ["#recycle", "#snapshot/monday", "@Recycle", "@Recently-Snapshot", "$RECYCLE.BIN", "RECYCLER"]
BINS += ["System Volume Information", "~snapshot", "@GMT-2024.01.31-12.00.00"]


def make(root, *folders):
    for folder in folders:
        (root / folder).mkdir(parents=True)
        (root / folder / "a.jpg").touch()


def test_recycle_bins_and_snapshots_are_read_only_when_named(tmp_path):
    make(tmp_path, "#1 hits", "recycled art", *BINS)
    assert [each.path.parent.name for each in expand(tmp_path)] == ["#1 hits", "recycled art"]
    assert len(list(expand(tmp_path / "#snapshot"))) == 1


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_folders_without_inodes_are_all_read_and_a_loop_still_ends(tmp_path, monkeypatch):
    def without_inode(path, stat=Path.stat, **options):
        mode, _, *others = stat(path, **options)
        return os.stat_result((mode, 0, *others))

    make(tmp_path, "a", "b", "b/c")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    monkeypatch.setattr(Path, "stat", without_inode)
    assert [isinstance(each, Entry) for each in expand(tmp_path)] == [True, True, True, False]
