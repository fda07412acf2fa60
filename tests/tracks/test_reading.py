import numpy as np
import pytest

import seenit
from seenit.tracks import reading
from seenit.tracks.files import ReadOptions, TrackFile

EXPECTED = {"7": [[0, 10.5, 20], [2, 1200, 24]], "8": [[2, 5, 6]]}
GPX = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="1" lon="1"/>
<rte><rtept lat="3" lon="3"/></rte>
<trk><name>Run</name><trkseg><trkpt lat="59.1" lon="18.1"><time>2024-05-31T12:00:00Z</time></trkpt></trkseg>
<trkseg><trkpt lat="59.2" lon="18.2"><time>2024-05-31T14:00:01.5+02:00</time></trkpt></trkseg></trk>
<trk><trkseg><trkpt lat="1" lon="2"><time>2024-05-31T12:00:00Z</time></trkpt></trkseg></trk></gpx>"""


def queries(text, name="file.csv", **options):
    return reading.read_queries([TrackFile(name, text.encode())], ReadOptions(**options))


def read(text, **options):
    return {track.object: track.samples.tolist() for track in queries(text, **options)[0].tracks}


@pytest.mark.parametrize(
    "text",
    [
        "id,time,x,y\n7,0,10.5,20\n8,2,5,6\n7,2,1200,24",
        "\ufeffMonday\r\n\r\nTrack ID;Time (s);X [px];Y [px];note\r\n"
        "7;2;1.200,0;24;\r\n7;0;10,5;20;a\r\n8;2;5;6;",
        "y\tx\tframe\tobject\n20\t10.5\t0\t7.0\n24\t1200\t50\t7\n\t\t25\t7\n6\t5\t50\t8",
        "id,time_ms,x,y\n7,0,10.5,20\n7,2000,1200,24\n7,2000,1200,24\n8,2000,5,6",
        "id,time,x,y\n7,0:00:00,10.5,20\n7,00:02.0,1200,24\n8,12:00:02 AM,5,6",
        "id,timestamp,x,y\n7,1970-01-01 00:00:00,10.5,20\n"
        "7,1970-01-01T01:00:02+01:00,1200,24\n8,1970-01-01T00:00:02Z,5,6",
        "id,timestamp,x,y\n7,1.1.1970 0:00,10.5,20\n"
        "7,1970/01/01 12:00:02 AM,1200,24\n8,01.01.1970 00:00:02,5,6",
        "id,t,x,y,w,h\n7,0,9.5,10,2,10\n7,2,1199,14,2,10\n8,2,4,0,2,6",
        "id,t,xc,yc,width,height\n7,0,10.5,15,2,10\n7,2,1200,19,2,10\n8,2,5,3,2,6",
        "id,t,xmin,ymin,xmax,ymax\n7,0,10,0,11,20\n7,2,1100,0,1300,24\n8,2,4,0,6,6",
        "1,7,9.5,10,2,10,1,1,1\n51,7,1199,14,2,10,1,1,1\n51,8,4,0,2,6,1,1,1\n51,9,4,0,2,6,0,7,1",
        '<dataset><frame number="0"><objectlist><object id="7"><box xc="10.5" yc="15" h="10"/></object>'
        "</objectlist></frame>"
        '<frame number="50"><objectlist><object id="7"><box xc="1200" yc="19" h="10"/></object>'
        '<object id="8"><box xc="5" yc="3" h="6"/></object></objectlist>'
        '<grouplist><group id="0"/></grouplist></frame></dataset>',
    ],
)
def test_every_way_of_saving_gives_the_same_tracks(text):
    assert read(text) == EXPECTED


def test_milliseconds_since_1970_are_recognised():
    assert read("timestamp,lat,lon\n1700000000500,59,18") == {"1": [[1700000000.5, 18, 59]]}


def test_a_time_of_day_without_seconds_is_hours_and_minutes():
    assert read("date,time,x,y\n1970-01-02,14:01,1,2") == {"1": [[86400 + 14 * 3600 + 60, 1, 2]]}
    assert read("time,x,y\n2:01 PM,1,2") == {"1": [[14 * 3600 + 60, 1, 2]]}


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds():
    rows = ",x,y\n45425.5,1,2\n45425.5001,3,4"
    with pytest.raises(seenit.errors.InputError, match="could be a spreadsheet's date"):
        read("timestamp" + rows)
    for heading, step_s in (("time (days)", 8.64), ("time (s)", 0.0001)):
        first, second = read(heading + rows)["1"]
        assert second[0] - first[0] == pytest.approx(step_s, rel=1e-3)


def test_each_gpx_track_is_a_query():
    run, other = queries(GPX)

    assert run.space.geographic
    assert run.tracks[0].samples.tolist() == [[1717156800, 18.1, 59.1], [1717156801.5, 18.2, 59.2]]
    assert [run.name, other.name] == ["file.csv#Run", "file.csv#2"]


@pytest.mark.parametrize(
    "text", ["x,y\n1,2\n3,4", '<gpx><rte><rtept lon="1" lat="2"/><rtept lon="3" lat="4"/></rte></gpx>']
)
def test_a_path_needs_no_times(text):
    (query,) = queries(text)
    assert not query.space.timed
    assert query.tracks[0].samples[:, 1:].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("id,time,x,y\n", "holds no tracks"),
        ("id,time,x,y\n1,0,,", "holds no tracks"),
        ("id,when,x,y\n1,0,1,1", "needs a column 'time' or 'frame'"),
        ("id,time,x\n1,0,1", "needs a column 'y'"),
        ("1,0,5,5\n1,1,6,6", "needs a header"),
        ("id,time,x,y\n1,0,1,1\n1,1,far,1", "line 3: x must be a plain number"),
        ("id,time,x,y\n1,0,1,1\n,1,1,1", "line 3: id is empty"),
        ("id,time,x,y\n1,01/02/2024 10:00,1,1", "line 2: time must be seconds"),
        ("who,time,x,y\n1,0,1,1\n2,0,5,5\n1,1,2,2\n2,1,6,6", "two places at once"),
        ("cam,time,x,y\nDoor,0,1,1\ndoor,1,1,1", "line 3: the camera 'door' is also written 'Door'"),
        ("time,lat,lon\n0,91,0", "from -90 to 90"),
        ("1,-1,4,0,2,6,0.9,-1,-1,-1", "run a tracker first"),
        ("<gpx><trk>", "not well-formed XML"),
        ("<html></html>", "no GPX track"),
        (GPX.replace('lat="59.2"', 'lat="north"'), "lat is 'north'"),
    ],
)
def test_what_cannot_be_read_is_named(text, cause):
    with pytest.raises(seenit.InputError, match=cause):
        queries(text)


def test_a_mot_sequence_brings_its_rate_and_size(tracks, tmp_path):
    (tmp_path / "gt").mkdir()
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\nimWidth=640\nimHeight=480")
    (tmp_path / "gt" / "gt.txt").write_text("1,1,0,0,2,2,1\n21,1,9,9,2,2,1")

    (recording,) = tracks.add(tmp_path / "gt")

    assert (recording.end_s, recording.space.frame_size) == (2, (640, 480))


def test_a_query_in_frames_follows_the_stored_rate(tracks):
    def table(frames):
        return TrackFile("t.csv", "\n".join(["frame,x,y", *(f"{n},{n},{n * n}" for n in frames)]).encode())

    tracks.add(table(range(100)), fps=10)
    hit = tracks.search(table(range(40, 60))).hits[0]

    assert (hit.start_s, hit.end_s, hit.distance) == (4, 5.9, pytest.approx(0, abs=1e-3))


def test_a_long_shuffled_file_is_put_together_again(tracks, monkeypatch):
    monkeypatch.setattr(reading, "_BATCHES_A_STRETCH", 1)
    rows = [f"{n % 2},{n},{n},0" for n in np.random.default_rng(0).permutation(10_000)]

    tracks.add(TrackFile("long.csv", "\n".join(["id,time,x,y", *rows]).encode()))

    (odd,) = tracks.read(seenit.Selection(1, [1]))
    assert odd.samples[:, 0].tolist() == list(range(1, 10_000, 2))
