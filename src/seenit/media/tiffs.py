"""Which pictures of a TIFF file are its pages, and which are previews, masks or a camera's raw data."""

import contextlib
from typing import BinaryIO

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from seenit.media import exif

_SENSOR_DATA = {32803, 34892}  # photometric interpretations: a colour filter array, and linear raw
_MAKERS_MARKS = (b"CR\2\0", b"IIII", b"MMMM")  # after the header, in Canon's CR2 and Phase One's IIQ
_MOST_DIRECTORIES = 16
_PREVIEW, _MASK = 1, 4  # bits of NewSubfileType


def is_camera_raw(file: BinaryIO) -> bool:
    """Know DNG, CR2, NEF, ARW, PEF and their kin by their tags. Damage is left for the decoder to name."""
    with contextlib.suppress(Exception):
        file.seek(8)
        mark, first = file.read(4), _directory(file)
        if ExifTags.Base.DNGVersion in first or (mark in _MAKERS_MARKS and ExifTags.Base.Make in first):
            return True
        below = [_directory(file, at) for at in first.get(ExifTags.Base.SubIFDs, ())[:_MOST_DIRECTORIES]]
        kinds = {each.get(ExifTags.Base.PhotometricInterpretation) for each in (first, *below)}
        return bool(kinds & _SENSOR_DATA or (below and _is_preview(first) and ExifTags.Base.Make in first))
    return False


def pass_over_previews(image: Image.Image) -> None:
    """Move on to the first page that is not marked as a reduced copy of another, if there is one."""
    with contextlib.suppress(EOFError):
        for page in range(_MOST_DIRECTORIES):
            image.seek(page)
            if not _is_preview(image.tag_v2):  # type: ignore[attr-defined]
                return
    image.seek(0)


def frames_of_pages(file: BinaryIO, most: int) -> list[int]:
    """Return the places of up to `most` pages among the file's pictures, without decoding any.

    If the file is cut off, the last is the first page that is missing, so that reading it names the damage.
    """
    frames: list[int] = []
    seen: set[int] = set()
    offset, last_size = None, (0, 0)
    while offset != 0 and offset not in seen and len(frames) < most and len(seen) < _MOST_DIRECTORIES * most:
        frame = len(seen)
        seen.add(offset or _header(file).next)
        try:
            tags = _directory(file, offset)
            size = _size(tags)
        except Exception:
            return [*frames, frame]
        is_level = ExifTags.Base.TileWidth in tags and _is_reduced(size, last_size)
        if not (tags.get(ExifTags.Base.NewSubfileType, 0) & (_PREVIEW | _MASK) or is_level):
            frames.append(frame)
            last_size = size
        offset = tags.next
    return frames


def prepare_page(image: Image.Image) -> None:
    """Get ready to decode the page that `image` is at."""
    image.info.pop("xmp", None)  # or Pillow would turn the picture by it
    exif.position(image)  # its tags are read from the file, and then kept
    if image.tile:  # type: ignore[attr-defined]
        # Left to make room itself, Pillow applies its own limit on pixels, which is below ours.
        image.im = Image.new(image.mode, _size(image.tag_v2), None).im  # type: ignore[attr-defined]


def _size(tags: ImageFileDirectory_v2) -> tuple[int, int]:
    return int(tags[ExifTags.Base.ImageWidth]), int(tags[ExifTags.Base.ImageLength])


def _is_reduced(size: tuple[int, int], full: tuple[int, int]) -> bool:
    """Not every writer of pyramids marks their levels."""
    step = round(full[0] / max(size[0], 1))
    return step >= 2 and all(abs(whole / step - side) <= 1 for side, whole in zip(size, full, strict=True))


def _is_preview(tags: ImageFileDirectory_v2) -> bool:
    return bool(tags.get(ExifTags.Base.NewSubfileType, 0) & _PREVIEW)


def _header(file: BinaryIO) -> ImageFileDirectory_v2:
    file.seek(0)
    head = file.read(16)
    return ImageFileDirectory_v2(head[: 16 if b"+" in head[2:4] else 8])


def _directory(file: BinaryIO, offset: int | None = None) -> ImageFileDirectory_v2:
    tags = _header(file)
    file.seek(tags.next if offset is None else offset)
    tags.load(file)
    return tags
