"""Learning a verdict, on a very small scale."""

import numpy as np
import pytest

from seenit.codes.model import SHIPPED, VERDICT, Model, read_part
from seenit.training import exams, network
from seenit.training.sitting import Sitting
from seenit.training.verdict import verdict_part
from seenit.verify.changes import CLASSES, detect_changes
from seenit.verify.judge import DETECTOR, SCORERS, Judge
from tests.pictures import cover

SHIPPED_PART = read_part(SHIPPED, VERDICT)


@pytest.fixture(scope="module")
def sitting():
    photos = [cover(seed, (320, 240)) for seed in range(exams.FEWEST_PHOTOS)]
    return Sitting(exams.made_up_exam(photos, np.random.default_rng(0)), Model.shipped())


def test_the_shipped_detector_reads_new_lessons_as_they_are_marked(sitting):
    said, marked = [], []
    for cues, classes, _ in sitting.lessons(np.random.default_rng(0)):
        said += detect_changes(cues, SHIPPED_PART[DETECTOR])[0].argmax(0)[cues[0] > 0].tolist()
        marked += classes[cues[0] > 0].tolist()

    assert np.mean(np.equal(said, marked)) > 0.75
    assert {CLASSES.index(name) for name in ("same", "other_print", "apart")} <= set(marked)


def test_fitted_scorers_tell_right_placements_from_wrong_ones(sitting, monkeypatch):
    monkeypatch.setattr(network, "_STEPS", 100)
    sheets = list(sitting.sheets(SHIPPED_PART[DETECTOR], np.random.default_rng(0)))

    judge = Judge(verdict_part(SHIPPED_PART[DETECTOR], sheets, seed=0))

    marked = [
        each for sheet in sheets if sheet.sight == "pixels" for each in sheet.marked if each.right is not None
    ]
    assert np.mean([(judge.odds("pixels", each.match.measures) > 0) == each.right for each in marked]) > 0.8


@pytest.mark.parametrize("name", SCORERS)
def test_a_measure_moves_the_shipped_odds_only_in_its_direction(name):
    judge, rng = Judge(SHIPPED_PART), np.random.default_rng(0)
    scale, mean, deviation = SHIPPED_PART[f"{name}.scaling"]

    for row, direction in enumerate(SCORERS[name].values()):
        measures = (scale * np.sinh(rng.normal(mean, deviation))).astype(np.float32)
        before = judge.odds(name, measures)
        measures[row] += scale[row]
        assert direction * (judge.odds(name, measures) - before) >= -1e-4


def test_the_kernel_runs_what_torch_learned():
    torch = pytest.importorskip("torch")
    from seenit.training.detector import Detector

    detector, cues = Detector(), np.random.default_rng(0).random((32, 9, 13), np.float32)
    cues[0] = 1

    scores, odds = (each.detach()[0] for each in detector(torch.from_numpy(cues)[None]))

    chances, kernel_odds = detect_changes(cues, detector.weights())
    assert np.allclose(chances, scores.softmax(0), atol=1e-5) and kernel_odds == pytest.approx(
        float(odds), abs=1e-5
    )
