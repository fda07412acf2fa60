"""Made-up photographs of a design: askew, bent, partly covered, in other light and through a poor lens."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from seenit.features.warps import rotation
from seenit.jit.arrays import F32, F64, I64, U8
from seenit.training import artwork
from seenit.training.artwork import Brush, any_colour, colour_of, crop_of

_STEP = 4  # pixels between the points at which the geometry is worked out


@dataclass(frozen=True, eq=False)
class Photograph:
    rgb: U8
    places: (
        F32  # (rows, columns, 2) over the whole picture: the design's pixel there, or NaN if it is not seen
    )

    def places_at(self, xy: np.ndarray) -> F32:
        """Return the design's pixels at (N, 2) points of the picture."""
        shape = np.array(self.places.shape[1::-1])
        x, y = np.clip(np.nan_to_num(xy) / self.rgb.shape[1::-1] * shape, 0, shape - 1).astype(np.intp).T
        return self.places[y, x]

    @property
    def seen(self) -> I64:
        """(N, 2) pixels of the design, spread evenly over what the picture shows of it."""
        return self.places[np.isfinite(self.places[..., 0])].astype(np.int64)


@dataclass(frozen=True, eq=False)
class Thing:
    design: U8
    side: U8 | None = None  # a box shows this beside its front
    deep: bool = False  # it is a scene, whose parts have parallax


def photograph(
    thing: Thing, photos: Sequence[U8], rng: Generator, desk: U8 | None = None, whole: bool = False
) -> Photograph:
    """A `desk` stays in view from one photograph to the next. The thing may be cut off, unless `whole`."""
    size = (640, 480) if desk is not None or rng.random() < 0.6 else (480, 640)
    if thing.deep and (whole or rng.random() < 0.8):
        fill = rng.uniform(1.1, 1.7)
    elif whole or desk is not None:
        fill = rng.uniform(0.45, 0.8)
    else:
        fill = np.exp(
            rng.uniform(0.1, 1.2) if rng.random() < 0.15 else rng.uniform(np.log(0.35), np.log(1.1))
        )
    scene = _backdrop(size, photos, rng) if desk is None else crop_of(desk, size, rng, 0.85)
    places = _lay(thing, scene, fill, 1.0, rng)
    bare = scene[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP].copy()
    rows, columns = np.nonzero(np.isfinite(places[..., 0]))
    for obstacle, chance in _OBSTACLES[thing.deep]:
        if rng.random() < chance and len(rows):
            points = _STEP * np.column_stack([columns, rows])
            obstacle(
                scene,
                points[rng.integers(len(rows))],
                points.mean(0),
                _STEP * np.sqrt(len(rows)),
                photos,
                rng,
            )
    places[(scene[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP] != bare).any(2)] = np.nan
    return Photograph(_developed(scene, thing.deep, rng), places)


def pack_shot(thing: Thing, rng: Generator) -> Photograph:
    """The thing on white, as a shop shows it."""
    scene = np.full((640, 640, 3), 255, np.uint8)
    places = _lay(thing, scene, rng.uniform(0.75, 0.95), 0.3, rng)
    return Photograph(_saved(_other_inks(_reduced(scene, rng.uniform(0.3, 1)), rng), rng), places)


def pasted(design: U8, photos: Sequence[U8], rng: Generator) -> Photograph:
    """The design, upright and sharp, in the middle of another picture."""
    scene = _backdrop((640, 480), photos, rng)
    places = _lay(Thing(design), scene, rng.uniform(0.4, 0.8), 0.0, rng)
    return Photograph(_saved(scene, rng), places)


