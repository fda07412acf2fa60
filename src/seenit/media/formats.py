"""Opens the ordinary photo formats, known by their first bytes and never by the file's name.

Pillow's decoders are called directly. That keeps out the formats that run other programs, such as EPS,
and lets us set a pixel limit without changing Pillow's settings, which the whole process shares.
"""

import contextlib
import importlib
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

from PIL import ExifTags, Image

from seenit.errors import InputError, LimitError, SeenitError

MAX_PIXELS = 256_000_000  # a "200-megapixel" phone writes 16,320 × 12,240
MAX_PAGES = 20_000  # of a document: several times the longest book that can be bound
MIN_SIDE = 16
_MOST_MISSING = 0.1  # of a picture: uploads often lack their last few rows
HEAD_BYTES = 32  # enough to know any format

_FORMATS = {  # name: first bytes, module, class
    "JPEG": (rb"\xff\xd8\xff", "PIL.JpegImagePlugin", "JpegImageFile"),
    "PNG": (rb"\x89PNG", "PIL.PngImagePlugin", "PngImageFile"),
    "WebP": (rb"RIFF....WEBP", "PIL.WebPImagePlugin", "WebPImageFile"),
    "AVIF": (rb"....ftyp(avi[fs]|m[is]f1(....)+avi[fs])", "PIL.AvifImagePlugin", "AvifImageFile"),
    "HEIC": (rb"....ftyp(he[iv][cxms]|m[is]f1)", "pillow_heif", "HeifImageFile"),
    "TIFF": (rb"II[*+]\0|MM\0[*+]", "PIL.TiffImagePlugin", "TiffImageFile"),
    "GIF": (rb"GIF8[79]a", "PIL.GifImagePlugin", "GifImageFile"),
    "BMP": (rb"BM.{13}\0\0\0", "PIL.BmpImagePlugin", "BmpImageFile"),
    "JPEG 2000": (rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", "PIL.Jpeg2KImagePlugin", "Jpeg2KImageFile"),
    "PNM": (rb"P[1-6]\s+[\d#]", "PIL.PpmImagePlugin", "PpmImageFile"),
    "PDF": (rb".{0,24}%PDF-\d", "", ""),  # drawn by `pdfs`
}
_VIDEO = re.compile(
    rb"....(ftyp(?!M4[AB] |crx )|moov|mdat|wide|free|skip)"  # MP4, MOV, 3GP; not their audio and raw kin
    rb"|\x1a\x45\xdf\xa3|RIFF....AVI |FLV\x01|OggS|\x30\x26\xb2\x75|\0\0\x01[\xba\xb3]"
    rb"|\x06\x0e\x2b\x34|YUV4MPEG2"
    rb"|(....)?(G.{187}(....)?){2}G",  # MPEG transport packets
    re.DOTALL,
)


def photo_format(head: bytes) -> str | None:
    """Name the photo format of a file that starts with `head`."""
    return next((name for name, (magic, *_) in _FORMATS.items() if re.match(magic, head, re.DOTALL)), None)


def starts_video(head: bytes) -> bool:
    """Tell whether these bytes, 400 or more, are the start of a video."""
    return photo_format(head[:HEAD_BYTES]) is None and _VIDEO.match(head) is not None


def starts_picture(head: bytes) -> bool:
    """Tell whether these bytes, 400 or more, are the start of a photo, a document or a video."""
    return photo_format(head[:HEAD_BYTES]) is not None or starts_video(head)


def identify(head: bytes, name: str) -> str:
    """Name the format of a file that must be a photo."""
    if not head:
        raise InputError(f"{name} is empty.")
    if starts_video(head):
        raise InputError(
            f"{name} is a video: name one moment of it, such as clip.mp4@12.5 for 12.5 seconds in."
        )
    if (kind := photo_format(head)) is None:
        if head.startswith(b"PK\x03\x04"):
            raise InputError(f"{name} is a zip archive or an office file, not a photo.")
        raise InputError(f"{name} is not in a photo format that seenit reads.")
    return kind


def opened(file: BinaryIO, kind: str, name: str) -> Image.Image:
    """Read the header of the first picture in a file."""
    _, module, decoder = _FORMATS[kind]
    with decoding(name, kind):
        read_header = getattr(importlib.import_module(module), decoder)
        file.seek(0)
        image = _opened_tiff(read_header, file, name) if kind == "TIFF" else read_header(file)
        check_size(image.size, name)
    return image


def decoded(image: Image.Image, kind: str, name: str) -> Image.Image:
    """Decode the picture, or the page, that `image` is at. Its file may then be closed."""
    check_size(image.size, name)
    with decoding(name, kind):
        if image.format == "TIFF":
            from seenit.media.tiffs import prepare_page

            prepare_page(image)
        _load_what_is_there(image, name)
    return image


def check_missing(share: float, name: str) -> None:
    """Refuse a file that is cut off, unless the `share` of its picture that is missing is small."""
    if share > _MOST_MISSING:
        raise InputError(f"{name} is cut off, and lacks {share:.0%} of its picture: copy it again.")


def check_size(size: tuple[int, int], name: str) -> None:
    width, height = size
    if width * height > MAX_PIXELS:
        raise LimitError(f"{name} is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels.")
    if min(size) < MIN_SIDE:
        raise InputError(
            f"{name} is too small to recognise: {width}×{height}, under {MIN_SIDE} pixels a side."
        )


@contextlib.contextmanager
def decoding(name: str, kind: str) -> Iterator[None]:
    """Translate whatever a decoder raises on a bad file, which is far more than `OSError`."""
    try:
        yield
    except SeenitError:
        raise
    except (Image.DecompressionBombError, MemoryError) as error:
        raise LimitError(f"{name} has too many pixels to decode as {kind}; save it as a JPEG.") from error
    except Exception as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"{name} is a damaged or unusual {kind} file ({cause}).") from error


def _opened_tiff(read_header: Callable[[BinaryIO], Image.Image], file: BinaryIO, name: str) -> Image.Image:
    from seenit.media.tiffs import is_camera_raw, pass_over_previews

    if is_camera_raw(file):
        raise InputError(f"{name} is a camera raw file, which seenit does not read: export it as a JPEG.")
    try:
        file.seek(0)
        image = read_header(file)
    except SyntaxError as error:
        if "unknown pixel mode" in str(error):
            file.seek(0)
            return _unusual_tiff(file.read(), name)
        raise
    pass_over_previews(image)
    return image


def _unusual_tiff(data: bytes, name: str) -> Image.Image:
    """Decode samples for which Pillow has no mode, such as the 16-bit Lab that Photoshop writes."""
    import cv2
    import numpy as np

    tags = Image.Exif()
    tags.load(data)
    check_size((tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]), name)
    if (pixels := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)) is None:
        raise ValueError("unknown pixel mode")
    return Image.fromarray(pixels)


def _load_what_is_there(image: Image.Image, name: str) -> None:
    """Decode `image`. Keep the rows that came before a file's missing end, if they are nearly all."""
    import numpy as np

    try:
        image.load()
    except OSError as error:
        if "truncated" not in str(error).lower() or not image.tile or not image.im.getbbox(False):  # type: ignore[attr-defined]
            raise
        image.tile = []  # type: ignore[attr-defined]
        blank = image.info.get("transparency", 0) if image.format == "GIF" else 0
        check_missing(float((np.asarray(image).reshape(image.height, -1) == blank).all(1).mean()), name)
