"""Turns ranked matches into hits, thousands of which may be asked for."""

from collections.abc import Sequence

import numpy as np

from seenit.jit.arrays import I64
from seenit.tracks.index import Part
from seenit.tracks.matching import Matches
from seenit.tracks.records import TrackHit, TrackName, TrackQuery


def hits_of(
    parts: Sequence[Part], query: TrackQuery, matches: Matches, owners: I64, n_verified: int, count: int
) -> tuple[TrackHit, ...]:
    """Return the first `count` matches. `owners` are the parts whose tracks they number."""
    names = _names_of(parts, owners[:count], matches.tracks[:count])
    ranking = [(track.object, track.camera, some) for track, some in zip(query.tracks, names, strict=True)]
    columns = matches.starts_s.round(6), matches.ends_s.round(6), matches.distances, matches.warped
    rows = zip(range(count), names[0], *(column[:count].tolist() for column in columns), strict=True)
    first, hits = query.tracks[0].object, []
    for row, name, start_s, end_s, distance, warped in rows:
        hit = object.__new__(TrackHit)  # its cameras and pairs are made when they are read
        hit.recording, hit.source, hit.objects = name.recording, name.source, {first: name.object}
        hit.start_s, hit.end_s, hit.distance = start_s, end_s, distance
        hit.warped, hit.verified = warped, row < n_verified
        hit._ranking, hit._row = ranking, row  # type: ignore[misc]  # mypy misses the slots of the base
        hits.append(hit)
    for who, _, some in ranking[1:]:
        for hit, name in zip(hits, some, strict=True):
            hit.objects[who] = name.object
    return tuple(hits)


def _names_of(parts: Sequence[Part], owners: I64, tracks: I64) -> list[list[TrackName]]:
    """Look up (H, T) stored tracks, and return a list for each of the query's T."""
    if len(parts) == 1:
        return parts[0].names[tracks.T].tolist()
    names = np.empty(tracks.shape, object)
    for owner in set(owners.tolist()):
        names[owners == owner] = parts[owner].names[tracks[owners == owner]]
    return names.T.tolist()
