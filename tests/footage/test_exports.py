"""Saved times, read back by OpenTimelineIO and checked against the frames themselves."""

import csv
import io
import json
import random
import sys

import httpx
import opentimelineio as otio
import pytest

import seenit
from seenit import Excerpt
from seenit.errors import InputError
from seenit.media.timecodes import Timebase
from seenit.server.keys import Keys
from tests.footage.films import NTSC, decoded, film, number_of, numbered
from tests.pictures import jpeg
from tests.video.clips import POSTER, write

SPANS = [(3, 10), (41, 77), (119, 120)]  # frames; the end is not shown


def excerpts(item, rate):
    return [Excerpt(item, float(first / rate), float(end / rate)) for first, end in reversed(SPANS)]


@pytest.mark.parametrize("rate", [24, 25, NTSC, 30, 2 * NTSC])
def test_timecodes_agree_with_opentimelineio(rate):
    clock, chance = Timebase(float(rate)), random.Random(0)
    for frame in [*range(1795, 1805), *range(17_980, 17_985), *chance.sample(range(2_000_000), 200)]:
        time = otio.opentime.RationalTime(frame, float(rate))
        label = otio.opentime.to_timecode(time, float(rate), drop_frame=rate % 1 > 0)
        assert clock.timecode_of(clock.frame_at(float(frame / rate))) == label
        assert Timebase(float(rate), 0, label).first_frame == frame


@pytest.mark.parametrize(
    ("name", "rate", "timecode", "offset"),
    [
        ("news.avi", 25, None, 0),
        ("news.mkv", NTSC, None, 0),
        ("camera.mov", 25, "10:00:00:00", 900_000),
        ("camera.mov", NTSC, "00:00:58;00", 1740),  # the excerpts cross a minute, at which two labels drop
        ("camera.mov", NTSC, "00:00:58:00", 1740),
    ],
)
def test_a_timeline_reads_back_with_the_right_frames(local, tmp_path, name, rate, timecode, offset):
    path = film(tmp_path / name, numbered(120), rate, tags={"timecode": timecode} if timecode else {})
    (item,) = local.add(path).ids
    path.unlink()

    for suffix, options in (("otio", {}), ("edl", {"rate": float(rate)})):
        local.footage.export(excerpts(item, rate), saved := tmp_path / f"cuts.{suffix}")
        track = otio.adapters.read_from_file(str(saved), **options).video_tracks()[0]
        ranges = [clip.source_range for clip in track]
        frames = [
            (each.start_time.value - offset, each.end_time_exclusive().value - offset) for each in ranges
        ]
        assert frames == SPANS
        assert {(clip.name, clip.source_range.duration.rate) for clip in track} == {(name, float(rate))}


def test_an_upload_is_saved_under_its_own_name_and_text_stays_text(local, serve, tmp_path):
    video = film(tmp_path / "a.avi", numbered(120)).read_bytes()
    url = serve(keys=Keys("s" * 16, "m" * 16), publish_footage=True)
    sent = {"files": {"video": ("trip/=1+é.avi", video)}, "headers": {"Authorization": f"Bearer {'m' * 16}"}}
    item = httpx.post(f"{url}/v1/videos", **sent, trust_env=False).json()["id"]
    excerpt = Excerpt(item, 1.0, 2.48, best_s=2.0, note="@x\r\n002  AX")

    with seenit.open(url, key="m" * 16) as owner, seenit.open(url, key="s" * 16) as visitor:
        (row,) = csv.DictReader(io.StringIO(owner.footage.exported([excerpt]).decode("utf-8-sig")))
        edl = owner.footage.exported([excerpt], "edl").decode()
        told = b"".join(visitor.footage.exported([excerpt], kind) for kind in ("csv", "edl", "otio"))
        (clip,) = visitor.footage.save_clips([excerpt], tmp_path)

    assert (row["file"], row["note"]) == ("'=1+é.avi", "'@x\r\n002  AX")
    assert (row["start"], row["end"], row["best"]) == ("00:00:01:00", "00:00:02:12", "00:00:02:00")
    (track,) = otio.adapters.read_from_string(edl, "cmx_3600", rate=25).video_tracks()
    assert [each.name for each in track] == ["=1+é.avi"]
    assert (b".avi" in told, b"uploads" in told, b"item 1" in told) == (False, False, True)
    assert clip.name == "clip_0h00m01.00s-0h00m02.48s.mp4"


