"""Search by motion: the verdict, accuracy and speed on each set of tracks, and how adding scales.

Queries go through the public `search`, on one thread, with the index in memory.
"""

import itertools
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from dtaidistance import dtw_ndim

import seenit
from benchmarks.common import arguments, cpu_timed, print_table, timed
from benchmarks.track_queries import (
    SAME_PEOPLE,
    Planted,
    groups_in_view,
    pieces,
    plot_precision_and_recall,
    synthetic_vehicles,
)
from benchmarks.track_verdicts import verdicts
from seenit import Selection, Track, TrackQuery
from seenit.evaluation.scores import average_precision
from seenit.tracks.local import Tracks
from seenit.tracks.records import TrackResult

FRONT_CAMERA_LAG_S = 77 / 25
_TURN = 25  # queries


def new_tracks(scratch: Path) -> Tracks:
    return seenit.Collection(tempfile.mkdtemp(dir=scratch), create=True).tracks


def exact_dtw(query: Track, paths: list[np.ndarray]) -> np.ndarray:
    series = [np.ascontiguousarray(query.samples[:, 1:]), *paths]
    block = (0, 1), (1, len(series))
    return np.array(dtw_ndim.distance_matrix_fast(series, block=block, parallel=False, compact=True))


def paths_of(tracks: Sequence[Track]) -> list[np.ndarray]:
    return [np.ascontiguousarray(track.samples[:, 1:]) for track in tracks]


def vehicles(data: Path, scratch: Path, quick: bool) -> None:
    """Rank all other vehicles for each one. The systems take turns, and times are means of CPU time."""
    store = new_tracks(scratch)
    store.add(data / "vehicles.csv", independent=True)
    tracks = store.read(Selection(1))
    paths, classes = (
        paths_of(tracks),
        dict(np.loadtxt(data / "vehicles-classes.csv", str, delimiter=",", skiprows=1)),
    )

    def precision(track: Track, ranked: list[str]) -> float:
        relevant = [classes[name] == classes[track.object] for name in ranked if name != track.object]
        return average_precision(relevant, list(classes.values()).count(classes[track.object]) - 1)

    def ranked(track: Track) -> TrackResult:
        return store.search(TrackQuery([track]), top=len(tracks), unverified=True)

    def ids(track: Track) -> list[str]:
        return [hit.objects[track.object] for hit in ranked(track).hits]

    peer = "dtaidistance, all distances"
    ways = {
        peer: lambda track: exact_dtw(track, paths).argsort(),
        "seenit, top 10": lambda track: len(store.search(TrackQuery([track])).hits),
        "seenit, all as hits": lambda track: len(ranked(track).hits),
        "The same, and each hit's id read": ids,
    }
    ranked(tracks[0])
    times, scores, counts = defaultdict(list), defaultdict(list), []
    for turn in (tracks[first : first + _TURN] for first in range(0, len(tracks), _TURN)):
        for name, way in ways.items():
            asked = turn[:2] if quick and name == peer else turn
            answers, ms = cpu_timed(list, map(way, asked))
            times[name].append(ms / len(asked))
            for track, answer in zip(asked, answers, strict=True):
                if name == peer:
                    scores[name].append(precision(track, [tracks[other].object for other in answer]))
                elif way is ids:
                    scores[name].append(precision(track, answer))
                    counts.append(len(answer))
    means = {name: np.mean(each) for name, each in times.items()}
    print_table(
        ["`vehicles`", "mAP", "ms a query", "Times as fast"],
        (
            (
                name,
                f"{np.mean(scores[name]):.3f}" if scores[name] else "",
                f"{ms:.2f}",
                f"{means[peer] / ms:.0f}",
            )
            for name, ms in means.items()
        ),
    )
    print(f"Hits a query: {np.mean(counts):.0f}.\n")


def many_vehicles(data: Path, scratch: Path, quick: bool) -> None:
    real = [query.tracks[0] for query in new_tracks(scratch).queries(data / "vehicles.csv", independent=True)]
    rng, store = np.random.default_rng(0), new_tracks(scratch)
    tracks = synthetic_vehicles(real, 100_000, rng)
    for first in range(0, len(tracks), 10_000):
        store.add_arrays(f"synthetic {first}", tracks[first : first + 10_000], independent=True)
    index_ms, paths = timed(store.warm)[1], paths_of(tracks)
    same, times = [], []
    for number, track in enumerate(synthetic_vehicles(real, 10 if quick else 40, rng)):
        pruned, exhaustive = (
            store.search(TrackQuery([track]), exhaustive=flag, unverified=True) for flag in (False, True)
        )
        same.append(pruned.hits == exhaustive.hits)
        share = paths[number % 10 :: 10]  # dtaidistance's time is linear, so each query runs a tenth of it
        times.append((10 * timed(lambda: exact_dtw(track, share))[1], exhaustive.ms, pruned.ms))  # noqa: B023
    means = np.mean(times, axis=0)
    rows = zip(("dtaidistance", "seenit, exhaustive", "seenit"), means, strict=True)
    header = ["100,000 synthetic tracks, top 10", "ms a query", "Times as fast"]
    print_table(header, ((name, f"{ms:,.1f}", f"{means[0] / ms:,.0f}") for name, ms in rows))
    print(
        f"Same top 10 as exhaustive: {sum(same)} of {len(same)}. Index opened in {index_ms / 1000:.1f} s.\n"
    )


