"""The two things that seenit takes from EXIF. Tags that are damaged count as absent."""

import contextlib

from PIL import ExifTags, Image


def orientation(image: Image.Image) -> int:
    """Return the turn, 1 to 8, that a browser gives the decoded pixels. Ask before they are decoded.

    Browsers heed neither XMP, nor EXIF in a WebP or after the pixels of a PNG, though `getexif` does.
    A TIFF and a HEIC turn themselves as they load.
    """
    if image.format == "WEBP":
        return 1
    with contextlib.suppress(Exception):  # damaged EXIF raises errors of any kind
        tags = Image.Exif()
        tags.load(image.info.get("exif", b""))
        value = int(tags.get(ExifTags.Base.Orientation, 1))
        if 1 <= value <= 8:
            return value
    return 1


def position(image: Image.Image) -> tuple[float, float] | None:
    """Return latitude and longitude in degrees."""
    with contextlib.suppress(Exception):
        tags, names = image.getexif().get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
        latitude = _degrees(tags[names.GPSLatitude], tags.get(names.GPSLatitudeRef, "N"))
        longitude = _degrees(tags[names.GPSLongitude], tags.get(names.GPSLongitudeRef, "E"))
        return recorded_position(latitude, longitude)
    return None


def recorded_position(latitude: float, longitude: float) -> tuple[float, float] | None:
    """Return what a camera noted, unless it is off the globe or 0, 0, which is how they write "no fix"."""
    valid = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    return (latitude, longitude) if valid else None


def _degrees(parts: tuple[float, ...], hemisphere: str) -> float:
    degrees = sum(float(part) / 60**power for power, part in enumerate(parts))
    return -degrees if hemisphere.upper().startswith(("S", "W")) else degrees
