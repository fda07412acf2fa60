"""Tracks from video: IDF1 and MOTA by py-motmetrics, walks found at the right time, and speed on one core.

Everything goes through the public `tracks.add` and `tracks.search`. Times are the process's CPU time.
"""

import itertools
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import motmetrics
import numpy as np

import seenit
from benchmarks.common import arguments, print_table, use_one_thread
from benchmarks.made_up_footage import Figure, acted, disturbed, ground, write_video
from seenit import Selection, Track, TrackQuery
from seenit.media.video import Video
from seenit.tracks.base import BaseTracks
from seenit.tracks.records import TrackResult

WALK_S = 4.0
HEADER = [
    "Footage",
    "Objects",
    "Tracks",
    "IDF1",
    "MOTA",
    "Switches",
    "Recall",
    "Walks found",
    "Times real time",
]


def annotated(path: Path) -> list[Track]:
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    people = (rows[rows[:, 0] == name] for name in np.unique(rows[:, 0]))
    return [
        boxed(int(each[0, 0]), each[:, 1], np.c_[each[:, 2:4] - each[:, 4:] / 2, each[:, 4:]])
        for each in people
    ]


def boxed(name: int, times: np.ndarray, boxes: np.ndarray) -> Track:
    return Track(name, np.c_[times, boxes[:, :2] + boxes[:, 2:] * (0.5, 1)], boxes=boxes)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union. The scorer's own function for this does not run on numpy 2."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=2)
    return shared / (a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - shared)


def at(tracks: list[Track], time_s: float) -> tuple[list[int], np.ndarray]:
    there = [each for each in tracks if each.samples[0, 0] - 1e-3 <= time_s <= each.samples[-1, 0] + 1e-3]
    boxes = [[np.interp(time_s, each.samples[:, 0], column) for column in each.boxes.T] for each in there]
    return [int(each.object) for each in there], np.reshape(boxes, (-1, 4))


def scores(truth: list[Track], found: list[Track], times: np.ndarray) -> list[str]:
    tally = motmetrics.MOTAccumulator(auto_id=True)
    for time_s in times:
        (theirs, wanted), (ours, given) = at(truth, time_s), at(found, time_s)
        overlap = overlaps(wanted, given)
        tally.update(theirs, ours, np.where(overlap >= 0.5, 1 - overlap, np.nan))
    row = (
        motmetrics.metrics.create().compute(tally, metrics=["idf1", "mota", "num_switches", "recall"]).iloc[0]
    )
    return [f"{row.idf1:.3f}", f"{row.mota:.3f}", f"{row.num_switches:.0f}", f"{row.recall:.3f}"]


def walks(truth: list[Track]) -> Iterator[np.ndarray]:
    """Yield four seconds from each whole second of each track, if it covers at least its own height."""
    for track in truth:
        times = track.samples[:, 0]
        for start_s in np.arange(times[0], times[-1] - WALK_S + 1e-6):
            walk = track.samples[inside := (times > start_s - 1e-6) & (times < start_s + WALK_S + 1e-6)]
            if np.hypot(*np.ptp(walk[:, 1:], axis=0)) >= track.boxes[inside, 3].mean():
                yield walk


def ask(store: BaseTracks, walk: np.ndarray) -> TrackResult:
    return store.search(TrackQuery([Track("walk", walk - (walk[0, 0], 0, 0))]), top=1)


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})"


def found_in_time(store: BaseTracks, walk: np.ndarray) -> bool:
    return bool(result := ask(store, walk)) and abs(result.hits[0].start_s - walk[0, 0]) <= 1


def new_store(scratch: Path) -> BaseTracks:
    return seenit.Collection(tempfile.mkdtemp(dir=scratch), create=True).tracks


def added(video: Path, scratch: Path) -> tuple[BaseTracks, list[Track], float]:
    """Return a store with this video, its tracks, and how many times real time it was added at."""
    store, started = new_store(scratch), time.process_time()
    (recording,) = store.add(video)
    speed = recording.videos[0].duration_s / (time.process_time() - started)
    return store, store.read(Selection(recording.id)), speed


def measured(
    name: str, video: Path, truth: list[Track], scratch: Path, shown: list[Track] | None = None
) -> list[object]:
    """`shown` has the true boxes where the camera's shake has moved them."""
    store, found, speed = added(video, scratch)
    with Video(video) as opened:
        times = np.array([frame.time_s for frame in opened.frames()])
    right = share([found_in_time(store, walk) for walk in walks(truth)])
    return [name, len(truth), len(found), *scores(shown or truth, found, times), right, f"{speed:.1f}"]


def shaken(truth: list[Track], shifts: np.ndarray, fps: float) -> list[Track]:
    moves = (
        np.pad(shifts[np.round(each.samples[:, 0] * fps).astype(int)], ((0, 0), (0, 2))) for each in truth
    )
    return [
        Track(each.object, each.samples, boxes=each.boxes + move)
        for each, move in zip(truth, moves, strict=True)
    ]


def frames_of(video: Path, side: int) -> Iterator[np.ndarray]:
    with Video(video) as opened:
        yield from (frame.photo(side).rgb for frame in opened.frames())


def crossing(folder: Path, scratch: Path, quick: bool) -> Iterator[list[object]]:
    clip, truth = folder / "clip.avi", annotated(folder / "people.csv")
    yield measured("`crossing`", clip, truth, scratch)
    if quick:
        return
    shifts = np.random.default_rng(0).normal(0, 3, (795, 2))
    frames = disturbed(frames_of(clip, 768), shifts, lambda number: 1 - number / 1590)
    video = write_video(scratch / "shaken.mp4", frames)
    yield measured(
        "The same, shaken by 3 px and fading to half", video, truth, scratch, shaken(truth, shifts, 10)
    )
    small = [boxed(int(each.object), each.samples[:, 0], each.boxes * 320 / 768) for each in truth]
    yield measured(
        "The same, at 320×240", write_video(scratch / "small.mp4", frames_of(clip, 320)), small, scratch
    )


