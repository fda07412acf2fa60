"""Opening photos for upload, and putting their file names into the server's error messages."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from seenit.errors import InputError
from seenit.media.files import UNNAMED, unreadable
from seenit.media.moments import Moment

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource


def open_photo(photo: "PhotoSource") -> BinaryIO:
    """Open a photo as a file. Pixels in memory are written without loss, so that the answer is the same."""
    if isinstance(photo, str | os.PathLike):
        if moment := Moment.named(photo):
            from seenit.media.photos import frame_pixels

            return _encoded(frame_pixels(moment))
        try:
            return Path(photo).open("rb")
        except OSError as error:
            raise unreadable(os.fspath(photo), error) from error
    if isinstance(photo, bytes | bytearray | memoryview):
        return io.BytesIO(photo)
    return _encoded(photo)


def _encoded(photo: "PhotoSource") -> BinaryIO:
    import numpy as np
    from PIL import Image

    from seenit.media import pixels
    from seenit.media.photos import read_photo

    read_photo(photo)  # refuses what a folder would refuse, in the same words
    if isinstance(photo, Image.Image):
        samples, tags = pixels.from_image(photo), photo.getexif()
    else:
        samples, tags = pixels.from_array(np.asarray(photo)), None
    file = io.BytesIO()
    if tags:  # they hold its orientation and position
        Image.fromarray(samples).save(file, "PNG", compress_level=1, exif=tags)
    else:
        Image.fromarray(samples).save(file, "TIFF")  # uncompressed, which is much the fastest
    file.seek(0)
    return file


def renamed(sentence: str, name: str | None) -> str:
    """Put a file's name into what a server, which saw only bytes, said of it."""
    return sentence if name is None else sentence.replace(UNNAMED, name, 1).replace("The upload", name, 1)


@contextmanager
def naming(name: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(renamed(str(error), name)) from None
