"""Learning a few more pictures leaves the saved index alone, and answers as if it had been built anew."""

import shutil

import numpy as np
import pytest

import seenit
from seenit.media.photos import read_photo
from seenit.places.records import Example
from tests.pictures import picture
from tests.places.inputs import KINDS, scene, walk

FRAMES = walk(8, seed=20)


def frames(steps):
    return [Example(FRAMES[step], f"step {step}", route="walk", step=step) for step in steps]


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """30 pictures, so that three more may be recent."""
    folder = tmp_path_factory.mktemp("town")
    with seenit.open(folder) as db:
        db.places.put(
            [Example(scene(kind, seed), kind, f"{kind}{seed}") for kind in KINDS for seed in range(8)]
        )
        db.places.put(frames([0, 1, 2, 4, 5, 6]))
        db.places.tuning()
    return folder


@pytest.fixture
def folder(town, tmp_path):
    return shutil.copytree(town, tmp_path / "town")


def saved(folder):
    return {path.name for path in (folder / "places").iterdir()}


def answers(folder, queries):
    with seenit.open(folder) as db:
        return [db.places.locate(query, fast=True) for query in queries]


def test_recent_pictures_are_found_as_indexed_ones_are(folder):
    before, queries = saved(folder), [picture(0)[8:, 12:], *FRAMES[2:5], *(scene(kind, 30) for kind in KINDS)]
    with seenit.open(folder) as db:
        db.places.learn(picture(0), place="attic")  # it sorts first, which renumbers all places
        db.places.learn(scene("grid", 9), place="grid")
        db.places.put(frames([3]))
        locate = db.places.follow(fast=True)
        assert [locate(frame).place for frame in FRAMES[:7]] == [f"step {step}" for step in range(7)]
        assert db.check()
    recent = answers(folder, queries)
    assert saved(folder) == before
    shutil.rmtree(folder / "places")
    indexed = answers(folder, queries)

    assert [each.best for each in recent] == ["attic", "step 2", "step 3", "step 4", *KINDS]
    assert [each.place for each in recent] == [each.place for each in indexed]


def test_recent_pictures_have_the_likelihoods_of_their_indexed_copies(folder):
    with seenit.open(folder) as db:
        db.places.learn(scene("discs", 0), place="a copy")
        index, *_, settings = db.places._current()
        query = db.places._describer(settings).describe(read_photo(scene("discs", 30)), True)
    likelihoods = index.likelihoods(query.graph.shares())
    assert index.names[:2] == ["a copy", "discs"]
    assert likelihoods[0] == pytest.approx(likelihoods[1], abs=0.25 * float(np.std(likelihoods)))


def test_a_new_place_gets_a_readout_and_the_others_keep_theirs(folder):
    with seenit.open(folder) as db:
        indexed, *_, settings = db.places._current()
        db.places.learn(picture(0), place="attic")
        index, describer = db.places._current()[0], db.places._describer(settings)
    attic, discs = (
        describer.describe(read_photo(each), True).graph.shares()
        for each in (picture(0)[8:, 12:], scene("discs", 30))
    )
    assert index.readout(attic)[0] > 0.5 > abs(index.readout(discs)[0])
    assert index.readout(discs)[1:] == pytest.approx(indexed.readout(discs), abs=1e-5)


def test_forgetting_a_recent_place_restores_the_answers(folder):
    before, (expected,) = saved(folder), answers(folder, [picture(0)])
    with seenit.open(folder) as db:
        db.places.learn(picture(0), place="attic")
        db.places.remove("attic")
        assert db.places.locate(picture(0), fast=True).candidates == expected.candidates
    assert saved(folder) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda places: places.learn([picture(seed) for seed in range(4)], place="attic"),
        lambda places: places.put([Example(None, "renamed", "grid0")]),
        lambda places: places.put([Example(picture(0), "grid", "grid0")]),
        lambda places: places.remove("step 1"),
        lambda places: places.learn(picture(0), place="attic", method="pictures"),
    ],
    ids=["many more", "a name", "a picture replaced", "a removal", "a setting"],
)
def test_any_other_change_builds_the_index_anew(folder, change):
    before = saved(folder)
    with seenit.open(folder) as db:
        change(db.places)
        db.places.tuning()
    assert saved(folder) and saved(folder).isdisjoint(before)
