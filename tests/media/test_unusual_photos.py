"""Files that hold less than they seem to, and tags that browsers do not heed."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from seenit.errors import InputError
from seenit.media.photos import read_photo
from tests.media.test_photos import COFFEE, difference, encoded, tagged
from tests.media.test_tiles import heic
from tests.pictures import save

XMP = b'<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"/>'
Tag = ExifTags.Base


def png_with_xmp():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", XMP.decode())
    return encoded(COFFEE, "PNG", pnginfo=chunks)


def png_with_late_exif():
    file, chunk = encoded(COFFEE, "PNG"), b"eXIf" + tagged(6).tobytes()[6:]
    framed = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return file[:-12] + framed + file[-12:]


UNTURNED = {
    "WebP with EXIF": lambda: encoded(COFFEE, "WEBP", exif=tagged(6)),
    "WebP with XMP": lambda: encoded(COFFEE, "WEBP", xmp=XMP),
    "JPEG with XMP": lambda: encoded(COFFEE, "JPEG", xmp=XMP),
    "AVIF with XMP": lambda: encoded(COFFEE, "AVIF", xmp=XMP, speed=10),
    "TIFF with XMP": lambda: encoded(COFFEE, "TIFF", tiffinfo={700: XMP}),
    "PNG with XMP": png_with_xmp,
    "PNG with EXIF after its pixels": png_with_late_exif,
}


@pytest.mark.parametrize("kind", UNTURNED)
def test_an_orientation_that_browsers_ignore_is_ignored(kind):
    assert difference(read_photo(UNTURNED[kind]()).rgb, COFFEE) < 6


def test_an_avif_is_turned():
    file = encoded(COFFEE, "AVIF", exif=tagged(6), speed=10)
    assert difference(read_photo(file).rgb, np.rot90(COFFEE, -1)) < 6


def with_thumbnail():
    """The small JPEG in its header has an end marker of its own."""
    return encoded(COFFEE, "JPEG", comment=encoded(COFFEE[:16, :16], "JPEG"))


WHOLE = {
    "JPEG": lambda: encoded(COFFEE, "JPEG"),
    "JPEG with a thumbnail": with_thumbnail,
    "JPEG with restarts": lambda: encoded(COFFEE, "JPEG", restart_marker_rows=1),
    "grey JPEG": lambda: encoded(COFFEE[..., 1], "JPEG"),
    "CMYK JPEG": lambda: encoded(Image.fromarray(COFFEE).convert("CMYK"), "JPEG"),
    "tiled HEIC": heic,
    "tiled HEIC in 4:4:4": lambda: heic(chroma=444),
    "HEIC": lambda: heic(tile_size=0),
    "AVIF": lambda: encoded(COFFEE, "AVIF", speed=10),
    **{kind: lambda kind=kind: encoded(COFFEE, kind) for kind in ("PNG", "GIF", "BMP", "TIFF", "PPM")},
}


@pytest.mark.parametrize("kind", WHOLE)
def test_half_a_file_is_refused(kind):
    file = WHOLE[kind]()
    assert read_photo(file).grey.any()
    with pytest.raises(InputError, match=r"is cut off, and lacks \d+% of its picture"):
        read_photo(file[: 6 * len(file) // 10])


@pytest.mark.parametrize("kind", ["WEBP", "JPEG2000"])
def test_other_decoders_refuse_half_a_file_themselves(kind):
    file = encoded(COFFEE, kind)
    with pytest.raises(InputError, match="damaged"):
        read_photo(file[: len(file) // 2])


@pytest.mark.parametrize("kind", ["JPEG", "tiled HEIC"])
def test_an_unfinished_download_that_is_filled_with_zeros_is_refused(kind):
    file = WHOLE[kind]()
    with pytest.raises(InputError, match="is cut off"):
        read_photo(file[: len(file) // 2].ljust(len(file), b"\0"))


def test_what_still_shows_its_picture_is_read():
    progressive, tiled = encoded(COFFEE, "JPEG", progressive=True), heic()
    assert difference(read_photo(progressive[: len(progressive) // 2]).rgb, COFFEE) < 10
    assert difference(read_photo(tiled[:-20]).rgb[:128], read_photo(tiled).rgb[:128]) < 2
    for level in (128, 255):
        picture = np.vstack([COFFEE, np.full_like(COFFEE, level)])
        file = encoded(picture, "JPEG")
        assert difference(read_photo(file + b"a motion photo's video").rgb, picture) < 6
    assert difference(read_photo(file[:-2]).rgb, picture) < 6


def test_a_cut_off_photo_is_skipped_and_replaces_nothing(db, tmp_path):
    first, _ = save(tmp_path / "photos/a.jpg", 0), save(tmp_path / "photos/b.jpg", 1)
    db.add(first)
    whole = first.read_bytes()
    first.write_bytes(whole[: len(whole) // 2])

    cut, added = db.add(first.parent).outcomes

    assert (cut.status, added.status) == ("skipped", "added") and "is cut off" in cut.cause
    assert db.search(whole)


def raw_file(tags, sensor=None):
    """A TIFF whose first picture is a preview, with the directory of the sensor's data below it."""

    def written(at):
        below = {Tag.SubIFDs: at} if sensor else {}
        return encoded(COFFEE[:120, :160], "TIFF", tiffinfo={Tag.Make: "Maker", **tags, **below})

    file, directory = written(len(written(8))), ImageFileDirectory_v2(prefix=b"II")
    directory.update(sensor or {})
    return file + directory.tobytes(len(file))


def cr2_file():
    file = raw_file({})
    entries = file[8 : 8 + 2 + 12 * file[8] + 4]
    return file[:4] + struct.pack("<I", len(file)) + b"CR\2\0" + file[12:] + entries


RAW = {
    "DNG": lambda: raw_file({Tag.DNGVersion: b"\1\4\0\0", Tag.NewSubfileType: 1}),
    "NEF or ARW": lambda: raw_file({Tag.NewSubfileType: 1}, {Tag.PhotometricInterpretation: 32803}),
    "unmarked preview": lambda: raw_file({}, {Tag.PhotometricInterpretation: 32803}),
    "unmarked sensor data": lambda: raw_file({Tag.NewSubfileType: 1}, {Tag.ImageWidth: 6000}),
    "CR2": cr2_file,
}


@pytest.mark.parametrize("kind", RAW)
def test_a_raw_file_is_not_taken_for_its_preview(kind):
    file = RAW[kind]()
    assert Image.open(io.BytesIO(file)).size == (160, 120)
    with pytest.raises(InputError, match="is a camera raw file"):
        read_photo(file)


def test_a_camera_s_tiff_and_a_scan_behind_its_preview_are_read():
    assert read_photo(raw_file({}, {Tag.NewSubfileType: 1})).size == (160, 120)
    scan = Image.fromarray(COFFEE)
    scan.encoderinfo = {"tiffinfo": {Tag.NewSubfileType: 0}}
    marked = {"tiffinfo": {Tag.NewSubfileType: 1}}
    file = encoded(COFFEE[::4, ::4], "TIFF", save_all=True, append_images=[scan], **marked)
    assert difference(read_photo(file).rgb, COFFEE) == 0
    assert read_photo(encoded(COFFEE, "TIFF", **marked)).size == (300, 200)
