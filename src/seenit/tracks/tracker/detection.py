"""From blobs to objects: parts are joined, and groups are split, by the size of the usual object."""

import cv2
import numpy as np

from seenit.jit.arrays import F32, F64
from seenit.tracks.tracker.background import Blob
from seenit.tracks.tracker.shapes import UsualShape

# The columns of a detection. Its look is the mean colour of each of some bands, from top to bottom.
# Its girth is the root of its area, which stays the same when it turns.
TIME, X, Y, WIDTH, HEIGHT, GIRTH, ALONE = range(7)
CENTRE, SIZE, LOOK = slice(1, 3), slice(3, 5), slice(7, None)
_BANDS = 5
COLUMNS = 7 + 3 * _BANDS

_LEAST_AREA = 0.08  # these are shares of the usual object's
_PART_AREA = 0.7
_JOINED_SIDES = 1.5, 1.25
_GROUP_AREA = 1.3
_LEAST_NEW_AREA = 0.3  # that one more member of a group must explain
_MOST_MEMBERS = 12
_CONVEX = 0.88  # a blob that fills this much of its hull is one large thing, such as a van among people
_BULK = 2.5, 0.75  # and so is a solid block of this many usual widths and heights
_MOST_BLOBS = 300

Box = tuple[float, float, float, float]  # left, top, right and bottom


def detect(time_s: float, blobs: list[Blob], shape: UsualShape) -> F64:
    """Return a row for each object in one frame."""
    rows = []
    for blob in _joined(sorted(blobs, key=lambda blob: -blob.area)[:_MOST_BLOBS], shape):
        objects = _objects_in(blob, shape)
        for box, area in objects:
            left, top, right, bottom = box
            place = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
            rows.append([time_s, *place, area**0.5, len(objects) == 1, *_look(blob, box)])
    return np.array(rows).reshape(-1, COLUMNS)


def _objects_in(blob: Blob, shape: UsualShape) -> list[tuple[Box, float]]:
    """Return the box and the area of each."""
    usual = shape.at(blob.box[3])[2]
    if blob.area < _LEAST_AREA * usual:
        return []
    if blob.area > _GROUP_AREA * usual and (_is_pair(blob, shape) or not _is_convex(blob)):
        large, rest = _without_large(blob, shape)
        boxes = _members(rest, shape)
        if large or len(boxes) > 1:
            return large + [(box, shape.at(box[3])[2]) for box in boxes]
    return [(blob.box, blob.area)]


