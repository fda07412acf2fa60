"""The model's "concepts" part: from regions to concepts, and to the binary codes of a picture's layout."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from seenit.codes.kmeans import kmeans
from seenit.codes.model import Model, ModelPart
from seenit.codes.products import aligned, multiply
from seenit.errors import InputError
from seenit.features import regions
from seenit.hashing.hamming import pack_signs
from seenit.hashing.itq import learn_rotation, principal_directions
from seenit.jit.arrays import F32, I32, U8, U64
from seenit.jit.kernels import kernel
from seenit.media.photos import PhotoSource, read_photo

Grids = dict[str, I32]  # for each kind of region, its (h, w) concepts, with -1 where there is none

SIGNATURE_BITS = 768
CONCEPTS = {  # how many each kind of region has
    "bands": 4,  # horizontal, from top to bottom: the same in every picture
    "texture": 256,
    "coarse texture": 256,
    "edges": 64,
    "gradients": 512,
    "shapes": 1024,
    "outlines": 64,  # the same regions as shapes
    "sampled colour": 64,
    "patch colour": 64,
    "keypoints": 1 << 16,
    "coarse keypoints": 64,
    "objects": 256,  # DINOv2's patches
    "signature": 2 * SIGNATURE_BITS,  # each bit of DINOv2's global descriptor, clear or set
}
_DIMENSIONS = 40  # kept of a gradient descriptor's 128
_BLANK = 0.1  # a descriptor with less squared length than this shows no structure
_SAMPLES = 100_000  # regions of each kind to train on


class Codebook:
    """Gives each region the concept of its nearest centroid."""

    def __init__(self, centroids: np.ndarray, count: int) -> None:
        if centroids.ndim != 2 or len(centroids) != count:
            raise InputError("The model's concepts are not those that this version of seenit uses.")
        self._columns = aligned(centroids.T)
        self._halves = 0.5 * (self._columns**2).sum(axis=0)

    def __call__(self, descriptors: F32) -> I32:
        """Turn (h, w, d) descriptors into (h, w) concepts."""
        products = multiply(descriptors.reshape(-1, descriptors.shape[-1]), self._columns)
        return _nearest(products, self._halves).reshape(descriptors.shape[:2])


@kernel(fastmath=True)
def _nearest(products: F32, halves: F32) -> I32:
    nearest = np.empty(len(products), np.int32)
    for row in range(len(products)):
        best = np.int32(0x7FFFFFFF)
        for column in range(len(halves)):  # with the column in its low bits, the nearest is a plain minimum
            distance = np.int32((halves[column] - products[row, column]) * np.float32(1 << 17))
            best = min(best, np.int32(distance << 10 | column))
        nearest[row] = best & 1023
    return nearest


class Concepts:
    """Reads pictures with one model."""

    def __init__(self, part: ModelPart) -> None:
        names = "edges", "gradients", "shapes", "outlines", "patch colour"
        self._codebooks = {name: Codebook(part[name], CONCEPTS[name]) for name in names}
        self._mean = part["mean"].astype(np.float32)
        self._projection = aligned(np.pad(part["projection"], ((0, 0), (0, 64 - _DIMENSIONS))))
        self._hashing = aligned(part["hashing"])

    def read(self, rgb: U8) -> tuple[Grids, U64, U64]:
        """Return a picture's concepts, its layout, and that of its negative.

        A layout has 64 bits for each 8 pixels, or 0 where the picture is blank.
        """
        grey, samples = regions.working_picture(rgb)
        edges, gradients, shapes = regions.gradient_descriptors(grey)
        rows, shape = gradients.reshape(-1, gradients.shape[-1]), gradients.shape[:2]
        vectors, opposite = self._projected(rows), self._projected(regions.of_negative(rows))
        layout, negative = (
            pack_signs(multiply(each, self._hashing)).view("<u8").reshape(shape)
            for each in (vectors, opposite)
        )
        layout[np.einsum("hwd,hwd->hw", gradients, gradients) < _BLANK] = 0
        described = {"edges": edges, "gradients": vectors.reshape(*shape, -1), "shapes": shapes}
        described["outlines"] = shapes
        grids = {"texture": regions.textures(grey)}
        grids["coarse texture"] = regions.textures(cast(U8, cv2.pyrDown(grey)))
        if samples is not None:
            grids["sampled colour"] = regions.colours(samples)
            described["patch colour"] = regions.colour_histograms(grids["sampled colour"])
        grids |= {name: self._codebooks[name](each) for name, each in described.items()}
        return grids, layout, negative

    def _projected(self, descriptors: F32) -> F32:
        return np.ascontiguousarray(multiply(descriptors - self._mean, self._projection)[:, :_DIMENSIONS])


def train_concepts(pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator) -> ModelPart:
    """Learn a vocabulary for each kind of region, and the ITQ projection of layouts."""
    studies = [_study(picture, _SAMPLES // len(pictures), rng) for picture in pictures]
    edges, gradients, shapes, colours = map(np.concatenate, zip(*studies, strict=True))
    mean = gradients.mean(axis=0)
    projection = principal_directions(gradients - mean, _DIMENSIONS)
    vectors = (gradients - mean) @ projection
    # Partly whitened, or the few strongest directions would decide most bits.
    whitening = (vectors.std(axis=0) + 1e-6) ** -0.7
    hashing = whitening[:, None] * learn_rotation(vectors * whitening, 64, rng)
    points = {"edges": edges, "gradients": vectors, "shapes": shapes, "outlines": shapes}
    points["patch colour"] = colours
    part = {name: kmeans(each, CONCEPTS[name], rng) for name, each in points.items()}
    part |= {"mean": mean, "projection": projection, "hashing": hashing}
    return {name: array.astype(np.float16) for name, array in part.items()}


def _study(picture: PhotoSource, count: int, rng: np.random.Generator) -> list[F32]:
    """Return up to `count` regions of each kind."""
    grey, samples = regions.working_picture(read_photo(picture).rgb)
    if samples is None:
        samples = np.repeat(grey[::8, ::8, None], 3, axis=2)
    kinds = *regions.gradient_descriptors(grey), regions.colour_histograms(regions.colours(samples))
    return [rng.permutation(kind.reshape(-1, kind.shape[-1]))[:count] for kind in kinds]
