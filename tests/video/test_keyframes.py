"""Shots, stretches and overlays."""

import cv2
import numpy as np
import pytest

from benchmarks.footage import CLIPS, CUTS
from seenit.media.video import Video
from seenit.video.keyframes import read_stretches
from seenit.video.overlays import OverlayFinder, under
from seenit.video.proxy_frames import ProxyFrame
from tests.pictures import picture
from tests.video.clips import RATE, broadcast, pan, programme, with_poster, write


def stretches(path, start_s=0.0):
    with Video(path) as video:
        return list(read_stretches(video, start_s))


def cuts(path):
    with Video(path) as video:
        return [round(each.start_s * video.frame_rate) for each in read_stretches(video) if each.opens_shot]


def overlays(path):
    finder = OverlayFinder()
    for stretch in stretches(path):
        finder.watch(stretch)
    return finder.boxes()


@pytest.mark.parametrize("shift", [(0, 0), (5, -3), (-7, 7)])
def test_a_proxy_frame_finds_a_planted_shift_whatever_the_light(shift):
    scene = cv2.resize(picture(0), None, fx=1.5, fy=1.5)[..., 1] // 2 + 60
    x, y = 40 + 4 * shift[0], 40 + 4 * shift[1]
    first, second = (
        ProxyFrame.of(scene[40:280, 40:360].copy()),
        ProxyFrame.of(scene[y : y + 240, x : x + 320] - 30),
    )

    comparison = second.against(first)

    assert comparison.shift == shift
    assert comparison.change < 0.35 < 0.8 < ProxyFrame.of(picture(1)[..., 1].copy()).against(first).change


def test_cuts_are_found_and_stretches_tile_the_video(master):
    found = stretches(master)

    assert cuts(master) == [0, 24, 48, 72, 96]
    assert [each.start_s for each in found[1:]] == [each.end_s for each in found[:-1]]
    assert all(each.start_s <= each.key.frame.time_s < each.end_s for each in found)
    assert found[-1].end_s == pytest.approx(10)


def test_reading_on_from_any_stretch_gives_the_same_stretches(master):
    def summary(found):
        return [(each.start_s, each.key.frame.time_s, each.opens_shot) for each in found]

    whole = stretches(master)
    for number in (1, 2, 3, len(whole) - 1):
        assert summary(stretches(master, whole[number].start_s)) == summary(whole[number:])


def test_a_flash_is_no_cut_but_a_plain_title_is(tmp_path):
    frames, title = pan(1, 20), np.full((240, 320, 3), 200, np.uint8)
    frames[10] = np.minimum(frames[10], 15) + 240
    cv2.putText(title, "END", (140, 125), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 2)

    assert cuts(write(tmp_path / "clip.mp4", broadcast(frames[:9] + pan(2, 9)))) == [0, 9]
    assert cuts(write(tmp_path / "clip.mp4", [*frames, *[title] * 8])) == [0, 20]


def test_a_still_scene_is_one_sharp_keyframe_despite_noise_and_a_clock(tmp_path):
    noise = np.random.default_rng(0).integers(0, 9, (7, 240, 320, 3), np.uint8)
    frames = [cv2.add(frame, noise[number % 7]) for number, frame in enumerate(pan(1, 150, speed=0))]
    frames[:30] = [cv2.GaussianBlur(frame, (0, 0), 1.2) for frame in frames[:30]]

    (only,) = stretches(write(tmp_path / "still.mp4", broadcast(frames)))

    assert only.key.frame.time_s >= 30 / RATE


def test_a_small_change_in_a_still_scene_gets_a_keyframe(tmp_path):
    frames = pan(1, 60, speed=0) + with_poster(pan(1, 30, speed=0))

    assert [each.start_s for each in stretches(write(tmp_path / "still.mp4", frames))] == [0, 5]


def test_blank_frames_belong_to_no_shot(tmp_path):
    black = [np.zeros((240, 320, 3), np.uint8)] * 12

    found = stretches(write(tmp_path / "clip.mp4", black + pan(1, 12, 0) + black + pan(1, 12, 0) + black))

    assert [(each.start_s, each.end_s, each.opens_shot) for each in found] == [(1, 2, True), (3, 4, True)]


def test_a_logo_and_a_clock_are_overlays_and_a_poster_is_not(tmp_path):
    boxes = overlays(write(tmp_path / "news.mp4", broadcast(with_poster(programme()))))

    logo, clock, poster, bar = (282, 50), (40, 206), (160, 120), (160, 20)
    assert under(np.array([logo, clock, poster, bar]) / (320, 240), boxes).tolist() == [1, 1, 0, 0]
    assert overlays(write(tmp_path / "fixed.mp4", broadcast(pan(1, 30, speed=0)))) is None


def test_the_public_clips_have_their_listed_cuts_and_no_others(shared_data):
    for clip in CLIPS:
        assert cuts(shared_data / clip)[1:] == pytest.approx(CUTS.get(clip, ()), abs=2)
