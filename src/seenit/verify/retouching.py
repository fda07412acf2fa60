"""Laying two versions of one picture on each other, and finding where one has been changed.

A second photo of a thing never fits the first pixel for pixel, and needs the allowances of `comparison`. An
edited copy does fit, whatever was done to its tones, so a far smaller change can be seen.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from seenit.features.geometry import area_of, carry_points, corners_of, for_opencv
from seenit.jit.arrays import F32, F64, U8, Bool
from seenit.media.photos import Box

_BLUR = 0.9  # pixels, which hides the blocks of JPEG and the ways of resampling
_WINDOW = 7  # pixels a side, within which the two are correlated
_NOISE = 60.0  # squared tones of disagreement that mean nothing
_CHANGED = 0.42  # the share of a window's variance in which the two must disagree
_TEXTURE = 9.0  # the least variance of a window that is not blank
_FAINT, _NOISY = 0.04, 60.0  # or less, where the rest fits well: this, and more for each unit of its misfit
_IN_PHOTOS = 0.16  # and this, since a change of tones is never quite even
_EXACT, _EXACT_SHARE = 0.012, 0.2  # the disagreement that so much of a copy's detail stays under
_GENTLE, _HARD = 4.0, 450.0  # variances: of the faintest texture, and of a window on a letter's edge
_ALIKE = 0.25
_OF_DETAIL, _OF_ALL = 0.1, 0.03  # that is gentle, in a photo
_FEWEST_PIXELS, _FEWEST_CHANGED = 400, 8
PLAIN_TONES = 10  # within which paper, or a bar, varies
_PAPER, _SHEET = 0.22, 0.65  # of a print, at least; and of a form
_NEAR = 30  # changes closer than the picture's side over this are one


@dataclass(frozen=True, eq=False)
class ChangedPatch:
    box: tuple[int, int, int, int]  # in a superposition's planes
    area: int
    window: tuple[slice, slice]  # the box, as an index
    mask: Bool  # within the box


@dataclass(frozen=True, eq=False)
class Superposition:
    """Two pictures in the frame of the first, at the resolution of the coarser. Planes are (h, w)."""

    first_from_plane: F64
    shared: Bool  # where both have pixels
    tones: tuple[F32, F32]
    variances: tuple[F32, F32]  # nearby, with the second brought to the contrast of the first
    disagreement: F32  # 0 where the two vary alike, and about 1 where they have nothing in common

    @cached_property
    def detailed(self) -> Bool:
        """Where either has something to compare."""
        return (np.maximum(*self.variances) > _TEXTURE) & self.shared

    @cached_property
    def _detail_disagreement(self) -> F32:
        return np.sort(self.disagreement[::2, ::2][self.detailed[::2, ::2]])

    def misfit(self, share: float = 0.5) -> float:
        """Return the disagreement that so much of the detail stays under."""
        ordered = self._detail_disagreement
        return float(ordered[int(share * len(ordered))]) if len(ordered) else 1.0

    @property
    def is_exact(self) -> bool:
        """Whether a good part fits as only pixels of one origin do."""
        return self.misfit(_EXACT_SHARE) < _EXACT

    @cached_property
    def _paper(self) -> tuple[float, int]:
        return paper_of(self.tones[0][::3, ::3][self.shared[::3, ::3]])

    @property
    def has_paper(self) -> bool:
        """Whether much of the first is of one tone, as a print, a design or a pack shot is."""
        return self._paper[0] >= _PAPER

    @cached_property
    def is_photographic(self) -> bool:
        """Whether they lie on no paper, or agree in gentle texture away from hard edges, unlike print."""
        if not self.has_paper:
            return True
        a, b = self.variances
        printed = np.maximum(a, b) > _HARD
        if self._paper[0] > _SHEET:  # faint or tiny print is gentle too, but has paper all round it
            printed |= np.abs(self.tones[0] - self._paper[1]) < PLAIN_TONES / 2
        hard = cv2.dilate(printed.view(np.uint8), np.ones((7, 7), np.uint8))
        alike = self.disagreement * (a + b + np.float32(_NOISE)) < np.float32(_ALIKE) * (a + b)
        gentle = np.count_nonzero(alike & (np.minimum(a, b) > _GENTLE) & (hard == 0) & self.shared)
        least = max(_OF_DETAIL * np.count_nonzero(self.detailed), _OF_ALL * np.count_nonzero(self.shared))
        return bool(gentle > least)

    @cached_property
    def patches(self) -> list[ChangedPatch]:
        """Return what has changed, the largest first. In print, where one digit matters, less is needed."""
        changed = (self.disagreement > _FAINT) & self.shared
        if changed.any():
            least = _FAINT + _NOISY * self.misfit(_EXACT_SHARE) + _IN_PHOTOS * self.is_photographic
            changed &= self.disagreement > min(least, _CHANGED)
        if not changed.any():
            return []
        joined = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
        _, numbers, boxes, _ = cv2.connectedComponentsWithStats(joined)
        found = []
        for number, (x, y, width, height, area) in enumerate(boxes.tolist()):
            if number and area >= _FEWEST_CHANGED:
                window = np.s_[y : y + height, x : x + width]
                found.append(ChangedPatch((x, y, width, height), area, window, numbers[window] == number))
        return sorted(found, key=lambda patch: -patch.area)

    def differences(self) -> tuple[Box, ...]:
        """Return boxes round the changes, in the first picture's own pixels. Near ones share a box."""
        marked = np.zeros(self.shared.shape, np.uint8)
        for patch in self.patches:
            marked[patch.window] = 1
        reach = np.ones((max(marked.shape) // _NEAR | 1,) * 2, np.uint8)
        joined = cv2.morphologyEx(marked, cv2.MORPH_CLOSE, reach)
        boxes = sorted(cv2.connectedComponentsWithStats(joined)[2][1:].tolist(), key=lambda box: -box[4])
        corners = (carry_points(corners_of(box[:4]), self.first_from_plane).round() for box in boxes)
        return tuple((*each[0].tolist(), *(each[2] - each[0]).tolist()) for each in corners)


def with_exact_differences(coarse: tuple[Box, ...], both: Superposition | None) -> tuple[Box, ...]:
    """Sharpen the boxes of a comparison of cells, if the two prove to be versions of one picture.

    A coarse box that holds no exact one stays, since it may be a change of colour alone.
    """
    if both is None or not both.is_exact:
        return coarse
    exact = both.differences()
    return exact + tuple(box for box in coarse if not any(_meet(box, each) for each in exact))


def _meet(a: Box, b: Box) -> bool:
    return all(a[axis] < b[axis] + b[axis + 2] and b[axis] < a[axis] + a[axis + 2] for axis in (0, 1))


def paper_of(tones: np.ndarray) -> tuple[float, int]:
    """Return the share of some tones that are about the commonest one, and that tone."""
    counts = np.convolve(np.bincount(tones.astype(np.uint8).ravel()), np.ones(PLAIN_TONES))
    return float(counts.max() / tones.size), int(counts.argmax()) - PLAIN_TONES // 2


def superpose(
    first: U8, first_size: tuple[int, int], second: U8, second_size: tuple[int, int], first_from_second: F64
) -> Superposition | None:
    """Compare two reduced, grey pictures, whose full sizes the homography refers to, if they overlap."""
    outline = carry_points(corners_of((0, 0, *second_size)), first_from_second)
    zoom = np.sqrt(area_of(outline) / (second_size[0] * second_size[1]))  # of the second, in the first
    if not 1e-3 < zoom < 1e3:
        return None
    pixel = max(first_size[0] / first.shape[1], zoom * second_size[0] / second.shape[1])
    a, first_from_plane = _reduced(first, first_size, pixel)
    b, second_from_b = _reduced(second, second_size, pixel / zoom)
    plane_from_b = np.linalg.inv(first_from_plane) @ first_from_second @ second_from_b
    warp, size = for_opencv(plane_from_b), a.shape[::-1]
    inside = cv2.warpPerspective(np.ones(b.shape, np.uint8), warp, size, flags=cv2.INTER_NEAREST)
    # A window that reaches over the second's edge would compare the first with nothing.
    shared = cv2.erode(inside, np.ones((_WINDOW + 2,) * 2, np.uint8), borderValue=[0]).view(np.bool_)
    if np.count_nonzero(shared) < _FEWEST_PIXELS:
        return None
    warped = cv2.warpPerspective(b, warp, size, borderMode=cv2.BORDER_REPLICATE)
    a, b = (np.asarray(cv2.GaussianBlur(each, (5, 5), _BLUR), np.float32) for each in (a, warped))
    mean_a, mean_b = _nearby(a), _nearby(b)
    of_a, of_b = (np.maximum(_nearby(x * x) - mean * mean, 0) for x, mean in ((a, mean_a), (b, mean_b)))
    together = _nearby(a * b) - mean_a * mean_b
    gain = _gain(of_a[::3, ::3], of_b[::3, ::3], shared[::3, ::3])
    of_b *= np.float32(gain * gain)
    # Curves and hues change contrast from place to place, so a factor of two counts for little.
    total = of_a + of_b
    allowed = np.minimum(1.25 * np.sqrt(of_a * of_b), total / 2)
    correlation = np.float32(gain) * together / (np.sqrt(of_a * of_b) + np.float32(1e-3))
    disagreement = (total - 2 * allowed * correlation) / (total + np.float32(_NOISE))
    return Superposition(first_from_plane, shared, (a, b), (of_a, of_b), disagreement)


def _reduced(grey: U8, size: tuple[int, int], pixel: float) -> tuple[F32, F64]:
    """Return a picture in pixels of about that side, and the map from those to its full size."""
    width, height = (
        max(1, min(round(side / pixel), most)) for side, most in zip(size, grey.shape[::-1], strict=True)
    )
    small = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)
    return small.astype(np.float32), np.diag([size[0] / width, size[1] / height, 1])


def _nearby(plane: np.ndarray) -> F32:
    return np.asarray(cv2.blur(plane, (_WINDOW, _WINDOW)), np.float32)


def _gain(of_a: F32, of_b: F32, shared: Bool) -> float:
    """Return the usual ratio of two pictures' contrasts, from their variances."""
    both = shared & (of_a > _TEXTURE) & (of_b > _TEXTURE)
    return float(np.sqrt(np.median(of_a[both] / of_b[both]))) if both.any() else 1.0
