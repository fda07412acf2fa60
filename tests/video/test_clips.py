"""A video as the query."""

import csv
import io
import sqlite3
import threading

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.client import videos
from seenit.server.keys import Keys
from seenit.server.routes import clips as routes
from seenit.system.folders import DATABASE_FILE
from seenit.video.clips import leads, searching, windows
from tests.pictures import picture
from tests.video.clips import POSTER, RATE, pan, with_poster, write
from tests.video.takes import (
    at_speed,
    between,
    captioned,
    hand_held,
    letterboxed,
    off_a_screen,
    studio,
    with_logo,
)

KEYS = Keys(manage="m" * 32, search="s" * 32)
BLACK = [np.zeros((240, 320, 3), np.uint8)] * (2 * RATE)
NEWS = with_logo(studio(1, 20) + hand_held(2, 6) + BLACK + [picture(54)] * (8 * RATE) + hand_held(3, 2)[::-1])

CHANGES = {
    "cropped": lambda frames: [frame[20:190, 80:306] for frame in frames],
    "captioned": captioned,
    "mirrored": lambda frames: [frame[:, ::-1] for frame in frames],
    "letterboxed": letterboxed,
    "off a screen": off_a_screen,
    "slower": lambda frames: at_speed(frames, 0.75),
    "faster": lambda frames: at_speed(frames, 1.5),
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    with seenit.open(folder / "archive") as db:
        db.add(write(folder / "news.mp4", NEWS), label="news")
        yield db


@pytest.fixture
def copied(archive, local):
    """The collection that `serve` serves, with the news in it."""
    local.add(archive.get(1).source, label="news")
    return local


@pytest.fixture
def filmed(tmp_path):
    return lambda frames: write(tmp_path / "query.mp4", frames)


def assert_stretches(result, expected):
    found = sorted((hit.query_start_s, hit.query_end_s, hit.start_s, hit.end_s) for hit in result.hits)
    assert result.verdict == "match"
    assert len(found) == len(expected), found
    assert np.abs(np.subtract(found, expected)).max() <= 0.3, found


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("start_s", [11, 22], ids=["fixed camera", "moving camera"])
def test_a_changed_clip_is_placed(archive, filmed, change, start_s):
    frames = CHANGES[change](between(NEWS, start_s, start_s + 3))

    result = archive.search(filmed(frames))

    assert_stretches(result, [(0, len(frames) / RATE, start_s, start_s + 3)])
    assert result.hits[0].mirrored == (change == "mirrored")
    if change == "cropped":
        assert np.allclose(
            result.hits[0].outline_in_item, [(80, 20), (306, 20), (306, 190), (80, 190)], atol=6
        )


def test_a_programme_gives_each_stretch_once_however_few_hits_are_asked_for(archive, filmed):
    jump_cuts = between(NEWS, 14, 16) + between(NEWS, 3, 5)
    through_black_and_a_still = between(NEWS, 17, 38)

    result = archive.search(filmed(pan(6, 24) + jump_cuts + studio(9, 2) + through_black_and_a_still), top=1)

    assert_stretches(result, [(2, 4, 14, 16), (4, 6, 3, 5), (8, 29, 17, 38)])


@pytest.mark.parametrize(
    ("frames", "is_related"),
    [
        (lambda: with_logo(studio(7, 3)), True),
        (lambda: with_logo(hand_held(8, 3)), True),
        (lambda: between(NEWS, 29, 32), True),
        (lambda: with_logo(pan(6, 36)), False),
        (lambda: with_logo(BLACK), False),
        (lambda: BLACK, False),
    ],
    ids=[
        "another take in the studio",
        "another take by hand",
        "a still",
        "the logo",
        "logo on black",
        "black",
    ],
)
def test_a_scene_or_a_logo_is_not_the_footage(archive, filmed, frames, is_related):
    result = archive.search(filmed(frames()))

    assert (result.verdict, result.hits) == ("none", ())
    assert [hit.label for hit in result.related] == ["news"] * is_related


def test_a_fixed_camera_at_another_time_is_not_asked_about_frame_by_frame(archive, filmed, monkeypatch):
    asked, ask = [], windows.WindowSearch._ask
    monkeypatch.setattr(windows.WindowSearch, "_ask", lambda *both: (asked.append(both[1]), ask(*both)))

    assert not archive.search(filmed(with_logo(studio(7, 3))))
    assert 2 <= len(asked) <= 3  # of six


def test_one_cut_places_still_slides(local, filmed, tmp_path):
    slides = [picture(seed) for seed in (63, 64, 65) for _ in range(3 * RATE)]
    local.add(write(tmp_path / "talk.mp4", slides))

    assert_stretches(local.search(filmed(between(slides, 5, 8))), [(0, 3, 5, 8)])


def test_frames_together_find_what_none_can_place(archive, filmed, monkeypatch):
    blurred = [cv2.resize(frame, (56, 42), interpolation=cv2.INTER_AREA) for frame in between(NEWS, 21, 25)]
    clip = filmed(blurred)
    monkeypatch.setattr(leads.Lead, "placed", lambda *_: None)

    assert_stretches(archive.search(clip), [(0, 4, 21, 25)])


def test_a_box_picks_the_player_out_of_a_screen_recording(archive, filmed):
    desktop = cv2.resize(picture(62), (640, 480))
    frames = [desktop.copy() for _ in range(2 * RATE)]
    for frame, shown in zip(frames, between(NEWS, 6, 8), strict=True):
        frame[200:440, 40:360] = shown

    for box in (None, (40, 200, 320, 240)):
        result = archive.search(filmed(frames), box=box)
        assert_stretches(result, [(0, 2, 6, 8)])
        assert np.allclose(result.hits[0].outline[::2], [(40, 200), (360, 440)], atol=8)


def test_a_video_without_a_filmstrip_still_answers(archive, filmed, tmp_path):
    archive.backup(tmp_path / "old")
    with sqlite3.connect(tmp_path / "old" / DATABASE_FILE) as connection:
        connection.execute("DELETE FROM filmstrips")
    connection.close()

    with seenit.open(tmp_path / "old") as db:
        assert_stretches(db.search(filmed(between(NEWS, 11, 14))), [(0, 3, 11, 14)])
        assert_stretches(db.search(filmed(between(NEWS, 22, 25))), [(0, 3, 22, 25)])
        assert not db.search(filmed(with_logo(studio(7, 3))))


def test_every_copy_is_found_and_photo_items_too(copied, filmed, tmp_path):
    copied.add(write(tmp_path / "repeat.mp4", pan(6, 12) + between(NEWS, 4, 9)), label="repeat")
    copied.add(POSTER, label="poster")
    clip = filmed(between(NEWS, 5, 8) + with_poster(pan(7, 24)))

    hits = {hit.label: hit for hit in copied.search(clip).hits}

    assert np.allclose([hits["news"].start_s, hits["repeat"].start_s], [5, 2], atol=0.3)
    assert np.allclose([hits["poster"].query_start_s, hits["poster"].query_end_s], [3, 5], atol=0.8)
    assert [hit.label for hit in copied.search(clip, where={"label": "repeat"}).hits] == ["repeat"]


def test_every_way_in_gives_the_same_answer(copied, serve, filmed, cli, tmp_path, monkeypatch):
    clip, url = filmed(between(NEWS, 11, 13)), serve()
    (hit,) = copied.search(clip).hits

    with seenit.open(url) as remote:
        assert remote.search(clip).hits == remote.search(clip.read_bytes()).hits == (hit,)
    assert (
        httpx.post(f"{url}/v1/clips", files={"video": clip.read_bytes()}).json()["hits"][0]["end_s"]
        == hit.end_s
    )
    told = cli("search", url, clip, "--draw", tmp_path / "sheet.png", "--save", tmp_path / "cuts.edl")
    assert "0:11.0 to 0:13.0, at 0:00.0 to 0:02.0 of the query" in told.out
    assert Image.open(tmp_path / "sheet.png").width > 600
    assert "00:00:11:00" in (tmp_path / "cuts.edl").read_text()
    (row,) = csv.DictReader(io.StringIO(cli("search", url, clip, "--csv").out.removeprefix("\ufeff")))
    assert float(row["query_end_s"]) == hit.query_end_s


def test_a_long_query_tells_of_its_progress(copied, serve, filmed, monkeypatch):
    clip, shares = filmed(between(NEWS, 0, 7)), []
    copied.search(clip, progress=shares.append)
    assert len(shares) > 1 and shares == sorted(shares) and shares[0] < shares[-1] == 1

    told = threading.Event()

    def waiting(video, request, longest_s, progress):
        progress(0.6)
        assert told.wait(60)
        return seenit.Result("none", 0.0, ())

    monkeypatch.setattr(copied, "run_clip", waiting)
    monkeypatch.setattr(videos, "_POLL_S", 0.01)
    with seenit.open(serve()) as remote:  # sending is the first quarter
        assert not remote.search(clip, progress=lambda share: share == pytest.approx(0.7) and told.set())


def test_what_cannot_be_searched_is_refused(archive, filmed, monkeypatch, tmp_path):
    clip = filmed(between(NEWS, 0, 4))
    with pytest.raises(seenit.InputError, match="cannot have a budget"):
        archive.search(clip, budget=512)
    with pytest.raises(seenit.InputError, match="needs one moment"):
        archive.search(clip, similar=True)
    (tmp_path / "broken.mp4").write_bytes(clip.read_bytes()[:2000])
    with pytest.raises(seenit.InputError, match=r"broken\.mp4"):
        archive.search(tmp_path / "broken.mp4")
    monkeypatch.setattr(searching, "LONGEST_S", 2.0)
    with pytest.raises(seenit.LimitError, match="the limit for a query"):
        archive.search(clip)


def test_a_visitor_may_search_only_with_a_short_video(copied, serve, filmed, monkeypatch):
    monkeypatch.setattr(routes, "VISITORS_LONGEST_S", 1.5)
    with seenit.open(serve(keys=KEYS), key=KEYS.search) as visitor:
        assert visitor.search(filmed(between(NEWS, 11, 13))).hits[0].query_end_s == pytest.approx(2)
        with pytest.raises(seenit.LimitError, match=r"query\.mp4 is longer"):
            visitor.search(filmed(between(NEWS, 11, 15)))


@pytest.mark.parametrize("shape", [(1, 240, 320), (5, 240, 320), (24, 16, 16), (24, 16, 320), (24, 240, 16)])
def test_a_sliver_of_a_video_is_answered(archive, filmed, shape):
    frames = np.array(between(NEWS, 11, 13))[tuple(map(slice, shape))]

    assert all(
        abs(hit.start_s - hit.query_start_s - 11) < 0.3 for hit in archive.search(filmed(list(frames))).hits
    )
