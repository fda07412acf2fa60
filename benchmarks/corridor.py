"""A rendered corridor, to walk along more than once."""

from collections.abc import Sequence

import cv2
import numpy as np

_PER_METRE = 48  # pixels of texture
_WIDTH, _HEIGHT, _EYE = 2.4, 2.6, 1.4  # metres
_SIZE, _FOCAL = (480, 360), 390  # pixels: 63 degrees across


class Corridor:
    """Plain walls with identical doors, a tiled floor, evenly spaced lamps, and a few `posters`."""

    def __init__(self, posters: Sequence[np.ndarray], seed: int, length: int = 60) -> None:
        rng, self._length = np.random.default_rng(seed), length
        self._walls = [_wall(posters, length, rng) for _ in range(2)]
        self._floor, self._ceiling = (_surface(length, _WIDTH, grey, rng) for grey in (110, 215))
        self._floor[:, :: _PER_METRE // 2] = self._floor[:: _PER_METRE // 2] = 85
        for metre in range(1, length, 3):
            self._ceiling[45:70, metre * _PER_METRE : (metre + 1) * _PER_METRE] = 255

    def view(self, ahead: float, aside: float, turn: float = 0.0) -> np.ndarray:
        """Return what a camera sees, `ahead` and `aside` in metres, when it has turned by `turn` radians."""
        columns, rows = (np.arange(side, dtype=np.float32) - side / 2 + 0.5 for side in _SIZE)
        u, down = np.meshgrid(columns / _FOCAL, rows / _FOCAL)
        right, forward = u * np.cos(turn) + np.sin(turn), np.cos(turn) - u * np.sin(turn)
        to_wall = (_WIDTH / 2 - np.sign(right) * aside) / np.maximum(np.abs(right), 1e-6)
        to_level = np.where(down > 0, _EYE, _HEIGHT - _EYE) / np.abs(down)
        reach, on_wall = np.minimum(to_wall, to_level), to_wall < to_level
        along = ahead + reach * forward
        across = np.where(on_wall, _HEIGHT - _EYE + reach * down, _WIDTH / 2 + aside + reach * right)
        x, y = (np.float32(each * _PER_METRE) for each in (along, across))
        faces = *self._walls, self._floor, self._ceiling
        seen = [cv2.remap(face, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for face in faces]
        frame = np.choose(np.where(on_wall, right > 0, 2 + (down < 0))[..., None], seen)
        frame[along > self._length] = 60
        return cv2.GaussianBlur(frame, (0, 0), 0.8)

    def walk(self, steps: Sequence[float], aside: float, seed: int, light: float = 1.0) -> list[np.ndarray]:
        """Return a frame at each of `steps`, in metres, from a camera that sways and has noise."""
        rng, frames = np.random.default_rng(seed), []
        for ahead in steps:
            frame = self.view(ahead, aside + rng.normal(0, 0.03), rng.normal(0, 0.03)) * np.float32(light)
            frame += 3 * rng.standard_normal((*frame.shape[:2], 1), np.float32)
            frames.append(frame.clip(0, 255).astype(np.uint8))
        return frames


def _surface(length: int, metres: float, grey: int, rng: np.random.Generator) -> np.ndarray:
    stains = cv2.resize(rng.normal(grey, 3, (4, length)), (length * _PER_METRE, int(metres * _PER_METRE)))
    return np.repeat(stains.astype(np.uint8)[..., None], 3, axis=2)


def _wall(posters: Sequence[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
    wall, left = _surface(length, _HEIGHT, 185, rng), 0
    wall[-6:] = 70
    while (left := left + int(rng.uniform(1.3, 3.5) * _PER_METRE)) < wall.shape[1] - _PER_METRE:
        if rng.random() < 0.5:
            wall[26:, left : left + 46] = 60
            wall[29:, left + 3 : left + 43] = 140, 100, 65
        else:
            wall[32:72, left : left + 44] = cv2.resize(
                posters[rng.integers(len(posters))], (44, 40), interpolation=cv2.INTER_AREA
            )
    return wall
