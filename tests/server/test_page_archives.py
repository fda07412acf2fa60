"""How the page shows a hit on a page of a document and in a large picture, in headless Chromium."""

from playwright.sync_api import expect

from tests.collection.test_archives import SCAN
from tests.media.test_pages import encoded
from tests.pictures import picture


def search_for(page, button, pixels):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(
        {"name": "photo.png", "mimeType": "image/png", "buffer": encoded([pixels], "PNG")}
    )


def test_a_hit_shows_its_page_or_its_region(page, local, serve):
    local.add(encoded([picture(0), picture(1)], "PDF"), label="report")
    local.add(SCAN, label="map", detail=250)
    page.goto(serve())

    search_for(page, "Choose a photo", picture(1)[:160, :240])

    expect(page.locator(".hit")).to_contain_text("Page 2")
    expect(page.locator(".hit .outline")).to_have_count(1)

    search_for(page, "New photo", SCAN[400:650, 1500:1750])

    expect(page.get_by_alt_text("The part that matched")).to_have_js_property("naturalWidth", 256)
    expect(page.locator(".hit .outline")).to_have_count(2)
