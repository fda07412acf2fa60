"""The change detector: a convolutional network of 16,000 weights that reads the cues of a grid of cells.

For each cell it says whether the two pictures show the same print, other print, the same in another colour,
or nothing that can be compared, such as a hand, glare or the background. It is `training.detector.Detector`
as a kernel: each layer takes 16 channels to 16, which is one vector a cell.
"""

import numpy as np

from seenit.jit.arrays import F32
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, load, splat, store

CLASSES = ("same", "other_print", "other_colour", "apart")
N_CLASSES = len(CLASSES)
DILATIONS = np.array([1, 2, 4, 1, 2, 1])
CONTEXT_LAYER = 3  # before which every cell hears of the whole grid
_BORDER = 4  # the largest dilation

# The weights are one (rows, 16) array. A layer has a row of biases, then a row for each of its inputs.
_WIDE, _SQUARE, _NARROW = 1 + 2 * WIDTH, 1 + 9 * WIDTH, 1 + WIDTH
N_ROWS = 5 * _WIDE + len(DILATIONS) * _SQUARE + 2 * _NARROW


@kernel
def detect_changes(cues: F32, weights: F32) -> tuple[F32, float]:
    """Return each cell's (4, rows, columns) chances, and the log-odds that the pictures show one thing."""
    _, rows, columns = cues.shape
    pitch = columns + _BORDER  # one border lies between a row's end and the next one's start
    first, end = _BORDER * (pitch + 1), (_BORDER + rows) * pitch
    size = end + _BORDER * (pitch + 2)
    inputs, hidden = np.zeros((2 * size, WIDTH), np.float32), np.zeros((2 * size, WIDTH), np.float32)
    state, visible = np.zeros((size, WIDTH), np.float32), np.zeros(size, np.float32)
    for row in range(rows):
        for column in range(columns):
            cell = first + row * pitch + column
            visible[cell] = cues[0, row, column]
            for cue in range(2 * WIDTH):
                inputs[cell + cue // WIDTH * size, cue % WIDTH] = cues[cue, row, column]
    taps, at = np.zeros(9, np.int64), 0
    taps[1] = size
    for half in range(2):
        _add_layer(inputs, taps[:2], weights[at:], visible, first, end, hidden[half * size :])
        at += _WIDE
    _rectify(hidden, inputs)
    _add_layer(inputs, taps[:2], weights[at:], visible, first, end, state)
    at += _WIDE
    for layer in range(len(DILATIONS)):
        _rectify(state, hidden)
        if layer == CONTEXT_LAYER:
            context = _from_pooled(hidden, visible, weights[at:])
            for cell in range(first, end):
                store(
                    state, cell * WIDTH, load(state, cell * WIDTH) + splat(visible[cell]) * load(context, 0)
                )
            at += _WIDE
        for tap in range(9):
            taps[tap] = DILATIONS[layer] * ((tap // 3 - 1) * pitch + tap % 3 - 1)
        _add_layer(hidden, taps, weights[at:], visible, first, end, state)
        at += _SQUARE
    _rectify(state, hidden)
    head = _from_pooled(hidden, visible, weights[at:])
    at += _WIDE
    odds = weights[at, 0]
    for channel in range(WIDTH):
        odds += max(head[channel], np.float32(0)) * weights[at + 1 + channel, 0]
    scores = np.zeros((size, WIDTH), np.float32)
    _add_layer(hidden, taps[4:5], weights[at + _NARROW :], visible, first, end, scores)
    chances = np.zeros((N_CLASSES, rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            cell, total = first + row * pitch + column, 0.0
            for kind in range(N_CLASSES):
                chances[kind, row, column] = np.exp(min(scores[cell, kind] - scores[cell, 0], 40))
                total += chances[kind, row, column]
            for kind in range(N_CLASSES):
                chances[kind, row, column] *= visible[cell] / total
    return chances, odds


@kernel(borrows=True)
def _add_layer(
    source: F32, taps: np.ndarray, weights: F32, visible: F32, first: int, end: int, target: F32
) -> None:
    """Add a convolution of `source` to the visible cells of `target`. Four at once keep the CPU busy."""
    for cell in range(first, end, 4):
        if visible[cell] + visible[cell + 1] + visible[cell + 2] + visible[cell + 3] == 0:
            continue
        a = b = c = d = load(weights, 0)
        for tap in range(len(taps)):
            near = source[cell + taps[tap] :]
            for channel in range(WIDTH):
                weight = load(weights, (1 + tap * WIDTH + channel) * WIDTH)
                a += splat(near[0, channel]) * weight
                b += splat(near[1, channel]) * weight
                c += splat(near[2, channel]) * weight
                d += splat(near[3, channel]) * weight
        for run, total in enumerate((a, b, c, d)):
            at = (cell + run) * WIDTH
            store(target, at, load(target, at) + splat(visible[cell + run]) * total)


@kernel(borrows=True)
def _rectify(source: F32, target: F32) -> None:
    for at in range(0, source.size, WIDTH):
        store(target, at, max(load(source, at), splat(0)))


@kernel
def _from_pooled(source: F32, visible: F32, weights: F32) -> F32:
    """Apply a layer to the mean and the maximum of each channel."""
    total, most, count = splat(0), splat(0), 1.0
    for cell in range(len(visible)):
        total, most = total + load(source, cell * WIDTH), max(most, load(source, cell * WIDTH))
        count += visible[cell]
    pooled, result = np.empty(2 * WIDTH, np.float32), load(weights, 0)
    store(pooled, 0, total * splat(1 / count))
    store(pooled, WIDTH, most)
    for channel in range(2 * WIDTH):
        result += splat(pooled[channel]) * load(weights, (1 + channel) * WIDTH)
    store(pooled, 0, result)
    return pooled
