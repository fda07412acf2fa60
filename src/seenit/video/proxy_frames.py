"""Very small copies of frames, which are cheap enough to compare at every frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from seenit.jit.arrays import F32, U8
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, load, splat, store

PREVIEW_SIDE = (
    320  # pixels of the picture that a proxy frame is made from; the proxy frame has a quarter of them
)
_BLOCK, _STRIDE = 8, 6  # pixels of a proxy frame
_PAD = 2 * WIDTH
_FAINT = 3.0  # grey levels of contrast that may be noise
_BLACK = 24  # the brightest that a letterbox gets
_DETAILED = 0.25 * _BLOCK**2  # the energy from which a block counts in full
_SAME, _OTHER = 0.12, 0.4  # errors at which a block starts to count as changed, and counts in full
_FEWEST_BLOCKS = 12  # a share is taken of at least this many, or noise would decide it


@dataclass(frozen=True, eq=False)
class Comparison:
    change: float  # the share of a frame's detail that another frame lacks, 0 to 1
    shift: tuple[float, float]  # where most of the rest lies in that other frame, in pixels of a proxy frame


@dataclass(frozen=True, eq=False)
class ProxyFrame:
    """A frame's local contrast, which fades and flashes hardly alter, without its black bars."""

    contrast: F32  # (h + 2 * _PAD, w + 2 * _PAD), zero outside the picture
    bounds: tuple[int, int, int, int]  # left, top, right, bottom of the picture in `contrast`
    sharpness: float  # comparable between frames that show the same
    blank: bool

    @classmethod
    def of(cls, preview: U8) -> "ProxyFrame":
        small = cv2.pyrDown(cv2.pyrDown(preview))
        contrast = np.zeros((small.shape[0] + 2 * _PAD, small.shape[1] + 2 * _PAD), np.float32)
        x, y, width, height = cv2.boundingRect((small > _BLACK).view(np.uint8))
        if min(width, height) < _BLOCK + 2:  # a dark scene, not a bar
            x, y, (height, width) = 0, 0, small.shape
        else:  # the outermost pixels are mixed with the bars
            x, y, width, height = x + 1, y + 1, width - 2, height - 2
        lit = small[y : y + height, x : x + width].astype(np.float32)
        detail = lit - cv2.blur(lit, (7, 7))
        variance = np.maximum(cv2.blur(detail * detail, (9, 9)), 0)
        x, y = x + _PAD, y + _PAD
        contrast[y : y + height, x : x + width] = detail / np.sqrt(variance + _FAINT**2)
        sharpness = cv2.norm(cv2.Laplacian(preview, cv2.CV_16S))
        return cls(contrast, (x, y, x + width, y + height), sharpness, bool(variance.max() < 1))

    def against(self, other: "ProxyFrame", shift: tuple[float, float] = (0, 0), reach: int = 7) -> Comparison:
        """Look for each block in `other`, within `reach` pixels, 7 at most, of where `shift` puts it."""
        if other.contrast.shape != self.contrast.shape:
            return Comparison(1.0, (0.0, 0.0))
        x, y = round(shift[0]), round(shift[1])
        change, dx, dy = _compare(self.contrast, other.contrast, *self.bounds, x, y, min(reach, 7))
        return Comparison(change, (dx, dy))


@kernel
def _compare(
    first: F32, second: F32, left: int, top: int, right: int, bottom: int, x0: int, y0: int, reach: int
) -> tuple[float, float, float]:
    errors = np.empty((2 * reach + 1, WIDTH), np.float32)
    votes = np.zeros((2, WIDTH), np.float64)
    changed = total = 0.0
    for y in range(top, bottom - _BLOCK + 1, _STRIDE):
        for x in range(left, right - _BLOCK + 1, _STRIDE):
            energy = _energy(first, x, y)
            weight = min(energy / _DETAILED, 1.0) ** 2
            total += weight
            if weight < 0.02:
                continue
            if not (7 <= x + x0 < second.shape[1] - _PAD and 7 <= y + y0 < second.shape[0] - _PAD):
                changed += weight
                continue
            _fill_errors(first, x, y, second, x + x0 - 7, y + y0 - reach, errors)
            row, lane = reach, 7
            for i in range(len(errors)):
                for j in range(7 - reach, 8 + reach):
                    if errors[i, j] < errors[row, lane]:
                        row, lane = i, j
            lost = min(max((errors[row, lane] / (energy + 1) - _SAME) / (_OTHER - _SAME), 0.0), 1.0)
            changed += weight * lost
            votes[0, lane] += weight * (1 - lost)
            votes[1, row - reach + 7] += weight * (1 - lost)
    return changed / max(total, _FEWEST_BLOCKS), x0 + _median(votes[0]), y0 + _median(votes[1])


@kernel(inline=True)
def _energy(contrast: F32, x: int, y: int) -> float:
    energy = 0.0
    for row in range(y, y + _BLOCK):
        for column in range(x, x + _BLOCK):
            energy += contrast[row, column] ** 2
    return energy


@kernel(inline=True)
def _fill_errors(first: F32, x: int, y: int, second: F32, left: int, top: int, errors: F32) -> None:
    """Sum the squared differences between a block and those of `second`, 16 side by side at a time."""
    for step in range(len(errors)):
        even = odd = splat(0)
        for row in range(_BLOCK):
            start = (top + step + row) * second.shape[1] + left
            for column in range(0, _BLOCK, 2):
                a = load(second, start + column) - splat(first[y + row, x + column])
                b = load(second, start + column + 1) - splat(first[y + row, x + column + 1])
                even, odd = even + a * a, odd + b * b
        store(errors, step * WIDTH, even + odd)


@kernel(inline=True)
def _median(votes: np.ndarray) -> int:
    """Return the median of the steps from -7 on that have these votes, or 0 if there are none."""
    half, below = votes.sum() / 2, 0.0
    for step in range(len(votes)):
        below += votes[step]
        if below > half:
            return step - 7
    return 0
