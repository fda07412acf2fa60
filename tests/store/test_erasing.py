"""What is removed cannot be read from any file of the collection, nor from a later backup."""

import re
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest

import seenit
from seenit.codes.local import LocalCodes
from seenit.places.records import Example
from seenit.records.items import Upload
from seenit.store import database
from seenit.store.erasing import serving_shards
from seenit.store.uploads import Described
from tests.landmarks.town import at, shot
from tests.pictures import jpeg
from tests.places.inputs import KINDS, scene
from tests.store.inputs import add_views, found, view

pytestmark = pytest.mark.usefixtures("short_tail")
HOME = (59.123456789, 18.987654321)


def holders(folder, *secrets):
    """Name the files that hold any of the secrets."""
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return sorted(path.name for path, data in files.items() if any(secret in data for secret in secrets))


def pieces(data):
    """Parts of a blob, which SQLite may spread over several pages."""
    parts = (data[start : start + 32] for start in range(len(data) // 3, len(data) - 32, 256))
    return [part for part in parts if len(set(part)) > 16]


def column(collection, query):
    with collection.database.read() as connection:
        return [value for (value,) in connection.execute(query)]


@pytest.fixture
def shop(collection):
    """Eight photos in a segment. The first is private."""
    private = Upload(jpeg(0), "/secret-path.jpg", "secret label", {"note": "secret note"}, HOME)
    collection.commit(
        [collection.prepare(each) for each in (private, *(Upload(jpeg(n)) for n in range(1, 8)))]
    )
    collection.settle(wait=True)
    return collection


def traces_of_picture(shop):
    (codes,) = column(shop, "SELECT data FROM codes WHERE view = 1 AND channel = 'local'")
    residuals = [residual.tobytes() for residual in LocalCodes.from_bytes(codes).residuals[:20]]
    assert any(name.endswith(".segment") for name in holders(shop.database.folder, *residuals))
    return [*pieces(shop.thumbnail(1)), *pieces(codes), *residuals]


def test_a_removed_photo_is_erased_while_the_collection_stays_open(shop, folder, tmp_path):
    secrets = [*traces_of_picture(shop), b"secret", struct.pack("<d", HOME[0]), struct.pack(">d", HOME[0])]
    shop.remove(1)
    shop.settle(wait=True)
    shop.backup(tmp_path / "copy")
    assert holders(folder, *secrets) == holders(tmp_path / "copy", *secrets) == []
    assert found(shop, 3) == [4]


def test_a_backup_leaves_out_a_segment_that_is_yet_to_be_rewritten(shop, tmp_path, monkeypatch):
    secrets = traces_of_picture(shop)
    monkeypatch.setattr("seenit.store.upkeep.next_merge", lambda *arguments: [])
    shop.remove(1)
    shop.backup(tmp_path / "copy")
    assert holders(tmp_path / "copy", *secrets) == []
    with seenit.open(tmp_path / "copy") as copy:
        assert found(copy, 3) == [4]
        assert copy.check() == seenit.records.items.CheckReport(7)


def test_a_replaced_picture_is_erased(shop, folder):
    secrets = traces_of_picture(shop)
    shop.replace(1, jpeg(20))
    shop.settle(wait=True)
    assert holders(folder, *secrets) == []


def test_edited_text_and_positions_are_erased(shop, folder):
    secrets = b"secret label", b"secret note", struct.pack("<d", HOME[0]), struct.pack(">d", HOME[0])
    assert all(holders(folder, secret) for secret in secrets)
    shop.edit(1, label="public", metadata={"note": None}, position=None)
    shop.close()
    assert holders(folder, *secrets) == []


def test_a_reader_only_delays_emptying_the_log(shop, folder, monkeypatch):
    monkeypatch.setattr(database, "_READERS_END_S", 0)
    with shop.database.read() as reader:
        reader.execute("SELECT * FROM state").fetchall()
        shop.edit(1, label="public")
    assert holders(folder, b"secret label")
    with seenit.open(folder) as another:
        add_views(another, [1])
        assert holders(folder, b"secret label") == []


@pytest.mark.parametrize("finish", ["close", "check", "backup"])
def test_no_copy_stays_in_the_unused_part_of_a_page(collection, folder, tmp_path, finish):
    """Zeroing deleted rows misses about one of these in a thousand."""
    rng = np.random.default_rng(0)
    names = [f"name-{rng.bytes(8).hex()}" for _ in range(1500)]
    metadata = [{key: name + "x" * rng.integers(40) for key in "abcd"} for name in names]
    collection.commit([Described(Upload(None, metadata=each), []) for each in metadata])
    gone = rng.permutation(len(names))[:700]
    collection.remove(*(gone + 1).tolist())
    getattr(collection, finish)(*[tmp_path / "copy"] * (finish == "backup"))
    files = (tmp_path / "copy" if finish == "backup" else folder).glob("seenit.sqlite*")
    readable = set(re.findall(r"name-\w{16}", "".join(path.read_text("latin-1") for path in files)))
    assert readable == set(names) - {names[number] for number in gone}


def test_what_a_killed_writer_left_among_the_segments_is_erased(shop, folder):
    for name in ("index.partial", "merge.partial", "99-00000000.segment"):
        (folder / "segments" / name).write_bytes(b"secret")
    shop.remove(1)
    shop.settle(wait=True)
    assert holders(folder, b"secret") == []


def test_removed_places_are_erased(collection, folder):
    names = dict(zip(KINDS, ["secret room", *KINDS], strict=False))
    collection.places.put([Example(scene(kind, n), names[kind]) for kind in KINDS for n in range(2)])
    collection.places.tuning()
    secrets = [b"secret", *pieces(collection.places.thumbnail(1))]
    assert any(name.endswith("atlas.json") for name in holders(folder, *secrets))
    collection.places.remove("secret room")
    assert holders(folder, *secrets) == []


def test_removed_tracks_are_erased(collection, folder):
    paths = {"secret walker": [[0, *HOME], [1, 5, 5]], "other": [[0, 0, 0], [1, 5, 5]]}
    collection.tracks.add_arrays("secret day", [seenit.Track(*each) for each in paths.items()])
    secrets = b"secret walker", struct.pack("<2d", *HOME)
    assert all(holders(folder, secret) for secret in secrets)
    collection.tracks.delete(1, ["secret walker"])
    assert holders(folder, *secrets) == []
    collection.tracks.delete(1, [])
    assert holders(folder, b"secret") == []


def test_removed_vectors_are_erased(collection, folder):
    codes = np.random.default_rng(0).integers(0, 256, (300, 16), np.uint8)
    collection.vectors.add(codes, "secret set", codes=True)
    assert holders(folder, codes[7].tobytes())
    collection.vectors.remove([7], "secret set")
    assert holders(folder, codes[7].tobytes()) == []
    collection.vectors.drop("secret set")
    assert holders(folder, b"secret", *(code.tobytes() for code in codes)) == []


def test_the_codebooks_that_were_learned_from_a_photo_go_with_it(collection, folder):
    for house in range(3):
        for number in range(2):
            collection.add(shot(house, number), label=f"house {house}", position=at(30 * house))
    collection.landmarks.build()
    secrets = pieces(*column(collection, "SELECT pools FROM landmark_codebooks"))
    assert holders(folder, *secrets)
    collection.remove("house 0")
    collection.settle(wait=True)
    assert holders(folder, *secrets) == []
    assert collection.landmarks.search(shot(1, 5), at(30)).hits[0].label == "house 1"


def test_shards_in_the_folder_go_unless_they_are_following_it(collection, folder):
    collection.commit([Described(Upload(None), [view(seed)]) for seed in range(2)])
    for name in ("1-of-2", "1-of-3"):
        (folder / "shards" / name).mkdir(parents=True)
        with closing(sqlite3.connect(folder / "shards" / name / "seenit.sqlite")) as shard:
            shard.execute("CREATE TABLE copies (secret)")
    with serving_shards(folder, 3):
        collection.remove(1)
        assert [path.name for path in folder.glob("shards/*-of-*")] == ["1-of-3"]
    collection.remove(2)
    assert not list(folder.glob("shards/*"))
