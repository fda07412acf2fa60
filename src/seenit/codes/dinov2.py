"""DINOv2-small (Oquab et al. 2023) on ONNX Runtime. Its graph is built from the published safetensors."""

import functools
import importlib.util
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import F32, U8
from seenit.records.options import DINOV2
from seenit.system.threads import usable_cores

WIDTH = 384  # of a token
PATCH = 14  # pixels
_HEADS = 6
_LEVELS = 64  # each side of 0, for a weight: with more, sums saturate on x86 CPUs that lack VNNI
_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"  # on the hub: other weights would spoil stored codes
_WEIGHTS = "model.safetensors"
_FUSED = "com.microsoft"  # the domain of ONNX Runtime's own operators
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's


def installed() -> bool:
    return all(map(importlib.util.find_spec, ("huggingface_hub", "onnx", "onnxruntime", "safetensors")))


@functools.cache
def load_network(location: str, quantised: bool = True) -> "Network":
    """Load DINOv2-small from a folder, or by its name from the model hub, which is asked only once."""
    if not installed():
        raise InputError("These places need DINOv2: install it with `pip install 'seenit[neural]'`.")
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    file = _from_hub() if location == DINOV2 else Path(location, _WEIGHTS)
    if not file.is_file():
        raise InputError(f"{location} is not a folder that holds {DINOV2}: name one with `--neural-model`.")
    try:
        weights = {name: each.astype(np.float32, copy=False) for name, each in load_file(file).items()}
    except (OSError, TypeError, SafetensorError) as error:
        raise InputError(f"DINOv2 cannot be loaded from {location}: {error}") from error
    try:
        return Network(weights, quantised)
    except (KeyError, ValueError) as error:
        raise InputError(f"{location} holds another network than {DINOV2}.") from error


def _from_hub() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(DINOV2, _WEIGHTS, revision=_REVISION), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(DINOV2, _WEIGHTS, revision=_REVISION))
    except Exception as error:  # the hub's client also lets through those of its HTTP library
        reason = str(error).partition("\n")[0]
        raise InputError(f"DINOv2 cannot be loaded from {DINOV2}: {reason}") from error


class Network:
    """If `quantised`, it multiplies 8-bit numbers, which is over twice as fast."""

    def __init__(self, weights: Mapping[str, F32], quantised: bool) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; otherwise it reports to its maker
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        positions = weights["embeddings.position_embeddings"][0]
        side = round((len(positions) - 1) ** 0.5)
        self._positions = positions[1:].reshape(side, side, WIDTH)
        self._class_token = weights["embeddings.cls_token"].reshape(WIDTH) + positions[0]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        graph = _Builder(weights, quantised).model(self._class_token)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __call__(self, pixels: U8) -> F32:
        """Return the class token, then a token for each patch of the (h, w, 3) `pixels`, row by row."""
        rows, columns = pixels.shape[0] // PATCH, pixels.shape[1] // PATCH
        values = ((pixels / np.float32(255) - _MEAN) / _DEVIATION).reshape(rows, PATCH, columns, PATCH, 3)
        patches = values.transpose(0, 2, 4, 1, 3).reshape(1, rows * columns, -1)
        inputs = {"patches": patches, "positions": _resized(self, rows, columns)}
        return self._session.run(None, inputs)[0][0]


@functools.lru_cache(maxsize=16)
def _resized(network: Network, rows: int, columns: int) -> F32:
    """Return (1, patches, WIDTH) the position embeddings, interpolated bicubically to a grid."""
    identity = np.eye(len(network._positions), dtype=np.float32)
    down, across = (
        cv2.resize(identity, (len(identity), count), interpolation=cv2.INTER_CUBIC)
        for count in (rows, columns)
    )
    return np.einsum("ry,cx,yxw->rcw", down, across, network._positions, optimize=True).reshape(1, -1, WIDTH)


class _Builder:
    """Writes the transformer as an ONNX graph. Methods take and return the names of its values."""

    def __init__(self, weights: Mapping[str, F32], quantised: bool) -> None:
        self._weights, self._quantised = weights, quantised
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def model(self, class_token: F32) -> bytes:
        from onnx import TensorProto, helper

        name = "embeddings.patch_embeddings.projection"
        projection = self._weights[f"{name}.weight"].reshape(WIDTH, 3 * PATCH**2)
        tokens = self._node(
            "Add", self._node("MatMul", "patches", projection.T), self._weights[f"{name}.bias"]
        )
        tokens = self._node("Concat", class_token[None, None], self._node("Add", tokens, "positions"), axis=1)
        for layer in range(sum(name.endswith(".norm1.weight") for name in self._weights)):
            tokens = self._layer(tokens, f"encoder.layer.{layer}")
        widths = {"patches": 3 * PATCH**2, "positions": WIDTH, self._norm(tokens, "layernorm"): WIDTH}
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, width])
            for name, width in widths.items()
        )
        graph = helper.make_graph(self._nodes, "dinov2", inputs, [output], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(_FUSED, 1)]
        return helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString()

    def _layer(self, tokens: str, name: str) -> str:
        normed = self._norm(tokens, f"{name}.norm1")
        parts = (self._linear(normed, f"{name}.attention.attention.{x}") for x in ("query", "key", "value"))
        attended = self._node("MultiHeadAttention", *parts, domain=_FUSED, num_heads=_HEADS)
        change = self._linear(attended, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        tokens = self._node("Add", tokens, change)
        hidden = self._node("Gelu", self._linear(self._norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1"))
        return self._node("Add", tokens, self._linear(hidden, f"{name}.mlp.fc2", f"{name}.layer_scale2"))

    def _norm(self, tokens: str, name: str) -> str:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self._node("LayerNormalization", tokens, scale, bias, epsilon=1e-6)

    def _linear(self, tokens: str, name: str, layer_scale: str | None = None) -> str:
        factors = self._weights[f"{layer_scale}.lambda1"] if layer_scale else np.float32(1)
        matrix, bias = self._weights[f"{name}.weight"].T * factors, self._weights[f"{name}.bias"] * factors
        if not self._quantised:
            return self._node("Add", self._node("MatMul", tokens, matrix), bias)
        steps = np.maximum(np.abs(matrix).max(axis=0), np.float32(1e-12)) / _LEVELS
        # Each token is scaled by itself, since a few have values that would leave the others no precision.
        peaks = self._node("ReduceMax", self._node("Abs", tokens), np.array([-1], np.int64))
        peaks = self._node("Add", peaks, np.array([1e-12], np.float32))
        scaled, whole = self._node("Div", tokens, peaks), np.round(matrix / steps).astype(np.int8)
        products = self._node("DynamicQuantizeMatMul", scaled, whole, steps, domain=_FUSED)
        return self._node("Add", self._node("Mul", products, peaks), bias)

    def _node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        from onnx import helper

        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value {len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        from onnx import numpy_helper

        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name
