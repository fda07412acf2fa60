"""How two stored pictures are tied, from their codes and thumbnails. The cheaper tests come first."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from seenit.codes.copies import difference, same_shape
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.features.geometry import area_of, carry_points, corners_of
from seenit.groups.candidates import QUERY_FEATURES
from seenit.groups.marks import marked_shares
from seenit.groups.surrounds import surround_of
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F64, U8
from seenit.media.photos import read_photo
from seenit.media.thumbnails import decode_thumbnail
from seenit.verify.comparison import appearance_of
from seenit.verify.judge import KINSHIP, judge_of
from seenit.verify.match import Match
from seenit.verify.placing import Placement, Placer, ViewFeatures
from seenit.verify.retouching import Superposition, paper_of, superpose
from seenit.verify.verifier import Verifier

_PLACING_FEATURES, _PLACED_FEATURES = 300, 600  # of the first picture and the second
LEAST_EVIDENCE = 5.0
_SAME_LAYOUT_BITS = 10  # in which the fingerprints of a picture and its copy may differ
_LEAST_OVERLAP = 0.25  # of the smaller: two crops that share less are two pictures
_ALL = 0.97
_LEAST_PART = 0.05  # of the larger
_MISFIT = 0.04  # a copy that has not been written on stays under this
_HOPELESS = 0.15  # and one in other hues under this
_SKEW = 0.03  # of the diagonal, by which an edit's outline may miss a parallelogram
_SAME_HUE = 0.93  # cosine between tints
_SPOT = 0.0005, 0.05  # other print in less of a picture is noise, and in more a change of its tones
_PRINT = 0.35  # of it is paper
_WRITTEN = 0.02  # of it, from which a mark counts in full
_GREY = 2.0  # mean spread of a grey picture's channels

# What counts for the better copy, in the natural logarithm of its resolution.
_WHOLE, _MARKED, _FRAMED, _COLOUR = 2.0, 1.0, 0.5, 1.0


@dataclass(frozen=True, eq=False)
class ComparedView:
    """A view, of which each form is made when it is first needed."""

    reference: Reference
    fingerprint: int
    thumbnail: bytes | None
    model: Model

    @property
    def size(self) -> tuple[int, int]:
        return self.reference.codes.size

    @cached_property
    def query(self) -> Query:
        return Query.from_codes(self.reference.codes[:QUERY_FEATURES], self.model.vocabulary)

    @cached_property
    def features(self) -> ViewFeatures:
        best = replace(self.reference, codes=self.reference.codes[:_PLACED_FEATURES])
        return ViewFeatures.of(best, self.model.vocabulary)

    @cached_property
    def rgb(self) -> U8 | None:
        return decode_thumbnail(self.thumbnail)

    @cached_property
    def grey(self) -> U8:
        assert self.rgb is not None
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY), np.uint8)

    @cached_property
    def value(self) -> U8:
        """The brightest channel, which a change of hue leaves alone."""
        assert self.rgb is not None
        return np.maximum.reduce(cv2.split(self.rgb))

    @cached_property
    def is_grey(self) -> bool:
        assert self.rgb is not None
        return bool(np.ptp(self.rgb[::8, ::8], axis=2).mean() < _GREY)

    @cached_property
    def tint(self) -> F64:
        """The mean colour, less its grey."""
        assert self.rgb is not None
        mean = np.array(cv2.mean(self.rgb)[:3])
        return np.asarray(mean - mean.mean())

    def place(self, other: "ComparedView", mirrored: bool) -> Placement | None:
        """Return where the other lies in this one."""
        query = self.query.best(_PLACING_FEATURES)
        placer = Placer(query.in_mirror(self.model) if mirrored else query, self.model.vocabulary)
        return max(placer.place(other.features), key=lambda each: each.evidence, default=None)

    def look_for(self, other: "ComparedView", mirrored: bool = False) -> Match | None:
        """Verify the other as a search would, with this one's thumbnail standing in for its pixels."""
        own = appearance_of(self.reference, lambda _: self.thumbnail)
        if not (own and self.thumbnail and other.thumbnail):
            return None
        query = Query.from_codes(self.reference.codes, self.model.vocabulary)
        query = replace(query, pyramid=own.pyramid, photo=read_photo(self.thumbnail))
        query = query.in_mirror(self.model) if mirrored else query
        matches = Verifier(query, self.model, lambda _: other.thumbnail).verify(other.reference)
        return max(matches, key=lambda match: match.odds, default=None)


@dataclass(frozen=True)
class Tie:
    """`alike` pictures may show one thing, and need a closer look. `siblings` share a template or an edge."""

    kind: Literal["resaved", "edited", "alike", "siblings", "none"]
    advantage: float = 0.0  # by which the first is the better copy
    evidence: float = 0.0
    whole: bool = False  # each shows all of the other, and neither has been written on

    @property
    def is_copy(self) -> bool:
        return self.kind in ("resaved", "edited")


