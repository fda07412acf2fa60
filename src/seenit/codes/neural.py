"""The `neural` extra: DINOv2's patches as one more kind of region, and its global descriptor as ITQ bits."""

from collections.abc import Sequence

import cv2
import numpy as np

from seenit.codes.concepts import CONCEPTS, SIGNATURE_BITS, Codebook, Grids
from seenit.codes.dinov2 import PATCH, WIDTH, load_network
from seenit.codes.kmeans import kmeans
from seenit.codes.model import Model, ModelPart
from seenit.codes.products import aligned, multiply
from seenit.features.regions import grid_size
from seenit.hashing.hamming import pack_signs
from seenit.hashing.itq import learn_rotation, principal_directions
from seenit.jit.arrays import F32, U8
from seenit.media.photos import PhotoSource, read_photo
from seenit.records.options import DINOV2


def _tokens(location: str, rgb: U8, quantised: bool) -> tuple[F32, F32]:
    """Return a picture's unit-length (384,) global descriptor and (h, w, 384) patches."""
    columns, rows = grid_size(rgb)
    pixels = cv2.resize(rgb, (PATCH * columns, PATCH * rows), interpolation=cv2.INTER_AREA)
    tokens = load_network(location, quantised)(np.asarray(pixels, np.uint8))
    tokens = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
    return tokens[0], tokens[1:].reshape(rows, columns, WIDTH)


class NeuralConcepts:
    """Reads pictures with the network at `location` and the model's "neural" part."""

    def __init__(self, part: ModelPart, location: str, quantised: bool = True) -> None:
        self._location, self._quantised = location, quantised
        self._objects = Codebook(part["objects"], CONCEPTS["objects"])
        self._projection, self._hashing = aligned(part["projection"]), aligned(part["hashing"])
        self._mean = part["mean"].astype(np.float32)

    def load(self) -> None:
        """Load the network now, or raise the reason why it cannot be."""
        load_network(self._location, self._quantised)

    def read(self, rgb: U8) -> tuple[Grids, U8]:
        """Return a picture's concepts, and its signature of 96 bytes."""
        whole, patches = _tokens(self._location, rgb, self._quantised)
        vectors = multiply(patches.reshape(-1, WIDTH), self._projection).reshape(*patches.shape[:2], -1)
        values = multiply((whole - self._mean)[None], self._hashing)
        bits = (2 * np.arange(SIGNATURE_BITS) + (values >= 0)).astype(np.int32)
        return {"objects": self._objects(vectors), "signature": bits}, pack_signs(values)[0]


def train_neural(pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator) -> ModelPart:
    """Learn the concepts of DINOv2's patches, and the ITQ rotation of its global descriptor."""
    studies = [_tokens(DINOV2, read_photo(picture).rgb, quantised=False) for picture in pictures]
    wholes = np.stack([whole for whole, _ in studies])
    patches = np.concatenate([each.reshape(-1, WIDTH) for _, each in studies])
    projection = principal_directions(patches - patches.mean(axis=0), 64)
    part = {
        "projection": projection,
        "objects": kmeans(patches @ projection, CONCEPTS["objects"], rng),
        "mean": wholes.mean(axis=0),
        "hashing": learn_rotation(wholes - wholes.mean(axis=0), SIGNATURE_BITS, rng, iterations=10),
    }
    return {name: array.astype(np.float16) for name, array in part.items()}
