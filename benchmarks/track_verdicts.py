"""How truthful the verdict of a search by motion is, and the fitting of its settings."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.common import print_table
from benchmarks.track_motions import ERROR, FALSE, GROUP, TRUE, WRONG_GROUP, made_up_scene, motions
from benchmarks.track_queries import SAME_PEOPLE, pieces
from seenit import Selection, TrackQuery
from seenit.tracks.local import Tracks
from seenit.tracks.records import TrackOptions, TrackResult
from seenit.tracks.search import evidence_of, rank
from seenit.tracks.verdict import MotionEvidence, MotionJudge

SETS = {
    "wildtrack": ["wildtrack.csv"],
    "vehicles": ["vehicles.csv"],
    "caviar": [f"caviar/{name}.xml" for name in ("fomdgt3", "cols1gt", "fols1gt")],
    "mot": ["mot/gt.txt"],
    "made-up square": ["square"],
    "made-up yard": ["yard"],
    "made-up roads": ["roads"],
}
ANOTHER, ANNOTATED = "Another vehicle's route", "Annotated again"
HAPPENED = [*TRUE, GROUP, ANNOTATED]
INVENTED = [*FALSE, WRONG_GROUP]
INVENTED_WEIGHT = 3  # a wrong match is worse than a missed one
# The errors made here grow with the scene alone, so a fit of `scene_power` would only learn that.
FITTED = [name for name in MotionJudge._fields if name != "scene_power"]
FITTING_SEED, MEASURING_SEED = 1, 2


class Trial(NamedTuple):
    set: str
    kind: str
    result: TrackResult
    seen: MotionEvidence | None  # None if nothing could be compared
    coincides: bool  # it is invented, yet a stored track is as near as a stroke is to its own

    @property
    def happened(self) -> bool:
        return self.kind not in INVENTED


def trials(data: Path, new_tracks: Callable[[], Tracks], count: int, seed: int) -> Iterator[Trial]:
    rng = np.random.default_rng(seed)
    for name, files in SETS.items():
        for file in files:
            store = new_tracks()
            if name.startswith("made-up"):
                store.add_arrays(file, made_up_scene(file, rng))
            else:
                store.add(data / file, independent=name == "vehicles")
            tracks = store.read(Selection(1))
            asked = [
                (kind, query, 2.5 * math.sqrt(2) * ERROR * scene.diagonal)
                for kind, scene, query in motions(tracks, count // len(files), name != "vehicles", rng)
            ]
            if name == "vehicles":
                chosen = (tracks[number].object for number in rng.choice(len(tracks), count))
                asked += [(ANOTHER, store.queries(Selection(1, [each]))[0], 0) for each in chosen]
            if "fomdgt3" in file:
                again = pieces(store.queries(data / "caviar/fomdgt1.xml")[0].tracks, least_px=20)
                asked += [(ANNOTATED, TrackQuery([each]), 0) for each in again if each.object in SAME_PEOPLE]
            for kind, query, stroke_error in asked:
                parts, options = store.indexer.parts(), TrackOptions()
                ranking = rank(parts, query, options)
                seen = evidence_of(parts, query, options, ranking) if len(ranking.parts) else None
                coincides = kind in INVENTED and seen is not None and seen.distance <= stroke_error
                yield Trial(name, kind, store.search(query), seen, coincides)


def fit(given: Sequence[Trial]) -> MotionJudge:
    """Maximise the likelihood. All sets weigh the same."""
    used = [trial for trial in given if trial.seen and not trial.coincides]
    groups = [f"{trial.set} {trial.happened}" for trial in used]
    _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    signs = np.array([1 if trial.happened else -1 for trial in used])
    seen = MotionEvidence(*map(np.array, zip(*(trial.seen for trial in used), strict=True)))
    weights = np.where(signs > 0, 1, INVENTED_WEIGHT) / sizes[places]

    def judge_of(logs: np.ndarray) -> MotionJudge:
        return MotionJudge(**dict(zip(FITTED, np.exp(logs).tolist(), strict=True)))

    def loss(logs: np.ndarray) -> float:
        judge = judge_of(logs)
        log_odds = judge.steepness * np.log(judge.tolerance(seen) / (seen.distance + 1e-9))
        return np.average(np.logaddexp(0, -signs * log_odds), weights=weights)

    return judge_of(minimize(loss, np.log([getattr(MotionJudge(), name) for name in FITTED])).x)


def verdicts(data: Path, new_tracks: Callable[[], Tracks], quick: bool, refit: bool) -> None:
    count = 45 if quick else 150
    measured = list(trials(data, new_tracks, count, MEASURING_SEED))

    def row(title: str, kinds: Sequence[str], matched: Sequence[bool], every: bool = True) -> list[str]:
        right = {name: [] for name in SETS}
        for trial, answer in zip(measured, matched, strict=True):
            if trial.kind in kinds and (every or not trial.coincides):
                right[trial.set].append(answer == trial.happened)
        return [title, *(f"{100 * np.mean(each):.1f}" if each else "" for each in right.values())]

    matched = [bool(trial.result) for trial in measured]
    rows = [row("**True, and `match`**", HAPPENED, matched)]
    rows += [row(kind, [kind], matched) for kind in HAPPENED]
    rows += [row("**Invented, and `none`**", INVENTED, matched)]
    rows += [row(kind, [kind], matched) for kind in INVENTED]
    rows += [row("**The same, without coincidences**", INVENTED, matched, every=False)]
    rows += [row(f"{ANOTHER}, and `match`", [ANOTHER], matched)]
    if refit:
        fitting = list(trials(data, new_tracks, count, FITTING_SEED))
        print(fit(fitting), "\n")
        judges = {name: fit([trial for trial in fitting if trial.set != name]) for name in SETS}
        matched = [bool(t.seen) and t.seen.distance <= judges[t.set].tolerance(t.seen) for t in measured]
        rows += [row("True, with the set left out of the fit", HAPPENED, matched)]
        rows += [row("Invented, with the set left out of the fit", INVENTED, matched)]
    print_table(["Per cent", *SETS], rows)

    rows = []
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 0.99), (0.99, 1)):
        within = [trial for trial in measured if low <= trial.result.confidence < high]
        clear = [trial for trial in within if not trial.coincides]
        shares = (f"{np.mean([trial.happened for trial in each]):.1%}" for each in (within, clear))
        rows.append((f"{low} to {high}", f"{len(within):,}", *shares))
    print_table(["Confidence", "Queries", "True", "True, without coincidences"], rows)
