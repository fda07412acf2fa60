import pytest

import seenit
from seenit.codes.views import describe
from seenit.media.photos import read_photo
from tests.pictures import cover, sample


def test_a_detailed_photo_takes_under_20_kb_beside_its_thumbnail(tmp_path):
    sizes = []
    with seenit.open(tmp_path / "db") as db:
        for turn in range(2):
            db.add([cover(seed) for seed in range(70 * turn, 70 * turn + 70)], jobs=1)
            db.backup(tmp_path / str(turn))
            stored = sum(path.stat().st_size for path in (tmp_path / str(turn)).rglob("*"))
            sizes.append(stored - sum(len(db.thumbnail(item.id)) for item in db))

    assert (sizes[1] - sizes[0]) / 70 < 20_000


@pytest.mark.parametrize("name", ["astronaut", "coffee", "rocket", "camera"])
def test_keeping_fewer_features_does_not_lower_a_rating(name):
    photo, page = (describe(read_photo(sample(name)), seenit.Model.shipped(), each) for each in (False, True))

    assert photo.rating.score == pytest.approx(page.rating.score, abs=0.05)
