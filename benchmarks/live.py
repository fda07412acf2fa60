"""Live streams: each coding's bitrate and recognition on two clips, and the device's speed beside SIFT's."""

import json
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

import seenit
from benchmarks.common import Labelled, arguments, print_table, standard_collection, standard_queries
from seenit.live.device import Device, Watched
from seenit.media.photos import Photo, read_photo
from seenit.media.video import Video
from seenit.records.options import Filter
from seenit.wire.stream import Style

CLIPS = {"book": "clip.mp4", "tabletop": "clip.mov"}
PUBLISHED = ("independent", "scp", "sfp", "sfp-local")
_STEP, _FRAMES_EACH = 16, 20  # pixels a frame, and frames from one photo to the next


def fill(db: seenit.BaseCollection, data: Path) -> None:
    """Add the standard collection, whose labels do not matter here, and the clips' references."""
    db.add([photo.path for photo in standard_collection(data)])
    db.add(data / "video/book/refs", label="book")
    db.add(data / "video/tabletop/refs", label_from="folder")


def decoded(data: Path, clip: str) -> list[tuple[int, float, Photo]]:
    with Video(data / "video" / clip / CLIPS[clip]) as video:
        frames = [(number, frame.time_s, frame.photo()) for number, frame in enumerate(video.frames())]
    for _, _, photo in frames:
        photo.grey  # noqa: B018 (converted now, so that timings leave it out)
    return frames


def stream(db: seenit.BaseCollection, frames: Sequence[tuple], style: Style) -> list[Watched]:
    device = Device(db.model, style, db.link(Filter()), patient=True)
    return [device.step(*frame) for frame in frames]


def truth_of(data: Path, clip: str, n_frames: int) -> dict[str, dict[str, set[int]]]:
    """Return the frames in which each label is clearly in view, and those in which any of it is."""
    whole = {"book": dict.fromkeys(("clear", "any"), ((0, n_frames - 1),))}
    spans = whole if clip == "book" else json.loads((data / "video/tabletop/truth.json").read_text())
    return {
        label: {
            kind: {n for first, last in each for n in range(first, last + 1)} for kind, each in kinds.items()
        }
        for label, kinds in spans.items()
    }


def score(watched: Sequence[Watched], truth: dict[str, dict[str, set[int]]]) -> dict[str, float]:
    seconds = watched[-1].time_s * len(watched) / (len(watched) - 1)
    shown = {
        label: {w.frame for w in watched if any(hit.label == label for hit in w.hits)} for label in truth
    }
    times = {w.frame: w.time_s for w in watched}
    clear = {label: kinds["clear"] & times.keys() for label, kinds in truth.items() if kinds["clear"]}
    found = [label for label in clear if shown[label] & clear[label]]
    delays = [
        min(times[n] for n in shown[label] & clear[label]) - min(times[n] for n in clear[label])
        for label in found
    ]
    false = [w for w in watched if any(w.frame not in truth.get(h.label, {}).get("any", ()) for h in w.hits)]
    return {
        "up": sum(w.up_bits for w in watched) / seconds / 1000,
        "down": sum(w.down_bits for w in watched) / seconds / 1000,
        "right": 100
        * sum(len(shown[label] & clear[label]) for label in clear)
        / sum(map(len, clear.values())),
        "found": len(found),
        "delay": statistics.median(delays or [float("nan")]),
        "false": 100 * len(false) / len(watched),
    }


def compare_codings(db: seenit.BaseCollection, data: Path, clip: str, styles: Sequence[Style]) -> None:
    frames = decoded(data, clip)
    scores = {style: score(stream(db, frames, style), truth_of(data, clip, len(frames))) for style in styles}
    rows = []
    for style, each in scores.items():
        alone = scores.get(Style("independent", style.level), {"up": float("nan")})["up"]
        rates = f"{each['up']:.2f}", f"{alone / each['up']:.1f}", f"{each['down']:.1f}"
        seen = f"{each['right']:.1f}%", each["found"], f"{each['delay']:.2f}", f"{each['false']:.1f}%"
        rows.append([style.coding, "" if style.coding == "auto" else style.level, *rates, *seen])
    header = ["Level", "Up, kbps", "Saving", "Down, kbps", "Clear views", "Found", "Delay, s", "False alarms"]
    print_table([f"`{clip}`", *header], rows)


