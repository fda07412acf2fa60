import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from skimage import data

from seenit.cli.app import run
from seenit.draw.canvas import accent
from seenit.evaluation.scenes import cluttered_scene

SCENE = cluttered_scene([data.astronaut()], np.random.default_rng(1), size=(640, 480))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    for name, picture in {
        "astronaut": data.astronaut(),
        "cat": data.chelsea(),
        "coffee": data.coffee(),
    }.items():
        Image.fromarray(picture).save(folder / f"{name}.jpg")
    Image.fromarray(SCENE.rgb).save(folder / "query.jpg")
    Image.fromarray(data.rocket()).save(folder / "unknown.jpg")
    (folder / "list.csv").write_text(
        "file,label,lat,lon,shelf\nastronaut.jpg,=1+1,59.3,18.1,A\ncat.jpg,[red]猫,,,B\ncoffee.jpg,coffee,,,\n",
        encoding="utf-8",
    )
    assert run(["add", str(folder / "db"), str(folder / "list.csv")]) == 0
    return folder


@pytest.fixture(autouse=True)
def shop(template, tmp_path, monkeypatch):
    """Works in a copy of a folder that has a collection of three items, and their photos."""
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "shop"))


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def has_outline(path):
    return (np.asarray(Image.open(path)) == accent(0)).all(axis=2).sum() > 2000


def test_search_prints_a_line_of_json_for_each_query_in_order(cli):
    ran = cli("search", "db", "query.jpg", "missing.jpg", "unknown.jpg", "--json")
    match, error, none = ran.lines
    assert ran.status == 0
    assert {"query", "verdict", "confidence", "complete", "hits", "sent_bytes", "ms"} <= set(match)
    assert (match["query"], match["verdict"]) == ("query.jpg", "match")
    assert [(hit["label"], hit["metadata"]) for hit in match["hits"]] == [("=1+1", {"shelf": "A"})]
    assert error == {"query": "missing.jpg", "error": "missing.jpg does not exist."}
    assert (none["verdict"], none["hits"]) == ("none", [])


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_outline_is_in_the_right_place_for_any_orientation(orientation, cli):
    turn = Image.Transpose
    undo = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE]
    undo += [turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    picture, exif = Image.fromarray(SCENE.rgb).resize((1600, 1200)), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    (picture if orientation == 1 else picture.transpose(undo[orientation - 1])).save("turned.jpg", exif=exif)

    (hit,) = cli("search", "db", "turned.jpg", "--json").lines[0]["hits"]

    assert not hit["mirrored"]
    assert np.abs(hit["outline"] - 2.5 * SCENE.outlines[0]).max() < 6


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("query.jpg", 0),
        ("unknown.jpg", 1),
        ("missing.jpg", 2),
        ("query.jpg --box 0,0,90,90", 1),
        ("query.jpg --box 150,80,340,320", 0),
        ("query.jpg --where shelf=B", 1),
        ("query.jpg --where shelf=B --where shelf=A", 0),
        ("query.jpg --near -59.3,18.1", 1),
        ("query.jpg --near 59.31,18.1 --radius 2000", 0),
    ],
)
def test_the_status_of_a_search_says_whether_it_matched(arguments, status, cli):
    assert cli("search", "db", *arguments.split()).status == status


def test_search_writes_csv_in_which_a_label_stays_text(cli):
    rows = rows_of(cli("search", "db", "query.jpg", "unknown.jpg", "gone.jpg", "--csv").out)
    assert [(row["verdict"], row["label"]) for row in rows] == [("match", "'=1+1"), ("none", ""), ("", "")]
    assert rows[2]["error"] == "gone.jpg does not exist."


def test_search_draws_one_picture_or_a_folder_of_them(cli):
    cli("search", "db", "query.jpg", "--draw", "new/match.png")
    cli("search", "db", "unknown.jpg", "--draw", "none.png", "--unverified")
    cli("search", "db", "query.jpg", "query.jpg", "--draw", "drawn")
    assert has_outline("new/match.png")
    assert not has_outline("none.png")
    assert len(list(Path("drawn").iterdir())) == 2
    assert cli("search", "db", "query.jpg", "--draw", "result.pdf").status == 2


