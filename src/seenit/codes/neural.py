"""The `neural` extra: DINOv2's patches as one more kind of region, and its global descriptor as ITQ bits."""

import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from seenit.codes.concepts import CONCEPTS, SIGNATURE_BITS, Codebook, Grids
from seenit.codes.kmeans import kmeans
from seenit.codes.model import Model, ModelPart
from seenit.codes.products import aligned, multiply
from seenit.errors import InputError
from seenit.features.regions import grid_size
from seenit.hashing.hamming import pack_signs
from seenit.hashing.itq import learn_rotation, principal_directions
from seenit.jit.arrays import F32, U8
from seenit.media.photos import PhotoSource, read_photo
from seenit.records.options import DINOV2
from seenit.system.threads import usable_cores

_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # on the hub: other weights would spoil stored codes
_WIDTH = 384  # of DINOv2-small's tokens
_PATCH = 14  # pixels
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's


def installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("torch", "transformers"))


@functools.cache
def load_network(location: str) -> Any:
    """Load DINOv2-small from a folder, or by its name from the model hub, which is asked only once."""
    if not installed():
        raise InputError("These places need DINOv2: install it with `pip install 'seenit[neural]'`.")
    if location != DINOV2 and not (Path(location) / "config.json").is_file():
        raise InputError(f"{location} is not a folder that holds {DINOV2}: name one with `--neural-model`.")
    import torch
    from huggingface_hub import try_to_load_from_cache
    from transformers import Dinov2Model
    from transformers.utils import logging

    logging.disable_progress_bar()
    if torch.get_num_threads() > usable_cores():  # it does not know of a container's quota
        torch.set_num_threads(usable_cores())
    at_hand = location != DINOV2 or isinstance(
        try_to_load_from_cache(DINOV2, "model.safetensors", revision=_REVISION), str
    )
    try:
        network = Dinov2Model.from_pretrained(
            location, revision=_REVISION, use_safetensors=True, local_files_only=at_hand
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"DINOv2 cannot be loaded from {location}: {str(error).splitlines()[0]}") from error
    if (network.config.hidden_size, network.config.patch_size) != (_WIDTH, _PATCH):
        raise InputError(f"{location} holds another network than {DINOV2}.")
    return network.eval()


def run_network(location: str, pixels: U8) -> F32:
    """Return the class token, then a token for each patch of the (h, w, 3) `pixels`, row by row."""
    network = load_network(location)
    import torch

    values = torch.from_numpy((pixels / np.float32(255) - _MEAN) / _DEVIATION).permute(2, 0, 1)
    with torch.inference_mode():
        return network(pixel_values=values[None]).last_hidden_state[0].numpy()


def _tokens(location: str, rgb: U8) -> tuple[F32, F32]:
    """Return a picture's unit-length (384,) global descriptor and (h, w, 384) patches."""
    columns, rows = grid_size(rgb)
    pixels = cv2.resize(rgb, (_PATCH * columns, _PATCH * rows), interpolation=cv2.INTER_AREA)
    tokens = run_network(location, np.asarray(pixels, np.uint8))
    tokens = tokens / np.linalg.norm(tokens, axis=1, keepdims=True)
    return tokens[0], tokens[1:].reshape(rows, columns, _WIDTH)


class NeuralConcepts:
    """Reads pictures with the network at `location` and the model's "neural" part."""

    def __init__(self, part: ModelPart, location: str) -> None:
        self._location = location
        self._objects = Codebook(part["objects"], CONCEPTS["objects"])
        self._projection, self._hashing = aligned(part["projection"]), aligned(part["hashing"])
        self._mean = part["mean"].astype(np.float32)

    def load(self) -> None:
        """Load the network now, or raise the reason why it cannot be."""
        load_network(self._location)

    def read(self, rgb: U8) -> tuple[Grids, U8]:
        """Return a picture's concepts, and its signature of 96 bytes."""
        whole, patches = _tokens(self._location, rgb)
        vectors = multiply(patches.reshape(-1, _WIDTH), self._projection).reshape(*patches.shape[:2], -1)
        values = multiply((whole - self._mean)[None], self._hashing)
        bits = (2 * np.arange(SIGNATURE_BITS) + (values >= 0)).astype(np.int32)
        return {"objects": self._objects(vectors), "signature": bits}, pack_signs(values)[0]


def train_neural(pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator) -> ModelPart:
    """Learn the concepts of DINOv2's patches, and the ITQ rotation of its global descriptor."""
    studies = [_tokens(DINOV2, read_photo(picture).rgb) for picture in pictures]
    wholes = np.stack([whole for whole, _ in studies])
    patches = np.concatenate([each.reshape(-1, _WIDTH) for _, each in studies])
    projection = principal_directions(patches - patches.mean(axis=0), 64)
    part = {
        "projection": projection,
        "objects": kmeans(patches @ projection, CONCEPTS["objects"], rng),
        "mean": wholes.mean(axis=0),
        "hashing": learn_rotation(wholes - wholes.mean(axis=0), SIGNATURE_BITS, rng, iterations=10),
    }
    return {name: array.astype(np.float16) for name, array in part.items()}
