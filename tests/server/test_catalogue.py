"""A shopkeeper's whole job, with the page alone."""

import csv

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from tests.firefox import running_firefox
from tests.pictures import jpeg, save
from tests.server.shop import DESKTOP, PHONE, SERIOUS, on_desk, write_shop
from tests.server.test_page import choose


def upload(name, content):
    return {"name": name, "mimeType": "image/jpeg", "buffer": content}


def press(page, name):
    """Press a button of the uppermost dialog, or else of the page."""
    page.locator("dialog[open], body").last.get_by_role("button", name=name, exact=True).click()


def expect_in_view(page, locator):
    """Neither scrolled away nor under the tabs."""
    expect(locator).to_be_in_viewport(ratio=1)
    assert locator.evaluate("""element => {
        const { left, bottom } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(left + 8, bottom - 3));
    }""")


def serious_findings(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    return page.evaluate(SERIOUS)


def test_from_a_folder_and_a_list_to_a_scanner_that_learns_on_a_phone(page, local, serve, tmp_path):
    write_shop(tmp_path / "books")
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto(f"{serve()}/#/collection")

    choose(page, "Add a folder", tmp_path / "books")
    expect(page.get_by_role("row", name="price")).to_contain_text("12,50")
    expect(page.get_by_text("1 row is left out")).to_be_visible()
    assert serious_findings(page) == []
    press(page, "Add")
    expect(page.locator(".tile .clipped")).to_have_text(["Emma", "Dune"])
    assert [item.uid for item in local] == ["B-1", "B-2"]
    assert not local.add(tmp_path / "books").counts["added"]

    with page.expect_download() as download:
        page.get_by_role("link", name="Export list").click()
    exported = download.value.path().read_text(encoding="utf-8-sig")
    assert [row["price"] for row in csv.DictReader(exported.splitlines())][::2] == ["12,50", "9,00"]
    choose(page, "Import list", upload("catalogue.csv", exported.replace("9,00", "8,00").encode()))
    press(page, "Add")
    expect(page.get_by_text("New price.")).to_be_visible()
    assert (len(local), local.get(2).metadata["price"]) == (2, "8,00")

    page.get_by_role("link", name="Review").click()
    page.get_by_label("Keep visitors' photos").check()
    press(page, "Turn on the scan log")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    page.get_by_role("link", name="Search", exact=True).click()
    expect(page.get_by_text("keeps your photo")).to_be_visible()

    choose(page, "Choose a photo", upload("a.jpg", on_desk(1)))  # the back, which has no row of facts
    expect(page.locator(".hit")).to_have_text("DuneB-1authorHerbertprice12,50shelfAmoreshop.example/dune")
    expect(page.locator(".hit dd a")).to_have_attribute("href", "https://shop.example/dune")
    expect_in_view(page, page.locator(".hit dd").last)
    assert serious_findings(page) == []
    choose(page, "New photo", upload("b.jpg", on_desk(2)))
    expect(page.locator(".hit")).to_contain_text("javascript:alert(1)")
    expect(page.locator(".hit dd a")).to_have_count(0)

    page.get_by_role("searchbox").fill("herbert")
    expect(page.get_by_text("Nothing that passes the filter")).to_be_visible()
    expect(page.get_by_role("button", name="Add this photo")).to_have_count(0)
    press(page, "Clear the filter")
    choose(page, "New photo", upload("c.jpg", on_desk(3)))
    expect_in_view(page, page.get_by_role("button", name="Add this photo"))
    press(page, "Show look-alikes")
    expect(page.get_by_role("heading", name="Look-alikes")).to_be_visible()
    choose(page, "New photo", upload("d.jpg", on_desk(3, 20)))
    expect_in_view(page, page.get_by_role("heading", name="No match"))

    page.get_by_role("link", name="Review").click()
    expect(page.locator(".scan-group h3")).to_have_text(["Missed 2 times"])
    expect(page.locator(".figures")).to_contain_text("50%")
    assert serious_findings(page) == []
    press(page, "It is Emma")
    expect(page.locator(".popular .button").first).to_have_text("EmmaB-23 scans")
    assert [hit.label for seed in (3, 4) for hit in local.search(on_desk(seed, 9)).hits] == ["Emma"]
    press(page, "Undo")
    expect(page.locator(".scan-group")).to_have_count(1)
    assert not local.search(on_desk(3, 9))
    press(page, "New item")
    expect_in_view(page, page.get_by_role("button", name="Save"))
    assert local.search(on_desk(3, 9)).hits[0].id == 3


def test_keeping_items_loses_nothing(page, local, serve, tmp_path):
    local.add(write_shop(tmp_path, "file;label;uid;")[-1])
    local.add(jpeg(7), label="Copy", metadata={"isbn": 7})
    page.set_viewport_size(DESKTOP)
    page.goto(f"{serve()}/#/search")
    dialog, tiles = page.locator("dialog:has(.item)"), page.locator(".tile .clipped")

    choose(page, "Choose a photo", upload("new.jpg", on_desk(4)))
    page.get_by_role("button", name="Add this photo").dblclick()
    page.get_by_label("Label").fill("New")
    expect(page.get_by_role("dialog")).to_have_count(1)
    press(page, "Add as new")
    expect(dialog.get_by_label("Label")).to_have_value("New")
    assert local.get(4).size == pytest.approx((240, 320), rel=0.1)
    assert [hit.label for seed in (4, 5) for hit in local.search(on_desk(seed, 9)).hits] == ["New"]
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)

    page.get_by_role("link", name="Collection").click()
    for typed in ("price=12,50", "SHELF = a, price=12,50"):
        page.get_by_role("searchbox").fill(typed)
        expect(tiles).to_have_text(["Dune"])
        page.get_by_role("searchbox").fill("")
        expect(tiles).to_have_count(4)
    press(page, "Filter")
    page.get_by_role("combobox", name="By").select_option("price")
    page.get_by_label("12,50").check()
    press(page, "Done")
    expect(tiles).to_have_text(["Dune"])
    tiles.click()

    dialog.get_by_label("Your number").fill("B-9")
    for leave in (lambda: page.keyboard.press("Escape"),) * 2 + (page.go_back,):
        leave()
        page.get_by_role("button", name="Keep editing").click()
    expect(page).to_have_url(f"{page.url.partition('#')[0]}#/collection")
    choose(page, "Replace picture", save(tmp_path / "better.jpg", 8))
    page.get_by_role("button", name="Whole photo").click()
    press(page, "Replace")
    expect(dialog.locator(".pictures")).to_contain_text("better.jpg")
    page.get_by_role("button", name="Remove picture").click()
    expect(dialog.locator(".thumb img")).to_have_count(1)
    press(page, "Undo")
    expect(dialog.locator(".thumb img")).to_have_count(2)
    press(page, "Add a field")
    dialog.get_by_label("Value", exact=True).fill("red ")
    press(page, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("a key")
    assert serious_findings(page) == []
    page.keyboard.type("colour")
    press(page, "Merge…")
    page.get_by_role("button", name="Copy").click()
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(dialog.locator(".thumb img")).to_have_count(3)
    press(page, "Move picture")
    page.get_by_role("button", name="Emma").click()
    expect(dialog.locator(".thumb img")).to_have_count(2)
    press(page, "Save")
    dune = local.get(1)
    assert (dune.uid, dune.metadata["colour"], dune.metadata["isbn"]) == ("B-9", "red", 7)
    assert len(local.get(2).pictures) == 2

    page.get_by_role("button", name="Stop filtering").click()
    expect(tiles).to_have_count(3)
    for box in page.get_by_role("checkbox").all():
        box.check()
    local.remove("New")
    press(page, "Remove")
    expect(page.get_by_text("Start your collection")).to_be_visible()
    press(page, "Undo")
    expect(tiles).to_have_text(["Emma", "Dune"])

    covered = page.evaluate("""async () => {
        const { Stage } = await import("./static/lib/stage.js");
        const stage = new Stage();
        document.querySelector("main").append(stage.element);
        const outline = [[1, 0], [3, 0], [3, 2], [1, 2]];
        stage.draw(["One", "Two", "Three"].map((text) => ({ text, outline, colour: "red" })));
        const boxes = [...stage.element.querySelectorAll(".tag")].map((tag) => tag.getBoundingClientRect());
        return boxes.map((a) => boxes.filter((b) => a.top < b.bottom && b.top < a.bottom).length - 1);
    }""")
    assert covered == [0, 0, 0]


@pytest.fixture
def firefox(tmp_path):
    with running_firefox(tmp_path / "profile") as tab:
        yield tab
    assert not tab.errors


def test_the_same_job_in_firefox(local, serve, firefox, tmp_path):
    def serious():
        return firefox.evaluate(SERIOUS)

    for seed in (1, 3):
        (tmp_path / f"{seed}.jpg").write_bytes(on_desk(seed))
    local.scans.configure(enabled=True, pictures=True)
    firefox.resize(**DESKTOP)
    firefox.goto(f"{serve()}/#/collection")
    firefox.evaluate(f"(() => {{ {AXE_SCRIPT}\n}}).call(window)")

    firefox.choose("Add photos", write_shop(tmp_path / "books"))
    firefox.find("td", "12,50")
    firefox.click("footer button", "Add")
    firefox.click(".tile button", "Dune")
    firefox.find(".thumb img")
    assert serious() == []

    firefox.resize(**PHONE)
    firefox.click("input[aria-label='Value of shelf']")
    firefox.press(["7", "\ue00c"])  # Escape
    firefox.click("button", "Keep editing")
    assert firefox.box("footer button", "Save")["bottom"] <= PHONE["height"]
    firefox.click("footer button", "Save")
    firefox.find("body:not(:has(dialog))")

    firefox.click("#tabs a", "Search")
    firefox.choose("Choose a photo", [tmp_path / "1.jpg"])
    assert firefox.box(".hit dd", "A7")["bottom"] < firefox.box("#tabs")["top"]
    firefox.choose("New photo", [tmp_path / "3.jpg"])
    assert firefox.box("h2", "No match")["bottom"] < firefox.box("#tabs")["top"]
    firefox.click("#tabs a", "Review")
    firefox.find(".scan-group")
    assert serious() == []
    firefox.click(".scan-group .item-button", "Emma")
    firefox.find("h2", "Nothing to review")
    assert local.search(on_desk(3, 9)).hits[0].uid == "B-2"
