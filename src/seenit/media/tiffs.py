"""TIFF files whose first picture is only a preview: camera raw files, and some scans."""

import contextlib
import io

from PIL import ExifTags, Image
from PIL.TiffImagePlugin import ImageFileDirectory_v2

_SENSOR_DATA = {32803, 34892}  # photometric interpretations: a colour filter array, and linear raw
_MAKERS_MARKS = (b"CR\2\0", b"IIII", b"MMMM")  # after the header, in Canon's CR2 and Phase One's IIQ
_MOST_DIRECTORIES = 16


def is_camera_raw(data: bytes) -> bool:
    """Know DNG, CR2, NEF, ARW, PEF and their kin by their tags. Damage is left for the decoder to name."""
    with contextlib.suppress(Exception):
        first = _directory(data)
        if ExifTags.Base.DNGVersion in first or (data[8:12] in _MAKERS_MARKS and ExifTags.Base.Make in first):
            return True
        below = [_directory(data, at) for at in first.get(ExifTags.Base.SubIFDs, ())[:_MOST_DIRECTORIES]]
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


def _is_preview(tags: ImageFileDirectory_v2) -> bool:
    return bool(tags.get(ExifTags.Base.NewSubfileType, 0) & 1)


def _directory(data: bytes, offset: int | None = None) -> ImageFileDirectory_v2:
    tags, file = ImageFileDirectory_v2(data[: 16 if b"+" in data[2:4] else 8]), io.BytesIO(data)
    file.seek(tags.next if offset is None else offset)
    tags.load(file)
    return tags
