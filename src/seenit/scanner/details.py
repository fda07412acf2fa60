"""What a close look at one view needs. A device fetches it when the view is first a candidate."""

import hashlib
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np

from seenit.codes.local import LocalCodes
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F64, U8
from seenit.jit.kernels import kernel
from seenit.records.results import StoredView
from seenit.scanner.sections import Sections, joined, require
from seenit.verify.cells import Appearance

_NO_PIXELS = np.zeros((0, 0, 3), np.uint8)


def detail_file(reference: Reference, rgb: U8 | None) -> bytes:
    """Node has no JPEG decoder, so the thumbnail goes as planes of differences, which deflate well."""
    view, rgb = reference.view, _NO_PIXELS if rgb is None else rgb
    numbers = [view.id, view.item_id, *reference.codes.size, *rgb.shape[:2], view.page or 0]
    numbers += [_number_of(view.label), _number_of(view.uid), *reference.picture_size]
    planes = b"", b""
    if rgb.size:
        colours = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)
        chroma = cv2.resize(
            colours[..., 1:], [(n + 1) // 2 for n in rgb.shape[1::-1]], interpolation=cv2.INTER_AREA
        )
        planes = _differences(colours[..., :1]), _differences(chroma)
    shapes = (np.array(each or (), "<f8") for each in (numbers, view.region, view.outline))
    return joined(*shapes, reference.codes.to_bytes()[8:], *planes)


def _number_of(name: str | None) -> int:
    """A device only compares names. This one stays the same when the collection is packed again."""
    return 0 if name is None else 1 + int.from_bytes(hashlib.sha256(name.encode()).digest()[:6])


def _differences(planes: np.ndarray) -> bytes:
    return np.diff(planes.transpose(2, 0, 1).ravel(), prepend=np.uint8(0)).tobytes()


@dataclass(frozen=True, eq=False)
class ViewDetail:
    reference: Reference
    luma: Annotated[U8, 2]  # of the thumbnail; empty if there is none
    chroma: Annotated[U8, 3]  # Cr and Cb, at half the size

    @classmethod
    def read(cls, data: U8) -> "ViewDetail":
        sections = Sections(data)
        numbers = sections.take().view(np.float64).astype(np.int64)
        region, outline = sections.take().view(np.float64), sections.take().view(np.float64)
        view, item, width, height, rows, columns, page, label, uid, full_width, full_height = numbers
        require(
            min(width, height, full_width, full_height) > 0
            and len(region) in (0, 4)
            and len(outline) in (0, 8)
        )
        stored = StoredView(
            view,
            item,
            (width, height),
            label=_name(label),  # type: ignore[arg-type]
            uid=_name(uid),  # type: ignore[arg-type]
            page=_name(page),
            region=(region[0], region[1], region[2], region[3]) if len(region) else None,
            picture_size=(full_width, full_height),
            outline=_corners(outline) if len(outline) else None,  # type: ignore[arg-type]
        )
        codes = LocalCodes.from_columns((width, height), sections.take().copy())
        luma = _summed(sections.take()).reshape(rows, columns)
        chroma = _summed(sections.take()).reshape(2, (rows + 1) // 2, (columns + 1) // 2)
        return cls(Reference(stored, codes), luma, chroma)

    @property
    def appearance(self) -> Appearance | None:
        if not self.luma.size:
            return None
        return Appearance.of(self.luma, _in_colour(self.luma, self.chroma), self.reference.codes.size)


def _name(number: int) -> int | None:
    return number if number else None


def _corners(numbers: F64) -> list[tuple[float, float]]:
    return [(numbers[at], numbers[at + 1]) for at in range(0, len(numbers), 2)]


@kernel
def _summed(differences: U8) -> U8:
    values, value = np.empty_like(differences), 0
    for at in range(len(values)):
        value += differences[at]
        values[at] = value & 255
    return values


@kernel
def _in_colour(luma: U8, chroma: U8) -> U8:
    rgb = np.empty((luma.shape[0], luma.shape[1], 3), np.uint8)
    for y in range(luma.shape[0]):
        for x in range(luma.shape[1]):
            red, blue = chroma[0, y >> 1, x >> 1] - 128.0, chroma[1, y >> 1, x >> 1] - 128.0
            for channel, shift in enumerate((1.403 * red, -0.714 * red - 0.344 * blue, 1.773 * blue)):
                rgb[y, x, channel] = np.int32(min(max(luma[y, x] + shift + 0.5, 0), 255))
    return rgb