def square(scratch: Path, seed: int) -> list[object]:
    """A minute of 20 people, a third of whom stop for a while, and 4 vans, with hard shadows."""
    rng, size, fps, figures = np.random.default_rng(seed), (960, 540), 25, []
    for number in range(24):
        van, start_s = number >= 20, rng.uniform(-5, 50)
        left, middle, right = np.c_[[-60, rng.uniform(200, 760), 1020], rng.uniform(140, 520, 3)]
        if van:
            left[1] = middle[1] = right[1]
        points = [left, middle, middle, right][:: rng.choice([-1, 1])]
        legs_s = np.hypot(*np.diff(points, axis=0).T) / (
            rng.uniform(120, 200) if van else rng.uniform(40, 70)
        )
        legs_s[1] = rng.uniform(3, 12) if number % 3 == 0 else 1e-3
        stops = np.c_[start_s + np.r_[0, legs_s.cumsum()], points].tolist()
        colours = rng.integers(0, 256, 3), rng.integers(0, 110, 3)
        figures.append(Figure(stops, *colours, rng.uniform(55, 68) * (1.2 if van else 1), van))
    times, truth = np.arange(60 * fps) / fps, []
    for number, figure in enumerate(figures):
        boxes = [(time_s, figure.box(time_s, size, 0.9)) for time_s in times]
        rows = np.array(
            [[t, *box] for t, box in boxes if box is not None and 0 < box[0] + box[2] / 2 < size[0]]
        )
        truth += [boxed(number, rows[:, 0], rows[:, 1:])] if len(rows) else []
    shifts = rng.normal(0, 1.5, (len(times), 2))
    frames = acted(figures, ground(size, seed), times, shadow=0.6, perspective=0.9)
    video = write_video(
        scratch / "square.mp4", disturbed(frames, shifts, lambda n: 1 + 0.25 * np.sin(n / 300)), fps
    )
    return measured("Made-up square", video, truth, scratch, shaken(truth, shifts, fps))


def absent(folder: Path, scratch: Path) -> None:
    """Ask for walks that are not there. People share paths, so the annotation itself is the yardstick."""
    truth, found = annotated(folder / "people.csv"), added(folder / "clip.avi", scratch)[1]
    every, rows = list(walks(truth)), []
    for name, tracks in (("From the video", found), ("The annotation", truth)):
        stores = []
        for start_s, end_s in ((0, 80), (0, 40), (40, 80)):
            parts = (
                (each, (each.samples[:, 0] >= start_s) & (each.samples[:, 0] < end_s)) for each in tracks
            )
            stores.append(new_store(scratch))
            stores[-1].add_arrays(
                name, [Track(each.object, each.samples[kept]) for each, kept in parts if kept.any()]
            )
        whole, early, late = stores
        kinds = (
            itertools.chain(
                (ask(early, walk) for walk in every if walk[0, 0] >= 40),
                (ask(late, walk) for walk in every if walk[-1, 0] < 40),
            ),
            (ask(whole, np.c_[walk[:, 0], walk[::-1, 1:]]) for walk in every),
            (ask(whole, np.add(walk, (0, 0, 96))) for walk in every),
        )
        rows.append([name, *(share([not result for result in results]) for results in kinds)])
    print_table(
        ["Absent, and `none`", "From the other half of the clip", "Backwards", "Shifted by 96 px"], rows
    )


def unannotated(clip: Path, scratch: Path) -> list[object]:
    started = time.process_time()
    try:
        _, found, speed = added(clip, scratch)
    except seenit.SeenitError as error:
        return [clip.name, f"{error} ({time.process_time() - started:.1f} s)", "", ""]
    end_s = max(each.samples[-1, 0] for each in found)
    counts = np.bincount([len(at(found, time_s)[0]) for time_s in np.arange(0, end_s, 0.1)])
    return [
        clip.name,
        len(found),
        f"{counts.argmax()}, {counts.max() / counts.sum():.0%} of the time",
        f"{speed:.1f}",
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["crossing", "square", "absent", "clips"])
    parser.add_argument("--quick", action="store_true", help="leave out the spoiled copies of crossing")
    parser.add_argument("--seed", type=int, default=1, help="of the made-up square")
    parser.add_argument("--clip", type=Path, action="append", default=[], help="a video without annotation")
    given = parser.parse_args()
    use_one_thread()
    videos = given.data / "video"
    with tempfile.TemporaryDirectory() as folder:
        scratch, rows = Path(folder), []
        if given.only in (None, "crossing"):
            rows += crossing(videos / "crossing", scratch, given.quick)
        if given.only in (None, "square"):
            rows.append(square(scratch, given.seed))
        if rows:
            print_table(HEADER, rows)
        if given.only in (None, "absent"):
            absent(videos / "crossing", scratch)
        if given.only in (None, "clips"):
            moving = [
                videos / "book/clip.mp4",
                videos / "tabletop/clip.mov",
                *sorted(videos.glob("edited/*")),
            ]
            rows = [unannotated(clip, scratch) for clip in [*given.clip, *moving]]
            print_table(["Clip", "Tracks", "Objects at once", "Times real time"], rows)


if __name__ == "__main__":
    main()
