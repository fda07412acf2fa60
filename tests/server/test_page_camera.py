"""The page's Camera without a camera, and with a model that the scanner cannot run, in headless Chromium."""

import pytest
from playwright.sync_api import expect

import seenit
from seenit.codes.recipe import RECIPE, Recipe
from tests.pictures import jpeg


@pytest.fixture
def local(tmp_path):
    model = seenit.Model(seenit.Model.shipped().parts | {RECIPE: Recipe(stop_list=True).to_part()})
    with seenit.open(tmp_path / "shop", model=model) as collection:
        yield collection


def test_with_a_preset_the_server_searches_the_frames_of_a_made_up_scene(page, local, serve):
    local.add([jpeg(0), jpeg(1), jpeg(2)], label="cover")
    local.scans.configure(enabled=True)
    page.goto(f"{serve()}/#/camera")
    expect(page.get_by_text("Its frames go to this server")).to_be_visible()

    page.get_by_role("button", name="Try a made-up scene").click()

    expect(page.locator(".view-camera .hit h3").first).to_have_text("cover")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Start the camera")).to_be_visible()
    assert local.scans.list() == []
