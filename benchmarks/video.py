"""Finding objects and stills in the public clips, and what indexing them costs, on one thread.

`benchmarks.video_parts` measures each published part, and `benchmarks.video_hours` a large archive.
"""

import tempfile
from functools import partial
from pathlib import Path

import av
import numpy as np

from benchmarks.common import (
    arguments,
    cpu_timed,
    folder_bytes,
    print_table,
    standard_collection,
    use_one_thread,
)
from benchmarks.footage import CLIPS, CUTS, TABLETOP, stills, things, within
from seenit.codes.model import Model
from seenit.collection.local import Collection
from seenit.media.video import Video
from seenit.video.training import train_preset

_STILLS = 150  # of each edited clip


def find_objects(collection: Collection, data: Path) -> dict[str, str]:
    with Video(data / TABLETOP) as video:
        times = np.array([frame.time_s for frame in video.frames()])
    found = covered = clear = strays = photos = 0
    for thing in things(data):
        hits = [hit for photo in thing.photos for hit in collection.search(photo).hits]
        on_table = [(hit.start_s, hit.end_s) for hit in hits if hit.source == str(data / TABLETOP)]
        allowed = np.add(thing.visible, (-1, 1))
        photos += sum(hit.start_s is None for hit in hits)
        strays += sum(hit.start_s is not None for hit in hits) - len(on_table)
        strays += sum(not within(np.linspace(*interval), allowed).all() for interval in on_table)
        seen = within(times, thing.clear) & within(times, np.reshape(on_table, (-1, 2)))
        found, covered, clear = (
            found + seen.any(),
            covered + seen.sum(),
            clear + within(times, thing.clear).sum(),
        )
    return {
        "Objects found, of 10": str(found),
        "Clear frames covered": f"{covered / clear:.1%}",
        "Hits in video over a second outside `any`, or for the absent object": str(strays),
        "Hits on unrelated photos, from the 30 queries": str(photos),
    }


def find_stills(collection: Collection, data: Path) -> dict[str, str]:
    right, rng = [], np.random.default_rng(0)
    for still in (still for clip in CUTS for still in stills(data / clip, _STILLS, rng)):
        first = collection.search(still.jpeg).hits[:1]
        right.append(
            any(hit.source == str(still.clip) and hit.start_s <= still.time_s <= hit.end_s for hit in first)
        )
    return {f"Stills whose first hit holds their time, of {len(right)}": f"{np.mean(right):.1%}"}


def find_cuts(collection: Collection, data: Path) -> dict[str, str]:
    errors, extra = [], 0
    for clip in (TABLETOP, *CUTS):
        with Video(data / clip) as video:
            shots = collection.timeline(collection.resolve(str(data / clip))[0].id).shots
            cuts = np.array([shot.start_s * video.frame_rate for shot in shots[1:]])
        errors += [np.abs(cuts - cut).min(initial=np.inf) for cut in CUTS.get(clip, ())]
        extra += len(cuts) - len(CUTS.get(clip, ()))
    found = sum(error <= 2 for error in errors)
    return {"Listed cuts within 2 frames; other cuts": f"{found} of {len(errors)}; {extra}"}


def accuracy(data: Path, model: Model) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder, Collection(folder, model=model) as collection:
        collection.add([photo.path for photo in standard_collection(data)], jobs=1)
        collection.add([data / clip for clip in (TABLETOP, *CUTS)], jobs=1)
        return find_objects(collection, data) | find_stills(collection, data) | find_cuts(collection, data)


def decode(path: Path) -> None:
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass


def speed(data: Path, model: Model, repeats: int) -> dict[str, str]:
    figures = {}
    for path in (data / clip for clip in CLIPS):
        seconds = []
        for _ in range(repeats):
            with (
                tempfile.TemporaryDirectory() as folder,
                Collection(folder, create=True, model=model) as collection,
            ):
                collection.warm()
                add = partial(collection.add, path, jobs=1)
                seconds.append([cpu_timed(work)[1] / 1000 for work in (partial(decode, path), add)])
                duration_s = collection.timeline(1).duration_s or 0
        decoding, indexing = np.min(seconds, axis=0)
        name = f"`{path.parent.name}/{path.name}`: times real time; times decoding"
        figures[name] = f"{duration_s / indexing:.1f}; {indexing / decoding:.1f}"
    return figures


def size(data: Path, model: Model) -> dict[str, str]:
    """Weigh the closed folder before and after, so that postings, thumbnails and half-empty pages count."""
    with tempfile.TemporaryDirectory() as folder:
        Collection(folder, create=True, model=model).close()
        before = folder_bytes(folder)
        with Collection(folder) as collection:
            ids = collection.add([data / clip for clip in CUTS], jobs=1).ids
            seconds, info = sum(collection.timeline(each).indexed_s for each in ids), collection.info()
        assert info.segments, "the postings must be on disk"
        return {
            "Edited clips: keyframes a second": f"{info.views / seconds:.2f}",
            "Edited clips: MB an hour": f"{(folder_bytes(folder) - before) / 1e6 * 3600 / seconds:.0f}",
        }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--preset", action="store_true", help="train and measure video-google instead")
    options = parser.parse_args()
    use_one_thread()
    data = options.data.absolute()
    model = train_preset([data / clip for clip in CLIPS]) if options.preset else Model.shipped()
    figures = accuracy(data, model) | speed(data, model, 1 if options.preset else 3) | size(data, model)
    print_table(["", "Preset" if options.preset else "Default"], figures.items())


if __name__ == "__main__":
    main()
