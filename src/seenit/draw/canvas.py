"""A small drawing surface, and the colours that all result pictures share."""

import math
import os
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import ExifTags, Image

from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.media import pixels
from seenit.media.files import check_replaceable, writing

Colour = tuple[int, int, int]  # red, green, blue

BACKGROUND: Colour = (16, 19, 26)
CARD: Colour = (31, 36, 47)
TEXT: Colour = (238, 241, 246)
MUTED: Colour = (150, 159, 176)
DIFFERENCE: Colour = (255, 84, 84)
ACCENTS: Sequence[Colour] = (
    (52, 224, 161),
    (255, 196, 61),
    (84, 182, 255),
    (255, 122, 168),
    (186, 148, 255),
    (255, 148, 77),
    (190, 232, 84),
    (92, 228, 240),
    (255, 107, 107),
)
MARGIN = 20
_SIGNATURE = "seenit"
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp")

_FONT = cv2.FontFace("sans")  # built into OpenCV, with accents, Cyrillic and Chinese
_SUBPIXEL_BITS = 4


class Canvas:
    """An RGB picture to draw on, with smooth edges. Positions are pixels from its top left corner."""

    def __init__(self, width: int, height: int, colour: Colour = BACKGROUND) -> None:
        self.pixels: U8 = np.full((height, width, 3), colour, np.uint8)

    def paste(self, picture: U8, x: int, y: int) -> None:
        self.pixels[y : y + picture.shape[0], x : x + picture.shape[1]] = picture

    def rounded(self, x: int, y: int, width: int, height: int, radius: int, colour: Colour) -> None:
        """Fill a rectangle with round corners."""
        inner = [(x + radius, y + radius), (x + width - radius, y + radius)]
        inner += [(x + width - radius, y + height - radius), (x + radius, y + height - radius)]
        cv2.fillConvexPoly(self.pixels, np.array(inner), colour)
        self.line(np.array(inner), colour, 2 * radius, closed=True)

    def line(self, points: np.ndarray, colour: Colour, thickness: int = 1, closed: bool = False) -> None:
        """Join (N, 2) points."""
        cv2.polylines(self.pixels, [_fixed(points)], closed, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)

    def outline(self, corners: np.ndarray, colour: Colour) -> None:
        """Draw a closed line with a dark edge, which shows on any background."""
        self.line(corners, BACKGROUND, 5, closed=True)
        self.line(corners, colour, 3, closed=True)

    def dot(self, centre: np.ndarray, radius: int, colour: Colour) -> None:
        position = _fixed(centre).tolist()
        cv2.circle(self.pixels, position, radius << _SUBPIXEL_BITS, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)

    def dim_outside(self, polygons: Sequence[np.ndarray]) -> None:
        inside = np.zeros(self.pixels.shape[:2], np.uint8)
        for polygon in polygons:
            cv2.fillPoly(inside, [_fixed(polygon)], [1], shift=_SUBPIXEL_BITS)
        self.pixels[inside == 0] = self.pixels[inside == 0] * 0.6

    def text(
        self,
        text: str,
        x: int,
        baseline: int,
        size: int,
        colour: Colour = TEXT,
        bold: bool = False,
        room: int = 0,
    ) -> None:
        """Write one line, shortened to `room` pixels or else to the right margin."""
        shown = _shortened(text, size, bold, room or self.pixels.shape[1] - x - MARGIN)
        cv2.putText(self.pixels, shown, (x, baseline), colour, _FONT, size, 600 if bold else 400)

    def pill(self, text: str, x: int, y: int, colour: Colour, size: int = 15) -> int:
        """Write dark text on a rounded tag that is kept inside the canvas. Return its right edge."""
        text = _shortened(text, size, True, 260)
        width, height = _width(text, size, True) + size + 2, size + 11
        x = max(4, min(x, self.pixels.shape[1] - width - 4))
        y = max(4, min(y, self.pixels.shape[0] - height - 4))
        self.rounded(x, y, width, height, height // 2, colour)
        self.text(text, x + size // 2 + 2, y + size + 4, size, BACKGROUND, bold=True, room=width)
        return x + width


def accent(number: int) -> Colour:
    return ACCENTS[number % len(ACCENTS)]


def scaled_to(picture: U8, width: int, height: int) -> U8:
    """Enlarge or reduce a picture to fit a space."""
    scale = min(width / picture.shape[1], height / picture.shape[0])
    return pixels.reduce(
        picture, (max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale)))
    )


def sheet(pictures: Sequence[U8], columns: int | None = None) -> U8:
    """Lay pictures out in a grid."""
    columns = columns or math.ceil(math.sqrt(len(pictures) * 0.75))
    height, width = (max(picture.shape[axis] for picture in pictures) for axis in (0, 1))
    canvas = Canvas(width * min(columns, len(pictures)), height * math.ceil(len(pictures) / columns))
    for number, picture in enumerate(pictures):
        canvas.paste(picture, width * (number % columns), height * (number // columns))
    return canvas.pixels


def save(picture: U8, target: str | os.PathLike[str]) -> None:
    if not os.fspath(target).lower().endswith(PICTURE_SUFFIXES):
        raise InputError(f"The name of a picture must end in .png, .jpg or .webp, unlike {target}.")
    with writing(target) as path:
        check_replaceable(path, f"{_SIGNATURE}\0".encode())  # `--draw *.jpg` must not cost a photo
        tags = Image.Exif()
        tags[ExifTags.Base.Software] = _SIGNATURE
        Image.fromarray(picture).save(path, quality=90, compress_level=3, exif=tags)


def _fixed(points: np.ndarray) -> np.ndarray:
    """Return points as OpenCV draws them: in fixed point, from the centre of the first pixel."""
    return np.round((np.clip(points, -30_000, 30_000) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def _width(text: str, size: int, bold: bool) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), _FONT, size, 600 if bold else 400)[2] if text else 0


def _shortened(text: str, size: int, bold: bool, room: int) -> str:
    text = "".join(character if character.isprintable() else " " for character in text[:200])
    while len(text) > 4 and _width(text, size, bold) > room:
        text = text.removesuffix("...")[:-1] + "..."
    return text
