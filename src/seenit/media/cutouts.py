"""Cutting a thing out of its picture, and guessing where to cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from seenit.errors import InputError
from seenit.jit.arrays import U8
from seenit.media.crops import Points
from seenit.media.formats import MIN_SIDE
from seenit.media.given import located_name
from seenit.media.photos import PhotoSource, read_photo

_MAX_SIDE = 8192  # of a cut-out: a larger one is reduced
_GUESS_SIDE = 128
_MARGIN, _CORE = (
    0.025,
    0.375,
)  # of each side: up to the first lies background, and from the second on the thing
_LEAST_SHARE = 0.08  # of the photo: less is hardly more than the middle that was assumed


@dataclass(frozen=True, eq=False)
class Cutout:
    pixels: U8  # (h, w, 3), or (h, w, 4) with all but the thing transparent
    corners: Points | None  # the thing's four corners in those pixels, unless they are the pixels' own
    position: tuple[float, float] | None  # where the photo was taken


@dataclass(frozen=True)
class SuggestedOutline:
    """Where the main thing in a photo seems to be, in the upright photo's pixels."""

    size: tuple[int, int]  # of the photo
    box: tuple[int, int, int, int]  # x, y, width, height
    outline: Points
    found: bool  # if not, both are the whole photo


def cut_out(source: PhotoSource, outline: Sequence[tuple[float, float]], max_side: int = _MAX_SIDE) -> Cutout:
    points = np.array(outline)
    (left, top), (width, height) = points.min(0).tolist(), np.ptp(points, axis=0).tolist()
    photo = read_photo(source, max_side, (left, top, width, height))
    rgb, alpha, corners = photo.rgb, photo.alpha, None
    if cv2.contourArea(points.astype(np.float32)) < 0.999 * width * height:
        inside = (points - photo.region[:2]) * rgb.shape[1] / photo.region[2]
        mask = cv2.fillPoly(np.zeros(rgb.shape[:2], np.uint8), [inside.round().astype(np.int32)], [255])
        if np.count_nonzero(mask) < max(MIN_SIDE**2, 4 * max(mask.shape)):
            raise InputError(
                "The outline encloses next to nothing: give its points in order round the thing."
            )
        alpha = np.asarray(mask if alpha is None else np.minimum(alpha, mask), np.uint8)
        corners = _corners(inside)
    return Cutout(rgb if alpha is None else np.asarray(cv2.merge([rgb, alpha])), corners, photo.position)


def _corners(points: np.ndarray) -> Points:
    """Return four points, or else the tightest rectangle round them, clockwise from the top left."""
    four = points if len(points) == 4 else cv2.boxPoints(cv2.minAreaRect(points.astype(np.float32)))
    offsets = four - four.mean(0)
    four = four[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
    return tuple((x, y) for x, y in np.roll(four, -four.sum(1).argmin(), 0).astype(float).round(1).tolist())


def suggest_outline(photo: PhotoSource) -> SuggestedOutline:
    """Guess the box and the outline of the thing that a photo was taken of, for a person to correct.

    GrabCut separates the colours of the photo's middle from those along its edges.
    """
    opened = read_photo(located_name(photo), _GUESS_SIDE)
    rgb, (width, height) = opened.rgb, opened.size
    hull = _foreground(rgb)
    if hull is not None and cv2.contourArea(hull) >= _LEAST_SHARE * rgb.shape[0] * rgb.shape[1]:
        simple = cv2.approxPolyDP(hull, 1.0, closed=True).reshape(-1, 2)
        points = ((simple + 0.5) * (width / rgb.shape[1], height / rgb.shape[0])).round().astype(int)
        (x, y), (across, down) = points.min(0).tolist(), np.ptp(points, axis=0).tolist()
        if len(points) > 2 and min(across, down) >= MIN_SIDE:
            outline = tuple((x, y) for x, y in points.tolist())
            return SuggestedOutline(opened.size, (x, y, across, down), outline, found=True)
    whole = (0, 0), (width, 0), (width, height), (0, height)
    return SuggestedOutline(opened.size, (0, 0, width, height), whole, found=False)


def _foreground(rgb: U8) -> np.ndarray | None:
    """Return the convex hull of the largest part that differs from the margin."""
    height, width = rgb.shape[:2]
    if min(height, width) < MIN_SIDE or rgb.std((0, 1)).max() < 2:  # GrabCut is slow on a blank
        return None
    coarse, models = _first_labels(height // 2, width // 2), np.zeros((2, 1, 65))
    cv2.setRNGSeed(0)  # of this thread, for the k-means inside
    half = cv2.resize(rgb, coarse.shape[::-1], interpolation=cv2.INTER_AREA)
    cv2.grabCut(half, coarse, (0, 0, 0, 0), models[0], models[1], 3, cv2.GC_INIT_WITH_MASK)
    # The colours are learned at half the size. At the whole, only a band round the edge is cut again.
    inside, square = (
        (cv2.resize((coarse & 1) * 255, (width, height)) > 127).view(np.uint8),
        np.ones((7, 7), np.uint8),
    )
    band = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, square)
    labels = _first_labels(height, width)
    labels = np.where(labels == cv2.GC_PR_FGD, inside + 2 * band, labels).astype(np.uint8)
    cv2.grabCut(rgb, labels, (0, 0, 0, 0), models[0], models[1], 1, cv2.GC_EVAL_FREEZE_MODEL)
    mask = cv2.morphologyEx(labels & 1, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.convexHull(max(contours, key=cv2.contourArea)) if contours else None


def _first_labels(height: int, width: int) -> U8:
    labels = np.full((height, width), cv2.GC_BGD, np.uint8)
    for share, label in ((_MARGIN, cv2.GC_PR_FGD), (_CORE, cv2.GC_FGD)):
        x, y = max(1, int(share * width)), max(1, int(share * height))
        labels[y:-y, x:-x] = label
    return labels
