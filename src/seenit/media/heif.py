"""How a HEIF file lays out its tiles (ISO/IEC 23008-12). Neither pillow-heif nor PyAV tells."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seenit.media import pixels

_TRANSFORMATIONS = {b"irot", b"imir", b"clap", b"iscl"}  # turn, mirror, crop and scale

Boxes = list[tuple[bytes, memoryview]]  # the kind and the content of each


class Grid(NamedTuple):
    tiles: tuple[int, ...]  # the ids of its items, row by row
    orientation: int  # as in EXIF


def primary_grid(data: bytes) -> Grid:
    """Raise `ValueError` for more than tiles and a turn, and other errors too if the file is damaged."""
    top = next(content for kind, content in _boxes(memoryview(data)) if kind == b"meta")
    meta = dict(_boxes(top[4:]))
    (primary,) = struct.unpack_from(f">4x{_id_format(meta[b'pitm'])}", meta[b"pitm"])
    tiles, properties = _derived_from(meta[b"iref"], primary), _properties(meta[b"iprp"])
    if any(kind in _TRANSFORMATIONS for tile in tiles for kind, _ in properties[tile]):
        raise ValueError("a tile is transformed")
    return Grid(tiles, _orientation(properties[primary]))


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while data:
        size, kind = struct.unpack_from(">I4s", data)
        if size < 8:
            raise ValueError("a box has a size of a kind that only media data needs")
        yield kind, data[8:size]
        data = data[size:]


def _id_format(box: memoryview) -> str:
    return "I" if box[0] else "H"  # by its version


def _derived_from(references: memoryview, item: int) -> tuple[int, ...]:
    an_id = _id_format(references)
    for kind, content in _boxes(references[4:]):
        source, count = struct.unpack_from(f">{an_id}H", content)
        if (kind, source) == (b"dimg", item):
            return struct.unpack_from(f">{an_id}H{count}{an_id}", content)[2:]
    raise ValueError("the picture has no tiles")


def _properties(box: memoryview) -> dict[int, Boxes]:
    """Return each item's properties, in the order in which they apply."""
    parts = dict(_boxes(box))
    known, table = list(_boxes(parts[b"ipco"])), parts[b"ipma"]
    head, (index, mask) = f">{_id_format(table)}B", ("H", 0x7FFF) if table[3] & 1 else ("B", 0x7F)
    properties, rest = {}, table[8:]
    while rest:
        item, count = struct.unpack_from(head, rest)
        row = struct.Struct(head + count * index)
        properties[item] = [known[(each & mask) - 1] for each in row.unpack_from(rest)[2:] if each & mask]
        rest = rest[row.size :]
    return properties


def _orientation(properties: Boxes) -> int:
    """Turn and mirror a few pixels as told, and see which orientation does the same."""
    stored = shown = np.arange(6, dtype=np.uint8).reshape(2, 3)
    for kind, content in properties:
        if kind == b"irot":
            shown = np.rot90(shown, content[0] & 3)
        elif kind == b"imir":
            shown = np.flip(shown, content[0] & 1)
        elif kind in _TRANSFORMATIONS:
            raise ValueError("the picture is cropped or scaled")
    return next(each for each in range(1, 9) if np.array_equal(pixels.upright(stored, each), shown))
