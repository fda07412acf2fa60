"""Finding tracks in made-up footage, whose truth is known."""

from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.made_up_footage import Figure, acted, disturbed, ground
from seenit import InputError
from seenit.tracks.tracker import background
from seenit.tracks.tracker.pipeline import track_video
from seenit.tracks.tracker.smoothing import travels

SIZE = 240, 144
TIMES = np.arange(80) / 10
RED, BLUE = (190, 30, 30), (30, 60, 190)
EAST = Figure([(0, 15, 70), (8, 225, 76)], RED)
WEST = Figure([(0, 225, 74), (8, 15, 72)], BLUE)


@pytest.fixture(autouse=True)
def _unenlarged(monkeypatch):
    """Which takes half the time."""
    monkeypatch.setattr("seenit.tracks.tracker.pipeline.SIDE", SIZE[0])


def tracked(frames, fps=10):
    """Track pictures as if they were decoded from a file."""

    def decoded():
        for number, rgb in enumerate(frames):
            video.reached_s = (number + 1) / fps
            photo = SimpleNamespace(rgb=rgb, size=rgb.shape[1::-1])
            yield SimpleNamespace(time_s=number / fps, photo=lambda _, photo=photo: photo)

    video = SimpleNamespace(name="yard.mp4", frames=decoded, damage=None)
    return track_video(video)


def assert_follows(found, figures, within=4, share=0.9):
    """Each figure has one track, for most of its time, whose samples are at its feet."""
    assert len(found.objects) == len(figures)
    for figure in figures:
        times, xs, ys = np.transpose(figure.stops)
        fits = []
        for each in found.objects:
            seen, x, y = each.samples.T
            away = np.hypot(x - np.interp(seen, times, xs), y - np.interp(seen, times, ys))
            fits.append((np.quantile(away, 0.95), np.ptp(seen) / np.ptp(times)))
        assert min(fits)[0] < within and min(fits)[1] > share


@pytest.mark.parametrize(
    "scene", [ground(SIZE), np.full((144, 240, 3), 150, np.uint8)], ids=["paved", "plain"]
)
def test_people_who_cross_keep_their_tracks(scene):
    assert_follows(tracked(acted([EAST, WEST], scene, TIMES)), [EAST, WEST])


def test_people_who_meet_and_turn_back_are_told_apart_by_colour():
    figures = [
        Figure([(0, 15, 70), (3.8, 119, 70), (4.2, 119, 70), (8, 15, 70)], RED),
        Figure([(0, 225, 73), (3.8, 121, 73), (4.2, 121, 73), (8, 225, 73)], BLUE),
    ]
    assert_follows(tracked(acted(figures, ground(SIZE), TIMES)), figures, within=7)


@pytest.mark.parametrize("seed", range(2))
def test_shadows_fading_light_and_shake_move_no_track_and_the_boxes_follow_the_picture(seed):
    rng = np.random.default_rng(seed)
    figure = Figure(
        [(0, 20, rng.uniform(50, 120)), (8, 190, rng.uniform(50, 120))], RED, height=rng.uniform(20, 40)
    )
    shifts = rng.normal(0, 1.5, (80, 2))
    frames = acted([figure], ground(SIZE, seed), TIMES, shadow=0.62)
    found = tracked(disturbed(frames, shifts, lambda number: 1.1 - number / 200))

    assert_follows(found, [figure], within=3)
    (only,) = found.objects
    numbers = np.round(only.samples[:, 0] * 10).astype(int)
    truth = np.array([figure.box(TIMES[at], SIZE, 0) + np.r_[shifts[at], 0, 0] for at in numbers])
    errors = only.boxes - truth
    assert np.abs(errors[:, :2] + errors[:, 2:] / 2).mean() < 0.8
    assert np.abs(errors[:, 2:]).mean() < 3


