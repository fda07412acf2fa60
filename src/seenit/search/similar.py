"""`search --similar`: the stored pictures that look most like a photo, whatever they show."""

import numpy as np

from seenit.codes.look import LOOK, project_look
from seenit.codes.query import Query
from seenit.errors import InputError
from seenit.hashing.hamming import hamming_distances, pack_signs, weighted_distances
from seenit.index.snapshot import IndexSegment, IndexSnapshot
from seenit.jit.arrays import F32, I64, U8
from seenit.media.photos import Photo
from seenit.records.results import Hit, Result

_SHORTLIST = 1000  # views of each segment that are re-ranked, at least; a video may fill many of the places


def similar_result(query: Query, snapshot: IndexSnapshot, top: int) -> Result:
    """Answer with look-alikes. Nothing is recognised, so the verdict is `none`."""
    if query.photo is None:
        raise InputError("A search for similar pictures needs the photo itself, not a compact query.")
    return Result("none", 0.0, tuple(look_alikes(query.photo, snapshot, top)), query_size=query.size)


def look_alikes(photo: Photo, snapshot: IndexSnapshot, top: int) -> list[Hit]:
    """Return unverified hits, one an item. Scores run from 1, for the same look, down to 0, for none."""
    view_ids, scores = rank_by_look(project_look(photo, snapshot.model), snapshot, max(_SHORTLIST, 10 * top))
    hits: dict[int, Hit] = {}
    for start in range(0, len(view_ids), top):
        some = slice(start, start + top)
        for reference, score in zip(snapshot.references(view_ids[some].tolist()), scores[some], strict=True):
            hits.setdefault(reference.view.item_id, reference.view.to_hit(score=float(score)))
        if len(hits) >= top:
            break
    return list(hits.values())[:top]


def rank_by_look(projected: F32, snapshot: IndexSnapshot, count: int) -> tuple[I64, F32]:
    """Return the ids and scores of the `count` views nearest to a (bits,) look, best first."""
    query = pack_signs(projected)
    nearest = [_nearest(query, segment, count) for segment in snapshot.segments if LOOK in segment.planes]
    if not nearest:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    view_ids, codes = map(np.concatenate, zip(*nearest, strict=True))
    distances = weighted_distances(projected[None], codes[None])[0]
    order = np.lexsort((view_ids, distances))[:count]
    return view_ids[order], np.maximum(1 - 2 * distances[order] / np.abs(projected).sum(), 0)


def _nearest(query: U8, segment: IndexSegment, count: int) -> tuple[I64, U8]:
    rows = np.flatnonzero(segment.allowed & segment.has[LOOK])
    if len(rows) > count:
        rows = rows[np.argpartition(hamming_distances(query, segment.planes[LOOK])[rows], count)[:count]]
    return segment.postings.view_ids[rows], segment.planes[LOOK][rows]
