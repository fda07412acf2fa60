"""A search with a video, from opening it to the verdict."""

import io
import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np

from seenit.codes.model import Model
from seenit.errors import InputError
from seenit.media.files import path_text
from seenit.media.video import Video
from seenit.records.options import Filter, SearchRequest
from seenit.records.results import Result, Verdict
from seenit.store.snapshots import StoredSnapshot
from seenit.video.appearances import is_complete
from seenit.video.clips.joining import SharedStretch, add_stretch, at_most, elsewhere, standing
from seenit.video.clips.reels import Reel, reels_of
from seenit.video.clips.sightings import Sightings
from seenit.video.clips.tracing import SHORTEST_S, Trace
from seenit.video.clips.windows import WindowSearch
from seenit.video.kinds import keyframe_ids, narrowed

LONGEST_S = 6 * 3600.0
_RELATED = 0.6  # the similarity of a scene that is worth a mention

WithSnapshot = Callable[[Filter, Callable[[StoredSnapshot], None]], None]


def search_clip(
    source: str | os.PathLike[str] | bytes | BinaryIO,
    request: SearchRequest,
    model: Model,
    with_snapshot: WithSnapshot,
    longest_s: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Result:
    """Each window gets a snapshot of its own, so a long search holds no transaction open."""
    if request.similar:
        raise InputError("A search by overall look needs one moment of a video, such as clip.mp4@12.5.")
    started, search = time.perf_counter(), _ClipSearch(request)
    with Video(io.BytesIO(source) if isinstance(source, bytes) else source) as video:
        for reel in reels_of(video, model, request.box, min(longest_s or LONGEST_S, LONGEST_S)):
            with_snapshot(request.filter, partial(search.window, reel))
            if progress:
                progress(video.share_read)
        result = search.result(reel)
        return replace(
            result,
            complete=result.complete and not video.damage,
            query=path_text(source),
            sent_bytes=_length_of(source),
            ms=1000 * (time.perf_counter() - started),
        )


def _length_of(source: str | os.PathLike[str] | bytes | BinaryIO) -> int:
    if isinstance(source, str | os.PathLike):
        return os.stat(source).st_size  # noqa: PTH116
    return len(source) if isinstance(source, bytes) else source.seek(0, os.SEEK_END)


class _ClipSearch:
    def __init__(self, request: SearchRequest) -> None:
        self._request, self._sightings = request, Sightings(replace(request, unverified=False))
        self._shared: list[SharedStretch] = []
        self._alike: dict[int, SharedStretch] = {}  # for each video, its closest scene
        self._running: list[Trace] = []
        self._keyframes: np.ndarray = np.zeros(0, np.int64)
        self._newest_view = -1
        self._complete = True

    def window(self, reel: Reel, snapshot: StoredSnapshot) -> None:
        newest = max((int(each.postings.view_ids.max(initial=0)) for each in snapshot.segments), default=0)
        if newest != self._newest_view:
            self._keyframes, self._newest_view = keyframe_ids(snapshot), newest
        if (photos := narrowed(snapshot, self._keyframes, invert=True)).segments:
            self._sightings.look(reel.probes, photos)
        self._complete &= is_complete(snapshot, self._request.filter)
        if not (keyframes := narrowed(snapshot, self._keyframes)).segments:
            return
        search = WindowSearch(reel, keyframes, self._request.top)
        search.run(self._running)
        self._complete &= search.complete
        for trace in search.proven:
            if stretch := SharedStretch.of(trace, reel, keyframes):
                add_stretch(self._shared, stretch, reel)
        self._running = [each.last for each in self._shared if each.last.end_s > reel.end_s - SHORTEST_S]
        for trace in search.unproven:
            closest = self._alike.get(trace.item_id)
            is_closer = trace.similarity > _RELATED and (closest is None or trace.misfit < closest.misfit)
            if is_closer and (stretch := SharedStretch.of(trace, reel, keyframes)):
                self._alike[trace.item_id] = stretch

    def result(self, last: Reel) -> Result:
        top, footage, sightings = self._request.top, standing(self._shared), self._sightings.hits(last.end_s)
        hits = at_most(top, footage + [hit for hit, _, _ in sightings])
        alike = sorted((each.to_hit() for each in self._alike.values()), key=lambda hit: -hit.score)
        verdict: Verdict = "match"
        if footage:
            confidence = 1 - 0.2 ** min(max(each.proof for each in self._shared), 3)
        elif sightings:
            _, confidence, tied = sightings[0]
            verdict = "ambiguous" if tied else "match"
        else:
            verdict, confidence = "none", 0.4 * max((each.proof for each in self._alike.values()), default=0)
        related = tuple(elsewhere(alike, footage)[:top])
        return Result(verdict, confidence, hits, self._complete, query_size=last.size, related=related)
