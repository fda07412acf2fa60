"""Animations as videos: the frames of a WebP, which FFmpeg does not decode, and what shows through any."""

import struct
from collections.abc import Iterator
from itertools import accumulate
from typing import BinaryIO

import av
from PIL import Image

from seenit.errors import InputError
from seenit.media.formats import check_size

_HASTY_MS, _IN_ITS_PLACE_MS = 10, 100  # browsers show a frame that asks for so little for this long


def is_webp(file: BinaryIO) -> bool:
    file.seek(0)
    head = file.read(12)
    return head[:4] == b"RIFF" and head[8:] == b"WEBP"


class WebpAnimation:
    def __init__(self, file: BinaryIO, name: str) -> None:
        durations_ms = list(_durations_ms(file)) or [_IN_ITS_PLACE_MS]
        *self._times_s, self.duration_s = (ms / 1000 for ms in accumulate(durations_ms, initial=0))
        self.frame_rate = len(durations_ms) / self.duration_s
        try:
            file.seek(0)
            self._image = Image.open(file, formats=["WEBP"])
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{name} is a damaged or oversized WebP file.") from error
        self.size = self._image.size
        check_size(self.size, name)

    def frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yield each frame with its time. Damage raises `OSError` or `EOFError`."""
        for number, time_s in enumerate(self._times_s):
            self._image.seek(number)
            yield time_s, _on_white(self._image.convert("RGBA"))


def opaque(frame: av.VideoFrame) -> av.VideoFrame:
    """Lay a frame on white, as a page does. Any colour may lie under its transparent pixels."""
    return _on_white(Image.fromarray(frame.to_ndarray(format="rgba")))


def _on_white(picture: Image.Image) -> av.VideoFrame:
    shown = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    return av.VideoFrame.from_image(shown)


def _durations_ms(file: BinaryIO) -> Iterator[int]:
    """Read the headers of the frames' chunks. Pillow tells a duration only by decoding the frame."""
    position = 12
    while file.seek(position) and len(chunk := file.read(24)) == 24:
        kind, size = struct.unpack_from("<4sI", chunk)
        if kind == b"ANMF":
            duration = int.from_bytes(chunk[20:23], "little")
            yield duration if duration > _HASTY_MS else _IN_ITS_PLACE_MS
        position += 8 + size + size % 2