def test_compare_needs_no_collection(cli):
    ran = cli("compare", "astronaut.jpg", "query.jpg", "--draw", "points.png", "--json")
    (hit,) = ran.lines[0]["hits"]
    assert (ran.status, len(hit["points"])) == (0, hit["inliers"])
    assert has_outline("points.png")
    assert cli("compare", "cat.jpg", "query.jpg").status == 1


def test_add_skips_what_it_cannot_read_and_reports_everything(cli):
    Path("in").mkdir()
    shutil.copy("unknown.jpg", "in/rocket.jpg")
    Image.open("coffee.jpg").resize((450, 300)).save("in/again.png")
    Image.new("L", (300, 300), 200).save("in/plain.png")
    Image.new("L", (1, 1)).save("in/dot.png")
    for name, text in {"empty.jpg": "", "notes.doc": "hello", ".DS_Store": "x", "._rocket.jpg": "x"}.items():
        Path("in", name).write_text(text)

    ran = cli("add", "db", "in", "--label-from", "name", "--report", "report.csv")

    report = {
        Path(row["source"]).name: row for row in rows_of(Path("report.csv").read_text(encoding="utf-8"))
    }
    assert ran.status == 0
    assert set(report) == {"again.png", "dot.png", "empty.jpg", "notes.doc", "plain.png", "rocket.jpg"}
    assert (report["rocket.jpg"]["status"], report["again.png"]["duplicate_of"]) == ("added", "3")
    assert all(
        cause in ran.err for cause in ("dot.png is too small", "empty.jpg is empty", "doc is not in a")
    )
    assert "plain.png" in ran.out + ran.err
    assert "in/again.png shows the same as" in ran.out


def test_add_again_skips_what_is_done_and_prunes_what_is_gone(cli):
    Path("in").mkdir()
    for name in ("cat.jpg", "coffee.jpg"):
        shutil.copy(name, "in")
    cli("add", "new", "in")
    Path("in/cat.jpg").unlink()
    assert [line["status"] for line in cli("add", "new", "in", "--prune", "--json").lines] == [
        "unchanged",
        "pruned",
    ]


def test_adding_nothing_is_an_error_that_leaves_no_collection(cli):
    Path("in").mkdir()
    Path("bad.csv").write_text("name\ncat.jpg\n")
    assert [cli("add", "new", path).status for path in ("in", "bad.csv")] == [2, 2]
    assert not Path("new").exists()


def test_add_reads_back_what_list_writes(cli):
    def items(db):
        fields = ("label", "source", "position", "metadata")
        return [[line[field] for field in fields] for line in cli("list", db, "--json").lines]

    Path("saved.csv").write_text(cli("list", "db", "--csv").out, encoding="utf-8")
    cli("add", "copy", "saved.csv")
    assert items("copy") == items("db") != []


def test_a_list_without_labels_is_told_how_to_get_them(cli):
    Path("titles.csv").write_text("Image,Title\ncat.jpg,Chelsea\n")
    assert "head a column `label`" in cli("add", "titles", "titles.csv").err

    Path("titles.csv").write_text("Image,Label\ncat.jpg,Chelsea\n")
    assert not cli("add", "titles", "titles.csv").err
    assert [item["label"] for item in cli("list", "titles", "--json").lines] == ["Chelsea"]


def test_edit_and_remove(cli):
    cli("edit", "db", "1", "--label", "space", "--set", "price=9", "--unset", "shelf", "--position", "")
    (item,) = cli("list", "db", "--where", "label=space", "--json").lines
    assert (item["id"], item["metadata"], item["position"]) == (1, {"price": "9"}, None)

    assert cli("remove", "db", "space", "nothing").status == 2
    assert cli("remove", "db", "space", "3").status == 0
    assert [line["id"] for line in cli("list", "db", "--json").lines] == [2]
    assert cli("search", "db", "query.jpg").status == 1


