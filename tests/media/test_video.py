import socket
from fractions import Fraction

import av
import numpy as np
import pytest

from seenit.errors import InputError
from seenit.media.listing import is_video
from seenit.media.video import Video

TIMES_MS = [40 * number for number in range(40)]


def write_clip(path, times_ms=TIMES_MS, codec="libx264", aspect=None, rotation=0, size=(96, 64), **options):
    """Frame N has the grey level 5 N, with a white mark at its top left."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=25, width=size[0], height=size[1], gop_size=10)
        if times_ms != TIMES_MS:
            stream.codec_context.time_base = Fraction(1, 1000)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if rotation:
            stream.set_display_rotation(rotation)
        for number, time_ms in enumerate(times_ms):
            picture = np.full((64, 96, 3), 5 * number, np.uint8)
            picture[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def number_of(frame):
    return round(np.median(frame.photo(max_side=32).grey) / 5)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.avi", "ffv1")]
)
def test_frames_have_a_players_times_and_any_can_be_sought(name, codec, tmp_path):
    path = write_clip(tmp_path / name, codec=codec).rename(tmp_path / "no extension")
    assert is_video(path)
    with Video(path) as video:
        frames = list(video.frames())
        assert [number_of(frame) for frame in frames] == list(range(40))
        assert [frame.time_s * 1000 for frame in frames] == pytest.approx(TIMES_MS)
        assert video.damage is None
        assert [number_of(video.frame_at(time_s)) for time_s in (1.1, 0, 0.4, 0.39, 1.59)] == [
            27,
            0,
            10,
            9,
            39,
        ]
        assert [number_of(frame) for frame in video.frames(1.5)] == [37, 38, 39]
        with pytest.raises(InputError, match="no frame at 5 s"):
            video.frame_at(5)


def test_large_frames_are_decoded_on_several_threads_to_the_same_pixels(tmp_path, monkeypatch):
    monkeypatch.setattr("seenit.media.video.usable_cores", lambda: 4)
    path = write_clip(tmp_path / "large.mp4", TIMES_MS[:12], size=(1600, 900))
    with (
        Video(path) as shared,
        Video(path, threads=1) as alone,
        Video(write_clip(tmp_path / "a.mp4")) as small,
    ):
        assert [video._stream.codec_context.thread_count for video in (shared, alone, small)] == [2, 1, 1]
        for time_s in (0.44, 0.1):
            for ours, theirs in zip(shared.frames(time_s), alone.frames(time_s), strict=True):
                assert ours.time_s == theirs.time_s
                assert np.array_equal(ours.photo().grey, theirs.photo().grey)


def test_a_variable_frame_rate_keeps_its_times(tmp_path):
    times_ms = [0, 10, 20, 500, 520, 3000]
    with Video(write_clip(tmp_path / "a.mkv", times_ms)) as video:
        assert [frame.time_s * 1000 for frame in video.frames()] == pytest.approx(times_ms)
        assert number_of(video.frame_at(2.9)) == 4


@pytest.mark.parametrize("quarter_turns", range(4))
def test_rotation_and_pixel_aspect_are_applied(quarter_turns, tmp_path):
    path = write_clip(tmp_path / "a.mp4", aspect=Fraction(2), rotation=90 * quarter_turns)
    expected = np.full((64, 192), 50)
    expected[:16, :32] = 255
    expected = np.rot90(expected, quarter_turns)
    with Video(path) as video:
        photo = video.frame_at(0.4).photo()
    assert photo.size == expected.shape[::-1]
    assert np.abs(photo.grey - expected).mean() < 3
    assert np.abs(photo.rgb[..., 1] - expected).mean() < 3


def test_a_cut_off_file_gives_what_it_has_and_says_so(tmp_path):
    path = write_clip(tmp_path / "a.mkv", codec="ffv1")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with Video(path) as video:
        numbers = [number_of(frame) for frame in video.frames()]
        assert 10 < len(numbers) < 25
        assert numbers[:10] == list(range(10))
        assert "is cut off" in video.damage


def test_a_playlist_leads_to_no_other_file_or_host(tmp_path):
    write_clip(tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        texts = {
            "remote.m3u8": playlist.format(url),
            "local.m3u8": playlist.format("other.ts"),
            "joined.mp4": "ffconcat version 1.0\nfile other.ts\n",
            "empty.mp4": "",
        }
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
            assert not is_video(tmp_path / name)
            with pytest.raises(InputError, match="not a video"):
                Video(tmp_path / name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("name", "size", "count"),
    [
        ("meta.mov", (720, 1280), 30),
        ("no_duration.webm", (1280, 720), 74),
        ("rotate-buck-bunny.mp4", (1080, 1920), 45),
        ("sar_2x1.mp4", (1280, 360), 150),
        ("variable-rate.mp4", (3026, 1386), 63),
    ],
)
def test_files_as_phones_and_editors_write_them(name, size, count, shared_data):
    with Video(shared_data / "formats" / "video" / name) as video:
        times = [frame.time_s for frame in video.frames()]
        assert (len(times), video.damage) == (count, None)
        middle = video.frame_at(times[count // 2])
        assert (middle.time_s, middle.photo().size) == (times[count // 2], size)


def test_of_photos_only_an_animation_is_taken_for_a_video(shared_data):
    taken = filter(is_video, (shared_data / "formats" / "photos").iterdir())
    assert [path.name for path in taken] == ["animated-loop-3.webp"]
