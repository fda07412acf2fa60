"""k-means, for every vocabulary that seenit learns."""

import numpy as np

from seenit.jit.arrays import F32, I64

_CHUNK = 4096


def nearest_centroids(points: F32, centroids: F32) -> I64:
    """Return, for each of the (N, d) `points`, the row of the nearest of the (k, d) `centroids`."""
    halves = 0.5 * (centroids**2).sum(1)
    nearest = np.empty(len(points), np.int64)
    for start in range(0, len(points), _CHUNK):
        closeness = points[start : start + _CHUNK] @ centroids.T
        closeness -= halves
        nearest[start : start + _CHUNK] = closeness.argmax(1)
    return nearest


def kmeans(points: F32, k: int, rng: np.random.Generator, iterations: int = 20) -> F32:
    """Return (k, d) centroids of the (N, d) `points`, by Lloyd's method. Some repeat if N is below k."""
    from scipy.sparse import csr_array

    centroids = points[rng.choice(len(points), k, replace=len(points) < k)].astype(np.float32)
    for _ in range(iterations):
        nearest = nearest_centroids(points, centroids)
        members = (np.ones(len(points), np.float32), (nearest, np.arange(len(points))))
        counts = np.bincount(nearest, minlength=k)
        centroids = (csr_array(members, shape=(k, len(points))) @ points) / np.maximum(counts, 1)[:, None]
        centroids = centroids.astype(np.float32)
        centroids[counts == 0] = points[rng.integers(len(points), size=np.count_nonzero(counts == 0))]
    return centroids
