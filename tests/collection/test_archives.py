"""Large pictures and documents, in a folder and through a server."""

import numpy as np
import pytest
from PIL import Image

from benchmarks.archive_inputs import book, phone_photo
from seenit.draw.canvas import accent
from seenit.draw.regions import picture_of
from tests.media.test_pages import encoded, locked, tiff
from tests.pictures import cover, picture, save

SCAN = np.vstack([np.hstack([cover(4 * row + n, (600, 500)) for n in range(4)]) for row in range(2)])


def test_a_turned_detail_gives_one_hit_in_the_scans_own_pixels(db):
    db.add(encoded([SCAN], "JPEG", quality=90), detail=200)

    (hit,) = db.search(np.rot90(SCAN[400:600, 1500:1700]), points=True).hits

    assert (hit.item_size, hit.page, hit.view) == ((2400, 1000), None, db.get(hit.id).view)
    corners = np.array([(1700, 400), (1700, 600), (1500, 600), (1500, 400)])
    assert np.array(hit.outline_in_item) == pytest.approx(corners, abs=3)
    assert hit.outline[0] == pytest.approx((-400, 1700), abs=30)
    x, y, item_x, item_y = np.array(hit.points).T
    assert np.median(np.hypot(item_x - (1700 - y), item_y - (400 + x))) < 2
    left, top, width, height = hit.region
    assert left < 1600 < left + width < 2400 and top < 500 < top + height
    assert (picture_of(hit, db.thumbnail, accent(0)) == accent(0)).all(2).any()


def test_a_stretch_of_a_panorama_is_found_by_default(local):
    panorama = np.hstack([cover(seed, (400, 200)) for seed in range(14)])
    assert local.add(panorama).outcomes[0].note is None
    (hit,) = local.search(panorama[:, 3100:3350]).hits
    assert hit.outline_in_item[0] == pytest.approx((3100, 0), abs=3)


def test_add_says_when_a_picture_holds_much_more_than_was_kept(local):
    large = encoded([np.asarray(Image.fromarray(SCAN[..., 0]).resize((4800, 2000), 0))], "JPEG")
    assert "--detail 500" in local.add(large).outcomes[0].note


def test_a_photo_of_a_page_or_of_a_part_names_the_page_and_an_absent_page_nothing(db, tmp_path):
    desks = [save(tmp_path / "desk.jpg", 0)]
    (tmp_path / "book.pdf").write_bytes(book(range(0, 15, 3)))  # all in one type, under one head
    (item,) = map(db.get, db.add(tmp_path / "book.pdf").ids)
    assert (item.kind, item.pages) == ("document", 5)

    for page, part in ((2, "page"), (5, "third"), (3, "paragraph")):
        (hit,) = db.search(phone_photo(3 * (page - 1), part, desks, 800)).hits
        assert (hit.id, hit.page, hit.item_size) == (item.id, page, (1190, 1684))
    assert not db.search(phone_photo(30, "page", desks, 800))


def test_two_pages_side_by_side_are_two_hits(local):
    local.add(encoded([picture(seed) for seed in range(4)], "TIFF"))
    hits = local.search(np.hstack([picture(1), picture(2)])).hits
    assert sorted(hit.page for hit in hits) == [2, 3]


def test_bad_documents_are_skipped_with_their_cause_and_the_good_pages_of_one_are_kept(db, tmp_path):
    (folder := tmp_path / "archive").mkdir()
    (folder / "a.pdf").write_bytes(locked(book([0])))
    (folder / "b.pdf").write_bytes(book([0])[:60])
    (folder / "c.tif").write_bytes(tiff(*((picture(seed), {}) for seed in range(3)))[:-100_000])

    a, b, c = db.add(folder).outcomes

    assert (a.status, b.status, c.status) == ("skipped", "skipped", "added")
    assert "a.pdf is locked" in a.cause and "b.pdf is a damaged PDF" in b.cause
    assert c.note.startswith("Page 3 was left out") and "c.tif" in c.note
    assert [hit.page for hit in db.search(picture(1)).hits] == [2]


def test_an_animation_is_a_video(db, tmp_path):
    (tmp_path / "loop.gif").write_bytes(encoded([picture(seed) for seed in range(3)], "GIF", duration=1000))
    assert db.get(db.add(tmp_path / "loop.gif").ids[0]).kind == "video"
    (hit,) = db.search(picture(2)).hits
    assert hit.start_s == pytest.approx(2, abs=0.1)
