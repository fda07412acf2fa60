"""What the WebAssembly module has in place of the live device's use of text and of decoders."""

from typing import Any

import numpy as np

from seenit.jit.arrays import U8
from seenit.jit.kernels import kernel
from seenit.live.glances import photo_of
from seenit.live.windows import FramePixels
from seenit.media.photos import MAX_SIDE
from seenit.records.results import StoredView
from seenit.scanner.frames import CameraFrame
from seenit.wire.stream import Download
from seenit.wire.view_records import label_number, view_in


def _photo_of(pixels: FramePixels) -> CameraFrame:
    grey, rgb = pixels.grey, pixels.rgb
    planes = grey.reshape(grey.shape[0], grey.shape[1], 1) if rgb is None else rgb
    return CameraFrame(_opaque(planes), MAX_SIDE)


@kernel
def _opaque(planes: U8) -> U8:
    rgba = np.empty((planes.shape[0], planes.shape[1], 4), np.uint8)
    source, target, step = planes.reshape(-1, planes.shape[2]), rgba.reshape(-1, 4), planes.shape[2] // 3
    for pixel in range(len(source)):
        target[pixel, 0], target[pixel, 1] = source[pixel, 0], source[pixel, step]
        target[pixel, 2], target[pixel, 3] = source[pixel, 2 * step], 255
    return rgba


def _label_number(view: Any) -> int:
    """A device's labels are numbers already."""
    return 0 if view.label is None else view.label


def _view_in(download: Download) -> StoredView:
    (left, top), (width, height) = download.corner, download.codes.size
    is_part = download.picture_size != download.codes.size
    return StoredView(
        download.view,
        download.item,
        download.codes.size,
        label=download.label if download.label else None,  # type: ignore[arg-type]
        time_s=0.0 if download.is_keyframe else None,
        uid=download.item if download.has_uid else None,  # type: ignore[arg-type]
        page=download.page if download.page else None,
        region=(float(left), float(top), float(width), float(height)) if is_part else None,
        picture_size=download.picture_size,
        outline=download.outline if len(download.outline) else None,  # type: ignore[arg-type]
    )


STAND_INS: dict[Any, Any] = {photo_of: _photo_of, label_number: _label_number, view_in: _view_in}
