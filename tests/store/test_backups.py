import subprocess
import sys

import httpx

import seenit
from seenit.system.folders import scratch_folder
from tests.store.inputs import add_views, searchable

KILLED = """
import os, sys, seenit, seenit.system.folders
seenit.system.folders._sync_tree = lambda draft: os._exit(9)
seenit.open(sys.argv[1]).backup(sys.argv[2])
"""


def test_what_a_killed_backup_leaves_is_in_sight_and_goes_with_the_next(collection, folder, tmp_path):
    backups = tmp_path / "backups"
    killed = subprocess.run([sys.executable, "-c", KILLED, folder, backups / "monday"], check=False)
    (left,) = backups.iterdir()
    assert killed.returncode == 9
    assert left.match("monday-*.seenit-unfinished")
    with scratch_folder(backups, "running") as running:
        (running / "draft").mkdir()
        collection.backup(backups / "tuesday")
        assert set(backups.iterdir()) == {running, backups / "tuesday"}


def test_a_download_is_never_resumed_from_another_copy(local, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    ids = add_views(local, range(3))
    reply = httpx.get(f"{serve()}/v1/backup", headers={"Range": "bytes=4096-"})
    assert (reply.status_code, reply.headers["accept-ranges"]) == (200, "none")
    assert not list(scratch.iterdir())
    (scratch / "seenit.sqlite").write_bytes(reply.content)
    with seenit.open(scratch) as copy:
        assert searchable(copy) == ids
        assert copy.check()
