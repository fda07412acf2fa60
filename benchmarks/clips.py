"""Three-second clips among an hour of footage, beside whole-frame hashes; and the report of appearances.

Every clip is asked twice: with its video in the archive, and with only that video filtered out. What remains
then is the other half of the same real clip, or the same studios and logo in the other made-up videos.
The folder is kept, and used again. The hashes need `pip install pdqhash`.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

import seenit
from benchmarks.clip_inputs import (
    CHANGES,
    Clip,
    clips_of,
    frames_of,
    logo_box,
    made_up_videos,
    real_videos,
    with_logo,
    write_video,
)
from benchmarks.common import arguments, cpu_timed, distractors, photo_set, print_table, use_one_thread
from benchmarks.footage import BOOK, TABLETOP, things
from seenit.collection.local import Collection
from seenit.media.video import Video

_TOLERANCE_S = 0.3
_HASH_SIDE, _HASH_DISTANCE, _HASH_QUALITY = 256, 31, 50  # the last two are vPDQ's defaults
_KINDS = {"real": ("Real", 2), "unseen": ("Real, not tuned on", 2), "made": ("Made up", 1)}
_PARTS = [*_KINDS, "report", "logos"]

Stretch = tuple[str, float, float, float, float]  # a video's name; start and end in the query, then in it


def stretches(db: Collection, path: Path, videos: Sequence[str]) -> list[Stretch]:
    hits = db.search(path, where={"label": list(videos)}).hits
    return [(hit.label, hit.query_start_s, hit.query_end_s, hit.start_s, hit.end_s) for hit in hits]


def is_placed(clip: Clip, found: Sequence[Stretch]) -> bool:
    """Every part needs a hit whose four times are all within the tolerance."""
    return all(
        any(
            name == clip.video and np.abs(np.subtract(times, part)).max() <= _TOLERANCE_S
            for name, *times in found
        )
        for part in clip.parts
    )


def is_astray(clip: Clip, found: Sequence[Stretch]) -> bool:
    """Say whether any hit names footage of which the clip shows nothing."""
    return any(
        name != clip.video or not any(start_s < part[3] and part[2] < end_s for part in clip.parts)
        for name, _, _, start_s, end_s in found
    )


class FrameHashes:
    """PDQ of a frame a second, as vPDQ keeps them. To be generous, eight a second of the query are tried, in
    a mirror too, one match is enough, and a clip counts as placed if one matched frame of each part is."""

    def __init__(self, videos: Sequence[Path], cache: Path) -> None:
        if not cache.exists():
            rows = [
                (path.name, time_s, bits[0]) for path in videos for time_s, bits in self._hashes(path, 1.0)
            ]
            np.savez(cache, **dict(zip(("names", "times", "bits"), zip(*rows, strict=True), strict=True)))
        self._names, self._times, bits = np.load(cache).values()
        self._signs = 2 * bits.astype(np.float32) - 1

    @staticmethod
    def _hashes(path: Path, step_s: float) -> list[tuple[float, np.ndarray]]:
        import pdqhash

        found, next_s = [], 0.0
        with Video(path, threads=1) as video:
            for frame in video.frames():
                if frame.time_s >= next_s - 1e-3:
                    next_s += step_s
                    turned, quality = pdqhash.compute_dihedral(frame.photo(_HASH_SIDE).rgb)
                    found += [(frame.time_s, np.array(turned, np.uint8))] * (quality >= _HASH_QUALITY)
        return found

    def judge(self, clip: Clip, path: Path) -> tuple[bool, bool]:
        """Return whether the clip is placed, and whether it matches when its video is absent."""
        if not (hashes := self._hashes(path, 1 / 8)):
            return False, False
        times, bits = map(np.array, zip(*hashes, strict=True))
        distances = ((256 - (2 * bits.astype(np.float32) - 1) @ self._signs.T) / 2).min(1)
        own, placed = self._names == clip.video, []
        for start_s, end_s, *in_video in clip.parts:
            part = np.where(((times >= start_s) & (times < end_s))[:, None], distances, 256)
            frame, stored = np.unravel_index(part.argmin(), part.shape)
            error_s = abs(np.interp(times[frame], (start_s, end_s), in_video) - self._times[stored])
            placed.append(part.min() <= _HASH_DISTANCE and own[stored] and error_s <= _TOLERANCE_S)
        return all(placed), bool(distances[:, ~own].min() <= _HASH_DISTANCE)


def measure_clips(db: Collection, videos: Sequence[Path], folder: Path, kinds: Sequence[str]) -> None:
    hashes, names = FrameHashes(videos, folder / "hashes.npz"), [video.name for video in videos]
    for kind in kinds:
        title, count = _KINDS[kind]
        rows: dict[str, list[list[float]]] = defaultdict(list)
        for video in (each for each in videos if each.name.startswith(kind)):
            for clip in clips_of(video, count, folder / "clips"):
                path = folder / "clips" / clip.file
                found, ms = cpu_timed(stretches, db, path, names)
                false, absent_ms = cpu_timed(
                    stretches, db, path, [name for name in names if name != clip.video]
                )
                (hashed, fooled), hash_ms = cpu_timed(hashes.judge, clip, path)
                row = [
                    is_placed(clip, found),
                    bool(found),
                    is_astray(clip, found),
                    bool(false),
                    hashed,
                    fooled,
                ]
                for change in (clip.change, "all"):
                    rows[change].append([*row, ms, absent_ms, hash_ms, 1000 * clip.parts[-1][1]])
        header = [
            title,
            "Clips",
            "Placed",
            "Found",
            "Astray",
            "Absent, matched",
            "PDQ: placed",
            "absent, matched",
        ]
        totals = {change: np.sum(rows[change], 0) for change in (*CHANGES, "all") if rows[change]}
        print_table(
            header, ([change, len(rows[change]), *total[:6].astype(int)] for change, total in totals.items())
        )
        if totals:
            speeds = totals["all"][9] / totals["all"][6:9]
            print("Times real time: {:.1f} present, {:.1f} absent, {:.1f} PDQ\n".format(*speeds), flush=True)


def _seconds(intervals: Sequence[tuple[float, float]]) -> set[int]:
    """Return the tenths of a second that the intervals cover."""
    return {tenth for start_s, end_s in intervals for tenth in range(round(10 * start_s), round(10 * end_s))}


def measure_report(archive: Collection, data: Path, every: int) -> None:
    """1,000 photos: the objects on the table, the book, things in no video, and made-up shots' photos."""
    real = [path for thing in things(data) for path in thing.photos] + [data / "video/book/refs/cover.jpg"]
    absent = [photo.path for name in ("objects", "stockholm") for photo in photo_set(data, name, "refs")]
    made = [photo.path for photo in distractors(data)][: 1000 - len(real) - len(absent)]
    with TemporaryDirectory() as scratch:
        archive.backup(Path(scratch) / "db")
        with Collection(Path(scratch) / "db") as db:
            db.add(real + absent + made, jobs=1)
            db.settle(wait=True)
            db.appearances(db.list(kind="photo")[0])
            report, ms = cpu_timed(db.appearances)
    reported: dict[str, dict[str, set[int]]] = defaultdict(dict)
    for each in report:
        reported[each.source][each.video_label] = _seconds(
            [(one.start_s, one.end_s) for one in each.intervals]
        )
    count = sum(len(each.intervals) for each in report)
    print(f"The report took {ms / 1000:.1f} s, and has {count:,} intervals\n")
    groups = {"In real footage": real, "In no footage": absent[::every], "In made-up footage": made[::every]}
    search = partial(archive.search, top=10_000)
    header = [
        "Photos",
        "Compared",
        "Same videos",
        "Seconds in both",
        "Only in the report",
        "Only in single searches",
    ]
    print_table(
        header, ([name, len(paths), *_agreement(paths, reported, search)] for name, paths in groups.items())
    )