def wildtrack(data: Path, scratch: Path, quick: bool, plot: Path | None) -> None:
    store, rng = new_tracks(scratch), np.random.default_rng(0)
    store.add(data / "wildtrack.csv")
    store.warm()
    tracks, rows = store.read(Selection(1)), []
    for n_people, n_cameras in itertools.product((1, 2, 3), repeat=2):
        queries = list(
            itertools.islice(groups_in_view(tracks, n_people, n_cameras, rng), 20 if quick else 100)
        )
        row = [n_people, n_cameras]
        for unnamed in (False, True):
            results = [store.search(planted.query, any_camera=unnamed) for planted in queries]
            right = [
                bool(result) and planted.is_answered_by(result.hits[0])
                for planted, result in zip(queries, results, strict=True)
            ]
            row += [f"{np.mean(right):.0%}", f"{np.median([result.ms for result in results]):.1f}"]
        rows.append(row)
    print_table(["People", "Cameras", "Right", "Median ms", "Right, cameras unnamed", "Median ms"], rows)
    if plot:
        plot_precision_and_recall(store, tracks, rng, plot)


def caviar(data: Path, scratch: Path) -> None:
    store, folder = new_tracks(scratch), data / "caviar"
    store.add(folder / "fomdgt3.xml")
    store.add(
        [folder / "cols1gt.xml", folder / "fols1gt.xml"], as_cameras=True, offsets=[0, -FRONT_CAMERA_LAG_S]
    )
    rng, rows = np.random.default_rng(0), []
    for asked, stored, lag_s, noise_px in (
        ("fomdgt1", "fomdgt3", 0, 0),
        ("cols1gt", "cols1gt", 0, 2),
        ("fols1gt", "fols1gt", FRONT_CAMERA_LAG_S, 2),
    ):
        right = []
        for piece in pieces(store.queries(folder / f"{asked}.xml")[0].tracks, least_px=20):
            person = piece.object if asked == stored else SAME_PEOPLE[piece.object]
            planted = Planted.of([replace(piece, object=person)], piece.samples[0, 0], noise_px, rng)
            hit = store.search(planted.query, unverified=True).hits[0]
            on_its_clock = replace(hit, start_s=hit.start_s + lag_s)
            right.append(Path(hit.source).stem == stored and planted.is_answered_by(on_its_clock))
        rows.append((asked, stored, f"{noise_px} px", f"{sum(right)} of {len(right)}"))
    print_table(["Pieces of", "Found in", "Added noise", "Right person and time"], rows)


def adding(scratch: Path, quick: bool) -> None:
    """Add a synthetic recording of 50 people at a time, each in view for 40 s, in a process of its own."""
    peak = "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    script = f"import re, sys, seenit; seenit.open(sys.argv[1]).tracks.add(sys.argv[2]); {peak}"
    rng, rows, table = np.random.default_rng(0), [], scratch / "crowd.csv"
    with table.open("w") as file:
        file.write("id,frame,x,y\n")
        for block in range(1, 21 if quick else 201):
            walks = rng.uniform(0, 1000, (50, 2)) + rng.normal(0, 0.02, (1000, 50, 2)).cumsum(0).cumsum(0)
            lines = zip(np.ndindex(1000, 50), walks.reshape(-1, 2).round(1).tolist(), strict=True)
            file.writelines(
                f"{50 * block + who},{1000 * block + frame},{x},{y}\n" for (frame, who), (x, y) in lines
            )
            if block in (2, 20, 200):
                file.flush()
                command = [sys.executable, "-c", script, str(scratch / f"crowd{block}"), str(table)]
                peak_kb, add_ms = timed(lambda: int(subprocess.check_output(command)))  # noqa: B023
                store = seenit.Collection(command[3]).tracks
                index_ms = timed(store.warm)[1]
                asked = [
                    Selection(1, [50 * block + who], (), 40 * block + 10, 40 * block + 15) for who in range(9)
                ]
                search_ms = np.median([store.search(selection).ms for selection in asked])
                figures = (
                    f"{add_ms / 1000:.1f}",
                    peak_kb // 1000,
                    f"{index_ms / 1000:.2f}",
                    f"{search_ms:.1f}",
                )
                rows.append((f"{50_000 * block:,}", *figures))
    print_table(["Synthetic points", "Add, s", "Peak MB", "Open the index, s", "5 s query, ms"], rows)


def main() -> None:
    names = ["verdicts", "vehicles", "synthetic", "wildtrack", "caviar", "adding"]
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--quick", action="store_true", help="fewer queries, and a million points at most")
    parser.add_argument("--fit", action="store_true", help="also fit the settings of the verdict again")
    parser.add_argument("--plot", type=Path, help="where to draw precision against recall on WILDTRACK")
    options = parser.parse_args()
    data, quick = options.data / "tracks", options.quick
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        parts = {
            "verdicts": lambda: verdicts(data, lambda: new_tracks(scratch), quick, options.fit),
            "vehicles": lambda: vehicles(data, scratch, quick),
            "synthetic": lambda: many_vehicles(data, scratch, quick),
            "wildtrack": lambda: wildtrack(data, scratch, quick, options.plot),
            "caviar": lambda: caviar(data, scratch),
            "adding": lambda: adding(scratch, quick),
        }
        for name in options.only:
            parts[name]()


if __name__ == "__main__":
    main()
