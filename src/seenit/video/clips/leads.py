"""The keyframes that frames of the query vote for, and how they lie on the query."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seenit.codes.query import Query
from seenit.index.scoring import candidates_for
from seenit.jit.arrays import F64
from seenit.store.snapshots import StoredSnapshot
from seenit.store.sql import AMONG, as_list
from seenit.verify.verifier import Verifier
from seenit.video.clips.reels import ProbeFrame, Reel
from seenit.video.clips.registering import shares_from_pixels
from seenit.video.records import Keyframe

NEAR_S = 2.0  # keyframes this close to a time stand for it
_LEAST_SUPPORT = 1.2  # where a frame's best keyframe gives 1


@dataclass(frozen=True, eq=False)
class Lead:
    """A keyframe that a frame of the query, or its mirror image, voted for."""

    probe: ProbeFrame
    query: Query
    item_id: int
    keyframe: Keyframe
    score: float

    def placed(self, reel: Reel, snapshot: StoredSnapshot) -> F64 | None:
        """Return the warp that the features give, however little they prove."""
        (reference,) = snapshot.references([self.keyframe.view])
        if not (matches := Verifier(self.query, snapshot.model).verify(reference, closely=False)):
            return None
        query_from_item = max(matches, key=lambda match: match.evidence).query_from_item
        return (
            reel.shares_from_query @ query_from_item @ np.linalg.inv(shares_from_pixels(reference.view.size))
        )

    def as_framed(self, reel: Reel) -> F64:
        """Return the warp of a copy that shows the whole frame, perhaps between black bars."""
        return reel.between_bars @ np.diag([-1.0 if self.query.mirrored else 1.0, 1, 1])


def leads_of(
    probe: ProbeFrame, query: Query, snapshot: StoredSnapshot, count: int, least: float = -np.inf
) -> list[Lead]:
    scores = {
        each.view_id: each.score for each in candidates_for(query, snapshot, count) if each.score > least
    }
    rows = snapshot.connection.execute(
        f"SELECT item, id, time_s, start_s, end_s FROM views WHERE id {AMONG}", [as_list(scores)]
    )
    return [Lead(probe, query, item, Keyframe(*row), scores[row[0]]) for item, *row in rows]


def by_agreement(leads: Sequence[Lead]) -> Iterator[Lead]:
    """Yield the leads near which several frames voted, in step with their own times. Most agreed first."""
    footage = np.array([2 * lead.item_id + lead.query.mirrored for lead in leads])
    offsets = np.array([lead.keyframe.time_s - lead.probe.time_s for lead in leads])
    probes, scores = np.array([lead.probe.number for lead in leads]), np.array([lead.score for lead in leads])
    support = np.zeros(len(leads))
    for number in np.unique(probes):
        own = probes == number
        near = (footage[:, None] == footage[own]) & (np.abs(offsets[:, None] - offsets[own]) < NEAR_S)
        support += (near * scores[own] / (scores[own].max() + 1e-9)).max(1)
    return (leads[at] for at in np.lexsort((-scores, -support.round(1))) if support[at] >= _LEAST_SUPPORT)
