"""Dividing geotagged photos into regions, each with about as many landmarks as a short code tells apart.

Geography alone first makes districts of bounded size, so that the work grows linearly. Each district is
then cut by spectral clustering (Ng, Jordan and Weiss 2002) of geographic and visual similarity.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from seenit.codes.kmeans import kmeans, nearest_centroids
from seenit.jit.arrays import F32, F64, I64
from seenit.landmarks.records import REACH_M
from seenit.landmarks.survey import groups_of, points_of

DISTRICT_PHOTOS = 1024
_SPOT_M = 20.0  # a position cannot tell photos apart that are nearer than this
_NEIGHBOUR = 7  # the distance to this one sets a spot's scale (Zelnik-Manor and Perona 2004)
_LEAST_SCALE_M = 50.0
_UNLIKE = 0.1  # the affinity that is left to neighbours that show different things
_SLACK = 1.6  # there may be this many times the fewest regions that would do
_RESTARTS = 8


def districts(positions: F64) -> Iterator[I64]:
    """Yield the rows of (N, 2) positions by district. Only photos of one spot make an oversize district."""
    points, rng = points_of(positions), np.random.default_rng(0)
    pending = _islands(points)
    while pending:
        rows = pending.pop()
        if len(rows) <= DISTRICT_PHOTOS or np.ptp(points[rows], axis=0).max() < 2 * _SPOT_M:
            yield rows
            continue
        centred = (points[rows] - points[rows].mean(0)).astype(np.float32)
        side = nearest_centroids(centred, kmeans(centred, 2, rng, iterations=8)).astype(bool)
        if side.all() or not side.any():  # both starts fell on the spot that holds most of the photos
            side = centred[:, np.ptp(centred, axis=0).argmax()] > 0
        pending += [rows[side], rows[~side]]


def _islands(points: F64) -> list[I64]:
    """Return the connected components of the photos: groups too far apart for one position to reach two."""
    cells, cell_of = np.unique(np.rint(points / (REACH_M / 2)), axis=0, return_inverse=True)
    first, second = KDTree(cells).query_pairs(4, output_type="ndarray").T
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(cells), len(cells)))
    return groups_of(connected_components(links, directed=False)[1][cell_of])


def regions(positions: F64, landmarks: I64, alike: F32, size: int, limit: int) -> list[I64]:
    """Return the rows of each region. Over `limit` landmarks are cut into regions of about `size`."""
    points, count = points_of(positions), len(np.unique(landmarks))
    spot_of = _spots(points)
    if count <= limit or not spot_of.any():
        return [np.arange(len(points))]
    affinity = _affinity(points, spot_of, (alike > 0) | (landmarks[:, None] == landmarks))
    fewest = math.ceil(count / size)
    parts = groups_of(_spectral(affinity, fewest, max(fewest, int(count * min(1, _SLACK / size))))[spot_of])
    if len(parts) == 1:
        return parts
    return [
        rows[within]
        for rows in parts
        for within in regions(positions[rows], landmarks[rows], alike[np.ix_(rows, rows)], size, 2 * size)
    ]


def _spots(points: F64) -> I64:
    """Number the spots. The photos of one stay together, since a device picks its region by position."""
    near, spot_of = cdist(points, points) < _SPOT_M, np.full(len(points), -1)
    for row in range(len(points)):
        if spot_of[row] < 0:
            spot_of[near[row] & (spot_of < 0)] = spot_of.max() + 1
    return spot_of


def _affinity(points: F64, spot_of: I64, same: np.ndarray) -> F64:
    members = (spot_of == np.arange(spot_of.max() + 1)[:, None]).astype(np.float32)
    centres = members @ points / members.sum(1, keepdims=True)
    distances = cdist(centres, centres)
    scales = np.maximum(np.sort(distances, axis=1)[:, min(_NEIGHBOUR, len(centres) - 1)], _LEAST_SCALE_M)
    visual = np.where(members @ same.astype(np.float32) @ members.T > 0, 1, _UNLIKE)
    affinity = np.exp(-(distances**2) / np.outer(scales, scales)) * visual
    np.fill_diagonal(affinity, _UNLIKE)  # so that a spot far from all others still has a degree
    return affinity


def _spectral(affinity: F64, fewest: int, most: int) -> I64:
    """Cluster into as many parts, from `fewest` to `most`, as the widest gap between eigenvalues suggests."""
    count = len(affinity)
    if count <= fewest:
        return np.arange(count)
    most, scales = min(most, count - 1), affinity.sum(1) ** -0.5
    laplacian = np.eye(count) - affinity * np.outer(scales, scales)
    values, vectors = eigh(laplacian, subset_by_index=(0, most))
    parts = fewest + int(np.diff(values)[fewest - 1 :].argmax())
    rows = vectors[:, :parts].astype(np.float32)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12
    rng = np.random.default_rng(0)
    tries = (kmeans(rows, parts, rng, iterations=10) for _ in range(_RESTARTS))
    return nearest_centroids(rows, min(tries, key=lambda centres: (cdist(rows, centres).min(1) ** 2).sum()))