def test_bad_requests_are_explained_and_destroy_nothing(db, tmp_path, monkeypatch):
    video, other = film(tmp_path / "a.mp4", numbered(30)), film(tmp_path / "b.avi", numbered(30), NTSC)
    first, second, photo = (db.add(each).ids[0] for each in (video, other, jpeg(1)))
    (table := tmp_path / "stock.csv").write_text("mine")
    good, before = Excerpt(first, 0, 1), video.read_bytes()
    monkeypatch.setitem(sys.modules, "opentimelineio", None)

    for ask, words in (
        (lambda: db.footage.export([good], table), "is kept"),
        (lambda: db.footage.save_clip(good, video), "is kept"),
        (lambda: db.footage.export([good], tmp_path / "a.xml"), "none of these"),
        (lambda: db.footage.export([good], tmp_path / "a.otio"), r"seenit\[editors\]"),
        (lambda: db.footage.exported([good, Excerpt(second, 0, 1)], "edl"), "one frame rate"),
        (lambda: db.footage.exported([Excerpt(photo, 0, 1)]), "not a video"),
        (lambda: db.footage.exported([Excerpt(first, 5, 6)]), "ends at 1.2 s"),
        (lambda: db.footage.save_clip(Excerpt(first, 5, 6), tmp_path / "c.mp4"), "ends at 1.2 s"),
        (lambda: Excerpt(first, 1, float("nan")), "number of seconds"),
    ):
        with pytest.raises(InputError, match=words):
            ask()

    assert (table.read_text(), video.read_bytes()) == ("mine", before)
    assert {path.name for path in tmp_path.iterdir()} == {"a.mp4", "b.avi", "stock.csv", "shop"}
    for _ in range(2):  # its own output is replaced
        db.footage.save_clip(good, tmp_path / "c.mp4")
        assert db.footage.export([good], tmp_path / "c.csv") == [good]


def test_the_command_line_saves_hits_and_clips(location, cli, tmp_path):
    frames = list(numbered(30, (320, 240)))
    frames[12:24] = [POSTER] * 12
    cli("add", location, write(tmp_path / "news.avi", frames, "mpeg4"))
    results, table = tmp_path / "hits.json", tmp_path / "times.csv"
    results.write_text(cli("search", location, f"{tmp_path / 'news.avi'}@1.5", "--json", "--save", table).out)
    unwritten = tmp_path / "map.geojson"
    assert cli("search", location, tmp_path / "typo.jpg", "--save", table, "--geojson", unwritten).status == 2
    assert not unwritten.exists()
    assert "news.avi,,00:00:01:00,00:00:02:00," in table.read_text("utf-8")

    ran = cli(
        "footage", "export", location, results, "--save", tmp_path / "a.edl", "--clips", tmp_path, "--json"
    )
    cut = cli("footage", "clip", location, 1, "0:02", 2.25, tmp_path / "end.mp4")

    edl, clip = ran.lines[0]["files"]
    assert "00:00:01:00 00:00:02:00 01:00:00:00 01:00:01:00" in (tmp_path / edl).read_text()
    assert (clip, len(decoded(clip)[1])) == (str(tmp_path / "news_0h00m01.00s-0h00m02.00s.mp4"), 12)
    assert (cut.status, [number_of(frame) for frame in decoded(tmp_path / "end.mp4")[1]]) == (0, [24, 25, 26])
    assert json.loads(cli("footage", "about", location, 1, "--json").out)["frame_rate"] == 12
    assert "is not what" in cli("footage", "export", location, edl, "--clips", tmp_path).err
