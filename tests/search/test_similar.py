from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

import seenit
from seenit import Model
from seenit.codes.look import encode_look, train_look
from seenit.codes.views import describe
from seenit.features import look
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import read_photo
from seenit.search import similar
from seenit.search.similar import look_alikes

NAMES = ["brick", "grass", "gravel", "hubble_deep_field", "coffee"]


def half(name, side):
    return read_photo(np.array_split(getattr(data, name)(), 2, axis=1)[side])


@pytest.fixture(scope="module")
def views():
    return [describe(half(name, 0), Model.shipped()) for name in NAMES]


@pytest.mark.parametrize("shortlist", [2, 1000])
@pytest.mark.parametrize("name", NAMES[:4])
def test_one_half_of_a_picture_finds_the_other(views, name, shortlist):
    snapshot = MemorySnapshot(Model.shipped(), views)
    view_ids, scores = similar.rank_by_look(
        similar.project_look(half(name, 1), snapshot.model), snapshot, shortlist
    )
    assert NAMES[view_ids[0]] == name
    assert scores.tolist() == sorted(scores, reverse=True)


def test_hits_are_unverified_and_one_an_item(views):
    hits = look_alikes(
        half("brick", 0),
        MemorySnapshot(Model.shipped(), [views[0]] * 7 + views, items=[0] * 7 + [0, 1, 2, 3, 4]),
        top=3,
    )
    assert (NAMES[hits[0].id], hits[0].score) == ("brick", 1)
    assert len({hit.id for hit in hits}) == len(hits) == 3
    assert not any(hit.verified or hit.outline for hit in hits)


def test_views_that_are_filtered_out_or_have_no_look_are_absent(views):
    lookless = replace(views[1], channels={"local": views[1].channels["local"]})
    snapshot = MemorySnapshot(Model.shipped(), [views[0], lookless, views[2]])
    snapshot.segments[0].allowed[0] = False
    assert [NAMES[hit.id] for hit in look_alikes(half("brick", 0), snapshot, 10)] == ["gravel"]
    assert look_alikes(half("brick", 0), MemorySnapshot(Model.shipped(), [lookless]), 10) == []


def test_colour_counts():
    model, coffee = Model.shipped(), data.coffee()
    pictures = {"blue": coffee[..., ::-1], "red": coffee}
    views = [describe(read_photo(picture), model) for picture in pictures.values()]
    for row, picture in enumerate(pictures.values()):
        assert look_alikes(read_photo(picture[30:, 40:]), MemorySnapshot(model, views), 1)[0].id == row


@pytest.mark.parametrize("shape", [(16, 16), (16, 600, 3)])
def test_a_blank_picture_has_a_finite_look(shape):
    photo = read_photo(np.zeros(shape, np.uint8))
    assert np.isfinite(look.describe_look(photo.grey, photo.rgb)).all()


def test_kernels_agree_with_plain_numpy():
    pixels = cv2.resize(data.camera(), (64, 64))
    values = pixels.astype(float)
    gx, gy = values[1:-1, 2:] - values[1:-1, :-2], values[2:, 1:-1] - values[:-2, 1:-1]
    length, angles = np.hypot(gx, gy), np.arctan2(gy, gx) - np.pi / 8 * np.arange(8)[:, None, None]
    edges = np.maximum(np.abs(np.cos(angles)) - np.cos(np.pi / 8), 0) * length / (length + 12)
    assert np.allclose(look._edge_bands(pixels, look._DIRECTIONS).sum(axis=0), edges.sum(axis=1), atol=1e-4)

    windows = np.lib.stride_tricks.sliding_window_view(values, (3, 3)).reshape(-1, 9)
    patterns = np.packbits(np.delete(windows, 4, axis=1) > windows[:, 4:5] + 2)
    assert np.array_equal(look._census(pixels), np.bincount(patterns, minlength=256))


def test_training_is_repeatable_and_its_codes_tell_pictures_apart():
    pictures = [tile for name in NAMES for tile in np.array_split(getattr(data, name)()[:400, :400], 4)]
    parts = [train_look(pictures, Model({}), np.random.default_rng(0)) for _ in range(2)]
    models = [Model({"look": part}) for part in parts]
    assert models[0].digest("look") == models[1].digest("look")
    assert len({encode_look(read_photo(picture), models[0]) for picture in pictures}) == len(pictures)


def test_a_collection_ranks_by_look_within_its_filter(tmp_path):
    with seenit.open(tmp_path / "db") as db:
        for name in NAMES[:3]:
            db.add(half(name, 0).grey, label=name)
        result = db.search(half("grass", 1).grey, similar=True)
        filtered = db.search(half("grass", 1).grey, similar=True, where={"label": "brick"})
    assert (result.verdict, len(result.hits), result.hits[0].label) == ("none", 3, "grass")
    assert [hit.label for hit in filtered.hits] == ["brick"]
