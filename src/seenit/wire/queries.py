"""A query in a given number of bytes."""

import math
from dataclasses import replace

import numpy as np

from seenit.codes.local import LOCAL, LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import CELLS_AT, REVV, Revv
from seenit.codes.selection import choose, merits_of
from seenit.codes.vocabulary import Vocabulary
from seenit.errors import InputError, LimitError
from seenit.jit.arrays import U8
from seenit.media.given import located_name
from seenit.media.photos import Box, PhotoSource, read_photo
from seenit.records.options import checked_budget
from seenit.wire.bits import BitReader, BitWriter, bit_length
from seenit.wire.features import COARSE, COUNT_BITS, capacity, read_features, write_features
from seenit.wire.header import (
    QUERY_KIND,
    Kind,
    check_digest,
    digest_of,
    read_header,
    read_size,
    write_size,
    write_start,
)
from seenit.wire.signatures import read_signature, write_signature

MAX_PACKET_BYTES = 16_384  # a signature and the most features come to about 12,000


def encode(
    photo: PhotoSource,
    budget: int,
    *,
    box: Box | None = None,
    model: Model | None = None,
    signature: int | None = None,
) -> bytes:
    """Describe a photo, or its `box`, in at most `budget` bytes, for a collection's `search_packet`.

    `model` must be the collection's, `db.model`, if that is not the shipped one. The packet holds local
    features only, which are worth more than a signature at every size, unless `signature` names a REVV
    level, from 1 (about 460 bytes) to 3 (about 120), to go in first.
    """
    model, opened = model or Model.shipped(), read_photo(located_name(photo), box=box)
    return encode_query(Query.from_photo(opened, model), model, budget, signature)


def encode_query(query: Query, model: Model, budget: int, level: int | None = None) -> bytes:
    """Like `encode`, for a photo that has been described already."""
    budget = checked_budget(budget)
    if level is not None and level not in CELLS_AT:
        raise InputError(f"A signature's level is 1, 2 or 3, not {level!r}.")
    writer = begun_query(query, digest_of(model, LOCAL), level or 0)
    if level:
        merits = merits_of(query.keypoints, query.vectors, query.region, model.vocabulary)
        writer.field(digest_of(model, REVV), 16)
        write_signature(writer, Revv.of(model).sign(query.vectors[np.argsort(-merits)]), level)
    if (needed := math.ceil((len(writer) + COUNT_BITS) / 8)) > budget:
        raise InputError(f"This photo's signature needs a budget of {needed} bytes at level {level}.")
    return filled_query(writer, query, model.vocabulary, budget).tobytes()


def begun_query(query: Query, digest: int, level: int) -> BitWriter:
    """Write a packet as far as its signature, whose `level` is 0 if it has none."""
    writer = BitWriter()
    write_start(writer, QUERY_KIND, digest)
    write_size(writer, query.size)
    _write_region(writer, query)
    writer.field(level, 2)
    return writer


def filled_query(writer: BitWriter, query: Query, vocabulary: Vocabulary, budget: int) -> U8:
    """End a packet with the best features that fit in what is left of `budget` bytes."""
    merits = merits_of(query.keypoints, query.vectors, query.region, vocabulary)
    count = capacity(8 * min(budget, MAX_PACKET_BYTES) - writer.position, vocabulary.n_words)
    rows = choose(merits, query.keypoints, query.vectors, query.region, count)
    codes = LocalCodes.of(query.size, query.keypoints[rows], query.vectors[rows], vocabulary)
    write_features(writer, codes, query.region, COARSE, vocabulary.n_words)
    return writer.packed()


def checked_packet(packet: object) -> bytes:
    if not isinstance(packet, bytes | bytearray | memoryview):
        raise InputError(
            f"A packet is the bytes that `seenit.encode` returns, not a {type(packet).__name__}."
        )
    if len(packet) > MAX_PACKET_BYTES:
        raise LimitError(f"A packet has at most {MAX_PACKET_BYTES:,} bytes, and this has {len(packet):,}.")
    return bytes(packet)


def decode_query(packet: bytes, model: Model) -> Query:
    """Read a packet, or raise `InputError`."""
    reader = BitReader.of(checked_packet(packet))
    read_header(reader, Kind.QUERY, model)
    size = read_size(reader)
    region = _read_region(reader, size)
    signature, level = None, reader.field(2)
    if level:
        check_digest(reader, model, REVV)
        signature = read_signature(reader, level)
    codes = read_features(reader, size, region, COARSE, model.n_words)
    reader.finish()
    return replace(Query.from_codes(codes, model.vocabulary, region), signature=signature)


def _write_region(writer: BitWriter, query: Query) -> None:
    x, y, width, height = query.region
    boxed = x != 0 or y != 0 or width != query.size[0] or height != query.size[1]
    writer.field(boxed, 1)
    if boxed:
        writer.fields(np.array([x, y, width, height]), bit_length(max(query.size[0], query.size[1])))


def _read_region(reader: BitReader, size: tuple[int, int]) -> Box:
    if not reader.field(1):
        return 0, 0, *size
    x, y, width, height = reader.fields(4, max(size).bit_length()).tolist()
    if not (0 < width <= size[0] - x and 0 < height <= size[1] - y):
        raise InputError("The packet is damaged: its box lies outside its picture.")
    return x, y, width, height
