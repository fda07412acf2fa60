"""Queries with known answers for benchmarks.tracks, and its plot."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seenit import Track, TrackQuery
from seenit.tracks.base import BaseTracks
from seenit.tracks.records import TrackHit

LEAST_MOVE_PX = 50
INTERVAL_S = 0.5  # of WILDTRACK
# Who in fomdgt1 is who in fomdgt3, model-labelled from plots of both. The first has three more people.
SAME_PEOPLE = {"0": "0", "1": "1", "5": "2", "4": "6", "6": "7", "8": "3"}


@dataclass(frozen=True)
class Planted:
    """A query that was cut from stored tracks and disguised."""

    query: TrackQuery
    objects: dict[str, str]  # its ids -> the stored ones
    start_s: float

    @classmethod
    def of(
        cls, tracks: Sequence[Track], start_s: float, noise_px: float, rng: np.random.Generator
    ) -> "Planted":
        """Shuffle the ids and the order, reset the clock and add Gaussian noise to x and to y."""
        aliases = {
            name: f"q{n}"
            for n, name in enumerate(rng.permutation(sorted({each.object for each in tracks})).tolist())
        }
        disguised = []
        for track in (tracks[number] for number in rng.permutation(len(tracks))):
            noise = rng.normal(0, noise_px, track.samples.shape) * [0, 1, 1]
            disguised.append(
                Track(aliases[track.object], track.samples + noise - [start_s, 0, 0], track.camera)
            )
        return cls(TrackQuery(disguised), {alias: name for name, alias in aliases.items()}, start_s)

    def is_answered_by(self, hit: TrackHit) -> bool:
        return hit.objects == self.objects and abs(hit.start_s - self.start_s) <= 1


def groups_in_view(
    tracks: Sequence[Track],
    n_people: int,
    n_cameras: int,
    rng: np.random.Generator,
    seconds: float = 5,
    noise_px: float = 5,
) -> Iterator[Planted]:
    """Yield random people whom random cameras all see throughout, and who each move in one of those."""
    cameras = np.array([track.camera for track in tracks])
    firsts, lasts = (np.array([track.samples[end, 0] for track in tracks]) for end in (0, -1))
    while True:
        start_s = rng.integers((lasts.max() - seconds) / INTERVAL_S) * INTERVAL_S
        chosen = np.isin(cameras, rng.choice(np.unique(cameras), n_cameras, replace=False))
        people: dict[str, list[Track]] = {}
        for number in np.flatnonzero(chosen & (firsts <= start_s) & (lasts >= start_s + seconds)):
            track = tracks[number]
            samples = track.samples[abs(track.samples[:, 0] - start_s - seconds / 2) <= seconds / 2]
            if len(samples) and samples[0, 0] == start_s:
                people.setdefault(track.object, []).append(Track(track.object, samples, track.camera))
        moving = [
            views
            for views in people.values()
            if len(views) == n_cameras and max(map(_move_px, views)) >= LEAST_MOVE_PX
        ]
        if len(moving) >= n_people:
            group = [
                track
                for number in rng.choice(len(moving), n_people, replace=False)
                for track in moving[number]
            ]
            yield Planted.of(group, start_s, noise_px, rng)


def _move_px(track: Track) -> float:
    return float(np.hypot(*(track.samples[-1] - track.samples[0])[1:]))


def pieces(tracks: Sequence[Track], least_px: float) -> Iterator[Track]:
    """Yield 5-second pieces, a second apart, in which the person moves, each without a camera's name."""
    for track in tracks:
        for first in range(0, len(track.samples) - 125, 25):
            samples = track.samples[first : first + 126]
            if np.hypot(*np.ptp(samples[:, 1:], axis=0)) >= least_px:
                yield Track(track.object, samples)


def synthetic_vehicles(real: Sequence[Track], count: int, rng: np.random.Generator) -> list[Track]:
    """Make tracks from real ones: each shifted, bent, driven at another speed and given jitter."""
    made = []
    for number in range(count):
        samples = real[rng.integers(len(real))].samples
        along = np.linspace(0, 1, max(2, round(len(samples) * rng.uniform(0.8, 1.25))))
        points = np.column_stack(
            [np.interp(along, np.linspace(0, 1, len(samples)), axis) for axis in samples.T[1:]]
        )
        bends = np.cos(np.pi * np.outer(along, range(3))) @ rng.normal(0, 3, (3, 2))
        points = (points + bends + rng.normal(0, 0.3, points.shape)).round(1)
        made.append(Track(str(number), np.column_stack([np.arange(len(points)) / 25, points])))
    return made


def plot_precision_and_recall(
    store: BaseTracks, tracks: Sequence[Track], rng: np.random.Generator, target: Path
) -> None:
    """Pool the top 10 of 100 queries, and sweep the greatest distance that is accepted."""
    from matplotlib.figure import Figure

    kinds = {
        "Whole: 3 people, 3 cameras, 5 s": (3, 3, 5),
        "Fewer people: 1, 3 cameras, 5 s": (1, 3, 5),
        "Fewer cameras: 3 people, 1, 5 s": (3, 1, 5),
        "Less time: 3 people, 3 cameras, 1.5 s": (3, 3, 1.5),
        "1 person, 1 camera, 5 s": (1, 1, 5),
        "1 person, 1 camera, 1.5 s": (1, 1, 1.5),
    }
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    for axes, noise_px in zip(figure.subplots(1, 2, sharey=True), (5, 25), strict=True):
        for order, (name, (n_people, n_cameras, seconds)) in enumerate(kinds.items()):
            queries = list(
                itertools.islice(groups_in_view(tracks, n_people, n_cameras, rng, seconds, noise_px), 100)
            )
            hits = sorted(
                (hit.distance, each.is_answered_by(hit))
                for each in queries
                for hit in store.search(each.query, unverified=True).hits
            )
            right = np.cumsum([is_right for _, is_right in hits])
            precision = right / np.arange(1, len(right) + 1)
            axes.plot(right / len(queries), precision, label=name, linewidth=max(5 - order, 1.5))
        axes.set(title=f"WILDTRACK, {noise_px} px of noise", xlabel="Recall", xlim=(0, 1.02), ylim=(0, 1.03))
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Precision")
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=3)
    figure.savefig(target, dpi=90)
