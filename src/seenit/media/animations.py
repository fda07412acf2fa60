"""Animated GIF, PNG, WebP and AVIF files, which are added as videos."""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from typing import BinaryIO

from seenit.media.formats import HEAD_BYTES, check_size, decoding, opened, photo_format

_WEBP_FLAGS, _WEBP_MOVES = 20, 0x02  # in the VP8X chunk
_HASTY_MS, _USUAL_MS = 10, 100  # browsers show a frame that asks for no more than the one for the other


def is_animation(source: BinaryIO | bytes) -> bool:
    """Tell whether a file holds a moving picture in a photo format. A damaged one does not."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    file.seek(0)
    kind = photo_format(head := file.read(HEAD_BYTES))
    if kind == "WebP":  # Pillow would read all of a still one
        may_move = head[12:16] == b"VP8X" and any(flags & _WEBP_MOVES for flags in head[_WEBP_FLAGS:][:1])
    else:
        may_move = kind in ("GIF", "PNG") or (kind == "AVIF" and b"avis" in head)
    with contextlib.suppress(Exception):
        return may_move and bool(getattr(opened(file, str(kind), ""), "is_animated", False))
    return False


@contextlib.contextmanager
def as_video(file: BinaryIO, name: str) -> Iterator[BinaryIO]:
    """Yield the file or, for an animation, a lossless video of it as a browser plays it.

    FFmpeg reads no animated WebP, and would show the colours that lie under transparent pixels.
    """
    if not is_animation(file):
        yield file
        return
    with tempfile.TemporaryFile() as video:
        _transcode(file, name, video)
        yield video


def _transcode(file: BinaryIO, name: str, video: BinaryIO) -> None:
    import av
    from PIL import Image, ImageSequence

    file.seek(0)
    kind = str(photo_format(file.read(HEAD_BYTES)))
    image, time_ms = opened(file, kind, name), 0
    with decoding(name, kind), av.open(video, "w", format="matroska") as container:
        stream = container.add_stream("utvideo")
        stream.width, stream.height, stream.pix_fmt = *image.size, "gbrp"
        stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        for picture in ImageSequence.Iterator(image):
            check_size(picture.size, name)  # a GIF's frame may enlarge it
            shown = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
            frame, asked_ms = av.VideoFrame.from_image(shown), round(picture.info.get("duration", 0))
            frame.pts, frame.time_base = time_ms, stream.codec_context.time_base
            for packet in stream.encode(frame):
                packet.duration = asked_ms if asked_ms > _HASTY_MS else _USUAL_MS
                time_ms += packet.duration
                container.mux(packet)
