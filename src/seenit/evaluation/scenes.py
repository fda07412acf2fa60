"""Made-up phone photos: pictures lying askew on a cluttered table, with their true outlines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from seenit.features.geometry import corners_of
from seenit.jit.arrays import F32, F64, U8
from seenit.media import pixels


@dataclass(frozen=True, eq=False)
class Scene:
    rgb: U8  # (h, w, 3)
    outlines: list[F64]  # each picture's (4, 2) corners, from its top left, clockwise


def cluttered_scene(
    pictures: Sequence[U8], rng: np.random.Generator, size: pixels.Size = (960, 720), table: U8 | None = None
) -> Scene:
    """Lay RGB pictures side by side among scraps of paper, on the grey texture `table` if given."""
    scene = _table(size, table, rng)
    columns = math.ceil(math.sqrt(len(pictures)))
    cell = np.divide(size, (columns, math.ceil(len(pictures) / columns)))
    outlines = []
    for number, picture in enumerate(pictures):
        centre = cell * (np.array(divmod(number, columns)[::-1]) + rng.uniform(0.44, 0.56, 2))
        outlines.append(_askew(picture.shape[1::-1], centre, min(0.9 * cell.min(), 0.8 * min(size)), rng))
        _lay(scene, picture, outlines[-1])
    return Scene(_photographed(scene, rng), outlines)


def _table(size: pixels.Size, texture: U8 | None, rng: np.random.Generator) -> F32:
    grain = rng.integers(60, 200, (size[1] // 3, size[0] // 40), np.uint8) if texture is None else texture
    tint = rng.uniform((0.75, 0.6, 0.45), (0.95, 0.75, 0.65))
    scene = ((cv2.resize(grain, size, interpolation=cv2.INTER_CUBIC)[..., None] * 0.6 + 60) * tint).astype(
        np.float32
    )
    for _ in range(12):
        scrap = _scrap(rng)
        _lay(
            scene,
            scrap,
            _askew(scrap.shape[1::-1], rng.uniform(0, size), min(size) * rng.uniform(0.2, 0.45), rng),
        )
    return scene


def _scrap(rng: np.random.Generator) -> U8:
    """Return a pale note with a coloured band and lines of nonsense."""
    paper = np.full((int(rng.integers(120, 260)), 220, 3), rng.integers(190, 250, 3), np.uint8)
    paper[: rng.integers(10, 40)] = rng.integers(40, 220, 3)
    for baseline in range(62, len(paper) - 8, 24):
        words = "".join(rng.choice(list("etaoinshrdlucmfwyp    0123456789"), 20))
        cv2.putText(paper, words, (10, baseline), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (50, 50, 70), 1, cv2.LINE_AA)
    return paper


def _askew(size: Sequence[int], centre: F64, diagonal: float, rng: np.random.Generator) -> F64:
    """Return the corners of a picture of `size` that is turned and seen at a slant."""
    corners = (corners_of((0, 0, size[0], size[1])) - np.divide(size, 2)) / math.hypot(*size)
    depth = 1 + corners @ rng.uniform(-0.35, 0.35, 2)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-35, 35), diagonal)[:, :2]
    return (corners / depth[:, None]) @ turn.T + centre


def _lay(scene: F32, picture: U8, outline: F64) -> None:
    """Paint `picture` inside `outline`, with a soft shadow."""
    left, top = np.maximum(outline.min(axis=0) - 20, 0).astype(int)
    right, bottom = (outline.max(axis=0) + 20).astype(int)
    patch = scene[top:bottom, left:right]
    size = pixels.fit(
        picture.shape[1::-1], round(np.linalg.norm(outline - np.roll(outline, 1, 0), axis=1).max())
    )
    # OpenCV counts from pixel centres.
    source, target = corners_of((0, 0, *size)) - 0.5, outline - (left, top) - 0.5
    warp = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    opaque = cv2.cvtColor(pixels.reduce(picture, size), cv2.COLOR_RGB2RGBA)
    warped = cv2.warpPerspective(opaque, warp, patch.shape[1::-1]).astype(np.float32)
    cover = warped[..., 3] / 255
    patch *= ((1 - 0.5 * cv2.GaussianBlur(cover, (0, 0), 6)) * (1 - cover))[..., None]
    patch += warped[..., :3]


def _photographed(scene: F32, rng: np.random.Generator) -> U8:
    """Add uneven light, a little blur and noise."""
    light = cv2.resize(
        rng.uniform(0.75, 1.1, (3, 4)).astype(np.float32), scene.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    blurred = cv2.GaussianBlur(scene * light[..., None], (0, 0), 0.7)
    return (blurred + 3 * rng.standard_normal(scene.shape, np.float32)).clip(0, 255).astype(np.uint8)
