import numpy as np
import pytest

import seenit
from benchmarks.made_up_footage import Figure, acted, ground, write_video


@pytest.fixture
def tracks(local):
    return local.tracks


@pytest.fixture(scope="session")
def crowd():
    """Twelve wanderers at 10 Hz, who come and go in three cameras. Camera "c" never sees the odd ones."""
    rng = np.random.default_rng(0)
    views = {"a": [[1, 0], [0, 1]], "b": [[0, -1.2], [0.8, 0.1]], "c": [[-0.7, 0.4], [0.3, 0.9]]}
    found = []
    for person in range(12):
        times = np.arange(15 * person, 15 * person + 200) / 10
        ground = rng.uniform(0, 400, 2) + rng.normal(0, 0.4, (200, 2)).cumsum(axis=0).cumsum(axis=0)
        for camera, view in views.items():
            if camera != "c" or person % 2 == 0:
                found.append(seenit.Track(person, np.column_stack([times, ground @ view]), camera))
    return found


@pytest.fixture(scope="session")
def cut(crowd):
    """`cut(people, cameras, start_s, end_s)` gives those tracks under other ids, with the clock reset."""

    def cut(people, cameras, start_s, end_s):
        chosen = [track for track in crowd if int(track.object) in people and track.camera in cameras]
        pieces = [(track, abs(track.samples[:, 0] - (start_s + end_s) / 2)) for track in chosen]
        return [
            seenit.Track(
                f"q{track.object}",
                track.samples[away < (end_s - start_s) / 2 + 1e-6] - [start_s, 0, 0],
                track.camera,
            )
            for track, away in pieces
        ]

    return cut


@pytest.fixture(scope="session")
def csv_of():
    """`csv_of(path, tracks)` writes a clean table, and returns its path."""

    def csv_of(path, tracks):
        rows = [f"{each.object},{each.camera},{t},{x},{y}" for each in tracks for t, x, y in each.samples]
        path.write_text("\n".join(["id,camera,time,x,y", *rows]))
        return path

    return csv_of


@pytest.fixture(scope="session")
def yard(tmp_path_factory):
    """An AVI in which 1 walks east from 0 s, 2 walks west below from 1 s, and 3 follows 1 from 5 s."""
    figures = [
        Figure([(0, 15, 60), (4, 225, 60)], (190, 30, 30)),
        Figure([(1, 225, 120), (7, 15, 120)], (30, 150, 40)),
        Figure([(5, 15, 60), (9, 225, 60)], (30, 60, 190)),
    ]
    frames = acted(figures, ground((240, 144)), np.arange(90) / 10)
    return write_video(tmp_path_factory.mktemp("yard") / "yard.avi", frames)
