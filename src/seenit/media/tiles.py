"""A HEIC as phones write it: a grid of HEVC tiles.

FFmpeg decodes them in half of libheif's time, and into planes that need no conversion at full size.
"""

import io
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import av
from PIL import Image

from seenit.media import exif
from seenit.media.containers import open_container
from seenit.media.frames import FULL_RANGE, HALF_CHROMA, Frame, plane_of
from seenit.media.heif import primary_grid
from seenit.media.pixels import Size, turned_size
from seenit.system.threads import usable_cores

_MOST_THREADS = 8
_BT601, _BT709 = (5, 6), 1  # matrices, numbered as in ITU-T H.273
_LIMITED_RANGE = 1

Tile = tuple[int, int, bytes]  # left, top and code
Options = dict[str, str]  # for FFmpeg


class Tiled(Frame):
    """Raises an error of any kind for a file that is not of the usual sort, which libheif then decodes."""

    def __init__(self, data: bytes, header: Image.Image) -> None:
        grid, tiling = primary_grid(data), header.info["tiling"]
        width, height = turned_size(header.size, grid.orientation)
        longest = max(tiling["tile_width"], tiling["tile_height"])
        if header.mode != "RGB" or longest > max(width, height):
            raise ValueError("the picture is not opaque, or has hardly any tiles")
        options = {"max_pixels": str((longest + 64) ** 2), "err_detect": "explode"}
        setup, size, codes = _demultiplexed(data, grid.tiles, options)
        corners = [(left, top) for top in range(0, height, size[1]) for left in range(0, width, size[0])]
        tiles = [(*corner, code) for corner, code in zip(corners, codes, strict=True)]
        whole = av.VideoFrame(width, height, "yuv420p")
        count = min(usable_cores(), _MOST_THREADS, math.ceil(len(tiles) / 4))
        with ThreadPoolExecutor(count) as pool:
            decode = partial(_decode, setup, options, size, whole)
            (declared,) = set(pool.map(decode, (tiles[first::count] for first in range(count))))
        whole.colorspace, whole.color_range = _colours(header.info.get("nclx_profile"), declared)
        super().__init__(whole, 0.0)
        self.orientation, self.has_luma, self._header = grid.orientation, whole.colorspace in _BT601, header

    def position(self) -> tuple[float, float] | None:
        return exif.position(self._header)


def _demultiplexed(data: bytes, items: Sequence[int], options: Options) -> tuple[bytes, Size, list[bytes]]:
    """Return the decoder's setup and the size that the items share, and the code of each."""
    options = options | {"protocol_whitelist": "none"}
    with open_container(io.BytesIO(data), format="mov", options=options) as container:
        by_id = {stream.id: stream for stream in container.streams.video}
        streams = [by_id[item] for item in items]
        decoders = [stream.codec_context for stream in streams]
        ((setup, size),) = {(each.extradata, (each.width, each.height)) for each in decoders}
        codes = {packet.stream.id: bytes(packet) for packet in container.demux(streams) if packet.size}
    return setup or b"", size, [codes[item] for item in items]


def _decode(
    setup: bytes, options: Options, size: Size, whole: av.VideoFrame, tiles: Sequence[Tile]
) -> tuple[int, int]:
    """Decode tiles into their places, and return the matrix and the range that they declare."""
    decoder = av.CodecContext.create("hevc", "r")
    decoder.extradata, decoder.thread_count, decoder.options = setup, 1, dict(options)
    for left, top, code in tiles:
        (frame,) = decoder.decode(av.Packet(code)) + decoder.decode(None)
        decoder.flush_buffers()
        if (frame.width, frame.height) != size or frame.format.name not in HALF_CHROMA:
            raise ValueError("a tile is not of its stated size, 8 bits and 4:2:0")
        for number, step in enumerate((1, 2, 2)):
            tile, rest = plane_of(frame, number), plane_of(whole, number)[top // step :, left // step :]
            rest[: tile.shape[0], : tile.shape[1]] = tile[: rest.shape[0], : rest.shape[1]]
    return frame.colorspace, frame.color_range


def _colours(profile: dict[str, Any] | None, declared: tuple[int, int]) -> tuple[int, int]:
    """The container's word counts for more than the tiles' own."""
    if profile:
        declared = (
            profile["matrix_coefficients"],
            FULL_RANGE if profile["full_range_flag"] else _LIMITED_RANGE,
        )
    if declared[0] not in (*_BT601, _BT709):
        raise ValueError("the colours are unusual")
    return declared
