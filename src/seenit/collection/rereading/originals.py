"""Finding the very file that a picture was made from. A file is known by its content, never by its name."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from seenit.errors import InputError
from seenit.ingest.sources import with_digest
from seenit.media.files import is_url, path_of, stamp_of
from seenit.media.listing import Entry, expand
from seenit.media.locating import locate
from seenit.media.virtual import AnyPath
from seenit.records.items import Item, Upload, file_name, is_upload_name
from seenit.system.threads import Lazy

_OPEN_ARCHIVES = 4
CHANGED = "Its file has changed since it was added."


class Originals:
    """Looks where a picture was added from, and then in the folders `look_in`. Threads may share it."""

    def __init__(self, look_in: Sequence[AnyPath], served: bool) -> None:
        for folder in look_in:
            if isinstance(folder, Path) and not folder.exists():
                raise InputError(f"{folder} does not exist.")
        self._look_in, self._served = look_in, served
        self._locate = lru_cache(_OPEN_ARCHIVES)(locate)
        self._by_name = Lazy(lambda: self._listed(lambda path: path.name))
        self._by_digest = Lazy(lambda: self._listed(_digest_of))

    @contextmanager
    def of_picture(self, item: Item, digest: str | None, kept: Path | None = None) -> Iterator[AnyPath]:
        """Lend a file with this content for the picture that `item` shows, or raise why there is none."""
        if digest is None:
            raise InputError("It was added as pixels, and has no file.")
        if self._served and item.uploaded and kept is None:
            raise InputError("It was uploaded, and its file was not kept.")
        own = kept or self._path_in(item.source)
        for path in self._candidates(own, digest):
            stamp = stamp_of(path)
            if _digest_of(path) == digest:
                yield path
                if stamp_of(path) != stamp:  # while it was being read
                    raise InputError(CHANGED)
                return
        raise InputError(absence_of(item.source) if own is None else CHANGED)

    def named(self, source: str | None) -> Iterator[AnyPath]:
        """Yield the files that may be a source, for a picture whose content has no digest."""
        if own := self._path_in(source):
            yield own
        yield from self._by_name().get(file_name(source), ())

    def _path_in(self, source: str | None) -> AnyPath | None:
        """Return a file, or a member of an archive, on this machine. A URL is never fetched unasked."""
        if source is None or is_url(source) or not (path := path_of(source)).is_absolute():
            return None
        with suppress(OSError, ValueError):
            if path.is_file():
                return path
            for archive in (each for each in path.parents if each.is_file()):
                member = self._locate(archive) / path.relative_to(archive).as_posix()
                return member if stamp_of(member) else None
        return None

    def _candidates(self, own: AnyPath | None, digest: str) -> Iterator[AnyPath]:
        if own is not None:
            yield own
        yield from self._by_digest().get(digest, ())

    def _listed(self, key_of: Callable[[AnyPath], str | None]) -> dict[str | None, list[AnyPath]]:
        found = defaultdict(list)
        for entry in expand(self._look_in):
            if isinstance(entry, Entry):
                found[key_of(entry.path)].append(entry.path)
        return found


def absence_of(source: str | None) -> str:
    if source is None or is_upload_name(source):
        return "It came as an upload or from memory, and its file was not kept."
    if is_url(source):
        return "Its file is at a URL, which is fetched only if you name it with --look-in."
    return "Its file is gone, or is not on this machine."


def _digest_of(path: AnyPath) -> str | None:
    with suppress(InputError):
        return with_digest(Upload(path)).digest
    return None