def tie_of(first: ComparedView, second: ComparedView, mirrored: bool) -> Tie:
    """Say whether two pictures are versions of one, if the second is `mirrored` or if it is not."""
    if first.rgb is None or second.rgb is None:
        return Tie("none")
    spot = False
    if not mirrored and _share_frame(first, second):
        found = difference(first.rgb, second.rgb, resized=first.size != second.size)
        if found.is_none:
            return Tie("resaved", math.log(first.size[0] / second.size[0]), whole=True)
        spot = found.faint or _SPOT[0] < found.print < _SPOT[1]
        in_place = np.diag([*np.divide(first.size, second.size), 1])
        if (tie := _copy_tie(first, second, in_place, spot)) and tie.is_copy:
            return tie
    placement = first.place(second, mirrored)
    if placement is None or placement.evidence < LEAST_EVIDENCE:
        return Tie("none")
    if _is_flat(placement.query_from_item, second.size) and (
        tie := _copy_tie(first, second, placement.query_from_item, spot)
    ):
        return tie
    is_kin = not mirrored and judge_of(first.model).odds(KINSHIP, placement.measures) > 0
    return Tie("alike" if is_kin else "none", evidence=placement.evidence)


def odds_of_one_thing(first: ComparedView, second: ComparedView) -> float:
    """Ask whether each shows the other. If both do, go by the surer, since one may be full of clutter.

    Two prints go by the less sure: what tells them apart may be a line, which reads as covered in one.
    """
    odds = []
    for query, item in ((first, second), (second, first)):
        match = query.look_for(item)
        if match is None or match.odds < 0:
            return -math.inf
        odds.append(match.odds)
    return min(odds) if all(paper_of(each.grey)[0] > _PRINT for each in (first, second)) else max(odds)


def _share_frame(first: ComparedView, second: ComparedView) -> bool:
    bits = ((first.fingerprint ^ second.fingerprint) % 2**64).bit_count()
    return bits <= _SAME_LAYOUT_BITS and same_shape(first.size, second.size)


def _is_flat(homography: F64, size: tuple[int, int]) -> bool:
    """An editor turns and stretches a picture, and a camera also gives it perspective."""
    a, b, c, d = carry_points(corners_of((0, 0, *size)), homography)
    return bool(np.hypot(*(a + c - b - d)) < _SKEW * np.hypot(*(a - c)))


def _copy_tie(first: ComparedView, second: ComparedView, first_from_second: F64, spot: bool) -> Tie | None:
    """Return None unless the two have pixels of one origin. `spot` says that a small change has been seen."""
    both = superpose(first.grey, first.size, second.grey, second.size, first_from_second)
    if both is None:
        return None
    if (marked := _marks(both)) is None and both.misfit() < _HOPELESS and _hues_differ(first, second):
        in_value = superpose(first.value, first.size, second.value, second.size, first_from_second)
        if in_value and in_value.is_photographic and (marked := _marks(in_value)) is not None:
            both = in_value
    if not both.is_exact:
        return None
    if marked is None or (spot and not both.is_photographic):
        return Tie("siblings")
    shares, merits = [], []
    for picture, other, homography, written in (
        (first, second, first_from_second, marked[0] - marked[1]),
        (second, first, np.linalg.inv(first_from_second), marked[1] - marked[0]),
    ):
        outline = carry_points(corners_of((0, 0, *other.size)), homography)
        frame = corners_of((0, 0, *picture.size))
        shared = cv2.intersectConvexConvex(outline.astype(np.float32), frame.astype(np.float32))[0]
        shares.append(share := min(max(shared / area_of(frame), 1e-6), 1))
        scale = np.divide(picture.grey.shape[::-1], picture.size)
        surround = surround_of(picture.grey, outline * scale) if share < _ALL else "more"
        if surround == "others":
            return None
        merit = (
            math.log(max(shared, 1)) / 2
            + _COLOUR * (not picture.is_grey)
            - _MARKED * min(max(written / _WRITTEN, 0), 1)
        )
        merits.append(merit + {"more": -_WHOLE * math.log(share), "blank": 0, "frame": -_FRAMED}[surround])
    if max(shares) < _LEAST_OVERLAP:
        return Tie("siblings")
    if min(shares) < _LEAST_PART:
        return None
    return Tie("edited", merits[0] - merits[1], whole=min(shares) > _ALL and not any(marked))


def _hues_differ(first: ComparedView, second: ComparedView) -> bool:
    if first.is_grey or second.is_grey:
        return False
    return bool(
        first.tint @ second.tint < _SAME_HUE * np.linalg.norm(first.tint) * np.linalg.norm(second.tint)
    )


def _marks(both: Superposition) -> tuple[float, float] | None:
    marked = marked_shares(both) if both.is_exact else None
    return None if marked == (0, 0) and both.misfit() > _MISFIT else marked
