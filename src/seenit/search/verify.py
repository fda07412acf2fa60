"""The second step of a search: where a view lies in the query, and how strong the evidence is.

Paired features place the view. If the query has its pixels, the view's features are then *probed*: the query
is described right where each of them should be, which does not depend on the detector finding it again.
"""

from dataclasses import dataclass, replace

import numpy as np

from seenit.arrays import F32, F64, I64, U64, Bool
from seenit.codes.vocabulary import Vocabulary
from seenit.features.geometry import carry_frames, is_plausible, scales_of
from seenit.features.patches import describe_patches, frames_of
from seenit.features.pyramid import Pyramid
from seenit.search.alignment import grow, propose
from seenit.search.evidence import agreement_of, coverage_of, independent_evidence
from seenit.search.pairs import nearest_pairs
from seenit.search.query import Query
from seenit.search.shelf import Reference

_PAIRS = 256  # of the surest, that may propose and support a placement
_LEAST_SUPPORT = 0.7  # for a first placement, and for a further one
_FURTHER_SUPPORT = 1.2
_MAX_FAILURES = 3
_MAX_COPIES = 32
_COPY_COVERAGE = 0.4  # less than this is more likely a repeated pattern than another copy
_LEAST_PAIRED = 1.5  # evidence from pairs that makes probing worth its time
_FIRST_PROBES = 192  # these settle nearly every case; the rest are for close calls


@dataclass(frozen=True, eq=False)
class Match:
    """One placement of a view in a query."""

    reference: Reference
    query_from_item: F64  # 3×3, to the query's own pixels even if it was searched in a mirror
    mirrored: bool
    query_rows: I64  # (M,) the paired features
    item_rows: I64  # (M,)
    evidence: float  # from those pairs, in independent features; it ranks matches
    coverage: float = 0.0  # the share of the view's visible, detailed area that agrees
    strength: float = 0.0  # all evidence over what a match needs: 1 or more is a match


@dataclass(frozen=True, eq=False)
class _Unpacked:
    """A view's N features, ready for comparing."""

    reference: Reference
    vectors: F32  # (N, 64)
    hashes: U64
    commonness: F32  # (N,)
    frames: F32  # (N, 6) in pixels

    def evidence(self, rows: I64, agreement: F32) -> float:
        return independent_evidence(agreement, rows, self.reference.codes.keypoints.table, self.hashes)