def _agreement(paths: Sequence[Path], reported: dict, search: Callable[[Path], seenit.Result]) -> list[float]:
    totals = np.zeros(4)
    for path in paths:
        single = {
            (hit.label, tenth) for hit in search(path).hits for tenth in _seconds([(hit.start_s, hit.end_s)])
        }
        listed = {(video, tenth) for video, tenths in reported[str(path)].items() for tenth in tenths}
        same = {video for video, _ in single} == {video for video, _ in listed}
        totals += same, len(single & listed) / 10, len(listed - single) / 10, len(single - listed) / 10
    return [round(total) for total in totals]


def measure_logos(data: Path) -> None:
    """One logo over a fixed camera and over edited footage, and stills of other footage under that logo."""
    rng, rows = np.random.default_rng(0), []
    others = [frame for name in (TABLETOP, BOOK) for frame in frames_of(data / name)[0][::45]][:20]
    for title, name in (("Fixed camera", "video/crossing/clip.avi"), ("Edited", "video/edited/bikes.mp4")):
        frames, rate, _ = frames_of(data / name, 0, 10)
        height, width = frames[0].shape[:2]
        stills = [with_logo(cv2.resize(frame, (width, height))) for frame in others]
        own = [with_logo(frame) for frame in frames][:: len(frames) // 20][:20]
        x, y, _, down = box = logo_box(width)
        corners = [
            (rng.uniform(y + down + 20, 0.8 * height), rng.uniform(0.4 * width, x - 40)) for _ in stills
        ]
        with TemporaryDirectory() as scratch, Collection(Path(scratch) / "db") as db:
            write_video(Path(scratch) / "video.mp4", frames, rate)
            db.add(Path(scratch) / "video.mp4", jobs=1)
            boxed = [db.search(still, box=np.add(box, (-8, -8, 16, 16)).tolist()).hits for still in stills]
            whole = sum(sum(hit.end_s - hit.start_s for hit in hits) > 9 for hits in boxed)
            crops = [
                [each[: int(low), int(left) :] for each, (low, left) in zip(some, corners, strict=True)]
                for some in (stills, own)
            ]
            rows.append(
                [title, whole, *(sum(bool(db.search(each)) for each in some) for some in (stills, *crops))]
            )
    print_table(
        ["Of 20", "Boxes that find it throughout", "Other stills", "Their corners", "Own corners"], rows
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the footage, the clips and the collection")
    parser.add_argument(
        "--more", type=Path, nargs="*", default=[], help="real clips that nothing was tuned on"
    )
    parser.add_argument("--parts", nargs="*", choices=_PARTS, default=_PARTS)
    parser.add_argument(
        "--every", type=int, default=3, help="compare one photo in so many with its own search"
    )
    options = parser.parse_args()
    use_one_thread()
    if "logos" in options.parts:
        measure_logos(options.data)
    for name in ("videos", "clips"):
        (options.folder / name).mkdir(parents=True, exist_ok=True)
    real_videos(options.data, options.more, options.folder / "videos")
    made_up_videos(options.data, options.folder / "videos", 3400)
    videos = sorted((options.folder / "videos").glob("*.mp4"))
    with Collection(options.folder / "archive") as db:
        started = time.process_time()
        for video in videos:
            db.add(video, label=video.name, jobs=1)
        db.settle(wait=True)
        seconds = sum(db.timeline(item.id).indexed_s for item in db)
        with db.database.read() as connection:
            (stored,) = connection.execute("SELECT sum(length(data)) FROM filmstrips").fetchone()
        print(
            f"{seconds / 60:.1f} minutes, {db.info().views:,} keyframes, {stored / 1e6:.1f} MB of filmstrips"
        )
        print(f"Adding took {time.process_time() - started:.0f} s\n", flush=True)
        db.search(videos[-1])  # which compiles the kernels
        measure_clips(db, videos, options.folder, [part for part in options.parts if part in _KINDS])
        if "report" in options.parts:
            measure_report(db, options.data, options.every)


if __name__ == "__main__":
    main()
