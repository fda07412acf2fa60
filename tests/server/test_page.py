"""The web page, in headless Chromium."""

import csv
import re

import httpx
import numpy as np
from PIL import Image
from playwright.sync_api import expect

import seenit
from seenit.server.keys import Keys
from tests.pictures import cover, jpeg, picture, save

HOSTILE = "<img src=x onerror=alert(1)>"


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(files)


def test_search_by_upload_and_by_box(page, local, serve, tmp_path):
    local.add(jpeg(0), label=HOSTILE, metadata={"<b>shelf</b>": "<script>A</script>"})
    local.add([jpeg(1), jpeg(1, size=(400, 300))], label="right")  # two pictures of one thing get one card
    Image.fromarray(np.hstack([picture(0), picture(1)])).save(tmp_path / "both.tif")  # Chromium shows no TIFF
    page.goto(serve())

    choose(page, "Choose a photo", tmp_path / "both.tif")
    expect(page.locator(".hit")).to_have_count(2)
    expect(page.locator(".hit", has_text=HOSTILE)).to_contain_text("<b>shelf</b><script>A</script>")
    frame = page.locator(".stage-frame").first.bounding_box()
    middles = [
        (box := each.bounding_box())["x"] + box["width"] / 2 for each in page.locator(".outline").all()
    ]
    assert np.allclose((np.sort(middles) - frame["x"]) / frame["width"], [0.25, 0.75], atol=0.02)

    page.mouse.move(frame["x"] + 0.55 * frame["width"], frame["y"] + 10)
    page.mouse.down()
    page.mouse.move(frame["x"] + 0.95 * frame["width"], frame["y"] + frame["height"] - 10)
    page.mouse.up()
    expect(page.locator(".hit h3")).to_have_text(["right"])

    page.locator(".box").focus()
    for _ in range(18):
        page.keyboard.press("ArrowLeft")
    expect(page.locator(".hit h3")).to_have_text([HOSTILE])
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Matched points").click()
    expect(page.locator(".hit .dot")).to_have_count(2)

    choose(page, "New photo", save(tmp_path / "unknown.jpg", 5))
    expect(page.get_by_role("heading", name="No match")).to_be_visible()
    (tmp_path / "notes.jpg").write_text("words")
    choose(page, "New photo", tmp_path / "notes.jpg")
    expect(page.get_by_role("alert")).to_contain_text("format that seenit reads")


def test_many_photos_give_a_list_and_a_table(page, local, serve, tmp_path):
    for seed in range(2):
        local.add(jpeg(seed), label=[HOSTILE, "=second"][seed], metadata={"shelf": "AB"[seed]})
    (tmp_path / "notes.jpg").write_text("words")
    files = [tmp_path / "notes.jpg", *(save(tmp_path / f"{seed}.jpg", seed) for seed in (0, 1, 5))]
    page.goto(serve())

    choose(page, "Choose a photo", files)
    expect(page.locator(".batch .badge")).to_have_text(["Not read", "Match", "Match", "No match"])
    page.locator(".batch").get_by_role("button", name="=second").click()
    expect(page.locator(".hit h3")).to_have_text(["=second"])
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save answers").click()
    rows = list(csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["query"], row["verdict"], row["label"], bool(row["error"])) for row in rows] == [
        ("notes.jpg", "", "", True),
        ("0.jpg", "match", HOSTILE, False),
        ("1.jpg", "match", "'=second", False),
        ("5.jpg", "none", "", False),
    ]

    page.get_by_placeholder("Only items with…").fill("shelf=B")
    expect(page.get_by_text("1 of 4 photos matched, with the filter")).to_be_visible()
    choose(page, "New photo", files[1])
    expect(page.locator(".batch")).to_be_hidden()
    choose(page, "New photo", files[:2])
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("heading", name="Have I seen it?")).to_be_visible()


def test_search_by_drop_by_paste_and_by_a_made_up_photo(page, local, serve):
    for seed in range(2):
        local.add(jpeg(seed), label=f"n{seed}")
    give = """([type, bytes]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], "photo.jpg"));
        const Kind = type === "drop" ? DragEvent : ClipboardEvent;
        dispatchEvent(new Kind(type, { dataTransfer: data, clipboardData: data }));
    }"""
    page.goto(serve())

    page.get_by_role("button", name="Try a made-up one").click()
    expect(page.locator(".hit")).to_have_count(2)
    for seed, gesture in enumerate(["drop", "paste"]):
        page.evaluate(give, [gesture, list(jpeg(seed))])
        expect(page.locator(".hit h3")).to_have_text([f"n{seed}"])


def test_add_a_folder_then_filter_relabel_and_remove(page, local, serve, tmp_path):
    for seed, name in enumerate(["dune/front.jpg", "emma/front.jpg", "emma/back.jpg"]):
        save(tmp_path / "covers" / name, seed)
    (tmp_path / "covers" / "empty.jpg").touch()
    (tmp_path / "covers" / ".DS_Store").write_text("litter")
    page.goto(serve())

    page.get_by_role("link", name="Add pictures").click()
    choose(page, "Add a folder", tmp_path / "covers")
    page.get_by_role("combobox").select_option("The name of its folder")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("heading", name="3 added, 1 skipped")).to_be_visible()
    expect(page.locator(".outcomes li").first).to_contain_text("is empty")
    expect(page.locator(".tile")).to_have_count(3)

    page.get_by_role("searchbox").fill("DUN")
    expect(page.locator(".tile")).to_have_count(1)
    page.locator(".tile button").click()
    page.get_by_label("Label", exact=True).fill(HOSTILE)
    page.get_by_role("button", name="Add a field").click()
    for key in (*"shelf", "Tab", "A", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".tile .clipped")).to_have_text(HOSTILE)
    assert local.search(jpeg(0)).hits[0].metadata == {"shelf": "A"}

    page.get_by_role("searchbox").fill("label = emma")
    expect(page.locator(".tile")).to_have_count(2)
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#summary")).to_have_text(re.compile("1 item$"))
    assert [item.label for item in local] == [HOSTILE]