def compare_starts(db: seenit.BaseCollection, data: Path) -> None:
    """Which frames the device looks at decides which features go up, so one run may be lucky."""
    frames, rows = decoded(data, "tabletop"), []
    truth = truth_of(data, "tabletop", len(frames))
    for name, film in (("forwards", frames), ("backwards", frames[::-1])):
        scores = []
        for start in range(1, 10, 2):
            shown = [(n, abs(time_s - film[start][1]), photo) for n, time_s, photo in film[start:]]
            scores.append(score(stream(db, shown, Style()), truth))
        spans = (sorted(each[key] for each in scores) for key in ("right", "up", "down", "found", "false"))
        rows.append([name, *(f"{span[0]:.3g} to {span[-1]:.3g}" for span in spans)])
    print_table(["5 starts", "Clear views, %", "Up, kbps", "Down, kbps", "Found", "False alarms, %"], rows)


def panned(photos: Sequence[Labelled]) -> Iterator[tuple[int, float, Photo]]:
    """Pass along a row of photos at 10 frames a second. Each is wholly in view for 2 s."""
    row = np.full((360, _STEP * _FRAMES_EACH * (len(photos) + 4)), 128, np.uint8)
    for number, photo in enumerate(photos, 2):
        grey, left = read_photo(photo.path, _STEP * _FRAMES_EACH).grey, _STEP * _FRAMES_EACH * number
        row[20 : 20 + grey.shape[0], left : left + grey.shape[1]] = grey
    for number, left in enumerate(range(0, row.shape[1] - 640, _STEP)):
        yield number, number / 10, read_photo(row[:, left : left + 640].copy())


def pass_by_photos(db: seenit.BaseCollection, data: Path) -> None:
    """Other objects than the clips', small and one straight after another."""
    labels = {str(each.path): each.label for each in standard_collection(data)}
    photos = [each for each in standard_queries(data) if each.label][::4]
    photos = [photos[row] for row in np.random.default_rng(0).permutation(len(photos))]
    device, named = Device(db.model, Style(), db.link(Filter()), patient=True), set()
    bits = np.zeros(2)
    for frame in panned(photos):
        watched = device.step(*frame)
        named |= {labels.get(hit.source) for hit in watched.hits}
        bits += watched.up_bits, watched.down_bits
    found, (up, down) = sum(each.label in named for each in photos), bits / watched.time_s / 1000
    print(f"Passing {len(photos)} photos: {found} named, at {up:.2f} kbps up and {down:.0f} down.\n")


def compare_speed(db: seenit.BaseCollection, data: Path, repeats: int = 3) -> None:
    """Time by CPU. The collection's answers, which a real device would not compute, are included."""
    sift, rows = cv2.SIFT.create(), []
    for clip in CLIPS:
        frames = decoded(data, clip)
        ours, theirs, sample = [], [], frames[::30]
        for _ in range(repeats):
            start = time.process_time()
            stream(db, frames, Style())
            middle = time.process_time()
            for _, _, photo in sample:
                sift.detectAndCompute(photo.grey, None)
            ours.append(len(frames) / (middle - start))
            theirs.append(len(sample) / (time.process_time() - middle))
        size = "×".join(map(str, frames[0][2].size))
        rows.append([clip, size, round(max(ours)), f"{max(theirs):.1f}", f"{max(ours) / max(theirs):.1f}"])
    print_table(["Clip", "Size", "`auto`, frames/s", "OpenCV SIFT, frames/s", "Ratio"], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["auto", "codings", "speed"], help="run one part")
    parser.add_argument("--db", type=Path, help="keep the collection here, for a quicker rerun")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, seenit.open(options.db or Path(folder) / "db") as db:
        fill(db, options.data)
        published = [Style(coding, level) for level in (1, 2, 3) for coding in PUBLISHED]
        for clip in CLIPS if options.only != "speed" else ():
            compare_codings(db, options.data, clip, [Style(), *([] if options.only == "auto" else published)])
        if options.only in (None, "auto"):
            compare_starts(db, options.data)
            pass_by_photos(db, options.data)
        if options.only in (None, "speed"):
            compare_speed(db, options.data)


if __name__ == "__main__":
    main()
