"""The sketches that a device has been sent lately. It asks for a view once it has found its sketch."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.codes.vocabulary import Vocabulary
from seenit.jit.arrays import F32
from seenit.live.resemblance import columns_of, resemblance
from seenit.wire.features import SKETCHED
from seenit.wire.stream import KEPT_SKETCHES, LONGEST_SKETCH, MAX_WANTED, Sketch, Want

_CHANCE = 0.42  # the cosine from which a sketch's feature counts
_WORTH_FETCHING, _PER_FEATURE = 2.7, 0.02  # the support that is needed, and its rise with a sketch's size
_USUAL_ZOOM, _ENLARGED = 0.6, 0.6  # a view is seldom seen larger; the support needed for each doubling


@dataclass(frozen=True, eq=False)
class SketchedView:
    view: int
    vectors: Annotated[F32, 2]
    keypoints: Annotated[F32, 2]


class Suspects:
    """Further sketches of one view add up, and a blurred frame is not the last word on any."""

    views: list[SketchedView]  # the latest last

    def __init__(self) -> None:
        views: list[SketchedView] = []
        self.views = views

    def add(self, sketch: Sketch, vocabulary: Vocabulary) -> None:
        codes = sketch.codes
        vectors, table = (
            vocabulary.reconstruct(codes.words, codes.residuals, SKETCHED[4]),
            codes.keypoints.table,
        )
        for each in self.views:
            if each.view == sketch.view and len(each.vectors) < LONGEST_SKETCH:
                vectors, table = (
                    np.concatenate((vectors, each.vectors)),
                    np.concatenate((table, each.keypoints)),
                )
        self.drop(sketch.view)
        self.views = self.views[1 - KEPT_SKETCHES :]
        self.views.append(SketchedView(sketch.view, vectors, table))

    def drop(self, view: int) -> None:
        self.views = [each for each in self.views if each.view != view]

    def found_among(
        self, vectors: Annotated[F32, 2], keypoints: Annotated[F32, 2], latest: int
    ) -> list[Want]:
        """Return those of the `latest` sketches that these features show, best first, and forget them."""
        columns, tested = columns_of(vectors), self.views[-latest:]
        leads, zooms = np.zeros(len(tested)), np.ones(len(tested))
        for at, each in enumerate(tested):
            support, zooms[at] = resemblance(each.vectors, each.keypoints, columns, keypoints, _CHANCE)
            leads[at] = support - _WORTH_FETCHING - _PER_FEATURE * len(each.vectors)
            leads[at] -= _ENLARGED * max(np.log2(zooms[at] / _USUAL_ZOOM), 0.0)
        wants = [Want(tested[at].view, zooms[at]) for at in np.argsort(-leads)[:MAX_WANTED] if leads[at] > 0]
        for want in wants:
            self.drop(want.view)
        return wants
