"""Learning a district: what its photos show, its regions, and each region's codebooks."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.jit.arrays import F32, F64, I64
from seenit.landmarks import partition, teacher
from seenit.landmarks.boosting import learn_words
from seenit.landmarks.pools import learn_pools
from seenit.landmarks.records import POOL_BOOK_BITS, WORD_BOOK_BITS
from seenit.landmarks.survey import Photos, groups_of
from seenit.landmarks.terms import expected_bag, mean_bags
from seenit.wire.codebooks import MAX_POOLS, WordBook, encode_codebook, n_terms

_REGION_PHOTOS = 384  # that a codebook is learned from


@dataclass(frozen=True, eq=False)
class Learned:
    """A region of N photos."""

    photos: Photos
    landmarks: I64  # (N,) -1 for a photo that the codebooks leave out
    typicality: F64  # (N,)
    tag: int
    packets: dict[str, bytes]  # each form's codebook
    first_bits: dict[str, int]
    weights: F32  # see `boosting.weights_of`
    owners: I64  # each pool's landmark


def learn_district(
    photos: Photos, read_codes: Callable[[I64], list[LocalCodes]], model: Model, size: int, limit: int
) -> list[Learned]:
    """Cut a district into regions of about `size` landmarks, if it has more than `limit`, and learn each."""
    rows = np.linspace(0, len(photos) - 1, min(len(photos), partition.DISTRICT_PHOTOS)).astype(np.int64)
    studied, codes = photos[rows], read_codes(photos.views[rows])
    if None in studied.labels or len(set(studied.labels)) > limit:
        alike = teacher.likeness(codes, model.vocabulary)
    else:
        alike = np.zeros((len(rows), len(rows)), np.float32)
    landmarks = teacher.landmarks_of(studied.labels.tolist(), alike)
    if len(studied) < len(photos):  # all at one spot: those left out are found by verification alone
        return [_learn_region(photos, rows, landmarks, codes, model)]
    return [
        _learn_region(photos[some], np.arange(len(some)), landmarks[some], [codes[i] for i in some], model)
        for some in partition.regions(photos.positions, landmarks, alike, size, limit)
    ]


def _learn_region(
    photos: Photos, rows: I64, landmarks: I64, codes: Sequence[LocalCodes], model: Model
) -> Learned:
    """Learn from those `rows` of a region's photos that have these `landmarks` and `codes`."""
    groups = sorted(groups_of(landmarks), key=len, reverse=True)[:MAX_POOLS]
    numbers, typicality = np.full(len(photos), -1), np.zeros(len(photos))
    for number, group in enumerate(groups):
        numbers[rows[group]] = number
    sample, vocabulary = _sample(groups), model.vocabulary
    bags = np.empty((len(sample), n_terms(model)), np.float32)
    for bag, row in zip(bags, sample, strict=True):
        bag[:] = expected_bag(Query.from_codes(codes[row], vocabulary), vocabulary)
    landmarks = numbers[rows[sample]]
    means = mean_bags(bags, landmarks)
    typicality[rows[sample]] = (bags @ means.T)[np.arange(len(bags)), landmarks]
    words, weights = learn_words(bags, landmarks, means, WordBook.capacity(WORD_BOOK_BITS, n_terms(model)))
    pools, owners = learn_pools(bags, landmarks, means, POOL_BOOK_BITS)
    books = words, pools
    untagged = (encode_codebook(book, 0, model) for book in books)  # devices keep these by their tag alone
    tag = zlib.crc32(b"".join([photos.views.tobytes(), numbers.tobytes(), *untagged]))
    packets = {book.form: encode_codebook(book, tag, model) for book in books}
    first_bits = {book.form: book.first_bits for book in books}
    return Learned(photos, numbers, typicality, tag, packets, first_bits, weights, owners)


def _sample(groups: Sequence[I64]) -> I64:
    """Take the same number of photos, or all, from each landmark, spread evenly over its photos."""
    sizes = np.array([len(group) for group in groups])
    each = max(n for n in range(1, _REGION_PHOTOS + 1) if np.minimum(sizes, n).sum() <= _REGION_PHOTOS)
    picks = (np.linspace(0, len(group) - 1, min(len(group), each)).astype(np.int64) for group in groups)
    return np.concatenate([group[some] for group, some in zip(groups, picks, strict=True)])
