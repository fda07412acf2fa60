"""REVV signatures on the wire: alone, and frame after frame (Chen, Makar, Araujo and Girod 2014)."""

import numpy as np

from seenit.codes.revv import CELL_BITS, CELLS_AT
from seenit.errors import InputError
from seenit.jit.arrays import U32, Bool
from seenit.wire.bits import BitReader, BitWriter

SAME_FRAME = 0.9  # the share of a frame's cells that the last one had, above which SFP repeats it


def _layers(level: int) -> list[slice]:
    """Return the cells that each level adds, from the coarsest to this one."""
    ends = [CELLS_AT[each] for each in (3, 2, 1) if each >= level]
    return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def write_signature(writer: BitWriter, signature: U32, level: int) -> None:
    """Write layer after layer, so that a coarser level's bits are a prefix of a finer one's."""
    for layer in _layers(level):
        codes = signature[layer]
        writer.fields(codes > 0, 1)
        writer.fields(codes[codes > 0], CELL_BITS)


def read_signature(reader: BitReader, level: int) -> U32:
    signature = np.zeros(CELLS_AT[level], np.uint32)
    for layer in _layers(level):
        visited = layer.start + np.flatnonzero(reader.fields(layer.stop - layer.start, 1))
        signature[visited] = reader.fields(len(visited), CELL_BITS)
        if not signature[visited].all():
            raise InputError("The packet is damaged: a visited cell has the code 0.")
    return signature


def write_propagated(writer: BitWriter, held: U32, visited: Bool) -> U32:
    """Say which cells of the signature that both ends hold are still visited (SCP). Return the new one."""
    writer.flags(visited[held > 0])
    return np.where(visited, held, np.uint32(0))


def read_propagated(reader: BitReader, held: U32) -> U32:
    cells, signature = np.flatnonzero(held), held.copy()
    signature[cells[~reader.flags(len(cells))]] = 0
    return signature


def is_same_frame(before: Bool, now: Bool, threshold: float = SAME_FRAME) -> bool:
    """Say whether SFP may repeat the last signature, given the cells that two frames in a row visit."""
    return bool(np.count_nonzero(before & now) > threshold * np.count_nonzero(now))
