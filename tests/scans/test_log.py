"""The scan log: what it keeps, what it forgets, and learning from it."""

import io
import time

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image

import seenit
from seenit.errors import CollectionError, InputError, LimitError, NotFoundError, RemoteError
from seenit.records.options import SearchRequest
from seenit.records.results import Result
from seenit.scans import recording, storage
from seenit.server.keys import Keys
from tests.pictures import cover, jpeg, picture
from tests.server.shop import on_desk

KEYS = Keys("s" * 16, "m" * 16)
MISS = Result("none", 0.0)


@pytest.fixture(autouse=True)
def closed_log(local):
    yield
    local.scans.close()


def scan(local, *photos):
    for photo in photos:
        local.scans.note("photo", photo, SearchRequest(), local.search(photo))


def test_it_logs_visitors_once_it_is_on_and_only_for_the_owner(local, serve):
    local.add(jpeg(0), label="Dune")
    exif = Image.Exif()
    exif[0x010F] = "Secret camera"
    url = serve(keys=KEYS)
    with seenit.open(url, key=KEYS.search) as visitor, seenit.open(url, key=KEYS.manage) as owner:
        visitor.search(jpeg(0))
        owner.scans.configure(enabled=True)
        assert owner.scans.list() == []

        visitor.search(jpeg(0))
        visitor.search(jpeg(5), budget=1000)
        visitor.search(jpeg(0), unlogged=True)
        visitor.search(jpeg(0), similar=True)
        owner.search(jpeg(0))
        owner.scans.configure(pictures=True)
        visitor.search(jpeg(6, exif=exif), box=(0, 0, 200, 100))

        assert [(each.kind, each.state, each.items, each.size) for each in owner.scans] == [
            ("photo", "open", (), (200, 100)),
            ("packet", "open", (), None),
            ("photo", "answered", (1,), None),
        ]
        assert b"Secret" not in owner.scans.content(3)
        assert Image.open(io.BytesIO(owner.scans.content(3))).size == (200, 100)
        with pytest.raises(NotFoundError):
            owner.scans.content(1)
        summary = owner.scans.summary()
        assert (summary.scans, summary.misses, summary.miss_share) == (3, 2, pytest.approx(2 / 3))
        assert [(each.item.label, each.scans) for each in summary.most_scanned] == [("Dune", 1)]
        for ask in (visitor.scans.summary, visitor.scans.list, lambda: visitor.scans.content(3)):
            with pytest.raises(RemoteError, match="key to manage"):
                ask()
    told = httpx.get(f"{url}/v1/session", headers={"Authorization": f"Bearer {KEYS.search}"}, trust_env=False)
    assert told.json()["scan_log"] == "photos"


def test_a_search_neither_waits_for_the_log_nor_fails_with_it(local, serve, monkeypatch, caplog):
    def fail(*arguments):
        raise CollectionError("The disk is full.")

    local.add(jpeg(0))
    local.scans.configure(enabled=True)
    with seenit.open(serve()) as visitor:
        with local.database.write():  # the log cannot be written before this ends
            assert visitor.search(jpeg(0))
        assert len(local.scans.list()) == 1
        monkeypatch.setattr(storage, "insert", fail)
        assert visitor.search(jpeg(0))
        assert len(local.scans.list()) == 1
    assert "The disk is full." in caplog.text


def test_like_misses_are_grouped_and_assigning_learns_the_object_without_its_desk(local, db, monkeypatch):
    monkeypatch.setattr("seenit.scans.grouping._BATCH", 2)  # so that groups span batches
    db.add(jpeg(0), label="Dune")
    db.scans.configure(enabled=True, pictures=True)
    scan(local, on_desk(1), on_desk(2), on_desk(1, 20), on_desk(3), on_desk(0))
    packet = seenit.encode(jpeg(1), 2000)
    local.scans.note("packet", packet, SearchRequest(), local.search_packet(packet))
    local.scans.close()

    groups = db.scans.review()

    assert [[each.id for each in group.scans] for group in groups] == [[6, 3, 1], [4], [2]]
    assert db.scans.review() == groups
    done = db.scans.assign(groups[0], 1)
    assert (done.created, len(done.item.pictures), done.item.label) == (False, 2, "Dune")
    assert done.item.pictures[1].size == pytest.approx((240, 320), rel=0.1)
    assert db.scans.assign(2, label="Emma", uid="B-2", metadata={"price": 9}).item.metadata == {"price": 9}
    db.scans.dismiss(4, unknown=True)
    answers = [[hit.label for hit in db.search(on_desk(seed, 9), unlogged=True).hits] for seed in (1, 2, 3)]
    assert answers == [["Dune"], ["Emma"], []]
    assert db.scans.review() == []

    scores = seenit.evaluate_scans(db)
    assert {each.query: each.grade for each in scores.judgements} == {
        "scan 1": "right",
        "scan 4": "refused",
        "scan 5": "right",
        "scan 6": "right",
    }
    assert seenit.evaluate_scans(db, reviewed=True).known == 2
    assert db.scans.summary().scans == 6

    db.merge(2, 1)
    assert [(each.item.id, each.scans) for each in db.scans.summary().most_scanned] == [(2, 5)]
    db.remove(2)
    assert db.scans.summary().most_scanned == ()


