from pathlib import Path

import cv2
import numpy as np
import pytest
from skimage import data

from seenit.evaluation.scenes import cluttered_scene
from seenit.evaluation.scores import average_precision, evaluate, judge
from seenit.media.listing import Entry
from seenit.records.results import Hit, Result
from tests.pictures import save


def result(verdict, *labels):
    """Labels in capitals are verified hits."""
    hits = (Hit(number, label.lower(), None, verified=label.isupper()) for number, label in enumerate(labels))
    return Result(verdict, 1.0, tuple(hits))


@pytest.mark.parametrize(
    ("expected", "answer", "grade", "first"),
    [
        ("a", result("match", "A", "b"), "right", True),
        ("a", result("match", "BEHIND", "A"), "right", True),
        ("a", result("likely", "a"), "right", True),
        ("a", result("match", "B", "a"), "wrong", False),
        ("a", result("ambiguous", "B", "A"), "ambiguous", False),
        ("a", result("none", "a"), "missed", True),
        (None, result("none", "a"), "refused", False),
        (None, result("match", "BEHIND", "a"), "refused", False),
        (None, result("match", "BEHIND", "A"), "false_hit", False),
    ],
)
def test_an_answer_is_graded(expected, answer, grade, first):
    judgement = judge(
        Entry(Path("q.jpg"), expected, metadata={"Also": "behind|x"}), answer, int(bool(expected))
    )
    assert (judgement.grade, judgement.first) == (grade, first)


def test_average_precision_counts_what_was_never_found():
    assert average_precision([True, False, True], 2) == pytest.approx((1 + 2 / 3) / 2)
    assert average_precision([False, True], 2) == pytest.approx(1 / 4)
    assert average_precision([], 1) == 0


def test_a_scene_shows_each_picture_inside_its_outline():
    pictures = [data.chelsea(), data.coffee()]
    scene = cluttered_scene(pictures, np.random.default_rng(0), size=(640, 480))
    for picture, outline in zip(pictures, scene.outlines, strict=True):
        square = np.float32([(0, 0), (99, 0), (99, 99), (0, 99)])
        flat = cv2.warpPerspective(
            scene.rgb, cv2.getPerspectiveTransform(np.float32(outline), square), (99, 99)
        )
        assert np.corrcoef(flat.ravel(), cv2.resize(picture, (99, 99)).ravel())[0, 1] > 0.9


def test_a_query_with_a_uid_must_find_that_item(local, tmp_path):
    for seed in range(2):
        local.add(save(tmp_path / f"{seed}.jpg", seed), uid=f"B-{seed}", label="one label")
    (tmp_path / "queries.csv").write_text("file,uid\n0.jpg,B-0\n1.jpg,B-0\n")
    assert [each.grade for each in evaluate(local, tmp_path / "queries.csv").judgements] == ["right", "wrong"]
