"""Tiled HEICs, which we decode ourselves, against libheif."""

import contextlib
import io
import itertools
import struct

import av
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image
from skimage import data

from seenit.errors import InputError
from seenit.media import photos
from seenit.media.photos import read_photo

COFFEE = data.coffee()[90:241, 200:403].copy()  # 203×151, which no tile divides


def heic(picture=COFFEE, tile_size=64, **options):
    buffer = io.BytesIO()
    options |= {"quality": 70, "tile_size": tile_size, "enc_params": {"preset": "ultrafast"}}
    pillow_heif.from_pillow(Image.fromarray(picture)).save(buffer, **options)
    return buffer.getvalue()


def assert_read_as_libheif_does(file):
    shown = np.array(pillow_heif.open_heif(io.BytesIO(file)))
    for side, box in [(640, None), (60, None), (640, (31, 17, 90, 75))]:
        for pixels in ("grey", "rgb"):
            ours, theirs = (getattr(read_photo(each, side, box), pixels) for each in (file, shown))
            assert ours.shape == theirs.shape
            assert np.abs(ours.astype(int) - theirs).mean() < 2


@pytest.fixture
def without_libheif(monkeypatch):
    monkeypatch.setattr(photos, "decoded", None)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_with_its_position(orientation, without_libheif):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (59, 30, 0), 3: "W", 4: (18, 15, 0)})
    file = heic(exif=exif.tobytes())
    assert read_photo(file).size == ((151, 203) if orientation > 4 else (203, 151))
    assert read_photo(file).position == (59.5, -18.25)
    assert_read_as_libheif_does(file)


@pytest.mark.parametrize(("matrix", "full"), [(6, 0), (1, 0), (1, 1)])
def test_each_matrix_and_range(matrix, full, without_libheif):
    assert_read_as_libheif_does(heic(matrix_coefficients=matrix, full_range_flag=full))


def test_other_pictures_in_the_file_are_passed_over(without_libheif):
    buffer, both = io.BytesIO(), pillow_heif.from_pillow(Image.fromarray(data.chelsea()[:128, :128]))
    both.add_from_pillow(Image.fromarray(COFFEE))
    both.save(buffer, primary_index=1, tile_size=64, thumbnails=[160], enc_params={"preset": "ultrafast"})
    assert_read_as_libheif_does(buffer.getvalue())


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def test_oblong_tiles_in_another_order_than_their_ids(without_libheif):
    """Recent phones write oblong tiles, and pillow-heif cannot."""
    codes, none = [], bytes(4)
    for top, left in itertools.product((64, 0), (96, 0)):
        with av.open(io.BytesIO(heic(COFFEE[top : top + 64, left : left + 96].copy(), 0))) as tile:
            setup = tile.streams[0].codec_context.extradata
            codes.append(bytes(next(tile.demux())))
    items = [*codes, struct.pack(">4B2H", 0, 0, 1, 1, 190, 120)]
    starts = itertools.accumulate(map(len, items), initial=32)
    places = [struct.pack(">3H2I", n + 1, 0, 1, next(starts), len(item)) for n, item in enumerate(items)]
    kinds = [
        box(b"infe", struct.pack(">B3xH2x4sx", 2, n, b"hvc1" if n < 5 else b"grid")) for n in range(1, 6)
    ]
    sizes = [box(b"ispe", none, struct.pack(">2I", *size)) for size in [(96, 64), (190, 120)]]
    uses = [struct.pack(">H3B", n, 2, *((0x81, 2) if n < 5 else (3, 0x84))) for n in range(1, 6)]
    known = box(b"ipco", box(b"hvcC", setup), *sizes, box(b"irot", b"\3"))
    meta = [
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", none, b"\0\5"),
        box(b"iloc", none, b"\x44\0\0\5", *places),
        box(b"iinf", none, b"\0\5", *kinds),
        box(b"iref", none, box(b"dimg", struct.pack(">6H", 5, 4, 4, 3, 2, 1))),
        box(b"iprp", known, box(b"ipma", none, b"\0\0\0\5", *uses)),
    ]
    file = box(b"ftyp", b"heic", none, b"mif1heic") + box(b"mdat", *items) + box(b"meta", none, *meta)
    assert np.abs(read_photo(file).rgb.astype(int) - np.rot90(COFFEE[:120, :190], 3)).mean() < 6
    assert_read_as_libheif_does(file)


@pytest.mark.parametrize("options", [{"chroma": 444}, {"matrix_coefficients": 9}])
def test_unusual_files_are_left_to_libheif(options):
    file = heic(**options)
    assert np.array_equal(read_photo(file).rgb, np.array(pillow_heif.open_heif(io.BytesIO(file))))


def test_damage_gives_a_picture_or_a_sentence():
    file, rng = heic(), np.random.default_rng(0)
    for _ in range(60):
        damaged = bytearray(file)
        damaged[rng.integers(32, 1500)] = rng.integers(256)
        with contextlib.suppress(InputError):
            assert read_photo(damaged).grey.ndim == 2


def test_a_phone_s_own_file(shared_data, without_libheif):
    file = (shared_data / "formats/photos/IMG_5195.HEIC").read_bytes()
    shown = np.array(pillow_heif.open_heif(io.BytesIO(file)))
    assert np.abs(read_photo(file).grey.astype(int) - read_photo(shown).grey).max() <= 2
