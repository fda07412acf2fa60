"""The photos of the latest results, so that a notebook can show those that came from no file.

A result holds no photo itself, so a list of millions stays small, and can be pickled and sent.
"""

import os
import threading
import weakref
from typing import Any

from seenit.media.virtual import VirtualPath

_MOST_PHOTOS, _MOST_BYTES = 64, 64 * 2**20  # but always the latest

_photos: dict[int, tuple[Any, int, "weakref.ref[Any]"]] = {}  # by the id of the result, the oldest first
_lock = threading.RLock()  # a result may be collected while it is held


def keep_photo(result: object, photo: Any) -> None:
    """Keep a photo until its result goes, or later ones crowd it out."""
    if isinstance(photo, str | os.PathLike) and not isinstance(photo, VirtualPath):
        return
    key = id(result)
    with _lock:
        _photos[key] = photo, _size_of(photo), weakref.ref(result, lambda _: _forget(key))
        kept = list(_photos.copy().items())
        total = sum(size for _, (_, size, _) in kept)
        for place, (oldest, (_, size, _)) in enumerate(kept[:-1]):
            if total <= _MOST_BYTES and len(kept) - place <= _MOST_PHOTOS:
                break
            total -= size
            _forget(oldest)


def kept_photo(result: object) -> Any:
    return _photos.get(id(result), [None])[0]


def _forget(key: int) -> None:
    with _lock:
        _photos.pop(key, None)


def _size_of(photo: Any) -> int:
    if hasattr(photo, "getexif"):
        return 4 * photo.width * photo.height
    return len(photo) if isinstance(photo, bytes | bytearray) else getattr(photo, "nbytes", 0)
