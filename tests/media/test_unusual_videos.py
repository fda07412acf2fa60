"""Clocks that restart, mirrors, rare colour matrices and old tags."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from seenit.errors import InputError
from seenit.media.moments import Moment
from seenit.media.video import Video
from tests.media.test_video import number_of, write_clip


def recording(path, numbers, start_s, codec):
    """Frame N has the grey level 5 N."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, {"g": "6", "bf": "2", "qmax": "4"}, width=96, height=64)
        for step, number in enumerate(numbers):
            frame = av.VideoFrame.from_ndarray(np.full((64, 96, 3), 5 * number, np.uint8))
            frame.pts, frame.time_base = 25 * start_s + step, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path.read_bytes()


@pytest.mark.parametrize(
    ("name", "codec"), [("a.ts", "libx264"), ("a.ts", "mpeg2video"), ("a.mpg", "mpeg2video")]
)
@pytest.mark.parametrize("starts_s", [(1, 1, 1), (30, 20, 5), (5000, 90, 1), (1, 9000, 3)])
def test_joined_recordings_follow_one_another(name, codec, starts_s, tmp_path):
    path, parts = tmp_path / name, [range(20), range(20, 35), range(35, 50)]
    path.write_bytes(b"".join(recording(path, *part, codec) for part in zip(parts, starts_s, strict=True)))
    with Video(path) as video:
        times = {number_of(frame): frame.time_s for frame in video.frames()}
        assert [*times] == [*range(50)]
        assert [*times.values()] == pytest.approx([number / 25 for number in range(50)], abs=0.041)
        assert (video.damage, video.reached_s) == (None, pytest.approx(2, abs=0.041))
    for number in (0, 3, 19, 20, 21, 30, 35, 49):
        with Video(path) as video:
            assert [number_of(frame) for frame in video.frames(times[number])] == [*range(number, 50)]


def test_a_gap_in_a_recording_keeps_its_length(tmp_path):
    path = tmp_path / "a.ts"
    path.write_bytes(recording(path, range(10), 1, "libx264") + recording(path, range(10, 20), 31, "libx264"))
    with Video(path) as video:
        assert [number_of(video.frame_at(time_s)) for time_s in (15, 30.2)] == [9, 15]


@pytest.mark.parametrize("sign_x", [1, -1])
@pytest.mark.parametrize("sign_y", [1, -1])
@pytest.mark.parametrize("transposed", [False, True])
def test_every_display_matrix_is_applied(transposed, sign_x, sign_y, tmp_path):
    path = write_clip(tmp_path / "a.mp4")
    # ISO/IEC 14496-12: (x, y) is shown at (a x + c y, b x + d y).
    a, b, c, d = (0, sign_y, sign_x, 0) if transposed else (sign_x, 0, 0, sign_y)
    file = bytearray(path.read_bytes())
    struct.pack_into(">2i4x2i", file, file.rindex(b"tkhd") + 44, *(each << 16 for each in (a, b, c, d)))
    path.write_bytes(file)
    stored = np.full((64, 96), 50)
    stored[:16, :16] = 255
    expected = (stored.T if transposed else stored)[::sign_y, ::sign_x]
    with Video(path) as video:
        assert np.abs(video.frame_at(0.4).photo().grey - expected).mean() < 3


def with_matrix(path, matrix, samples, form="yuv420p"):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 25, width=96, height=64, pix_fmt=form)
        frame = av.VideoFrame.from_ndarray(np.tile(np.uint8(samples)[:, None, None], (64, 96)), "yuv444p")
        frame = frame.reformat(format=form)
        stream.codec_context.colorspace = frame.colorspace = matrix
        container.mux(stream.encode(frame) + stream.encode())
    return path


@pytest.mark.parametrize("form", ["yuv420p", "yuv444p10le"])
def test_every_colour_matrix_is_read(form, tmp_path):
    for matrix in range(1, 18):
        with Video(with_matrix(tmp_path / "a.mkv", matrix, (102, 128, 128), form)) as video:
            frame = video.frame_at(0)
        for side in (96, 24):
            assert np.abs(frame.photo(side).grey - 100.0).max() <= 2
            assert np.abs(frame.photo(side).rgb - 100.0).max() <= 3


@pytest.mark.parametrize("form", ["yuv420p", "yuv444p10le"])
def test_ycgco_has_its_own_colours(form, tmp_path):
    red, green, blue = colour = np.array([200, 90, 40])
    ycgco = np.array([red + 2 * green + blue, 2 * green - red - blue, 2 * red - 2 * blue]) / 4
    samples = (ycgco * 219 / 255 + (16, 128, 128)).round()
    with Video(with_matrix(tmp_path / "a.mkv", 8, samples, form)) as video:
        assert np.abs(video.frame_at(0).photo().rgb - colour).max() <= 3


@pytest.mark.parametrize("time_s", ["3", True, None])
def test_a_moment_s_time_is_a_number(time_s):
    with pytest.raises(InputError, match="number of seconds"):
        Moment(1, time_s)


def test_tags_that_are_not_utf_8_do_no_harm(tmp_path):
    path = write_clip(tmp_path / "a.mkv")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe9v\xff"))
    with Video(path) as video:
        assert (number_of(video.frame_at(0.4)), video.position) == (10, None)
