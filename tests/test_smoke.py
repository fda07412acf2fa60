"""The main job of each capability. `make smoke` runs this with the oldest and the newest libraries."""

import httpx
import numpy as np
import pillow_heif
import pytest
from PIL import Image

import seenit
from seenit.media.photos import read_photo
from tests.landmarks.town import CENTRE, shot, street
from tests.pictures import jpeg, picture, save, write_video
from tests.places.inputs import KINDS, scene, write_scenes


@pytest.fixture
def covers(tmp_path):
    folder = save(tmp_path / "covers" / "0.jpg", 0).parent
    pillow_heif.from_pillow(Image.fromarray(picture(1))).save(folder / "1.heic", tile_size=128)
    Image.fromarray(picture(2)).save(folder / "2.avif")
    (folder / "list.csv").write_text("file;label\n0.jpg;zero\n1.heic;one\n2.avif;two\n")
    return folder / "list.csv"


def test_photos_are_found_also_in_a_few_bytes(db, covers, tmp_path):
    db.add(covers)
    assert [db.search(shot(seed, 5)).hits[0].label for seed in range(3)] == ["zero", "one", "two"]
    assert not db.search(picture(9))
    assert db.search(shot(1, 5), budget=700).hits[0].label == "one"
    db.remove("two")
    db.backup(tmp_path / "copy")
    with seenit.open(tmp_path / "copy") as copy:
        assert (bool(copy.check()), copy.info().items) == (True, 2)


def test_a_page_of_a_pdf_is_found_grouped_and_packed(local, tmp_path):
    first, second = (Image.fromarray(picture(seed)) for seed in range(2))
    first.save(tmp_path / "two.pdf", save_all=True, append_images=[second])
    local.add([tmp_path / "two.pdf", jpeg(2), jpeg(2, (240, 180))])
    assert local.search(picture(1)).hits[0].page == 2
    assert [len(group.ids) for group in local.groups()] == [2]
    assert local.pack(tmp_path / "site").items == 3


def test_a_tiled_heic_keeps_its_colours(tmp_path):
    colour = (230, 40, 30)
    pillow_heif.from_pillow(Image.new("RGB", (256, 256), colour)).save(tmp_path / "a.heic", tile_size=64)
    assert np.abs(read_photo(tmp_path / "a.heic").rgb - np.array(colour)).max() <= 3


def test_the_demo_runs(cli, tmp_path):
    assert cli("demo", tmp_path / "demo", "--no-serve").status == 0
    assert (tmp_path / "demo" / "result.png").exists()


def test_a_video_is_searched_and_watched(db, covers, tmp_path):
    clip = write_video(tmp_path / "clip.mp4", [picture(0)] * 10 + [picture(5)] * 10)
    db.add(covers)
    assert "zero" in {hit.label for seen in db.watch(clip) for hit in seen.hits}
    db.add(clip)
    assert db.search(shot(5, 5)).hits[0].start_s == pytest.approx(1, abs=0.2)


def test_a_place_is_named(db, tmp_path):
    db.places.learn(write_scenes(tmp_path / "rooms"))
    assert [db.places.locate(scene(kind, 9)).best for kind in KINDS] == [*KINDS]


def test_a_landmark_is_named(db):
    for building, position in street(range(4)).items():
        db.add([shot(building, 0), shot(building, 1)], label=f"house {building}", position=position)
    db.landmarks.build()
    assert db.landmarks.search(shot(2, 5), CENTRE).hits[0].label == "house 2"


def test_a_motion_is_found(db):
    times = np.arange(100) / 10
    tracks = [seenit.Track(n, np.column_stack([times, 20 * times, n * times**2])) for n in range(3)]
    db.tracks.add_arrays("monday", tracks)
    (hit,) = db.tracks.search(seenit.TrackQuery([seenit.Track("q", tracks[2].samples[30:70])]), top=1).hits
    assert (hit.objects, round(hit.start_s)) == ({"q": "2"}, 3)


def test_vectors_find_themselves(db):
    vectors = np.random.default_rng(0).normal(size=(300, 64))
    db.vectors.add(vectors, "clips", bits=64)
    assert [near.ids[0] for near in db.vectors.search(vectors[:3], "clips", top=1)] == [0, 1, 2]


def test_the_command_line_and_the_server_answer(local, serve, cli, covers):
    url = serve()
    assert cli("add", local.database.folder, covers).status == 0
    assert cli("search", url, covers.with_name("1.heic"), "--json").lines[0]["hits"][0]["label"] == "one"
    assert "zero" in cli("list", url).out
    assert "places" in cli("--help").out
    with httpx.Client(base_url=url, transport=httpx.HTTPTransport(), timeout=60) as client:
        assert [client.get(path).status_code for path in ("/", "/docs", "/openapi.json")] == [200] * 3


def test_a_cluster_adds_and_searches(covers, tmp_path):
    with seenit.open(tmp_path / "shop", cluster="local", shards=1) as db:
        db.add(covers)
        assert db.search(shot(0, 5)).hits[0].label == "zero"
