"""Videos as recordings: their boxes and their footage, through a folder, a server and the command line."""

import contextlib
import http.client
import shutil
import threading
import time

import httpx
import numpy as np
import pytest
from PIL import Image

import seenit
from benchmarks.made_up_footage import acted, ground, write_video
from seenit import Selection, TrackQuery
from seenit.draw.canvas import accent
from seenit.media.video import Video
from seenit.tracks.files import ReadOptions, TrackFile

EASTWARDS = TrackQuery.sketch([(70, 60), (170, 60)])


def test_a_video_is_tracked_searched_and_shown(db, yard, tmp_path):
    (recording,) = db.tracks.add(yard)
    assert (recording.objects, recording.space.frame_size, recording.videos[0].duration_s) == (
        3,
        (240, 144),
        9,
    )

    hits = sorted(db.tracks.search(EASTWARDS).hits, key=lambda hit: hit.start_s)
    assert [(hit.objects["1"], round(hit.start_s)) for hit in hits] == [("1", 1), ("3", 6)]
    assert not db.tracks.search(TrackQuery.sketch([(170, 60), (70, 60)]))
    (seen,) = db.tracks.read(Selection(recording.id, ["1"], start_s=2, end_s=2))
    assert seen.boxes[0] == pytest.approx([114, 30, 12, 30], abs=3)
    assert db.tracks.frame(yard.name, 2)[40, 120] == pytest.approx([190, 30, 30], abs=30)

    seenit.save_motion_clip(db.tracks, hits[1], tmp_path / "hit.mp4")
    with Video(tmp_path / "hit.mp4") as clip:
        picture = clip.frame_at(7 - (hits[1].start_s - 1) + 0.01).photo().rgb
    marked = np.argwhere(np.abs(picture.astype(int) - accent(0))[35:55].max(axis=2) < 45)
    assert marked[:, 1].mean() == pytest.approx(120, abs=7)


def test_an_upload_is_kept_until_its_recording_goes(local, serve, yard, tmp_path):
    url = serve()
    added = httpx.post(
        f"{url}/v1/tracks", files={"files": ("yard.avi", yard.read_bytes())}, timeout=120
    ).json()
    video = f"{url}/v1/tracks/{added['id']}/videos/0/video"
    assert httpx.get(video).content == yard.read_bytes()
    assert local.info().kept_bytes == yard.stat().st_size

    local.backup(tmp_path / "copy")
    local.tracks.remove(added["id"])

    assert httpx.get(video).status_code == 404
    assert not any(path.is_file() for path in (local.database.folder / "footage").rglob("*"))
    with seenit.open(tmp_path / "copy") as copy:
        assert copy.tracks.frame("yard.avi").shape == (144, 240, 3)


def test_videos_are_cameras_with_their_own_clocks_and_ids(tracks, yard, tmp_path):
    gate, shares = shutil.copy(yard, tmp_path / "gate.avi"), []
    (scene,) = tracks.add([yard, gate], as_cameras=True, offsets=[0, 100], progress=shares.append)
    assert (scene.cameras, scene.objects) == (("gate", "yard"), 6)
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)

    hits = tracks.search(TrackQuery.sketch([(70, 60), (170, 60)], camera="gate")).hits
    assert sorted((hit.objects["1"], round(hit.start_s)) for hit in hits) == [("4", 101), ("6", 106)]
    assert np.array_equal(tracks.frame(scene.id, 102, "gate"), tracks.frame(scene.id, 2, "yard"))

    assert [round(hit.start_s) for hit in tracks.search(yard, cameras=["gate"]).hits] == [100]

    gate.write_bytes(b"something else")
    with pytest.raises(seenit.NotFoundError, match=r"gate\.avi has been moved or changed"):
        tracks.frame(scene.id, 102, "gate")
    with pytest.raises(seenit.InputError, match="no ids to share"):
        tracks.add([yard, TrackFile("b", yard.read_bytes())], shared_ids=True)


def test_what_cannot_be_tracked_is_refused_and_stores_nothing(tracks, yard, tmp_path, monkeypatch):
    still = write_video(tmp_path / "still.avi", acted([], ground((96, 72)), range(10)))
    with pytest.raises(seenit.InputError, match=r"Nothing was seen to move across still\.avi"):
        tracks.add(tmp_path)
    with pytest.raises(seenit.InputError, match=r"cut\.avi is not a video that seenit reads"):
        tracks.put([TrackFile("cut.avi", still.read_bytes()[:40])], ReadOptions())
    monkeypatch.setattr("seenit.tracks.reading.MAX_QUERY_VIDEO_S", 5)
    with pytest.raises(seenit.LimitError, match="longer than the 5 s that a query may be"):
        tracks.queries(yard)
    assert tracks.list() == []


def test_a_table_that_begins_like_a_container_is_a_table(tracks):
    table = TrackFile("wide.csv", b"row,wide,id,time,x,y\n1,0,a,0,0,0\n2,0,a,1,5,5\n")
    assert tracks.add(table)[0].points == 2


def test_the_command_line_draws_on_the_footage_and_saves_clips(cli, yard, tmp_path):
    db, picture = tmp_path / "db", tmp_path / "hits.png"
    assert "3 objects" in cli("tracks", "add", db, yard).out
    cli(
        "tracks", "search", db, "--like", yard, "--ids", "1", "--draw", picture, "--clips", tmp_path / "clips"
    )

    assert [path.name for path in (tmp_path / "clips").iterdir()] == ["hit1.mp4"]
    blue = np.abs(np.asarray(Image.open(picture).convert("RGB"), int) - (30, 60, 190)).max(axis=2) < 25
    assert blue.sum() > 100  # the coat of the one who follows

    assert cli("tracks", "search", db, "--sketch", "2,2 2,40", "--draw", picture).status == 1
    drawn = np.asarray(Image.open(picture).convert("RGB"), int)
    assert (np.abs(drawn - accent(0)).max(axis=2) < 40).sum() > 100  # where things did move


def test_hanging_up_stops_the_tracking(local, serve, yard, monkeypatch):
    started, ended = threading.Event(), threading.Event()

    def endless(file, progress, longest_s):
        try:
            for _ in range(3000):
                progress(0.25)
                started.set()
                time.sleep(0.02)
        finally:
            ended.set()

    monkeypatch.setattr("seenit.tracks.footage.tracked", endless)
    url = httpx.URL(f"{serve()}/v1/tracks")
    request = httpx.Request("POST", url, data={"job": "j"}, files={"files": yard.read_bytes()})
    with contextlib.closing(http.client.HTTPConnection(url.host, url.port)) as sender:
        sender.request("POST", url.path, request.read(), request.headers)
        assert started.wait(30)
        assert httpx.get(f"{url}/progress?job=j").json() == 0.25

    assert ended.wait(30)
    assert local.tracks.list() == []
