"""Where a view lies in a query: pair their features, propose a homography, and grow it by guided matching."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.features.geometry import carry_frames, carry_points, corners_of, is_plausible, scaling
from seenit.features.patches import frames_of
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F32, F64, I64, U64
from seenit.media.photos import Box
from seenit.verify.alignment import guided_match, propose
from seenit.verify.evidence import PAIRS, agreement_of, independent_evidence, measure_pairs, within
from seenit.verify.pairs import nearest_pairs

_PAIRS = 256  # of the surest, that may propose and support a placement
_LEAST_SUPPORT, _FURTHER_SUPPORT = 0.5, 1.2  # for a first placement, and for a further one
_LEAST_EVIDENCE = 2.0  # chance gives less
_WHOLE_EVIDENCE, _WHOLE_COVERAGE = 8.0, 0.5
_MAX_PARTIAL, _MAX_WHOLE = 3, 32
_COVERAGE = list(PAIRS).index("query_coverage")


@dataclass(frozen=True, eq=False)
class ViewFeatures:
    """A view's N features, decoded."""

    reference: Reference
    vectors: Annotated[F32, 2]  # (N, 64)
    hashes: Annotated[U64, 2]
    commonness: F32  # (N,)
    frames: Annotated[F32, 2]  # (N, 6) in pixels

    @classmethod
    def of(cls, reference: Reference, vocabulary: Vocabulary) -> "ViewFeatures":
        codes = reference.codes
        vectors = vocabulary.reconstruct(codes.words, codes.residuals)
        commonness = vocabulary.commonness[codes.words]
        return cls(reference, vectors, vocabulary.hash(vectors), commonness, frames_of(codes.keypoints))

    def evidence(self, rows: I64, agreement: F32) -> float:
        return independent_evidence(agreement, rows, self.reference.codes.keypoints.table, self.hashes)


@dataclass(frozen=True, eq=False)
class Placement:
    """One way to lay a view on a query, and the M pairs of features that support it."""

    reference: Reference
    query_from_item: Annotated[F64, 2]  # 3×3, to the query's own pixels even if it was searched in a mirror
    mirrored: bool
    negative: bool
    query_rows: I64  # (M,) ascending
    item_rows: I64  # (M,)
    cosines: F32  # (M,)
    agreement: F32  # (M,) from 0 to 1
    evidence: float  # from those pairs, in independent features
    measures: F32  # `PAIRS`

    @property
    def query_from_picture(self) -> F64:
        """`query_from_item` for the whole picture or page, of which the view may show a part."""
        region = self.reference.view.region
        if region is None:
            return self.query_from_item
        return self.query_from_item @ scaling(1, 1, -region[0], -region[1])

    @property
    def corners(self) -> F64:
        """The (4, 2) corners of the view, in the query."""
        return carry_points(corners_of(self.reference.codes.region), self.query_from_item)

    @property
    def coverage(self) -> float:
        """The share of the query's features on the view, by area, that agree with it."""
        return float(self.measures[_COVERAGE])

    @property
    def is_whole(self) -> bool:
        """Whether it accounts for all that lies on it."""
        return self.evidence >= _WHOLE_EVIDENCE and self.coverage >= _WHOLE_COVERAGE


class Placer:
    """Places views in one query."""

    _query: Query
    _hashes: Annotated[U64, 2]
    _frames: Annotated[F32, 2]  # about the centre of its region, whose longer side is 1
    _query_from_unit: Annotated[F64, 2]
    _halves: F64

    def __init__(self, query: Query, vocabulary: Vocabulary) -> None:
        self._query, self._hashes = query, vocabulary.hash(query.vectors)
        x, y, width, height = query.region
        seen_region = (query.size[0] - x - width if query.mirrored else x, y, width, height)
        self._frames = carry_frames(frames_of(query.keypoints), unit_from(seen_region))
        flip = np.diag(np.array([-1.0 if query.mirrored else 1.0, 1.0, 1.0]))
        self._query_from_unit = np.linalg.inv(flip @ unit_from(query.region))
        self._halves = halves_of(query.region[2:])

    def place(self, view: ViewFeatures) -> list[Placement]:
        """Place the view again and again, each time without the features that earlier placements used."""
        if len(view.frames) < 3 or len(self._frames) < 3:
            return []
        query, size = self._query, view.reference.codes.size
        unit_from_item, halves = unit_from(view.reference.codes.region), halves_of(size)
        frames = carry_frames(view.frames, unit_from_item)
        nearest, sureness = nearest_pairs(self._hashes, view.hashes)
        surest = np.flatnonzero(sureness > 0)
        surest = surest[np.argsort(-sureness[surest], kind="stable")]
        free = np.ones(len(self._frames), np.bool_)
        placements: list[Placement] = []
        n_tries = n_whole = 0
        while len(surest) >= 3 and n_tries - n_whole < _MAX_PARTIAL and n_whole < _MAX_WHOLE:
            rows = surest[:_PAIRS]
            homography, support = propose(self._frames, frames, sureness[rows], rows, nearest[rows])
            if support.sum() < (_FURTHER_SUPPORT if n_tries else _LEAST_SUPPORT):
                break
            n_tries += 1
            query_rows, item_rows, cosines = guided_match(
                homography, self._frames, query.vectors, free, frames, view.vectors
            )
            agreement = agreement_of(cosines, view.commonness[item_rows])
            plausible = len(item_rows) >= 3 and is_plausible(homography, frames[item_rows, :2])
            evidence = view.evidence(item_rows, agreement) if plausible else 0.0
            if evidence >= _LEAST_EVIDENCE:
                sides = (self._frames, query_rows, self._halves), (frames, item_rows, halves)
                measures = measure_pairs(*sides, homography, cosines, agreement, nearest, sureness)
                measures[0], measures[2] = evidence, evidence / measures[1]
                query_from_item = self._query_from_unit @ homography @ unit_from_item
                pairs = query_rows, item_rows, cosines, agreement
                placements.append(
                    Placement(
                        view.reference,
                        query_from_item,
                        query.mirrored,
                        query.negative,
                        *pairs,
                        evidence,
                        measures,
                    )
                )
                if placements[-1].is_whole:
                    free &= ~within(self._frames, np.linalg.inv(homography), halves)  # type: ignore[arg-type]
                    n_whole += 1
            free[query_rows[agreement > 0.5]] = False
            surest = np.concatenate((rows[support == 0], surest[_PAIRS:]))
            surest = surest[free[surest]]
        return placements

    def refitted(self, placement: Placement, view: ViewFeatures) -> F64:
        """Return `query_from_item` of a placement among coarser features, fitted to those of this query."""
        unit_from_item = unit_from(view.reference.codes.region)
        homography = (
            np.linalg.inv(self._query_from_unit) @ placement.query_from_item @ np.linalg.inv(unit_from_item)
        )
        homography /= homography[2, 2]
        frames, free = carry_frames(view.frames, unit_from_item), np.ones(len(self._frames), np.bool_)
        _, rows, _ = guided_match(homography, self._frames, self._query.vectors, free, frames, view.vectors)
        if len(rows) < len(placement.item_rows):
            return placement.query_from_item
        return self._query_from_unit @ homography @ unit_from_item


def unit_from(region: Box) -> F64:
    """Return the map that centres a region and makes its longer side 1."""
    x, y, width, height = region
    side = max(width, height)
    return np.array([[1.0, 0.0, -x - width / 2], [0.0, 1.0, -y - height / 2], [0.0, 0.0, side]]) / side


def halves_of(size: tuple[float, float]) -> F64:
    """Return half of a picture's width and height after `unit_from`."""
    return np.array(size) / (2 * max(size))
