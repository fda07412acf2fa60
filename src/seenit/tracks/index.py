"""The index in memory: parts, each built from recordings that are sampled alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seenit.jit.arrays import F64, I64
from seenit.tracks import sampling
from seenit.tracks.globe import DATE_LINE, on_plane, western_edge
from seenit.tracks.records import Space, TrackName
from seenit.tracks.routes import index_routes
from seenit.tracks.timed import Scenes
from seenit.tracks.windows import WINDOW, Runs, index_runs


class Layout(NamedTuple):
    """What the recordings of one part have in common."""

    space: Space
    independent: bool
    step_s: float
    route_step: float
    edge: float  # on the globe, the meridian at which its plane begins


@dataclass(frozen=True, eq=False)
class Loaded:
    """One recording, ready to be indexed."""

    names: Sequence[TrackName]  # (T,) those of one owner together
    samples: F64  # (N, 3) seconds, x and y, on a plane
    bounds: I64  # (T + 1,) into `samples`
    layout: Layout
    scale: sampling.Scale

    @classmethod
    def of(
        cls, names: Sequence[TrackName], samples: F64, bounds: I64, space: Space, independent: bool
    ) -> "Loaded":
        edge = western_edge(samples, bounds) if space.geographic else DATE_LINE
        samples = on_plane(samples, bounds, edge) if space.geographic else samples
        steps = sampling.time_step(samples, bounds), sampling.route_step(samples, bounds)
        layout = Layout(space, independent, *steps, edge)
        return cls(names, samples, bounds, layout, sampling.scale_of(samples, bounds))


class Part:
    """The index of some recordings. It never changes, so any number of threads may search it."""

    def __init__(self, recordings: Sequence[Loaded]) -> None:
        self.layout = layout = recordings[0].layout
        self.scales = {recording.names[0].recording: recording.scale for recording in recordings}
        self.names = np.fromiter((name for recording in recordings for name in recording.names), object)
        samples = np.concatenate([recording.samples for recording in recordings])
        bounds = sampling.bounds_of(np.concatenate([np.diff(each.bounds) for each in recordings]))
        self.n_points = len(samples)
        self.origin = np.array([0, *np.median(samples[:: len(samples) // 999 + 1, 1:], axis=0)])
        samples -= self.origin  # float32 is too coarse for map coordinates
        self._number_tracks()

        runs = sampling.find_runs(samples, bounds)
        self.run_tracks = _tracks_of(runs, bounds)
        clocks = self.objects if layout.independent else self.recordings
        zero_s = np.minimum.reduceat(samples[bounds[:-1], 0], np.flatnonzero(np.diff(clocks, prepend=-1)))
        clock_of_track = np.unique(clocks, return_inverse=True)[1]
        self.zero_s = zero_s[clock_of_track][self.run_tracks]  # (R,) each run's tick 0
        self.runs = index_runs(samples, runs, self.zero_s, layout.step_s)
        self.by_object, self.by_recording = self._scenes(self.objects), self._scenes(self.recordings)

        routes = bounds if layout.independent else runs  # a journey is one route, whatever its gaps
        self.route_tracks = _tracks_of(routes, bounds)
        self.route_cameras = self.cameras[self.route_tracks]
        self.routes = index_routes(samples, routes, layout.route_step)

    def _number_tracks(self) -> None:
        """Give each track's recording, object and camera a number, in (T,) arrays."""
        objects: dict[object, int] = {}
        cameras: dict[tuple[int, str], int] = {}
        self.recordings = np.array([name.recording for name in self.names])
        self.objects = np.array([objects.setdefault(name[:2], len(objects)) for name in self.names])
        self.cameras = np.array(
            [cameras.setdefault((n.recording, n.camera), len(cameras)) for n in self.names]
        )
        self.camera_recordings = np.array([recording for recording, _ in cameras])
        self.camera_names = np.array([camera for _, camera in cameras], object)
        self.most_cameras = int(np.unique_counts(self.camera_recordings).counts.max())  # in one recording

    def _scenes(self, track_scenes: I64) -> Scenes:
        scenes = track_scenes[self.run_tracks]
        order = np.lexsort((self.runs.starts, scenes))
        bounds = np.append(np.flatnonzero(np.diff(scenes[order], prepend=-1)), len(order))
        owners = self.objects[self.run_tracks], self.cameras[self.run_tracks]
        return Scenes(order, bounds, *owners, int(np.diff(bounds).max()), _crowd(self.runs, scenes))


def _tracks_of(runs: I64, bounds: I64) -> I64:
    return np.searchsorted(bounds, runs[:-1], "right") - 1


def _crowd(runs: Runs, scenes: I64) -> int:
    """Return the most runs of one scene that touch one window, counting the tick after each."""
    windows = np.concatenate([runs.starts // WINDOW, (runs.starts + np.diff(runs.bounds)) // WINDOW + 1])
    changes = np.repeat([1, -1], len(scenes))
    return int(changes[np.lexsort((changes, windows, np.tile(scenes, 2)))].cumsum().max())
