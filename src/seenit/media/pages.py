"""The pages of a still file, one at a time. A photo has one, and a PDF or a TIFF may have thousands."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from seenit.errors import LimitError
from seenit.media.formats import MAX_PAGES, decoded, decoding, opened
from seenit.media.pictures import StoredPicture, from_decoder


@dataclass(frozen=True)
class Pages:
    count: int
    read: Callable[[int], StoredPicture]  # counted from 0; a page lasts until the next is read
    is_document: bool = False


@contextlib.contextmanager
def pdf_pages(file: BinaryIO, name: str) -> Iterator[Pages]:
    from seenit.media.pdfs import Pdf

    with contextlib.closing(Pdf(file, name)) as pdf:
        yield Pages(_checked_count(pdf.count, name), pdf.page, is_document=True)


def tiff_pages(file: BinaryIO, name: str) -> Pages:
    """A TIFF of one page is a photo."""
    from seenit.media.tiffs import frames_of_pages

    image = opened(file, "TIFF", name)
    frames = frames_of_pages(file, MAX_PAGES + 1) if image.format == "TIFF" else []

    def read(index: int) -> StoredPicture:
        if len(frames) > 1:
            with decoding(name, "TIFF"):
                image.seek(frames[index])
        return from_decoder(decoded(image, "TIFF", name), name, 1)

    return Pages(_checked_count(max(1, len(frames)), name), read, len(frames) > 1)


def _checked_count(count: int, name: str) -> int:
    if count > MAX_PAGES:
        raise LimitError(f"{name} has more than the limit of {MAX_PAGES:,} pages: split it.")
    return count
