"""An uploaded video stays for as long as its item does, and no longer."""

import hashlib
import io
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest

import seenit
from seenit.errors import CollectionError, InputError
from seenit.records.items import Upload
from seenit.video import keyframes
from tests.footage.films import film
from tests.video.clips import pan


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    return [film(folder / f"{seed}.avi", pan(seed, 4)).read_bytes() for seed in (1, 2)]


def kept(collection):
    """The content of every file in its folder of footage, however deep."""
    files = (collection.database.folder / "footage").rglob("*")
    return sorted(path.read_bytes() for path in files if path.is_file())


def test_a_video_without_a_file_is_kept_once_until_its_last_item_goes(db, local, videos):
    first, second = (db.put(Upload(videos[0], source=name)).id for name in ("a.avi", "b.avi"))
    assert (kept(local), db.info().kept_videos, db.info().kept_bytes) == ([videos[0]], 1, len(videos[0]))
    assert (db.timeline(first).playable, db.footage.about(second).name) == (True, "b.avi")

    db.remove(first)
    assert kept(local) == [videos[0]]
    db.replace(second, videos[1])
    assert kept(local) == [videos[1]]
    db.restore(db.discard(items=[second]).id)
    assert db.footage.about(second).size == (320, 240)
    db.erase(db.discard(items=[second]).id)
    assert (kept(local), db.info().kept_videos) == ([], 0)


def test_a_file_that_was_added_where_it_lies_is_not_copied(local, videos, tmp_path):
    (path := tmp_path / "a.avi").write_bytes(videos[0])
    assert local.footage.about(*local.add(path).ids).name == "a.avi"
    assert kept(local) == []


def test_a_backup_has_the_videos_and_check_names_one_that_is_damaged(db, local, videos, tmp_path):
    for name, video in zip(("a.avi", "b.avi"), videos, strict=True):
        db.put(Upload(video, source=name))
    db.backup(tmp_path / "copy")
    with seenit.open(tmp_path / "copy") as copy:
        assert (kept(copy), bool(copy.check()), copy.footage.about(2).name) == (sorted(videos), True, "b.avi")

    damaged, lost = (local.database.folder / "footage" / hashlib.sha256(each).hexdigest() for each in videos)
    damaged.write_bytes(videos[0][:-1] + b"?")
    lost.unlink()
    assert sorted(problem.partition(":")[0] for problem in db.check().problems) == [
        "The kept video a.avi (item 1) is damaged",
        "The kept video b.avi (item 2) is missing",
    ]
    db.backup(tmp_path / "later")
    with seenit.open(tmp_path / "later") as later:
        assert [later.timeline(item).playable for item in (1, 2)] == [True, False]
    for name, video in zip(("a.avi", "b.avi"), videos, strict=True):
        db.put(Upload(video, source=name))
    assert db.check()


@pytest.mark.parametrize("moment", ["pass", "copy.keep(connection)"])
def test_a_kill_leaves_nothing_that_check_does_not_clear_away(local, videos, moment):
    local.add(videos[1])
    program = f"""
import hashlib, io, os, sys
from seenit.store.database import Database
from seenit.store.footage import staged
database, video = Database(sys.argv[1]), sys.stdin.buffer.read()
with staged(database, io.BytesIO(video), hashlib.sha256(video).hexdigest()) as copy:
    with database.write() as connection:
        {moment}
        os._exit(9)
"""
    killed = subprocess.run(
        [sys.executable, "-c", program, local.database.folder], input=videos[0], check=False
    )

    assert (killed.returncode, videos[0] in kept(local), local.info().kept_videos) == (9, True, 1)
    assert local.check()
    assert kept(local) == [videos[1]]


def test_what_is_refused_leaves_nothing(local, videos, monkeypatch):
    with pytest.raises(InputError):
        local.add(videos[0][:200])
    for digest in ("../../escape", "0" * 64):
        with pytest.raises(InputError, match="digest"):
            local.put(Upload(None, video=io.BytesIO(videos[0]), digest=digest))
    usage = shutil.disk_usage(local.database.folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=1000))
    with pytest.raises(CollectionError, match="no room"):
        local.put(Upload(videos[0]))
    assert (len(local), kept(local)) == (0, [])


def test_indexing_is_followed_and_stopped_by_its_ticket(local, serve, videos, monkeypatch):
    begun, stopped, read_stretches = Event(), Event(), keyframes.read_stretches

    def held_up(video, start_s, margin, watch, *more, **named):
        watch(0.5)
        begun.set()
        stopped.wait()
        return read_stretches(video, start_s, margin, watch, *more, **named)

    monkeypatch.setattr(keyframes, "read_stretches", held_up)
    with (
        httpx.Client(base_url=f"{serve()}/v1", trust_env=False, timeout=120) as client,
        ThreadPoolExecutor() as pool,
    ):
        sending = pool.submit(client.post, "videos?ticket=t", files={"video": videos[0]})
        begun.wait(60)
        share, answer = client.get("videos/t").json().get("share"), client.delete("videos/t")
        stopped.set()

        assert (share, answer.status_code) == (0.5, 200)
        assert "stopped" in sending.result().json()["error"]
        assert (client.get("videos/t").status_code, len(local), kept(local)) == (404, 0, [])


def test_a_copy_of_a_video_plays_but_another_of_its_size_does_not(local, videos, tmp_path):
    first, second = (video.ljust(max(map(len, videos)), b"\0") for video in videos)
    (path := tmp_path / "camera.avi").write_bytes(first)
    (item,) = local.add(path).ids
    for date, content in enumerate([first, second]):
        path.write_bytes(content)
        os.utime(path, (date, date))
        assert local.timeline(item).playable == (content == first)
