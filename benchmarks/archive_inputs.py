"""Made-up books, scans and phone photos of them, for `archives.py`."""

import io
import re
import textwrap
import zlib
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from pydoc_data.topics import topics

import cv2
import numpy as np
from PIL import Image, ImageOps

from seenit.media.photos import read_photo

PAGE = (595, 842)  # A4, in points
_FONTS = (("Times-Roman", 10, 104), ("Helvetica", 10, 94), ("Times-Roman", 12, 86))  # size, letters a line
PARTS = ("page", "third", "paragraph")


@cache
def _words() -> np.ndarray:
    """English words, as often as they occur in Python's manual."""
    return np.array(re.findall(r"\b[A-Za-z]{1,14}\b[,.]?", " ".join(topics.values())))


@lru_cache(1)
def page_content(number: int) -> bytes:
    """Return a page of text. All have one running head and the same margins, in three settings of type."""
    rng = np.random.default_rng(number)
    font, lines = number % len(_FONTS), []
    _, size, letters = _FONTS[font]
    count = int(690 / (1.25 * size))
    while len(lines) < count:
        text = " ".join(rng.choice(_words(), rng.integers(40, 160)))
        lines += [*textwrap.wrap(text, letters, initial_indent="    "), ""]
    head = "BT /F0 14 Tf 72 790 Td (Proceedings of the Harbour Society) Tj ET 72 782 451 0.6 re f"
    body = " ".join(f"({line}) '" for line in lines[:count])
    foot = f"BT /F0 10 Tf 290 45 Td ({number + 1}) Tj ET"
    return f"{head} BT /F{font} {size} Tf {1.25 * size} TL 72 770 Td {body} ET {foot}".encode()


def book(numbers: Iterable[int]) -> bytes:
    """Return a PDF of these pages."""
    fonts = "".join(f"/F{n} <</Type/Font/Subtype/Type1/BaseFont/{f[0]}>>" for n, f in enumerate(_FONTS))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", f"<</Font<<{fonts}>>>>".encode()]
    for number in numbers:
        stream = zlib.compress(page_content(number))
        objects.append(b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(stream), stream))
        objects.append(b"<</Type/Page/Parent 2 0 R/Resources 3 0 R/Contents %d 0 R>>" % len(objects))
    kids = [b"%d 0 R" % at for at in range(5, len(objects) + 1, 2)]
    objects[1] = b"<</Type/Pages/MediaBox[0 0 %d %d]/Count %d/Kids[%s]>>" % (
        *PAGE,
        len(kids),
        b" ".join(kids),
    )
    file, table = io.BytesIO(), b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    file.write(b"%PDF-1.4\n")
    for at, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % file.tell()
        file.write(b"%d 0 obj\n%s\nendobj\n" % (at, content))
    end = b"trailer<</Root 1 0 R/Size %d>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, file.tell())
    return file.getvalue() + table + end


def phone_photo(number: int, part: str, desks: Sequence[Path], size: int = 1600) -> bytes:
    """Return a JPEG of a page, a third or a paragraph: askew, curled, unevenly lit, soft and noisy."""
    rng = np.random.default_rng([number, PARTS.index(part)])
    page = read_photo(book([number]), 2048).grey
    height, width = page.shape
    extent = np.array({"page": (1, 1), "third": (1, 1 / 3), "paragraph": (0.6, 0.15)}[part]) * (width, height)
    margin = np.array((0.1, 0.1) if part == "paragraph" else (0, 0)) * (width, height)
    corner = margin + rng.random(2) * ((width, height) - extent - 2 * margin)
    frame = np.array({"page": (0.75, 1), "third": (1, 0.75), "paragraph": (1, 0.75)}[part]) * size
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    turn, zoom = rng.uniform(-0.2, 0.2), rng.uniform(0.72, 0.95) * (frame / extent).min()
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    quad = (square + rng.uniform(-0.05, 0.05, (4, 2))) * extent * zoom @ rotation + frame / 2
    left, top, right, bottom = np.rint([*corner, *(corner + extent)]).astype(int)
    shown = cv2.GaussianBlur(page[top:bottom, left:right], (0, 0), 0.4 / min(zoom, 1))  # and none of the rest
    from_frame = cv2.getPerspectiveTransform(np.float32(quad), np.float32((square + 0.5) * extent))
    grid = np.stack(np.meshgrid(*((np.arange(40) + 0.5) / 40 * side for side in frame)), -1)
    places = cv2.perspectiveTransform(grid.astype(np.float32), from_frame)
    places[..., 1] += rng.uniform(-0.004, 0.004) * height * np.sin(np.pi * places[..., 0] / width)
    shape = int(frame[0]), int(frame[1])
    places = cv2.resize(places, shape)
    ink, cover = (
        cv2.remap(each, places, None, cv2.INTER_LINEAR) for each in (shown, np.full_like(shown, 255))
    )
    desk = cv2.resize(read_photo(desks[rng.integers(len(desks))]).rgb, shape)
    paper = cv2.transform(ink[..., None], np.c_[rng.uniform(0.68, 0.8, 3), np.full(3, 35)])
    scene = np.where(cover[..., None] > 250, paper, desk)
    light = cv2.resize(
        rng.uniform(0.65, 1.05, (3, 3)).astype(np.float32), shape, interpolation=cv2.INTER_CUBIC
    )
    scene = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.6, 1.6) * size / 1600) * light[..., None]
    scene += 4 * rng.standard_normal((*shape[::-1], 1), np.float32)
    return jpeg(Image.fromarray(scene.clip(0, 255).astype(np.uint8)), 80)


def mosaic(photos: Sequence[Path], columns: int, side: int) -> Image.Image:
    """Return a large picture that has detail everywhere, as a map or a crowded painting has."""
    picture = Image.new("RGB", (columns * side, len(photos) // columns * side))
    for number, path in enumerate(photos):
        tile = ImageOps.fit(Image.open(path).convert("RGB"), (side, side), Image.Resampling.BILINEAR)
        picture.paste(tile, (number % columns * side, number // columns * side))
    return picture


def turned_detail(picture: Image.Image, side: int, rng: np.random.Generator) -> tuple[bytes, np.ndarray]:
    """Return a JPEG of a square at any place and angle, and its centre."""
    reach = int(0.71 * side) + 1
    centre = rng.integers(reach, np.array(picture.size) - reach)
    around = picture.crop((*(centre - reach), *(centre + reach)))
    turned = around.rotate(rng.uniform(0, 360), Image.Resampling.BILINEAR)
    return jpeg(turned.crop((reach - side // 2,) * 2 + (reach + side // 2,) * 2), 70), centre


def with_poster(scene: Image.Image, poster: Path, side: int, rng: np.random.Generator) -> bytes:
    """Return a JPEG of the scene with a poster in it, `side` pixels long and a little askew."""
    small = ImageOps.contain(Image.fromarray(read_photo(poster).rgb), (side, side)).convert("RGBA")
    small = small.rotate(rng.uniform(-15, 15), Image.Resampling.BILINEAR, expand=True)
    scene = scene.copy()
    scene.paste(small, tuple(rng.integers(0, np.subtract(scene.size, small.size)).tolist()), small)
    return jpeg(scene, 85)


def jpeg(picture: Image.Image, quality: int) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()
