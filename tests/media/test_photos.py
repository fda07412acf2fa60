import io
import struct
import subprocess
import sys

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageFile, ImageOps
from skimage import data

from seenit.errors import InputError, LimitError
from seenit.media import pixels
from seenit.media.photos import read_photo, thumbnail

COFFEE = data.coffee()[::2, ::2].copy()  # 300×200


def encoded(picture, kind, **options):
    buffer = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(buffer, kind, **options)
    return buffer.getvalue()


def heic(picture):
    buffer = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(picture)).save(buffer, quality=80)
    return buffer.getvalue()


def tagged(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).mean()


def area(picture, size):
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BOX))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_upright_with_its_box(kind, orientation):
    file = encoded(COFFEE, kind, exif=tagged(orientation), dpi=(300, 72))
    shown = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))

    photo, part = read_photo(file), read_photo(file, box=(20, 40, 100, 60))

    assert photo.size == ((200, 300) if orientation > 4 else (300, 200))
    assert difference(photo.rgb, shown) == 0
    assert difference(part.rgb, shown[40:100, 20:120]) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pillow_image_is_turned_as_its_file_is(orientation):
    for kind in ("JPEG", "TIFF"):
        file = encoded(COFFEE, kind, exif=tagged(orientation))
        assert difference(read_photo(Image.open(io.BytesIO(file))).rgb, read_photo(file).rgb) == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "exif",
    [b"Exif\0\0garbage", b"Exif\0\0II*\0\xff\xff\xff\x7f", tagged(6).tobytes()[:18], tagged(9).tobytes()],
)
def test_damaged_exif_counts_as_absent(exif):
    photo = read_photo(encoded(COFFEE, "JPEG", exif=exif))
    assert (photo.size, photo.position) == ((300, 200), None)
    assert difference(photo.rgb, COFFEE) < 6


@pytest.mark.parametrize(
    ("tags", "position"),
    [
        ({1: "S", 2: (33, 51, 36), 3: "W", 4: (70, 30, 0)}, (-33.86, -70.5)),
        ({1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)}, None),
        ({1: "N", 2: (59, 0, 0)}, None),
    ],
)
def test_the_position_comes_from_exif(tags, position):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = tags
    assert read_photo(encoded(COFFEE, "JPEG", exif=exif)).position == pytest.approx(position)


def animated(kind):
    return encoded(COFFEE, kind, save_all=True, append_images=[Image.fromarray(255 - COFFEE)])


FORMATS = {
    "progressive": lambda: encoded(COFFEE, "JPEG", progressive=True),
    "RGB JPEG": lambda: encoded(COFFEE, "JPEG", keep_rgb=True),
    "CMYK JPEG": lambda: encoded(Image.fromarray(COFFEE).convert("CMYK"), "JPEG"),
    "CMYK TIFF": lambda: encoded(Image.fromarray(COFFEE).convert("CMYK"), "TIFF"),
    "Lab TIFF": lambda: encoded(Image.fromarray(COFFEE).convert("LAB"), "TIFF"),
    "16-bit PNG": lambda: cv2.imencode(".png", COFFEE[..., ::-1] * np.uint16(257))[1].tobytes(),
    "palette": lambda: encoded(Image.fromarray(COFFEE).quantize(), "PNG"),
    "HEIC": lambda: heic(COFFEE),
    "AVIF": lambda: encoded(COFFEE, "AVIF", speed=10),
    "BMP": lambda: encoded(COFFEE, "BMP"),
    "PPM": lambda: encoded(COFFEE, "PPM"),
    "JPEG 2000": lambda: encoded(COFFEE, "JPEG2000"),
    **{
        f"animated {kind}": lambda kind=kind: animated(kind) for kind in ("GIF", "WEBP", "PNG", "MPO", "TIFF")
    },
}


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_is_read_whatever_its_file_is_called(kind, tmp_path):
    path = tmp_path / "café 照片.jpg"
    path.write_bytes(FORMATS[kind]())

    photo = read_photo(path)

    assert difference(photo.grey, cv2.cvtColor(COFFEE, cv2.COLOR_RGB2GRAY)) < 5
    assert difference(photo.rgb, COFFEE) < 6
    assert (photo.name, photo.alpha) == (str(path), None)


@pytest.mark.parametrize("white", [np.uint16(65535), np.uint16(4095), np.float32(1)])
def test_deep_grey_is_scaled_not_clipped(white):
    grey = data.camera()[::4, ::4]
    deep = (grey / 255 * white).astype(white.dtype)
    for source in (deep, encoded(deep, "TIFF")):
        assert difference(read_photo(source).grey, grey) < 1


@pytest.mark.parametrize(
    ("kind", "options"), [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("GIF", {})]
)
@pytest.mark.parametrize("missing", [2, 300])
def test_a_file_without_its_last_bytes_is_read(kind, options, missing):
    whole = encoded(COFFEE, kind, **options)
    assert difference(read_photo(whole[:-missing]).rgb[:160], read_photo(whole).rgb[:160]) < 2
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize(("ink", "background"), [(0, 255), (255, 0)])
def test_a_picture_held_wholly_in_alpha_is_visible(ink, background):
    rgba = np.full((64, 64, 4), ink, np.uint8)
    rgba[..., 3] = 0
    rgba[16:48, 16:48, 3] = 255

    photo = read_photo(encoded(rgba, "PNG"))

    assert (photo.grey[32, 32], photo.grey[0, 0]) == (ink, background)
    assert np.array_equal(photo.alpha, rgba[..., 3])


def test_what_lies_under_transparent_pixels_never_shows():
    alpha = cv2.circle(np.zeros((200, 300), np.uint8), (150, 100), 90, 255, -1)
    stickers = [
        np.dstack([np.where(alpha[..., None], COFFEE, np.uint8(hidden)), alpha]) for hidden in (0, 200)
    ]
    assert difference(*(read_photo(sticker, max_side=110).rgb for sticker in stickers)) == 0


