"""What it takes to be a match. A strength is evidence over what is needed, so 1 or more is a match."""

import numpy as np

from seenit.jit.arrays import F32

_PROBED, _PAIRED = 17.0, 5.9  # independent features; titles in one typeface reach about 16 and 9
_CRISPNESS, _COVERAGE = (0.76, 0.9), (0.08, 0.36)
_WHOLE, _CREDIT = (0.5, 0.6, 0.95), (1, 1.3, 2.6)  # coverages, and how many times evidence then counts
_MIRROR_DOUBT = 1.25  # mirrored queries are rare, and symmetry is common
_SPREAD, _DENSE = 0.33, 0.5  # without pixels: a spread, or else a coverage, beyond that of a large banner
_DIRECTIONS = np.array([wave(np.arange(8) * np.pi / 8) for wave in (np.cos, np.sin)])


def strength_with_pixels(
    probed: float, paired: float, coverage: float, cosines: F32, mirrored: bool
) -> float:
    """Judge a probed placement. `cosines` are those of its probes.

    Where light and viewpoint blur every comparison, a part that fails to agree says little. Where some parts
    agree as only the same print does, the others should too, or the two merely share a banner or a barcode.
    """
    ranked = np.sort(cosines)
    crispness = ranked[-max(3, len(ranked) // 25) :].mean()
    coverage += 0.75 * min(max(ranked[len(ranked) * 2 // 5], 0), 0.2)  # the rest may be faintly alike, too
    needed = np.interp(crispness, _CRISPNESS, _COVERAGE)
    plainness = np.interp(coverage, _WHOLE, _CREDIT)  # a plain logo has few features, but they all agree
    evidence = plainness * min(probed / _PROBED, paired / _PAIRED) / (_MIRROR_DOUBT if mirrored else 1)
    return float(min(evidence, (coverage / needed) ** 2))


def strength_without_pixels(paired: float, coverage: float, agreement: F32, xy: F32) -> float:
    """Judge a placement by its pairs alone, given the agreement of the query's features at (N, 2) `xy` on it.

    Pairs must beat chance, and must not all lie in one band, as those on a shared banner do.
    """
    if not agreement.any():
        return 0.0
    by_chance = 2.5 + 0.15 * np.sqrt(len(xy))
    breadth = max(_spread(agreement, xy) / _SPREAD, coverage / _DENSE)
    return float(min(paired / by_chance, breadth**2))


def _spread(agreement: F32, xy: F32) -> float:
    """Return the width of the narrowest band with most of the agreement, as a share of all features'."""
    across = xy @ _DIRECTIONS
    order = np.argsort(across, axis=0)
    across, shares = np.take_along_axis(across, order, 0), (agreement**2)[order].cumsum(0)
    rows = ((shares > part * shares[-1]).argmax(0) for part in (0.08, 0.92))
    low, high = (across[row, range(order.shape[1])] for row in rows)
    strays = len(xy) // 25
    return float(((high - low) / (across[-1 - strays] - across[strays] + 1e-6)).min())
