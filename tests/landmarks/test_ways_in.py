"""The commands and the map."""

import csv
import json

import numpy as np
import pytest
from fastapi import FastAPI, Response
from PIL import Image
from playwright.sync_api import expect

from seenit.cli.app import run
from seenit.errors import InputError
from seenit.server.tiles import tile_origin
from tests.landmarks.town import at, put_up, shot, street
from tests.pictures import jpeg
from tests.served import running_app


def test_the_commands(local, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put_up(local, street(range(3)) | {3: at(30, 50)})
    Image.fromarray(shot(1, 5)).save("one.png")
    (tmp_path / "list.csv").write_text("file,lat,lon\none.png,48,11\none.png,10,10\none.png,,\n")

    assert run(["landmarks", "build", "shop"]) == 0
    assert "8 geotagged photos in 1 region" in capsys.readouterr().out
    assert run(["landmarks", "search", "shop", "list.csv", "--json", "--geojson", "found.json"]) == 0
    near, far, nowhere = map(json.loads, capsys.readouterr().out.splitlines())
    assert (near["hits"][0]["label"], far["verdict"]) == ("house 1", "none")
    assert 0 < near["code_bits"] <= 64 < near["codebook_bits"]
    assert "no position" in nowhere["error"]
    features = json.loads((tmp_path / "found.json").read_text())["features"]
    assert [each["properties"]["kind"] for each in features] == ["query", "hit", "hit", "query"]

    assert run(["landmarks", "search", "shop", "list.csv", "--near", "0,0"]) == 1
    assert run(["landmarks", "search", "shop", "one.png", "--near", "48,11", "--draw", "words.png"]) == 0
    assert "Taken near 48.00000,11.00040" in capsys.readouterr().out
    assert np.asarray(Image.open("words.png"))[-140:-30].std() > 30  # the enlarged patches

    assert run(["landmarks", "regions", "shop", "--geojson", "regions.json"]) == 0
    (region,) = json.loads((tmp_path / "regions.json").read_text())["features"]
    x, y = np.transpose(region["geometry"]["coordinates"][0])
    assert x[:-1] @ y[1:] - x[1:] @ y[:-1] > 0  # anticlockwise, as GeoJSON asks


def test_the_map_builds_and_finds_across_the_meridian(page, local, serve, tmp_path):
    put_up(local, street(range(4), -50, (-16.8, 180)))
    for item in (3, 4):
        local.edit(item, label="<b>house</b>")
    Image.fromarray(shot(1, 5)).save(tmp_path / "one.png")
    page.goto(f"{serve()}/#/map")

    page.get_by_role("button", name="Learn codebooks").click()
    expect(page.locator(".region")).to_have_count(1)
    expect(page.locator(".spot")).to_have_count(4)
    page.locator(".surface").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a photo").click()
    chooser.value.set_files(tmp_path / "one.png")
    expect(page.locator(".hit h3")).to_have_text("<b>house</b>")
    expect(page.locator(".pin")).to_be_in_viewport()
    assert page.locator(".patch").count() > 20

    with page.expect_download() as download:
        page.get_by_role("button", name="Save answers").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["photo"], row["label"], float(row["lat"])) == (
        "one.png",
        "<b>house</b>",
        pytest.approx(-16.8),
    )
    with page.expect_request("**/v1/search*"):
        page.get_by_role("button", name="Clear position").click()
    expect(page.locator(".hit h3")).to_have_text("<b>house</b>")
    expect(page.get_by_role("button", name="Clear position")).to_be_disabled()
    expect(page.locator(".patch")).to_have_count(0)


def test_the_empty_map_says_what_it_is_for(page, local, serve):
    page.goto(f"{serve()}/#/map")
    expect(page.locator(".invitation")).to_contain_text("names the building in a photo")


def test_the_map_loads_the_tiles_that_the_owner_names(page, local, serve):
    put_up(local, street([0]))
    tile_server, tile = FastAPI(), jpeg(0)
    tile_server.get("/{z}/{x}/{y}.jpg")(lambda: Response(tile, media_type="image/jpeg"))
    with running_app(tile_server) as url:
        with page.expect_response(f"{url}/17/69540/45562.jpg"):  # the tile that holds 48° N, 11° E
            page.goto(serve(tiles=url + "/{z}/{x}/{y}.jpg", tiles_credit="© Somebody") + "/#/map")
        expect(page.locator(".credit")).to_have_text("© Somebody")
        page.goto("about:blank")


@pytest.mark.parametrize(
    "template",
    [
        "tiles.example/{z}/{x}/{y}",
        "https://{s}.a.example/{z}/{x}/{y}",
        "https://a.example/1.png",
        "https://a;b/{z}/{x}/{y}",
    ],
)
def test_a_tile_address_must_name_one_host_and_a_tile(template):
    with pytest.raises(InputError, match="--tiles"):
        tile_origin(template)
