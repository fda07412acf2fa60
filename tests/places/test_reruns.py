"""Learning again, after copies, renames and failures."""

import shutil

import pytest

import seenit
from seenit.codes import dinov2
from seenit.errors import InputError
from seenit.places.records import Settings
from tests.pictures import picture, save, write_video
from tests.places.inputs import KINDS, scene, walk, write_frames


def held(db):
    return {place.name: place.pictures for place in db.places.list()}


def test_the_same_photos_twice_answer_as_they_did_once(db, rooms, tmp_path):
    def answers():
        found = [db.places.locate(scene(kind, 9)) for kind in KINDS]
        return db.places.tuning(), held(db), [(each.place, each.score) for each in found]

    db.places.learn(rooms)
    once = answers()
    reports = [db.places.learn(shutil.copytree(rooms, tmp_path / "copy"))]
    reports += [db.places.learn([scene("grid", seed) for seed in range(4)], place="grid") for _ in range(2)]
    assert [(each.learned, each.unchanged, each.moved) for each in reports] == [
        (0, 12, 0),
        (0, 4, 0),
        (0, 4, 0),
    ]
    assert answers() == once


def test_a_route_twice_is_tuned_as_it_was_once(local, tmp_path):
    local.places.learn(clip := write_video(tmp_path / "walk.mp4", walk(8)))
    once = local.places.tuning()
    local.places.learn(shutil.copy(clip, tmp_path / "copy.mp4"))
    assert local.places.tuning() == once


def test_a_renamed_folder_renames_its_place(db, rooms, tmp_path):
    db.places.learn(home := shutil.copytree(rooms, tmp_path / "home"))
    (home / "grid").rename(home / "kitchen")
    assert db.places.learn(home).moved == 4
    assert held(db) == {"discs": 4, "kitchen": 4, "stripes": 4}
    assert db.places.locate(scene("grid", 9)).best == "kitchen"


def test_a_renamed_route_keeps_the_names_of_its_frames(db, tmp_path):
    db.places.learn(day := write_frames(tmp_path / "day", walk(3)), route=True)
    db.places.learn(noon := day.rename(tmp_path / "noon"), route=True)
    assert [(each.name, each.route) for each in db.places.list()] == [
        (f"00{n}.jpg", str(noon)) for n in range(3)
    ]


def test_a_photo_may_show_two_places_and_files_may_swap(local, tmp_path):
    home = tmp_path / "home"
    for seeds in ((0, 1), (1, 0), (1, 0)):
        for name, seed in zip(("hall/a.jpg", "hall/b.jpg", "attic/a.jpg"), (*seeds, 0), strict=True):
            save(home / name, seed)
        local.places.learn(home)
        assert held(local) == {"attic": 1, "hall": 2}


def test_a_failed_learn_leaves_the_settings(db, rooms, tmp_path):
    def interrupt(done, total):
        raise KeyboardInterrupt

    db.places.learn(picture(0), place="hall")
    for source in (tmp_path / "gone", b"text"):
        with pytest.raises(InputError):
            db.places.learn(source, place="attic", method="places", normalisation="pair")
    with pytest.raises(KeyboardInterrupt):
        db.places.learn(rooms, method="places", progress=interrupt)
    assert db.places.settings() == Settings()
    db.places.learn(rooms, method="places")
    assert db.places.settings() == Settings("places")


def test_a_missing_network_is_noticed_before_anything_is_stored(db, monkeypatch):
    db.places.learn(picture(0), place="hall")
    monkeypatch.setattr(dinov2, "installed", lambda: False)
    with pytest.raises(InputError, match="DINOv2"):
        db.places.learn(picture(1), place="attic", neural=True)
    assert held(db) == {"hall": 1}


def test_frames_in_memory_can_be_a_route(db):
    frames = walk(6)
    first, again = (db.places.learn(iter(frames), route=True) for _ in range(2))
    (route,) = first.routes
    locate = db.places.follow()
    assert (first.learned, again.learned, again.routes) == (6, 0, (route,))
    assert [locate(frame).place for frame in frames[2:4]] == [f"{route}@2", f"{route}@3"]
    (named,) = db.places.learn(walk(3, seed=20), place="corridor", route=True).routes
    assert [db.places.remove(each) for each in (route, named)] == [6, 3]


def test_mistaken_arguments_are_refused(db):
    db.places.learn(picture(0), place="hall")
    for attempt in (
        lambda: db.places.learn(picture(1), place="a", route="no"),
        lambda: db.places.learn(picture(1), place="a", method=""),
        lambda: db.places.learn(picture(1), place="a", neural=1.5),
        lambda: db.places.learn([None], place="a"),
        lambda: db.places.remove(True),
        lambda: db.places.remove(["hall"]),
        lambda: db.places.thumbnail(True),
        lambda: db.places.locate(picture(0), fast="no"),
    ):
        with pytest.raises(InputError):
            attempt()
    assert held(db) == {"hall": 1}


def test_only_a_learn_that_finds_pictures_makes_a_collection(tmp_path):
    with seenit.open(tmp_path / "new") as db:
        with pytest.raises(InputError, match="does not exist"):
            db.places.learn(tmp_path / "typo")
        assert not (tmp_path / "new").exists()
        assert db.places.learn(picture(0), place="hall").learned == 1


def test_learn_takes_what_add_takes(db, rooms, tmp_path):
    save(photo := tmp_path / "hall.jpg", 0)
    for mistake in ({"hall": photo}, "", "a\0b"):
        with pytest.raises(InputError, match=r"mapping|not a path"):
            db.places.learn(mistake, place="hall")
    report = db.places.learn(iter([rooms, photo, tmp_path / "gone.jpg", rooms]))
    assert (report.learned, len(report.skipped), report.routes) == (13, 1, ())
    assert held(db) == {"discs": 4, "grid": 4, "hall.jpg": 1, "stripes": 4}
