"""The public clips, and what is known of them."""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from seenit.media.video import Video

TABLETOP, BOOK = "video/tabletop/clip.mov", "video/book/clip.mp4"
CUTS = {  # frames, model-labelled
    "video/edited/bikes.mp4": (30, 76, 137, 187, 242),
    "video/edited/big_buck_bunny_0_30.webm": (283, 376, 551),
}
CLIPS = (TABLETOP, BOOK, *CUTS)
_STILL_QUALITY = 25


@dataclass(frozen=True)
class Thing:
    """An object on the table. Intervals are (N, 2) seconds."""

    name: str
    photos: list[Path]
    clear: np.ndarray
    visible: np.ndarray


@dataclass(frozen=True)
class Still:
    clip: Path
    time_s: float
    jpeg: bytes


def things(data: Path) -> list[Thing]:
    folder = (data / TABLETOP).parent
    with Video(data / TABLETOP) as video:
        rate = video.frame_rate
    return [
        Thing(
            name,
            sorted((folder / "refs" / name).glob("*.jpg")),
            *(np.reshape(truth[kind], (-1, 2)) / rate for kind in ("clear", "any")),
        )
        for name, truth in json.loads((folder / "truth.json").read_text()).items()
    ]


def stills(clip: Path, count: int, rng: np.random.Generator) -> list[Still]:
    """Take frames at random, black ones too, cut half of each one's area out at random, and save it badly."""
    with Video(clip) as video:
        chosen = set(rng.choice(round((video.duration_s or 0) * video.frame_rate), count, replace=False))
        frames = (frame for number, frame in enumerate(video.frames()) if number in chosen)
        return [
            Still(clip, frame.time_s, _spoiled(frame.photo(max(frame.size)).rgb, rng)) for frame in frames
        ]


def _spoiled(rgb: np.ndarray, rng: np.random.Generator) -> bytes:
    height, width = (round(side * 0.5**0.5) for side in rgb.shape[:2])
    top, left = rng.integers(rgb.shape[0] - height + 1), rng.integers(rgb.shape[1] - width + 1)
    file = io.BytesIO()
    Image.fromarray(rgb[top : top + height, left : left + width]).save(file, "JPEG", quality=_STILL_QUALITY)
    return file.getvalue()


def within(times: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Tell which (N,) times lie in any of the (M, 2) intervals."""
    return ((times[:, None] >= intervals[:, 0]) & (times[:, None] <= intervals[:, 1])).any(1)
