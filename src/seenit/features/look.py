"""One descriptor of a whole picture's look: where its edges run, its fine texture and its colours.

The edges are laid out as in GIST (Oliva and Torralba, 2001) and the texture is a census histogram as in
CENTRIST (Wu and Rehg, 2011). A grey picture simply has no colour.
"""

import functools
from typing import cast

import cv2
import numpy as np

from seenit.features.regions import textures
from seenit.jit.arrays import F32, U8
from seenit.jit.kernels import kernel

_SIDE = 128  # pixels: every picture is squeezed to this square, which is then halved twice
_SCALES = 3
_CELLS = 4  # along each side, for edges and for colours
_BANDS = 16  # rows are summed in bands before they are shared among cells
_ORIENTATIONS = 8
_COLOUR_SIDE = 32
_LEVELS = 4  # of red, green and blue
_FAINT = 12.0  # grey levels: stronger edges all count about the same, whatever the light
_EDGE_WEIGHT, _TEXTURE_WEIGHT, _PALETTE_WEIGHT, _LAYOUT_WEIGHT = 1.0, 0.8, 0.25, 0.25

_ANGLES = np.arange(_ORIENTATIONS) * np.pi / _ORIENTATIONS
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)
_BITS_REVERSED = np.array([int(f"{pattern:08b}"[::-1], 2) for pattern in range(256)])  # the model's order
_OPPONENTS = np.array([[0.2, 0.2, 0.2], [1, -1, 0], [0.5, 0.5, -1]], np.float32).T / 255


@functools.cache
def _cell_weights(count: int) -> F32:
    """Return (cells, count) weights that share each position between the two nearest cells."""
    centres = (np.arange(count) + 0.5) / count * _CELLS - 0.5
    weights = np.maximum(1 - np.abs(centres - np.arange(_CELLS)[:, None]), 0)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def describe_look(grey: U8, rgb: U8) -> F32:
    """Return the descriptor of one picture, given as (h, w) and as (h, w, 3)."""
    pixels = cast(U8, cv2.resize(grey, (2 * _SIDE, 2 * _SIDE)))
    edges, texture = [], []
    for _ in range(_SCALES):
        pixels = cast(U8, cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        inner = len(pixels) - 2
        bands = _edge_bands(pixels, _DIRECTIONS).reshape(_BANDS, -1)
        edges.append(
            (_cell_weights(_BANDS) @ bands).reshape(-1, inner) @ _cell_weights(inner).T * (_BANDS / inner)
        )
        texture.append(_census(pixels) / inner**2)
    palette, layout = _colours(rgb)
    roots = np.sqrt(np.ravel(edges))
    return np.concatenate(
        [
            _EDGE_WEIGHT * roots / (np.linalg.norm(roots) + 1e-3),
            _TEXTURE_WEIGHT * np.sqrt(np.ravel(texture)),
            _PALETTE_WEIGHT * np.sqrt(palette),
            _LAYOUT_WEIGHT * layout.ravel(),
        ],
        dtype=np.float32,
    )


def _colours(rgb: U8) -> tuple[np.ndarray, np.ndarray]:
    """Return the share of each coarse colour, and each cell's mean brightness and two opponent colours."""
    small = cv2.resize(rgb, (_COLOUR_SIDE, _COLOUR_SIDE))
    counts = cv2.calcHist([small], [0, 1, 2], None, [_LEVELS] * 3, [0, 256] * 3)
    weights = _cell_weights(_COLOUR_SIDE)
    rows = (weights @ small.reshape(_COLOUR_SIDE, -1)).reshape(_CELLS, _COLOUR_SIDE, 3)
    return counts.ravel() / _COLOUR_SIDE**2, weights @ rows @ _OPPONENTS


@kernel(fastmath=True)
def _edge_bands(pixels: U8, directions: F32) -> F32:
    """Return the (bands, orientations, side - 2) strength of edges, summed over each band of rows."""
    inner = len(pixels) - 2
    bands = np.zeros((_BANDS, _ORIENTATIONS, inner), np.float32)
    across, down, floor = (
        np.empty(inner, np.float32),
        np.empty(inner, np.float32),
        np.empty(inner, np.float32),
    )
    for y in range(inner):
        for x in range(inner):
            gx = np.float32(pixels[y + 1, x + 2]) - np.float32(pixels[y + 1, x])
            gy = np.float32(pixels[y + 2, x + 1]) - np.float32(pixels[y, x + 1])
            length = np.sqrt(gx * gx + gy * gy)
            scale = np.float32(1) / (length + np.float32(_FAINT))
            across[x], down[x], floor[x] = gx * scale, gy * scale, length * scale * directions[1, 0]
        band = y * _BANDS // inner
        for turn in range(_ORIENTATIONS):  # an edge counts only for the two orientations beside its own
            cosine, sine = directions[turn, 0], directions[turn, 1]
            for x in range(inner):
                bands[band, turn, x] += max(
                    abs(across[x] * cosine + down[x] * sine) - floor[x], np.float32(0)
                )
    return bands


def _census(pixels: U8) -> F32:
    """Count the pixels by which of their eight neighbours are brighter."""
    return np.bincount(textures(pixels).ravel(), minlength=256)[_BITS_REVERSED].astype(np.float32)
