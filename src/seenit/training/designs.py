"""Made-up families of look-alikes: one brand's packs, one firm's forms, pages in one typeface."""

import colorsys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator, default_rng

from seenit.jit.arrays import U8
from seenit.training import artwork
from seenit.training.artwork import Brush, Colour, Painter, any_colour, colour_of

Place = tuple[float, ...]  # x, y, width and height, as shares of the design's
_WHOLE: Place = (0, 0, 1, 1)
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)


@dataclass(frozen=True)
class Piece:
    painter: Painter
    place: Place
    ink: Colour
    style: int  # seeds
    content: int
    varies: bool  # among relatives


@dataclass(frozen=True)
class Design:
    size: tuple[int, int]
    ground: Colour
    pieces: tuple[Piece, ...]
    hue_turn: float = 0.0  # of the whole, in turns

    def render(self, photos: Sequence[U8]) -> U8:
        canvas = np.full((self.size[1], self.size[0], 3), self.ground, np.uint8)
        for piece in self.pieces:
            x, y, width, height = (np.multiply(piece.place, self.size * 2)).astype(int)
            patch = canvas[y : y + max(height, 9), x : x + max(width, 9)].copy()
            piece.painter(
                patch, Brush(default_rng(piece.style), default_rng(piece.content), piece.ink, photos)
            )
            canvas[y : y + patch.shape[0], x : x + patch.shape[1]] = patch
        if self.hue_turn:
            hsv = cv2.cvtColor(canvas, cv2.COLOR_RGB2HSV_FULL)
            hsv[..., 0] += np.uint8(255 * self.hue_turn)
            return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL), np.uint8)
        return canvas

    def relative(self, rng: Generator, recolours: bool) -> "Design":
        """Return the design with new content in the pieces that vary, and perhaps in new inks."""
        pieces = (
            replace(piece, content=_seed(rng), ink=_ink_on(self.ground, rng) if recolours else piece.ink)
            if piece.varies
            else piece
            for piece in self.pieces
        )
        return replace(self, pieces=tuple(pieces))

    def recoloured(self, rng: Generator) -> "Design":
        """Return the design on another ground, or with other inks in the pieces that vary."""
        if rng.random() < 0.5:
            hue, saturation, value = colorsys.rgb_to_hsv(*np.divide(self.ground, 255))
            return replace(self, ground=colour_of(hue + rng.uniform(0.2, 0.8), max(saturation, 0.45), value))
        inked = (replace(piece, ink=any_colour(rng)) if piece.varies else piece for piece in self.pieces)
        return replace(self, pieces=tuple(inked))

    def reprinted(self, rng: Generator) -> "Design":
        """Return a logo on another ground. One that is black or white may come in any ink."""
        in_one_ink = all(piece.ink in (_BLACK, _WHITE) for piece in self.pieces)
        ground = (
            any_colour(rng)
            if in_one_ink
            else colour_of(rng.random(), 0.2 * rng.random(), max(self.ground) / 255)
        )
        ink = _ink_on(ground, rng)
        pieces = tuple(replace(piece, ink=ink) if in_one_ink else piece for piece in self.pieces)
        return replace(self, ground=ground, pieces=pieces)


def _seed(rng: Generator) -> int:
    return int(rng.integers(2**31))


def _piece(painter: Painter, place: Place, ink: Colour, rng: Generator, varies: bool = False) -> Piece:
    return Piece(painter, place, ink, _seed(rng), _seed(rng), varies)


def _ink_on(ground: Colour, rng: Generator) -> Colour:
    on_light = np.dot(ground, (0.3, 0.6, 0.1)) > 125
    if rng.random() < 0.35:
        return _BLACK if on_light else _WHITE
    if on_light:
        return colour_of(rng.random(), rng.uniform(0.6, 1), rng.uniform(0.25, 0.75))
    return colour_of(rng.random(), rng.uniform(0, 0.6), rng.uniform(0.85, 1))


def _size(rng: Generator, narrowest: float = 0.45) -> tuple[int, int]:
    short = int(640 * rng.uniform(narrowest, 1))
    return (short, 640) if rng.random() < 0.55 else (640, short)


def _layout(rng: Generator, count: int) -> list[Place]:
    """Split the design in two again and again, mostly into rows."""
    places: list[Place] = [(0.04, 0.04, 0.92, 0.92)]
    while len(places) < count:
        areas = np.array([width * height for _, _, width, height in places]) ** 2
        x, y, width, height = places.pop(rng.choice(len(places), p=areas / areas.sum()))
        cut = rng.uniform(0.25, 0.75)
        if height > 0.4 * width:
            places += [(x, y, width, cut * height), (x, y + cut * height, width, (1 - cut) * height)]
        else:
            places += [(x, y, cut * width, height), (x + cut * width, y, (1 - cut) * width, height)]
    return [(x + 0.01, y + 0.01, width - 0.02, height - 0.02) for x, y, width, height in places]


_ON_PACKS = (
    *[artwork.title] * 4, *[artwork.picture] * 3, *[artwork.emblem] * 2, *[artwork.panel] * 2,
    artwork.prose, artwork.prose, artwork.number, artwork.barcode, artwork.ornament,
)  # fmt: skip


