"""The model's pictures of "anywhere else", against which learned places are told from all others.

A picture is held as its *profile*: the square roots of its events' shares, in 8 bits, for the sets that
change least with the light and the camera. No picture can be made from that.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from seenit.codes.concepts import SIGNATURE_BITS, Concepts
from seenit.codes.model import Model, ModelPart
from seenit.codes.neural import NeuralConcepts
from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.media.photos import PhotoSource, read_photo
from seenit.places.graph import N_EVENTS, SETS, STARTS, Graph
from seenit.records.options import DINOV2

BACKGROUND, NEURAL_BACKGROUND = "background", "neural-background"  # parts of a model
_UNLEARNED = "texture", "coarse texture"  # kinds of region whose concepts are the same in every model
_KINDS = *_UNLEARNED, "edges", "gradients", "shapes", "signature"
_NUMBERS = [
    number
    for kind in _KINDS
    for number, each in enumerate(SETS)
    if each.first == kind and each.second in (None, "bands")
]
BOUNDS = np.cumsum([0, *np.diff(STARTS)[_NUMBERS]])  # of each set in a profile; the signature is last
_COLUMNS = np.full(N_EVENTS, BOUNDS[-1])
_COLUMNS[np.concatenate([np.arange(*STARTS[n : n + 2]) for n in _NUMBERS])] = np.arange(BOUNDS[-1])


def profile(shares: Graph) -> U8:
    roots = np.zeros(BOUNDS[-1] + 1, np.uint8)  # the last takes the events of all other sets
    roots[_COLUMNS[shares.events]] = np.rint(255 * np.sqrt(shares.counts))
    return roots[:-1]


def background_of(model: Model) -> U8:
    """Return the (B, columns) profiles of a model's background, with 0 for sets that it cannot supply.

    A model that has none borrows the shipped one, as far as their concepts are the same.
    """
    owner = model if BACKGROUND in model else Model.shipped()
    try:
        stored = np.frombuffer(zlib.decompress(owner.part(BACKGROUND)["profiles"].tobytes()), np.uint8)
        profiles = np.pad(stored.reshape(BOUNDS[-2], -1).T, ((0, 0), (0, 2 * SIGNATURE_BITS)))
        if owner.digest("concepts") != model.digest("concepts"):
            profiles[:, BOUNDS[2 * len(_UNLEARNED)] :] = 0
        if NEURAL_BACKGROUND in owner and _same_signatures(owner.part("neural"), model.part("neural")):
            bits = np.unpackbits(owner.part(NEURAL_BACKGROUND)["signatures"], axis=1)
            events = BOUNDS[-2] + 2 * np.arange(SIGNATURE_BITS) + bits
            np.put_along_axis(profiles, events, round(255 / SIGNATURE_BITS**0.5), axis=1)
    except (KeyError, IndexError, TypeError, ValueError, zlib.error) as error:
        raise InputError("The model's background of places is damaged.") from error
    return profiles


def _same_signatures(one: ModelPart, other: ModelPart) -> bool:
    """Not by digest: another version of the network's runtime trains the same part but for rounding."""
    return np.allclose(one["hashing"], other["hashing"], atol=1e-2)


def train_background(pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator) -> ModelPart:
    concepts = Concepts(model.part("concepts"))
    profiles = np.stack([profile(Graph.of(concepts.read(read_photo(x).rgb)[0]).shares()) for x in pictures])
    return {"profiles": np.frombuffer(zlib.compress(profiles[:, : BOUNDS[-2]].T.tobytes(), 9), np.uint8)}


def train_neural_background(
    pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator
) -> ModelPart:
    """Return DINOv2's signatures of the background's pictures, in the same order."""
    reader = NeuralConcepts(model.part("neural"), DINOV2, quantised=False)
    bits = [reader.read(read_photo(each).rgb)[0]["signature"][0] % 2 for each in pictures]
    return {"signatures": np.packbits(bits, axis=1)}
