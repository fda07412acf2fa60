"""The entry points for asking a server about one picture: with a packet, or with a landmark's code."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.jit.arrays import F32, I64, U8
from seenit.landmarks.instalments import Instalments
from seenit.landmarks.terms import bag_of, terms_of
from seenit.records.options import MIN_BUDGET
from seenit.scanner.models import DeviceModel
from seenit.scanner.sections import require
from seenit.scanner.stills import AskedPicture
from seenit.wire.bits import BitReader
from seenit.wire.codebooks import SECTORS, TAG_BITS, PoolBook
from seenit.wire.header import LANDMARK_CODEBOOK_KIND, VERSION
from seenit.wire.landmarks import MAX_REGIONS, codes_message, features_message, position_message
from seenit.wire.queries import begun_query, filled_query


class LandmarkPhoto:
    """A picture, and what has been fetched and sent in naming its landmark."""

    query: Query
    vocabulary: Vocabulary
    digest: int
    terms: Annotated[I64, 2]
    bag: F32
    books: list[tuple[int, PoolBook]]  # with their tags, the nearest region's first
    instalments: Instalments | None

    def __init__(self, query: Query, vocabulary: Vocabulary, digest: int) -> None:
        books: list[tuple[int, PoolBook]] = []
        self.query, self.vocabulary, self.digest, self.books = query, vocabulary, digest, books
        self.terms = terms_of(query, vocabulary)
        self.bag, self.instalments = bag_of(self.terms, vocabulary), None


def packet(model: DeviceModel, digest: int, asked: AskedPicture, budget: int) -> U8:
    require(budget >= MIN_BUDGET)
    return filled_query(begun_query(asked.query, digest, 0), asked.query, model.vocabulary, budget)


def landmark_position(digest: int, latitude: float, longitude: float) -> U8:
    require(abs(latitude) <= 90 and abs(longitude) <= 180)
    return position_message((latitude, longitude), digest)


def open_landmark(model: DeviceModel, digest: int, asked: AskedPicture) -> LandmarkPhoto:
    return LandmarkPhoto(asked.query, model.vocabulary, digest)


def add_codebook(photo: LandmarkPhoto, tag: int, data: U8) -> int:
    """Return the bits of a first code, which settles most queries."""
    reader = BitReader(data)
    require(reader.field(4) == VERSION and reader.field(4) == LANDMARK_CODEBOOK_KIND)
    require(reader.field(16) == photo.digest and reader.field(TAG_BITS) == tag and reader.field(1) == 1)
    require(len(photo.books) < MAX_REGIONS)
    book = PoolBook.read(reader, 8 * len(data), SECTORS * photo.vocabulary.n_words)
    photo.books.append((tag, book))
    return book.first_bits


def landmark_code(photo: LandmarkPhoto, bits: int, final: bool, longest: bool) -> tuple[U8, int]:
    """Code the picture in up to `bits` for each codebook. Return the message, and its longest code's bits."""
    require(len(photo.books) > 0 and 0 < bits < 256)
    return codes_message(photo.books, photo.bag, bits, photo.digest, (final, longest, True))


def landmark_features(
    photo: LandmarkPhoto, latitude: float, longitude: float, budget: int, receipt: int
) -> U8:
    """Bring the features sent to `budget` bytes. Without a `receipt`, which is then -1, start again."""
    require(abs(latitude) <= 90 and abs(longitude) <= 180 and 0 < budget < 1 << 14 and receipt < 1 << 32)
    if photo.instalments is None or receipt < 0:
        worth = np.zeros(len(photo.terms))
        for _, book in photo.books:
            worth += book.worth(photo.bag)[photo.terms.ravel()].reshape(photo.terms.shape).sum(1)
        photo.instalments = Instalments(
            photo.query, worth if photo.books else None, photo.vocabulary, photo.digest
        )
    query = photo.instalments.up_to(budget)
    return features_message(
        (latitude, longitude), budget, query, photo.digest, receipt if receipt >= 0 else None
    )


ENTRIES: list[Callable[..., Any]] = [
    packet,
    landmark_position,
    open_landmark,
    add_codebook,
    landmark_code,
    landmark_features,
]
