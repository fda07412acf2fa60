"""The video view, in headless Chromium."""

import csv
import json

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from seenit.features.geometry import corners_of
from tests.footage.films import decoded, film, moving_poster, poster_box
from tests.server.test_page import HOSTILE, choose
from tests.video.clips import POSTER, POSTER_BOX

PHONE = {"width": 390, "height": 720}

# For each frame that is shown: its time, and its outline as read off the screen, in the video's pixels.
WATCH = """video => {
  window.seen = [];
  const note = (_, { mediaTime }) => {
    const [path, screen] = [document.querySelector(".player .outline"), video.getBoundingClientRect()];
    const corners = path?.getAttribute("d").slice(1, -1).split("L").map((corner) => {
      const { x, y } = new DOMPoint(...corner.split(",")).matrixTransform(path.getScreenCTM());
      return [(320 * (x - screen.x)) / screen.width, (240 * (y - screen.y)) / screen.height];
    });
    seen.push([mediaTime, corners ?? null]);
    video.requestVideoFrameCallback(note);
  };
  video.requestVideoFrameCallback(note);
}"""
OUTLINED_AT = "left => Math.abs(document.querySelector('.player .outline')?.getBBox().x - left) < 4"


def scrub(page, time_s):
    page.get_by_label("Time", exact=True).evaluate(
        "(slider, time) => (slider.value = time, slider.dispatchEvent(new Event('input')))", time_s
    )


def box_the_poster(page):
    scrub(page, 3)
    frame = page.locator(".player .stage-frame").bounding_box()
    x, y, width, height = (value * frame["width"] / 320 for value in POSTER_BOX)
    page.mouse.move(frame["x"] + x, frame["y"] + y)
    page.mouse.down()
    page.mouse.move(frame["x"] + x + width, frame["y"] + y + height)
    page.mouse.up()
    expect(page.locator(".sighting")).to_have_count(2)


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).first.click()
    return download.value


def test_a_box_in_a_frame_gives_appearances_that_play_with_the_file_or_without(page, local, serve, clip):
    local.add(clip, label=HOSTILE)
    page.goto(f"{serve()}/#/video")
    video = page.locator(".player video")
    expect(video).to_have_js_property("videoWidth", 320)

    box_the_poster(page)

    expect(page.locator(".view-video h3")).to_have_text(HOSTILE)
    expect(page.locator(".sighting .outline")).to_have_count(2)
    page.locator(".appearance").first.click()
    expect(page.locator(".player .outline")).to_have_count(1)
    page.locator(".sighting").last.click()
    expect(page.locator(".transport .clock")).to_have_text("0:10 / 0:10")
    assert video.evaluate("video => video.played.start(0)") == pytest.approx(8.5, abs=0.5)
    assert "/items/1/video" in video.get_attribute("src")

    clip.unlink()
    page.reload()
    expect(page.get_by_text("The server does not have the file")).to_be_visible()
    box_the_poster(page)
    page.locator(".appearance").first.click()
    expect(page.locator(".player .outline")).to_have_count(1)


def test_an_uploaded_avi_plays_on_a_phone_with_the_outline_on_the_thing(page, local, serve, tmp_path):
    Image.fromarray(POSTER).save(poster := tmp_path / "poster.png")
    advert = film(tmp_path / "=advert.avi", moving_poster(), 12, sound="libmp3lame")
    page.set_viewport_size(PHONE)
    page.goto(f"{serve()}/#/video")

    # An upload that the network holds up shows a bar, and is stopped at once.
    page.route("**/v1/videos?*", lambda route: None)
    choose(page, "Add videos", advert)
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("progressbar", name=advert.name)).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_text("1 left. Stopped.")).to_be_visible()
    assert len(local) == 0
    page.unroute("**/v1/videos?*")
    page.get_by_role("button", name="Carry on").click()
    video = page.locator(".player video")
    expect(video).to_have_js_property("videoWidth", 320)
    advert.unlink()

    choose(page, "Find a photo", poster)
    page.locator(".sighting").wait_for()
    for time_s in (5, 2):  # so that a slow machine has the outlines before it plays
        scrub(page, time_s)
        page.wait_for_function(OUTLINED_AT, arg=poster_box(time_s)[0])
    video.evaluate(WATCH)
    page.locator(".sighting").evaluate("tile => (tile.style.marginTop = '2000px')")  # as in a long list
    page.locator(".sighting").click()
    expect(page.locator(".player .stage")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Pause").wait_for()
    page.get_by_role("button", name="Play", exact=True).wait_for()

    seen = [(time_s, corners) for time_s, corners in page.evaluate("seen") if 1 < time_s < 5.9]
    assert min(seen)[0] < 4 < max(seen)[0]  # across the joint of two converted parts
    for time_s, corners in seen:
        assert np.abs(np.array(corners) - corners_of(poster_box(time_s))).max() < 4
    assert video.evaluate("video => video.webkitAudioDecodedByteCount") > 0
    scrub(page, 6.9)
    expect(page.locator(".player .outline")).to_have_count(0)

    (row,) = csv.DictReader(saved(page, "CSV").path().read_text("utf-8-sig").splitlines())
    assert (row["file"], row["start"][:7], row["end"][:7]) == ("'=advert.avi", "00:00:0", "00:00:0")
    clip = saved(page, "as a clip")
    assert clip.suggested_filename.startswith("=advert_0h00m0")
    assert len(decoded(clip.path())[1]) == round(12 * (float(row["end_s"]) - float(row["start_s"])))


def test_a_full_list_says_so_and_finds_the_rest(page, local, serve, clip):
    def with_many(route):
        result, top = route.fetch().json(), int(route.request.url.partition("top=")[2].partition("&")[0])
        hit = result["hits"][0] | {"points": []}
        route.fulfill(body=json.dumps(result | {"hits": [hit] * min(top, 203)}))

    local.add(clip)
    page.route("**/items/1/search?*", with_many)
    page.goto(f"{serve()}/#/video")

    page.get_by_role("button", name="Find this frame").click()
    expect(page.get_by_role("heading", name="The first 200 appearances")).to_be_visible()
    page.get_by_role("button", name="Find more").first.click()
    expect(page.get_by_role("heading", name="203 appearances", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Find more")).to_have_count(0)
