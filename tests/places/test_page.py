"""The Places view, in headless Chromium."""

import csv

from playwright.sync_api import expect

from tests.pictures import jpeg, picture, save
from tests.server.test_page import HOSTILE, choose


def test_learn_locate_follow_and_forget(page, local, serve, camera_file, tmp_path):
    local.places.learn(picture(1), place="attic")
    page.goto(f"{serve()}/#/places")
    page.get_by_label("Name of a place").fill(HOSTILE)
    choose(page, "Learn from photos", save(tmp_path / "hall.jpg", 0))
    expect(page.locator(".place")).to_have_count(2)

    choose(page, "Choose photos", tmp_path / "hall.jpg")
    expect(page.locator(".view-places .verdict h2")).to_have_text(HOSTILE)
    expect(page.locator(".candidate h3")).to_have_text([HOSTILE, "attic"])
    assert page.locator(".concepts path").count() > 10
    page.get_by_label("Concept map").select_option("")
    expect(page.locator(".concepts")).to_have_count(0)

    choose(page, "New photo", save(tmp_path / "elsewhere.jpg", 7))
    expect(page.locator(".view-places .verdict h2")).to_have_text("Unknown place")

    with page.expect_download() as saving:
        page.get_by_role("button", name="Save 2 answers").click()
    rows = csv.DictReader(saving.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["query"], row["place"]) for row in rows] == [("hall.jpg", HOSTILE), ("elsewhere.jpg", "")]

    camera_file.write_bytes(jpeg(1) * 3)
    page.get_by_role("button", name="Camera").click()
    expect(page.locator(".view-places .verdict h2")).to_have_text("attic")
    page.get_by_role("button", name="Camera").click()

    page.get_by_label("Forget attic").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.locator(".place")).to_have_count(1)
