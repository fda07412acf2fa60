"""The scanner in Node and Chromium: answers, speed, size, a live camera, and MindAR beside it.

python -m benchmarks.scanner DATA WORK [stills] [memory] [camera] [connected] [mindar --mind-ar FOLDER]

WORK keeps collections and MindAR's work between runs. FOLDER is an installed `mind-ar` package.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

import seenit
from benchmarks import live_clips
from benchmarks import scanner_rig as rig
from benchmarks.common import (
    Labelled,
    arguments,
    cpu_timed,
    photo_set,
    print_table,
    standard_collection,
    use_one_thread,
    write_listing,
)
from seenit.media.photos import read_photo
from seenit.server.app import create_app
from seenit.server.service import ServerSettings
from tests.served import running_app

PARTS = ("stills", "memory", "camera", "connected", "mindar")
_COPIES = 8  # of the standard index, for 10,440 items
_ENTRANCES, _BETWEEN, _IN_VIEW = 8, 45, 45  # things that come into view, and frames without and with each
_COMPARED_FRAMES = 45


def collection(data: Path, work: Path, with_clips: bool = False) -> seenit.Collection:
    """The standard collection, or that and the references of the two real clips."""
    folder = work / ("with-clips" if with_clips else "standard")
    if folder.exists():
        return seenit.Collection(folder)
    if not with_clips:
        (db := seenit.Collection(folder)).add(write_listing(work, standard_collection(data)), jobs=1)
        return db
    with collection(data, work) as standard:
        standard.backup(folder)
    (db := seenit.Collection(folder)).add(data / "video/book/refs/cover.jpg", label="book")
    db.add(data / "video/tabletop/refs", label_from="folder", jobs=1)
    return db


def clip_frames(path: Path) -> Iterator[np.ndarray]:
    with av.open(path) as container:
        yield from (frame.to_ndarray(format="rgb24") for frame in container.decode(video=0))


def stills(data: Path, work: Path) -> None:
    queries = photo_set(data, "objects", "queries")
    pictures = [read_photo(query.path, 4000).rgb for query in queries]
    paths, python = rig.write_pictures(work, "queries", pictures), []
    with collection(data, work) as db:
        report, ms = cpu_timed(db.pack, work / "pack")
        db.warm()
        for pixels in pictures:
            result, search_ms = cpu_timed(db.search, pixels)
            first = {"id": result.hits[0].id, "label": result.hits[0].label} if result.hits else {"id": None}
            python.append(first | {"verdict": result.verdict, "ms": search_ms, "first_ms": search_ms})
    manifest = json.loads((work / "pack/seenit.json").read_text())
    index = sum((work / f"pack/seenit-data/{name}.bin").stat().st_size for name in manifest["chunks"])
    index += len(json.dumps(manifest["details"]))
    later = (report.total_bytes - report.first_bytes) / report.items
    print(f"{report}, in {ms / 1000:.1f} s of CPU")
    print(f"{report.first_bytes - index:,} bytes + {index // report.items:,} an item; {later:.0f} more\n")
    runs = {"Python": python, "Node": rig.in_node(work, "pack", "stills", paths)["rows"]}
    with rig.chromium(work, cpu_clock=True) as page:
        runs["Chromium"] = rig.in_page(page, "pack", "stills", paths)
    header = ["", "Same first hit", "Right", "False matches", "Median CPU ms", "With details to read"]
    print_table(header, ([name, *_scored(rows, python, queries)] for name, rows in runs.items()))


def _scored(rows: list[dict], python: list[dict], queries: list[Labelled]) -> list[Any]:
    same = sum(row["id"] == other["id"] for row, other in zip(rows, python, strict=True))
    named = [
        (row.get("label"), query)
        for row, query in zip(rows, queries, strict=True)
        if row["verdict"] == "match"
    ]
    right = sum(label is not None and label == query.label for label, query in named)
    false = sum(label is None or label not in (query.label, query.also) for label, query in named)
    times = (f"{np.median([row[key] for row in rows[::5]]):.1f}" for key in ("ms", "first_ms"))
    return [f"{same} of {len(rows)}", right, false, *times]


def entrances(data: Path, work: Path, side: int = 640) -> tuple[int, list[tuple[int, str]]]:
    """Make the camera cut from a scene with nothing known to a cover, several times. Return the cuts too."""
    clips, cuts, frames = live_clips.made_up(data, "near", _ENTRANCES), [], []
    for clip, scene in zip(clips, sorted((data / "training").rglob("*.jpg"))[::40], strict=False):
        frames += [cv2.resize(read_photo(scene).grey, live_clips.SIZE)] * _BETWEEN
        cuts.append((len(frames), clip.labels[0]))
        frames += [*clip.frames[:_IN_VIEW]]
    size = (side, side * 3 // 4)
    return rig.write_camera(work, (cv2.resize(frame, size) for frame in frames)), cuts


def memory(data: Path, work: Path) -> None:
    """The standard pack's index is loaded several times, which takes the memory of as many more items."""
    shutil.rmtree(work / "large", ignore_errors=True)
    shutil.copytree(work / "pack", work / "large", copy_function=os.link)
    manifest = json.loads((work / "pack/seenit.json").read_text())
    (work / "large/seenit.json").unlink()
    (work / "large/seenit.json").write_text(json.dumps(manifest | {"chunks": manifest["chunks"] * _COPIES}))
    photos = (read_photo(query.path).rgb for query in photo_set(data, "objects", "queries")[::5])
    node = rig.in_node(work, "large", "stills", rig.write_pictures(work, "some", photos))
    count, _ = entrances(data, work)
    with rig.chromium(work) as page:
        empty = rig.peak_mb(page)
        rig.on_camera(page, "/large/seenit.js", "/large/", count // 2)
        print(
            f"{_COPIES * manifest['items']:,} items. Peak resident MB: Node {node['peak_mb']:.0f}; ", end=""
        )
        print(f"Chromium's tab, with the camera, {rig.peak_mb(page):.0f}, and {empty:.0f} when empty\n")


def camera(data: Path, work: Path) -> None:
    with collection(data, work) as db:
        db.pack(work / "pack")
    paths = rig.write_pictures(work, "near", live_clips.made_up(data, "near", 1)[0].frames)
    runs = {"Node": rig.in_node(work, "pack", "frames", paths, 30)["rows"]}
    count, cuts = entrances(data, work)
    with rig.chromium(work) as page:
        runs["Chromium"] = rig.in_page(page, "pack", "frames", paths, 30)
    for name, steps in runs.items():
        print(
            f"{name}: a followed frame takes {np.median([row['ms'] for row in steps if row['shown']]):.2f} ms"
        )
    rows = []
    for times in (1, 4):
        with rig.chromium(work) as page, rig.slowed(page, times) as achieved:
            run = rig.on_camera(page, "/pack/seenit.js", "/pack/", count)
        waits = [_wait_ms(run, *cut) for cut in cuts]
        wrong = {label for _, labels, *_ in run["followed"] for label in labels} - {
            label for _, label in cuts
        }
        rate = 1000 * (len(run["followed"]) - 1) / (run["followed"][-1][0] - run["followed"][0][0])
        rows.append(
            [
                f"{achieved[0]:.1f}",
                f"{rate:.1f}",
                f"{np.median(waits):.0f}",
                np.sort(waits).round(),
                len(wrong),
            ]
        )
    print_table(["Slowed", "Frames a second", "Median ms to a name", "Each", "Wrong names"], rows)


def _wait_ms(run: dict[str, list], cut: int, label: str) -> float:
    """From when the camera took the first frame that shows a thing, until it is named."""
    shown_ms, number = next((at, number) for at, number in run["played"] if number >= cut)
    came_ms = shown_ms - (number - cut) * 1000 / 30
    return (
        next((at for at, labels, *_ in run["followed"] if at > came_ms and label in labels), np.inf) - came_ms
    )


def connected(data: Path, work: Path) -> None:
    """The real clips play at 30 frames a second, with a server and with a pack of the same collection."""
    tabletop, rows = json.loads((data / "video/tabletop/truth.json").read_text()), []
    whole = {"book": {"clear": [[0, 10**6]], "any": [[0, 10**6]]}}
    with collection(data, work, with_clips=True) as db:
        db.warm()
        db.pack(work / "pack-with-clips")
        for name, file, truth in (("book", "clip.mp4", whole), ("tabletop", "clip.mov", tabletop)):
            count = rig.write_camera(work, clip_frames(data / "video" / name / file))
            for way in ("connected", "packed"):
                with (
                    rig.chromium(work) as page,
                    running_app(create_app(db, ServerSettings(origins=(page.url.rstrip("/"),)))) as url,
                ):
                    src = url if way == "connected" else "/pack-with-clips/"
                    run = rig.on_camera(page, "/pack-with-clips/seenit.js", src, count)
                rows.append([name, way, *_on_clear_frames(run, truth)])
    print_table(
        ["Clip", "Way", "Labelled, of clear frames", "Frames with a false label", "kbps up", "down"], rows
    )


def _on_clear_frames(run: dict[str, list], truth: dict[str, dict]) -> list[Any]:
    def holds(label: str, kind: str, number: int) -> bool:
        return any(first <= number <= last for first, last in truth.get(label, {}).get(kind, ()))

    times, shown, false = [row[0] for row in run["followed"]], [], 0
    for at, number in run["played"]:
        labels = run["followed"][min(int(np.searchsorted(times, at)), len(times) - 1)][1]
        shown += [label in labels for label in truth if holds(label, "clear", number)]
        false += any(not holds(label, "any", number) for label in labels)
    rates = (f"{8 * total / (times[-1] - times[0]):.2f}" for total in run["followed"][-1][2:])
    return [f"{np.mean(shown):.1%}", false, *rates]


def mindar(data: Path, work: Path, home: Path, most: int) -> None:
    photos = [
        data / "video/book/refs/cover.jpg",
        *(each.path for each in photo_set(data, "objects", "refs")),
    ][:most]
    pictures = [read_photo(path).rgb for path in photos]
    targets = rig.write_pictures(work, "targets", pictures)
    if missing := [each for each in targets if not (work / f"{each}.seconds").exists()]:
        subprocess.run(["node", rig.SCRIPTS / "mindar_compile.mjs", home, *missing], cwd=work, check=True)
    shutil.copytree(home / "dist", work / "mind-ar", dirs_exist_ok=True)
    seconds = np.mean([float((work / f"{each}.seconds").read_text()) for each in targets])
    size = np.mean([(work / f"{each}.mind").stat().st_size for each in targets])
    print(f"MindAR: {seconds:.2f} s of CPU and {size:,.0f} bytes a target")
    clips, rows = _compared_clips(data, work, pictures), []
    packs = {count: _pack_of(work, pictures, [*range(count)], tell=count == most) for count in (30, most)}
    with rig.chromium(work, cpu_clock=True) as page:
        ours = {}
        for count, (name, (target, paths, _)) in product((1, 30, most), clips.items()):
            pack = packs.get(count) or _pack_of(work, pictures, [target], tell=False)
            page.reload()
            ours[count, name] = rig.in_page(page, pack, "frames", paths, live_clips.RATE)
    for (count, name), steps in ours.items():
        target, paths, outlines = clips[name]
        chosen = [target] if count == 1 else [*range(count)]
        theirs = _by_mindar(work, f"{name}-{count}", [targets[each] for each in chosen], paths)
        scores = (
            _followed(steps, str(target), outlines),
            _followed(theirs, str(chosen.index(target)), outlines),
        )
        rows.append([count, name, *(f"{a} / {b}" for a, b in zip(*scores, strict=True))])
    header = ["Targets", "Clip", "First frame", "CPU ms until then", "Found", "Jitter, px", "CPU ms a frame"]
    print_table(header, rows)


def _by_mindar(work: Path, name: str, targets: list[str], paths: list[str]) -> list[dict]:
    if not (kept := work / f"mindar-{name}.json").exists():
        script = f"""async (values) => (await import("/measures.mjs")).mindarFrames(
            await import("/mind-ar/mindar-image.prod.js"), {rig.READ}, ...values)"""
        with rig.chromium(work, webgl=True) as page:
            kept.write_text(json.dumps(page.evaluate(script, [[f"{each}.mind" for each in targets], paths])))
    return json.loads(kept.read_text())


def _compared_clips(
    data: Path, work: Path, pictures: list[np.ndarray]
) -> dict[str, tuple[int, list[str], Any]]:
    """Return each clip's target, its frames, and its true outlines if they are known."""
    book = islice(clip_frames(data / "video/book/clip.mp4"), 0, 2 * _COMPARED_FRAMES, 2)
    clips: dict[str, Any] = {"book": (0, rig.write_pictures(work, "book", book), None)}
    scenes = sorted((data / "training").rglob("*.jpg"))
    for target, kind in enumerate(("near", "small", "slanted"), 1):
        scene = cv2.GaussianBlur(cv2.resize(read_photo(scenes[target]).grey, live_clips.SIZE), (0, 0), 1.5)
        face, rng = cv2.cvtColor(pictures[target], cv2.COLOR_RGB2GRAY), np.random.default_rng(target)
        frames, outlines, _ = live_clips.film([face], scene, *live_clips.KINDS[kind], rng)
        clips[kind] = target, rig.write_pictures(work, kind, frames[:_COMPARED_FRAMES]), outlines
    return clips


def _pack_of(work: Path, pictures: list[np.ndarray], chosen: list[int], tell: bool) -> str:
    name = f"targets-{chosen[0]}-{len(chosen)}"
    shutil.rmtree(work / f"{name}.db", ignore_errors=True)
    shutil.rmtree(work / name, ignore_errors=True)
    with seenit.Collection(work / f"{name}.db", create=True) as db:
        db.warm()
        ms = sum(cpu_timed(lambda each=each: db.add(pictures[each], label=str(each)))[1] for each in chosen)  # type: ignore[misc]
        report, pack_ms = cpu_timed(db.pack, work / name)
    if tell:
        later = (report.total_bytes - report.first_bytes) / len(chosen)
        print(
            f"seenit: {(ms + pack_ms) / len(chosen) / 1000:.3f} s of CPU a target; {later:,.0f} bytes later"
        )
    return name


def _followed(rows: list[dict], label: str, outlines: np.ndarray | None) -> list[Any]:
    """Jitter is the root-mean-square change, from one frame to the next, of a corner's error."""
    seen = [dict(row["shown"]).get(label) for row in rows]
    found, ms = [at for at, each in enumerate(seen) if each], f"{np.mean([row['ms'] for row in rows]):.0f}"
    if not found:
        return ["never", "-", "0%", "-", ms]
    errors = {} if outlines is None else {at: np.array(seen[at]) - outlines[at] for at in found}
    changes = [((errors[at] - errors[at - 1]) ** 2).sum(1) for at in errors if at - 1 in errors]
    wait_ms = sum(row["ms"] for row in rows[: found[0] + 1])
    jitter = f"{np.sqrt(np.mean(changes)):.2f}" if changes else "-"
    return [found[0] + 1, f"{wait_ms:.0f}", f"{len(found) / len(rows):.0%}", jitter, ms]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("work", type=lambda text: Path(text).resolve())
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--mind-ar", type=lambda text: Path(text).resolve())
    parser.add_argument("--targets", type=int, default=45, help="the most that MindAR is given")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    use_one_thread()
    for part in options.parts:
        more = (options.mind_ar, options.targets) if part == "mindar" else ()
        globals()[part](options.data, options.work, *more)


if __name__ == "__main__":
    main()
