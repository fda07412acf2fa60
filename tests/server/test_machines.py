"""Several machines add to one served collection, and each sees only its own disk."""

import contextlib
import shutil

import pytest

import seenit
from seenit.errors import InputError
from tests.pictures import jpeg, picture, save


@pytest.fixture
def url(serve, monkeypatch):
    monkeypatch.setenv("SEENIT_MACHINE", "server")
    return serve()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def on(url, home, monkeypatch):
    """`with on(name) as db` acts as that machine: `home` then holds its files, and no other's."""

    @contextlib.contextmanager
    def machine(name):
        monkeypatch.setenv("SEENIT_MACHINE", name)
        (own := home.with_name(f"disk of {name}")).mkdir(exist_ok=True)
        own.rename(home)
        with seenit.open(url) as db:
            yield db
        home.rename(own)

    return machine


pairs = pytest.mark.parametrize(
    ("first", "second"), [("desk", "laptop"), ("server", "desk"), ("desk", "server")]
)


@pairs
def test_a_copy_on_another_machine_takes_no_item_over(on, home, first, second):
    with on(first) as db:
        item = db.get(*db.add(save(home / "covers" / "0.jpg", 0), label="Dune").ids)
    with on(second) as db:
        (outcome,) = db.add(save(home / "inbox" / "scan.jpg", 0), label_from="name").outcomes
        assert (outcome.status, outcome.duplicate_of) == ("added", item.id)
        assert db.get(item.id) == item


@pairs
def test_prune_leaves_the_items_of_another_machine(on, home, first, second):
    with on(first) as db:
        theirs = db.add(save(home / "0.jpg", 0)).ids
    with on(second) as db:
        ours = db.add([save(home / f"{seed}.jpg", seed) for seed in (1, 2, 3)]).ids
        (home / "2.jpg").rename(home / "renamed.jpg")
        (home / "3.jpg").unlink()
        assert db.add(home, prune=True).counts == {"unchanged": 1, "moved": 1, "pruned": 1}
        assert [item.id for item in db] == theirs + ours[:2]


@pairs
def test_different_files_at_one_path_are_different_items(on, home, first, second):
    for status in ("added", "unchanged"):
        for seed, name in enumerate([first, second]):
            with on(name) as db:
                assert db.add(save(home / "IMG_0001.jpg", seed)).counts == {status: 1}
                assert [item.id for item in db.resolve(str(home / "IMG_0001.jpg"))] == [seed + 1]
    with on(first) as db:
        assert [db.search(picture(seed)).hits[0].id for seed in (0, 1)] == [1, 2]


def test_places_and_tracks_at_one_path_are_kept_apart_too(on, home):
    for seed, name in enumerate(["desk", "laptop", "laptop"]):
        with on(name) as db:
            db.places.learn(save(home / "0.jpg", seed), place=name)
            (home / "gt.csv").write_text(f"id,time,x,y\n1,0,0,0\n1,1,5,{seed}\n1,2,9,9\n")
            (recording,) = db.tracks.add(home / "gt.csv")
            assert db.tracks.get(home / "gt.csv").id == recording.id
    with on("desk") as db:
        assert [(place.name, place.pictures) for place in db.places.list()] == [("desk", 1), ("laptop", 1)]
        assert [each.name for each in db.tracks.list()] == ["gt.csv", "gt.csv"]


def test_an_exported_list_is_read_back_on_the_machine_that_added_its_files(on, home, url, cli):
    with on("desk") as db:
        db.add(save(home / "0.jpg", 0), label="Dune")
        assert db.get(1).source == f"desk:{home / '0.jpg'}"
        (home / "list.csv").write_text(cli("list", url, "--csv").out.replace("Dune", "Atlas"))
        assert db.add(home / "list.csv").counts == {"updated": 1}


def test_files_are_followed_to_a_new_machine_when_that_is_asked_for(on, home, url, cli):
    with on("old") as db:
        db.add(save(home / "0.jpg", 0), label="Dune")
    with on("new") as db:
        shutil.copy(save(home / "a.jpg", 0), home / "b.jpg")
        lines = cli("add", url, home, "--moved", "--json", "--jobs", 1).lines
        assert [(line["status"], line["label"]) for line in lines] == [("moved", "Dune"), ("added", None)]


def test_a_name_that_a_program_gave_is_never_looked_for_on_disk(local, home):
    local.put(seenit.records.items.Upload(jpeg(0), str(home / "0.jpg"), uploaded=True))
    save(home / "copy.jpg", 0)
    assert local.add(home, prune=True).counts == {"added": 1}


def test_a_machine_name_that_could_pass_for_a_path_is_refused(on, home):
    with on("c") as db, pytest.raises(InputError, match="SEENIT_MACHINE"):
        db.add(save(home / "0.jpg", 0))
