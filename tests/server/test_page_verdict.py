"""How the page words and marks a verdict, in headless Chromium."""

from dataclasses import asdict

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from seenit.records.results import Result
from seenit.server.keys import Keys
from tests.search.test_verdict import FLAVOUR, carton, form, printed
from tests.server.test_page import choose


def saved(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


def expect_above_the_tabs(page, locator):
    box, tabs = locator.bounding_box(), page.locator("#tabs").bounding_box()
    assert box["y"] > 0 and box["y"] + box["height"] <= tabs["y"]


def test_a_visitor_on_a_phone_sees_what_an_absent_relative_is_like(page, local, serve, tmp_path):
    for seed in range(4):
        local.add(carton(seed), label=f"flavour-{seed}")
    keys = Keys("s" * 16, "m" * 16)
    page.set_viewport_size({"width": 390, "height": 720})
    page.goto(f"{serve(keys=keys)}/#key={keys.search}")

    choose(page, "Choose a photo", saved(tmp_path / "absent.png", carton(9)))

    expect(page.get_by_role("heading", name="Not in the collection")).to_be_visible()
    expect(page.locator(".verdict")).to_contain_text("Like these, but for what is marked in red.")
    expect(page.locator(".hit.related", has_text="Not a match")).to_have_count(3)
    expect(page.locator(".badge.good, .tag")).to_have_count(0)
    expect(page.locator(".hit img").first).to_have_js_property("naturalHeight", 256)
    expect_above_the_tabs(page, page.locator(".hit .row").first)
    frame = page.locator(".stage-frame").first.bounding_box()
    mark = page.locator(".outline:not(.dashed)").first.bounding_box()
    middle = (mark["y"] + mark["height"] / 2 - frame["y"]) / frame["height"] * carton(9).shape[0]
    assert middle == pytest.approx(FLAVOUR[1] + FLAVOUR[3] / 2, abs=FLAVOUR[3] / 2)

    choose(page, "New photo", saved(tmp_path / "known.png", carton(1)))

    expect(page.locator(".hit h3")).to_have_text(["flavour-1"])
    expect(page.locator(".verdict")).to_contain_text("% chance that it is right")
    expect(page.locator(".related, .dashed")).to_have_count(0)

    choose(page, "New photo", saved(tmp_path / "top.png", np.ascontiguousarray(carton(1)[:280])))

    expect(page.locator(".verdict")).to_contain_text("The part that tells them apart cannot be seen.")
    expect_above_the_tabs(page, page.locator(".hit h3").first)


def test_things_with_one_label_keep_their_cards_and_an_incomplete_search_says_so(
    page, local, serve, tmp_path
):
    for seed in range(2):
        local.add(carton(seed), label="juice", uid=f"J-{seed}")
    page.goto(serve())
    choose(page, "Choose a photo", saved(tmp_path / "top.png", np.ascontiguousarray(carton(1)[:280])))
    expect(page.locator(".hit")).to_have_count(2)

    page.route("**/v1/search*", lambda route: route.fulfill(json=asdict(Result("none", 0.0, complete=False))))
    choose(page, "New photo", tmp_path / "top.png")
    expect(page.locator(".no-match")).to_contain_text("could not be searched")


def test_the_importer_tells_duplicates_from_lookalikes(page, local, serve, tmp_path):
    def total(amount):
        return printed(form(0), (60, 620), f"Total {amount}", 26)

    local.add(total(1417), label="first")
    local.add(carton(0), label="pack")
    pictures = {"copy.jpg": carton(0), "digit.png": total(1447), "other.png": form(1)}
    page.goto(f"{serve()}/#/collection")

    choose(page, "Add photos", [saved(tmp_path / name, pixels) for name, pixels in pictures.items()])
    page.get_by_role("button", name="Add", exact=True).click()

    rows = page.locator(".outcomes li")
    expect(rows.filter(has_text="copy.jpg")).to_contain_text("Same picture as pack.")
    expect(rows.filter(has_text="Differs too little from first")).to_contain_text("digit.png")
    expect(rows.filter(has_text="other.png")).to_contain_text("but not the same.")
