"""The three bytes that start a packet or a stream: format version, kind, and the model of its codes."""

from enum import IntEnum

from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.codes.recipe import EXTRACTOR, FIRST_EXTRACTOR
from seenit.errors import InputError
from seenit.wire.bits import BitReader, BitWriter

VERSION = 1
HEADER_BITS = 24
QUERY_KIND, STREAM_KIND, LANDMARK_CODE_KIND, LANDMARK_CODEBOOK_KIND = range(4)  # a browser has no enums
_SIDE_ORDER, _MAX_SIDE = 10, 1 << 24


class Kind(IntEnum):
    QUERY = QUERY_KIND
    STREAM = STREAM_KIND
    LANDMARK_CODE = LANDMARK_CODE_KIND
    LANDMARK_CODEBOOK = LANDMARK_CODEBOOK_KIND


def write_header(writer: BitWriter, kind: Kind, model: Model) -> None:
    write_start(writer, kind.value, digest_of(model, LOCAL))


def write_start(writer: BitWriter, kind: int, digest: int) -> None:
    writer.field(VERSION, 4)
    writer.field(kind, 4)
    writer.field(digest, 16)


def read_header(reader: BitReader, kind: Kind, model: Model) -> None:
    """Raise `InputError` unless the packet is of this kind, and of our version and model."""
    if (version := reader.field(4)) != VERSION:
        raise InputError(f"This is not a seenit packet of format {VERSION}: its first bits say {version}.")
    if reader.field(4) != kind:
        raise InputError(f"This is not a {kind.name.lower().replace('_', ' ')} packet.")
    check_digest(reader, model, LOCAL)


def digest_of(model: Model, part: str) -> int:
    """Return the 16 bits that stand for a part of the model and for the extractor that feeds it."""
    extractor = 0 if model.recipe.extractor == FIRST_EXTRACTOR else int(model.digest(EXTRACTOR)[:4], 16)
    return int(model.digest(part)[:4], 16) ^ extractor


def check_digest(reader: BitReader, model: Model, part: str) -> None:
    if reader.field(16) != digest_of(model, part):
        raise InputError("The packet was made with another model: encode it with the collection's own.")


def write_size(writer: BitWriter, size: tuple[int, int]) -> None:
    """Write a picture's width and height."""
    for side in size:
        writer.number(side - 1, _SIDE_ORDER)


def read_size(reader: BitReader) -> tuple[int, int]:
    return reader.number(_SIDE_ORDER, _MAX_SIDE - 1) + 1, reader.number(_SIDE_ORDER, _MAX_SIDE - 1) + 1