def pack(rng: Generator) -> Design:
    """A carton, a card, a cover or a banknote."""
    ground = any_colour(rng) if rng.random() < 0.5 else colour_of(rng.random(), 0.25 * rng.random(), 0.97)
    places = _layout(rng, int(rng.integers(4, 12)))
    varying = rng.permutation(len(places))[: rng.choice([1, 1, 2, 2, 3, 5])]
    pieces = [_piece(artwork.picture, _WHOLE, ground, rng)] if rng.random() < 0.25 else []
    for number, place in enumerate(places):
        painter = _ON_PACKS[rng.integers(len(_ON_PACKS))]
        pieces.append(_piece(painter, place, _ink_on(ground, rng), rng, number in varying))
    return Design(_size(rng, 0.35), ground, tuple(pieces))


def form(rng: Generator) -> Design:
    """An invoice, a ticket or a slide: a fixed head and foot round lines that vary."""
    ground = _WHITE if rng.random() < 0.8 else any_colour(rng)
    head, ink = rng.uniform(0.1, 0.3), _ink_on(ground, rng)
    body = (0.07, head + 0.08, rng.uniform(0.35, 0.86), 0.06 + (0.7 - head) * rng.random() ** 1.5)
    mark = (artwork.emblem, artwork.picture, artwork.matrix_code)[rng.integers(3)]
    pieces = [
        _piece(mark, (0.06, 0.04, 0.2, head), _ink_on(ground, rng), rng),
        _piece(artwork.title, (0.3, 0.05, 0.64, 0.7 * head), ink, rng, rng.random() < 0.3),
        _piece(artwork.rules, body, ink, rng),
        _piece(artwork.prose, (0.07, 0.86, 0.86, 0.1), ink, rng),
    ]
    kept = [piece for piece in pieces if rng.random() < 0.75]
    return Design(_size(rng, 0.65), ground, (*kept, _piece(artwork.prose, body, ink, rng, True)))


def page(rng: Generator) -> Design:
    return Design(
        _size(rng, 0.5), _WHITE, (_piece(artwork.prose, (0.06, 0.06, 0.88, 0.88), _BLACK, rng, True),)
    )


def code(rng: Generator) -> Design:
    return Design((560, 560), _WHITE, (_piece(artwork.matrix_code, _WHOLE, _BLACK, rng, True),))


def photo(rng: Generator) -> Design:
    return Design(_size(rng, 0.6), _BLACK, (_piece(artwork.picture, _WHOLE, _BLACK, rng, True),))


def marked_photo(rng: Generator) -> Design:
    """A photo under a watermark, a banner or a channel's logo."""
    height = rng.uniform(0.08, 0.25)
    marks = (
        _piece(artwork.watermark, _WHOLE, _WHITE, rng),
        _piece(artwork.panel, (0, rng.choice([0, 1 - height]), 1, height), any_colour(rng), rng),
        _piece(artwork.emblem, (*rng.choice([0.03, 0.75], 2), 0.2, 0.2), any_colour(rng), rng),
        _piece(artwork.matrix_code, (*rng.choice([0.03, 0.62], 2), 0.35, 0.35), _BLACK, rng),
    )
    design = photo(rng)
    chosen = rng.choice(len(marks), rng.integers(1, 3), replace=False, p=(0.35, 0.35, 0.2, 0.1))
    return replace(design, pieces=(*design.pieces, *(marks[number] for number in chosen)))


def logo(rng: Generator) -> Design:
    ground = _WHITE if rng.random() < 0.75 else _BLACK
    ink = _ink_on(ground, rng) if rng.random() < 0.5 else _BLACK if ground == _WHITE else _WHITE
    if rng.random() < 0.35:
        return Design((640, 260), ground, (_piece(artwork.title, (0.05, 0.15, 0.92, 0.7), ink, rng, True),))
    mark = _piece(artwork.emblem, (0.15, 0.05, 0.7, 0.55), ink, rng, rng.random() < 0.8)
    return Design((560, 560), ground, (mark, _piece(artwork.title, (0.06, 0.64, 0.9, 0.3), ink, rng, True)))


Genre = Callable[[Generator], Design]
GENRES: dict[Genre, float] = {
    pack: 0.39, form: 0.17, page: 0.05, code: 0.03, photo: 0.16, marked_photo: 0.1, logo: 0.1,
}  # fmt: skip


def family(genre: Genre, rng: Generator) -> tuple[list[Design], bool]:
    """Return two to five designs that differ in content, colour or both, and whether in colour alone."""
    first, count, way = genre(rng), int(rng.integers(1, 5)), rng.random()
    if genre in (pack, photo) and way < 0.12:
        turns = rng.uniform(-0.1, 0.1, 2) + np.array([1 / 3, 2 / 3])
        return [first, *(replace(first, hue_turn=turn) for turn in turns[:count])], True
    if genre is pack and way < 0.24:
        return [first, *(first.recoloured(rng) for _ in range(min(count, 2)))], True
    return [first, *(first.relative(rng, genre is pack and way < 0.6) for _ in range(count))], False
