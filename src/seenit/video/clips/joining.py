"""Joining the traces of one window after another into the stretches that a query shares with a video."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from seenit.features.geometry import carry_points, corners_of
from seenit.records.results import Hit, Outline
from seenit.store.snapshots import StoredSnapshot
from seenit.video.clips.reels import Reel, keyframes_between
from seenit.video.clips.registering import shares_from_pixels
from seenit.video.clips.tracing import Trace
from seenit.video.clips.windows import WORSE

_JOINS_S = 0.35  # by which two traces may disagree where they meet
_GAP_S, _BLACK_S = (
    0.6,
    30.0,
)  # of the query, for which a line may be lost: anywhere, and while it shows nothing


@dataclass(frozen=True, eq=False)
class SharedStretch:
    """Traces that continue each other, of which the first and the last give its ends."""

    hit: Hit  # of its best trace
    first: Trace
    last: Trace
    proof: float
    misfit: float

    @classmethod
    def of(cls, trace: Trace, reel: Reel, snapshot: StoredSnapshot) -> "SharedStretch | None":
        middle_s = trace.line.in_video((trace.start_s + trace.end_s) / 2)
        near = keyframes_between(snapshot.connection, trace.item_id, middle_s - 3, middle_s + 3)
        if not near:
            return None
        keyframe = min(near, key=lambda each: max(each.start_s - middle_s, middle_s - each.end_s))
        view = snapshot.references([keyframe.view])[0].view
        query_from_item = (
            np.linalg.inv(reel.shares_from_query) @ trace.line.warp @ shares_from_pixels(view.size)
        )
        hit = view.to_hit(
            verified=True,
            mirrored=bool(np.linalg.det(trace.line.warp) < 0),
            outline=_outline((0, 0, *view.size), query_from_item),
            outline_in_item=_outline(reel.region, np.linalg.inv(query_from_item)),
        )
        return cls(hit, trace, trace, trace.proof, trace.misfit)

    @property
    def span(self) -> tuple[float, float]:
        """In the query."""
        return self.first.start_s, self.last.end_s

    def in_video(self, query_s: float) -> float:
        start_s, end_s = self.span
        nearer = self.first if query_s < min(self.first.end_s, (start_s + end_s) / 2) else self.last
        if nearer.start_s <= query_s or nearer is self.first:
            return nearer.line.in_video(query_s)
        return float(np.interp(query_s, self.span, [self.in_video(start_s), self.in_video(end_s)]))

    def joined(self, other: "SharedStretch", reel: Reel) -> "SharedStretch | None":
        """Return the two as one, if they follow the same line where they meet."""
        start_s, end_s = max(self.span[0], other.span[0]), min(self.span[1], other.span[1])
        if (self.hit.id, self.hit.mirrored) != (other.hit.id, other.hit.mirrored):
            return None
        if start_s > end_s + _GAP_S and not reel.is_plain(end_s + _GAP_S / 2, start_s - _GAP_S / 2):
            return None
        if min(abs(self.in_video(at) - other.in_video(at)) for at in (start_s, end_s)) > _JOINS_S:
            return None
        return SharedStretch(
            max(self, other, key=lambda each: each.proof).hit,
            min(self.first, other.first, key=lambda each: round(each.start_s, 1)),
            max(self.last, other.last, key=lambda each: round(each.end_s, 1)),
            max(self.proof, other.proof),
            min(self.misfit, other.misfit),
        )

    def to_hit(self) -> Hit:
        """Its score is its seconds, less so the worse the pictures fit."""
        query_start_s, query_end_s = self.span
        start_s, end_s = max(self.in_video(query_start_s), 0.0), self.in_video(query_end_s)
        return replace(
            self.hit,
            score=round((query_end_s - query_start_s) / (1 + self.misfit), 2),
            start_s=round(start_s, 3),
            end_s=round(end_s, 3),
            best_s=round(min(max(self.hit.best_s or 0, start_s), end_s), 3),
            query_start_s=round(query_start_s, 3),
            query_end_s=round(query_end_s, 3),
        )


def add_stretch(stretches: list[SharedStretch], new: SharedStretch, reel: Reel) -> None:
    """Append a stretch, in place of those that it joins."""
    for old in [each for each in stretches if each.span[1] > new.span[0] - _BLACK_S]:
        if both := old.joined(new, reel):
            stretches.remove(old)
            new = both
    stretches.append(new)


def standing(stretches: Iterable[SharedStretch]) -> list[Hit]:
    """Return the hits, best first, without those whose part of the query another explains better."""
    kept: list[tuple[Hit, float]] = []
    for hit, misfit in sorted(
        ((each.to_hit(), each.misfit) for each in stretches), key=lambda pair: -pair[0].score
    ):
        if not any(
            _lies_on(hit, other) and (misfit > better + WORSE or _is_same_footage(hit, other))
            for other, better in kept
        ):
            kept.append((hit, misfit))
    return [hit for hit, _ in kept]


def at_most(top: int, hits: Sequence[Hit]) -> tuple[Hit, ...]:
    """Keep the first `top` hits for each part of the query."""
    kept: list[Hit] = []
    for hit in hits:
        if sum(_lies_on(hit, other) for other in kept) < top:
            kept.append(hit)
    return tuple(kept)


def elsewhere(hits: Iterable[Hit], others: Sequence[Hit]) -> list[Hit]:
    """Return the hits whose part of the query none of the `others` explains."""
    return [hit for hit in hits if not any(_lies_on(hit, other, 0.25) for other in others)]


def _lies_on(hit: Hit, other: Hit, share: float = 0.5) -> bool:
    return _overlap((hit.query_start_s, hit.query_end_s), (other.query_start_s, other.query_end_s)) > share


def _is_same_footage(hit: Hit, other: Hit) -> bool:
    return hit.id == other.id and _overlap((hit.start_s, hit.end_s), (other.start_s, other.end_s)) > 0.25


def _overlap(*spans: tuple[float | None, float | None]) -> float:
    """Return the share of the first span that lies in the second."""
    (start_s, end_s), (from_s, to_s) = ((start or 0, end or 0) for start, end in spans)
    return (min(end_s, to_s) - max(start_s, from_s)) / max(end_s - start_s, 1e-3)


def _outline(box: tuple[float, float, float, float], homography: np.ndarray) -> Outline:
    return tuple((x, y) for x, y in carry_points(corners_of(box), homography).round(1).tolist())
