"""`seenit places`."""

import cv2
import pytest

from tests.pictures import picture, save, write_video
from tests.places.inputs import walk, write_scenes


def test_learn_locate_evaluate_and_remove(cli, location, rooms, tmp_path):
    asked, stranger = write_scenes(tmp_path / "asked", 2, first=7), save(tmp_path / "else" / "x.jpg", 5)
    assert "Learned 12 pictures of 3 places." in cli("places", "learn", location, rooms).out

    found = cli("places", "locate", location, rooms / "grid" / "0.png", tmp_path / "gone.jpg", "--json")
    assert found.status == 0  # as for `search`: something was found
    assert found.lines[0]["place"] == found.lines[0]["best"] == "grid"
    assert "does not exist" in found.lines[1]["error"]
    refused = cli("places", "locate", location, stranger, "--threshold", 50)
    assert (refused.status, "unknown" in refused.out) == (1, True)
    (group,) = cli("places", "locate", location, asked / "discs", "--group", "--json").lines
    assert group["best"] == "discs"

    table = cli("places", "eval", location, asked, stranger, "--threshold", -9).out
    assert [line.split() for line in table.splitlines()][1] == ["1", "discs", "2", "·", "·", "·"]
    assert "6 of 6" in table
    assert "0 of 1" in table
    (marks,) = cli("places", "eval", location, asked, "--group", 2, "--json").lines
    assert (marks["known"], marks["best"]) == (3, 3)
    assert cli("eval", location, asked, "--json").lines[0]["best"] == 6

    assert cli("places", "remove", location, "grid").status == 0
    assert [line["name"] for line in cli("places", "list", location, "--json").lines] == ["discs", "stripes"]


def test_a_video_is_followed_frame_by_frame(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "walk.mp4", walk(5))
    cli("places", "learn", "db", "walk.mp4")
    lines = cli("places", "locate", "db", "walk.mp4", "--sequence", "--json").lines
    assert [(line["frame"], line["place"]) for line in lines] == [(n, f"walk.mp4@0.{n}0s") for n in range(5)]
    assert "Removed 5 pictures" in cli("places", "remove", "db", "walk.mp4").out


def test_a_camera_is_followed_until_it_stops(cli, local, monkeypatch):
    class Camera:
        def __init__(self, number):
            self.frames = [(False, None), (True, picture(0)[..., ::-1].copy())]

        def isOpened(self):
            return True

        def read(self):
            return self.frames.pop()

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    local.places.learn(picture(0), place="hall")
    ran = cli("places", "locate", local.database.folder, 0, "--sequence", "--json")
    assert [line["place"] for line in ran.lines] == ["hall"]
    assert "Camera 0 has stopped" in ran.err


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--sequence", "--group"], "not both"), ([], "no places yet")]
)
def test_mistakes_get_a_sentence(cli, local, arguments, cause):
    ran = cli("places", "locate", local.database.folder, "photo.jpg", *arguments)
    assert (ran.status, cause in ran.err) == (2, True)
