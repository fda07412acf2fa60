"""Footage with a known truth: figures on a paved ground, with shadows, light and shake."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

Colour = Sequence[int]


@dataclass(frozen=True)
class Figure:
    """It moves evenly between its `stops`, which are seconds, and x and y of its feet."""

    stops: Sequence[tuple[float, float, float]]
    top: Colour
    bottom: Colour = (30, 30, 50)
    height: float = 30  # on the middle row
    van: bool = False

    def box(self, time_s: float, size: tuple[int, int], perspective: float) -> np.ndarray | None:
        """Return left, top, width and height, or None if it is not there."""
        times, xs, ys = np.transpose(self.stops)
        if not times[0] <= time_s <= times[-1]:
            return None
        x, y = np.interp(time_s, times, xs), np.interp(time_s, times, ys)
        height = self.height * (1 + perspective * (y / size[1] - 0.5))
        width = height * (2.2 if self.van else 0.4)
        return np.array([x - width / 2, y - height, width, height])

    def draw(self, picture: np.ndarray, box: np.ndarray, shadow: float) -> None:
        def fill(target: np.ndarray, corners: Sequence[tuple[float, float]], colour: Colour) -> None:
            points = (16 * (box[:2] + box[2:] * np.array(corners) - 0.5)).round().astype(np.int32)
            cv2.fillPoly(target, [points], [int(value) for value in colour], cv2.LINE_AA, 4)

        if shadow < 1:
            shade, reach = np.zeros(picture.shape[:2], np.uint8), 0.9 * box[3] / box[2]
            fill(shade, [(0.2, 1), (0.8, 0.9), (0.8 + reach, 1.1), (0.4 + reach, 1.3)], [255])
            picture[shade > 127] = picture[shade > 127] * shadow
        if self.van:
            fill(picture, [(0, 0), (0.8, 0), (1, 0.45), (1, 0.85), (0, 0.85)], self.top)
            for x in (0.1, 0.7):
                fill(picture, [(x, 0.7), (x + 0.2, 0.7), (x + 0.2, 1), (x, 1)], self.bottom)
            return
        stride = 0.2 + 0.15 * np.sin(5 * box[0] / box[3])
        fill(picture, [(0.3, 0), (0.7, 0), (0.7, 0.2), (0.3, 0.2)], (90, 55, 35))
        for foot in (0.5 - stride, 0.5 + stride):
            fill(picture, [(0.2, 0.5), (0.8, 0.5), (foot + 0.15, 1), (foot - 0.15, 1)], self.bottom)
        fill(picture, [(0.1, 0.17), (0.9, 0.17), (1, 0.55), (0, 0.55)], self.top)


def ground(size: tuple[int, int], seed: int = 0) -> np.ndarray:
    """Paving stones of slightly different colours."""
    rng = np.random.default_rng(seed)
    shape = size[1] // 12, size[0] // 16
    stones = rng.normal(140, 14, (*shape, 1)) + rng.normal(0, 4, (*shape, 3)) + (8, 4, -8)
    return cv2.resize(stones.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)


def acted(
    figures: Sequence[Figure],
    scene: np.ndarray,
    times: Iterable[float],
    shadow: float = 1.0,
    perspective: float = 0.0,
) -> Iterator[np.ndarray]:
    for time_s in times:
        picture = scene.copy()
        boxes = [(figure.box(time_s, scene.shape[1::-1], perspective), figure) for figure in figures]
        for box, figure in sorted(
            (each for each in boxes if each[0] is not None), key=lambda each: each[0][1::2].sum()
        ):
            figure.draw(picture, box, shadow)
        yield picture


def disturbed(
    frames: Iterable[np.ndarray], shifts: np.ndarray, light: Callable[[int], float] = lambda _: 1.0
) -> Iterator[np.ndarray]:
    """Shift each frame by a row of `shifts`, and multiply it by the `light` of its number."""
    for number, (frame, shift) in enumerate(zip(frames, shifts, strict=False)):
        moved = cv2.warpAffine(
            frame, np.c_[np.eye(2), shift], frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT
        )
        yield cv2.convertScaleAbs(moved, alpha=light(number))


def write_video(path: Path, frames: Iterable[np.ndarray], fps: int = 10) -> Path:
    """Write MPEG-4 into an .avi, which no browser plays, and H.264 into anything else."""
    codec, options = (
        ("mpeg4", {"qmax": "3"}) if path.suffix == ".avi" else ("libx264", {"preset": "veryfast"})
    )
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, fps, options)
        for number, frame in enumerate(frames):
            if not number:
                stream.height, stream.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), "rgb24")))
        container.mux(stream.encode(None))
    return path
