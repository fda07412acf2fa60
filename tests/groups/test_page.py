import io

import numpy as np
from PIL import Image, ImageOps
from playwright.sync_api import expect

import seenit
from tests.groups.piles import captioned, photo, saved
from tests.pictures import jpeg
from tests.server.test_catalogue import serious_findings


def seen_at_both_ends(page):
    """Move the slider by the keyboard, and return the mean change in what is shown."""
    shots = []
    for key in ("Home", "End"):
        page.get_by_role("slider").press(key)
        shots.append(np.array(Image.open(io.BytesIO(page.locator(".slider-frame").screenshot())), int))
    change = np.abs(shots[0] - shots[1]).mean((1, 2))
    return change[: len(change) * 3 // 4].mean(), change[-len(change) // 10 :].mean()


def test_groups_are_compared_removed_restored_and_merged(page, serve, local, tmp_path):
    original, edit = photo("astronaut"), captioned(ImageOps.mirror(photo("astronaut")))
    files = {
        "a.jpg": saved(original),
        "b.jpg": saved(edit),
        "c.jpg": jpeg(1),
        "d.jpg": jpeg(1),
        "e.jpg": jpeg(1),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    local.add([tmp_path / name for name in files])
    page.goto(f"{serve()}/#/groups")

    page.get_by_role("button", name="Differences in b.jpg").click()
    expect(page.locator(".slider-mark")).to_have_count(1)
    above, caption = seen_at_both_ends(page)
    assert above < 10 < caption
    assert not serious_findings(page)
    page.keyboard.press("Escape")

    page.get_by_role("radio", name="Keep d.jpg").check()
    page.get_by_role("checkbox", name="Include e.jpg").uncheck()
    page.locator(".group").first.get_by_role("button", name="Remove the other").click()
    expect(page.get_by_text("Removed c.jpg")).to_be_visible()
    assert len(local) == 4
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Remove all 2 identical copies")).to_be_visible()
    local.edit(4, label="d")
    local.edit(5, metadata={"price": 9})
    page.get_by_role("button", name="Remove all 2 identical copies").click()
    expect(page.get_by_text("Removed d")).to_be_visible()
    assert [item.id for item in local] == [1, 2, 3, 5]
    page.locator(".group", has_text="e.jpg").get_by_role("button", name="Remove the other").click()
    expect(page.locator(".group")).to_have_count(1)

    page.get_by_role("button", name="Merge").click()
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(page.get_by_text("No groups")).to_be_visible()
    assert [(item.name, len(item.pictures)) for item in local] == [("a.jpg", 2), ("c.jpg", 1)]
    assert all((tmp_path / name).read_bytes() == content for name, content in files.items())

    page.get_by_role("link", name="Search").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a photo").click()
    chooser.value.set_files(tmp_path / "c.jpg")
    page.get_by_role("button", name="Matched points").click()
    page.get_by_role("button", name="Differences from c.jpg").click()
    assert max(seen_at_both_ends(page)) < 10


def test_the_saved_page_needs_nothing_else_and_keeps_names_as_text(page, tmp_path):
    first, name = photo("astronaut"), "<!--<script>.jpg"
    captioned(first).save(tmp_path / name)
    page.set_content(seenit.overlay(first.rotate(90), tmp_path / name).html())
    expect(page.get_by_text(name)).to_be_visible()
    above, caption = seen_at_both_ends(page)
    assert above < 10 < caption
