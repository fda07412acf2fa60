"""The container of a device's files: arrays in a row, each after its length in bytes, as a uint64."""

import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import U8


def joined(*arrays: np.ndarray | bytes) -> bytes:
    """Each section is padded to a multiple of 8 bytes, so that the next can be viewed as any type."""
    sections = [each if isinstance(each, bytes) else each.tobytes() for each in arrays]
    return b"".join(len(each).to_bytes(8, "little") + each + bytes(-len(each) % 8) for each in sections)


class Sections:
    """Reads them in turn."""

    _rest: U8

    def __init__(self, data: U8) -> None:
        self._rest = data

    def take(self) -> U8:
        size = self._rest[:8].view(np.int64)[0] if len(self._rest) >= 8 else -1
        if not 0 <= size <= len(self._rest) - 8:
            raise InputError("A file of the scanner is damaged.")
        section = self._rest[8 : 8 + size]
        self._rest = self._rest[8 + (size + 7) // 8 * 8 :]
        return section


def require(sound: bool) -> None:
    """Kernels check no bounds, so what a file says must be checked before they see it."""
    if not sound:
        raise InputError("A file of the scanner is damaged.")
