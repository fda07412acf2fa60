import json

import cv2
import httpx
import numpy as np
import pytest

import seenit
from seenit.cli.app import run
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import InputError, LimitError
from seenit.media.photos import read_photo
from seenit.records.options import SearchRequest
from seenit.wire.queries import decode_query, encode_query
from tests.pictures import picture, save

PLACEMENT = cv2.getRotationMatrix2D((160, 120), 20, 1.2) + np.array([[0, 0, 150], [0, 0, 110]])


def photo_of(pixels):
    return cv2.warpAffine(pixels, PLACEMENT, (640, 480), borderValue=(90, 90, 90))


@pytest.fixture
def stocked(local):
    for seed in range(5):
        local.add(picture(seed), label=f"cover {seed}")


@pytest.mark.parametrize("budget", [64, 65, 127, 512, 4096])
def test_a_packet_fills_its_budget_but_never_exceeds_it(budget):
    assert budget - 12 <= len(seenit.encode(photo_of(picture(1)), budget)) <= budget


def test_a_packet_keeps_its_box_and_its_features_places():
    model = Model.shipped()
    query = Query.from_photo(read_photo(photo_of(picture(1)), box=(200, 100, 320, 256)), model)
    sent = decode_query(encode_query(query, model, 512), model)
    rows = (sent.vectors @ query.vectors.T).argmax(1)
    assert (sent.size, sent.region) == (query.size, query.region)
    assert (np.abs(sent.keypoints.xy - query.keypoints.xy[rows]) <= (2.51, 2.01)).mean() > 0.95


def test_a_budget_gives_a_verified_outline_or_nothing(db, stocked):
    result = db.search(photo_of(picture(2)), budget=512)
    corners = np.array([(0, 0, 1), (320, 0, 1), (320, 240, 1), (0, 240, 1)]) @ PLACEMENT.T
    assert (result.verdict, result.hits[0].label) == ("match", "cover 2")
    assert 500 <= result.sent_bytes <= 512
    assert np.abs(np.array(result.hits[0].outline) - corners).max() < 20
    assert db.search_packet(seenit.encode(photo_of(picture(2)), 512)).hits == result.hits
    assert not db.search(photo_of(picture(2)), budget=512, where={"label": "cover 1"})
    assert not db.search(photo_of(picture(50)), budget=512)
    assert not db.search(np.zeros((200, 200), np.uint8), budget=512)
    with pytest.raises(InputError, match="not a seenit packet"):
        db.search_packet(b"\xff\xd8\xff a photo")
    with pytest.raises(LimitError):
        db.search_packet(bytes(20_000))
    with pytest.raises(InputError, match="at least 64"):
        db.search(picture(2), budget=10)


def test_a_signature_alone_is_likely_but_never_a_match(local, stocked):
    for seed, verdict, labels in ((2, "likely", ["cover 2"]), (50, "none", [])):
        query = decode_query(seenit.encode(photo_of(picture(seed)), 900, signature=1), local.model)
        result = local.recognise(query[:0], SearchRequest())
        assert (result.verdict, [hit.label for hit in result.hits]) == (verdict, labels)
        assert not any(hit.verified for hit in result.hits)
    with pytest.raises(InputError, match="needs a budget of"):
        seenit.encode(picture(2), 100, signature=1)


@pytest.mark.parametrize("budget", [512, 2048, 4096])
def test_a_shared_banner_is_no_match_unless_it_is_what_was_asked(local, stocked, budget):
    other = picture(60)
    other[:56] = picture(2)[:56]
    assert not local.search(photo_of(other), budget=budget)
    assert local.search(other, budget=budget, box=(0, 0, 320, 56)).hits[0].label == "cover 2"


def test_another_model_is_named_as_the_cause():
    shipped = Model.shipped()
    other = Model({"local": shipped.part("local") | {"mean": shipped.part("local")["mean"] + 1}})
    with pytest.raises(InputError, match="another model"):
        decode_query(seenit.encode(picture(1), 128), other)


def test_damaged_packets_are_refused_or_searched_but_never_crash(local, stocked):
    rng, refused = np.random.default_rng(0), 0
    for packet in (
        seenit.encode(picture(1), 256, signature=each, box=(9, 9, 300, 200)) for each in (None, 3)
    ):
        for length in range(len(packet)):
            with pytest.raises(InputError):
                decode_query(packet[:length], local.model)
        for _ in range(150):
            damaged = bytearray(packet)
            damaged[rng.integers(3, rng.choice([16, len(packet)]))] = rng.integers(256)
            try:
                local.search_packet(damaged)
            except InputError:
                refused += 1
    assert 30 < refused < 270


def test_the_command_and_the_route_take_a_budget(local, stocked, serve, tmp_path, capsys):
    path, url = save(tmp_path / "photo.jpg", 3), serve()
    assert run(["search", url, str(path), "--budget", "256", "--json"]) == 0
    answers = [
        json.loads(capsys.readouterr().out),
        httpx.post(f"{url}/v1/search?budget=256", content=path.read_bytes(), trust_env=False).json(),
    ]
    assert all(each["hits"][0]["label"] == "cover 3" and 240 < each["sent_bytes"] <= 256 for each in answers)
    assert run(["search", url, str(path), "--budget", "256", "--similar"]) == 2


def test_the_page_has_a_budget(stocked, serve, page, tmp_path):
    from playwright.sync_api import expect

    page.goto(serve())
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a photo").click()
    chooser.value.set_files(save(tmp_path / "photo.jpg", 3))
    page.get_by_label("Byte budget").select_option("512")
    expect(page.locator(".answers")).to_contain_text("From a packet of 5")
    expect(page.locator(".answers")).to_contain_text("cover 3")
