"""The slow part of adding, done for a few files at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from seenit.errors import InputError, NotFoundError, SeenitError
from seenit.ingest.destination import Destination
from seenit.ingest.sources import holds_video
from seenit.media.files import UNNAMED, printable, stamped_size
from seenit.records.items import Outcome, Upload

Each = TypeVar("Each")

CHUNK_FILES = 16
CHUNK_BYTES = 2_000_000


class Preparer:
    """Calls a collection's `prepare`. Threads may share it."""

    def __init__(self, collection: Destination) -> None:
        self._collection = collection

    def prepare_all(self, chunk: Sequence[Upload | Outcome]) -> list[Any]:
        """Return what to commit for each upload, or else its outcome."""
        return [attempt(self._collection.prepare, each) for each in chunk]

    def close(self) -> None:
        """Release what it holds."""


def attempt(step: Callable[[Upload], Each], upload: Upload | Outcome) -> Each | Outcome:
    """Take an upload one step further, or say why it is skipped."""
    try:
        return upload if isinstance(upload, Outcome) else step(upload)
    except (InputError, NotFoundError) as error:
        cause = str(error)
    except (SeenitError, CancelledError):  # of the collection, the server or the run, not of this file
        raise
    except Exception as error:  # a decoder meets files that nobody foresaw
        cause = f"{upload.source or UNNAMED} could not be added ({type(error).__name__}: {error})."
    return Outcome("skipped", upload.source, label=upload.label, cause=printable(cause))


def bytes_of(upload: Upload) -> int:
    """Return the size of an upload's file. A video or a picture in memory fills a chunk by itself."""
    if holds_video(upload):
        return CHUNK_BYTES
    if isinstance(upload.photo, bytes | None):
        return len(upload.photo or b"")
    return CHUNK_BYTES if (size := stamped_size(upload.stamp)) is None else size


def chunks(
    entries: Iterable[Each], size_of: Callable[[Each], int], most: int, max_bytes: int = CHUNK_BYTES
) -> Iterator[list[Each]]:
    """Group entries in order, so that small files share a look-up, a thread switch or a request."""
    chunk: list[Each] = []
    total = 0
    for entry in entries:
        size = size_of(entry)
        if chunk and total + size > max_bytes:
            yield chunk
            chunk, total = [], 0
        chunk.append(entry)
        total += size
        if len(chunk) >= most or total >= max_bytes:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk
