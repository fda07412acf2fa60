"""How a HEIF file lays out its tiles (ISO/IEC 23008-12). Neither pillow-heif nor PyAV tells."""

import contextlib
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
    meta, primary = _meta(data)
    tiles, properties = _derived_from(meta[b"iref"], primary), _properties(meta[b"iprp"])
    if not tiles:
        raise ValueError("the picture has no tiles")
    if any(kind in _TRANSFORMATIONS for tile in tiles for kind, _ in properties[tile]):
        raise ValueError("a tile is transformed")
    return Grid(tiles, _orientation(properties[primary]))


def missing_share(data: bytes) -> float:
    """Return the share of the picture's tiles that lie past the end of the file. One without tiles is one."""
    with contextlib.suppress(Exception):  # the decoder names any other damage
        meta, primary = _meta(data)
        tiles = _derived_from(meta[b"iref"], primary) if b"iref" in meta else ()
        # An unfinished download may be filled up with zeros. A whole tile may end in a few.
        ends, size = dict(_ends(meta[b"iloc"])), min(len(data), len(data.rstrip(b"\0")) + 16)
        return float(np.mean([ends.get(item, 0) > size for item in tiles or [primary]]))
    return 0.0


def _meta(data: bytes) -> tuple[dict[bytes, memoryview], int]:
    """Return the boxes that describe the items, and the id of the primary one."""
    top = next(content for kind, content in _boxes(memoryview(data)) if kind == b"meta")
    meta = dict(_boxes(top[4:]))
    return meta, struct.unpack_from(f">4x{_id_format(meta[b'pitm'])}", meta[b"pitm"])[0]


def _ends(locations: memoryview) -> Iterator[tuple[int, int]]:
    """Yield each item that is stored at an offset in the file, and where it ends."""
    version, rest = locations[0], locations[6:]
    (offset_size, length_size), (base_size, index_size) = (divmod(each, 16) for each in locations[4:6])
    id_size = 4 if version == 2 else 2

    def take(size: int) -> int:
        nonlocal rest
        if size > len(rest):
            raise ValueError("the locations end early")
        number, rest = int.from_bytes(rest[:size]), rest[size:]
        return number

    for _ in range(take(id_size) if offset_size + length_size else 0):
        item, method, _, base = take(id_size), take(2 if version else 0) & 15, take(2), take(base_size)
        extents = [
            (take(index_size if version else 0), take(offset_size), take(length_size)) for _ in range(take(2))
        ]
        if method == 0:
            yield item, max((base + offset + length for _, offset, length in extents), default=0)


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
    return ()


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
