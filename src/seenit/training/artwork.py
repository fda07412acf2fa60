"""The pieces of made-up designs: type, pictures, emblems, codes and ornaments.

Each painter fills a patch of a canvas. `style` draws what relatives share, and `content` what they do not.
"""

import colorsys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from seenit.jit.arrays import U8

Colour = tuple[int, int, int]

_LETTERS = np.array(list("eeeeetttaaaoooiiinnnssshhrrrddllcumwfgypbvkjxqz"))
_TYPEFACES = ("sans", "italic", "uni")


@dataclass(frozen=True)
class Brush:
    style: Generator
    content: Generator
    ink: Colour
    photos: Sequence[U8]


Painter = Callable[[U8, Brush], None]


def colour_of(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return red, green, blue


def any_colour(rng: Generator) -> Colour:
    return colour_of(rng.random(), rng.uniform(0.2, 1), rng.uniform(0.25, 1))


def crop_of(photo: U8, size: tuple[int, int], rng: Generator, least: float = 0.5) -> U8:
    """Return a random part of a photo, at least `least` of the largest that has the shape of `size`."""
    zoom = min(photo.shape[1] / size[0], photo.shape[0] / size[1]) * rng.uniform(least, 1)
    width, height = max(1, int(size[0] * zoom)), max(1, int(size[1] * zoom))
    left, top = rng.integers(photo.shape[1] - width + 1), rng.integers(photo.shape[0] - height + 1)
    return np.asarray(cv2.resize(photo[top : top + height, left : left + width], size), np.uint8)


def _word(rng: Generator, longest: int = 9) -> str:
    return "".join(rng.choice(_LETTERS, rng.integers(2, longest + 1)))


def _write(patch: U8, lines: Sequence[str], size: int, leading: float, brush: Brush) -> None:
    face, weight = cv2.FontFace(brush.style.choice(_TYPEFACES)), int(brush.style.integers(300, 850))
    for number, line in enumerate(lines):
        cv2.putText(patch, line, (1, round(size * (0.85 + leading * number))), brush.ink, face, size, weight)


def title(patch: U8, brush: Brush) -> None:
    height, width = patch.shape[:2]
    count = int(brush.style.integers(1, 3))
    size = max(8, int(min(height / count / 1.1, width / 3.5)))
    case = str.upper if brush.style.random() < 0.5 else str.title
    letters = max(3, int(1.6 * width / size))
    lines = [case(f"{_word(brush.content)} {_word(brush.content)}"[:letters]) for _ in range(count)]
    _write(patch, lines, size, 1.1, brush)


def number(patch: U8, brush: Brush) -> None:
    digits = "".join(map(str, brush.content.integers(10, size=brush.style.integers(1, 5))))
    _write(patch, [digits], max(8, int(min(patch.shape[0], 1.5 * patch.shape[1] / len(digits)))), 1, brush)


def prose(patch: U8, brush: Brush) -> None:
    """Lines of words from a small lexicon, so that unrelated texts share words, as real ones do."""
    height, width = patch.shape[:2]
    size, leading = int(brush.style.integers(10, 24)), brush.style.uniform(1.15, 1.9)
    lexicon = [_word(brush.style) for _ in range(brush.style.choice([25, 60, 300]))]
    shortest = brush.style.choice([0.3, 0.95])
    lines = [
        " ".join(brush.content.choice(lexicon, width // size))[
            : int(1.9 * width / size * brush.content.uniform(shortest, 1))
        ]
        for _ in range(max(1, int(height / size / leading)))
    ]
    _write(patch, lines, size, leading, brush)


def picture(patch: U8, brush: Brush) -> None:
    photo = brush.photos[int(brush.content.integers(len(brush.photos)))]
    patch[:] = crop_of(photo, (patch.shape[1], patch.shape[0]), brush.content)


def emblem(patch: U8, brush: Brush) -> None:
    """A few flat shapes in the ink, the ground's colour and perhaps a third."""
    rng, size = brush.content, np.array(patch.shape[1::-1])
    ground = tuple(patch[0, 0].tolist())
    third = any_colour(rng) if brush.style.random() < 0.5 and len(set(brush.ink)) > 1 else brush.ink
    for shape, reach in enumerate(np.geomspace(0.45, 0.08, brush.style.integers(4, 16))):
        colour, centre = (brush.ink, ground, third)[shape % 3], size * rng.uniform(reach, 1 - reach, 2)
        if rng.random() < 0.4:
            axes = (size.min() * reach * rng.uniform(0.5, 1, 2)).astype(int).tolist()
            width = int(rng.choice([-1, -1, max(2, size.min() // 25)]))
            cv2.ellipse(
                patch,
                centre.astype(int).tolist(),
                axes,
                rng.uniform(0, 180),
                0,
                360,
                colour,
                width,
                cv2.LINE_AA,
            )
        else:
            corners = centre + size * rng.uniform(-reach, reach, (rng.integers(3, 7), 2))
            cv2.fillPoly(patch, [corners.astype(np.int32)], colour, cv2.LINE_AA)


def barcode(patch: U8, brush: Brush) -> None:
    bars = brush.content.integers(2, size=(1, 70, 1)).repeat(3, 2).astype(np.uint8) * 255
    patch[:] = cv2.resize(bars, patch.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def matrix_code(patch: U8, brush: Brush) -> None:
    """Like a QR code: three finder marks, some modules that relatives share, and the rest random."""
    count, side = int(brush.style.choice([21, 25, 29, 37])), min(patch.shape[:2])
    shared = brush.style.random((count, count)) < brush.style.uniform(0, 0.6)
    modules = np.where(shared, *(rng.integers(2, size=shared.shape) for rng in (brush.style, brush.content)))
    rings = np.abs(np.indices((8, 8)) - 3).max(0)
    for corner in (modules, modules[::-1], modules[:, ::-1]):
        corner[:8, :8] = (rings == 2) | (rings == 4)
    framed = np.pad(modules, 2, constant_values=1).astype(np.uint8) * 255
    patch[:side, :side] = cv2.resize(framed, (side, side), interpolation=cv2.INTER_NEAREST)[..., None]


def ornament(patch: U8, brush: Brush) -> None:
    """Interlaced curves, as on banknotes and certificates."""
    turns, lobes = np.linspace(0, 10 * np.pi, 900), brush.content.integers(7, 40) / 5
    depth = brush.content.uniform(0.1, 0.25)
    curve = (0.5 - depth + depth * np.sin(lobes * turns)) * np.array([np.cos(turns), np.sin(turns)])
    points = (curve.T + 0.5) * patch.shape[1::-1]
    cv2.polylines(patch, [points.astype(np.int32)], False, brush.ink, 1, cv2.LINE_AA)


def panel(patch: U8, brush: Brush) -> None:
    patch[:] = brush.ink
    light = sum(brush.ink) < 400
    title(patch, Brush(brush.style, brush.content, (255, 255, 255) if light else (0, 0, 0), brush.photos))


def rules(patch: U8, brush: Brush) -> None:
    """The lines of a table."""
    for axis in (patch, patch.swapaxes(0, 1)):
        axis[np.linspace(0, len(axis) - 1, brush.style.integers(2, 8)).astype(int)] = brush.ink


def watermark(patch: U8, brush: Brush) -> None:
    size, text = int(patch.shape[1] * brush.style.uniform(0.04, 0.11)), _word(brush.style, 12).upper()
    marked, leading = patch.copy(), brush.style.uniform(1.5, 4)
    lines = [" " * (line % 3) + f"{text}  " * 12 for line in range(int(len(patch) / size / leading) + 1)]
    _write(marked, lines, size, leading, brush)
    opacity = min(brush.style.uniform(0.4, 1.3), 1)
    patch[:] = cv2.addWeighted(marked, opacity, patch, 1 - opacity, 0)