class Verifier:
    """Checks views against one query."""

    def __init__(self, query: Query, vocabulary: Vocabulary) -> None:
        self._query, self._vocabulary = query, vocabulary
        self._hashes = vocabulary.hash(query.vectors)
        x, y, width, height = query.region
        unit_from_seen = _unit_from((query.size[0] - x - width if query.mirrored else x, y, width, height))
        self._frames = carry_frames(frames_of(query.keypoints), unit_from_seen)
        flip = np.diag([-1.0 if query.mirrored else 1.0, 1, 1])
        self._query_from_unit = np.linalg.inv(_unit_from(query.region)) @ flip

    def verify(self, reference: Reference) -> list[Match]:
        """Return a match for each copy of the view in the query or, failing that, the best attempt, if any."""
        codes = reference.codes
        if len(codes) < 3 or len(self._frames) < 3:
            return []
        vectors = self._vocabulary.reconstruct(codes.words, codes.residuals)
        commonness = self._vocabulary.commonness[codes.words]
        view = _Unpacked(
            reference, vectors, self._vocabulary.hash(vectors), commonness, frames_of(codes.keypoints)
        )
        return self._placements(view)

    def _placements(self, view: _Unpacked) -> list[Match]:
        """Place the view again and again, each time without the features that earlier placements used."""
        nearest, sureness = nearest_pairs(self._hashes, view.hashes)
        unit_from_item = _unit_from((0, 0, *view.reference.codes.size))
        frames = carry_frames(view.frames, unit_from_item)
        surest = np.flatnonzero(sureness > 0)
        surest = surest[np.argsort(-sureness[surest], kind="stable")]
        free = np.ones(len(nearest), np.bool_)
        copies: list[Match] = []
        failures: list[Match | None] = []
        while len(surest) >= 3 and len(failures) < _MAX_FAILURES and len(copies) < _MAX_COPIES:
            rows = surest[:_PAIRS]
            homography, support = propose(self._frames, frames, sureness[rows], rows, nearest[rows])
            if support.sum() < (_FURTHER_SUPPORT if copies or failures else _LEAST_SUPPORT):
                break
            pairs = grow(homography, self._frames, self._query.vectors, free, frames, view.vectors)
            match = None
            if len(pairs[1]) >= 3 and is_plausible(homography, frames[pairs[1], :2]):
                match = self._weigh(view, self._query_from_unit @ homography @ unit_from_item, *pairs)
            if match and match.strength >= 1 and (not copies or match.coverage >= _COPY_COVERAGE):
                copies.append(match)
                free &= ~self._on_view(match)[1]
            else:
                failures.append(match)
            surest = np.concatenate([rows[support == 0], surest[_PAIRS:]])
            surest = surest[free[surest]]
        return copies or sorted(filter(None, failures), key=lambda match: match.strength)[-1:]

    def _on_view(self, match: Match) -> tuple[F32, Bool]:
        """Return the query's (N, 2) features in the placed view's pixels, and which of them lie on it."""
        xy = carry_frames(self._frames, np.linalg.inv(match.query_from_item) @ self._query_from_unit)[:, :2]
        width, height = match.reference.codes.size
        return xy, (xy[:, 0] > 0) & (xy[:, 0] <= width) & (xy[:, 1] > 0) & (xy[:, 1] <= height)

    def _weigh(
        self, view: _Unpacked, query_from_item: F64, query_rows: I64, item_rows: I64, cosines: F32
    ) -> Match:
        agreement = agreement_of(cosines, view.commonness[item_rows])
        evidence = view.evidence(item_rows, agreement)
        match = Match(view.reference, query_from_item, self._query.mirrored, query_rows, item_rows, evidence)
        if self._query.pyramid is None:
            return self._weigh_pairs(match, agreement)
        return self._weigh_probes(match, view, self._query.pyramid) if evidence >= _LEAST_PAIRED else match

    def _weigh_pairs(self, match: Match, agreement: F32) -> Match:
        """Judge without pixels: by the query's own features that lie on the view, and how many are paired."""
        xy, on_view = self._on_view(match)
        paired = np.zeros(len(xy), np.float32)
        paired[match.query_rows] = agreement
        coverage = coverage_of(paired[on_view], xy[on_view])
        by_chance = 2.5 + 0.2 * np.sqrt(np.count_nonzero(on_view))
        return replace(
            match, coverage=coverage, strength=float(min(match.evidence / by_chance, coverage / 0.08))
        )

    def _weigh_probes(self, match: Match, view: _Unpacked, pyramid: Pyramid) -> Match:
        frames = carry_frames(view.frames, match.query_from_item)
        scales, (x, y, width, height) = scales_of(frames), self._query.region
        margins = np.minimum(
            width / 2 - abs(frames[:, 0] - x - width / 2), height / 2 - abs(frames[:, 1] - y - height / 2)
        )
        visible = np.flatnonzero((margins > 2 * scales) & (scales > 0.8 * pyramid.zoom))
        stride = max(1, round(len(visible) / _FIRST_PROBES))
        for rows in (visible[::stride], visible):
            seen = self._vocabulary.project(describe_patches(pyramid, frames[rows]))
            cosines = np.einsum("nd,nd->n", seen, view.vectors[rows])
            agreement = agreement_of(cosines, view.commonness[rows])
            coverage = coverage_of(agreement, view.frames[rows, :2])
            probed = view.evidence(rows, agreement)
            crisp = float(np.sort(cosines)[-max(3, len(rows) // 25) :].mean()) if len(rows) else 0
            strength = _strength_of(probed, match.evidence, coverage, crisp)
            if stride == 1 or not 0.25 < strength < 1.5:
                break
        match = replace(match, coverage=coverage, strength=strength)
        match.__dict__["debug"] = (probed, crisp, len(rows))
        return match


def _strength_of(probed: float, paired: float, coverage: float, crispness: float) -> float:
    return min(probed / 13, paired / 3.5)


def _unit_from(region: tuple[float, float, float, float]) -> F64:
    """Return the map that centres a region and makes its longer side 1."""
    x, y, width, height = region
    side = max(width, height)
    return np.array([[1, 0, -x - width / 2], [0, 1, -y - height / 2], [0, 0, side]]) / side
