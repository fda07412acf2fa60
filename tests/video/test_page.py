"""The video view, in headless Chromium."""

import csv

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.server.test_page import HOSTILE, choose
from tests.video.clips import POSTER, POSTER_BOX, programme, write


def box_the_poster(page):
    page.get_by_label("Time").evaluate(
        "slider => (slider.value = 3, slider.dispatchEvent(new Event('input')))"
    )
    frame = page.locator(".player .stage-frame").bounding_box()
    x, y, width, height = (value * frame["width"] / 320 for value in POSTER_BOX)
    page.mouse.move(frame["x"] + x, frame["y"] + y)
    page.mouse.down()
    page.mouse.move(frame["x"] + x + width, frame["y"] + y + height)
    page.mouse.up()
    expect(page.locator(".sighting")).to_have_count(2)


def test_a_box_in_a_frame_gives_appearances_that_play(page, local, serve, clip):
    local.add(clip, label=HOSTILE)
    page.goto(f"{serve()}/#/video")

    box_the_poster(page)

    expect(page.locator(".view-video h3")).to_have_text(HOSTILE)
    expect(page.locator(".sighting .outline")).to_have_count(2)
    page.locator(".appearance").first.click()
    expect(page.locator(".player .outline")).to_have_count(1)
    page.locator(".sighting").last.click()
    expect(page.locator(".transport .clock")).to_have_text("0:10 / 0:10")
    assert page.locator(".player video").evaluate("video => video.played.start(0)") == pytest.approx(
        8.5, abs=0.5
    )


def test_the_times_are_saved_as_a_table_that_runs_nothing(page, local, serve, clip):
    local.add(clip, label='=1+"é", #2')
    page.goto(f"{serve()}/#/video")
    box_the_poster(page)

    with page.expect_download() as download:
        page.get_by_role("button", name="Save the times").click()

    first, second = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert first["label"] == '\'=1+"é", #2'
    assert float(first["start_s"]) < 3 < float(first["end_s"])
    assert float(second["start_s"]) == pytest.approx(8.5, abs=0.5)


def test_keyframes_stand_in_for_a_file_that_the_browser_cannot_play(page, local, serve, tmp_path):
    local.add(write(tmp_path / "old.avi", programme(), codec="mpeg4"))
    page.goto(f"{serve()}/#/video")

    expect(page.get_by_text("The file cannot be played here")).to_be_visible()
    box_the_poster(page)
    expect(page.locator(".player img")).to_have_js_property("naturalWidth", 320)


def test_an_uploaded_video_is_searched_by_box_and_by_photo(page, serve, clip, tmp_path):
    Image.fromarray(POSTER[::-1, ::-1]).save(tmp_path / "poster.png")
    page.goto(f"{serve()}/#/video")

    choose(page, "Add videos", clip)
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_text("The server does not have the file")).to_be_visible()
    choose(page, "Find a photo", tmp_path / "poster.png")
    expect(page.locator(".appearance")).to_have_count(2)
    page.get_by_role("button", name="Find this frame").click()
    expect(page.locator(".sighting")).to_have_count(1)
    box_the_poster(page)
