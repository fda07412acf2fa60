"""Opening photos for upload."""

import io
import os
from typing import TYPE_CHECKING, BinaryIO

from seenit.media.files import naming, renamed, unreadable
from seenit.media.locating import content_of, is_file_object
from seenit.media.moments import Moment
from seenit.media.virtual import VirtualPath, open_file

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource

__all__ = ["naming", "open_photo", "renamed"]


def open_photo(photo: "PhotoSource") -> BinaryIO:
    """Open a photo as a file. Pixels in memory are written without loss, so that the answer is the same."""
    if isinstance(photo, str | os.PathLike):
        if isinstance(photo, VirtualPath) or not (moment := Moment.named(photo)):
            try:
                return open_file(photo)
            except OSError as error:
                raise unreadable(os.fspath(photo), error) from error
        from seenit.media.photos import frame_pixels

        photo = frame_pixels(moment)
    if isinstance(photo, bytes | bytearray | memoryview):
        return io.BytesIO(photo)
    if is_file_object(photo) and isinstance(content := content_of(photo), bytes):
        return io.BytesIO(content)
    from seenit.media.encoding import encoded

    return encoded(photo)
