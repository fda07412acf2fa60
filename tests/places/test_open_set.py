"""Pictures of places that were never learned."""

import numpy as np
import pytest

import seenit
from seenit.codes.model import Model
from seenit.errors import InputError
from seenit.media.photos import read_photo
from seenit.places import background
from seenit.places.background import BACKGROUND, BOUNDS, NEURAL_BACKGROUND, background_of
from seenit.places.describing import Describer
from seenit.places.familiarity import fit_familiarity
from tests.pictures import picture
from tests.places.inputs import scene

SHIPPED = Model.shipped()
OLD = {name: part for name, part in SHIPPED.parts.items() if name not in (BACKGROUND, NEURAL_BACKGROUND)}
RETRAINED = {"concepts": dict(OLD["concepts"]) | {"shapes": OLD["concepts"]["shapes"][::-1]}}


@pytest.mark.parametrize("parts", [SHIPPED.parts, OLD, OLD | RETRAINED], ids=["shipped", "old", "old, own"])
def test_only_the_kinds_that_were_taught_are_named(tmp_path, parts):
    Model(parts).save(tmp_path / "model.npz")
    with seenit.open(tmp_path / "db", model=tmp_path / "model.npz") as collection:
        places = collection.places
        for kind in ("stripes", "grid"):
            places.learn([scene(kind, seed) for seed in range(8)], place=kind)
        rng = np.random.default_rng(0)
        strangers = [
            scene("discs", 0),
            scene("discs", 1),
            picture(0),
            rng.integers(0, 256, (99, 99), np.uint8),
        ]
        answers, follow = [places.locate(each) for each in strangers], places.follow()

        assert not any(answers)
        assert all(answer.score < answer.threshold for answer in answers)
        assert not any(follow(strangers[0]) for _ in range(12))
        assert sum(places.locate(scene("grid", seed)).place == "grid" for seed in range(20, 30)) >= 8


def test_a_model_borrows_only_the_background_that_its_concepts_share():
    whole, borrowed = background_of(SHIPPED), background_of(Model(OLD | RETRAINED))
    assert np.array_equal(background_of(Model(OLD)), whole)
    assert np.logical_or.reduceat(whole.any(axis=0), BOUNDS[:-1]).all()
    assert np.logical_or.reduceat(borrowed.any(axis=0), BOUNDS[:-1]).tolist() == [1] * 4 + [0] * 6 + [1]


def shares(pixels):
    return Describer(SHIPPED).describe(read_photo(pixels), fast=True).graph.shares()


def test_a_trained_background_holds_its_pictures_profiles():
    part = background.train_background([picture(0), picture(1)], SHIPPED, np.random.default_rng(0))
    profiles = background_of(Model(OLD | {BACKGROUND: part}))
    assert np.array_equal(profiles, [background.profile(shares(picture(seed))) for seed in (0, 1)])
    with pytest.raises(InputError, match="damaged"):
        background_of(Model(OLD | {BACKGROUND: {"profiles": part["profiles"][:-9]}}))


def test_a_held_out_picture_scores_as_if_it_had_not_been_learned():
    graphs = [shares(scene(kind, seed)) for kind in ("stripes", "grid") for seed in range(7)]
    profiles, others = np.stack([*map(background.profile, graphs)]), background_of(SHIPPED)[:40]
    targets, first = np.repeat(np.eye(2, dtype=np.float32), 7, axis=0), np.array([0])
    trials = fit_familiarity(profiles, targets, others, first)[1]
    for hidden, expected in ((1, trials.held_out), (7, trials.unseen)):
        refitted = fit_familiarity(profiles[hidden:], targets[hidden:], others, first)[0]
        assert refitted(graphs[0]) == pytest.approx(expected[0], abs=2e-3)
