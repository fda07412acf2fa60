"""Whether a motion happened."""

import numpy as np
import pytest

from seenit import Track, TrackQuery
from seenit.tracks.verdict import _spread_and_jitter


def asked(samples, noise=0.0):
    errors = np.random.default_rng(0).normal(0, noise, (len(samples), 3)) * [0, 1, 1]
    return TrackQuery([Track("q", samples + errors)])


def backwards(samples):
    return samples * [-1, 1, 1]


@pytest.fixture
def walks(crowd):
    return [track for track in crowd if track.camera == "a"]


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_noisy_motions_match_and_invented_ones_do_not_in_any_unit(tracks, walks, unit, independent):
    walks = [Track(walk.object, walk.samples * [1, unit, unit]) for walk in walks]
    tracks.add_arrays("walks", walks, independent=independent)

    for walk in walks:
        piece = walk.samples[60:180]
        for query in (asked(piece, 5 * unit), TrackQuery.sketch(piece[::8, 1:])):
            result = tracks.search(query)
            assert (result.verdict, result.hits[0].pairs[0].object) == ("match", walk.object)
            assert result.confidence > 0.5
        for invented in (backwards(piece), piece + np.array([0, 3000 * unit, 0])):
            result = tracks.search(asked(invented, 5 * unit))
            assert (result.verdict, result.hits, bool(result)) == ("none", (), False)
            assert result.confidence < 0.5


def test_max_distance_overrules_and_unverified_lists_the_nearest(db, walks):
    db.tracks.add_arrays("walks", walks)
    true, invented = asked(walks[3].samples, 2), asked(walks[3].samples + np.array([0, 0, 400]))

    nearest = db.tracks.search(invented, unverified=True, top=3)
    allowed = db.tracks.search(invented, max_distance=nearest.hits[1].distance, unverified=True, top=3)

    assert (nearest.verdict, [hit.verified for hit in nearest.hits]) == ("none", [False] * 3)
    assert nearest.max_distance < nearest.nearest == nearest.hits[0].distance
    assert (allowed.verdict, [hit.verified for hit in allowed.hits]) == ("match", [True, True, False])
    assert allowed.confidence == nearest.confidence < 0.01
    assert not db.tracks.search(true, max_distance=1)
    assert len({db.tracks.search(true, top=top).max_distance for top in (1, 10, 100)}) == 1


def test_wild_zigzags_are_not_taken_for_jitter(tracks, walks):
    tracks.add_arrays("walks", walks)

    for anywhere in (False, True):
        assert not tracks.search(asked(walks[0].samples, 300), ignore_position=anywhere)


def test_one_object_that_never_moved_so_spoils_a_group(tracks, walks, cut):
    tracks.add_arrays("walks", walks)
    first, *others = cut([2, 3, 4], "a", 8, 18)

    assert tracks.search(TrackQuery([first, *others]))
    assert not tracks.search(
        TrackQuery([Track("q", backwards(first.samples) + np.array([10, 0, 0]), "a"), *others])
    )


def test_a_short_piece_of_a_long_ride_is_judged_at_its_own_size(tracks):
    seconds = np.arange(7200)
    ride = np.column_stack([seconds, 18 + seconds * 1.2e-4, 60 + 0.02 * np.sin(seconds / 900)])  # 50 km
    tracks.add_arrays("ride", [Track("ride", ride)], geographic=True, independent=True)
    piece = ride[3000:3060, 1:]  # 400 m

    def matches(points):
        return bool(tracks.search(TrackQuery.sketch(points, geographic=True)))

    assert matches(piece + np.array([0, 0.0001]))
    assert not matches(piece + np.array([0, 0.001]))  # the next street
    assert not matches(piece[::-1])


def test_jitter_is_told_from_bends_at_uneven_times():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.uniform(0.8, 1.2, 5000))
    circle = np.column_stack([times, 100 * np.cos(times / 30), 100 * np.sin(times / 30)])
    noisy, bounds = asked(circle, 3).tracks[0].samples, np.array([0, 5000])

    assert _spread_and_jitter(circle, bounds, 6) == pytest.approx((100, 0), abs=0.1)
    assert _spread_and_jitter(noisy, bounds, 6)[1] == pytest.approx(3 * 2**0.5, rel=0.05)
