"""Made-up places."""

import cv2
import numpy as np
from PIL import Image

from tests.pictures import picture

KINDS = ("stripes", "discs", "grid")


def scene(kind, seed):
    """A picture of a kind of scene, which shares its style with others of that kind but no detail."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    pixels = np.full((120, 160, 3), rng.integers(90, 160, 3), np.uint8)
    for _ in range(40):
        (x, y), colour = rng.integers(0, (160, 120)).tolist(), rng.integers(0, 256, 3).tolist()
        if kind == "stripes":
            cv2.line(pixels, (x, y), (x + 50, y + 50), colour, 3)
        elif kind == "discs":
            cv2.circle(pixels, (x, y), int(rng.integers(4, 14)), colour, -1)
        else:
            cv2.rectangle(pixels, (x, y), (x + 20, y + 14), colour, 2)
    return pixels


def write_scenes(folder, count=4, first=0):
    for kind in KINDS:
        (folder / kind).mkdir(parents=True)
        for seed in range(first, first + count):
            Image.fromarray(scene(kind, seed)).save(folder / kind / f"{seed}.png")
    return folder


def walk(count, seed=0, offset=0):
    """Frames of a camera that moves sideways along a wall, by an eighth of its view each time."""
    wall = np.hstack([picture(seed + number) for number in range(count // 8 + 3)])
    return [wall[:, offset + 40 * frame :][:, :320] for frame in range(count)]


def at_night(frame, seed=0):
    dark = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) * np.linspace(0.15, 0.5, frame.shape[1])
    return (dark + np.random.default_rng(seed).normal(0, 2, dark.shape)).clip(0, 255).astype(np.uint8)


def write_frames(folder, frames):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number:03}.jpg", quality=90)
    return folder
