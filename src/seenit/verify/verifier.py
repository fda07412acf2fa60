"""The second step of a search: place a view in the query, look closely at each placement, and weigh it."""

from dataclasses import replace

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F32
from seenit.verify.cells import Appearance
from seenit.verify.comparison import PixelComparison, Thumbnails, align, appearance_of, compare
from seenit.verify.judge import KINSHIP, Judge, Setting, judge_of
from seenit.verify.match import Match, Sight
from seenit.verify.placing import Placement, Placer, ViewFeatures
from seenit.verify.probing import probe

_ECHO = 0.35  # of a view's best evidence, below which a patchy placement is another face or a pattern
WORTH_A_LOOK = -2.0  # the kinship below which a closer look hardly ever ends in a match


class Verifier:
    """Checks views against one query. Without `thumbnails`, it has only the views' features to go by.

    A `filmed` query is a frame of a moving camera, and gets the allowances that keyframes do.
    """

    _query: Query
    _vocabulary: Vocabulary
    _thumbnails: Thumbnails | None
    _filmed: bool
    _judge: Judge
    _placer: Placer

    def __init__(
        self, query: Query, model: Model, thumbnails: Thumbnails | None = None, filmed: bool = False
    ) -> None:
        self._query, self._vocabulary = query, model.vocabulary
        self._thumbnails, self._filmed = thumbnails, filmed
        self._judge, self._placer = judge_of(model), Placer(query, model.vocabulary)

    def verify(self, reference: Reference, closely: bool = True) -> list[Match]:
        """Return the placements of a view that may be more than chance. Unless `closely`, go by pairs."""
        view = ViewFeatures.of(reference, self._vocabulary)
        placements = self._placer.place(view)
        most = max((placement.evidence for placement in placements), default=0.0)
        setting: Setting = "in_footage" if self._filmed or reference.view.time_s is not None else "alone"
        matches: list[Match] = []
        item: Appearance | None = None
        for placement in placements:
            if placement.evidence < _ECHO * most and not placement.is_whole:
                continue
            kinship = self._judge.odds(KINSHIP, placement.measures)
            if not closely or self._query.pyramid is None:
                match: Match | None = as_match(placement, "pairs")
            elif kinship <= WORTH_A_LOOK:
                continue
            else:
                if item is None and self._query.photo is not None:
                    item = appearance_of(reference, self._thumbnails)
                match = self._probed(placement, view) if item is None else self._compared(placement, item)
            if match is not None:
                odds = self._judge.odds(match.sight, match.measures, setting)
                if setting == "in_footage" and match.sight == "pairs":
                    odds = min(odds, kinship)  # the allowances for footage must not let chance through
                matches.append(replace(match, kinship=kinship, odds=odds))
        return matches

    def _compared(self, placement: Placement, item: Appearance) -> Match | None:
        query = self._query
        assert query.pyramid is not None and query.photo is not None
        aligned = align(placement, item, Appearance(query.pyramid, query.photo.rgb, query.region))
        if aligned is None:
            return None
        comparison = compare(placement, aligned, self._judge.detector)
        return as_match(placement, "pixels", comparison.measures, comparison)

    def _probed(self, placement: Placement, view: ViewFeatures) -> Match | None:
        assert self._query.pyramid is not None
        probed = probe(placement, view, self._query.pyramid, self._query.region, self._vocabulary)
        return None if probed is None else as_match(placement, "probes", probed)


def as_match(
    placement: Placement, sight: Sight, more: F32 | None = None, comparison: PixelComparison | None = None
) -> Match:
    """Return a placement with `more` measures, not yet weighed."""
    return Match(
        placement.reference,
        placement.query_from_item,
        placement.mirrored,
        placement.negative,
        placement.query_rows,
        placement.item_rows,
        placement.cosines,
        placement.agreement,
        placement.evidence,
        placement.measures if more is None else np.concatenate((placement.measures, more)),
        sight,
        comparison,
    )