def test_labels_are_printed_as_text(cli):
    cli("edit", "db", "1", "--label", "a\x1b[2Jb")
    for out in (cli("list", "db").out, cli("search", "db", "query.jpg", "cat.jpg").out):
        assert "[red]猫" in out
        assert r"a\x1b[2Jb" in out


def test_a_backup_is_a_sound_collection(cli):
    assert cli("backup", "db", "copy").status == 0
    assert "3 items checked" in cli("check", "copy").out
    assert cli("info", "copy", "--json").lines[0]["items"] == 3
    assert "On disk" in cli("info", "copy").out


def test_eval_counts_each_kind_of_answer(cli):
    Path("queries.csv").write_text(
        "file,label,also\nquery.jpg,=1+1,\nquery.jpg,coffee,\nunknown.jpg,coffee,\n"
        "unknown.jpg,typo,\ncoffee.jpg,,coffee\ncoffee.jpg,,\ngone.jpg,,\n"
    )
    (scores,) = cli("eval", "db", "queries.csv", "--json").lines
    grades = [each["grade"] for each in scores["judgements"]]
    assert grades == ["right", "wrong", "missed", "refused", "refused", "false_hit", "unreadable"]
    assert (scores["known"], scores["unknown"], scores["absent_labels"]) == (3, 3, ["typo"])
    assert "1 of 3 (33.3%)" in cli("eval", "db", "queries.csv").out


def test_train_says_when_it_has_too_little(cli):
    ran = cli("train", "cat.jpg", "missing.jpg", "-o", "my.model")
    assert (ran.status, Path("my.model").exists()) == (2, False)
    assert "missing.jpg does not exist" in ran.err


def test_the_demo_recognises_its_photos_and_refuses_the_unknown(cli):
    assert cli("demo", "demo", "--no-serve").status == 0
    (scores,) = cli("eval", "demo/collection", "demo/queries.csv", "--json").lines
    assert [each["grade"] for each in scores["judgements"]] == ["right", "right", "right", "refused"]
    assert has_outline("demo/result.png")
    assert Path("demo/scanner/index.html").exists()


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("search db --draw cat.jpg query.jpg", "cat.jpg"),
        ("compare astronaut.jpg query.jpg --draw query.jpg", "query.jpg"),
        ("add db list.csv --report list.csv", "list.csv"),
        ("search db --geojson cat.jpg query.jpg", "cat.jpg"),
        ("train -o cat.jpg coffee.jpg", "cat.jpg"),
        ("demo . --no-serve", "catalogue.csv"),
    ],
)
def test_an_output_never_replaces_the_users_own_file(cli, command, kept):
    shutil.copy("list.csv", "catalogue.csv")
    before = Path(kept).read_bytes()

    ran = cli(*command.split())

    assert (ran.status, kept in ran.err, Path(kept).read_bytes()) == (2, True, before)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp"])
def test_an_output_replaces_an_earlier_one(cli, suffix):
    for _ in range(2):
        assert cli("search", "db", "query.jpg", "--draw", f"found{suffix}").status == 0
        assert cli("add", "db", "list.csv", "--report", "report.csv").status == 0


def test_csv_on_a_terminal_cannot_steer_it(cli, monkeypatch):
    assert cli("edit", "db", 1, "--label", "\x1b[2J\u202ex").status == 0
    assert "\x1b[2J\u202ex" in cli("list", "db", "--csv").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert r"\x1b[2J\u202ex" in cli("list", "db", "--csv").out


def test_a_file_whose_name_is_not_utf8_can_be_named_in_commands(cli):
    name = shutil.copy("unknown.jpg", os.fsdecode(b"caf\xe9.jpg"))
    assert cli("add", "db", name, "--label-from", "name", "--json").status == 0
    assert cli("eval", "db", name, "--label-from", "name", "--json").lines[0]["right"] == 1
    assert cli("remove", "db", name, "--json").status == 0


@pytest.mark.parametrize("form", [[], ["--csv"]])
def test_a_reader_that_leaves_early_is_not_an_error_or_a_miss(form):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-E", "-m", "seenit", "list", "db", *form]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
