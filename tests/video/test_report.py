"""Where each photo item appears in each video."""

import csv
import io

import numpy as np
import pytest

import seenit
from seenit.video import report
from tests.pictures import picture
from tests.video.clips import POSTER, pan, times, with_poster, write
from tests.video.takes import studio, with_logo


def spans(presence):
    return [(round(each.start_s, 2), round(each.end_s, 2)) for each in presence.intervals]


def test_the_report_agrees_with_single_searches_and_needs_no_file(db, clip, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_PAGE_ITEMS", 2)
    other = write(tmp_path / "other.mp4", pan(6, 12) + with_poster(pan(7, 12)))
    first, second = (db.add(path).ids[0] for path in (clip, other))
    (absent,) = db.add(picture(98), label="absent").ids
    (poster,) = db.add(
        [POSTER, POSTER[10:-10, 10:-10]], uid="P1", label="poster", metadata={"kind": "ad"}
    ).ids[:1]
    single = db.search(POSTER, top=50).hits
    clip.unlink()
    told = []

    found = db.appearances(progress=lambda *counts: told.append(counts))

    assert [(each.id, each.uid, each.video) for each in found] == [
        (poster, "P1", first),
        (poster, "P1", second),
    ]
    for each in found:
        expected = sorted((hit.start_s, hit.end_s) for hit in single if hit.id == each.video)
        assert np.allclose(spans(each), expected, atol=0.01)
        assert each.total_s == pytest.approx(np.diff(expected).sum(), abs=0.01)
    assert told[-1] == (2, 2)
    assert db.appearances("poster", videos=second) == found[1:]
    assert db.appearances(where={"kind": "ad"}) == found
    assert db.appearances(absent) == db.appearances(where={"kind": "none"}) == []
    with pytest.raises(seenit.InputError, match="is not a video"):
        db.appearances(videos=poster)
    with pytest.raises(seenit.NotFoundError):
        db.appearances(999)


@pytest.mark.parametrize("mirrored", [False, True])
def test_only_photos_that_may_appear_are_searched_for(local, clip, monkeypatch, mirrored):
    local.add(clip)
    local.add([picture(98), picture(97)])
    (poster,) = local.add(POSTER[:, ::-1] if mirrored else POSTER).ids
    searched, stored_photo = [], report.stored_photo
    monkeypatch.setattr(
        report, "stored_photo", lambda *both: (searched.append(both[0].view.item_id), stored_photo(*both))[1]
    )

    assert [each.id for each in local.appearances()] == searched == [poster]


def test_a_thing_that_fills_the_shortlist_appears(local, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_SHORTLIST", 2)
    local.add(write(tmp_path / "always.mp4", with_poster(pan(1, 12) + pan(2, 12) + pan(3, 12))))
    local.add(POSTER)

    assert [each.total_s for each in local.appearances()] == [pytest.approx(3, abs=0.1)]


def test_the_command_line(local, clip, cli):
    folder = local.database.folder
    local.add(clip, label="news")
    nothing = cli("appearances", folder)
    assert (nothing.status, "has no photos" in nothing.err) == (1, True)
    local.add(POSTER, label="=poster")

    (line,) = cli("appearances", folder, "--json").lines
    rows = list(csv.DictReader(io.StringIO(cli("appearances", folder, "--csv").out.removeprefix("\ufeff"))))

    assert line["total_s"] == pytest.approx(3.5, abs=0.5)
    assert [(row["label"], float(row["start_s"])) for row in rows] == [
        ("'=poster", each["start_s"]) for each in line["intervals"]
    ]
    assert "0:02.0–0:04.0" in cli("appearances", folder, "--video", "news").out


@pytest.mark.parametrize(
    "frames", [lambda: studio(1, 3), lambda: pan(1, 12) + pan(2, 12) + pan(3, 12)], ids=["fixed", "edited"]
)
def test_a_corner_logo_is_found_only_when_it_is_asked_for(local, tmp_path, frames):
    local.add(write(tmp_path / "news.mp4", shown := with_logo(frames())))
    others = with_logo([picture(seed) for seed in range(80, 85)])

    for still in (shown[5], others[0]):
        assert times(local.search(still, box=(240, 2, 78, 62))) == [(0, 3)]
    for number, still in enumerate(others):
        assert not local.search(still[: 110 + 20 * number, 190 - 30 * number :])
    assert local.search(shown[5][:130, 160:])
    local.add(picture(77), label="sponsor")
    assert [spans(each) for each in local.appearances()] == [[(0, 3)]]
