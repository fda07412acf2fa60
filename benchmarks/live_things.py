"""Live recognition of small, slanted, solid and look-alike things, and how steady outlines and poses are."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import seenit
from benchmarks import live_clips
from benchmarks.common import arguments, photo_set, print_table, standard_collection, write_listing
from benchmarks.live import decoded, score, truth_of
from seenit.live.device import Device, Watched
from seenit.media.photos import read_photo
from seenit.records.options import Filter
from seenit.wire.stream import Style

Watcher = Callable[[Iterable[np.ndarray], float, Filter], list[Watched]]

_FAMILIES = {"cartons": 7, "beer": 6, "slides": 8}  # every so many queries, up to 25 of each
_CUBES = {  # a frame of ViSP's mbt/cube, and the corners of what is cut from it as the reference
    "the first frame's cube": (0, [(308, 198), (452, 198), (452, 352), (308, 352)]),
    "a late frame's cube": (150, [(289, 96), (385, 96), (385, 208), (289, 208)]),
    "its top, straightened": (0, [(386, 203), (445, 252), (368, 292), (314, 232)]),
}


def connected(db: seenit.Collection) -> Watcher:
    def watch(frames: Iterable[np.ndarray], rate: float, wanted: Filter) -> list[Watched]:
        device = Device(db.model, Style(), db.link(wanted), True, live_clips.FOV)
        return [device.step(n, n / rate, read_photo(frame)) for n, frame in enumerate(frames)]

    return watch


def packed(db: seenit.Collection) -> Watcher:
    """Look in the whole collection and its thumbnails, as a browser does with a packed one."""
    from seenit.live.device import hit_shown
    from seenit.live.following import Follower
    from seenit.live.spotter import Spotter
    from seenit.live.windows import FramePixels

    def watch(frames: Iterable[np.ndarray], rate: float, wanted: Filter) -> list[Watched]:
        follower, spotter, watched = Follower(), Spotter(), []
        with db.snapshot(wanted) as snapshot:
            for number, grey in enumerate(frames):
                follower.advance(grey, 1.0, number / rate)
                if follower.wants_look():
                    pixels = FramePixels(grey, None, 1.0)
                    follower.take(spotter.look(pixels, pixels, follower.ask(), snapshot).findings)
                shown = follower.shown(grey.shape[::-1], live_clips.FOV)
                hits = tuple(hit_shown(each, snapshot.references([each.view])[0].view) for each in shown)
                watched.append(Watched(number, number / rate, hits, 0, 0, True, read_photo(grey)))
        return watched

    return watch


def spread(errors: Sequence[np.ndarray]) -> list[str]:
    """Return the median clip's root mean square error, and that of its change from frame to frame."""
    usable = [each for each in errors if np.isfinite(np.diff(each, axis=0)).any()]
    both = [[np.nanmean((e**2).sum(-1)) for e in (each, np.diff(each, axis=0))] for each in usable]
    return [f"{value:.2f}" for value in np.sqrt(np.median(both, 0))] if both else ["", ""]


def made_up(watchers: dict[str, Watcher], data: Path, labels: set[str], count: int) -> None:
    rows = []
    for kind in live_clips.KINDS:
        clips = live_clips.made_up(data, kind, count, first=48)  # the settings were chosen on those before
        for name, watch in watchers.items():
            shares, false, corners, turns = [], 0, [], []
            for clip in clips:
                watched = watch(clip.frames, live_clips.RATE, Filter())
                shares.append(np.mean([any(hit.label in clip.labels for hit in w.hits) for w in watched]))
                absent = watch(
                    clip.frames[:30], live_clips.RATE, Filter.of({"label": labels - {*clip.labels}})
                )
                false += any(hit.label not in clip.labels for w in watched + absent for hit in w.hits)
                corners.append(np.full(clip.outlines.shape, np.nan))
                turns.append(np.full((len(watched), 3), np.nan))
                for w in watched:
                    for hit in (hit for hit in w.hits if hit.label == clip.labels[0]):
                        corners[-1][w.frame] = hit.outline - clip.outlines[w.frame]
                        if pose := getattr(hit, "pose", None):
                            off = np.array(pose)[:3, :3] @ clip.poses[w.frame, :3, :3].T
                            turns[-1][w.frame] = np.degrees(cv2.Rodrigues(off)[0].ravel())
            found = f"{np.count_nonzero(shares)} of {count}", f"{np.mean(shares):.0%}", false
            rows.append([kind, name, *found, *spread(corners), *spread(turns)])
    steadiness = "Corner error, px", "Jitter, px", "Pose error, °", "Jitter, °"
    print_table(["Clips", "Way", "Found", "Frames shown", "With a false label", *steadiness], rows)


