"""The second step of a search: where a view lies in the query, and how strong the evidence is.

Paired features place the view. If the query has its pixels, the view's features are then *probed*: the query
is described right where each of them should be, which does not depend on the detector finding it again.
"""

from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.query import Query
from seenit.codes.vocabulary import Vocabulary
from seenit.features.geometry import carry_frames, is_plausible, lie_on, scales_of
from seenit.features.patches import describe_patches, frames_of
from seenit.features.pyramid import Pyramid
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F32, F64, I64, U64, Bool
from seenit.media.photos import Box
from seenit.verify.alignment import guided_match, propose
from seenit.verify.evidence import agreement_of, coverage_of, independent_evidence
from seenit.verify.pairs import nearest_pairs
from seenit.verify.strength import strength_with_pixels, strength_without_pixels

_PAIRS = 256  # of the surest, that may propose and support a placement
_LEAST_SUPPORT = 0.7  # for a first placement, and for a further one
_FURTHER_SUPPORT = 1.2
_MAX_FAILURES = 3
_MAX_COPIES = 32
_COPY_COVERAGE = 0.4  # less than this is more likely a repeated pattern than another copy
_CLEAR = 1.4  # a strength that more probes will not overturn
_LEAST_PAIRED = 2.25  # evidence from pairs that makes probing worth its time
_FIRST_PROBES = 192  # these settle nearly every case; the rest are for close calls
_PARALLAX = 0.1  # how far, as a share of the query, depth or a bend may move a feature off the fitted plane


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
class _Compared:
    """A view's N features, and which of them is nearest to each of the query's Q."""

    reference: Reference
    vectors: F32  # (N, 64)
    hashes: U64
    commonness: F32  # (N,)
    frames: F32  # (N, 6) in pixels
    nearest: I64  # (Q,)
    sureness: F32  # (Q,)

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
        self._unit_from_query = flip @ _unit_from(query.region)
        self._query_from_unit = np.linalg.inv(self._unit_from_query)

    def verify(self, reference: Reference) -> list[Match]:
        """Return a match for each copy of the view in the query or, failing that, the best attempt if any."""
        codes, vocabulary = reference.codes, self._vocabulary
        if len(codes) < 3 or len(self._frames) < 3:
            return []
        vectors = vocabulary.reconstruct(codes.words, codes.residuals)
        hashes, commonness = vocabulary.hash(vectors), vocabulary.commonness[codes.words]
        pairs = nearest_pairs(self._hashes, hashes)
        return self._place(
            _Compared(reference, vectors, hashes, commonness, frames_of(codes.keypoints), *pairs)
        )

    def _place(self, view: _Compared) -> list[Match]:
        """Place the view again and again, each time without the pairs that earlier placements used."""
        unit_from_item = _unit_from((0, 0, *view.reference.codes.size))
        frames = carry_frames(view.frames, unit_from_item)
        surest = np.flatnonzero(view.sureness > 0)
        surest = surest[np.argsort(-view.sureness[surest], kind="stable")]
        free = np.ones(len(self._frames), np.bool_)
        copies: list[Match] = []
        failures: list[Match | None] = []
        while len(surest) >= 3 and len(failures) < _MAX_FAILURES and len(copies) < _MAX_COPIES:
            rows = surest[:_PAIRS]
            homography, support = propose(self._frames, frames, view.sureness[rows], rows, view.nearest[rows])
            if support.sum() < (_FURTHER_SUPPORT if copies or failures else _LEAST_SUPPORT):
                break
            pairs = guided_match(homography, self._frames, self._query.vectors, free, frames, view.vectors)
            match = None
            if len(pairs[1]) >= 3 and is_plausible(homography, frames[pairs[1], :2]):
                match = self._weigh(view, self._query_from_unit @ homography @ unit_from_item, *pairs)
            if match and match.strength >= 1 and not _is_echo(match, copies, failures):
                copies.append(match)
                free &= ~self._on_view(match)
            else:
                failures.append(match and replace(match, strength=min(match.strength, 0.99)))
            surest = np.concatenate([rows[support == 0], surest[_PAIRS:]])
            surest = surest[free[surest]]
        return copies or sorted(filter(None, failures), key=lambda match: match.strength)[-1:]

    def _on_view(self, match: Match) -> Bool:
        """Say which of the query's features lie on the placed view."""
        unit_from_item = self._unit_from_query @ match.query_from_item
        return lie_on(self._frames[:, :2], unit_from_item, match.reference.codes.size)

    def _weigh(
        self, view: _Compared, query_from_item: F64, query_rows: I64, item_rows: I64, cosines: F32
    ) -> Match:
        agreement = agreement_of(cosines, view.commonness[item_rows])
        evidence = view.evidence(item_rows, agreement)
        match = Match(view.reference, query_from_item, self._query.mirrored, query_rows, item_rows, evidence)
        if self._query.pyramid is None:
            return self._weigh_pairs(match, agreement)
        return self._weigh_probes(match, view, self._query.pyramid) if evidence >= _LEAST_PAIRED else match

    def _weigh_pairs(self, match: Match, agreement: F32) -> Match:
        """Judge without pixels: by the query's own features that lie on the view, and how many are paired."""
        xy, on_view = self._query.keypoints.xy, self._on_view(match)
        paired = np.zeros(len(xy), np.float32)
        paired[match.query_rows] = agreement
        coverage = coverage_of(paired[on_view], xy[on_view])
        strength = strength_without_pixels(match.evidence, coverage, paired[on_view], xy[on_view])
        return replace(match, coverage=coverage, strength=strength)

    def _weigh_probes(self, match: Match, view: _Compared, pyramid: Pyramid) -> Match:
        frames = carry_frames(view.frames, match.query_from_item)
        visible = _visible(frames, self._query.region, pyramid.zoom)
        if len(visible) < 3:
            return match
        off_plane = self._off_plane(match, view)
        stride = max(1, round(len(visible) / _FIRST_PROBES))
        for rows in (visible[::stride], visible):
            seen = self._vocabulary.project(describe_patches(pyramid, frames[rows]))
            cosines = np.einsum("nd,nd->n", seen, view.vectors[rows])
            agreement = agreement_of(cosines, view.commonness[rows])
            coverage = coverage_of(agreement, view.frames[rows, :2], view.frames[off_plane, :2])
            probed = view.evidence(rows, agreement)
            strength = strength_with_pixels(probed, match.evidence, coverage, cosines, match.mirrored)
            at_best = strength_with_pixels(
                probed * stride**0.8, match.evidence, coverage + 0.1, cosines, False
            )
            if stride == 1 or strength >= _CLEAR or at_best < 1:
                break
        return replace(match, coverage=coverage, strength=strength)

    def _off_plane(self, match: Match, view: _Compared) -> I64:
        """Return the view's features that have a sure pair close to their predicted place, but not at it."""
        sure = view.sureness > 0.15
        sure[match.query_rows] = False
        rows = view.nearest[sure]
        predicted = carry_frames(view.frames[rows], self._unit_from_query @ match.query_from_item)
        squares = (predicted - self._frames[sure]) ** 2
        near = squares[:, 0] + squares[:, 1] < _PARALLAX**2
        return rows[near & (squares[:, 2] + squares[:, 3] < 0.2 * scales_of(predicted) ** 2)]


def _is_echo(match: Match, copies: list[Match], failures: list[Match | None]) -> bool:
    """Say whether a patchy placement is only a repeated pattern of one that was found, or refused, before."""
    outweighed = any(failure and failure.evidence > 1.5 * match.evidence for failure in failures)
    return match.coverage < _COPY_COVERAGE and bool(copies or outweighed)


def _visible(frames: F32, region: Box, pixel: float) -> I64:
    """Return the rows of the frames that lie inside the region, and are not too small for its pixels."""
    scales, (x, y, width, height) = scales_of(frames), region
    across = width / 2 - np.abs(frames[:, 0] - (x + width / 2))
    down = height / 2 - np.abs(frames[:, 1] - (y + height / 2))
    return np.flatnonzero((np.minimum(across, down) > 2 * scales) & (scales > 0.8 * pixel))


def _unit_from(region: Box) -> F64:
    """Return the map that centres a region and makes its longer side 1."""
    x, y, width, height = region
    side = max(width, height)
    return np.array([[1, 0, -x - width / 2], [0, 1, -y - height / 2], [0, 0, side]]) / side
