"""Searching one window of the query: which guesses are tried, in which order, and when to give up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from seenit.jit.arrays import F64
from seenit.store.snapshots import StoredSnapshot
from seenit.video.clips.leads import NEAR_S, Lead, by_agreement, leads_of
from seenit.video.clips.reels import ProbeFrame, Reel, ScaledReel, Strip
from seenit.video.clips.scanning import scan
from seenit.video.clips.steadying import steadied
from seenit.video.clips.timing import FASTEST, WALK_S, Line, fit_line, walk
from seenit.video.clips.tracing import Trace, trace
from seenit.video.filmstrips import FilmstripChunk, read_filmstrip
from seenit.video.records import Keyframe

WORSE = 0.15  # the misfit by which another copy of the same footage may differ
_MOST_SCANNED_S = 6 * 3600.0  # of fixed cameras, for one window
_SHORTLIST, _WHOLE_SCENE = 30, 4000  # keyframes
_RIVAL = 0.5  # of the best keyframe's score, from which another is worth a try
_SAME_SCENE = 0.15  # and from which it is worth a scan
_PATIENCE = 2  # leads of one frame that come to nothing
_MOST_FAILURES, _MOST_SCANS = 8, 6  # lines that prove nothing in one window, and scans
_APART_S, _EXPLAINED_S = 1.2, 1.8  # between the first frames that are asked, and between explained ones
_NEARLY = 0.95  # the similarity of a trace that proves nothing, but may only lie a little wrong
_SHAKY = 0.25  # pixels of a filmstrip


class WindowSearch:
    """`snapshot` holds only keyframes. Up to `wanted` copies of each part of the query are looked for."""

    def __init__(self, reel: Reel, snapshot: StoredSnapshot, wanted: int) -> None:
        self._reel, self._snapshot, self._wanted = reel, snapshot, wanted
        self._scaled = cache(lambda reel, size: ScaledReel(reel, size, reel.between_bars))
        self._steady: Reel | None = None
        self._strips: list[Strip] = []
        self._guesses: dict[tuple[int, Reel], list[Line]] = defaultdict(list)  # that have been followed
        self._leads: list[Lead] = []
        self._scans: list[Lead] = []
        self._scanned_s = 0.0
        self.proven: list[Trace] = []
        self.unproven: list[Trace] = []  # the same scene, which may be another time
        self.complete = True

    def run(self, running: Sequence[Trace]) -> None:
        """`running` are the traces that reached the end of the last window."""
        for last in running:
            self._carry_on(last)
        reel = self._reel
        probes = sorted(reel.probes, key=lambda probe: abs(probe.time_s - (reel.start_s + reel.end_s) / 2))
        asked: list[ProbeFrame] = []
        for spacing_s in (_APART_S, 0.0):  # one frame mostly explains all, so first a few that lie apart
            for probe in probes:
                gap_s = min((abs(probe.time_s - each.time_s) for each in asked), default=np.inf)
                is_due = gap_s > (_EXPLAINED_S if self._covering(probe.time_s) else spacing_s)
                if is_due and not self._is_asked_in_vain(probe, asked):
                    asked.append(probe)
                    self._ask(probe)
        self._pool_votes()

    def _covering(self, time_s: float) -> list[Trace]:
        return [each for each in self.proven if each.covers(time_s)]

    def _comes_close(self, time_s: float) -> bool:
        nearly = (each for each in self.unproven if each.similarity >= _NEARLY)
        return any(each.covers(time_s) for each in (*self.proven, *nearly))

    def _is_asked_in_vain(self, probe: ProbeFrame, asked: Sequence[ProbeFrame]) -> bool:
        """Say whether a frame just beside this one has the same view, and so has tried its leads.

        Once a part of the window is proven, the rest may well be cut from the same scene.
        """
        near = (each for each in asked if abs(each.time_s - probe.time_s) < _APART_S)
        return not (self.proven or self._comes_close(probe.time_s)) and any(map(probe.resembles, near))

    def _is_scanned_in_vain(self, lead: Lead) -> bool:
        """A scan tries every time of a fixed camera, so its other keyframes could only repeat some."""
        scanned = any(each.probe is lead.probe and each.item_id == lead.item_id for each in self._scans)
        return scanned and not self._comes_close(lead.probe.time_s)

    def _carry_on(self, last: Trace) -> None:
        """A line that has been proven holds for as long as nothing speaks against it."""
        reel = self._reel
        guess = last.line.at((reel.start_s + reel.end_s) / 2)
        strip = self._strip(last.item_id, guess.in_video(reel.start_s) - 2, guess.in_video(reel.end_s) + 2)
        if len(strip.times):
            scaled = self._scaled_for(guess, strip, reel)
            line = fit_line(scaled, strip, guess.at(last.end_s), known=True) or guess
            found = trace(scaled, strip, line, max(reel.start_s, reel.times[0]))
            if found and found.start_s < last.end_s and (found.proof >= 1 or not found.changes.contradict):
                self.proven.append(found)

    def _ask(self, probe: ProbeFrame) -> None:
        queries, count = (probe.query, probe.query.in_mirror(self._snapshot.model)), _SHORTLIST + self._wanted
        leads = [lead for query in queries for lead in leads_of(probe, query, self._snapshot, count)]
        leads.sort(key=lambda lead: -lead.score)
        self._leads += leads
        misses = 0
        for lead in leads:
            has_enough = len(self._covering(probe.time_s)) >= self._wanted
            if misses >= _PATIENCE or lead.score < _RIVAL * leads[0].score or has_enough:
                return
            if self._is_scanned_in_vain(lead):
                misses += 1
            elif not self._is_known(lead):
                misses += not self._try(lead, lead.placed(self._reel, self._snapshot))

    def _pool_votes(self) -> None:
        """Try what no frame could place by itself, but several point to."""
        tried: set[Keyframe] = set()
        open_leads = [lead for lead in self._leads if not self._covering(lead.probe.time_s)]
        for lead in by_agreement([lead for lead in open_leads if not self._is_scanned_in_vain(lead)]):
            if len(tried) > _PATIENCE:
                return
            if not (lead.keyframe in tried or self._covering(lead.probe.time_s) or self._is_known(lead)):
                tried.add(lead.keyframe)
                if not self._try(lead, lead.as_framed(self._reel)):
                    self._try(lead, lead.placed(self._reel, self._snapshot))

    def _is_known(self, lead: Lead) -> bool:
        """Say whether a line through this frame and about that keyframe has been followed."""
        time_s, keyframe = lead.probe.time_s, lead.keyframe
        return any(
            each.item_id == lead.item_id
            and each.covers(time_s)
            and keyframe.start_s - near_s < each.line.in_video(time_s) < keyframe.end_s + near_s
            for traces, near_s in ((self.proven, NEAR_S), (self.unproven, 0.0))
            for each in traces
        )

    def _strip(self, item_id: int, start_s: float, end_s: float) -> Strip:
        for each in self._strips:
            if each.item_id == item_id and each.start_s <= start_s and end_s <= each.end_s:
                return each
        self._strips = [Strip(self._snapshot, item_id, start_s - WALK_S, end_s + WALK_S), *self._strips[:3]]
        return self._strips[0]

    def _scaled_for(self, guess: Line, strip: Strip, reel: Reel) -> ScaledReel:
        return self._scaled(reel, ScaledReel.size_for(guess.warp, strip.shape))

    def _try(self, lead: Lead, warp: F64 | None) -> bool:
        """Say whether a lead comes to a proven trace."""
        if warp is None or len(self.unproven) >= _MOST_FAILURES:
            return False
        time_s, guess = lead.probe.time_s, Line(lead.probe.time_s, lead.keyframe.time_s, warp)
        strip = self._strip(lead.item_id, guess.video_s - WALK_S, guess.video_s + WALK_S)
        if not len(strip.times) or not (
            like := walk(self._scaled_for(guess, strip, self._reel), strip, guess)
        ):
            return False
        if (covering := self._covering(time_s)) and (
            like.misfit > min(each.misfit for each in covering) + WORSE
            or any(each.item_id == lead.item_id and each.line.meets(like.line, 1.0) for each in covering)
        ):
            return False
        found = self._follow(lead.item_id, like.line, self._reel)
        if found and found.proof < 1 and found.changes.wobble > _SHAKY:
            scaled = self._scaled_for(found.line, strip, self._reel)
            steady = self._steady = self._steady or steadied(scaled, found.line.at(time_s))
            if steady and (again := walk(self._scaled_for(guess, strip, steady), strip, like.line)):
                self._follow(lead.item_id, again.line, steady)
        if like.still and not (strip.sparse or self._covering(time_s)):
            self._scan(lead, like.line, strip)
        return len(self._covering(time_s)) > len(covering)

    def _follow(self, item_id: int, guess: Line, reel: Reel) -> Trace | None:
        tried = self._guesses[item_id, reel]
        if any(guess.meets(other, 0.3) and abs(guess.query_s - other.query_s) < 0.7 for other in tried):
            return None
        tried.append(guess)
        start_s, end_s = (
            guess.video_s + FASTEST * (at - guess.query_s) for at in (reel.times[0], reel.end_s)
        )
        strip = self._strip(item_id, start_s - 1, end_s + 1)
        scaled = self._scaled_for(guess, strip, reel)
        if not (line := fit_line(scaled, strip, guess)):
            return None
        # What lies before a trace that an earlier window handed on has been looked at.
        known = [
            each.start_s for each in self.proven if each.item_id == item_id and each.line.meets(line, 0.3)
        ]
        if found := trace(
            scaled, strip, line, max([reel.times[0], *(at for at in known if at <= reel.start_s)])
        ):
            (self.proven if found.proof >= 1 else self.unproven).append(found)
        return found

    def _scan(self, lead: Lead, guess: Line, strip: Strip) -> None:
        near = (each for each in self._scans if abs(each.probe.time_s - guess.query_s) < 0.7)
        if len(self._scans) < _MOST_SCANS and all(each.item_id != lead.item_id for each in near):
            self._scans.append(lead)
            scaled, template = (
                self._scaled_for(guess, strip, self._reel),
                strip.texture(strip.nearest(guess.video_s)),
            )
            for line in scan(scaled, template, guess, self._scene_of(lead)):
                self._follow(lead.item_id, line, self._reel)

    def _scene_of(self, lead: Lead) -> Iterator[FilmstripChunk]:
        """Yield the filmstrip wherever the lead's video shows its scene, as far as the limit allows."""
        spans = sorted(
            (each.keyframe.start_s - 1, each.keyframe.end_s + 1)
            for each in leads_of(
                lead.probe, lead.query, self._snapshot, _WHOLE_SCENE, _SAME_SCENE * lead.score
            )
            if each.item_id == lead.item_id
        )
        reached_s = -np.inf
        for start_s, end_s in spans:
            for chunk in read_filmstrip(
                self._snapshot.connection, lead.item_id, max(start_s, reached_s), end_s
            ):
                if self._scanned_s > _MOST_SCANNED_S:
                    self.complete = False
                    return
                self._scanned_s, reached_s = self._scanned_s + chunk.end_s - chunk.start_s, chunk.end_s
                yield chunk
