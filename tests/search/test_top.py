"""`top` cuts the list of hits, and changes nothing else."""

import numpy as np
import pytest

from tests.pictures import cover, picture
from tests.video.clips import POSTER, pan, times, with_poster, write


def assert_only_cuts(db, query, tops, **options):
    whole = db.search(query, top=500, **options)
    for top in tops:
        result = db.search(query, top=top, **options)
        assert (result.verdict, result.confidence) == (whole.verdict, whole.confidence)
        assert result.hits == whole.hits[:top]
    return whole


def test_a_tie_beside_a_clear_hit(local):
    local.add([cover(0)[margin:] for margin in range(3)], label="clear")
    for label in ("hardback", "paperback"):
        local.add(cover(1), label=label)
    scene = np.full((500, 640, 3), 128, np.uint8)
    scene[:, :360], scene[100:350, 420:600] = cover(0), cover(1)[::2, ::2]

    result = assert_only_cuts(local, scene, (1, 2, 4, 10))

    assert [hit.label for hit in result.hits] == ["clear", "hardback", "paperback", "clear", "clear"]
    assert result.verdict == "ambiguous" and result.confidence <= 0.5


def test_more_copies_than_a_shortlist_holds(local):
    """The exact copy is far ahead of the others, and none of them is a stranger that shows what chance is."""
    local.add([picture(0), *(picture(0)[60 + margin % 8 :, 120 + margin // 8 :] for margin in range(49))])

    result = assert_only_cuts(local, picture(0), (1, 10, 11, 45))

    assert sorted(hit.id for hit in result.hits) == [*range(1, 51)]


@pytest.mark.parametrize("seed", [0, 1000])
def test_unverified_candidates(local, seed):
    local.add([picture(number) for number in range(60)])
    assert len(assert_only_cuts(local, picture(seed), (1, 10, 50), unverified=True).hits) > 50


def test_many_appearances_are_each_listed_once(local, tmp_path):
    frames = [frame for n in range(14) for frame in with_poster(pan(2 * n, 6)) + pan(2 * n + 1, 6)]
    local.add(write(tmp_path / "often.mp4", frames))

    assert times(assert_only_cuts(local, POSTER, (1, 10, 12))) == [(n, n + 0.5) for n in range(14)]