def test_a_small_object_is_not_learned_with_the_desk_that_would_outweigh_it(local):
    def photo(seed, shift=0):
        desk = np.dstack([cv2.cvtColor(cover(99, (960, 1280)), cv2.COLOR_RGB2GRAY)] * 3)
        desk[480 + shift : 800 + shift, 360 + shift : 600 + shift] = np.rot90(picture(seed))
        return cv2.imencode(".jpg", desk[..., ::-1])[1].tobytes()

    local.scans.configure(enabled=True, pictures=True)
    local.scans.note("photo", photo(4), SearchRequest(), MISS)
    local.scans.assign(1, label="small")
    assert [local.search(photo(seed, 9)).verdict for seed in (4, 5, 6)] == ["match", "none", "none"]


def test_bad_requests_change_nothing(local, db):
    db.add(jpeg(0), uid="B-1")
    db.scans.configure(enabled=True)
    local.scans.note("photo", b"", SearchRequest(), MISS)
    before = local.scans.list(), db.scans.settings()
    for error, ask in [
        (InputError, lambda: db.scans.configure(days=0)),
        (InputError, lambda: db.scans.configure(enabled="no")),
        (LimitError, lambda: db.scans.configure(megabytes=10**20)),
        (InputError, lambda: db.scans.assign(1, label="It has no photo")),
        (InputError, lambda: db.scans.assign(1, 1, label="Both")),
        (InputError, lambda: db.scans.assign(1, 1, box=(1, 2))),
        (InputError, lambda: db.scans.dismiss([])),
        (InputError, lambda: db.scans.content(2**70)),
        (NotFoundError, lambda: db.scans.assign(1, 99)),
        (NotFoundError, lambda: db.scans.reopen(99)),
        (InputError, lambda: seenit.evaluate_scans(db)),
    ]:
        with pytest.raises(error):
            ask()
    assert (db.scans.list(), db.scans.settings()) == before


def test_it_stays_within_its_size_and_age_and_erases_what_it_drops(local, monkeypatch):
    rng = np.random.default_rng(0)
    local.scans.configure(enabled=True, pictures=True, megabytes=1, days=2)
    packets = [rng.bytes(rng.integers(20_000, 90_000)) for _ in range(50)]
    for number, packet in enumerate(packets):
        local.scans.note("packet", packet, SearchRequest(), Result("match", 1.0) if number % 2 else MISS)
        assert local.scans.summary().stored_bytes <= 1e6

    def on_disk():
        stored = b"".join(file.read_bytes() for file in local.database.folder.glob("seenit.sqlite*"))
        return [
            any(each[at : at + 16] in stored for at in (5000, 5100)) for each in (packets[0], packets[48])
        ]

    kept = [each for each in local.scans if each.kept]
    assert len(local.scans.list()) == 50
    assert sum(each.state == "open" for each in kept) >= len(kept) - 2 > 8
    assert on_disk() == [False, True]

    later = time.time() + 2.1 * 86_400
    monkeypatch.setattr(recording.time, "time", lambda: later)
    assert local.scans.summary().stored_bytes == 0
    assert on_disk() == [False, False]


def test_check_names_a_damaged_picture(local):
    local.scans.configure(enabled=True, pictures=True)
    local.scans.note("packet", b"packet", SearchRequest(), MISS)
    assert local.check()
    with local.database.write() as connection:
        connection.execute("UPDATE scan_contents SET data = x'000000000000'")
    assert "scan 1 is damaged" in local.check().problems[0]
    assert [[each.id for each in group.scans] for group in local.scans.review()] == [[1]]


def test_the_commands(local, cli, tmp_path):
    shop = local.database.folder
    local.add(jpeg(0), label="Dune")
    assert "is off" in cli("scans", "summary", shop).out
    assert cli("scans", "on", shop, "--pictures", "--days", 7, "--json").lines == [
        {"enabled": True, "pictures": True, "days": 7, "megabytes": 200}
    ]
    scan(local, jpeg(0), on_desk(1), jpeg(2))
    local.scans.close()

    assert "2 missed (67%)" in cli("scans", "summary", shop).out
    assert "Dune (id 1)" in cli("scans", "review", shop).out
    assert (
        "gained a picture" in cli("scans", "assign", shop, 2, "--to", "Dune", "--box", "90,120,240,320").out
    )
    assert local.get(1).pictures[1].size == (240, 320)
    cli("scans", "dismiss", shop, 3, "--unknown")
    assert [each["state"] for each in cli("scans", "list", shop, "--json").lines] == [
        "unknown",
        "assigned",
        "answered",
    ]
    assert "1 of 1 refused" in cli("eval", shop, "--scans").out
    assert [cli("scans", "photo", shop, 1, tmp_path / "1.jpg").status for _ in range(2)] == [0, 2]
    assert cli("scans", "remove", shop).status == 2
    assert cli("scans", "remove", shop, "--all").out == "Erased 3 scans.\n"
    assert cli("scans", "off", shop, "--json").lines[0]["enabled"] is False
