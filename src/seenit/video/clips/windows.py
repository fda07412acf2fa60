"""Searching one window of the query: which guesses are tried, in which order, and when to give up."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from seenit.codes.query import Query
from seenit.index.scoring import candidates_for
from seenit.jit.arrays import F64
from seenit.search.finding import verifier_for
from seenit.store.snapshots import StoredSnapshot
from seenit.store.sql import AMONG, as_list
from seenit.video.clips.reels import ProbeFrame, Reel, ScaledReel, Strip
from seenit.video.clips.registering import shares_from_pixels
from seenit.video.clips.scanning import scan
from seenit.video.clips.steadying import steadied
from seenit.video.clips.timing import FASTEST, WALK_S, Line, fit_line, walk
from seenit.video.clips.tracing import Trace, trace
from seenit.video.filmstrips import FilmstripChunk, read_filmstrip
from seenit.video.records import Keyframe

MOST_SCANNED_S = 3 * 3600.0  # of fixed cameras, for one window
_SHORTLIST, _WHOLE_SCENE = 40, 2000  # keyframes
_RIVAL = 0.5  # of the best keyframe's score, from which another is worth a try
_SAME_SCENE = 0.15  # and from which it is worth a scan
_PATIENCE = 2  # guesses for one frame that lead nowhere
_MOST_FAILURES, _MOST_SCANS = 6, 8  # lines that prove nothing in one window, and scans
WORSE = 0.15  # the misfit by which another copy of the same footage may differ
_SHAKY = 0.25  # pixels of a filmstrip
_NEAR_S = 2.0  # keyframes this close to a time stand for it


@dataclass(frozen=True, eq=False)
class Lead:
    """A keyframe that a frame of the query, or its mirror image, voted for."""

    probe: ProbeFrame
    query: Query
    item_id: int
    keyframe: Keyframe
    score: float


class WindowSearch:
    """`snapshot` holds only keyframes."""

    def __init__(self, reel: Reel, snapshot: StoredSnapshot, wanted: int) -> None:
        self._reel, self._snapshot, self._wanted = reel, snapshot, wanted
        self._scaled = cache(lambda reel, size: ScaledReel(reel, size, reel.between_bars))
        self._steady: Reel | None = None
        self._guesses: dict[tuple[int, Reel], list[Line]] = defaultdict(list)
        self._leads: list[Lead] = []
        self._scans: list[tuple[int, float]] = []  # the video, and the time in the query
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
        asked: list[float] = []
        for spacing_s in (1.2, 0.0):  # first a few that lie apart, as one of them mostly explains all
            for probe in probes:
                gap_s = min((abs(probe.time_s - each) for each in asked), default=np.inf)
                if gap_s > (1.8 if self._covering(probe.time_s) else spacing_s):
                    asked.append(probe.time_s)
                    self._ask(probe)
        for lead in self._by_agreement():
            if not self._try(lead, self._as_framed(lead)):
                self._try(lead, self._placed(lead))

    def _covering(self, time_s: float) -> list[Trace]:
        return [each for each in self.proven if each.start_s - 0.1 <= time_s <= each.end_s + 0.1]

    def _carry_on(self, last: Trace) -> None:
        reel = self._reel
        guess = last.line.at(min(reel.start_s + 1.5, reel.end_s))
        strip = Strip(
            self._snapshot, last.item_id, *(guess.in_video(at) for at in (reel.start_s - 2, reel.end_s + 2))
        )
        if len(strip.times):
            scaled = self._scaled_for(guess, strip)
            line = fit_line(scaled, strip, guess, known=True) or guess
            found = trace(scaled, strip, line, max(reel.start_s, reel.times[0]))
            if found and found.start_s < last.end_s and (found.proof >= 1 or not found.contradicted):
                self.proven.append(found)

    def _ask(self, probe: ProbeFrame) -> None:
        queries = probe.query, probe.query.in_mirror(self._snapshot.model)
        leads = [
            lead for query in queries for lead in self._leads_of(probe, query, _SHORTLIST + self._wanted)
        ]
        leads.sort(key=lambda lead: -lead.score)
        self._leads += leads
        misses, videos = 0, Counter[int]()
        for lead in leads:
            if misses >= _PATIENCE or lead.score < _RIVAL * leads[0].score:
                break
            if self._is_known(lead) or videos[lead.item_id] >= 2:
                continue
            if not self._try(lead, self._placed(lead)):
                misses, videos[lead.item_id] = misses + 1, videos[lead.item_id] + 1
            if len(self._covering(probe.time_s)) > self._wanted:
                break

    def _leads_of(self, probe: ProbeFrame, query: Query, count: int) -> list[Lead]:
        scores = {each.view_id: each.score for each in candidates_for(query, self._snapshot, count)}
        rows = self._snapshot.connection.execute(
            f"SELECT item, id, time_s, start_s, end_s FROM views WHERE id {AMONG}", [as_list(scores)]
        )
        return [Lead(probe, query, item, Keyframe(*row), scores[row[0]]) for item, *row in rows]

    def _is_known(self, lead: Lead) -> bool:
        """Say whether a line through this frame and about that keyframe has been followed."""
        time_s, keyframe = lead.probe.time_s, lead.keyframe
        return any(
            each.item_id == lead.item_id
            and each.start_s - 0.1 <= time_s <= each.end_s + 0.1
            and keyframe.start_s - near_s < each.line.in_video(time_s) < keyframe.end_s + near_s
            for traces, near_s in ((self.proven, _NEAR_S), (self.unproven, 0.0))
            for each in traces
        )

    def _placed(self, lead: Lead) -> F64 | None:
        """Return the warp that the features give, however little they prove."""
        (reference,) = self._snapshot.references([lead.keyframe.view])
        if not (matches := verifier_for(lead.query, self._snapshot).verify(reference, closely=False)):
            return None
        best = max(matches, key=lambda match: match.evidence)
        return (
            shares_of(self._reel)
            @ best.query_from_item
            @ np.linalg.inv(shares_from_pixels(reference.view.size))
        )

    def _by_agreement(self) -> Iterator[Lead]:
        """Yield the keyframes that no frame could place, but near which most frames voted."""
        leads = [lead for lead in self._leads if not self._covering(lead.probe.time_s)]
        if not leads:
            return
        item, mirrored, probe, query_s, video_s, score = np.array(
            [
                (
                    each.item_id,
                    each.query.mirrored,
                    each.probe.number,
                    each.probe.time_s,
                    each.keyframe.time_s,
                    each.score,
                )
                for each in leads
            ]
        ).T
        support = np.zeros(len(leads))
        for number in np.unique(probe):
            own = probe == number
            lag_s = np.abs((video_s - query_s)[:, None] - (video_s - query_s)[own])
            near = (item[:, None] == item[own]) & (mirrored[:, None] == mirrored[own]) & (lag_s < _NEAR_S)
            support += (near * score[own] / score[own].max()).max(1)
        tried: list[Lead] = []
        for at in np.lexsort((-score, -support.round(1))):
            lead = leads[at]
            if len(tried) == _PATIENCE + 1 or support[at] < 1.2:
                return
            if not (
                self._covering(lead.probe.time_s)
                or self._is_known(lead)
                or any(each.keyframe == lead.keyframe for each in tried)
            ):
                tried.append(lead)
                yield lead

    def _as_framed(self, lead: Lead) -> F64:
        """Return the warp of a copy that shows the whole frame, perhaps between black bars."""
        return self._reel.between_bars @ np.diag([-1.0 if lead.query.mirrored else 1.0, 1, 1])

    def _scaled_for(self, guess: Line, strip: Strip, reel: Reel | None = None) -> ScaledReel:
        return self._scaled(
            reel or self._reel,
            ScaledReel.size_for(guess.warp, strip.texture(strip.nearest(guess.video_s)).shape),
        )

    def _try(self, lead: Lead, warp: F64 | None) -> bool:
        """Say whether a lead comes to a proven trace."""
        if warp is None or len(self.unproven) >= _MOST_FAILURES:
            return False
        time_s, key_s = lead.probe.time_s, lead.keyframe.time_s
        strip, guess = (
            Strip(self._snapshot, lead.item_id, key_s - WALK_S, key_s + WALK_S),
            Line(time_s, key_s, warp),
        )
        if not len(strip.times) or not (
            walked := walk(scaled := self._scaled_for(guess, strip), strip, guess)
        ):
            return False
        guess, misfit, still = walked
        if covering := self._covering(time_s):
            known = any(
                each.item_id == lead.item_id and abs(each.line.in_video(time_s) - guess.video_s) < 1
                for each in covering
            )
            if known or misfit > min(each.misfit for each in covering) + WORSE:
                return False
        found = self._follow(lead.item_id, guess)
        if found and found.proof < 1 and found.wobble > _SHAKY:
            self._steady = self._steady or steadied(
                self._scaled_for(found.line, strip), found.line.at(time_s)
            )
            if self._steady and (walked := walk(self._scaled_for(guess, strip, self._steady), strip, guess)):
                found = self._follow(lead.item_id, walked.line, self._steady) or found
        if found and found.proof >= 1 and found.start_s - 0.1 <= time_s <= found.end_s + 0.1:
            return True
        if covering or strip.sparse or not still or len(self._scans) >= _MOST_SCANS:
            return False
        if any(item == lead.item_id and abs(at_s - time_s) < 0.7 for item, at_s in self._scans):
            return False
        self._scans.append((lead.item_id, time_s))
        guesses = scan(scaled, strip.texture(strip.nearest(guess.video_s)), guess, self._scene_of(lead))
        return any([(each := self._follow(lead.item_id, line)) and each.proof >= 1 for line in guesses])

    def _follow(self, item_id: int, guess: Line, reel: Reel | None = None) -> Trace | None:
        reel = reel or self._reel
        tried = self._guesses[item_id, reel]
        if any(_is_same_guess(guess, other) for other in tried):
            return None
        tried.append(guess)
        reach_s = FASTEST * np.array([reel.times[0] - guess.query_s, reel.end_s - guess.query_s])
        strip = Strip(self._snapshot, item_id, *(guess.video_s + reach_s + (-2, 2)))
        scaled = self._scaled_for(guess, strip, reel)
        if not (line := fit_line(scaled, strip, guess)):
            return None
        # What an earlier window has explained with this video needs no second look.
        carried = [
            each.start_s for each in self.proven if each.item_id == item_id and each.start_s < line.query_s
        ]
        if found := trace(scaled, strip, line, max([reel.times[0], *carried])):
            (self.proven if found.proof >= 1 else self.unproven).append(found)
        return found

    def _scene_of(self, lead: Lead) -> Iterator[FilmstripChunk]:
        """Yield the filmstrip wherever the lead's video shows its scene, as far as the limit allows."""
        leads = [
            each
            for each in self._leads_of(lead.probe, lead.query, _WHOLE_SCENE)
            if each.item_id == lead.item_id
        ]
        spans = sorted(
            (each.keyframe.start_s, each.keyframe.end_s)
            for each in leads
            if each.score > _SAME_SCENE * lead.score
        )
        reached_s = -np.inf
        for start_s, end_s in spans:
            for chunk in read_filmstrip(
                self._snapshot.connection, lead.item_id, max(start_s - 1, reached_s), end_s + 1
            ):
                if self._scanned_s > MOST_SCANNED_S:
                    self.complete = False
                    return
                self._scanned_s += chunk.end_s - chunk.start_s
                reached_s = chunk.end_s
                yield chunk


def _is_same_guess(a: Line, b: Line) -> bool:
    near = abs(a.query_s - b.query_s) < 0.7 and abs(a.in_video(b.query_s) - b.video_s) < 0.3
    return near and np.linalg.det(a.warp) * np.linalg.det(b.warp) > 0


def shares_of(reel: Reel) -> F64:
    """Return the map from the query's pixels to shares of the part that is searched."""
    x, y, width, height = reel.region
    return shares_from_pixels((width, height)) @ np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]])
