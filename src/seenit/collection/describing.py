"""From an upload's picture to its views."""

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

from seenit.codes.model import Model
from seenit.codes.pictures import describe_picture
from seenit.codes.views import View
from seenit.media.cutouts import cut_out
from seenit.media.files import UNNAMED, path_text
from seenit.media.photos import PhotoSource
from seenit.records.items import Polygon, Position


@dataclass(frozen=True, eq=False)
class Seen:
    """What is stored of a picture, and what its file says of it."""

    views: Iterable[View]
    position: Position | None = None
    note: str | None = None
    kind: str = "photo"
    pages: int | None = None
    corners: Polygon | None = None


def describe_photo(
    model: Model,
    source: PhotoSource,
    outline: Polygon | None = None,
    detail: int | None = None,
    watch: Callable[[float], None] | None = None,
) -> Seen:
    """Describe a picture, or what lies inside its `outline`."""
    cutout = None if outline is None else cut_out(source, outline)
    picture = describe_picture(source if cutout is None else cutout.pixels, model, detail, watch)
    few = list(islice(picture.views, 2))
    views = few if len(few) < 2 else SpooledViews(chain(few, picture.views))
    if cutout is None:
        return Seen(views, picture.position, picture.note, picture.kind, picture.pages)
    note = picture.note and picture.note.replace(UNNAMED, path_text(source) or UNNAMED, 1)
    return Seen(views, cutout.position, note, corners=cutout.corners)


def describe_if_plain(model: Model, source: PhotoSource) -> Seen | None:
    """Describe a photo that has one view. The many of any other are not worth sending between processes."""
    picture = describe_picture(source, model)
    views = list(islice(picture.views, 2)) if picture.kind == "photo" else []
    return Seen(views, picture.position, picture.note) if len(views) == 1 else None


class SpooledViews:
    """Views whose codes and thumbnails wait on disk, since a document may have thousands."""

    def __init__(self, views: Iterable[View]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as this object)
        weakref.finalize(self, self._file.close)
        self._entries: list[tuple[View, dict[str, int], int]] = []
        self.extend(views)

    def extend(self, views: Iterable[View]) -> None:
        self._file.seek(0, os.SEEK_END)
        for view in views:
            lengths = {name: self._file.write(codes) for name, codes in view.channels.items()}
            bare = replace(view, channels={}, thumbnail=None)
            self._entries.append((bare, lengths, self._file.write(view.thumbnail or b"")))

    def __iter__(self) -> Iterator[View]:
        self._file.seek(0)
        for view, lengths, thumbnail_bytes in self._entries:
            channels = {name: self._file.read(length) for name, length in lengths.items()}
            yield replace(view, channels=channels, thumbnail=self._file.read(thumbnail_bytes) or None)
