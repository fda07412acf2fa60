"""The step after `find` in a collection that holds videos: one match for each appearance.

A keyframe that matches is grown, through its neighbours in time, into an appearance. The match that stands
for it is its best one, with the times of the whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from seenit.codes.query import Query
from seenit.index.scoring import candidates_for
from seenit.index.shortlist import CandidateView
from seenit.records.options import Filter, SearchOptions
from seenit.records.results import Result
from seenit.search.attempts import Findings, is_promising, turned_like, verify_candidates
from seenit.search.decide import BAR
from seenit.search.engine import conclude
from seenit.search.finding import find
from seenit.store.snapshots import StoredSnapshot
from seenit.verify.match import Match
from seenit.verify.verifier import Verifier
from seenit.video.other_footage import boxed_logo, is_asked_for, shares_only_overlays
from seenit.video.overlays import under
from seenit.video.records import Keyframe
from seenit.video.storage import (
    has_videos,
    is_cut_between,
    keyframes_among,
    keyframes_from,
    read_video_record,
    unfinished_videos,
)

_NEIGHBOUR = -3.0  # the odds that carry an appearance on within a shot, where it is expected
_GAP_S = 1.5  # the longest that a thing may be hidden or blurred within one appearance
_FIRST_PATIENCE, _PATIENCE = 5, 8  # failures in a row; after a find, weak appearances may lie far down
_STANDS_OUT = 2.0  # times the score of chance, which is the last of a full shortlist
_DROWNING = 0.25  # of the query's features: photos that match so many change how all others are ranked


def recognise_stored(
    query: Query, snapshot: StoredSnapshot, options: SearchOptions, wanted: Filter
) -> Result:
    """Search photos and videos. The result is incomplete if a video that passes the filter is unfinished."""
    result = conclude(
        query,
        snapshot,
        options,
        lambda depth: with_appearances(find(query, snapshot, depth), snapshot, depth),
    )
    return replace(result, complete=is_complete(snapshot, wanted))


def is_complete(snapshot: StoredSnapshot, wanted: Filter) -> bool:
    """Say whether every video that passes the filter is indexed to its end."""
    unfinished = unfinished_videos(snapshot.connection)
    if unfinished and wanted and None not in unfinished:
        allowed = (part.postings.view_ids[part.allowed] for part in snapshot.segments)
        return not any(np.isin(np.array(unfinished), ids).any() for ids in allowed)
    return not unfinished


def with_appearances(found: Findings, snapshot: StoredSnapshot, wanted: int) -> Findings:
    """Replace the attempts on keyframes by appearances. Photos hide no video, nor videos a photo."""
    if not (found.candidates and has_videos(snapshot.connection)):
        return found
    stills = [match for match in found.attempts if match.reference.view.time_s is None]
    frames = [match for match in found.plausible if match.reference.view.time_s is not None]
    query = (
        turned_like(max(frames, key=lambda match: match.score), found.query, snapshot)
        if frames
        else found.query
    )
    search = _AppearanceSearch(query, snapshot, wanted)
    candidates = found.candidates if query is found.query else search.shortlist(len(found.candidates))
    matches = [match for match in stills if is_promising(match)]
    n_matched = sum(len(match.query_rows) for match in matches)
    if search.is_full(candidates) and (len(matches) > wanted or n_matched > _DROWNING * len(query.keypoints)):
        candidates = search.past_photos(matches, len(candidates))
    appearances = search.run(candidates)
    if not matches and keyframes_among(snapshot.connection, [found.candidates[0].view_id]):
        stills = verify_candidates(query, snapshot, search.stills, wanted)
    return replace(found, attempts=stills + appearances)


class _AppearanceSearch:
    def __init__(self, query: Query, snapshot: StoredSnapshot, wanted: int) -> None:
        self._query, self._snapshot, self._wanted = query, snapshot, wanted
        self._verifier = Verifier(query, snapshot.model, self._thumbnail)
        self._overlaid: set[int] = set()  # keyframes
        self._record = cache(partial(read_video_record, snapshot.connection))
        self._tried: dict[tuple[int, bool], Match | None] = {}  # by view, and whether closely
        self._taken: set[int] = set()  # the keyframes within appearances
        self._appearances: list[Match] = []
        self._failures: list[Match] = []
        self.stills: list[CandidateView] = []  # the photos that were passed over

    def is_full(self, candidates: Sequence[CandidateView]) -> bool:
        return len(candidates) > self._wanted + _PATIENCE

    def past_photos(self, matches: Sequence[Match], count: int) -> list[CandidateView]:
        """Return the shortlist as it would be without the photos that match, however many they are."""
        self.stills += [CandidateView(match.reference.view.id, 0) for match in matches]
        while candidates := self.shortlist(count):
            keyframes = keyframes_among(self._snapshot.connection, (each.view_id for each in candidates))
            best = candidates[0].view_id
            if (
                best in keyframes
                or (match := self._verify(best, closely=False)) is None
                or not match.is_related
            ):
                break
            self.stills += [each for each in candidates if each.view_id not in keyframes]
            count *= 2
        return candidates

    def run(self, candidates: Sequence[CandidateView]) -> list[Match]:
        """Return a match for each appearance, and the attempts that failed."""
        while self._go_through(candidates):
            # One long appearance can fill a whole shortlist, so ask again without what is known.
            candidates = self.shortlist(2 * len(candidates))
        return self._appearances + self._failures

    def shortlist(self, count: int) -> list[CandidateView]:
        known = [*(view for view, _ in self._tried), *(candidate.view_id for candidate in self.stills)]
        return candidates_for(self._query, self._snapshot, count, without=known)

    def _go_through(self, candidates: Sequence[CandidateView]) -> bool:
        """Verify the keyframes while they are promising. Say whether more may lie beyond the shortlist."""
        keyframes = keyframes_among(self._snapshot.connection, (each.view_id for each in candidates))
        self.stills += [each for each in candidates if each.view_id not in keyframes]
        full = self.is_full(candidates)
        chance, misses, found = candidates[-1].score if full else 0.0, 0, False
        for candidate in candidates:
            if candidate.view_id not in keyframes:  # a photo that may well match is no reason to give up
                misses += candidate.score < _STANDS_OUT * chance
            elif self._appears_in(candidate.view_id):
                misses, found = 0, True
            else:
                misses += 1
            if (
                misses >= (_PATIENCE if self._taken else _FIRST_PATIENCE)
                or len(self._appearances) > self._wanted
            ):
                return False
        return found and full

    def _appears_in(self, view_id: int) -> bool:
        if view_id not in self._taken and (match := self._verify(view_id)):
            if match.odds >= BAR:
                self._appearances.append(self._grown(match))
            else:
                self._failures.append(match)
        return view_id in self._taken

    def _grown(self, seed: Match) -> Match:
        self._taken.add(seed.reference.view.id)
        before, after = (list(self._onwards(seed, later)) for later in (False, True))
        matches = [*reversed(before), seed, *after]
        best = self._verify(max(matches, key=lambda match: match.evidence).reference.view.id)
        best = best if best and best.odds >= BAR else seed
        start_s, end_s = matches[0].reference.view.start_s, matches[-1].reference.view.end_s
        view = replace(best.reference.view, start_s=start_s, end_s=end_s)
        return replace(best, reference=replace(best.reference, view=view))

    def _onwards(self, seed: Match, later: bool) -> Iterator[Match]:
        """Yield the matches that carry an appearance on, in one direction."""
        connection, view = self._snapshot.connection, seed.reference.view
        last = Keyframe(view.id, view.time_s or 0, view.start_s or 0, view.end_s or 0)
        passed: list[int] = []
        is_overlay = view.id in self._overlaid and is_asked_for(seed, self._query)  # which no cut ends
        for keyframe in keyframes_from(connection, view.item_id, last.start_s, later):
            early, late = (last, keyframe) if later else (keyframe, last)
            gap_s = late.start_s - early.end_s
            cut = not is_overlay and is_cut_between(connection, view.item_id, early.start_s, late.start_s)
            if keyframe.view in self._taken or gap_s > (0 if cut else _GAP_S):
                return
            passed.append(keyframe.view)
            match = self._verify(keyframe.view, closely=cut)
            if match and (match.odds >= BAR if cut else match.is_related and match.odds > _NEIGHBOUR):
                self._taken.update(passed)
                last, passed = keyframe, []
                yield match

    def _thumbnail(self, view_id: int) -> bytes | None:
        """A logo or a clock would read as a difference, so such keyframes are judged by their features."""
        return None if view_id in self._overlaid else self._snapshot.thumbnail(view_id)

    def _verify(self, view_id: int, closely: bool = True) -> Match | None:
        if (view_id, closely) not in self._tried:
            (reference,) = self._snapshot.references([view_id])
            codes, record = reference.codes, self._record(reference.view.item_id)
            real = []
            if record and record.overlays:
                self._overlaid.add(view_id)
                overlaid = under(codes.keypoints.xy / codes.size, record.overlays)
                logos = self._verifier.verify(replace(reference, codes=codes[overlaid]), closely)
                real, codes = [match for match in logos if is_asked_for(match, self._query)], codes[~overlaid]
            matches = self._verifier.verify(replace(reference, codes=codes), closely)
            real += [match for match in matches if not shares_only_overlays(match, self._query)]
            for match in [match for match in real if match.is_related and match.odds < BAR][:1]:
                if inner := boxed_logo(match, self._query):
                    again = Verifier(inner[0], self._snapshot.model, self._thumbnail).verify(
                        match.reference, closely
                    )
                    real += [replace(each, query_rows=inner[1][each.query_rows]) for each in again]
            self._tried[view_id, closely] = max(real, key=lambda match: match.odds, default=None)
        return self._tried[view_id, closely]
