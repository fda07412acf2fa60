"""Adding videos and searching them, in a folder and over HTTP."""

import csv
import io
import json
import threading

import httpx
import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.cli.app import run
from seenit.draw.canvas import accent
from seenit.features.geometry import corners_of
from seenit.features.warps import random_view
from seenit.ingest import meter
from seenit.video import keyframes
from tests.pictures import jpeg, picture
from tests.video.clips import POSTER, POSTER_BOX, broadcast, pan, programme, times, with_poster, write

APPEARANCES = [(2, 4), (8.5, 10)]


def assert_finds_poster(result, expected=APPEARANCES):
    assert result.verdict == "match"
    assert np.allclose(times(result), expected, atol=0.5)
    for hit in result.hits:
        assert hit.start_s <= hit.best_s < hit.end_s
        assert np.allclose(hit.outline_in_item, corners_of(POSTER_BOX), atol=6)


def test_a_video_is_added_searched_moved_and_removed(db, clip):
    db.add(jpeg(0))
    (outcome,) = db.add(clip, label="news", metadata={"year": 1999}).outcomes

    assert (outcome.status, outcome.cause) == ("added", None)
    assert [item.id for item in db.items(kind="video")] == [outcome.id]
    assert_finds_poster(db.search(POSTER))
    assert_finds_poster(db.search(f"{clip}@0:03", box=POSTER_BOX))
    assert_finds_poster(db.search(seenit.Moment(outcome.id, 3), box=POSTER_BOX))
    assert not db.search(POSTER, where={"year": 2000})
    timeline = db.timeline(outcome.id)
    assert [shot.start_s for shot in timeline.shots] == [0, 2, 4, 6, 8]
    assert timeline.complete and timeline.duration_s == pytest.approx(10)

    assert db.add(clip).counts == {"unchanged": 1}
    assert db.add(clip.rename(clip.with_name("moved.mp4"))).counts == {"moved": 1}
    db.remove("news")
    assert not db.search(POSTER)
    assert db.info().views == 1
    assert db.check()


def test_videos_and_photos_with_other_labels_are_not_rivals(local, clip, tmp_path):
    local.add([clip, write(tmp_path / "other.mp4", with_poster(pan(7, 12)))], label_from="name")
    local.add([POSTER[:, margin:] for margin in range(7)], label="poster")

    result = local.search(POSTER)

    assert result.verdict == "match"
    assert sorted(hit.label for hit in result.hits) == ["other", *["poster"] * 7, "programme", "programme"]


