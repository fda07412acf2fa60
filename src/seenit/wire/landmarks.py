"""What a device sends to name a landmark: its position, short codes and, if need be, features or pixels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.jit.arrays import F32, U8
from seenit.records.items import Position
from seenit.wire.bits import BitReader, BitWriter, as_array
from seenit.wire.codebooks import TAG_BITS, Codebook, PoolBook, WordBook
from seenit.wire.header import (
    LANDMARK_CODE_KIND,
    Kind,
    digest_of,
    read_header,
    read_size,
    write_size,
    write_start,
)

MAX_REGIONS = 4  # whose codes one message holds
POSITION_BITS, RECEIPT_BITS = 45, 32
_LATITUDE_BITS, _LONGITUDE_BITS = 22, 23  # steps of under 5 m
_POSITION, _CODES, _FEATURES, _PICTURE = range(4)


@dataclass(frozen=True)
class PositionMessage:
    position: Position


@dataclass(frozen=True, eq=False)
class CodesMessage:
    codes: list[tuple[int, Codebook, np.ndarray]]  # a region's tag, its codebook, and the code as read
    final: bool  # the device will say no more, whatever doubt is left
    longest: bool  # it has no longer code to give


@dataclass(frozen=True)
class FeaturesMessage:
    position: Position
    budget: int  # the bytes that were asked for, in all
    query: bytes  # a budgeted query of no more
    receipt: int | None = None  # for the earlier features that these add to


@dataclass(frozen=True)
class PictureMessage:
    position: Position
    size: tuple[int, int]  # of the full photo
    picture: bytes


Message: TypeAlias = PositionMessage | CodesMessage | FeaturesMessage | PictureMessage


def encode_position(position: Position, model: Model) -> bytes:
    return position_message(position, digest_of(model, LOCAL)).tobytes()


def position_message(position: Position, digest: int) -> U8:
    writer = _begun(_POSITION, digest)
    _write_position(writer, position)
    return writer.packed()


def encode_codes(
    books: Sequence[tuple[int, Codebook]], bag: F32, bits: int, model: Model, *, final: bool, longest: bool
) -> tuple[bytes, int]:
    """Code a photo in up to `bits` for each codebook. Return the packet, and its longest code's bits."""
    flags = final, longest, isinstance(books[0][1], PoolBook)
    packet, code_bits = codes_message(books, bag, bits, digest_of(model, LOCAL), flags)
    return packet.tobytes(), code_bits


def codes_message(
    books: Sequence[tuple[int, Codebook]], bag: F32, bits: int, digest: int, flags: tuple[bool, bool, bool]
) -> tuple[U8, int]:
    """The `flags` say whether the code is final, whether it is the longest, and whether it is of pools."""
    writer, code_bits = _begun(_CODES, digest), 0
    for flag in flags:
        writer.field(flag, 1)
    writer.field(len(books) - 1, 2)
    writer.field(bits, 8)
    for tag, book in books:
        writer.field(tag, TAG_BITS)
        start = writer.position
        book.write_code(writer, bag, bits)
        code_bits = max(code_bits, writer.position - start)
    return writer.packed(), code_bits


def encode_features(
    position: Position, budget: int, query: bytes, model: Model, receipt: int | None = None
) -> bytes:
    return features_message(position, budget, as_array(query), digest_of(model, LOCAL), receipt).tobytes()


def features_message(position: Position, budget: int, query: U8, digest: int, receipt: int | None) -> U8:
    writer = _begun(_FEATURES, digest)
    _write_position(writer, position)
    writer.field(budget, 14)
    writer.data(query)
    if receipt is not None:
        writer.field(receipt, RECEIPT_BITS)
    return writer.packed()


def encode_pixels(position: Position, size: tuple[int, int], picture: bytes, model: Model) -> bytes:
    writer = _begun(_PICTURE, digest_of(model, LOCAL))
    _write_position(writer, position)
    write_size(writer, size)
    writer.data(as_array(picture))
    return writer.to_bytes()


def decode_message(packet: bytes, model: Model, codebook: Callable[[int, str], Codebook]) -> Message:
    """Read any of the four. `codebook` looks one up by its tag and form, and raises if it is stale."""
    reader = BitReader.of(packet)
    read_header(reader, Kind.LANDMARK_CODE, model)
    message: Message
    if (step := reader.field(2)) == _POSITION:
        message = PositionMessage(_read_position(reader))
    elif step == _CODES:
        message = _read_codes(reader, codebook)
    elif step == _FEATURES:
        message = FeaturesMessage(_read_position(reader), reader.field(14), reader.data().tobytes())
        if 8 * len(packet) - reader.position >= RECEIPT_BITS:
            message = replace(message, receipt=reader.field(RECEIPT_BITS))
    else:
        message = PictureMessage(_read_position(reader), read_size(reader), reader.data().tobytes())
    reader.finish()
    return message


def _begun(step: int, digest: int) -> BitWriter:
    writer = BitWriter()
    write_start(writer, LANDMARK_CODE_KIND, digest)
    writer.field(step, 2)
    return writer


def _read_codes(reader: BitReader, codebook: Callable[[int, str], Codebook]) -> CodesMessage:
    final, longest, pooled = (bool(reader.field(1)) for _ in range(3))
    count, bits, codes = reader.field(2) + 1, reader.field(8), []
    for _ in range(count):
        book = codebook(tag := reader.field(TAG_BITS), PoolBook.form if pooled else WordBook.form)
        codes.append((tag, book, book.read_code(reader, bits)))
    return CodesMessage(codes, final, longest)


def _write_position(writer: BitWriter, position: Position) -> None:
    north, east = (position[0] + 90) / 180, (position[1] + 180) / 360
    writer.field(min(int(north * 2**_LATITUDE_BITS), 2**_LATITUDE_BITS - 1), _LATITUDE_BITS)
    writer.field(int(east * 2**_LONGITUDE_BITS) % 2**_LONGITUDE_BITS, _LONGITUDE_BITS)


def _read_position(reader: BitReader) -> Position:
    north, east = ((reader.field(width) + 0.5) / 2**width for width in (_LATITUDE_BITS, _LONGITUDE_BITS))
    return 180 * north - 90, 360 * east - 180
