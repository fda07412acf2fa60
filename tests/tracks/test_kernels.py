"""The scans against slow versions that are plainly right."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from seenit import Track, TrackQuery
from seenit.tracks.assignment import assign
from seenit.tracks.routes import Passes, index_routes, nearest_passes, trace_path
from seenit.tracks.sampling import bounds_of, by_distance


@pytest.mark.parametrize("seed", range(20))
def test_assignment_is_the_cheapest(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 7)
    costs = rng.integers(0, 9, (rows, rows + rng.integers(3))).astype(float)
    costs[rng.random(costs.shape) < 0.4] = np.inf
    finite = np.minimum(costs, 1e6)
    expected, chosen = costs[linear_sum_assignment(finite)].sum(), np.full(rows, -1)

    assert assign(costs, chosen) == expected
    assert expected == np.inf or (len(set(chosen)) == rows and costs[range(rows), chosen].sum() == expected)


def brute_force(stored, query, shiftable):
    """Try every start, camera map and assignment on 1 Hz tracks that all span the same time."""
    best, length = np.inf, query.shape[2]
    for start in range(stored.shape[2] - length + 1):
        for cameras in itertools.permutations(range(stored.shape[1]), query.shape[1]):
            for objects in itertools.permutations(range(len(stored)), len(query)):
                apart = stored[np.ix_(objects, cameras)][:, :, start : start + length] - query
                apart -= apart.mean(axis=(0, 2), keepdims=True) * shiftable
                best = min(best, np.sqrt((apart**2).sum(axis=-1).mean()))
    return best


def as_tracks(tensor):
    times = np.arange(tensor.shape[2])
    return [
        Track(a, np.column_stack([times, tensor[a, c]]), f"c{c}") for a, c in np.ndindex(tensor.shape[:2])
    ]


@pytest.mark.parametrize("shiftable", [False, True])
@pytest.mark.parametrize(("objects", "cameras", "length"), [(1, 1, 5), (2, 1, 40), (3, 2, 17), (1, 3, 33)])
def test_the_best_distance_is_that_of_brute_force(tracks, objects, cameras, length, shiftable):
    rng = np.random.default_rng(length)
    stored = rng.normal(0, 8, (4, 3, 70, 2)).cumsum(axis=2)
    query = stored[::-1, ::-1][:objects, :cameras, 19 : 19 + length] + 50 * shiftable
    query = query + rng.normal(0, 0.2, query.shape)
    tracks.add_arrays("scene", as_tracks(stored))

    best = tracks.search(
        TrackQuery(as_tracks(query)), any_camera=True, ignore_position=shiftable, unverified=True
    ).hits[0]

    assert best.distance == pytest.approx(brute_force(stored, query, shiftable), rel=1e-3)
    assert best.start_s == 19


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("option", ["any_camera", "ignore_position", "ignore_speed", "ignore_direction"])
def test_bounds_never_change_the_hits(tracks, independent, option):
    rng = np.random.default_rng(3)

    def walk(name, camera, start, length):
        times = start + np.sort(rng.choice(length + 9, length, replace=False)) / 5
        return Track(
            name,
            np.column_stack(
                [times, rng.normal(0, 1, (length, 2)).cumsum(0).cumsum(0) + rng.uniform(0, 300, 2)]
            ),
            camera,
        )

    starts = rng.uniform(0, 600, 150)
    stored = [
        walk(n, camera, start, rng.integers(1, 150)) for n, start in enumerate(starts) for camera in "ab"
    ]
    tracks.add_arrays("walks", stored[:200], independent=independent)
    tracks.add_arrays("in another part", stored[200:], independent=independent, frame_size=(400, 400))

    for length, names in [(3, "1a"), (50, "1b"), (40, "1a 1b"), (20, "1a 1b" if independent else "1a 2a 2b")]:
        query = TrackQuery([walk(*name, rng.uniform(0, 2), length) for name in names.split()])
        pruned = tracks.search(query, top=3, unverified=True, **{option: True}).hits
        assert pruned
        assert pruned == tracks.search(query, top=3, unverified=True, exhaustive=True, **{option: True}).hits


def warped_cost(path, route):
    starts, legs = route[:-1], np.diff(route, axis=0)
    row = np.zeros(len(legs))
    for point in path:
        shares = np.clip(
            ((point - starts) * legs).sum(axis=1) / np.maximum((legs**2).sum(axis=1), 1e-30), 0, 1
        )
        costs = ((starts + shares[:, None] * legs - point) ** 2).sum(axis=1)
        row = costs + [row[max(j - 2, 0) : j + 1].min() for j in range(len(row))]
    return row.min()


def test_warping_costs_what_the_plain_recurrence_does():
    rng = np.random.default_rng(5)
    walks = [
        np.column_stack([np.arange(n), rng.normal(1, 2, (n, 2)).cumsum(axis=0)])
        for n in (30, 1, 2, 16, 17, 33, 90)
    ]
    samples, runs = np.concatenate(walks[1:]), bounds_of([len(walk) for walk in walks[1:]])
    path = trace_path(walks[0], 2.0, paced=False, shiftable=False)._replace(least_segments=0)

    room = Passes.empty(6, path.points.shape[1], np.inf)
    passes = nearest_passes(path, index_routes(samples, runs, 2.0), np.ones(6, bool), True, True, room)

    bounds, routes = by_distance(samples, runs, 2.0)
    expected = [warped_cost(path.points.T, route[:, 1:]) for route in np.split(routes, bounds[1:-1])]
    np.testing.assert_allclose(passes.costs[passes.routes.argsort()], expected, rtol=1e-4)


def test_routes_have_even_steps_whatever_the_pauses():
    samples = np.array([[0, 0, 0], [1, 10, 0], [50, 10.5, 0.5], [51, 10, 0], [52, 10, 9.0]])
    _, route = by_distance(samples, np.array([0, 5]), 2.0)
    np.testing.assert_allclose(np.hypot(*np.diff(route[:-1, 1:], axis=0).T), 2.0)
    assert route[[0, -1]].tolist() == samples[[0, -1]].tolist()


@pytest.mark.parametrize("once", [True, False])
@pytest.mark.parametrize("room", [2, 200])
def test_skipping_opposed_routes_and_dear_cells_changes_no_pass(once, room):
    rng = np.random.default_rng(6)

    def journey(length):
        turns = rng.uniform(0, 7) + rng.normal(0, 0.08, length).cumsum()
        steps = np.column_stack([np.cos(turns), np.sin(turns)])
        return np.column_stack([np.arange(length), rng.normal(0, 9, 2) + steps.cumsum(axis=0)])

    walks = [journey(length) for length in rng.integers(2, 150, 60)]
    routes = index_routes(np.concatenate(walks), bounds_of([len(walk) for walk in walks]), 2.0)
    for path in (trace_path(journey(length), 2.0, True, False) for length in (3, 20, 40, 70)):
        assert not (routes.headings & path.headings).all()
        every_way = path._replace(headings=-1) if once else path
        pruned, whole = (
            nearest_passes(
                each, routes, np.ones(60, bool), once, prune, Passes.empty(room, path.points.shape[1], np.inf)
            )
            for each, prune in ((path, True), (every_way, False))
        )
        assert len(whole.costs)
        assert sorted(zip(pruned.costs, pruned.routes, strict=True)) == sorted(
            zip(whole.costs, whole.routes, strict=True)
        )
