"""How well an outline follows its object in real footage, and what converting costs, on one thread.

The clip has no labelled corners, so an outline is compared with a search for the same photo in that frame.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import seenit
from benchmarks.common import arguments, cpu_timed, print_table, use_one_thread
from benchmarks.footage import TABLETOP, things, within
from seenit.features.geometry import area_of
from seenit.media.playback import PART_S, FootageFile, describe
from seenit.media.transcoding import part
from seenit.media.video import Video

_COMPARED = 6  # frames of each appearance
_CONVERTED = ("video/crossing/clip.avi", TABLETOP, "video/edited/big_buck_bunny_0_30.webm")


def follow_objects(db: seenit.BaseCollection, data: Path) -> list[tuple[str, str]]:
    db.add(data / TABLETOP)
    clear, strays, errors, stale, cpu_s, followed_s, n_hits, absent = [], 0, [], [], 0.0, 0.0, 0, 0
    with Video(data / TABLETOP) as video:
        for thing in things(data):
            found = [(hit, photo) for photo in thing.photos for hit in db.search(photo, points=True).hits]
            if not found:
                continue
            hit, photo = max(found, key=lambda each: each[0].score)
            frames, ms = cpu_timed(lambda hit=hit: list(db.footage.follow(hit)))
            cpu_s, followed_s, n_hits = cpu_s + ms / 1000, followed_s + hit.end_s - hit.start_s, n_hits + 1
            is_clear = within(np.array([frame.time_s for frame in frames]), thing.clear)
            clear += [frame.outline is not None for frame, kept in zip(frames, is_clear, strict=True) if kept]
            drawn = [frame for frame in frames if frame.outline]
            for frame in drawn[:: max(1, len(drawn) // _COMPARED)]:
                for there in seenit.compare(video.frame_at(frame.time_s).photo(9999).rgb, photo).hits[:1]:
                    middle, side = np.mean(there.outline_in_item, 0), area_of(np.array(frame.outline)) ** 0.5
                    errors.append(np.linalg.norm(np.mean(frame.outline, 0) - middle) / side)
                    stale.append(np.linalg.norm(np.mean(hit.outline_in_item, 0) - middle) / side)
            # The answer should be "nowhere" for four seconds in which it is out of view, among the others.
            start_s = (hit.best_s + 15) % 26
            for frame in db.footage.follow(replace(hit, start_s=start_s, end_s=start_s + PART_S)):
                if not within(np.array([frame.time_s]), np.add(thing.visible, (-1, 1)))[0]:
                    absent, strays = absent + 1, strays + (frame.outline is not None)

    def spread(values: list[float]) -> str:
        return "{:.1%}; {:.1%}".format(*np.percentile(values, [50, 95]))

    return [
        (f"Clear frames with an outline, of {len(clear):,} in {n_hits} appearances", f"{np.mean(clear):.1%}"),
        (
            f"Its centre's distance, over its side, in {len(errors)} frames: median; 95th centile",
            spread(errors),
        ),
        ("The same for an outline that stays where the best frame has it", spread(stale)),
        (f"Frames with an outline, of {absent:,} in which the object is out of view", str(strays)),
        ("Following: times real time", f"{followed_s / cpu_s:.1f}"),
    ]


def convert(path: Path) -> tuple[str, str]:
    file, seconds = FootageFile(path), []
    for number in (5, 1, 3):
        seconds.append(cpu_timed(partial(part, file, number))[1] / 1000)
    width, height = describe(file).size
    return f"Converting {path.suffix}, {width}×{height}: times real time", f"{PART_S / np.mean(seconds):.1f}"


def main() -> None:
    data = arguments(__doc__).parse_args().data
    use_one_thread()
    with tempfile.TemporaryDirectory() as folder, seenit.open(Path(folder, "db")) as db:
        rows = follow_objects(db, data)
    print_table(["", "Measured"], [*rows, *(convert(data / name) for name in _CONVERTED)])


if __name__ == "__main__":
    main()
