"""The model part and channel "look": 32 bytes that are near each other for pictures that look alike."""

from collections.abc import Sequence

import numpy as np

from seenit.codes.model import Model, ModelPart
from seenit.features.look import describe_look
from seenit.hashing.hamming import pack_signs
from seenit.hashing.itq import learn_rotation, principal_directions
from seenit.jit.arrays import F32
from seenit.media.photos import Photo, PhotoSource, read_photo

LOOK = "look"
_BITS = 256
_BROAD_DIMENSIONS, _DIMENSIONS = 192, 64  # before and after directions that cropping moves are damped
_CROPS = 8  # of each training picture
_SMALLEST_CROP = 0.6  # of a side
_RIDGE = 1.2  # as a share of the mean variance among one picture's crops
_WHITENING = 0.25  # the exponent of whitening: 1 would give every direction the same variance


def project_look(photo: Photo, model: Model) -> F32:
    """Return the (256,) values whose signs are the photo's code."""
    part, rgb = model.part(LOOK), photo.rgb
    return (describe_look(photo.grey, rgb) - part["mean"]) @ part["directions"] @ part["rotation"]


def encode_look(photo: Photo, model: Model) -> bytes:
    return pack_signs(project_look(photo, model)).tobytes()


def train_look(pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator) -> ModelPart:
    """Learn directions in which pictures differ but crops and mirror images of one do not, then ITQ."""
    crops = np.array([_describe_crops(read_photo(picture), rng) for picture in pictures])  # (N, crops, d)
    mean = crops.mean(axis=(0, 1))
    centred = (crops - mean).reshape(-1, len(mean))
    broad = principal_directions(centred, _BROAD_DIMENSIONS)
    framing = (crops - crops.mean(axis=1, keepdims=True)).reshape(centred.shape) @ broad
    variances, axes = np.linalg.eigh(framing.T @ framing)
    steady = broad @ axes / np.sqrt(variances + _RIDGE * variances.mean())
    directions = steady @ principal_directions(centred @ steady, _DIMENSIONS)
    directions /= (centred @ directions).std(axis=0) ** _WHITENING
    rotation = learn_rotation(centred @ directions, _BITS, rng)
    return {"mean": mean, "directions": directions, "rotation": rotation}


def _describe_crops(photo: Photo, rng: np.random.Generator) -> list[F32]:
    rgb, grey = photo.rgb, photo.grey
    descriptors = []
    for number in range(_CROPS):
        height, width = np.ceil(rng.uniform(_SMALLEST_CROP, 1, 2) * grey.shape).astype(int)
        top, left = rng.integers(len(grey) - height + 1), rng.integers(grey.shape[1] - width + 1)
        window, way = np.s_[top : top + height, left : left + width], -1 if number % 2 else 1
        descriptors.append(describe_look(grey[window][:, ::way], rgb[window][:, ::way]))
    return descriptors
