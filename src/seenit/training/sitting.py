"""Sitting an exam: every placement that a search could come upon, with the truth about it."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import View, describe
from seenit.features.geometry import carry_points, lie_on
from seenit.index.snapshot import MemorySnapshot
from seenit.jit.arrays import F32, U8
from seenit.media.photos import read_photo
from seenit.search.finer import FAINT, finer_query
from seenit.training.exams import Exam, ExamItem, Question
from seenit.verify.cells import FLOW_X, FLOW_Y, Appearance
from seenit.verify.changes import CLASSES
from seenit.verify.comparison import Aligned, align, appearance_of, compare
from seenit.verify.match import Match, Sight
from seenit.verify.placing import Placement, Placer, ViewFeatures
from seenit.verify.probing import probe
from seenit.verify.verifier import as_match
from seenit.wire.queries import decode_query, encode_query

_DEPTH, _NEGATIVE_DEPTH = 10, 2  # candidates that are placed
_BUDGETS = (256, 512, 512, 1024, 2048, 4096, 0)  # bytes of a packet; 0 is all of a stored view's features
_DEVICE_FEATURES = 350  # of a view, that a live device is sent
_LIKE_CHANCE, _BEYOND_CHANCE = 4.0, 7.0  # evidence
_PAIR_SLIP, _CELL_SLIP = 25, 14  # pixels of a design, within which two points are the same place


@dataclass(frozen=True, eq=False)
class Marked:
    match: Match
    label: str | None
    right: bool | None  # None if it is neither
    akin: bool | None  # whether the pictures truly share this part, if that is known


@dataclass(frozen=True, eq=False)
class Sheet:
    """One question, as seen with one sight."""

    kind: str
    group: str  # questions of one group stay together in cross-validation
    answers: frozenset[str]
    sight: Sight
    marked: list[Marked]
    is_finer: bool = False  # it is the second pass, which only a search for photos makes


def _is_like_page(entry: ExamItem) -> bool:
    """Pages, keyframes and the photos of older collections have more features, so some entries do too."""
    return zlib.crc32(str(entry.label).encode()) % 3 == 0


class Sitting:
    def __init__(self, exam: Exam, model: Model, strangers: Sequence[View] = ()) -> None:
        self._exam, self._model = exam, model
        views = [
            *(describe(read_photo(each.photo), model, _is_like_page(each)) for each in exam.entries),
            *strangers,
        ]
        self._snapshot = MemorySnapshot(
            model, views, labels=[entry.label for entry in exam.entries] + [None] * len(strangers)
        )

    def lessons(self, rng: Generator) -> Iterator[tuple[F32, U8, bool | None]]:
        """Yield what the detector learns from: cues, each cell's class, and whether it is one thing."""
        for question in self._exam.questions:
            query = Query.in_colour(read_photo(question.photo), self._model)
            for placement, _ in self._placements(query, question, depth=6):
                right, akin = self._truth(placement, query, question)
                if (akin or rng.random() < 0.3) and (aligned := self._aligned(placement, query)):
                    yield aligned.cues, self._classes(placement, aligned, question), right

    def sheets(self, detector: F32, rng: Generator) -> Iterator[Sheet]:
        for number, question in enumerate(self._exam.questions):
            full = Query.in_colour(read_photo(question.photo), self._model)
            group = question.family or question.label or str(number)
            queries: list[tuple[Sight, Query]] = [
                ("pixels", full),
                ("probes", replace(full, descriptors=None)),  # a device does not try the negative
                ("pairs", self._sent(full, rng)),
            ]
            for sight, query in queries:
                most = _DEVICE_FEATURES if sight == "probes" and rng.random() < 0.6 else None
                marked = [
                    Marked(match, match.reference.view.label, *self._truth(match, query, question))
                    for placement, view in self._placements(query, question, _DEPTH, most)
                    if (match := self._measured(placement, view, query, sight, detector))
                ]
                is_finer = sight == "pixels" and query is not full
                yield Sheet(self._exam.kind, group, question.answers, sight, marked, is_finer)
                if query is full and 0 < max((each.match.evidence for each in marked), default=0) < FAINT:
                    assert full.photo is not None
                    queries.append(
                        ("pixels", replace(finer_query(full.photo, self._model), descriptors=None))
                    )

    def _sent(self, query: Query, rng: Generator) -> Query:
        model = self._model
        if budget := int(rng.choice(_BUDGETS)):
            return decode_query(encode_query(query, model, budget), model)
        codes = LocalCodes.of(query.size, query.keypoints, query.vectors, model.vocabulary)
        return Query.from_codes(codes, model.vocabulary)

    def _placements(
        self, query: Query, question: Question, depth: int, most: int | None = None
    ) -> Iterator[tuple[Placement, ViewFeatures]]:
        """Made-up catalogues are small, so beyond the second candidate only relatives are worth placing."""
        best_score = 0.0
        for variant, count in ((query, depth), (query.in_negative(self._model), _NEGATIVE_DEPTH)):
            if variant is None:
                return
            placer = Placer(variant, self._model.vocabulary)
            candidates = [
                each for each in self._snapshot.shortlist(variant, count) if each.score > best_score / 2
            ]
            best_score = candidates[0].score if candidates else 0.0
            for rank, reference in enumerate(
                self._snapshot.references([each.view_id for each in candidates])
            ):
                if rank < 2 or question.family == self._entry(reference.view.item_id).family:
                    view = ViewFeatures.of(
                        replace(reference, codes=reference.codes[:most]), self._model.vocabulary
                    )
                    yield from ((placement, view) for placement in placer.place(view))

    def _entry(self, number: int) -> ExamItem:
        return self._exam.entries[number] if number < len(self._exam.entries) else ExamItem(b"", None)

    def _aligned(self, placement: Placement, query: Query) -> Aligned | None:
        item = appearance_of(placement.reference, self._snapshot.thumbnail)
        assert item and query.pyramid and query.photo
        seen = Appearance(query.pyramid, query.photo.rgb, query.region)
        return align(placement, item, seen)

    def _measured(
        self, placement: Placement, view: ViewFeatures, query: Query, sight: Sight, detector: F32
    ) -> Match | None:
        if sight == "pixels":
            if (aligned := self._aligned(placement, query)) is None:
                return None
            comparison = compare(placement, aligned, detector)
            return as_match(placement, sight, comparison.measures, comparison)
        if query.pyramid is None:
            return as_match(placement, sight)
        probed = probe(placement, view, query.pyramid, query.region, self._model.vocabulary)
        return None if probed is None else as_match(placement, sight, probed)

    def _truth(
        self, placement: Placement, query: Query, question: Question
    ) -> tuple[bool | None, bool | None]:
        entry, codes = self._entry(placement.reference.view.item_id), placement.reference.codes
        named = entry.label in question.answers
        if entry.taken is None or question.taken is None:
            # A photo's label speaks for its middle. Other things of the same catalogue may lie beside that.
            central = lie_on(np.divide([query.size], 2), placement.query_from_item, codes.size)[0]
            beside = not central and placement.evidence > _BEYOND_CHANCE
            known = named or entry.label is None or not (beside or entry.label in question.doubtful)
            if named and placement.evidence < _LIKE_CHANCE:  # the right label may have been placed by luck
                return None, None
            return named if known else None, True if named else False if entry.label is None else None
        stored = entry.taken.places_at(codes.keypoints.xy[placement.item_rows])
        slips = np.linalg.norm(
            stored - question.taken.places_at(query.keypoints.xy[placement.query_rows]), axis=1
        )
        weights = placement.agreement / placement.agreement.sum()
        true = entry.family == question.family and weights[slips < _PAIR_SLIP].sum() >= 0.25
        known = entry.label not in question.doubtful and (true or not named)
        # Off the designs, two pictures may well share a backdrop.
        return named if known else None, True if true else False if weights[
            np.isfinite(slips)
        ].sum() > 0.5 else None

    def _classes(self, placement: Placement, aligned: Aligned, question: Question) -> U8:
        entry, grid = self._entry(placement.reference.view.item_id), aligned.grid
        classes = np.full(grid.shape, CLASSES.index("apart"), np.uint8)
        if entry.family != question.family or not (entry.taken and entry.label and question.taken):
            return classes
        within_cell = (np.indices((4, 4)).reshape(2, -1).T[:, None, None] + 0.5) / 4
        points = np.moveaxis(np.indices(grid.shape)[::-1], 0, -1) + within_cell  # (16, rows, columns, 2)
        moved = points + np.moveaxis(aligned.cells[[FLOW_X, FLOW_Y]], 0, -1)
        stored = entry.taken.places_at(carry_points(points.reshape(-1, 2), grid.item_from_grid))
        seen = question.taken.places_at(
            carry_points(moved.reshape(-1, 2), placement.query_from_item @ grid.item_from_grid)
        )
        slips, (x, y) = np.linalg.norm(stored - seen, axis=1), np.nan_to_num(stored).astype(np.intp).T
        on_both, differs = np.isfinite(slips), question.differences[entry.label][y, x]
        in_place, shown, changed = (
            each.reshape(-1, *grid.shape).mean(0) for each in (slips < _CELL_SLIP, on_both, on_both & differs)
        )
        classes[in_place > 0.6] = CLASSES.index("same")
        classes[(changed > 0.1) & (shown > 0.6)] = CLASSES.index(
            "other_colour" if question.recoloured else "other_print"
        )
        return classes
