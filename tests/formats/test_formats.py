"""A collection that any version wrote must give the same answers in all later ones, on any CPU."""

import io
import json
import lzma
import re
import tarfile
import time
from pathlib import Path

import pytest
from PIL import Image

import seenit
from seenit.codes.editions import ONCE_SHIPPED
from tests.formats.questions import QUESTIONS, recorded_answers
from tests.formats.write import NEWEST
from tests.pictures import jpeg, picture

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))
PIXELS, SECONDS, STORED = 4.0, 0.25, 1e-6  # how far a float may be from the recorded one
TOLERANCES = {
    "hits": {
        "outline": PIXELS,
        "start_s": SECONDS,
        "end_s": SECONDS,
        "query_start_s": SECONDS,
        "query_end_s": SECONDS,
    },
    "copied": {"start_s": SECONDS, "end_s": SECONDS},
}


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


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def content(request):
    return lzma.decompress(request.param.read_bytes())


@pytest.fixture
def unpacked(content, tmp_path, monkeypatch):
    """The archive's folder, at the time when it was written."""
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        tar.extractall(tmp_path, filter="data")
    now = time.time
    since_s = now() - recorded_answers(tmp_path).get("written", now())
    monkeypatch.setattr(time, "time", lambda: now() - since_s)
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
        # Or `reread` would take its model for a user's own, once a newer one is shipped.
        assert {part: each for part, each in db.model.digests.items() if each not in ONCE_SHIPPED[part]} == {}


def test_it_holds_no_path_of_the_machine_that_wrote_it(content):
    assert not re.findall(rb"/(?:tmp|home|root|work|Users)", content)


def test_its_pictures_have_duplicates_and_lookalikes(unpacked):
    with seenit.open(unpacked / "collection", create=False) as db:
        copy, grey = db.add(
            [jpeg(NEWEST, size=(480, 360)), Image.fromarray(picture(NEWEST)).convert("L")]
        ).outcomes
    assert copy.duplicate_name.endswith("newest.jpg")
    assert grey.duplicate_of is None and grey.confusable
