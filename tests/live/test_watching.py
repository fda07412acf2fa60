import itertools
import json
import threading
import time

import numpy as np
import pytest

from seenit.cli.app import run
from seenit.draw.films import filming
from seenit.errors import InputError, RemoteError
from seenit.features.tracking import Tracker
from seenit.live import device, links
from seenit.live.sources import newest
from seenit.media.photos import read_photo
from seenit.media.video import Video
from tests.live.scenes import PICTURES, frame, labels


def test_the_tracker_recovers_a_planted_move_and_loses_a_cut():
    tracker, xy = Tracker(), np.random.default_rng(0).uniform((30, 60), (190, 260), (40, 2))
    assert not tracker.advance(read_photo(frame({0: 10})), xy).found.any()
    flow = tracker.advance(read_photo(frame({0: 22})), xy)
    assert flow.found.mean() > 0.8
    assert flow.surface()[0] @ (100, 150, 1) == pytest.approx((112, 150, 1), abs=0.5)
    assert tracker.advance(read_photo(frame({})), flow.after).surface() is None


def test_outlines_follow_a_second_object_is_found_and_labels_clear(db, stocked):
    alone = [frame({0: 10 + step}) for step in range(30)]
    both = [frame({0: 40, 1: max(480 - 15 * step, 270)}) for step in range(40)]
    watched = list(db.watch([*alone, *both, *[frame({})] * 3]))
    for each in watched[5:30]:
        assert labels(each) == ["0"]
        assert each.hits[0].outline[0] == pytest.approx((10 + each.frame, 40), abs=3)
    assert all("0" in labels(each) for each in watched[30:70])
    assert all(labels(each) == ["0", "1"] for each in watched[60:70])
    assert {hit.label: hit.metadata for hit in watched[69].hits} == {"0": {"shelf": 0}, "1": {"shelf": 1}}
    assert not watched[-1].hits


def test_an_unknown_scene_is_asked_about_less_and_less(stocked):
    watched = list(stocked.watch([frame({50: 100})] * 180))
    assert not any(each.hits for each in watched)
    assert watched[0].up_bits > 0
    assert sum(each.up_bits for each in watched[90:]) < sum(each.up_bits for each in watched[:90]) / 3


def test_scattered_scraps_leave_the_link_free_for_a_new_object(stocked):
    table = np.full((640, 640), 120, np.uint8)
    for row, column in np.ndindex(6, 6):
        scrap = PICTURES[50][30 * row :, 30 * column :][:20, :20]
        table[60 + 100 * row :, 60 + 100 * column :][:20, :20] = scrap
    entered = table.copy()
    entered[200:440, 200:400] = PICTURES[0]
    watched = list(stocked.watch([table] * 30 + [entered] * 20))
    assert sum(each.up_bits for each in watched[:30]) < 3000  # of the 5,500 that it may spend
    assert labels(watched[-1]) == ["0"]


def test_a_filter_holds_in_a_stream(db, stocked):
    *_, last = db.watch([frame({0: 10, 1: 250})] * 30, where={"shelf": 1})
    assert labels(last) == ["1"]


@pytest.mark.parametrize("level", [1, 3])
def test_each_published_coding_costs_less_than_the_one_before(stocked, level):
    costs = []
    for coding in ("independent", "scp", "sfp", "sfp-local"):
        watched = list(stocked.watch([frame({0: 100})] * 31, coding=coding, level=level))
        assert labels(watched[-1]) == ["0"]
        costs.append(sum(each.up_bits for each in watched))
    assert costs[0] > 10 * costs[1] > 10 * costs[2] > 15 * costs[3]


