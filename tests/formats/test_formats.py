"""A collection that any version wrote must give the same answers in all later ones, on any CPU."""

import json
import lzma
import re
import tarfile
from pathlib import Path

import pytest
from PIL import Image

import seenit
from tests.formats.questions import QUESTIONS, recorded_answers
from tests.formats.write import NEWEST
from tests.pictures import jpeg, picture

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))
PIXELS, SECONDS, STORED = 4.0, 0.25, 1e-6  # how far a float may be from the recorded one
TOLERANCES = {
    "hits": {"outline": PIXELS, "start_s": SECONDS, "end_s": SECONDS},
    "copied": {"start_s": SECONDS, "end_s": SECONDS},
}

pytestmark = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)


def roughly(recorded, tolerance=STORED, by_field=None):
    """Return what equals `recorded` exactly, but for its floats."""
    if isinstance(recorded, dict):
        return {
            name: roughly(value, (by_field or {}).get(name, STORED), TOLERANCES.get(name))
            for name, value in recorded.items()
        }
    if isinstance(recorded, list):
        return [roughly(value, tolerance, by_field) for value in recorded]
    return pytest.approx(recorded, abs=tolerance) if isinstance(recorded, float) else recorded


@pytest.fixture
def unpacked(archive, tmp_path):
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path, filter="data")
    return tmp_path


def test_it_gives_the_recorded_answers(unpacked, caplog):
    recorded = recorded_answers(unpacked)
    with seenit.open(unpacked / "collection", create=False) as db:
        for name, expected in recorded.items():
            answer = json.loads(json.dumps(QUESTIONS[name](db, unpacked / "queries")))
            assert answer == roughly(expected), name
    assert "damaged" not in caplog.text


def test_it_can_still_be_changed(unpacked):
    queries = unpacked / "queries"
    with seenit.open(unpacked / "collection", create=False) as db:
        last = max(item.id for item in db)
        db.add(queries / "unknown.jpg")
        db.remove("Dune")
        db.edit(2, label="Atlas")
        assert [hit.id for hit in db.search(queries / "unknown.jpg").hits] == [last + 1]
        assert [hit.label for hit in db.search(queries / "two.jpg").hits] == ["Atlas"]
        assert db.check()


def test_it_holds_no_path_of_the_machine_that_wrote_it(archive):
    assert not re.findall(rb"/(?:tmp|home|root|work|Users)", lzma.decompress(archive.read_bytes()))


def test_its_pictures_have_duplicates_and_lookalikes(unpacked):
    with seenit.open(unpacked / "collection", create=False) as db:
        copy, grey = db.add(
            [jpeg(NEWEST, size=(480, 360)), Image.fromarray(picture(NEWEST)).convert("L")]
        ).outcomes
    assert copy.duplicate_name.endswith("newest.jpg")
    assert grey.duplicate_of is None and grey.confusable
