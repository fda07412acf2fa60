"""Storing filmstrips, and laying their pictures on each other."""

import cv2
import numpy as np
import pytest

import seenit
from seenit.features.geometry import carry_points
from seenit.video.clips.registering import CORNERS, indices_from_shares, register, resampled, texture_of
from seenit.video.filmstrips import FilmstripWriter, shrunk
from tests.pictures import picture


def grey(seed):
    return cv2.cvtColor(picture(seed), cv2.COLOR_RGB2GRAY)


def chunks_of(frames, rate):
    writer = FilmstripWriter()
    for number, frame in enumerate(frames):
        writer.add(100 + number / rate, 100 + (number + 1) / rate, frame)
    return writer.chunks()


@pytest.mark.parametrize("rate", [3, 12, 29.97])
def test_pictures_come_back_within_two_grey_levels(rate):
    rng = np.random.default_rng(0)
    extremes = [np.full((60, 80), level, np.uint8) for level in (0, 255, 0)]
    frames = (extremes + [rng.integers(0, 256, (60, 80), np.uint8) for _ in range(300)])[: round(10 * rate)]

    chunks = chunks_of(frames, rate)
    times, pictures = map(np.concatenate, zip(*(chunk.decoded() for chunk in chunks), strict=True))

    assert [chunk.end_s for chunk in chunks] == pytest.approx([chunks[1].start_s, 100 + len(frames) / rate])
    assert len(times) == pytest.approx(10 * min(rate, 8), abs=1)
    wanted = [shrunk(frames[round((time_s - 100) * rate)]) for time_s in times]
    assert np.abs(pictures.astype(int) - wanted).max() <= 2


def test_a_still_scene_costs_little_more_than_one_picture():
    (still,), (one,) = (chunks_of([grey(1)] * count, 8) for count in (60, 1))

    assert len(still.data) < 1.5 * len(one.data)


def test_damage_is_named_and_removal_takes_the_filmstrip_too(local, clip):
    (item,) = local.add(clip).ids
    with local.database.write() as connection:
        connection.execute("UPDATE filmstrips SET data = x'00'")

    with pytest.raises(seenit.CollectionError, match="damage in its stored filmstrip"):
        local.search(clip)
    assert "filmstrip" in local.check().problems[0]
    local.remove(item)
    with local.database.read() as connection:
        assert connection.execute("SELECT count(*) FROM filmstrips").fetchone() == (0,)


@pytest.mark.parametrize("seed", range(5))
def test_registration_recovers_a_warp_and_resamples_as_opencv_does(seed):
    rng, whole = np.random.default_rng(seed), grey(seed)
    moved = CORNERS + rng.uniform(-0.02, 0.02, (4, 2)) + rng.uniform(-0.05, 0.05, 2)
    warp = cv2.getPerspectiveTransform(CORNERS.astype(np.float32), moved.astype(np.float32))

    def in_pixels(size):
        return indices_from_shares(size) @ warp @ np.linalg.inv(indices_from_shares(size))

    warped = cv2.warpPerspective(whole, in_pixels((320, 240)), (320, 240), borderMode=cv2.BORDER_REFLECT)
    template, seen = texture_of(shrunk(whole)), texture_of(shrunk(warped))
    fit, size = register(template, seen, np.eye(3), reach=4), template.shape[::-1]

    assert fit.similarity > 0.9 > 0.4 > register(template, texture_of(shrunk(grey(9))), np.eye(3)).similarity
    assert np.abs(carry_points(CORNERS / 2, fit.warp) - carry_points(CORNERS / 2, warp)).max() < 0.005
    reference = cv2.warpPerspective(
        seen, in_pixels(size), size, flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    )
    assert np.nanmax(np.abs(resampled(seen, warp, template.shape) - reference)) < 0.06
