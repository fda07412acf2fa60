"""A query in a given number of bytes."""

import math
from dataclasses import replace

import numpy as np

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.revv import CELLS_AT, REVV, Revv
from seenit.codes.selection import choose, merits_of
from seenit.errors import InputError, LimitError
from seenit.media.photos import Box, PhotoSource, read_photo
from seenit.records.options import checked_budget
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.features import COARSE, COUNT_BITS, capacity, read_features, write_features
from seenit.wire.header import Kind, check_digest, digest_of, read_header, read_size, write_header, write_size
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
    model = model or Model.shipped()
    return encode_query(Query.from_photo(read_photo(photo, box=box), model), model, budget, signature)


def encode_query(query: Query, model: Model, budget: int, level: int | None = None) -> bytes:
    """Like `encode`, for a photo that has been described already."""
    budget = checked_budget(budget)
    if level is not None and level not in CELLS_AT:
        raise InputError(f"A signature's level is 1, 2 or 3, not {level!r}.")
    merits = merits_of(query.keypoints, query.vectors, query.region, model.vocabulary)
    writer = BitWriter()
    write_header(writer, Kind.QUERY, model)
    write_size(writer, query.size)
    _write_region(writer, query)
    writer.field(level or 0, 2)
    if level:
        writer.field(digest_of(model, REVV), 16)
        write_signature(writer, Revv.of(model).sign(query.vectors[np.argsort(-merits)]), level)
    if (needed := math.ceil((len(writer) + COUNT_BITS) / 8)) > budget:
        raise InputError(f"This photo's signature needs a budget of {needed} bytes at level {level}.")
    count = capacity(8 * budget - len(writer), model.n_words)
    rows = choose(merits, query.keypoints, query.vectors, query.region, count)
    codes = LocalCodes.of(query.size, query.keypoints[rows], query.vectors[rows], model.vocabulary)
    write_features(writer, codes, query.region, COARSE, model.n_words)
    return writer.to_bytes()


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
    boxed = query.region != (0, 0, *query.size)
    writer.field(boxed, 1)
    for value in query.region if boxed else ():
        writer.field(int(value), max(query.size).bit_length())


def _read_region(reader: BitReader, size: tuple[int, int]) -> Box:
    if not reader.field(1):
        return 0, 0, *size
    x, y, width, height = reader.fields(4, max(size).bit_length()).tolist()
    if not (0 < width <= size[0] - x and 0 < height <= size[1] - y):
        raise InputError("The packet is damaged: its box lies outside its picture.")
    return x, y, width, height
