"""How much a picture looks like a learned place, and not like anywhere else: open-set recognition.

The readout only compares learned places with each other. Here kernel ridge regression has the background's
pictures as one more class, and a Gaussian kernel, so that what resembles nothing scores 0. A place's
familiarity adds up its own regression, that of all learned places together, and how much nearer its nearest
pictures are than the background's.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from seenit.jit.arrays import F32, I64, U8, read_only
from seenit.jit.kernels import kernel
from seenit.places.background import BOUNDS, profile
from seenit.places.graph import Graph

_SHARPNESS = 2  # of the kernel exp(sharpness × (cosine − 1))
_RIDGE = 0.1
_NEIGHBOURS = 5
_SIGNATURE_WEIGHT = 0.5  # in the cosine; the other sets share the rest
# The weights of a place's regression, of all places', and of the neighbours; without DINOv2 and with it.
_TERMS = np.array([[0.625, 0.375, 0.625], [0.85, 0.15, 0]], np.float32)


@dataclass(frozen=True, eq=False)
class Familiarity:
    """M pictures, learned ones and then the background's, for C places. Profiles have S sets."""

    profiles: U8  # (columns, M)
    centre: F32  # (columns,) the background's mean
    set_weights: F32  # (S,)
    centre_products: F32  # (S, M) of each picture, once centred, with the centre
    lengths: F32  # (S, M) of each picture, once centred
    coefficients: F32  # (M, C)
    classes: I64  # (M,) each picture's place among the C; C for the background, and -1 for any other

    def __call__(self, shares: Graph) -> F32:
        """Return (C,) how familiar a picture is as each place: about 1 if it is typical, and 0 if strange."""
        roots = profile(shares)
        centred, starts = roots - self.centre, BOUNDS[:-1]
        products = _products(roots, BOUNDS, read_only(self.profiles)) - self.centre_products
        products -= np.add.reduceat(roots * self.centre, starts)[:, None]
        scales = self.set_weights / np.maximum(np.sqrt(np.add.reduceat(centred**2, starts)), 1)
        cosines = (scales[:, None] * products / self.lengths).sum(axis=0)
        return self.combined(np.einsum("m,mc->c", _gaussian(cosines), self.coefficients), cosines)

    def combined(self, regressions: F32, cosines: F32) -> F32:
        """Return (C,) familiarities from a picture's (C,) regressions and (M,) cosines; NaN hides one."""
        rows = np.flatnonzero((self.classes >= 0) & ~np.isnan(cosines))
        rows = rows[np.lexsort((-cosines[rows], self.classes[rows]))]
        classes = self.classes[rows]
        rows = rows[np.arange(len(rows)) - np.searchsorted(classes, classes) < _NEIGHBOURS]
        sums, counts = (
            np.bincount(self.classes[rows], x, len(regressions) + 1) for x in (cosines[rows], None)
        )
        nearness = (sums / np.maximum(counts, 1)).astype(np.float32)
        own, together, near = _TERMS[int(self.neural)]
        return own * regressions + together * regressions.sum() + near * (nearness[:-1] - nearness[-1])

    @property
    def neural(self) -> bool:
        return bool(self.set_weights[-1])


@dataclass(frozen=True, eq=False)
class Trials:
    """Familiarities of pictures that were hidden from the fit, for calibration."""

    held_out: F32  # (probes, C) had the picture not been learned
    unseen: F32  # (probes, C) had no picture of its place been learned
    strangers: F32  # (B,) the highest of each of the background's pictures


def fit_familiarity(learned: U8, targets: F32, background: U8, probes: I64) -> tuple[Familiarity, Trials]:
    """Fit on the (N, columns) profiles of `learned` pictures, whose (N, C) `targets` mark their places."""
    count, n_places = targets.shape
    profiles, centre = np.vstack([learned, background]), background.mean(axis=0, dtype=np.float32)
    weights = np.logical_or.reduceat(centre > 0, BOUNDS[:-1]).astype(np.float32)
    signature_weight = _SIGNATURE_WEIGHT * learned[:, BOUNDS[-2] :].any()
    weights[:-1] *= (1 - signature_weight) / weights[:-1].sum()
    weights[-1] = signature_weight
    if not centre[BOUNDS[-2] :].any():  # without signatures, the background is where every bit is undecided
        centre[BOUNDS[-2] :] = learned[:, BOUNDS[-2] :].max() / 2
    cosines, products, lengths = np.zeros((len(profiles),) * 2, np.float32), [], []
    for weight, (start, stop) in zip(weights, pairwise(BOUNDS), strict=True):
        part = profiles[:, start:stop]
        centred = (part - centre[start:stop]) * part.any(axis=1, keepdims=True)
        products.append(centred @ centre[start:stop])
        lengths.append(np.where(centred.any(axis=1), np.linalg.norm(centred, axis=1), np.inf))
        centred /= lengths[-1][:, None]
        cosines += weight * (centred @ centred.T)
    wanted = np.vstack([targets, np.zeros((len(background), n_places), np.float32)])
    inverse = np.linalg.inv(_gaussian(cosines) + np.diag(np.full(len(cosines), _RIDGE, np.float32)))
    coefficients = inverse @ wanted
    classes = np.where(wanted.any(axis=1), wanted.argmax(axis=1), -1)
    classes[count:] = n_places
    fitted = Familiarity(
        profiles.T.copy(), centre, weights, np.stack(products), np.stack(lengths), coefficients, classes
    )
    held_out, unseen = cross_validated(inverse, wanted)
    np.fill_diagonal(cosines, np.nan)
    elsewhere = np.where(classes[probes, None] == classes, np.float32(np.nan), cosines[probes])
    return fitted, Trials(
        np.reshape([*map(fitted.combined, held_out[probes], cosines[probes])], (-1, n_places)),
        np.reshape([*map(fitted.combined, unseen[probes], elsewhere)], (-1, n_places)),
        np.max([*map(fitted.combined, held_out[count:], cosines[count:])], axis=1),
    )


def cross_validated(inverse: F32, targets: F32) -> tuple[F32, F32]:
    """Return ridge regression's (N, C) answers with each picture left out, and with its whole place."""
    coefficients = inverse @ targets
    held_out = targets - coefficients / np.diag(inverse)[:, None]
    unseen = held_out.copy()
    for own in map(np.flatnonzero, targets.T):
        unseen[own] = targets[own] - np.linalg.solve(inverse[np.ix_(own, own)], coefficients[own])
    return held_out, unseen


def _gaussian(cosines: F32) -> F32:
    return np.exp(_SHARPNESS * (cosines - 1))


@kernel
def _products(roots: U8, bounds: I64, profiles: U8) -> F32:
    """Return (S, M) the dot products of one profile with each of M, set by set."""
    sums = np.zeros((len(bounds) - 1, profiles.shape[1]), np.float32)
    for number in range(len(sums)):
        total = sums[number]
        for column in range(bounds[number], bounds[number + 1]):
            root, others = np.float32(roots[column]), profiles[column]
            for picture in range(len(total) if root else 0):
                total[picture] += root * np.float32(others[picture])
    return sums
