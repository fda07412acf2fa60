"""The page's Camera without a camera, and with a model that the scanner cannot run, in headless Chromium."""

import pytest
from playwright.sync_api import expect

import seenit
from seenit.codes.recipe import RECIPE, Recipe
from tests.pictures import jpeg


@pytest.fixture(params=["default", "preset"])
def local(request, tmp_path):
    recipe = {RECIPE: Recipe(stop_list=True).to_part()} if request.param == "preset" else {}
    with seenit.open(tmp_path / "shop", model=seenit.Model(seenit.Model.shipped().parts | recipe)) as db:
        yield db


def test_a_made_up_scene_is_scanned(page, local, serve):
    local.add([jpeg(0), jpeg(1), jpeg(2)], label="cover")
    local.scans.configure(enabled=True)
    sends_frames, searches = RECIPE in local.model, []
    page.on("request", lambda request: "/v1/search" in request.url and searches.append(request))
    page.goto(f"{serve()}/#/camera")
    expect(
        page.get_by_text("frames go to this server" if sends_frames else "No picture leaves")
    ).to_be_visible()

    page.get_by_role("button", name="Try a made-up scene").click()

    expect(page.locator(".view-camera .hit h3").first).to_have_text("cover")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Start the camera")).to_be_visible()
    assert bool(searches) == sends_frames
    assert local.scans.list() == []
