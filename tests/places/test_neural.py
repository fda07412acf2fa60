"""The `neural` extra, with a small random network in a folder, so that nothing is downloaded."""

import os

import numpy as np
import pytest
from scipy.special import erf, softmax

from seenit.codes import dinov2
from seenit.errors import InputError
from tests.pictures import picture

pytest.importorskip("onnxruntime")
safetensors = pytest.importorskip("safetensors.numpy")
save_file, load_file = safetensors.save_file, safetensors.load_file
LAYER = "encoder.layer.0."


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("network")
    linear = [f"attention.attention.{each}" for each in ("query", "key", "value")]
    linear += ["attention.output.dense", "mlp.fc1", "mlp.fc2"]
    shapes = {LAYER + name: (384, 384) for name in linear}
    shapes |= dict.fromkeys([LAYER + "norm1", LAYER + "norm2", "layernorm"], (384,))
    shapes["embeddings.patch_embeddings.projection"] = 384, 3, 14, 14
    weights = {f"{name}.weight": rng.normal(len(x) == 1, 0.05, x) for name, x in shapes.items()}
    weights |= {f"{name}.bias": rng.normal(0, 0.1, 384) for name in shapes}
    weights |= {f"{LAYER}layer_scale{n}.lambda1": rng.normal(0, 1, 384) for n in (1, 2)}
    weights["embeddings.cls_token"] = rng.normal(0, 1, (1, 1, 384))
    weights["embeddings.position_embeddings"] = rng.normal(0, 1, (1, 1 + 3 * 3, 384))
    save_file({name: each.astype(np.float32) for name, each in weights.items()}, folder / "model.safetensors")
    return folder


def slow_tokens(weights, pixels):
    def linear(x, name):
        return x @ weights[f"{name}.weight"].reshape(384, -1).T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    planes = ((pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).transpose(2, 0, 1)
    patches = np.array([planes[:, 14 * y :, 14 * x :][:, :14, :14].ravel() for y, x in np.ndindex(3, 3)])
    x = linear(patches, "embeddings.patch_embeddings.projection")
    x = np.vstack([weights["embeddings.cls_token"][0], x]) + weights["embeddings.position_embeddings"][0]
    parts = [
        np.hsplit(linear(norm(x, LAYER + "norm1"), f"{LAYER}attention.attention.{name}"), 6)
        for name in ("query", "key", "value")
    ]
    heads = np.hstack([softmax(q @ k.T / 8, axis=1) @ v for q, k, v in zip(*parts, strict=True)])
    x += linear(heads, LAYER + "attention.output.dense") * weights[LAYER + "layer_scale1.lambda1"]
    hidden = linear(norm(x, LAYER + "norm2"), LAYER + "mlp.fc1")
    hidden *= (1 + erf(hidden / 2**0.5)) / 2
    return norm(x + linear(hidden, LAYER + "mlp.fc2") * weights[LAYER + "layer_scale2.lambda1"], "layernorm")


@pytest.mark.parametrize(("quantised", "error"), [(False, 1e-3), (True, 0.1)])
def test_the_graph_is_a_vision_transformer(network, quantised, error):
    pixels = picture(0)[100:142, 100:142]
    expected = slow_tokens(load_file(network / "model.safetensors"), pixels)
    assert np.abs(dinov2.load_network(str(network), quantised)(pixels) - expected).max() < error
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_folder_without_dinov2_is_refused(local, tmp_path):
    def refused(reason):
        with pytest.raises(InputError, match=reason):
            local.places.learn(picture(0), place="hall", neural=tmp_path)

    refused("not a folder that holds")
    (tmp_path / "model.safetensors").write_text("not weights")
    refused("cannot be loaded")
    save_file({"weights": np.zeros(3, np.float32)}, tmp_path / "model.safetensors")
    refused("another network")


def test_it_can_be_turned_on_and_off_for_places_already_learned(local, network):
    local.places.learn(picture(0), place="hall")
    local.places.learn(picture(1), place="attic", neural=network)
    answer = local.places.locate(picture(0), concepts=True)

    assert answer.place == "hall"
    assert np.shape(answer.concepts["objects"]) == (14, 18)
    assert {"signature", "objects inside bands"} <= set(local.places.tuning().weights)
    assert local.check()

    local.places.learn(picture(2), place="cellar", neural=False)
    assert "signature" not in local.places.tuning().weights
    assert local.places.locate(picture(1)).place == "attic"


def test_without_the_extra_it_says_what_to_install(local, monkeypatch):
    monkeypatch.setattr(dinov2, "installed", lambda: False)
    with pytest.raises(InputError, match=r"seenit\[neural\]"):
        local.places.learn(picture(0), place="hall", neural=True)
    assert local.places.settings().neural is None
