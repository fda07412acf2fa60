"""`search --similar`: the stored pictures that look most like a photo, whatever they show."""

from dataclasses import replace

import numpy as np

from seenit.arrays import F32, I64, U8
from seenit.codes.hamming import hamming_distances, pack_signs, weighted_distances
from seenit.codes.look import LOOK, project_look
from seenit.errors import InputError
from seenit.media.photos import Photo
from seenit.search.query import Query
from seenit.search.results import Hit, Result
from seenit.search.shelf import Part, Shelf

_SHORTLIST = 1000  # views of each part that are re-ranked, at least; a video may fill many of the places


def similar_result(query: Query, shelf: Shelf, top: int) -> Result:
    """Answer with look-alikes. Nothing is recognised, so the verdict is `none`."""
    if query.photo is None:
        raise InputError("A search for similar pictures needs the photo itself, not a compact query.")
    return Result("none", 0.0, tuple(look_alikes(query.photo, shelf, top)), query_size=query.size)


def look_alikes(photo: Photo, shelf: Shelf, top: int) -> list[Hit]:
    """Return unverified hits, one an item. Scores run from 1, for the same look, down to 0, for none."""
    view_ids, scores = rank_by_look(project_look(photo, shelf.model), shelf, max(_SHORTLIST, 10 * top))
    hits: dict[int, Hit] = {}
    for start in range(0, len(view_ids), top):
        some = slice(start, start + top)
        for reference, score in zip(shelf.references(view_ids[some].tolist()), scores[some], strict=True):
            hits.setdefault(reference.hit.id, replace(reference.hit, score=float(score)))
        if len(hits) >= top:
            break
    return list(hits.values())[:top]


def rank_by_look(projected: F32, shelf: Shelf, count: int) -> tuple[I64, F32]:
    """Return the ids and scores of the `count` views nearest to a (bits,) look, best first."""
    query = pack_signs(projected)
    nearest = [_nearest(query, part, count) for part in shelf.parts if LOOK in part.planes]
    if not nearest:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    view_ids, codes = map(np.concatenate, zip(*nearest, strict=True))
    distances = weighted_distances(projected[None], codes[None])[0]
    order = np.lexsort((view_ids, distances))[:count]
    return view_ids[order], np.maximum(1 - 2 * distances[order] / np.abs(projected).sum(), 0)


def _nearest(query: U8, part: Part, count: int) -> tuple[I64, U8]:
    rows = np.flatnonzero(part.allowed & part.has[LOOK])
    if len(rows) > count:
        rows = rows[np.argpartition(hamming_distances(query, part.planes[LOOK])[rows], count)[:count]]
    return part.postings.view_ids[rows], part.planes[LOOK][rows]
