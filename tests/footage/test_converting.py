"""Parts and clips have the right frames and sound, whatever the file."""

import asyncio
import io
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from seenit.errors import InputError, LimitError
from seenit.media import playback
from seenit.media.playback import FootageFile, describe
from seenit.media.transcoding import part, write_clip
from seenit.media.video import Video
from seenit.server.watching import Watching
from tests.footage.films import NTSC, chirp, decoded, film, heard, number_of, numbered
from tests.video.clips import write


def lag_s(sound, rate, start_s):
    """How far the sound is behind the chirp that starts at `start_s`, and how well it then agrees."""
    reach = rate // 10
    wanted = chirp(start_s + np.arange(-reach, rate // 2 + reach) / rate)
    piece = sound[: rate // 2]
    scores = np.fft.irfft(np.fft.rfft(wanted) * np.fft.rfft(piece, len(wanted)).conj())[: 2 * reach]
    best = int(scores.argmax())
    return (reach - best) / rate, np.corrcoef(piece, wanted[best : best + len(piece)])[0, 1]


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        ("old.avi", 25, {"sound": "libmp3lame", "bf": "2"}),
        ("surround.mkv", NTSC, {"codec": "libx264", "sound": "ac3", "layout": "5.1"}),
        ("camcorder.ts", 25, {"codec": "mpeg2video", "sound": "mp2", "bf": "2"}),
        ("raw.mov", NTSC, {"sound": "pcm_s16le"}),
    ],
)
def test_parts_and_clips_have_each_frame_once_and_their_sound_in_step(tmp_path, name, rate, options):
    path = film(tmp_path / name, numbered(240), rate, **options)
    with Video(path) as video:
        times = [frame.time_s for frame in video.frames()]
        file = FootageFile(path, name, video.reached_s)
    about = describe(file)
    assert (about.direct, about.sound, about.size) == (False, True, (96, 48))

    for number in (1, 0, 2):
        shown = [
            each
            for each, time_s in enumerate(times)
            if 4 * number - 1 / rate + 2e-3 < time_s < 4 * number + 4 - 1e-3
        ]
        if shown:
            starts, frames = decoded(part(file, number))
            assert [number_of(frame) for frame in frames] == shown
            assert starts[1:] == pytest.approx([times[each] - 4 * number for each in shown[1:]], abs=1e-3)
    sound, samples = heard(part(file, 1))
    lag, agreement = lag_s(sound[samples // 10 :], samples, 4.1 - times[0])
    assert (len(sound), abs(lag) < 0.045, agreement > 0.95) == (4 * samples, True, True)

    write_clip(file, times[130], times[170], clip := io.BytesIO())
    assert [number_of(frame) for frame in decoded(clip.getvalue())[1]] == list(range(130, 170))
    lag, agreement = lag_s(*heard(clip.getvalue()), float(130 / rate))
    assert (abs(lag) < 0.045, agreement > 0.95) == (True, True)


def test_the_sound_of_two_parts_joins_without_a_click(tmp_path):
    file = FootageFile(film(tmp_path / "a.avi", numbered(125), sound="pcm_s16le"))
    with av.open(io.BytesIO(part(file, 0))) as first, av.open(io.BytesIO(part(file, 1))) as second:
        decoder = first.streams.audio[0].codec_context  # a browser has one for all parts
        packets = [packet for each in (first, second) for packet in each.demux(audio=0) if packet.size]
        sound = np.concatenate(
            [frame.to_ndarray()[0] for packet in packets for frame in decoder.decode(packet)]
        )

    joint = np.arange(4 * 32_000 - 2000, 4 * 32_000 + 2000)
    wanted = chirp(joint / 32_000)
    assert np.abs(sound[joint] * wanted.std() / sound[joint].std() - wanted).max() < 0.05


def test_recordings_that_were_joined_are_converted_at_the_time_that_indexing_gives(tmp_path):
    frames = list(numbered(200))
    halves = [
        film(tmp_path / f"{n}.ts", frames[n : n + 100], codec="mpeg2video", sound="mp2") for n in (0, 100)
    ]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(half.read_bytes() for half in halves))

    write_clip(FootageFile(path, duration_s=8.0), 6.02, 7.0, clip := io.BytesIO())

    assert number_of(decoded(clip.getvalue())[1][0]) == 150
    assert abs(lag_s(*heard(clip.getvalue()), 2.0)[0]) < 0.045


def test_what_is_converted_is_upright_with_square_pixels_and_true_colours(tmp_path):
    frames = list(numbered(3))
    path = write(tmp_path / "phone.mp4", frames, "mpeg4", aspect=Fraction(3, 2), rotation=90)

    shown = decoded(part(FootageFile(path), 0))[1][0]

    assert (shown.shape[1], shown.shape[0]) == describe(FootageFile(path)).size == (48, 144)
    assert shown[108, 36] == pytest.approx((200, 40, 40), abs=6)  # the lower left, turned anticlockwise
    assert shown[36, 36].max() < 10


@pytest.mark.parametrize("suffix", ["gif", "png", "webp", "avif"])
def test_an_animation_is_read_and_played_with_its_own_timing(tmp_path, suffix):
    first, *rest = (Image.fromarray(frame).convert("RGBA") for frame in numbered(4))
    for image in (first, *rest):
        image.paste((0, 0, 0, 0), (64, 32, 96, 48))
    path = tmp_path / f"moving.{suffix}"
    first.save(path, save_all=True, append_images=rest, duration=[500, 4000, 200, 1300], lossless=True)

    with Video(path) as video:
        assert [frame.time_s for frame in video.frames()] == pytest.approx([0, 0.5, 4.5, 4.7])
        assert video.reached_s == pytest.approx(6)
        assert number_of(video.frame_at(5.9).photo().rgb) == 3
    starts, frames = decoded(part(FootageFile(path, duration_s=6), 1))

    assert starts == pytest.approx([0, 0.5, 0.7])
    assert [number_of(frame) for frame in frames] == [1, 2, 3]
    assert suffix == "avif" or frames[0][40, 80].min() > 240  # transparent


def test_only_what_browsers_play_with_its_sound_is_sent_as_it_is(tmp_path):
    def direct(name, **options):
        return describe(FootageFile(film(tmp_path / name, numbered(30), codec="libx264", **options))).direct

    assert [direct("a.mp4"), direct("b.mp4", sound="aac")] == [True, True]
    assert [direct("c.mp4", sound="ac3"), direct("d.avi"), direct("e.ts")] == [False] * 3


def test_the_work_for_one_request_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(playback, "_SEEK_MEGAPIXELS", 100 * 96 * 48 / 1e6)
    monkeypatch.setattr(playback, "_SEEK_BYTES", 5000)
    usual = FootageFile(film(tmp_path / "usual.ts", numbered(250), codec="mpeg2video", g="12"), duration_s=10)
    one_keyframe = film(tmp_path / "rare.mp4", numbered(250), codec="libx264", g="999", sc_threshold="0")

    assert number_of(decoded(part(usual, 2))[1][0]) == 200
    for file in (FootageFile(one_keyframe), FootageFile(usual.path)):  # of which the clock may restart
        with pytest.raises(LimitError, match="no point to start decoding"):
            part(file, 2)
    with pytest.raises(LimitError, match="30 minutes"):
        write_clip(usual, 0, 1e6, io.BytesIO())
    with pytest.raises(InputError, match="ends at 10 s"):
        part(usual, 3)


def test_a_part_is_converted_once_and_the_least_recently_watched_goes_first():
    watching, made = Watching(1, max_cached_bytes=20), []

    async def watch(*keys):
        await asyncio.gather(
            *(watching.part(key, lambda key=key: made.append(key) or bytes(10)) for key in keys)
        )

    async def evening():
        for keys in ("aab", "a", "c", "a", "b"):
            await watch(*keys)

    thread = ThreadPoolExecutor(1)  # the browser tests leave a loop running in this one
    thread.submit(asyncio.run, evening()).result()
    thread.shutdown()
    watching.close()
    assert made == ["a", "b", "c", "b"]
