"""Motions that happened and motions that did not, for the verdict in benchmarks.tracks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seenit import Track, TrackQuery

ERROR = 0.0025  # of the scene's diagonal, on each axis: 5.5 px in a full HD picture
LEAST_MOVE = 0.05  # of the diagonal
SHIFT = 0.1
WAYPOINTS = 8
GROUP_S = 4

Samples = np.ndarray  # (N, 3): seconds, x, y


@dataclass(frozen=True)
class Scene:
    """The stored tracks of one camera."""

    tracks: Sequence[Track]
    rng: np.random.Generator

    @cached_property
    def points(self) -> np.ndarray:
        return np.concatenate([track.samples[:, 1:] for track in self.tracks])

    @cached_property
    def corners(self) -> np.ndarray:
        return np.quantile(self.points, [0.005, 0.995], axis=0)

    @cached_property
    def diagonal(self) -> float:
        return float(np.hypot(*np.ptp(self.corners, axis=0)))

    def piece(self) -> Samples:
        """Return a quarter or more of some track, without a gap, in which it gets somewhere."""
        while True:
            samples = self.tracks[self.rng.integers(len(self.tracks))].samples
            count = round(len(samples) * self.rng.uniform(0.25, 1))
            piece = samples[self.rng.integers(len(samples) - count + 1) :][:count]
            if count < WAYPOINTS or (intervals := np.diff(piece[:, 0])).max() > 3 * np.median(intervals):
                continue
            if self._gets_somewhere(piece):
                return piece

    def group(self) -> list[Samples] | None:
        """Return three objects that move at the same time, if a few tries find some."""
        for _ in range(20):
            start_s = self.piece()[0, 0]
            pieces = []
            for samples in (track.samples for track in self.tracks):
                if samples[0, 0] <= start_s and samples[-1, 0] >= start_s + GROUP_S:
                    piece = samples[abs(samples[:, 0] - start_s - GROUP_S / 2) <= GROUP_S / 2]
                    if len(piece) >= WAYPOINTS and piece[0, 0] == start_s and self._gets_somewhere(piece):
                        pieces.append(piece)
            if len(pieces) >= 3:
                return [pieces[number] for number in self.rng.choice(len(pieces), 3, replace=False)]
        return None

    def _gets_somewhere(self, piece: Samples) -> bool:
        return np.hypot(*(piece[-1] - piece[0])[1:]) >= LEAST_MOVE * self.diagonal

    # Motions that never happened, each made from one that did.

    def reversed(self, piece: Samples) -> Samples:
        return np.column_stack([piece[-1, 0] - piece[::-1, 0], piece[::-1, 1:]])

    def shifted(self, piece: Samples) -> Samples:
        """Move it sideways, since along its own way it would often still be on its track."""
        _, dx, dy = piece[-1] - piece[0]
        step = self.rng.choice([-1, 1]) * SHIFT * self.diagonal / np.hypot(dx, dy)
        return piece + np.array([0, -dy * step, dx * step])

    def turned(self, piece: Samples) -> Samples:
        middle, turn = piece[:, 1:].mean(axis=0), self.rng.choice([-1, 1]) * np.array([[0, 1], [-1, 0]])
        return np.column_stack([piece[:, 0], (piece[:, 1:] - middle) @ turn + middle])

    def across_used_ground(self, piece: Samples) -> Samples:
        while True:
            start, end = self.rng.choice(self.points, 2)
            if np.hypot(*(end - start)) >= 4 * LEAST_MOVE * self.diagonal:
                return np.column_stack([piece[:, 0], np.linspace(start, end, len(piece))])

    def anywhere(self, piece: Samples) -> Samples:
        """A curve through random points of the scene, used or not."""
        start, bend, end = self.rng.uniform(*self.corners, (3, 2))
        share = np.linspace(0, 1, len(piece))[:, None]
        points = (1 - share) ** 2 * start + 2 * share * (1 - share) * bend + share**2 * end
        return np.column_stack([piece[:, 0], points])

    # How a motion is asked for.

    def jittered(self, piece: Samples, times: float = 1) -> TrackQuery:
        return self._timed(piece, self.rng.normal(0, times * ERROR * self.diagonal, (len(piece), 2)))

    def drifting(self, piece: Samples) -> TrackQuery:
        """Errors that last, as another tracker or a GPS receiver makes them."""
        return self._timed(piece, self._drift(len(piece)))

    def drawn(self, piece: Samples) -> TrackQuery:
        """A stroke of a hand, which is smooth but less exact than a tracker."""
        points = piece[np.linspace(0, len(piece) - 1, 30).round().astype(int), 1:]
        return TrackQuery.sketch(points + 2.5 * self._drift(30), camera=self.tracks[0].camera)

    def sketched(self, piece: Samples) -> TrackQuery:
        points = piece[np.linspace(0, len(piece) - 1, WAYPOINTS).round().astype(int), 1:]
        points = points + self.rng.normal(0, ERROR * self.diagonal, points.shape)
        return TrackQuery.sketch(points, camera=self.tracks[0].camera)

    def _drift(self, count: int) -> np.ndarray:
        waves = np.cos(np.pi * np.outer(np.linspace(0, 1, count), range(4)))
        return waves @ self.rng.normal(0, ERROR * self.diagonal / 2.5**0.5, (4, 2))

    def _timed(self, piece: Samples, errors: np.ndarray) -> TrackQuery:
        samples = np.column_stack([piece[:, 0] - piece[0, 0], piece[:, 1:] + errors])
        return TrackQuery([Track("q", samples, self.tracks[0].camera)])


TRUE: dict[str, Callable[[Scene, Samples], TrackQuery]] = {
    "Jitter": Scene.jittered,
    "Jitter × 4": lambda scene, piece: scene.jittered(piece, 4),
    "Drift": Scene.drifting,
    "Waypoints": Scene.sketched,
    "Stroke": Scene.drawn,
}
FALSE: dict[str, Callable[[Scene, Samples], Samples]] = {
    "Reversed": Scene.reversed,
    "Shifted": Scene.shifted,
    "Turned": Scene.turned,
    "Across used ground": Scene.across_used_ground,
    "Anywhere": Scene.anywhere,
}
GROUP, WRONG_GROUP = "Three together", "One of three reversed"


def motions(
    tracks: Sequence[Track], count: int, together: bool, rng: np.random.Generator
) -> Iterator[tuple[str, Scene, TrackQuery]]:
    """Yield `count` queries of each true kind, and of each false kind both with times and as a sketch."""
    cameras = sorted({track.camera for track in tracks})
    scenes = [Scene([track for track in tracks if track.camera == camera], rng) for camera in cameras]
    for number in range(count):
        scene = scenes[number % len(scenes)]
        for kind, ask in TRUE.items():
            yield kind, scene, ask(scene, scene.piece())
        for kind, change in FALSE.items():
            for ask in (Scene.jittered, Scene.sketched):
                yield kind, scene, ask(scene, change(scene, scene.piece()))
        if together and (group := scene.group()):
            ask = (Scene.jittered, Scene.drifting)[number % 2]
            for kind, pieces in ((GROUP, group), (WRONG_GROUP, [scene.reversed(group[0]), *group[1:]])):
                asked = [replace(ask(scene, each).tracks[0], object=str(n)) for n, each in enumerate(pieces)]
                yield kind, scene, TrackQuery(asked)


def made_up_scene(kind: str, rng: np.random.Generator) -> list[Track]:
    """Return a "square" of 150 walkers, a "yard" of 8, or "roads" with 300 vehicles on 12 routes."""
    count, hertz, jitter = {"square": (150, 5, 2), "yard": (8, 30, 0.5), "roads": (300, 10, 1)}[kind]
    routes, tracks = rng.uniform(0, 1000, (12 if kind == "roads" else count, 4, 2)), []
    for number in range(count):
        times = np.arange(rng.integers(8 * hertz, 25 * hertz)) / hertz
        share = times / times[-1]
        share = (share + rng.uniform(-0.1, 0.1) * np.sin(2 * np.pi * share))[:, None]
        a, b, c, d = routes[number % len(routes)] + rng.normal(0, 12, (4, 2))
        points = (1 - share) ** 3 * a + 3 * share * (1 - share) * ((1 - share) * b + share * c) + share**3 * d
        points += rng.normal(0, jitter, points.shape)
        tracks.append(Track(number, np.column_stack([2 * number + times, points])))
    return tracks
