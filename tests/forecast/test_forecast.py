"""A forecast names the things that will be missed or confused, from what is stored alone."""

from dataclasses import asdict

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import seenit
from seenit.forecast import trials
from seenit.forecast.stock import Stage
from seenit.verify.things import show_one_thing
from tests.pictures import jpeg, picture
from tests.video import clips

PATCH, MIDDLE = (250, 185, 56, 44), (130, 95, 60, 50)


def patched(seed, other, box):
    (x, y, width, height), pixels = box, picture(seed)
    pixels[y : y + height, x : x + width] = picture(other)[:height, :width]
    return pixels


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Nothing here has a file."""
    root = tmp_path_factory.mktemp("forecast")
    plain = np.full((240, 320, 3), 200, np.uint8)
    cv2.circle(plain, (160, 120), 50, (180, 180, 190), -1)
    labelled = [
        ("sound", picture(10)),
        *(("twin", picture(1)), ("<b>double</b>", jpeg(1, size=(400, 300)))),
        *(("oat", picture(2)), ("soy", patched(2, 3, PATCH))),
        *(("left", patched(4, 5, MIDDLE)), ("right", patched(4, 6, MIDDLE))),
        ("plain", plain),
        *(("box", picture(seed)) for seed in (7, 8, 9)),
    ]
    with seenit.open(root / "shop") as db:
        for label, photo in labelled:
            db.add(photo, label=label, metadata={"pair": label in ("oat", "soy")})
        db.add(clips.write(root / "shows-sound.mp4", clips.pan(1, 3)).read_bytes())
        yield db


@pytest.fixture(scope="module")
def forecast(local):
    return local.forecast(jobs=2)


def concern_of(forecast, name):
    return next(each for each in forecast.concerns if name in (subject.name for subject in each.subjects))


def test_each_kind_of_trouble_is_named_once(forecast):
    named = [(each.kind, sorted(subject.name for subject in each.subjects)) for each in forecast.concerns]
    assert [named[0], *sorted(named[1:3]), *named[3:]] == [
        ("same-picture", ["<b>double</b>", "twin"]),
        ("look-alike", ["left", "right"]),
        ("look-alike", ["oat", "soy"]),
        ("weak", ["plain"]),
        ("few-views", ["box"]),
    ]
    assert (forecast.things, forecast.flagged) == (9, 8)
    rows = seenit.to_dataframe(forecast, "pyarrow").to_pylist()
    assert [(row["kind"], sorted(filter(None, [row["name"], row["other_name"]]))) for row in rows] == named
    alike = concern_of(forecast, "oat")
    assert "cut each picture" in concern_of(forecast, "left").advice and "cut" not in alike.advice
    assert "differ only at the bottom right" in alike.cause
    assert np.allclose(alike.differences[0], PATCH, atol=25)


def test_it_is_the_same_through_a_server_and_with_a_filter(forecast, serve, cli):
    url, steps = serve(), []
    with seenit.open(url) as remote:
        pair = remote.forecast(where={"pair": True}, progress=lambda *step: steps.append(step))
    assert [each.cause for each in pair.concerns] == [concern_of(forecast, "oat").cause] and steps == [
        (0, 2),
        (2, 2),
    ]
    (line,) = cli("eval", url, "--where", "pair=true", "--json").lines
    assert line["concerns"][0]["severity"] == asdict(pair)["concerns"][0]["severity"]
    assert "Hard to recognise: 1\n  plain (item 8)" in cli("eval", url, "--where", "label=plain").out
    assert "no photos" in cli("eval", url, "--where", "label=nothing").out
    assert cli("eval", url, "queries.csv", "--where", "a=b").status == 2


@pytest.mark.parametrize(("label", "expected"), [("sound", 1), ("plain", 4), ("box", 4)])
def test_only_a_sure_single_picture_is_spared_photographs(local, monkeypatch, label, expected):
    made, photographed = [], trials._photographed
    monkeypatch.setattr(trials, "_photographed", lambda *both: (made.append(both), photographed(*both))[1])

    local.forecast(where={"label": label})

    assert len(made) == expected


def test_a_thing_is_hidden_whole_and_comes_back(local):
    with local.snapshot() as snapshot:
        stage, ids = Stage(snapshot, np.zeros(0, np.int64)), [item.view for item in local]
        stored = [reference.view for reference in snapshot.references(ids)]
        for view in stored[:-1]:
            own = stage.views_of_thing(view)
            assert own.tolist() == [other.id for other in stored if show_one_thing(view, other)]
            with stage.without(own) as rest:
                hidden = [each for part in rest.segments for each in part.postings.view_ids[~part.allowed]]
            assert hidden == own.tolist()
        assert all(part.allowed.all() for part in (*snapshot.segments, *stage.snapshot.segments))


def test_the_page_shows_the_concerns_and_reads_again(page, serve, local, forecast, monkeypatch):
    monkeypatch.setattr(local, "run_forecast", lambda wanted, jobs: iter([forecast]))
    page.goto(serve() + "#/health")
    page.get_by_role("button", name="Try the collection").click()
    expect(page.locator(".concern")).to_have_count(len(forecast.concerns))
    expect(page.get_by_role("link", name="<b>double</b>")).to_be_visible()
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_text("11 pictures without a file")).to_be_visible()
