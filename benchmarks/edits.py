"""A pile of photos with edited copies of most, as a picture desk collects them."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

Rng = np.random.Generator
Edit = Callable[[Image.Image, Rng], Image.Image]

# Few, so that unrelated photos share them.
_CAPTIONS = ("Picture of the week", "WHEN MONDAY COMES", "Harbour News, page 12", "Not for publication")
_EDITS_EACH = 3


def resized(picture: Image.Image, rng: Rng) -> Image.Image:
    return ImageOps.scale(picture, rng.uniform(0.35, 0.8), Image.Resampling.LANCZOS)


def cropped(picture: Image.Image, rng: Rng) -> Image.Image:
    """Keep 30% to 90% of the area."""
    size = rng.uniform(0.55, 0.95, 2) * picture.size
    corner = rng.random(2) * (picture.size - size)
    return picture.crop((*corner.round(), *(corner + size).round()))


def turned(picture: Image.Image, rng: Rng) -> Image.Image:
    return picture.rotate(90 * int(rng.integers(1, 4)), expand=True)


def tilted(picture: Image.Image, rng: Rng) -> Image.Image:
    angle, fill = rng.uniform(3, 20) * rng.choice([-1, 1]), str(rng.choice(["black", "white"]))
    return picture.rotate(angle, Image.Resampling.BICUBIC, expand=rng.random() < 0.5, fillcolor=fill)


def recoloured(picture: Image.Image, rng: Rng) -> Image.Image:
    """Turn the hue, tone it sepia, or change brightness, contrast and saturation."""
    if (way := rng.integers(3)) == 0:
        (hue, *rest), turn = picture.convert("HSV").split(), int(rng.integers(20, 236))
        return Image.merge("HSV", (hue.point(lambda value: (value + turn) % 256), *rest)).convert("RGB")
    if way == 1:
        return ImageOps.colorize(picture.convert("L"), "#201000", "#fff0d0", "#a07040")
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        picture = enhancer(picture).enhance(rng.uniform(0.65, 1.4))
    return picture


def captioned(picture: Image.Image, rng: Rng) -> Image.Image:
    """Write on a bar across the picture, on a bar added to it, or on the picture itself."""
    (width, height), way, text = picture.size, rng.integers(3), str(rng.choice(_CAPTIONS))
    bar, at_top = round(height * rng.uniform(0.1, 0.2)), rng.random() < 0.4
    border = (0, bar * at_top, 0, bar * (not at_top)) if way == 1 else 0
    picture = ImageOps.expand(picture, border, "white")
    top, pen = 0 if at_top else picture.height - bar, ImageDraw.Draw(picture)
    if way == 0:
        pen.rectangle((0, top, width, top + bar), "black")
    font = ImageFont.load_default(min(0.6 * bar, width / 13))
    ink, edge = "black" if way == 1 else "white", {"stroke_width": 2 * int(way == 2), "stroke_fill": "black"}
    pen.text((width / 2, top + bar / 2), text, ink, font, "mm", **edge)
    return picture


def watermarked(picture: Image.Image, rng: Rng) -> Image.Image:
    """Lay one agency's name over the middle, or all over."""
    picture, font = picture.copy(), ImageFont.load_default(picture.width / 10)
    mask = Image.new("L", picture.size)
    for y in (0.5,) if rng.random() < 0.5 else (0.15, 0.38, 0.62, 0.85):
        ImageDraw.Draw(mask).text((mask.width / 2, mask.height * y), "HARBOUR STOCK", 128, font, "mm")
    picture.paste("white", mask=mask)
    return picture


SINGLE: dict[str, Edit] = {
    "cropped": cropped,
    "mirrored": lambda picture, _: ImageOps.mirror(picture),
    "turned": turned,
    "tilted": tilted,
    "grey": lambda picture, _: picture.convert("L").convert("RGB"),
    "recoloured": recoloured,
    "captioned": captioned,
    "watermarked": watermarked,
    "resized": resized,
}


def _several(picture: Image.Image, rng: Rng) -> Image.Image:
    for number in sorted(rng.choice(len(SINGLE), 3, replace=False)):
        picture = list(SINGLE.values())[number](picture, rng)
    return picture


EDITS: dict[str, Edit] = {"saved again": lambda picture, _: picture, **SINGLE, "three edits": _several}
KINDS = ("identical", *EDITS)


def write_pile(photos: Sequence[Path], folder: Path, seed: int) -> None:
    """Write the photos, three copies of four in five, and `truth.csv`. Names are in a random order."""
    rng, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True)
    names = (f"{number:05}.jpg" for number in rng.permutation(len(photos) * (1 + _EDITS_EACH)))
    for number, path in enumerate(photos):
        picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        for kind in ("original", *rng.choice(KINDS, _EDITS_EACH * bool(number % 5), replace=False)):
            rows.append((name := next(names), path.name, kind))
            if kind in EDITS:
                quality = rng.integers(25, 70) if kind == "saved again" else rng.integers(60, 93)
                EDITS[kind](picture, rng).save(folder / name, quality=int(quality))
            else:
                (folder / name).write_bytes(path.read_bytes())
    with (folder / "truth.csv").open("w", newline="") as file:
        csv.writer(file).writerows(sorted(rows))


def read_truth(folder: Path) -> list[list[str]]:
    """Return each file's name, the name of its original and its kind of edit, in the order of the names."""
    with (folder / "truth.csv").open(newline="") as file:
        return list(csv.reader(file))