def test_a_long_appearance_does_not_hide_the_others(local, tmp_path):
    faint = [frame // 5 * 4 + picture(5) // 5 for frame in with_poster(pan(7, 4))]
    frames = with_poster([picture(200 + number // 2) for number in range(120)]) + pan(8, 24) + faint
    local.add(write(tmp_path / "long.mp4", frames))

    assert local.info().views > 40
    assert times(local.search(POSTER, top=2)) == [(0, 10), (12, 12.33)]


def test_a_thing_that_is_hidden_briefly_appears_once(local, tmp_path):
    frames = pan(1, 60)
    with_poster(frames[:24] + frames[32:])
    local.add(write(tmp_path / "clip.mp4", frames))

    assert times(local.search(POSTER)) == [(0, 5)]


def test_a_crop_a_mirror_image_and_a_photo_of_a_screen_give_the_time(local, clip):
    local.add(clip)
    frame, room = programme()[60], np.full((480, 640), 90, np.uint8)
    room[120:360, 160:480] = frame[..., 1]

    for query in (frame[30:200, 60:290], frame[:, ::-1], random_view(room, np.random.default_rng(0))[0]):
        (hit,) = local.search(query).hits
        assert 4 <= hit.start_s <= 5 <= hit.end_s <= 6


@pytest.mark.parametrize("frames", [programme, lambda: pan(3, 24, speed=0)], ids=["edited", "fixed"])
def test_bars_logos_and_clocks_are_never_a_hit_by_themselves(local, tmp_path, frames):
    local.add(write(tmp_path / "news.mp4", broadcast(frames())))

    for seed in (6, 7, 8):
        assert not local.search(broadcast(pan(seed, 1))[0])
    assert not local.search(np.zeros((240, 320), np.uint8))
    assert len(local.search(broadcast(pan(3, 1))[0]).hits) == 1
    if frames is programme:
        assert times(local.search(picture(77))) == [(0, 10)]  # unless it is what is asked for
        assert not local.search(broadcast([np.zeros((240, 320, 3), np.uint8)])[0])
        assert_finds_poster(local.search(POSTER))


@pytest.mark.parametrize("kind", ["variable rate", "rotated", "wide pixels"])
def test_times_and_outlines_are_those_that_a_player_shows(local, tmp_path, kind):
    frames = pan(1, 12) + with_poster(pan(2, 12)) + pan(3, 12)
    if kind == "variable rate":
        write(path := tmp_path / "clip.mkv", frames, times_ms=[20 * n + 2 * n * n for n in range(36)])
    elif kind == "rotated":
        write(path := tmp_path / "clip.mp4", [np.rot90(frame, -1) for frame in frames], rotation=90)
    else:
        narrow = [np.asarray(Image.fromarray(frame).resize((160, 240))) for frame in frames]
        write(path := tmp_path / "clip.mp4", narrow, aspect=2)
    local.add(path)

    result = local.search(POSTER)

    assert times(result) == [(0.53, 1.63) if kind == "variable rate" else (1, 2)]
    assert_finds_poster(result, times(result))


def test_what_can_be_read_of_a_cut_off_file_is_indexed_and_the_rest_reported(db, tmp_path):
    path = write(tmp_path / "cut.mp4", programme(), movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])

    (outcome,) = db.add(path).outcomes

    assert outcome.status == "added" and "is cut off" in outcome.cause
    assert times(db.search(POSTER)) == [(2, 4)]


def test_a_bad_replacement_loses_nothing_and_a_good_one_leaves_nothing(db, clip):
    (item,) = db.add(clip).ids
    clip.write_bytes(clip.read_bytes()[:2000])
    with pytest.raises(seenit.InputError, match=r"programme\.mp4 is not a video that seenit reads"):
        db.add(clip)
    assert len(db.search(POSTER).hits) == 2

    assert db.add(write(clip, with_poster(pan(7, 12)))).counts == {"replaced": 1}
    assert times(db.search(POSTER)) == [(0, 1)]
    db.replace(item, jpeg(0))
    with pytest.raises(seenit.InputError, match="is not a video"):
        db.timeline(item)


def test_blank_videos_bytes_and_duplicates(local, clip, tmp_path):
    black = write(tmp_path / "black.mp4", [np.zeros((240, 320, 3), np.uint8)] * 5)

    blank, first, second = local.add([black, clip, clip.read_bytes()], jobs=1).outcomes

    assert "is blank" in blank.cause
    assert second.duplicate_of == first.id


def test_an_interrupted_add_carries_on_and_ends_with_the_same_keyframes(local, clip, tmp_path, monkeypatch):
    monkeypatch.setattr(keyframes, "BATCH_SECONDS", 0)
    monkeypatch.setattr(meter, "_QUIET_S", 0)

    def interrupt(progress):
        if progress.share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        local.add(clip, progress=interrupt)
    (item,), shares = local.list(), []
    begun = local.timeline(item.id)
    assert not begun.complete and 4 <= begun.indexed_s < 8
    assert times(local.search(POSTER)) == [(2, 4)]

    assert local.add(clip, progress=lambda progress: shares.append(progress.share)).ids == [item.id]

    assert min(filter(None, shares)) > 0.25
    with seenit.open(tmp_path / "whole") as whole:
        assert whole.timeline(*whole.add(clip).ids) == local.timeline(item.id)


def test_two_adds_of_one_video_store_it_once(local, clip, tmp_path, monkeypatch):
    monkeypatch.setattr(keyframes, "BATCH_SECONDS", 0)
    other = threading.Thread(target=local.add, args=[clip])
    other.start()
    local.add(clip)
    other.join()

    with seenit.open(tmp_path / "alone") as alone:
        assert alone.timeline(*alone.add(clip).ids) == local.timeline(*(item.id for item in local))


def test_a_file_is_played_from_where_it_lies_and_an_upload_from_its_copy(local, serve, clip, master):
    url = serve()
    (own,) = local.add(clip).ids
    with seenit.open(url) as remote:
        (uploaded,) = remote.add(master).ids

    part = httpx.get(f"{url}/v1/items/{own}/video", headers={"Range": "bytes=4-99"})
    assert (part.status_code, part.content) == (206, clip.read_bytes()[4:100])
    frame = Image.open(io.BytesIO(httpx.get(f"{url}/v1/items/{own}/frame?time_s=3").content))
    assert np.abs(np.asarray(frame, float) - programme()[36]).mean() < 12
    clip.unlink()
    assert httpx.get(f"{url}/v1/items/{own}/video").status_code == 404
    assert httpx.get(f"{url}/v1/items/{own}/frame?time_s=3").status_code == 404
    assert httpx.get(f"{url}/v1/items/{uploaded}/video").content == master.read_bytes()
    assert [local.timeline(item).playable for item in (own, uploaded)] == [False, True]
    for item in (own, uploaded):
        assert len(local.search(seenit.Moment(item, 3), box=POSTER_BOX).hits) == 4


def test_the_command_line(location, clip, tmp_path, capsys):
    box, sheet = ",".join(map(str, POSTER_BOX)), tmp_path / "sheet.png"
    assert run(["add", location, str(clip)]) == 0
    capsys.readouterr()

    assert run(["search", location, f"{clip}@3.0", "--box", box, "--csv", "--draw", str(sheet)]) == 0
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out.removeprefix("\ufeff")))
    assert np.allclose(sorted(float(row["start_s"]) for row in rows), [2, 8.5], atol=0.5)
    assert (np.asarray(Image.open(sheet)) == accent(0)).all(2)[64:].sum() > 1000
    assert run(["shots", location, str(clip), "--json"]) == 0
    assert [json.loads(line)["start_s"] for line in capsys.readouterr().out.splitlines()] == [0, 2, 4, 6, 8]
    assert run(["search", location, f"{clip}@99"]) == 2
    assert "has no frame at 99 s" in capsys.readouterr().err


def test_every_public_format_finds_its_own_moments(local, shared_data):
    report = local.add(shared_data / "formats" / "video", jobs=1)

    assert report.counts == {"added": 5}
    for outcome in report.outcomes:
        time_s = 0.95 * local.timeline(outcome.id).duration_s
        if outcome.source.endswith("no_duration.webm"):
            assert "is blank" in outcome.cause and time_s == pytest.approx(4.7, abs=0.1)
            continue
        hit = local.search(seenit.Moment(outcome.source, time_s)).hits[0]
        assert hit.id == outcome.id and hit.start_s <= time_s <= hit.end_s
