"""Whatever part of a collection is damaged, a search is right or says why it cannot be."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import seenit
from seenit.index.checksums import BlockChecksums, ChecksumError, block_checksums
from seenit.places.records import Example
from seenit.records.items import Upload
from seenit.store import segment_files
from tests.pictures import jpeg, picture
from tests.store.inputs import found

HERE = (59.0, 18.0)


@pytest.fixture
def sealed(folder, monkeypatch, short_tail):
    """Some photos in one segment that counts as large."""
    monkeypatch.setattr(segment_files, "SMALL_BYTES", 0)
    with seenit.open(folder) as collection:
        uploads = [Upload(jpeg(seed), None, f"cover {seed}", {"shelf": "A"}, HERE) for seed in range(24)]
        collection.commit([collection.prepare(upload) for upload in uploads])
    return folder


def wipe(folder, array, byte=b"\0"):
    with closing(sqlite3.connect(folder / "seenit.sqlite")) as connection:
        layout = json.loads(connection.execute("SELECT layout FROM segments").fetchone()[0])
    (path,) = folder.glob("segments/*.segment")
    start = layout[array][0]
    end = min((offset for offset, *_ in layout.values() if offset > start), default=path.stat().st_size)
    middle = (end - start) // 4 if end - start > 16384 else 0  # spares the blocks shared with its neighbours
    with path.open("r+b") as file:
        file.seek(start + middle)
        file.write(byte * (end - start - 2 * middle))
    return path


@pytest.mark.parametrize(
    "array",
    [
        "items",
        "positions",
        "seal.checksums",
        *(f"postings.{name}" for name in ("view_ids", "starts", "residuals", "entries")),
    ],
)
def test_a_search_that_meets_damage_in_a_large_segment_rebuilds_it(sealed, array):
    damaged = wipe(sealed, array)
    with seenit.open(sealed) as collection:
        assert found(collection, 2, near=HERE, where={"shelf": "A"}) == [3]
        assert not damaged.exists()
        assert collection.check().repairs == ()


def test_a_large_segment_is_verified_only_where_it_is_read(sealed):
    damaged = wipe(sealed, "plane.revv", b"\x55")
    with seenit.open(sealed) as collection, collection.snapshot() as snapshot:
        assert damaged.exists()
        with pytest.raises(seenit.errors.CollectionError, match="damaged"):
            snapshot.segments[0].planes["revv"]
        assert collection.search(picture(1), similar=True).hits[0].id == 2
        assert not damaged.exists()


def test_check_rebuilds_a_large_segment(sealed):
    wipe(sealed, "postings.residuals")
    with seenit.open(sealed) as collection:
        assert len(collection.check().repairs) == 1
        assert found(collection, 0) == [1]


@pytest.mark.parametrize(
    ("written", "damaged", "named"),
    [
        (b'cover 2{"shelf"', b'cover 7{"shelf"', "Item 3 has damage in its stored description"),
        (
            b'cover 2{"shelf": "A"',
            b'cover 2{"shelf": "C"',
            "Item 3 has damage in its stored description",
        ),
        (b'cover 2{"shelf"', b'cover 2["shelf"', "is damaged"),
        (b'cover 2{"shelf"', b'c\xefver 2{"shelf"', "is damaged"),
    ],
)
def test_damage_to_an_item_is_named_and_never_answered(sealed, written, damaged, named):
    path = sealed / "seenit.sqlite"
    path.write_bytes(path.read_bytes().replace(written, damaged))
    with seenit.open(sealed) as collection:
        with pytest.raises(seenit.errors.CollectionError, match=named):
            collection.search(picture(2))
        assert named in collection.check().problems[0]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("UPDATE items SET latitude = 59.001", "description"),
        ("UPDATE pictures SET rating = rating / 2", "description"),
        ("UPDATE items SET longitude = x'00'", "description"),
        ("UPDATE views SET width = 321", "size or times"),
        ("UPDATE views SET end_s = 4", "size or times"),
        ("UPDATE views SET page = 4", "size or times"),
    ],
)
def test_damage_to_a_number_is_named_even_after_an_edit(sealed, change, named):
    with closing(sqlite3.connect(sealed / "seenit.sqlite")) as connection, connection:
        connection.execute(f"{change} WHERE id = 3")
    with seenit.open(sealed) as collection:
        collection.edit(3, label="Dune")
        with pytest.raises(seenit.errors.CollectionError, match=f"Item 3 has damage in its stored {named}"):
            collection.search(picture(2))
        (problem,) = collection.check().problems
        assert f"Item 3 has damage in its stored {named}" in problem


def test_a_new_position_is_not_taken_for_damage(sealed):
    with seenit.open(sealed) as collection:
        for position in [(-0.0, 18), None, (1 / 3, -179.9)]:
            collection.edit(3, position=position)
            assert collection.search(picture(2)).hits[0].position == position
            assert collection.check()


@pytest.mark.parametrize(("written", "damaged"), [('"items"', '"itams"'), ("[0, ", "[8, "), (":", ";")])
def test_a_segment_whose_layout_is_damaged_is_rebuilt(sealed, written, damaged):
    with closing(sqlite3.connect(sealed / "seenit.sqlite")) as connection, connection:
        connection.execute("UPDATE segments SET layout = replace(layout, ?, ?)", (written, damaged))
    with seenit.open(sealed) as collection:
        assert found(collection, 2) == [3]


def test_damage_to_a_path_or_to_the_list_of_recordings_is_named(folder):
    with seenit.open(folder) as collection:
        collection.put(Upload(jpeg(0), "/covers/dune.jpg", "Dune"))
        collection.tracks.add_arrays("walk", [seenit.Track(1, [[0, 0, 0], [1, 5, 5]])])
    path = folder / "seenit.sqlite"
    sound = path.read_bytes()

    path.write_bytes(sound.replace(b"/covers/dune.jpgphoto", b"/covers/dunk.jpgphoto"))
    with seenit.open(folder) as collection, pytest.raises(seenit.errors.CollectionError, match="Item 1 has"):
        collection.search(picture(0))
    path.write_bytes(sound.replace(b'"space"', b'"spice"'))
    with seenit.open(folder) as collection:
        assert "recordings is damaged" in collection.check().problems[0]


def test_check_goes_on_to_every_capability_after_damage_to_the_items(folder):
    with seenit.open(folder) as collection:
        collection.add(jpeg(0))
        collection.tracks.add_arrays("walk", [seenit.Track(1, [[0, 0, 0], [1, 5, 5]])])
        collection.places.put([Example(picture(1), "hall")])
        collection.vectors.add(np.eye(8, dtype=np.uint8), "hashes", codes=True)
    with closing(sqlite3.connect(folder / "seenit.sqlite")) as connection, connection:
        connection.execute("UPDATE items SET metadata = '['")
        for table in ("thumbnails", "track_samples", "place_codes", "vector_blocks"):
            connection.execute(f"UPDATE {table} SET checksum = checksum + 1")
    with seenit.open(folder) as collection:
        problems = " ".join(collection.check().problems)
    assert [name for name in ("Item 1", "walk", "hall", "hashes") if name not in problems] == []


def test_swapped_words_break_a_seal():
    words = np.random.default_rng(0).integers(0, 2**64, 1024, np.uint64)
    words[5], words[600:700] = words[261] ^ np.uint64(1 << 63), np.arange(100)
    checksums = block_checksums(words)
    BlockChecksums(words, checksums).verify_whole(words)
    for pair in ([0, 1], [5, 261], [600, 601], [601, 699], [3, 515]):
        swapped = words.copy()
        swapped[pair] = words[pair[::-1]]
        with pytest.raises(ChecksumError):
            BlockChecksums(swapped, checksums).verify_whole(swapped)


def test_a_large_segment_of_format_1_is_verified_whole(sealed, caplog):
    with closing(sqlite3.connect(sealed / "seenit.sqlite")) as connection, connection:
        connection.execute("UPDATE segments SET layout = replace(layout, 'seal.checksums', 'seal.sums')")
    with seenit.open(sealed) as collection:
        assert found(collection, 2) == [3]
    assert "Rebuilding" not in caplog.text
    damaged = wipe(sealed, "plane.revv", b"\x55")
    with seenit.open(sealed) as collection, collection.snapshot():
        assert not damaged.exists()
