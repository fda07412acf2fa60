"""Routes, sequences and unknown places."""

from dataclasses import replace

import numpy as np
import pytest

import seenit
from seenit.errors import InputError
from seenit.evaluation.places import evaluate_places
from seenit.media.photos import read_photo
from seenit.places import locating
from seenit.places.index import ScoreScale
from seenit.places.sequence import Belief
from tests.pictures import write_video
from tests.places.inputs import at_night, walk, write_frames

FRAMES = 32


@pytest.fixture(scope="module")
def campus(tmp_path_factory):
    """A route on which frames 24 to 27 look just like frames 4 to 7."""
    folder, frames = tmp_path_factory.mktemp("campus"), walk(FRAMES)
    frames[24:28] = frames[4:8]
    with seenit.open(folder / "db") as collection:
        report = collection.places.learn(write_frames(folder / "day", frames))
        assert (report.places, report.routes) == (FRAMES, (str(folder / "day"),))
        yield collection.places


@pytest.fixture(scope="module")
def night():
    frames = walk(FRAMES, offset=8)
    frames[24:28] = frames[4:8]
    return [at_night(frame, seed) for seed, frame in enumerate(frames)]


def frame_of(location):
    return int(location.place.removesuffix(".jpg"))


def test_single_frames_are_placed_by_night(campus, night):
    assert all(abs(frame_of(campus.locate(night[frame])) - frame) <= 1 for frame in (0, 11, 17, 31))


def test_other_places_and_blank_frames_are_unknown(campus):
    answers = [campus.locate(frame) for frame in [*walk(3, seed=50), np.zeros((90, 120), np.uint8)]]
    assert not any(answers)
    assert all(answer.best.endswith(".jpg") and answer.score < answer.threshold for answer in answers)


@pytest.mark.parametrize(
    "order",
    [
        [*range(19, 30)],
        [*range(12, 2, -1)],
        [20, 21, 22, 22, 22, 22, 23, 25, 27, 29],
        [0, 1, 2, 3, 18, 19, 20, 21, 22, 23, 24, 25],
    ],
    ids=["from midway", "backwards", "pausing and hurrying", "carried off"],
)
def test_a_sequence_tells_look_alikes_apart(campus, night, order):
    locate = campus.follow(fast=True)
    answers = [locate(night[frame]) for frame in order]
    errors = [abs(int(answer.best[:3]) - frame) for answer, frame in zip(answers, order, strict=True)]
    assert sum(error > 1 for error in errors) <= (18 in order)  # a jump may take a frame to notice
    assert all(answers[-4:])


def test_a_sequence_rides_out_a_covered_lens_and_notices_leaving_the_map(campus, night):
    locate = campus.follow(fast=True)
    covered = [locate(frame) for frame in [*night[10:16], 0 * night[16]]][-1]
    away = [locate(frame) for frame in walk(8, seed=50)]
    assert frame_of(covered) == 16
    assert not any(away[-3:])


@pytest.mark.parametrize(("step", "placed"), [(1, True), (0, False)], ids=["moving", "stuck"])
def test_weak_matches_add_up_only_while_they_move_along_the_route(campus, step, placed):
    index, trail = campus._current()[0], ""
    for frame in range(20):
        scores = np.zeros(FRAMES, np.float32)
        scores[5 + step * frame] = index.scale.typical + index.scale.spread
        chances, trail = Belief(index, trail).update(scores)
    assert (chances[3 + step * frame :][:5].sum() > 0.5) == placed


def test_features_that_match_all_along_a_route_add_nothing(campus, night):
    index, *_, settings = campus._current()
    description = campus._describer(settings).describe(read_photo(night[11]))
    none, everywhere, here = (
        locating.weigh(index, description, lambda _, ids, seen=seen: {n: 40 for n in ids if n in seen}).scores
        for seen in ([], index.ids, index.ids[10:13])
    )
    assert np.array_equal(everywhere, none)
    assert here[11] > none[11]


def test_a_sequence_adds_up_matches_only_if_they_lead_their_rivals(campus):
    index = replace(campus._current()[0], scale=ScoreScale(threshold=1.4, typical=1.0))

    def placed(own, rival):
        trail = ""
        for frame in range(12):
            scores = np.zeros(FRAMES, np.float32)
            scores[[frame, 20 + frame * 5 % 12]] = own, rival
            chances, trail = Belief(index, trail).update(scores)
        return chances[9:14].sum() > 0.5

    assert placed(0.95, 0.6)  # as at night
    assert not placed(0.95, 1.3)  # as in a corridor that only looks alike


@pytest.mark.parametrize("trail", ["x", "AAAA", "////////////"])
def test_a_made_up_trail_is_refused(campus, night, trail):
    with pytest.raises(InputError, match="trail"):
        campus.locate(night[0], trail=trail)


def test_a_video_is_a_route_named_by_time(db, tmp_path):
    frames = walk(6)
    clip = write_video(tmp_path / "walk.mp4", [frames[0]] * 5 + frames[1:])

    report = db.places.learn(clip)
    locate = db.places.follow()

    assert report.learned == 6  # standing still adds nothing
    assert [locate(frame).place for frame in frames[:2]] == ["walk.mp4@0.00s", "walk.mp4@0.50s"]
    db.places.learn(write_video(clip, frames[:3]))
    assert len(db.places.list()) == 3
    assert db.places.remove(str(clip)) == 3


def test_a_lists_order_is_the_route_and_eval_allows_a_margin(local, tmp_path):
    write_frames(tmp_path / "day", walk(5))
    (tmp_path / "map.csv").write_text(
        "file,label\n" + "".join(f"day/00{n}.jpg,{'edcba'[n]}\n" for n in range(5))
    )
    (tmp_path / "asked.csv").write_text("file,label\nday/001.jpg,c\nday/004.jpg,e\n")
    local.places.learn(tmp_path / "map.csv")

    assert [place.name for place in local.places.list()] == [*"edcba"]
    assert [evaluate_places(local.places, [tmp_path / "asked.csv"], within=n).best for n in (0, 1, 4)] == [
        0,
        1,
        2,
    ]


def test_frames_of_two_routes_never_share_a_name(local, tmp_path):
    for seed, name in enumerate(["east", "west"]):
        local.places.learn(write_frames(tmp_path / name, walk(2, seed=10 * seed)), route=True)
    assert [place.name for place in local.places.list()] == [
        "000.jpg",
        "001.jpg",
        "west/000.jpg",
        "west/001.jpg",
    ]


def test_the_real_walk_by_night(local, shared_data):
    day, night = (
        sorted((shared_data / "walk" / name).iterdir())[60:110] for name in ("day_right", "night_right")
    )
    local.places.learn(day)
    locate = local.places.follow(fast=True)
    assert (
        np.mean([abs(int(locate(path.read_bytes()).best[:4]) - int(path.stem)) <= 3 for path in night]) >= 0.9
    )
