"""Things that are small, slanted or alike, poses, and looks that take many frames."""

import json

import cv2
import numpy as np
import pytest

from seenit.cli.app import run
from seenit.codes.views import describe
from seenit.errors import InputError
from seenit.index.snapshot import MemorySnapshot
from seenit.live.following import Follower
from seenit.live.glances import glance_at
from seenit.live.novelty import NoveltyCoder
from seenit.live.spots import from_numbers, to_numbers
from seenit.live.spotter import Spotter
from seenit.live.windows import FramePixels, Window
from seenit.media.photos import read_photo
from tests.live.scenes import PICTURES, frame, labels


def laid(seed, width, height, left=260, top=180):
    table = np.full((480, 640), 120, np.uint8)
    table[top : top + height, left : left + width] = cv2.resize(
        PICTURES[seed], (width, height), interpolation=cv2.INTER_AREA
    )
    return table


@pytest.mark.parametrize(("width", "height"), [(55, 66), (220, 105)], ids=["small", "slanted"])
def test_a_thing_that_needs_a_window_is_found_and_a_stranger_is_not(stocked, width, height):
    *_, last = stocked.watch(laid(1, width, height, 260 + step // 3) for step in range(60))
    assert labels(last) == ["1"]
    assert last.hits[0].outline[2] == pytest.approx((279 + width, 180 + height), abs=4)
    assert not any(each.hits for each in stocked.watch([laid(50, width, height)] * 45))


def test_a_view_with_a_relative_is_never_shown_before_that_is_heard(local):
    sibling = PICTURES[0].copy()
    sibling[140:] = PICTURES[1][140:]
    local.add(PICTURES[0], label="first")
    local.add(sibling, label="sibling")
    watched = list(local.watch([frame({0: 100})] * 30))
    assert {label for each in watched for label in labels(each)} == {"first"}


def test_a_slow_look_is_caught_up_and_the_outline_neither_shakes_nor_drifts(local):
    source = MemorySnapshot(local.model, [describe(read_photo(PICTURES[0]), local.model)])
    follower, spotter, rng, answers, errors = Follower(), Spotter(), np.random.default_rng(0), {}, []
    for number in range(90):
        left = 120 + round(90 * np.sin(number / 15))
        grey = (frame({0: left}) + rng.normal(0, 2, (320, 480))).clip(0, 255).astype(np.uint8)
        follower.advance(grey, 1.0, number / 30)
        if number in answers:
            follower.take(from_numbers(answers[number]))
        if follower.wants_look():
            pixels, asked = FramePixels(grey, None, 1.0), from_numbers(to_numbers(follower.ask()))
            answers[number + 12] = to_numbers(spotter.look(pixels, pixels, asked, source).findings)
        errors += [each.outline[0] - (left, 40) for each in follower.shown((480, 320), 0.0)]
    assert len(errors) == 90 - 12
    assert np.abs(errors).max() < 1
    assert np.abs(np.diff(errors, axis=0)).mean() < 0.05


def test_a_pose_is_given_if_asked_for(db, stocked, tmp_path, capsys):
    photo, head_on = frame({0: 140}), np.eye(4)
    head_on[2, 3] = 240 / 200  # at 90 degrees the focal length is half the frame, and the picture is 200 wide
    assert db.search(photo).hits[0].pose is None
    assert np.array(db.search(photo, pose=True, fov=90).hits[0].pose) == pytest.approx(head_on, abs=0.02)
    *_, last = db.watch([photo] * 12, pose=True, fov=90)
    assert np.array(last.hits[0].pose) == pytest.approx(head_on, abs=0.02)
    cv2.imwrite(path := str(tmp_path / "photo.png"), photo)
    assert run(["search", str(stocked.database.folder), path, "--pose", "--fov", "90", "--json"]) == 0
    assert np.array(json.loads(capsys.readouterr().out)["hits"][0]["pose"]) == pytest.approx(
        head_on, abs=0.02
    )
    for ask in (db.search, db.watch):
        with pytest.raises(InputError, match="1 to 170 degrees"):
            ask(photo, pose=True, fov=0)


def test_a_window_gains_merit_with_each_report_that_was_in_vain(local):
    pixels, coder = FramePixels(PICTURES[0].copy(), None, 1.0), NoveltyCoder()
    close, merits = glance_at(pixels, pixels.size, Window(np.eye(3), 2.0), 500, True, local.model), []
    for number, is_idle in enumerate([True, True, True, True, False]):
        coder.restart()  # or it would choose other features
        merits.append(coder.choose([close], 10 * number, is_idle, local.model.vocabulary).merit)
    assert np.subtract(merits, merits[0]) == pytest.approx([0, 0.3, 0.6, 0.6, 0], abs=0.01)