def test_many_small_files_travel_together_and_each_keeps_its_outcome(page, local, serve, tmp_path):
    files = [tmp_path / f"{number:02}.jpg" for number in range(40)]
    for number, file in enumerate(files):
        file.write_bytes(b"words" if number == 35 else jpeg(number, size=(64, 48)))
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    page.goto(f"{serve()}/#/collection")

    for heading in ("39 added, 1 skipped", "39 already there, 1 skipped"):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Add photos").first.click()
        chooser.value.set_files(files)
        page.get_by_role("combobox").select_option("The file's name")
        page.get_by_role("button", name="Add", exact=True).click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.locator(".outcomes li").first).to_contain_text("35.jpg")

    assert len(sent) == 4
    assert all(item.source.endswith(f"/{item.label}.jpg") for item in local)


def test_a_collection_of_tracks_opens_on_them(page, local, serve):
    local.tracks.add_arrays("hall", [seenit.Track(1, [(0, 0, 0), (1, 10, 5), (2, 20, 20)])])
    page.goto(serve())
    expect(page.locator("#tabs [aria-current]")).to_have_text("Motion")
    expect(page.locator("#tabs a:visible")).to_have_text(["Motion", "Collection", "Add"])


def test_a_tab_shows_once_there_is_content_and_add_offers_the_rest(page, local, serve):
    tabs = page.locator("#tabs a:visible")
    page.goto(serve())
    expect(tabs).to_have_text(["Collection", "Add"])
    expect(page.locator(".offer")).to_have_count(6)

    page.get_by_role("link", name="Add videos").click()
    expect(tabs).to_have_text(["Video", "Collection", "Add"])
    local.add(jpeg(0), position=(47.5, 8.5))
    page.get_by_role("link", name="Add", exact=True).click()
    expect(tabs).to_have_text(["Search", "Camera", "Map", "Collection", "Groups", "Health", "Review", "Add"])


def test_a_small_phone_shows_every_tab_and_each_view_from_its_top(page, local, serve):
    local.add([cover(seed) for seed in range(8)])
    page.set_viewport_size({"width": 320, "height": 400})
    page.goto(f"{serve()}/#/collection")
    expect(page.locator(".view-collection img")).to_have_count(8)
    expect(page.locator("#tabs a").last).to_be_in_viewport(ratio=0.9)

    page.evaluate("scrollTo(0, 300)")
    page.get_by_role("link", name="Camera").click()

    expect(page.get_by_text("Look around")).to_be_visible()
    assert page.evaluate("scrollY") == 0


def test_keys_open_the_page_as_far_as_their_role(page, local, serve):
    local.add(jpeg(0))
    keys = Keys("s" * 16, "m" * 16)
    url = serve(keys=keys)

    page.goto(url)
    page.get_by_label("Key", exact=True).fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not one of this server's keys")

    page.goto(f"{url}/#key={keys.search}")
    page.get_by_role("link", name="Collection").click()
    expect(page.locator(".tile img")).to_have_js_property("naturalWidth", 256)
    assert keys.search not in page.url + page.evaluate("document.cookie")
    page.get_by_role("button", name="Unlock editing").click()
    page.get_by_label("Key", exact=True).fill(keys.manage)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Add photos")).to_be_visible()


def test_the_api_is_described_without_any_other_host_and_its_forms_work_as_filled_in(
    page, local, serve, tmp_path
):
    page.goto(f"{serve()}/docs")

    for operation in ("add_item", "add_batch"):
        form = page.locator(f"#operations-adding-{operation}")
        form.locator(".opblock-summary-control").click()
        form.locator("input[type=file]").set_input_files(save(tmp_path / "dune.jpg", len(operation)))
        expect(form.locator("input[type=file]")).not_to_have_value("")
        with page.expect_response("**/v1/*") as answered:
            form.get_by_role("button", name="Execute").click()
        assert answered.value.ok
    assert [item.label for item in local] == [None, "Dune"]


def test_no_json_example_is_refused_as_malformed(local, serve):
    def filled_in(path, operation):
        return path.format(**{each["name"]: each.get("example") for each in operation.get("parameters", ())})

    local.add([jpeg(0), jpeg(1)])
    local.tracks.add_arrays("hall", [seenit.Track(1, [(0, 0, 0), (1, 10, 5), (2, 20, 20)])])
    with httpx.Client(base_url=serve(), trust_env=False) as client:
        replies = [
            client.request(method, filled_in(path, operation), json=body["example"])
            for path, methods in client.get("/openapi.json").json()["paths"].items()
            for method, operation in methods.items()
            if (body := operation.get("requestBody", {}).get("content", {}).get("application/json"))
        ]
    assert sum(reply.is_success for reply in replies) >= 10
    assert [(reply.url.path, reply.text) for reply in replies if reply.status_code > 404] == []
    assert all("video" in reply.text for reply in replies if reply.status_code == 400)  # item 1 is none
