"""What one picture of a place becomes: from its file, or failing that from its thumbnail."""

from contextlib import suppress
from dataclasses import replace

from seenit.codes.copies import difference
from seenit.codes.local import LocalCodes
from seenit.collection.rereading.originals import CHANGED, Originals, absence_of
from seenit.collection.rereading.readings import enlarged
from seenit.errors import InputError
from seenit.media.photos import Photo, read_photo, thumbnail
from seenit.media.thumbnails import decode_thumbnail
from seenit.media.video import Video
from seenit.media.virtual import AnyPath
from seenit.places.describing import Describer
from seenit.places.storage import Codes


def read_place(
    stored: Codes, source: str | None, time_s: float | None, originals: Originals, describer: Describer
) -> Codes:
    """Describe the file or frame that looks as the thumbnail does. That stays, as it names the picture."""
    cause = absence_of(source)
    for path in originals.named(source):
        cause = CHANGED
        with suppress(InputError):
            if _shows(photo := _photo_in(path, time_s), stored.thumbnail):
                return replace(describer.codes_of(photo), thumbnail=stored.thumbnail)
    raise InputError(cause)


def read_place_thumbnail(stored: Codes, describer: Describer) -> Codes:
    photo = enlarged(stored.thumbnail, LocalCodes.from_bytes(stored.local).size)
    return replace(describer.codes_of(photo), thumbnail=stored.thumbnail)


def _photo_in(path: AnyPath, time_s: float | None) -> Photo:
    if time_s is None:
        return read_photo(path)
    with Video(path, threads=1) as video:
        return read_photo(video.frame_at(time_s).photo().rgb)


def _shows(photo: Photo, stored: bytes) -> bool:
    if (made := thumbnail(photo)) == stored:
        return True
    new, old = decode_thumbnail(made), decode_thumbnail(stored)  # another version of a codec rounds otherwise
    return new is not None and old is not None and difference(new, old, new.shape != old.shape).is_none
