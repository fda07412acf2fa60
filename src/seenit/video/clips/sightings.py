"""The photo items that a video query shows, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from seenit.codes.query import Query
from seenit.records.options import SearchOptions
from seenit.records.results import Hit
from seenit.search.attempts import shortlist_for
from seenit.search.engine import recognise
from seenit.store.snapshots import StoredSnapshot
from seenit.video.clips.reels import PROBE_S, ProbeFrame

_EVERY = 2  # of the probes, one in so many is searched
_GAP_S = 2.5  # between two frames that show a thing within one sighting
_STANDS_OUT = 2.0  # times the score of chance, without which a frame is not worth a whole search
_CHANCE = 30  # the place in a shortlist that shows what chance scores
_SURE = 0.95  # the confidence that one frame needs, if no other agrees


@dataclass
class _Sighting:
    best: Hit
    first_s: float
    last_s: float
    confidence: float
    tied: bool  # in every frame, with another label


@dataclass
class Sightings:
    """Each frame is another chance for a look-alike, so one alone must be sure."""

    options: SearchOptions
    _all: list[_Sighting] = field(default_factory=list)
    _latest: dict[int, _Sighting] = field(default_factory=dict)  # by item
    _next: int = 0

    def look(self, probes: Sequence[ProbeFrame], photos: StoredSnapshot) -> None:
        for probe in probes:
            if probe.number < self._next:
                continue
            leads = shortlist_for(probe.query, photos, 1)
            if len(leads) < _CHANCE or leads[0].score > _STANDS_OUT * leads[-1].score:
                result = recognise(Query.in_colour(probe.photo, photos.model), photos, self.options)
                for hit in (hit for hit in result.hits if hit.verified):
                    confidence = result.confidence if hit is result.hits[0] else 0.5
                    self._note(hit, probe.time_s, confidence, result.verdict == "ambiguous")
            self._next = probe.number + _EVERY

    def _note(self, hit: Hit, time_s: float, confidence: float, tied: bool) -> None:
        seen = self._latest.get(hit.id)
        if seen is None or time_s - seen.last_s > _GAP_S:
            seen = self._latest[hit.id] = _Sighting(hit, time_s, time_s, confidence, tied)
            self._all.append(seen)
        seen.best = max(seen.best, hit, key=lambda each: each.score)
        seen.last_s, seen.confidence, seen.tied = time_s, max(seen.confidence, confidence), seen.tied and tied

    def hits(self, end_s: float) -> list[tuple[Hit, float, bool]]:
        """Return each sighting, best first, with its confidence and whether it is ambiguous."""
        reach_s = _EVERY * PROBE_S / 2
        return [
            (
                replace(
                    each.best,
                    query_start_s=round(max(each.first_s - reach_s, 0), 3),
                    query_end_s=round(
                        end_s if end_s - each.last_s < 2 * reach_s else each.last_s + reach_s, 3
                    ),
                ),
                each.confidence,
                each.tied,
            )
            for each in sorted(self._all, key=lambda each: -each.best.score)
            if each.last_s > each.first_s or each.confidence >= _SURE or self._next <= _EVERY
        ]
