"""Tracks in a collection, through a folder and through a server."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import httpx
import numpy as np
import pytest
from PIL import Image

import seenit
from seenit import Selection, TrackQuery
from seenit.cli.app import run
from seenit.draw.canvas import accent


@pytest.fixture
def files(tmp_path, crowd, cut, csv_of):
    return csv_of(tmp_path / "crowd.csv", crowd), csv_of(tmp_path / "query.csv", cut([2, 5], "ab", 9, 12))


def test_a_server_answers_as_a_folder_does(local, serve, files):
    with seenit.open(serve()) as remote:
        assert (
            remote.tracks.add(files[0], frame_size=(640, 480)) == local.tracks.list() == remote.tracks.list()
        )
        for query in (
            files[1],
            Selection(files[0].name, [np.int64(2)], ["b"], 9, 12),
            TrackQuery.sketch([(0, 0), (300, 200)]),
        ):
            ours, theirs = (db.tracks.search(query, top=4, unverified=True) for db in (local, remote))
            assert ours.hits
            assert replace(ours, ms=0) == replace(theirs, ms=0)


def test_changes_are_searched_at_once(db, files):
    assert not db.tracks.search(files[1])
    db.tracks.add(files[0])
    assert db.tracks.search(files[1]).hits[0].objects == {"q2": "2", "q5": "5"}

    assert db.tracks.remove(files[0], objects=[5]).objects == 11
    assert all("5" not in hit.objects.values() for hit in db.tracks.search(files[1]).hits)

    (again,) = db.tracks.add(files[0])
    assert (again.id, again.objects, db.info().recordings, db.info().track_points) == (2, 12, 1, 6000)
    assert db.tracks.search(files[1]).hits[0].distance < 1e-3

    db.tracks.remove("crowd.csv")
    assert not db.tracks.search(files[1])
    assert db.tracks.list() == []


def test_a_renamed_file_takes_the_place_of_its_copy(db, files, tmp_path):
    def names():
        return [recording.name for recording in db.tracks.list()]

    renamed = tmp_path / "renamed.csv"
    renamed.write_bytes(files[0].read_bytes().replace(b"\n", b"\r\n"))
    db.tracks.add([files[0], renamed])
    assert names() == ["renamed.csv"]

    db.tracks.add(files[0], keep_copies=True)
    assert names() == ["renamed.csv", "crowd.csv"]

    for name, y in (("a.csv", 5), ("b.csv", 6)):  # they differ in nothing that a listing shows
        (tmp_path / name).write_text(f"id,time,x,y\n1,0,0,0\n1,1,5,{y}")
        db.tracks.add(tmp_path / name)
    assert names()[2:] == ["a.csv", "b.csv"]


def test_a_bad_file_loses_nothing(db, files):
    before = db.tracks.add(files[0])
    files[0].write_text(files[0].read_text() + "\n3,a,99,far,0")

    with pytest.raises(seenit.InputError, match=r"crowd\.csv, line 6002"):
        db.tracks.add(files[0])
    with pytest.raises(seenit.NotFoundError, match="no object '99'"):
        db.tracks.remove(1, [2, 99])
    with pytest.raises(seenit.NotFoundError, match="no such tracks at that time"):
        db.tracks.search(Selection(1, start_s=500))
    assert db.tracks.list() == before


def test_files_as_cameras_keep_their_own_ids_and_clocks(db, cut, tmp_path):
    def write(name, track, shift_s=0):
        rows = [f"1,{t + shift_s},{x},{y}" for t, x, y in track.samples]
        (tmp_path / name).write_text("\n".join(["id,time,x,y", *rows]))
        return tmp_path / name

    cameras = write("door.csv", *cut([0], "a", 0, 19)), write("hall.csv", *cut([1], "b", 0, 19), shift_s=3)
    queries = write("p.csv", *cut([0], "a", 6, 9)), write("q.csv", *cut([1], "b", 6, 9))
    (recording,) = db.tracks.add(cameras, as_cameras=True, offsets=[0, -3])

    alone, both = db.tracks.search(queries[1]).hits[0], db.tracks.search(queries).hits[0]

    assert (recording.cameras, recording.objects) == (("door", "hall"), 2)
    assert (alone.source, alone.objects, alone.start_s) == (str(cameras[1]), {"1": "1"}, 6)
    assert (both.objects, both.cameras, both.start_s) == (
        {"p:1": "1", "q:1": "1"},
        {"p": "door", "q": "hall"},
        6,
    )
    assert all(abs(hit.start_s - 6) > 3 for hit in db.tracks.search(both.selection()).hits)
    with pytest.raises(seenit.InputError, match="holds more files"):
        db.tracks.add(cameras[0])


def test_many_small_recordings_share_few_parts(local, cut):
    with seenit.open(local.database.folder) as writer:
        for number in range(12):
            writer.tracks.add_arrays(f"day {number}", cut([3], "a", 5, 15))
            assert (
                len(local.tracks.search(TrackQuery(cut([3], "a", 6, 9)), top=20, max_distance=0.01).hits)
                == number + 1
            )
    assert len(local.tracks.indexer.parts()) <= 3


def test_backup_and_check_cover_tracks(local, files, tmp_path):
    local.tracks.add(files[0])
    local.backup(tmp_path / "copy")
    with closing(sqlite3.connect(local.database.path)) as connection, connection:
        connection.execute("UPDATE track_samples SET data = zeroblob(length(data)) WHERE track = 3")

    assert "Recording 1 (crowd.csv) has damage" in local.check().problems[0]
    with pytest.raises(seenit.CollectionError, match="is damaged"):
        local.tracks.search(files[1])
    with seenit.open(tmp_path / "copy") as copy:
        assert copy.check()
        assert copy.tracks.search(files[1]).hits[0].start_s == 9


def test_the_command_line(location, files, tmp_path, capsys):
    def lines(*arguments, status=0):
        assert run(["tracks", arguments[0], location, *map(str, arguments[1:]), "--json"]) == status
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    assert (
        lines("add", tmp_path / "missing.csv", files[0], "--frame-size", "640x480", status=2)[0]["objects"]
        == 12
    )
    error, result = lines(
        "search", tmp_path / "missing.csv", files[1], "--top", 2, "--draw", tmp_path / "hits"
    )
    assert "does not exist" in error["error"]
    expected = {"source": str(files[0]), "objects": {"q2": "2", "q5": "5"}, "start_s": 9}
    assert result["hits"][0].items() >= expected.items()
    picture = np.asarray(Image.open(tmp_path / "hits" / "query2.png"))
    assert all((picture == accent(number)).all(axis=2).sum() > 50 for number in (0, 1))

    assert len(lines("search", files[1], "--independent")) == 2
    like = "search", "--like", 1, "--ids", "2", "--start", 4, "--end", 6, "--in", "crowd.csv"
    (unlike,), (anyway,) = lines(*like, status=1), lines(*like, "--unverified", status=1)
    assert (unlike["verdict"], unlike["hits"], anyway["hits"][0]["verified"]) == ("none", [], False)
    assert not lines("search", "--sketch", "0,0 50, 50", "--max-distance", 0, status=1)[0]["hits"]
    assert lines("search", status=2) == []
    assert run(["tracks", "search", location, str(files[1])]) == 0
    assert "objects 2 for q2, 5 for q5" in capsys.readouterr().out
    lines("remove", "crowd.csv")
    assert lines("list") == []


def test_plain_http_takes_files_and_survives_odd_values(serve, files):
    track = {"object": "1", "samples": [[0, 0, 0], [1, 9e10, -9e10], [9e10, 5, 5]]}
    spaces = [{"frame_size": [1e-5, 9e10]}, {"fps": 1e9}, {"fps": 0}, {"timed": False}, {"geographic": True}]
    searches = [{"tracks": [track], "space": space, "fps_assumed": True} for space in spaces]
    searches += [{"tracks": [track], "options": {"recordings": [2**70], "ignore_position": True}}, {}]
    searches += [{"tracks": [{"object": "1", "samples": []}]}, {"tracks": [track, track]}]
    searches += [{"selection": {"recording": name, "objects": ["\0"]}} for name in (1, -1, 2**70, "\0", "²")]

    with httpx.Client(base_url=f"{serve()}/v1/tracks", transport=httpx.HTTPTransport()) as client:
        upload = {"files": ("crowd.csv", files[0].read_bytes())}
        for _ in range(2):
            client.post(
                str(client.base_url)[:-1], files=upload, data={"reading": '{"frame_size": [640, 480]}'}
            )
        query = {"files": ("query.csv", files[1].read_bytes())}
        (hit,) = client.post("search/files", files=query, data={"options": '{"top": 1}'}).json()["hits"]
        statuses = {client.post("search", json=search).status_code for search in searches}

    assert (hit["recording"], hit["objects"], hit["start_s"]) == (2, {"q2": "2", "q5": "5"}, 9)
    assert 200 in statuses
    assert max(statuses) < 500
