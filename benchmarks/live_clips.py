"""Made-up clips of small, slanted and solid things, filmed by a shaky camera whose every pose is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import photo_set
from seenit.media.photos import read_photo

SIZE, FOV, RATE, SECONDS = (640, 480), 65.0, 15, 4
KINDS = {  # the thing's longer side in pixels, and degrees from head-on
    "near": (340, 20),
    "small": (100, 15),
    "slanted": (280, 63),
    "solid": (130, 45),
}
_FOCAL = SIZE[0] / 2 / math.tan(math.radians(FOV / 2))
_CAMERA = np.array([[_FOCAL, 0, SIZE[0] / 2], [0, _FOCAL, SIZE[1] / 2], [0, 0, 1]])
_NOISE, _BLUR = 3.0, 0.7  # grey levels and pixels


@dataclass(frozen=True)
class Clip:
    labels: list[str]  # of the faces, the front first
    frames: np.ndarray  # (N, height, width) grey
    outlines: np.ndarray  # (N, 4, 2) of the front
    poses: np.ndarray  # (N, 4, 4) camera_from_item of the front


def made_up(data: Path, kind: str, count: int, first: int = 0) -> list[Clip]:
    """Return clips of the `objects` references, each before a photo that is in no collection."""
    things, backgrounds = photo_set(data, "objects", "refs"), sorted((data / "training").rglob("*.jpg"))
    clips = []
    for seed in range(first, first + count):
        rng = np.random.default_rng([seed, list(KINDS).index(kind)])
        faces = [things[row] for row in rng.choice(len(things), 3 if kind == "solid" else 1, replace=False)]
        background = cv2.resize(read_photo(backgrounds[rng.integers(len(backgrounds))]).grey, SIZE)
        background = 128 + 0.6 * (cv2.GaussianBlur(background, (0, 0), 1.5) - 128.0)  # out of focus
        filmed = film([read_photo(face.path).grey for face in faces], background, *KINDS[kind], rng)
        clips.append(Clip([str(face.label) for face in faces], *filmed))
    return clips


def film(
    faces: Sequence[np.ndarray], background: np.ndarray, side: float, slant: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Film a flat thing or, given three faces, a box with a front, a top and a right side."""
    tall = faces[0].shape[0] / faces[0].shape[1]
    front = np.array([(-1, -tall, 0), (1, -tall, 0), (1, tall, 0), (-1, tall, 0)]) / 2
    back = front + np.array([0, 0, 1.0])
    corners = [front, np.array([back[0], back[1], front[1], front[0]])]
    corners.append(np.array([front[1], back[1], back[2], front[2]]))
    axis = 0.9 if len(faces) > 1 else rng.uniform(0, 2 * np.pi)
    turned = cv2.Rodrigues(math.radians(slant) * np.array([math.cos(axis), math.sin(axis), 0]))[0]
    turned = cv2.Rodrigues(np.array([0, 0, rng.uniform(-0.4, 0.4)]))[0] @ turned
    distance, phases = _FOCAL * max(tall, 1) / side, rng.uniform(0, 2 * np.pi, 6)
    aside = rng.uniform(-1, 1, 2) * (min(SIZE) - side) / 4 / _FOCAL
    frames, outlines, poses = [], [], []
    for number in range(RATE * SECONDS):
        sway = np.sin(phases + number / RATE * np.array([1.1, 1.7, 0.9, 2.3, 1.9, 0.7]))
        pose = np.eye(4)
        pose[:3, :3] = cv2.Rodrigues(0.07 * sway[:3])[0] @ turned
        pose[:3, 3] = distance * np.array([*(aside + 0.04 * sway[3:5]), 1 + 0.05 * sway[5]])
        shift = np.array([[1, 0, 12 * sway[3]], [0, 1, 12 * sway[4]]])
        frame = cv2.warpAffine(background.astype(np.float32), shift, SIZE, borderMode=cv2.BORDER_REFLECT)
        seen = [_CAMERA @ (pose[:3, :3] @ each.T + pose[:3, 3:]) for each in corners]
        for face, points in zip(faces, seen, strict=False):
            _paint(frame, face, (points[:2] / points[2]).T, side)
        frame = cv2.GaussianBlur(frame, (0, 0), _BLUR) + _NOISE * rng.standard_normal(frame.shape, np.float32)
        frames.append(frame.clip(0, 255).astype(np.uint8))
        outlines.append((seen[0][:2] / seen[0][2]).T)
        poses.append(pose)
    return np.array(frames), np.array(outlines), np.array(poses)


def _paint(frame: np.ndarray, face: np.ndarray, outline: np.ndarray, side: float) -> None:
    share = min(1.0, side / max(face.shape))
    small = cv2.resize(face, None, fx=share, fy=share, interpolation=cv2.INTER_AREA).astype(np.float32)
    own = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * small.shape[::-1]
    warp = cv2.getPerspectiveTransform(np.float32(own - 0.5), np.float32(outline - 0.5))
    frame *= 1 - cv2.warpPerspective(np.ones_like(small), warp, SIZE)
    frame += cv2.warpPerspective(25 + 0.75 * small, warp, SIZE)


def shrunk(grey: np.ndarray, across: float, down: float) -> np.ndarray:
    """Return a real frame as from farther away, or more slanted, in a plain surround."""
    small = cv2.resize(grey, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)
    frame = np.full_like(grey, int(np.median(small)))
    top, left = (np.array(grey.shape) - small.shape) // 2
    frame[top : top + small.shape[0], left : left + small.shape[1]] = small
    return frame
