"""An outline stays on the thing, and is not drawn where the thing is not."""

from dataclasses import replace

import numpy as np
import pytest

from seenit.errors import InputError, LimitError
from seenit.features.geometry import corners_of
from seenit.footage.records import FollowRequest
from tests.footage.films import film, moving_poster, poster_box
from tests.pictures import picture
from tests.video.clips import POSTER


@pytest.fixture(scope="module")
def advert(tmp_path_factory):
    return film(tmp_path_factory.mktemp("following") / "advert.avi", moving_poster(), 12)


def test_each_frame_has_the_outline_where_the_thing_is_and_none_has_it_elsewhere(db, advert):
    db.add(advert)
    (hit,) = db.search(POSTER).hits

    frames = list(db.footage.follow(replace(hit, start_s=0, end_s=7)))

    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(84) / 12, abs=1e-4)
    assert [number for number, frame in enumerate(frames) if frame.outline] == list(range(12, 72))
    errors = [np.abs(frame.outline - corners_of(poster_box(frame.time_s))).max() for frame in frames[12:72]]
    assert max(errors) < 4


def test_the_points_keep_the_outline_of_a_wide_photo_off_the_background(local, advert):
    local.add(advert)
    wide = np.tile(picture(55), (2, 2, 1))
    wide[120:360, 160:480] = POSTER
    (hit,) = local.search(wide, points=True).hits

    for frame in local.footage.follow(replace(hit, start_s=2, end_s=4)):
        assert np.mean(frame.outline, 0) == pytest.approx(corners_of(poster_box(frame.time_s)).mean(0), abs=6)


def test_a_request_is_checked(local, advert):
    (item,) = local.add(advert).ids
    outside = tuple(map(tuple, corners_of((900, 900, 50, 50))))

    assert {each.outline for each in local.footage.run_follow(item, FollowRequest(1, outside, 0, 1))} == {
        None
    }
    with pytest.raises(LimitError, match="4 seconds"):
        FollowRequest(1, outside, 0, 60)
    with pytest.raises(InputError, match="four corners"):
        FollowRequest(1, outside[:3], 0, 1)
