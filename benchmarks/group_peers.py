"""The peers of `groups` on one pile of files. It runs in an environment of its own, without seenit:

    pip install imagededup pdqhash huggingface_hub safetensors
    python benchmarks/group_peers.py PILE OUTPUT.npz

For each peer it saves how alike every two files are, and the CPU seconds that encoding them took.
"""

import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pdqhash
import torch
from huggingface_hub import hf_hub_download
from imagededup import methods
from imagededup.utils import CustomModel
from imagededup.utils.models import MobilenetV3
from PIL import Image
from safetensors.torch import load_file
from torchvision.models import mobilenet_v3_small

_WEIGHTS = "timm/mobilenetv3_small_100.lamb_in1k"
_PLACES = {"conv_stem": 0, "bn1": 1, "blocks": 2}
_ORDER = ("conv_pw", "conv", "bn1", "conv_dw", "bn2", "se", "conv_pwl", "bn3")
_FIRST_ORDER = ("conv_dw", "bn1", "se", "conv_pw", "bn2")  # the first block has no expansion

Codes = tuple[np.ndarray, np.ndarray]  # (files, forms, D) and (files, D): likeness is the best product


def network() -> CustomModel:
    """Return imagededup's default network and preprocessing, with timm's ImageNet weights for it."""

    def place(name: str) -> tuple[int, ...]:
        top, *rest = name.split(".")
        if top != "blocks":
            return (_PLACES[top],)
        order = _FIRST_ORDER if rest[0] == "0" else _ORDER
        return _PLACES[top], int(rest[0]), int(rest[1]), order.index(rest[2]), "expand" in name

    weights, features = (
        load_file(hf_hub_download(_WEIGHTS, "model.safetensors")),
        mobilenet_v3_small().features,
    )
    theirs = sorted((name for name in weights if name.split(".")[0] in _PLACES), key=place)
    layers = [
        dict.fromkeys(name.rpartition(".")[0] for name in each) for each in (features.state_dict(), theirs)
    ]
    for own, other in zip(*layers, strict=True):
        layer = features.get_submodule(own)
        layer.load_state_dict({part: weights[f"{other}.{part}"] for part in layer.state_dict()})
        layer.eps = 1e-5  # that of timm's batch normalisation
    model = torch.nn.Sequential(features, torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()).eval()
    return CustomModel(_WEIGHTS, model, MobilenetV3.transform)


def by_network(cnn: methods.CNN, files: Sequence[Path]) -> Codes:
    encoded = cnn.encode_images(files[0].parent)
    vectors = np.array([encoded[file.name] for file in files])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors[:, None], vectors


def by_hash(name: str, files: Sequence[Path]) -> Codes:
    hasher = getattr(methods, name)(verbose=False)
    bits = [
        np.unpackbits(np.frombuffer(bytes.fromhex(hasher.encode_image(file)), np.uint8)) for file in files
    ]
    signs = 2.0 * np.array(bits) - 1
    return signs[:, None], signs


def by_pdq(files: Sequence[Path]) -> Codes:
    """With the hashes of all eight turns and mirror images, as its authors provide."""
    hashes = [pdqhash.compute_dihedral(np.asarray(Image.open(file).convert("RGB")))[0] for file in files]
    signs = 2.0 * np.array(hashes) - 1
    return signs, signs[:, 0]


def main() -> None:
    torch.set_num_threads(1)
    files, saved = sorted(Path(sys.argv[1]).glob("*.jpg")), {}
    peers: dict[str, Callable[[Sequence[Path]], Codes]] = {
        "CNN": partial(by_network, methods.CNN(False, network())),
        "PDQ": by_pdq,
        **{name: partial(by_hash, name) for name in ("PHash", "DHash", "AHash", "WHash")},
    }
    for name, encode in peers.items():
        started = time.process_time()
        forms, plain = encode(files)
        saved[f"{name} seconds"] = time.process_time() - started
        likeness = np.max([forms[:, form] @ plain.T for form in range(forms.shape[1])], axis=0)
        saved[name] = np.maximum(likeness, likeness.T).astype(np.float32)
    np.savez(sys.argv[2], **saved)


if __name__ == "__main__":
    main()
