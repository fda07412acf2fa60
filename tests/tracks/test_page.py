"""The Motion tab."""

import csv

import pytest
from playwright.sync_api import expect

import seenit


def add(page, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Add tracks").click()
    chooser.value.set_files(path)
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_label("Recording", exact=True)).to_have_text(path.name)
    page.get_by_text("Sketch a path").wait_for()


def sketch(page, start, end):
    """Draw along the first track, between two shares of its width."""
    lane = page.locator(".backdrop path").first.bounding_box()
    page.mouse.move(lane["x"] + start * lane["width"], lane["y"] + 5)
    page.mouse.down()
    page.mouse.move(lane["x"] + end * lane["width"], lane["y"] + 5, steps=5)
    page.mouse.up()


def test_the_page_adds_tracks_once_and_replays_a_sketch(page, serve, tmp_path):
    rows = [f"{name},{t},{10 * t},{y}" for name, y in (("<b>north", 0), ("south", 50)) for t in range(11)]
    page.goto(f"{serve()}/#/tracks")
    for name in ("lanes.csv", "lanes (1).csv"):
        (tmp_path / name).write_text("\n".join(["id,time,x,y", *rows]))
        add(page, tmp_path / name)

    sketch(page, 0.2, 0.8)
    page.get_by_label("Time in the hit").fill("0.5")

    assert page.locator(".moment .object").all_inner_texts() == ["<b>north"]
    assert page.locator(".mover text").text_content() == "<b>north"
    assert page.locator(".replay .time").inner_text() == "0:05.0"

    page.get_by_role("button", name="Clear").click()
    lanes = page.locator(".backdrop").bounding_box()
    page.mouse.move(lanes["x"] + 20, lanes["y"] + lanes["height"] / 2)
    page.mouse.down()
    page.mouse.move(lanes["x"] + lanes["width"] - 20, lanes["y"] + lanes["height"] / 2, steps=5)
    page.mouse.up()
    page.get_by_role("button", name="Show the nearest").click()
    expect(page.locator(".moment")).to_contain_text(["No match", "No match"])


def test_every_hit_is_shown_and_saved_on_its_own_clock_and_outlasts_a_change_of_tab(page, local, serve):
    start_s = 1717164000  # 2024-05-31 14:00
    walks = [[(start_s + 60 * n + t, 10 * t, 0) for t in range(11)] for n in range(40)]
    aside = seenit.Track("z", [(start_s, 0, 50), (start_s + 9, 100, 50)])
    local.tracks.add_arrays(
        "hall", [*(seenit.Track(f"={n:02}", walk) for n, walk in enumerate(walks)), aside]
    )
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    page.goto(serve())
    page.get_by_text("Sketch a path").wait_for()

    sketch(page, 0.25, 0.85)
    expect(page.get_by_role("heading", name="First 30 hits")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the hits").click()
    saved = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    first = min(saved, key=lambda row: row["objects"])
    assert (len(saved), first["objects"], first["start_utc"]) == (40, "'=00", "2024-05-31 14:00:02")
    assert float(first["end_s"]) - start_s == pytest.approx(8.5, abs=0.2)

    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".moment")).to_have_count(40)
    page.get_by_role("link", name="Collection").click()
    page.get_by_role("link", name="Motion").click()
    expect(page.locator(".replay")).to_be_visible()
    expect(page.locator(".sketch")).to_have_count(1)
    expect(page.locator(".moment")).to_have_count(40)
    expect(page.locator(".moment", has_text="=00")).to_contain_text("2024-05-31 14:00:02 – 14:00:08 UTC")


def test_an_uploaded_video_is_sketched_on_played_with_boxes_and_clicked(page, serve, yard):
    def on_screen(x, y):
        frame = page.locator(".motion .stage-frame").bounding_box()
        return frame["x"] + frame["width"] * x / 240, frame["y"] + frame["height"] * y / 144

    def show(time_s):
        page.get_by_label("Time", exact=True).fill(str(time_s))
        page.wait_for_function("() => !document.querySelector('.motion video').seeking")

    page.emulate_media(reduced_motion="no-preference")
    page.goto(f"{serve()}/#/tracks")
    add(page, yard)
    page.wait_for_function("() => document.querySelector('.motion video')?.readyState >= 2")
    page.mouse.move(*on_screen(200, 120))
    page.mouse.down()
    page.mouse.move(*on_screen(100, 120), steps=5)
    page.mouse.up()

    expect(page.locator(".moment .object")).to_have_text(["2"])
    page.wait_for_function(
        "() => (v => v.paused && v.currentTime > 4)(document.querySelector('.motion video'))"
    )
    expect(page.locator(".motion .tag")).to_have_text(["2"])
    box = page.locator(".motion .outline:not(.dashed)").bounding_box()
    assert box["x"] + box["width"] / 2 == pytest.approx(on_screen(100, 0)[0], abs=4 * box["width"] / 12)

    page.get_by_role("button", name="Clear").click()
    show(2)
    page.get_by_role("button", name="Find more like 1").wait_for()
    page.mouse.click(*on_screen(120, 45))
    expect(page.locator(".moment .object")).to_have_text(["3"])
