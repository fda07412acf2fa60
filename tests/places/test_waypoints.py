"""`route`, `along` and `position`."""

import pytest
from PIL import ExifTags, Image

from seenit.errors import InputError
from seenit.places.records import Example
from tests.pictures import picture
from tests.places.inputs import walk, write_frames


def write_route(folder, positions):
    rows = (f"day/{n:03}.jpg,{positions.get(n, ',')}\n" for n in range(11))
    (folder / "route.csv").write_text("file,lat,lon\n" + "".join(rows))
    return folder / "route.csv"


def test_an_answer_lies_between_frames_and_between_their_positions(db, tmp_path):
    write_frames(tmp_path / "day", walk(11))
    (route,) = db.places.learn(write_route(tmp_path, {2: "10,179.9", 6: "14,-179.7"})).routes
    halfway, follow = walk(11, offset=20), db.places.follow()

    for answer in (db.places.locate(halfway[4]), [follow(frame) for frame in halfway[:5]][-1]):
        assert (answer.route, answer.along) == (route, pytest.approx(0.45, abs=0.03))
        assert answer.position == pytest.approx((8 + 10 * answer.along, answer.along - 180.3))
    first, last, elsewhere = map(db.places.locate, (walk(11)[0], walk(11)[10], picture(70)))
    assert (first.along, last.along, last.position) == (0, 1, None)
    assert (elsewhere.place, elsewhere.route, elsewhere.along, elsewhere.position) == (None,) * 4

    assert db.places.learn(write_route(tmp_path, {10: "1,2"})).unchanged == 11
    assert db.places.locate(walk(11)[10]).position == (1, 2)


def test_a_place_on_no_route_has_the_position_in_its_pictures_exif(db, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (27.0, 30.0, 0.0), 3: "E", 4: (153.0, 0.0, 0.0)}
    Image.fromarray(picture(0)).save(tmp_path / "gate.jpg", exif=exif)
    for _ in range(2):
        db.places.learn(tmp_path / "gate.jpg", place="gate")
        answer = db.places.locate(picture(0))
        assert (answer.place, answer.route, answer.along, answer.position) == (
            "gate",
            None,
            None,
            (-27.5, 153),
        )


def test_an_impossible_position_is_refused():
    with pytest.raises(InputError, match="Latitude"):
        Example(picture(0), "gate", position=(91, 0))