@pytest.mark.parametrize("size", [(801, 603), (1283, 999), (2001, 1333), (3001, 701)])
@pytest.mark.parametrize("colour", [False, True])
def test_a_reduced_jpeg_keeps_its_geometry(size, colour):
    large = cv2.resize(COFFEE, size, interpolation=cv2.INTER_CUBIC)
    large = large if colour else cv2.cvtColor(large, cv2.COLOR_RGB2GRAY)
    photo = read_photo(encoded(large, "JPEG", quality=95), max_side=300)

    small = photo.rgb if colour else photo.grey

    assert max(small.shape) == 300
    assert small.flags.c_contiguous
    assert small.flags.writeable
    assert difference(small, area(large, small.shape[1::-1])) < 2.5


def test_a_box_is_cut_at_full_resolution_and_clipped():
    large = np.random.default_rng(0).integers(0, 256, (1500, 2000), np.uint8)
    photo = read_photo(large, box=(1800, -50, 500, 250))
    assert (photo.size, photo.region) == ((2000, 1500), (1800, 0, 200, 200))
    assert np.array_equal(photo.grey, large[:200, 1800:])


@pytest.mark.parametrize(
    "box",
    [
        (400, 0, 50, 50),
        (0, 0, 0, 50),
        (0, 0, 5, 5),
        (0, 0, np.nan, 50),
        (1, 2, 3),
        b"abcd",
        5,
        "1234",
        (True, 0, 50, 50),
    ],
)
def test_a_useless_box_is_refused(box):
    with pytest.raises(InputError, match="box"):
        read_photo(COFFEE, box=box)


@pytest.mark.parametrize("width", [1000, 1270, 1900, 3100])
def test_reducing_leaves_little_alias(width):
    stripes = np.tile(np.uint8([0, 255]), (64, width // 2))
    assert (
        pixels.reduce(stripes, (640, 64 * 640 // width)).std() < 0.3 * stripes.std()
    )  # plain interpolation: 0.58


def claiming(width, height):
    file = encoded(COFFEE, "JPEG")
    return file.replace(struct.pack(">HH", 200, 300), struct.pack(">HH", height, width), 1)


def test_200_megapixels_are_read_and_far_more_are_refused():
    assert read_photo(claiming(16320, 12240)).grey.shape == (480, 640)
    with pytest.raises(LimitError, match="256 megapixels"):
        read_photo(claiming(30000, 30000))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "is empty"),
        (b"<html>Not found</html>", "is not in a photo format"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 99 99\n", "is not in a photo format"),
        (encoded(COFFEE[:1, :1], "PNG"), "too small"),
        (encoded(COFFEE, "JPEG")[:100], "damaged"),
        (encoded(COFFEE, "PNG")[:45], "damaged"),
        (np.zeros((3, 50, 50)), "must be"),
        (np.zeros((0, 0), np.uint8), "too small"),
        ("no such file.jpg", "does not exist"),
        (".", "is a folder"),
        (7, "not int"),
    ],
    ids=range(11),
)
def test_what_is_no_photo_is_refused_with_its_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read_photo(source)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF"])
def test_a_corrupted_file_is_read_or_refused(kind):
    rng, whole = np.random.default_rng(0), encoded(COFFEE[:40, :40], kind)
    for _ in range(30):
        broken = np.frombuffer(whole, np.uint8).copy()
        broken[rng.integers(30, 200, 3)] = rng.integers(0, 256, 3)
        try:
            photo = read_photo(broken.tobytes())
            assert photo.grey.shape == photo.rgb.shape[:2]
        except InputError as error:
            assert str(error).startswith("The picture")


def test_a_thumbnail_is_a_small_jpeg_in_the_right_colours():
    small = Image.open(io.BytesIO(thumbnail(read_photo(data.coffee()))))
    assert (small.format, small.size) == ("JPEG", (256, 171))
    assert difference(np.asarray(small), area(data.coffee(), small.size)) < 6


def test_reading_a_jpeg_loads_no_heavy_decoder():
    script = (
        "import sys; from seenit.media.photos import read_photo; read_photo(sys.stdin.buffer.read()).grey;"
        "print({'pillow_heif', 'av', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=encoded(COFFEE, "JPEG"), capture_output=True)
    assert done.stdout.strip() == b"set()"


def test_files_as_cameras_and_editors_write_them(shared_data):
    folder = shared_data / "formats" / "photos"
    for path in folder.iterdir():
        assert np.ptp(read_photo(path).grey) > 5, path.name
    upright = read_photo(folder / "Landscape_1.jpg").grey
    assert all(difference(read_photo(path).grey, upright) < 2 for path in folder.glob("Landscape_*"))


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "1", "I;16"])
@pytest.mark.parametrize("box", [None, (33, 21, 301, 207)])
def test_a_large_picture_is_read_in_strips_as_it_would_be_whole(monkeypatch, mode, box):
    image = Image.fromarray(COFFEE)
    if mode == "RGBA":
        image.putalpha(image.getchannel("R"))
    deep = (
        COFFEE[..., 0] * np.linspace(1, 16, len(COFFEE))[:, None]
    )  # its first strips alone look like 8 bits
    image = Image.fromarray(deep.astype(np.uint16)) if mode == "I;16" else image.convert(mode)
    data = encoded(image, "PNG")
    whole = read_photo(data, 70, box).rgb

    monkeypatch.setattr("seenit.media.pictures._STRIP_PIXELS", 5000)

    assert np.abs(read_photo(data, 70, box).rgb.astype(int) - whole).mean() < 0.5