def _without_large(blob: Blob, shape: UsualShape) -> tuple[list[tuple[Box, float]], Blob]:
    """Take out what is too bulky for a group of usual objects."""
    width, height, _ = shape.at(blob.box[3])
    block = 2 * round(_BULK[0] * width / 2) + 1, 2 * round(_BULK[1] * height / 2) + 1
    if block[0] > blob.mask.shape[1] or block[1] > blob.mask.shape[0]:
        return [], blob
    cores = cv2.boxFilter(blob.mask, cv2.CV_32F, block, borderType=cv2.BORDER_CONSTANT) > 0.9
    bulk = cv2.dilate(cores.view(np.uint8), np.ones(block[::-1], np.uint8))
    large, rest, rim = list[tuple[Box, float]](), blob.mask.copy(), round(width / 3)
    for outline in cv2.findContours(bulk, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, across, down = cv2.boundingRect(outline)
        left, top = blob.left + x, blob.top + y
        large.append(((left, top, left + across, top + down), blob.mask[y : y + down, x : x + across].sum()))
        rest[max(y - rim, 0) : y + down + rim, max(x - rim, 0) : x + across + rim] = 0
    return large, blob._replace(mask=rest)


def _joined(blobs: list[Blob], shape: UsualShape) -> list[Blob]:
    """Join each small blob to a larger one with which it fits one object's box, as when a post cuts it."""
    kept: list[Blob] = []
    for blob in blobs:
        best, least = None, np.inf
        for at, other in enumerate(kept if blob.area < _PART_AREA * shape.at(blob.box[3])[2] else []):
            left, top, right, bottom = _union(blob, other)
            width, height, _ = shape.at(bottom)
            fits = right - left <= max(_JOINED_SIDES[0] * width, other.mask.shape[1]) and (
                bottom - top <= max(_JOINED_SIDES[1] * height, other.mask.shape[0])
            )
            if fits and (growth := (right - left) * (bottom - top) - other.mask.size) < least:
                best, least = at, growth
        if best is None:
            kept.append(blob)
        else:
            kept[best] = _merged(kept[best], blob)
    return kept


def _union(first: Blob, second: Blob) -> tuple[int, int, int, int]:
    a, b = first.box, second.box
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _merged(first: Blob, second: Blob) -> Blob:
    left, top, right, bottom = _union(first, second)
    mask = np.zeros((bottom - top, right - left), np.uint8)
    colours = np.zeros((*mask.shape, 3), np.uint8)
    for blob in (first, second):
        window = blob._replace(left=blob.left - left, top=blob.top - top).window
        mask[window] |= blob.mask
        colours[window] = blob.colours
    return Blob(left, top, mask, colours, first.area + second.area)


def _is_pair(blob: Blob, shape: UsualShape) -> bool:
    """Two upright objects side by side may leave no notch between them."""
    width, height, _ = shape.at(blob.box[3])
    down, across = blob.mask.shape
    return shape.aspect < 0.7 and abs(down / height - 1) < 0.15 and across < _BULK[0] * width


def _is_convex(blob: Blob) -> bool:
    outlines, _ = cv2.findContours(blob.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.contourArea(cv2.convexHull(np.concatenate(outlines)))
    return sum(map(cv2.contourArea, outlines)) > _CONVEX * hull


def _members(blob: Blob, shape: UsualShape) -> list[Box]:
    """Cover a group with silhouettes: add them greedily, and move each to suit the others."""
    bottom = blob.box[3]
    middle = bottom - max(blob.mask.shape[0] - shape.at(bottom)[1], 0) / 2
    width, height = (max(round(side), 2) for side in shape.at(middle)[:2])
    silhouette = cv2.resize(shape.silhouette, (width, height))
    cover = np.minimum(2 * silhouette, 1)
    x_pad, y_pad = width // 2 + 1, height // 2 + 1
    mask = np.pad(blob.mask, ((y_pad, y_pad), (x_pad, x_pad))).astype(np.float32)
    outside = 0.6 * cv2.matchTemplate(1 - mask, silhouette**2, cv2.TM_CCORR)

    def best_beside(others: list[tuple[int, int]]) -> tuple[float, tuple[int, int]]:
        left = mask.copy()
        for x, y in others:
            left[y : y + height, x : x + width] *= 1 - cover
        _, gain, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(left, cover, cv2.TM_CCORR) - outside)
        return gain, (x, y)

    places: list[tuple[int, int]] = []
    needed = _LEAST_NEW_AREA * shape.at(middle)[2]
    while len(places) < _MOST_MEMBERS:
        trial = [*places, best_beside(places)[1]]
        for at in range(len(places)):
            trial[at] = best_beside(trial[:at] + trial[at + 1 :])[1]
        gain, trial[-1] = best_beside(trial[:-1])
        if gain < needed:
            break
        places = trial
    boxes = []
    for x, y in places:
        across, down = blob.left - x_pad + x + width / 2, blob.top - y_pad + y + height / 2
        wide, high, _ = shape.at(down + height / 2)
        boxes.append((across - wide / 2, down - high / 2, across + wide / 2, down + high / 2))
    return boxes


def _look(blob: Blob, box: Box) -> F32:
    left, top, right, bottom = (max(round(edge), 0) for edge in np.subtract(box, blob.box[:2] * 2).tolist())
    window = slice(top, bottom), slice(left, right)
    if not (mask := blob.mask[window]).size:
        return np.zeros(3 * _BANDS, np.float32)
    weighed = np.dstack([blob.colours[window] * mask[..., None], mask]).astype(np.float32)
    bands = cv2.resize(weighed, (1, _BANDS), interpolation=cv2.INTER_AREA)[:, 0]
    bands += 0.004 * bands.sum(axis=0) + 1e-6  # an empty band takes the colour of the whole
    return np.sqrt(bands[:, :3] / bands[:, 3:]).ravel()
