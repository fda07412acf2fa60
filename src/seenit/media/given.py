"""Sorting out what a program gives as photos: one or many, named, open or in memory."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from seenit.errors import InputError
from seenit.media.animations import is_animation
from seenit.media.dataframes import is_dataframe
from seenit.media.files import is_url
from seenit.media.formats import starts_picture, starts_video
from seenit.media.locating import holds_many, is_file_object, locate, locate_open
from seenit.media.virtual import START_BYTES, AnyPath, VirtualPath


def is_one(given: Any) -> bool:
    """Tell one source, such as a photo, a folder or a DataFrame, from several."""
    if isinstance(given, Mapping):
        raise InputError("Give the photos as a list: of a mapping, only the keys would be read.")
    if type(given).__module__ == "numpy" and hasattr(given, "ndim"):
        return given.ndim < 4 and not (given.ndim == 1 and given.dtype.kind in "OUT")
    is_plain = isinstance(given, str | bytes | bytearray | memoryview) or not isinstance(given, Iterable)
    return is_plain or is_file_object(given) or is_dataframe(given)


def given_in(given: Any) -> Iterator[Any]:
    """Yield each source as `located` gives it or, if there are several, as the error that this raised."""
    if is_one(given):
        yield located(given, lent=True)
        return
    for source in given:
        try:
            source = located(source)
        except InputError as error:
            source = error
        yield source


def located(source: Any, lent: bool = False) -> Any:
    """Turn a name or an open file into a path or bytes. Anything else stays as it is."""
    if isinstance(source, str | os.PathLike):
        return locate(source)
    if isinstance(source, bytes) and holds_many(head := source[:START_BYTES]) and not starts_picture(head):
        source = io.BytesIO(source)
    return locate_open(source, lent) if is_file_object(source) else source


def located_name(photo: Any) -> Any:
    """Turn a URL, or a path into an archive, into what can be read. Anything else stays as it was given."""
    if isinstance(photo, str | Path) and (
        isinstance(found := locate(photo), VirtualPath) or is_url(str(photo))
    ):
        return found
    return photo


def located_root(root: object) -> AnyPath | None:
    if root is None:
        return None
    if not isinstance(root, str | os.PathLike):
        raise InputError(f"A list's root is a folder, an archive or a URL, not {root!r:.80}.")
    return locate(root)


@contextmanager
def fetched(path: VirtualPath) -> Iterator[bytes | BinaryIO]:
    """Fetch a photo into memory, or a video into a temporary file. Of anything else, only the start."""
    with ExitStack() as stack:
        file = stack.enter_context(path.copy(starts_picture))
        is_video = starts_video(file.read(START_BYTES)) or is_animation(file)
        file.seek(0)
        if is_video:
            yield file
        else:
            content = file.read()
            stack.close()
            yield content