def test_a_removed_item_leaves_and_changed_or_new_ones_are_found(db, stocked, monkeypatch):
    monkeypatch.setattr(links, "CHECK_EVERY_S", 0)
    stream = db.watch(itertools.repeat(frame({0: 10, 50: 250})))

    def comes_to(wanted):
        return any(labels(each) == wanted or time.sleep(0.005) for each in itertools.islice(stream, 2000))

    assert comes_to(["0"])
    stocked.edit(stocked.resolve("label:0")[0].id, label="renamed")
    assert comes_to(["renamed"])
    stocked.remove("renamed")
    assert comes_to([])
    stocked.add(PICTURES[50], label="new")
    assert comes_to(["new"])
    stream.close()


def test_the_cache_is_bounded_and_what_it_forgot_is_sent_again(stocked, monkeypatch):
    monkeypatch.setattr(device, "CAPACITY", 2)
    film = [frame({seed: 100}) for seed in (0, 1, 2, 0) for _ in range(20)]
    watched = list(stocked.watch(film))
    assert [labels(each) for each in watched[19::20]] == [["0"], ["1"], ["2"], ["0"]]
    assert sum(each.down_bits for each in watched[60:]) > 10_000


def test_a_slow_reader_gets_the_newest_frame_and_then_the_error():
    taken, produced = threading.Event(), threading.Event()

    def camera():
        yield "first"
        taken.wait()
        yield from range(1, 50)
        produced.set()
        raise InputError("unplugged")

    shots = newest(camera())
    assert next(shots).photo == "first"
    taken.set()
    produced.wait()
    assert next(shots).number == 49
    with pytest.raises(InputError, match="unplugged"):
        next(shots)


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("nothing.mp4", {}, "does not exist"),
        ("file:///clip.mp4", {}, "not a stream"),
        (1.5, {}, "A source is"),
        (9999, {}, "Camera 9999 cannot be opened"),
        ([], {"coding": "h264"}, "must be one of"),
        ([], {"level": 4}, "1, 2 or 3"),
    ],
)
def test_mistakes_are_explained(local, source, options, words):
    with pytest.raises(InputError, match=words):
        list(local.watch(source, **options))


@pytest.fixture
def clip(tmp_path):
    with filming(tmp_path / "clip.mkv") as add:
        for step in range(24):
            add(np.dstack([frame({1: 100 + 2 * step})] * 3), step / 30)
    return tmp_path / "clip.mkv"


def test_a_stream_url_is_watched_and_its_password_is_not_shown(stocked, clip):
    from fastapi import FastAPI
    from fastapi.staticfiles import StaticFiles

    from tests.served import running_app

    app = FastAPI()
    app.mount("/", StaticFiles(directory=clip.parent))
    with running_app(app) as url:
        watched = list(stocked.watch(f"{url}/clip.mkv"))
        with pytest.raises(RemoteError, match="cannot be read") as refusal:
            list(stocked.watch(f"{url}/missing.mkv".replace("//", "//me:secret@")))
    assert watched[-1].frame == 23
    assert "secret" not in str(refusal.value)


def test_the_command_prints_and_draws(stocked, clip, tmp_path, capsys):
    folder, drawn = str(stocked.database.folder), tmp_path / "out" / "drawn.mp4"
    assert run(["watch", folder, str(clip), "--json", "--draw", str(drawn)]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [line["frame"] for line in lines] == list(range(24))
    assert lines[-1].keys() == {"frame", "time_s", "hits", "up_bits", "down_bits", "connected"}
    assert lines[-1]["hits"][0]["label"] == "1"
    with Video(drawn) as video:
        pictures = [each.photo().rgb.astype(int) for each in video.frames()]
    assert len(pictures) == 24
    assert np.ptp(pictures[-1][160, 146]) > 60, "the outline is coloured, and the film grey"

    assert run(["watch", folder, str(clip)]) == 0
    assert "+ 1" in capsys.readouterr().out
    assert run(["watch", folder, str(clip), "--where", "shelf=2"]) == 1
    assert run(["watch", folder, str(clip), "--draw", str(clip)]) == 2
    assert run(["watch", folder, str(clip), "--draw", str(tmp_path / "drawn.png")]) == 2
