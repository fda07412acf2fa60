"""Background subtraction: which pixels of a frame are not the empty scene, its shadows or its light."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from seenit.jit.arrays import F64, U8

_LEAST_CHANGE = 14  # grey levels, as a mean over the three colours
_NOISE_TIMES = 4.5  # a change must also be this many times the pixel's usual one
_SHADE = 0.5, 1.2  # the share of its light that a pixel may keep in a shadow, or get in a glint
_SHADE_TINT = 0.07  # how far its colour may then stray, as a share of its brightness
_LEAST_SOLID = 0.15  # a patch with less than this outside the shade is a grey object, or only light
_FEWEST_PIXELS = 12
_UPDATE_S = 0.4
_LIGHT_S = 3.0  # how quickly the scene follows the light
_NOISE_S = 10.0
_GHOST_S = 1.0  # what has been still for this long is asked whether it is there at all
PARKED_S = 120.0  # and after this long it is part of the scene
_SQUARE = np.ones((3, 3), np.uint8)
_MEAN = np.full((1, 3), 1 / 3)


class Blob(NamedTuple):
    """Connected pixels that differ from the scene."""

    left: int
    top: int
    mask: U8  # of ones and zeros, as large as its box
    colours: U8  # the frame within that box
    area: int

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return self.left, self.top, self.left + self.mask.shape[1], self.top + self.mask.shape[0]

    @property
    def window(self) -> tuple[slice, slice]:
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)


def gain_of(frame: U8, scene: U8) -> F64:
    """Return how many times as bright as the scene a frame is, in each colour."""
    ours, theirs = (picture[4::12, 4::12].reshape(-1, 3) + 1.0 for picture in (frame, scene))
    return np.median(ours / theirs, axis=0)


def lit(picture: Any, gain: F64) -> Any:
    return cv2.transform(picture, np.diag(gain))


def median_of(frames: Sequence[U8]) -> U8:
    """Return what most frames show at each pixel, once they are all in the light of the first."""
    stack = [lit(frame, 1 / gain_of(frame, frames[0])) for frame in frames]
    for turn in range(len(stack)):  # a sorting network: `np.median` takes twenty times as long
        for at in range(turn % 2, len(stack) - 1, 2):
            stack[at : at + 2] = np.minimum(*stack[at : at + 2]), np.maximum(*stack[at : at + 2])
    return stack[len(stack) // 2]


def difference(first: Any, second: Any) -> Any:
    return cv2.transform(cv2.absdiff(first, second), _MEAN)


def changed_share(frame: U8, expected: U8) -> float:
    return float((difference(frame[::4, ::4], expected[::4, ::4]) > 1.5 * _LEAST_CHANGE).mean())


def stirred_share(frame: U8, expected: U8) -> float:
    """Like `changed_share`, but it feels even a faint texture move, as noise is averaged away first."""
    ours, theirs = (cv2.blur(picture, (4, 4))[::4, ::4] for picture in (frame, expected))
    return float((difference(ours, theirs) > _LEAST_CHANGE / 3).mean())


class Background:
    """The empty scene and its noise. Both follow the frames, except under objects: so these may stop."""

    def __init__(self, frames: Sequence[U8]) -> None:
        self.scene = median_of(frames)
        self._exact = self.scene.astype(np.float32)
        changes = [difference(frame, lit(self.scene, gain_of(frame, self.scene))) for frame in frames]
        self._noise = np.minimum(changes, _LEAST_CHANGE).mean(axis=0, dtype=np.float32)
        self._still_s = np.zeros(self.scene.shape[:2], np.float32)
        self._earlier, self._updated_s = self.scene, -np.inf
        self._set_threshold()

    def blobs(self, frame: U8, expected: U8, gain: F64, time_s: float) -> list[Blob]:
        """Find the objects in a steadied frame, given the scene as it is `expected` in that frame's light."""
        change = difference(frame, expected)
        changed = (change > self._threshold).view(np.uint8)
        mask = np.zeros_like(changed)
        for patch in _components(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, _SQUARE), frame):
            solid = patch.mask & changed[patch.window] & ~_shaded(patch.colours, expected[patch.window])
            if np.count_nonzero(solid) >= _LEAST_SOLID * patch.area:
                mask[patch.window] |= solid
            elif _is_grey_object(patch, frame, expected):
                mask[patch.window] |= patch.mask
        closed = cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_CLOSE, _SQUARE)
        blobs = list(_components(closed, frame))
        if (passed_s := time_s - self._updated_s) >= _UPDATE_S:
            self._update(frame, gain, change, closed, blobs, min(passed_s, 1.0))
            self._updated_s = time_s
        return blobs

    def _update(self, frame: U8, gain: F64, change: U8, mask: Any, blobs: list[Blob], step_s: float) -> None:
        self._exact = lit(self._exact, gain)
        free = 1 - cv2.dilate(mask, _SQUARE, iterations=2)
        cv2.accumulateWeighted(frame, self._exact, step_s / _LIGHT_S, free)
        cv2.accumulateWeighted(np.minimum(change, _LEAST_CHANGE), self._noise, step_s / _NOISE_S, free)
        self._still_s += step_s
        self._still_s *= mask & (difference(frame, self._earlier) < self._threshold)
        for blob in blobs:
            still_s = np.quantile(self._still_s[blob.window][blob.mask > 0], 0.2, method="lower")
            # Where something has left, the outline is in the scene and not in the frame.
            if still_s > PARKED_S or (still_s > _GHOST_S and _outline(blob, frame, self.scene) < 2):
                self._exact[blob.window] = blob.colours
        self.scene, self._earlier = cv2.convertScaleAbs(self._exact), frame
        self._set_threshold()

    def _set_threshold(self) -> None:
        self._threshold = np.maximum(cv2.convertScaleAbs(self._noise, alpha=_NOISE_TIMES), _LEAST_CHANGE)


