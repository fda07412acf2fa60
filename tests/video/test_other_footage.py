"""A fixed camera under a channel's logo and banner."""

import cv2
import numpy as np
import pytest

import seenit
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.features.warps import random_view
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import read_photo
from seenit.verify.verifier import Verifier
from tests.pictures import picture, sample
from tests.video.clips import POSTER, write


def studio(seed, plain=False):
    """A 640×480 frame, with a logo and a banner. A plain studio has detail only where its presenter is."""
    frame = cv2.resize(picture(seed), (640, 480), interpolation=cv2.INTER_CUBIC)
    if plain:
        frame[:, :240] = frame[:, 400:] = frame[:150] = 110
    frame[20:116, 492:620] = cv2.resize(picture(77), (128, 96), interpolation=cv2.INTER_AREA)
    frame[340:460] = np.hstack([picture(78), picture(79)])[:120]
    return frame


def photographed(pixels):
    wall = np.pad(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), 300, constant_values=90)
    return random_view(wall, np.random.default_rng(0))[0][200:-200, 200:-200]


@pytest.fixture(scope="module", params=[False, True], ids=["busy", "plain"])
def filmed(request, tmp_path_factory):
    """A collection with one fixed shot, which has a poster on the wall at the top left, and its frame."""
    frame, folder = studio(1, plain=request.param), tmp_path_factory.mktemp("fixed")
    frame[6:156, 20:220] = cv2.resize(POSTER, (200, 150), interpolation=cv2.INTER_AREA)
    with seenit.open(folder / "db") as db:
        db.add(write(folder / "studio.mp4", [frame] * 24))
        yield db, frame


@pytest.mark.parametrize("plain", [False, True])
def test_another_programme_of_the_channel_does_not_match(filmed, plain):
    db, still = filmed[0], studio(2, plain)

    for query in (still, still[:, ::-1], still[200:, :400], photographed(still)):
        assert not db.search(query)


def test_a_fade_to_black_under_the_banner_does_not_match(filmed):
    black = studio(2)
    black[:340, :492] = black[116:340] = 0

    assert not filmed[0].search(black)


def test_its_own_stills_match(filmed):
    db, frame = filmed

    for query in (frame, frame[:, ::-1], frame[200:, :400], photographed(frame)):
        assert db.search(query)


def test_what_stands_still_in_view_is_found_when_it_is_asked_for(filmed):
    db, elsewhere = filmed[0], cv2.resize(picture(5), (480, 400))
    elsewhere[80:320, 80:400] = POSTER

    for query in (POSTER, elsewhere, photographed(elsewhere)[100:-100, 100:-100], picture(77)):
        assert db.search(query)
    assert db.search(studio(2), box=(492, 20, 128, 96))


def test_footage_is_no_likelier_to_show_a_thing_than_to_share_a_part_with_it():
    model, photos = seenit.Model.shipped(), [read_photo(sample(name)) for name in ("brick", "text", "coins")]
    snapshot = MemorySnapshot(model, [describe(photo, model) for photo in photos])
    verifiers = [
        Verifier(Query.from_photo(each, model).in_mirror(model), model, filmed=True) for each in photos
    ]

    views = snapshot.references(range(3))
    placed = [match for each in verifiers for view in views for match in each.verify(view, closely=False)]

    assert placed and all(match.odds <= match.kinship for match in placed)
