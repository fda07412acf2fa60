"""Files that are dropped on the page a second time."""

import pytest

from tests.pictures import jpeg
from tests.store.inputs import found

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_page_keeps_edits_and_says_so_unless_told_to_undo_them(page, local, serve):
    def add(heading, undo=False):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Add photos").first.click()
        chooser.value.set_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": jpeg(0)})
        page.get_by_role("combobox").select_option("The file's name")
        page.get_by_label("Undo my edits").set_checked(undo)
        page.get_by_role("button", name="Add", exact=True).click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()

    page.goto(f"{serve()}/#/collection")
    add("1 added")
    local.edit(1, label="Dune")
    local.replace(1, jpeg(9))

    add("1 already there")
    expect(page.get_by_text("Your edit of the label and picture was kept.")).to_be_visible()
    assert (local.get(1).label, found(local, 9)) == ("Dune", [1])

    add("1 replaced", undo=True)
    assert (local.get(1).label, found(local, 0)) == ("a", [1])
