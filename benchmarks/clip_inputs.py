"""An archive of real and made-up footage, and short clips of it under the changes that copies undergo."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.footage import CLIPS
from seenit.media.photos import read_photo
from seenit.media.video import Video

CLIP_S = 3.0
_REAL_SIDE = 640
_MADE_UP_SIZE, _MADE_UP_RATE, _MADE_UP_S = (320, 180), 12, 240
_SETS = 3  # studios that come back in every made-up video

Frames = list[np.ndarray]


@dataclass(frozen=True)
class Clip:
    file: str
    video: str  # the name of the file that it was taken from
    change: str
    parts: list[tuple[float, float, float, float]]  # start and end in the clip, then in the video


def write_video(path: Path, frames: Iterable[np.ndarray], rate: float, crf: int = 23) -> None:
    with av.open(path.with_suffix(".part"), "w", "mp4") as container:
        stream = None
        for pixels in frames:
            height, width = (side // 2 * 2 for side in pixels.shape[:2])
            if stream is None:
                options = {"preset": "superfast", "crf": str(crf)}
                stream = container.add_stream(
                    "libx264", round(rate), options, width=width, height=height, thread_count=1
                )
            planes = cv2.cvtColor(pixels[:height, :width], cv2.COLOR_RGB2YUV_I420)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(stream.encode())
    path.with_suffix(".part").rename(path)


def frames_of(path: Path, start_s: float = 0.0, seconds: float = np.inf) -> tuple[Frames, float, float]:
    """Return the frames, their rate, and the time of the first."""
    with Video(path, threads=1) as video:
        frames, first_s = [], None
        for frame in video.frames(start_s):
            first_s = frame.time_s if first_s is None else first_s
            if frame.time_s >= first_s + seconds:
                break
            frames.append(frame.photo(_REAL_SIDE).rgb)
        return frames, video.frame_rate, first_s or 0.0


def real_videos(data: Path, more: list[Path], folder: Path) -> None:
    """Store each clip as two videos, so that one half can be a look-alike when the other is absent."""
    sources = [("real", data / name) for name in (*CLIPS, "video/crossing/clip.avi")]
    for kind, source in sources + [("unseen", path) for path in more]:
        name = source.parent.name if source.stem == "clip" else source.stem
        if not (folder / f"{kind}-{name}-2.mp4").exists():
            frames, rate, _ = frames_of(source)
            half = len(frames) // 2
            write_video(folder / f"{kind}-{name}-1.mp4", frames[:half], rate)
            write_video(folder / f"{kind}-{name}-2.mp4", frames[half:], rate)


def made_up_videos(data: Path, folder: Path, seconds: float) -> None:
    photos = sorted((data / "distractors").glob("*.jpg"))
    count = int(np.ceil(seconds / _MADE_UP_S))
    for number in range(count):
        if not (path := folder / f"made-{number:02}.mp4").exists():
            own = photos[_SETS + number :: count]
            write_video(path, _programme(own, photos[:_SETS], np.random.default_rng(number)), _MADE_UP_RATE)


def _programme(photos: list[Path], sets: list[Path], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Shots of 3 to 9 s under one logo: a wandering camera, a steady pan, or figures moving in a studio."""
    left, number = _MADE_UP_S * _MADE_UP_RATE, 0
    while left > 0:
        kind = rng.choice(["wander", "pan", "studio"], p=[0.5, 0.2, 0.3])
        times = np.arange(min(left, rng.integers(3 * _MADE_UP_RATE, 9 * _MADE_UP_RATE))) / _MADE_UP_RATE
        photo = read_photo(photos[number % len(photos)]).rgb
        if kind == "studio":
            shot = _studio(read_photo(sets[rng.integers(len(sets))]).rgb, photo, times, rng)
        else:
            path = (
                _wander(times, rng, 3)
                if kind == "wander"
                else np.outer(times / 4.5 - 1, rng.uniform(-1, 1, 3))
            )
            shot = (_seen(photo, *where) for where in path)
        yield from map(with_logo, shot)
        left, number = left - len(times), number + 1


