"""A clip as the query, and the report of appearances, in headless Chromium."""

import csv

from playwright.sync_api import expect

from tests.server.test_page import HOSTILE, choose
from tests.video.clips import POSTER, pan, programme, write


def test_a_clip_and_the_report(page, local, serve, clip, tmp_path):
    local.add(clip, label=HOSTILE)
    local.add(POSTER, label="=poster")
    frames = programme()
    page.goto(f"{serve()}/#/video")

    choose(page, "Find a clip", write(tmp_path / "cut.mp4", frames[72:96] + frames[:24]))
    expect(page.get_by_role("heading", name="2 shared stretches")).to_be_visible()
    first = page.locator(".stretch").first
    expect(first).to_contain_text(HOSTILE)
    expect(first).to_contain_text("0:00 – 0:02 of your clip")
    first.click()
    page.wait_for_function("() => document.querySelector('.player video').currentTime >= 5.9")

    choose(page, "Find a clip", write(tmp_path / "other.mp4", pan(8, 18)))
    expect(page.get_by_role("heading", name="No shared footage")).to_be_visible()

    page.get_by_role("button", name="Where each item appears").click()
    expect(page.get_by_role("heading", name="1 of 1 item seen")).to_be_visible()
    expect(page.locator(".presence")).to_contain_text("2 times")
    page.get_by_role("button", name="0:02 – 0:04", exact=True).click()
    page.wait_for_function("() => document.querySelector('.player video').currentTime < 4.2")
    expect(page.locator(".player .outline")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Totals").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["label"], row["video_label"], row["times"]) == ("'=poster", HOSTILE, "2")