def test_someone_who_stops_stays_and_someone_who_leaves_leaves_no_ghost():
    times = np.arange(200) / 10
    stopper = Figure([(4, 10, 60), (7, 100, 60), (15, 100, 60), (19, 230, 60)], RED)
    leaver = Figure([(0, 150, 125), (12, 150, 125), (16, 10, 125)], BLUE)
    passer = Figure([(14, 230, 125), (19.5, 60, 125)], RED)
    found = tracked(acted([stopper, leaver, passer], ground(SIZE), times))
    assert_follows(found, [stopper, Figure(leaver.stops[1:], BLUE), passer], within=8, share=0.8)


def test_two_who_walk_side_by_side_are_two_and_a_van_is_one():
    figures = [
        *(
            Figure([(start, 15, y), (start + 5, 225, y)], RED, height=24)
            for start, y in ((0, 30), (1, 138), (3, 30), (3, 138))
        ),
        *(Figure([(0, x, 104), (8, x + 190, 104)], top, height=24) for x, top in ((15, RED), (24, BLUE))),
        Figure([(2, 205, 70), (5, 35, 70)], BLUE, height=28, van=True),
    ]
    assert_follows(tracked(acted(figures, ground(SIZE), TIMES)), figures)


def test_a_track_goes_on_behind_a_pillar():
    frames = list(acted([EAST], scene := ground(SIZE), TIMES))
    for frame in frames:
        frame[:, 100:135] = scene[:, 100:135]
    assert_follows(tracked(frames), [EAST])


def test_a_flashing_sign_and_noise_are_no_objects():
    rng = np.random.default_rng(0)
    frames = [
        (ground(SIZE) + rng.normal(0, 6, (144, 240, 3))).clip(0, 255).astype(np.uint8) for _ in range(30)
    ]
    for frame in frames[10:22]:
        frame[20:40, 30:60] = RED
    assert tracked(frames).objects == []


def test_flicker_that_drifts_is_no_object_but_someone_who_dawdles_is():
    def track(times, xs):
        return np.column_stack(np.broadcast_arrays(times, xs, 50, 6, 6))

    fidgeting = np.tile([0, 2], 600)
    glimpsed = np.flatnonzero(np.arange(100) % 10 < 4)
    assert not travels(track(glimpsed / 10, glimpsed / 4 + fidgeting[:40]))
    assert travels(track(np.arange(1200) / 10, np.arange(1200).clip(0, 60) + fidgeting))


def test_a_pan_is_refused():
    wide = ground((960, 144))
    with pytest.raises(InputError, match=r"The camera of yard\.mp4 moves too much"):
        tracked(np.ascontiguousarray(wide[:, x : x + 240]) for x in range(0, 120, 2))


def test_the_time_after_the_camera_is_knocked_aside_is_left_out_and_said():
    shifts = np.zeros((80, 2))
    shifts[60:] = 37, 17
    found = tracked(disturbed(acted([EAST], ground(SIZE), TIMES), shifts))
    assert found.note.startswith("2 s of yard.mp4 were left out, the first at 6.0 s")
    assert_follows(found, [EAST], share=0.7)


def test_tracking_goes_on_after_the_lamps_come_on(monkeypatch):
    monkeypatch.setattr("seenit.tracks.tracker.watching.OPENING", 50)
    late = Figure([(10, 15, 100), (15, 225, 100)], BLUE)
    dusk = (ground(SIZE) * np.linspace(0.15, 1, 240)[:, None] ** 2 * 1.5).astype(np.uint8)
    frames = [*acted([], dusk, np.arange(55) / 10), *acted([late], ground(SIZE), np.arange(55, 150) / 10)]
    assert_follows(tracked(frames), [late])


def test_the_median_is_numpys():
    frames = np.random.default_rng(0).integers(0, 256, (9, 30, 30, 3), np.uint8)
    frames[:, 4::12, 4::12] = 100  # where the light is measured
    assert np.array_equal(background.median_of(list(frames)), np.median(frames, axis=0))