def altered_tabletop(watchers: dict[str, Watcher], data: Path) -> None:
    greys, rows = [photo.grey for _, _, photo in decoded(data, "tabletop")], []
    for name, shares in (("as it is", (1, 1)), ("at 45%", (0.45, 0.45)), ("45% as high", (1, 0.45))):
        for way, watch in watchers.items():
            watched = watch((live_clips.shrunk(grey, *shares) for grey in greys), 29, Filter())
            got = score(watched, truth_of(data, "tabletop", len(greys)))
            rows.append([name, way, got["found"], f"{got['right']:.0f}%", f"{got['false']:.1f}%"])
    print_table(["`tabletop`", "Way", "Found of 10", "Clear views", "False alarms"], rows)


def cubes(db: seenit.Collection, watchers: dict[str, Watcher], folder: Path) -> None:
    frames, rows = [cv2.imread(str(path), 0) for path in sorted(folder.glob("*.pgm"))], []
    for name, (number, corners) in _CUBES.items():
        quad = np.array(corners, np.float32)
        width, height = (round(float(np.linalg.norm(quad[corner] - quad[0]))) for corner in (1, 3))
        upright = np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32)
        warp = cv2.getPerspectiveTransform(quad, upright)
        db.add(cv2.warpPerspective(frames[number], warp, (width, height)), label="cube")
        runs = [watch(frames, 30, Filter()) for watch in watchers.values()]
        shares = [np.mean([any(hit.label == "cube" for hit in w.hits) for w in run]) for run in runs]
        false = sum(hit.label != "cube" for run in runs for w in run for hit in w.hits)
        rows.append([name, *(f"{share:.0%}" for share in shares), false])
        db.remove("cube")
    print_table(["Reference", *watchers, "False labels"], rows)


def look_alikes(watchers: dict[str, Watcher], data: Path, labels: set[str]) -> None:
    """Hold each photo, shaking, before the camera for 3 s: with its item in the collection, and without."""
    counts, total = {name: np.zeros(3, int) for name in watchers}, 0
    for family, step in _FAMILIES.items():
        for query in [each for each in photo_set(data / "families", family, "queries") if each.label][::step][
            :25
        ]:
            grey, total = read_photo(query.path).grey, total + 1
            shakes = (np.array([[1, 0, 5 * np.sin(n)], [0, 1, 5 * np.cos(n)]]) for n in range(18))
            frames = [
                cv2.warpAffine(grey, each, grey.shape[::-1], borderMode=cv2.BORDER_REFLECT) for each in shakes
            ]
            for name, watch in watchers.items():
                present, absent = (
                    {hit.label for w in watch(frames, 6, wanted) for hit in w.hits}
                    for wanted in (Filter(), Filter.of({"label": labels - {query.label}}))
                )
                counts[name] += query.label in present, bool(present - {query.label}), bool(absent)
    rows = [[name, *each] for name, each in counts.items()]
    print_table([f"Of {total} look-alikes", "Named", "Ever misnamed", "Ever fooled when absent"], rows)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cube", type=Path, help="the folder mbt/cube of ViSP's images")
    parser.add_argument("--clips", type=int, default=10, help="made-up clips of each kind")
    parser.add_argument("--db", type=Path, help="keep the collection here, for a quicker rerun")
    parser.add_argument("--only", choices=["made-up", "real", "look-alikes"], help="run one part")
    options, _ = parser.parse_args(), cv2.setNumThreads(1)
    data = options.data
    with tempfile.TemporaryDirectory() as folder, seenit.open(options.db or Path(folder) / "db") as db:
        families = [each for name in _FAMILIES for each in photo_set(data / "families", name, "refs")]
        photos = [replace(each, label=each.label or "other") for each in standard_collection(data) + families]
        db.add(write_listing(Path(folder), photos))
        db.add(data / "video/tabletop/refs", label_from="folder")
        watchers, labels = {"connected": connected(db), "packed": packed(db)}, {str(p.label) for p in photos}
        if options.only in (None, "real"):
            altered_tabletop(watchers, data)
            if options.cube:
                cubes(db, watchers, options.cube)
        if options.only in (None, "made-up"):
            made_up(watchers, data, labels, options.clips)
        if options.only in (None, "look-alikes"):
            look_alikes(watchers, data, labels)


if __name__ == "__main__":
    main()