def _components(mask: Any, frame: U8) -> Iterator[Blob]:
    """Go by outlines, which in a mask that is mostly empty is far quicker than labelling each pixel."""
    for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        left, top, width, height = cv2.boundingRect(outline)
        if width * height >= _FEWEST_PIXELS:
            window = slice(top, top + height), slice(left, left + width)
            own = np.zeros((height, width), np.uint8)
            cv2.drawContours(own, [outline], 0, [1], cv2.FILLED, offset=(-left, -top))
            own &= mask[window]
            if (area := cv2.countNonZero(own)) >= _FEWEST_PIXELS:
                yield Blob(left, top, own, frame[window].copy(), area)


def _shaded(seen: U8, expected: U8) -> Any:
    """Tell which pixels have the scene's colour at another brightness, after Horprasert et al. (1999)."""
    ours, theirs = seen.astype(np.float32), expected.astype(np.float32) + 1
    both, own, other = (
        np.einsum("yxc,yxc->yx", *pair) for pair in ((ours, theirs), (ours, ours), (theirs, theirs))
    )
    light = both / other
    return (light > _SHADE[0]) & (light < _SHADE[1]) & (own - light * both < _SHADE_TINT**2 * own)


def _is_grey_object(patch: Blob, frame: U8, scene: U8) -> bool:
    """Tell an object of the ground's colour from light, which has soft edges or lets the ground show."""
    if patch.area < 4 * _FEWEST_PIXELS or _outline(patch, frame, scene) < 1.5 * _LEAST_CHANGE:
        return False
    inside = cv2.erode(patch.mask, _SQUARE, borderValue=[0]) > 0
    ours, theirs = patch.colours[inside, 1], scene[patch.window][inside, 1]
    textured = len(ours) >= _FEWEST_PIXELS and min(ours.std(), theirs.std()) > 2
    return not (textured and np.corrcoef(ours, theirs)[0, 1] > 0.6)


def _outline(blob: Blob, frame: U8, scene: U8) -> float:
    """Return by how many grey levels a blob's outline is sharper in the frame than in the scene."""
    left, top, right, bottom = blob.box
    x, y = max(left - 2, 0), max(top - 2, 0)
    window = slice(y, bottom + 2), slice(x, right + 2)
    mask = np.zeros(frame[window].shape[:2], np.uint8)
    mask[top - y : bottom - y, left - x : right - x] = blob.mask
    rim, ours, theirs = (
        cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, _SQUARE)
        for picture in (mask, frame[window], scene[window])
    )
    return (sum(cv2.mean(ours, rim)) - sum(cv2.mean(theirs, rim))) / 3