def digital_copy(design: U8, rng: Generator, whole: bool) -> Photograph:
    """The design as a file: perhaps cropped or reduced, and saved again."""
    size = np.array(design.shape[1::-1])
    width, height = size if whole or rng.random() < 0.4 else (rng.uniform(0.25, 1, 2) * size).astype(int)
    left, top = (rng.random(2) * (size - (width, height))).astype(int)
    copy = _reduced(design[top : top + height, left : left + width], min(rng.uniform(0.35, 1.6), 1))
    y, x = np.mgrid[top + _STEP // 2 : top + height : _STEP, left + _STEP // 2 : left + width : _STEP]
    return Photograph(_saved(copy, rng), np.dstack([x, y]).astype(np.float32))


def _lay(thing: Thing, scene: U8, fill: float, daring: float, rng: Generator) -> F32:
    """Paint the thing across `fill` of the scene's longer side, and return its `places`."""
    size, design = scene.shape[1::-1], np.array(thing.design.shape[1::-1])
    places = _places(thing, size, fill, daring, rng)
    faces = [(thing.design, places)]
    if thing.side is not None:
        beyond = places[..., 0] - design[0] if rng.random() < 0.5 else -places[..., 0]
        faces.append(
            (
                thing.side,
                np.dstack([beyond * rng.uniform(1.2, 5), places[..., 1] + beyond * rng.normal(0, 0.5)]),
            )
        )
    shrinking = design.max() / (fill * max(size))
    for face, where in reversed(faces):
        softened = cv2.GaussianBlur(face, (0, 0), 0.45 * shrinking) if shrinking > 1.2 else face
        dense = cv2.resize(where.astype(np.float32), size)
        cv2.remap(softened, dense, None, cv2.INTER_LINEAR, scene, cv2.BORDER_TRANSPARENT)
    places[((places < 0) | (places >= design)).any(2)] = np.nan
    return places


def _places(thing: Thing, size: tuple[int, int], fill: float, daring: float, rng: Generator) -> F32:
    """Return the design's pixel at every `_STEP`th of the picture's. `daring` scales how far it is askew."""
    design = thing.design.shape[1::-1]
    y, x = np.mgrid[: size[1] // _STEP, : size[0] // _STEP] * _STEP + _STEP / 2
    centre = np.multiply(size, 0.5 + daring * rng.uniform(-1, 1, 2) * min(0.06 + 0.3 * abs(1 - fill), 0.6))
    points = (np.dstack([x, y]) - centre) / (fill * max(size))
    turn = rng.normal(0, 0.15 * daring**2) if rng.random() > 0.2 * daring**4 else rng.uniform(0, 2 * np.pi)
    tilt = rng.uniform(0, np.pi)
    stretch = rotation(tilt) @ np.diag([1, 1 + daring * abs(rng.normal(0, 0.3))]) @ rotation(-tilt)
    points = points @ (rotation(turn) @ stretch).T
    points /= np.maximum(1 + points @ rng.normal(0, 0.22 * daring, 2), 0.05)[..., None]
    if not thing.deep and thing.side is None and rng.random() < 0.25:  # round a bottle
        radius = design[0] / max(design) * rng.uniform(0.3, 0.9)
        sines = points[..., 0] / radius
        points[..., 0] = np.where(
            np.abs(sines) < 1, radius * np.arcsin(sines.clip(-1, 1)), 9 * np.sign(sines)
        )
        points[..., 1] += rng.normal(0, 0.12) * radius * np.minimum(sines**2, 1)
    if thing.deep or rng.random() < 0.3:  # depth, or creases
        depths = cv2.resize(
            rng.normal(0, 1, rng.integers(3, 9, 2)), x.shape[::-1], interpolation=cv2.INTER_CUBIC
        )
        steps = np.tanh(4 * depths if thing.deep else depths)[..., None]
        points += steps * rng.normal(0, 0.014 if thing.deep else 0.005, 2)
    return (points * max(design) + np.divide(design, 2)).astype(np.float32)


def _backdrop(size: tuple[int, int], photos: Sequence[U8], rng: Generator) -> U8:
    if rng.random() < 0.3:
        return np.full((size[1], size[0], 3), any_colour(rng), np.uint8)
    return crop_of(photos[int(rng.integers(len(photos)))], size, rng)


def _hand(scene: U8, at: F64, centre: F64, side: float, photos: Sequence[U8], rng: Generator) -> None:
    skin = np.array(colour_of(rng.uniform(0.02, 0.09), rng.uniform(0.25, 0.6), rng.uniform(0.35, 0.95)))
    outwards = np.arctan2(*(at - centre)[::-1]) + rng.normal(0, 0.4)
    along, width = rotation(outwards).T, side * rng.uniform(0.08, 0.22)
    for finger in range(rng.choice([1, 1, 2, 3, 4])):
        tip = at + along[1] * finger * width + along[0] * rng.normal(0, 0.3 * width)
        ends = tip.astype(int).tolist(), (tip + along[0] * side).astype(int).tolist()
        for share in (1, 0.9, 0.75, 0.55, 0.3):
            cv2.line(
                scene, *ends, (skin * (1 - 0.3 * share**3)).tolist(), max(1, int(width * share)), cv2.LINE_AA
            )


def _patch(scene: U8, at: np.ndarray, size: np.ndarray) -> U8:
    left, top = np.maximum(at - size / 2, 0).astype(int)
    return scene[top : top + max(int(size[1]), 9), left : left + max(int(size[0]), 9)]


def _sticker(scene: U8, at: F64, centre: F64, side: float, photos: Sequence[U8], rng: Generator) -> None:
    patch = _patch(scene, at, side * rng.uniform(0.1, 0.3, 2))
    label = patch.copy()
    artwork.panel(label, Brush(rng, rng, colour_of(rng.random(), rng.random(), 1), photos))
    patch[:] = label


def _handwriting(scene: U8, at: F64, centre: F64, side: float, photos: Sequence[U8], rng: Generator) -> None:
    ink = colour_of(rng.choice([0, 0.65]), 0.9, rng.uniform(0, 0.8))
    for line in range(rng.integers(1, 4)):
        steps = cv2.GaussianBlur(rng.normal(0, 0.04, (rng.integers(30, 120), 2)), (1, 5), 0)
        stroke = steps + np.outer(np.arange(len(steps)), (0.006, 0)) + (-0.2, 0.1 * line)
        cv2.polylines(scene, [(at + side * stroke).astype(np.int32)], False, ink, 2, cv2.LINE_AA)


def _other_thing(scene: U8, at: F64, centre: F64, side: float, photos: Sequence[U8], rng: Generator) -> None:
    """Cover one side of the picture, up to `at`."""
    axis, cover = int(rng.integers(2)), _backdrop(scene.shape[1::-1], photos, rng)
    nearer_start = at[axis] < scene.shape[1 - axis] / 2
    part = (slice(None),) * (1 - axis) + (slice(at[axis]) if nearer_start else slice(at[axis], None),)
    scene[part] = cover[part]


def _passer_by(scene: U8, at: F64, centre: F64, side: float, photos: Sequence[U8], rng: Generator) -> None:
    """Something in front of a scene: a person, a car or a tree."""
    mask, axes = np.zeros(scene.shape[:2], np.uint8), side * rng.uniform(0.05, 0.35, 2)
    cv2.ellipse(
        mask, (at + 0.5 * (at - centre)).astype(int).tolist(), axes.astype(int).tolist(), 0, 0, 360, 1, -1
    )
    cv2.copyTo(crop_of(photos[int(rng.integers(len(photos)))], scene.shape[1::-1], rng), mask, scene)


def in_motion(scene: U8, photos: Sequence[U8], rng: Generator) -> U8:
    """Return a frame from a fixed camera: the scene, with a few things passing through it."""
    frame, size = scene.copy(), np.array(scene.shape[1::-1], np.float64)
    for _ in range(rng.integers(4)):
        _passer_by(frame, size * rng.uniform(0.2, 0.8, 2), size / 2, np.sqrt(size.prod()), photos, rng)
    return frame


_OBSTACLES = {  # by whether the thing is deep, each with its chance
    False: ((_hand, 0.3), (_sticker, 0.07), (_handwriting, 0.07), (_other_thing, 0.06)),
    True: ((_passer_by, 0.6), (_passer_by, 0.4), (_other_thing, 0.15)),
}


def _developed(scene: U8, deep: bool, rng: Generator) -> U8:
    """Add uneven light, a colour cast, glare, a tone curve, blur, noise and JPEG's losses."""
    size = scene.shape[1::-1]
    scene = _other_inks(scene, rng)
    cast = np.exp(
        rng.normal(0, rng.choice([0.03, 0.08, 0.2]), 3) + rng.normal(0, 0.08) * np.array([1, 0, -1])
    )
    light = rng.uniform(rng.uniform(0.4, 0.95), 1.15, (3, 4, 1)) * cast / cast.mean()
    if rng.random() < (0.5 if deep else 0.1):  # hard shadows
        shade = (
            cv2.resize(rng.normal(0, 1, rng.integers(3, 14, 2)), (160, 160), interpolation=cv2.INTER_CUBIC)
            > 0
        )
        light = cv2.resize(light, (160, 160)) * np.where(shade, rng.uniform(0.3, 0.8), 1)[..., None]
    exposure = np.exp(rng.normal(-0.1, rng.choice([0.1, 0.2, 0.55])))
    lit = cv2.multiply(
        scene, cv2.resize((128 * light).clip(0, 255).astype(np.uint8), size), scale=exposure / 128
    )
    if rng.random() < 0.2:
        spots = np.maximum(rng.normal(-1, 1, (*rng.integers(3, 9, 2), 1)), 0) * rng.uniform(0.8, 1, 3)
        lit = cv2.add(
            lit, cv2.resize((300 * spots).clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
        )
    grey = cv2.cvtColor(cv2.cvtColor(lit, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    saturation = rng.uniform(0.45, 1.2)
    lit = cv2.addWeighted(lit, saturation, grey, 1 - saturation, 0)
    haze = rng.uniform(0, 0.15) if rng.random() < 0.9 else rng.uniform(0.2, 0.6)
    tones = 255 * (haze + (1 - haze) * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.25)))
    blur = np.exp(rng.normal(-0.55, 0.45) + rng.normal(0, 0.2, 2))
    blurred = cv2.GaussianBlur(cv2.LUT(lit, tones.astype(np.uint8)), (0, 0), blur[0], sigmaY=blur[1])
    noisy = cv2.addWeighted(
        blurred, 1, rng.integers(0, 256, scene.shape, np.uint8), noise := rng.uniform(0, 0.05), -128 * noise
    )
    return _saved(_reduced(noisy, rng.uniform(0.5, 0.8) if rng.random() < 0.25 else 1), rng)


def _other_inks(rgb: U8, rng: Generator) -> U8:
    """No two printers or cameras agree on a colour: turn the hues a little, and bend each channel."""
    turn, grey = np.clip(rng.normal(0, rng.choice([0.08, 0.3])), -0.6, 0.6), np.full((3, 3), 1 / 3)
    across = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / 3**0.5
    mixing = grey + rng.uniform(0.8, 1.3) * (np.cos(turn) * (np.eye(3) - grey) + np.sin(turn) * across)
    curves = 255 * np.linspace(0, 1, 256)[:, None, None] ** np.exp(
        rng.normal(0, 0.12) + rng.normal(0, 0.08, 3)
    )
    return np.asarray(cv2.LUT(cv2.transform(rgb, mixing), curves.astype(np.uint8)), np.uint8)


def _reduced(rgb: np.ndarray, zoom: float) -> U8:
    return np.asarray(cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA), np.uint8)


def _saved(rgb: U8, rng: Generator) -> U8:
    jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)
