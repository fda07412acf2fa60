"""The second step of a search: place a view in the query, look closely at each placement, and weigh it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F32
from seenit.verify.cells import Appearance
from seenit.verify.comparison import PixelComparison, align, appearance_of, compare
from seenit.verify.judge import KINSHIP, judge_of
from seenit.verify.match import Match, Sight
from seenit.verify.placing import Placement, Placer, ViewFeatures
from seenit.verify.probing import probe

Thumbnails = Callable[[int], bytes | None]  # by the id of a view

_ECHO = (
    0.35  # of a view's best evidence, below which a patchy placement is another face or a repeated pattern
)
WORTH_A_LOOK = -2.0  # the kinship below which a closer look hardly ever ends in a match


class Verifier:
    """Checks views against one query. Without `thumbnails`, it has only the views' features to go by.

    A `filmed` query is a frame of a moving camera, and gets the allowances that keyframes do.
    """

    def __init__(
        self, query: Query, model: Model, thumbnails: Thumbnails | None = None, filmed: bool = False
    ) -> None:
        self._filmed = filmed
        self._query, self._vocabulary, self._thumbnails = query, model.vocabulary, thumbnails
        self._appearance: tuple[Reference, Appearance | None] | None = None  # of the view being verified
        self._judge, self._placer = judge_of(model), Placer(query, model.vocabulary)

    def verify(self, reference: Reference, closely: bool = True) -> list[Match]:
        """Return the placements of a view that may be more than chance. Unless `closely`, go by pairs."""
        view, matches = ViewFeatures.of(reference, self._vocabulary), []
        placements = self._placer.place(view)
        most = max((placement.evidence for placement in placements), default=0.0)
        for placement in placements:
            if placement.evidence < _ECHO * most and not placement.is_whole:
                continue
            kinship = self._judge.odds(KINSHIP, placement.measures)
            if not closely or self._query.pyramid is None:
                match: Match | None = as_match(placement, "pairs")
            else:
                match = self._look(placement, view) if kinship > WORTH_A_LOOK else None
            if match:
                in_footage = self._filmed or reference.view.time_s is not None
                scorer = f"{match.sight}_in_footage" if in_footage else match.sight
                matches.append(replace(match, kinship=kinship, odds=self._judge.odds(scorer, match.measures)))
        return matches

    def _appearance_of(self, reference: Reference) -> Appearance | None:
        if self._appearance is None or self._appearance[0] is not reference:
            jpeg = self._thumbnails(reference.view.id) if self._thumbnails else None
            self._appearance = reference, appearance_of(jpeg, reference.codes.size) if jpeg else None
        return self._appearance[1]

    def _look(self, placement: Placement, view: ViewFeatures) -> Match | None:
        query, reference = self._query, placement.reference
        assert query.pyramid is not None
        if query.photo and (item := self._appearance_of(reference)):
            seen = Appearance(query.pyramid, query.photo.rgb, query.region)
            if (aligned := align(placement, item, seen)) is None:
                return None
            comparison = compare(placement, aligned, self._judge.detector)
            return as_match(placement, "pixels", comparison.measures, comparison)
        probed = probe(placement, view, query.pyramid, query.region, self._vocabulary)
        return None if probed is None else as_match(placement, "probes", probed)


def as_match(
    placement: Placement, sight: Sight, more: F32 | None = None, comparison: PixelComparison | None = None
) -> Match:
    """Return a placement with `more` measures, not yet weighed."""
    measures = placement.measures if more is None else np.concatenate([placement.measures, more])
    return Match(**vars(replace(placement, measures=measures)), sight=sight, comparison=comparison)