def _wander(times: np.ndarray, rng: np.random.Generator, count: int, hertz: float = 0.3) -> np.ndarray:
    """Return (N, count) smooth paths between -1 and 1."""
    speeds, phases = 2 * np.pi * hertz * rng.uniform(0.1, 1, (3, count)), rng.uniform(0, 7, (3, count))
    return np.sin(times[:, None, None] * speeds + phases).mean(1)


def _seen(photo: np.ndarray, x: float, y: float, zoom: float) -> np.ndarray:
    size, whole = np.array(_MADE_UP_SIZE), np.array(photo.shape[1::-1])
    scale = (0.7 + 0.1 * zoom) * (whole / size).min()
    left, top = (whole - scale * size) * (1 + np.array([x, y])) / 2
    matrix = np.array([[scale, 0, left], [0, scale, top]])
    return cv2.warpAffine(photo, matrix, _MADE_UP_SIZE, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)


def _studio(
    room: np.ndarray, cloth: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    room, figure = _seen(room, 0, 0, 0), cv2.resize(cloth, (30, 60), interpolation=cv2.INTER_AREA)
    for places in _wander(times, rng, 4, 0.2).reshape(-1, 2, 2):
        frame = room.copy()
        for x, y in (places * (140, 40) + (145, 70)).astype(int):
            frame[y : y + 60, x : x + 30] = figure
        yield frame


def with_logo(frame: np.ndarray) -> np.ndarray:
    """Draw a channel's logo in the top right corner."""
    unit = frame.shape[1] / 320
    left, top, right, bottom = (round(unit * each) for each in logo_box(320))
    right, bottom = left + right, top + bottom
    cv2.rectangle(frame, (left, top), (right, bottom), (20, 40, 140), -1)
    for text, down, scale in (("K7tv", 20, 0.65), ("NEWS&24", 33, 0.35)):
        at = left + round(3 * unit), top + round(down * unit)
        cv2.putText(frame, text, at, cv2.FONT_HERSHEY_DUPLEX, scale * unit, (255, 240, 200), 1, cv2.LINE_AA)
    return frame


def logo_box(width: int) -> tuple[float, ...]:
    return tuple(each * width / 320 for each in (254, 8, 58, 38))


def _cropped(frames: Frames, rng: np.random.Generator) -> Frames:
    """Keep half of the area, anywhere."""
    whole = np.array(frames[0].shape[:2])
    height, width = (whole * 0.5**0.5).astype(int)
    top, left = rng.integers(whole - (height, width) + 1)
    return [frame[top : top + height, left : left + width] for frame in frames]


def _captioned(frames: Frames, rng: np.random.Generator) -> Frames:
    """A banner over the lowest fifth, and a subtitle that changes halfway."""
    height, width = frames[0].shape[:2]
    unit, font = width / 640, cv2.FONT_HERSHEY_DUPLEX
    for number, frame in enumerate(frames):
        frame[round(0.8 * height) :] = 150, 20, 20
        cv2.putText(
            frame, "BREAKING: more to follow", (9, round(0.94 * height)), font, 1.3 * unit, (255,) * 3, 2
        )
        text = "You will not believe this" if 2 * number < len(frames) else "Wait for the end of it"
        cv2.putText(frame, text, (width // 6, height // 6), font, unit, (255, 255, 0), 2, cv2.LINE_AA)
    return frames


def _letterboxed(frames: Frames, rng: np.random.Generator) -> Frames:
    """Fit the picture into an upright frame, or into a square one."""
    height, width = frames[0].shape[:2]
    size = (width * 9 // 16, height * 9 // 16) if rng.random() < 0.5 else (width * 3 // 4, height * 3 // 4)
    bar = max((width if size[0] < 0.7 * width else size[0]) - size[1], 40) // 2
    return [
        cv2.copyMakeBorder(
            cv2.resize(each, size, interpolation=cv2.INTER_AREA), bar, bar, 0, 0, cv2.BORDER_CONSTANT
        )
        for each in frames
    ]


def _off_a_screen(frames: Frames, rng: np.random.Generator) -> Frames:
    """A hand-held camera at an angle, with a room behind, blur, another gamma, flicker and noise."""
    height, width = frames[0].shape[:2]
    corners = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    centre = corners.mean(0)
    seen = centre + 0.78 * (corners - centre) + rng.uniform(-0.06, 0.06, (4, 2)) * (width, height)
    room = cv2.resize(
        rng.integers(20, 140, (9, 16, 3), np.uint8), (width, height), interpolation=cv2.INTER_NEAREST
    )
    shake = 0.015 * width * _wander(np.linspace(0, CLIP_S, len(frames)), rng, 2, 1.5)
    levels = 20 + 215 * (np.arange(256) / 255) ** rng.uniform(0.7, 1.4)
    noise = rng.integers(0, 10, (height + 16, width, 3), np.uint8)
    filmed = []
    for frame, shift in zip(frames, shake, strict=True):
        lit = cv2.LUT(frame, (levels * rng.uniform(0.96, 1.04)).astype(np.uint8))
        homography = cv2.getPerspectiveTransform(corners, np.float32(seen + shift))
        behind = np.roll(room, shift[::-1].round().astype(int), (0, 1))
        cv2.warpPerspective(lit, homography, (width, height), behind, borderMode=cv2.BORDER_TRANSPARENT)
        filmed.append(
            cv2.add(cv2.GaussianBlur(behind, (5, 5), width / 640), noise[rng.integers(16) :][:height])
        )
    return filmed


_LOOKS: dict[str, Callable[[Frames, np.random.Generator], Frames]] = {
    "cropped": _cropped,
    "captioned": _captioned,
    "mirrored": lambda frames, _: [cv2.flip(frame, 1) for frame in frames],
    "letterboxed": _letterboxed,
    "off a screen": _off_a_screen,
}
_SPEEDS = {"slower": (0.6, 0.9), "faster": (1.1, 1.6)}
CHANGES = ("re-encoded", *_LOOKS, "re-cut", *_SPEEDS)


def clips_of(video: Path, count: int, folder: Path) -> list[Clip]:
    """Make `count` clips under each change, at random times, or read the list of those made before."""
    listing = folder / f"{video.stem}.json"
    if not listing.exists():
        rng = np.random.default_rng(list(video.stem.encode()))
        with Video(video) as opened:
            length_s = opened.duration_s or 0
        clips = [
            _clip(video, length_s, change, folder / f"{video.stem}-{change}-{number}.mp4", rng)
            for number in range(count)
            for change in CHANGES
        ]
        listing.write_text(json.dumps([asdict(clip) for clip in clips]))
    return [Clip(**fields) for fields in json.loads(listing.read_text())]


def _clip(video: Path, length_s: float, change: str, path: Path, rng: np.random.Generator) -> Clip:
    speed = min(rng.uniform(*_SPEEDS.get(change, (1, 1))), (length_s - 0.2) / CLIP_S)
    if change == "re-cut":  # two halves, the later one first
        part_s, middle_s = CLIP_S / 2, length_s / 2
        starts = [rng.uniform(middle_s + 0.3, length_s - part_s - 0.1), rng.uniform(0, middle_s - part_s)]
    else:
        part_s, starts = CLIP_S, [rng.uniform(0, length_s - speed * CLIP_S - 0.1)]
    frames, parts = [], []
    for start_s in starts:
        source, rate, first_s = frames_of(video, start_s, speed * part_s + 0.1)
        count, at_s = round(part_s * rate), len(frames) / rate
        frames += [source[min(round(speed * number), len(source) - 1)] for number in range(count)]
        parts.append((at_s, len(frames) / rate, first_s, first_s + speed * count / rate))
    write_video(path, _LOOKS[change](frames, rng) if change in _LOOKS else frames, rate, crf=30)
    return Clip(path.name, video.name, change, parts)
