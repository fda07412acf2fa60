"""Animated GIF, PNG, WebP and AVIF files, which are added as videos."""

import contextlib
import io
from typing import BinaryIO

from seenit.media.formats import HEAD_BYTES, opened, photo_format

_WEBP_FLAGS, _WEBP_MOVES = 20, 0x02  # in the VP8X chunk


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
