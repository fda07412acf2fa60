"""Comparing a query's pixels with a view's thumbnail, where a placement lays one on the other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np

from seenit.features.geometry import carry_points, corners_of, local_affine, scaling
from seenit.index.snapshot import Reference
from seenit.jit.arrays import F32, F64, I64, Bool
from seenit.jit.kernels import kernel
from seenit.media.photos import Box
from seenit.media.thumbnails import decode_thumbnail
from seenit.verify.cells import Appearance, CellGrid, compare_cells, smooth
from seenit.verify.changes import CLASSES, detect_changes
from seenit.verify.cues import CUES, N_CUES, cues_of
from seenit.verify.measures import AGAINST, EITHER, FOR, Measures
from seenit.verify.placing import Placement

Thumbnails = Callable[[int], bytes | None]  # JPEGs, by the id of a view

_CELL_PIXELS = 10  # of whichever picture is coarser
_FEWEST_CELLS, _MOST_CELLS = 6, 32  # along the longer side
_DIFFERENT = 0.5  # the chance from which a cell is reported as different

PLANES = (*CUES, *CLASSES[:-1], "thing", "detailed_thing", "coloured_thing")
N_PLANES = len(PLANES)
MEAN, SUM, PEAK = range(3)
_POOLS = [  # how, which plane, weighted by which, and what that says of a match
    (SUM, "same", "agreeing", FOR),
    (SUM, "visible", "visible", EITHER),
    (MEAN, "same", "item_detail", FOR),
    (MEAN, "thing", "item_detail", EITHER),
    (MEAN, "thing", "visible", EITHER),
    (MEAN, "item_detail", "visible", EITHER),
    *((how, kind, "thing", AGAINST) for kind in CLASSES[1:3] for how in (MEAN, SUM, PEAK)),
    *(
        (MEAN, scale, over, FOR)
        for scale in ("strict", "medium", "coarse")
        for over in ("item_detail", "detailed_thing")
    ),
    *(
        (MEAN, plane, centre, FOR)
        for plane in ("same", "strict")
        for centre in ("item_centre", "query_centre")
    ),
    *(
        (MEAN, plane, "coloured_thing", AGAINST)
        for plane in ("hue_clash", "colour_error", "raw_colour_error", "cast")
    ),
    *((PEAK, plane, "coloured_thing", AGAINST) for plane in ("hue_clash", "colour_error")),
    (MEAN, "raw_colour_error", "visible", AGAINST),
    (MEAN, "disagreeing", "thing", AGAINST),
    (PEAK, "disagreeing", "thing", AGAINST),
    (MEAN, "other_grain", "detailed_thing", AGAINST),
    (PEAK, "other_grain", "thing", AGAINST),
    (MEAN, "same_grain", "detailed_thing", EITHER),
    (MEAN, "negative", "visible", AGAINST),
    *(
        (MEAN, plane, "thing", EITHER)
        for plane in ("item_saturation", "seen_saturation", "flow", "item_centre", "query_centre")
    ),
    *((MEAN, plane, "visible", EITHER) for plane in ("level", "resolution")),
]
PIXELS: Measures = {
    "detector": FOR,
    **{
        f"{('mean', 'sum', 'peak')[how]}_{plane}_over_{over}": direction
        for how, plane, over, direction in _POOLS
    },
}
_N_PIXELS = len(PIXELS)
_SATURATION, _GREY = list(PIXELS).index("mean_item_saturation_over_thing"), 0.03
_TABLE = np.array([(how, PLANES.index(plane), PLANES.index(over)) for how, plane, over, _ in _POOLS])
_SAME, _OTHER_PRINT, _OTHER_COLOUR, _THING, _DETAILED_THING, _COLOURED_THING = range(N_CUES, N_PLANES)
_STRICT, _FINE, _ITEM_DETAIL, _SEEN_DETAIL = map(CUES.index, ("strict", "fine", "item_detail", "seen_detail"))
_COLOUR_ERROR, _ITEM_COLOURFUL, _SEEN_COLOURFUL = map(
    CUES.index, ("colour_error", "item_colourful", "seen_colourful")
)
_OTHER_GRAIN = CUES.index("other_grain")
# What a comparison keeps: three errors, and the chance that a cell shows the thing in both pictures.
PRINT_ERROR, COLOUR_ERROR, CHANGED, ON_THING = range(4)


@dataclass(frozen=True, eq=False)
class Aligned:
    """A query and a view, cell by cell."""

    grid: CellGrid
    cells: Annotated[F32, 3]  # from `compare_cells`
    cues: Annotated[F32, 3]


@dataclass(frozen=True, eq=False)
class PixelComparison:
    query_from_grid: Annotated[F64, 2]
    errors: Annotated[F32, 3]  # (4, rows, columns), all 0 where a cell is not visible
    measures: F32  # `PIXELS`

    @property
    def item_is_grey(self) -> bool:
        return bool(self.measures[_SATURATION] < _GREY)

    def differences(self, region: Box) -> list[Box]:
        """Return boxes round the parts of the query's `region` that plainly differ, the largest first."""
        boxes: list[Box] = []
        low, high = np.array(region[:2]), np.array(region[:2]) + np.array(region[2:])
        parts = _connected_parts(self.errors[CHANGED] > _DIFFERENT)
        for left, top, right, bottom, _ in parts[np.argsort(-parts[:, 4], kind="stable")]:
            corners = carry_points(corners_of((left, top, right - left, bottom - top)), self.query_from_grid)
            x, y = np.rint(np.minimum(np.maximum(corners, low), high)).T
            boxes.append((float(x.min()), float(y.min()), float(x.max() - x.min()), float(y.max() - y.min())))
        return boxes


def appearance_of(reference: Reference, thumbnails: Thumbnails | None) -> Appearance | None:
    """Decode a view's thumbnail, if it has one that can be read."""
    rgb = decode_thumbnail(thumbnails(reference.view.id)) if thumbnails else None
    if rgb is None:
        return None
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return Appearance.of(np.asarray(grey, np.uint8), rgb, reference.codes.size)


def align(placement: Placement, item: Appearance, seen: Appearance) -> Aligned | None:
    """Compare the part of the item that the query shows, if there is any."""
    homography, size = placement.query_from_item, np.array(item.region[2:], np.float64)
    low, high = _visible_part(homography, size, np.array(seen.region, np.float64))
    if (high <= low).any():
        return None
    xy = placement.reference.codes.keypoints.xy[placement.item_rows]
    depth = homography[2, :2] @ (placement.agreement @ xy / placement.agreement.sum()) + homography[2, 2]
    seen_pixel = seen.pixel / np.sqrt(abs(np.linalg.det(homography) / depth**3))  # in the item's pixels
    side = min(_CELL_PIXELS * max(item.pixel, seen_pixel), (high - low).max() / _FEWEST_CELLS)
    counts = np.clip(np.rint((high - low) / side), 2, _MOST_CELLS)
    step = (high - low) / counts
    grid = CellGrid(scaling(step[0], step[1], low[0], low[1]), (int(counts[1]), int(counts[0])))
    cells = compare_cells(item, seen, homography, grid, placement.negative)
    pairs = np.column_stack(((xy - low) / step, placement.agreement)).astype(np.float32)
    unit_from_item = _unit_square(item.region), _unit_square(seen.region) @ homography
    unit_from_grid = np.stack(
        (unit_from_item[0] @ grid.item_from_grid, unit_from_item[1] @ grid.item_from_grid)
    )
    resolution = min(max(np.log2(seen_pixel / item.pixel) / 2, -1), 1)
    evidence = (np.log(placement.evidence) - 3) / 1.5
    whole = np.array([resolution, 1.0 if placement.negative else 0.0, evidence], np.float32)
    return Aligned(grid, cells, cues_of(cells, pairs, unit_from_grid, whole))


def compare(placement: Placement, aligned: Aligned, detector: F32) -> PixelComparison:
    """Let the change detector, whose weights are `detector`, read the cues."""
    chances, odds = detect_changes(aligned.cues, detector)
    (planes, errors), measures = _planes_of(aligned.cues, chances), np.empty(_N_PIXELS, np.float32)
    measures[0] = odds
    pool(planes, _TABLE, measures[1:])
    return PixelComparison(placement.query_from_item @ aligned.grid.item_from_grid, errors, measures)


def _unit_square(region: Box) -> F64:
    x, y, width, height = region
    return scaling(2 / width, 2 / height, -1 - 2 * x / width, -1 - 2 * y / height)


@kernel
def _connected_parts(marked: Bool) -> I64:
    """Return the left, top, right, bottom and area of each set of marked cells that touch. Clears them."""
    rows, columns = marked.shape
    parts, waiting, count = np.empty((marked.size, 5), np.int64), np.empty(marked.size, np.int64), 0
    for first in range(marked.size):
        if not marked[first // columns, first % columns]:
            continue
        marked[first // columns, first % columns] = False
        left, top, right, bottom, waiting[0], done, area = columns, rows, 0, 0, first, 0, 1
        while done < area:
            y, x = waiting[done] // columns, waiting[done] % columns
            left, top, right, bottom = min(left, x), min(top, y), max(right, x + 1), max(bottom, y + 1)
            done += 1
            for row in range(max(y - 1, 0), min(y + 2, rows)):
                for column in range(max(x - 1, 0), min(x + 2, columns)):
                    if marked[row, column]:
                        marked[row, column], waiting[area] = False, row * columns + column
                        area += 1
        for at, value in enumerate((left, top, right, bottom, area)):
            parts[count, at] = value
        count += 1
    return parts[:count]


@kernel
def _visible_part(homography: F64, size: F64, region: F64) -> tuple[F64, F64]:
    """Return the corners of a box round the part of an item that the homography carries into a region."""
    low, high, steps = size.copy(), np.zeros(2), 32
    for point in range((steps + 1) ** 2):
        at = point % (steps + 1) * size[0] / steps, point // (steps + 1) * size[1] / steps
        x, y, xx, xy, _, _ = local_affine(homography, at[0], at[1])
        if 0 <= x - region[0] <= region[2] and 0 <= y - region[1] <= region[3] and (xx != 0 or xy != 0):
            for axis in range(2):
                low[axis] = min(low[axis], max(at[axis] - size[axis] / steps, 0))
                high[axis] = max(high[axis], min(at[axis] + size[axis] / steps, size[axis]))
    return low, high


@kernel
def _planes_of(cues: F32, chances: F32) -> tuple[F32, F32]:
    errors = np.empty((4, cues.shape[1], cues.shape[2]), np.float32)
    planes = np.empty((N_PLANES, cues.shape[1], cues.shape[2]), np.float32)
    for row in range(cues.shape[1]):
        for column in range(cues.shape[2]):
            cell = planes[:, row, column]
            for plane in range(_THING):
                cell[plane] = (
                    cues[plane, row, column] if plane < N_CUES else chances[plane - N_CUES, row, column]
                )
            changed, colourful = (
                cell[_OTHER_PRINT] + cell[_OTHER_COLOUR],
                cell[_ITEM_COLOURFUL] * cell[_SEEN_COLOURFUL],
            )
            cell[_THING] = thing = cell[_SAME] + changed
            cell[_DETAILED_THING] = thing * min(cell[_ITEM_DETAIL], cell[_SEEN_DETAIL])
            cell[_COLOURED_THING] = thing * colourful
            detail = max(cell[_ITEM_DETAIL], cell[_SEEN_DETAIL])
            errors[PRINT_ERROR, row, column] = (1 - max(cell[_STRICT], cell[_FINE])) * detail + cell[
                _OTHER_GRAIN
            ] / 4
            errors[COLOUR_ERROR, row, column] = cell[_COLOUR_ERROR] * colourful
            errors[CHANGED, row, column], errors[ON_THING, row, column] = changed, thing
    return planes, errors


@kernel(fastmath=True)
def pool(planes: F32, table: I64, measures: F32) -> None:
    """Write a measure for each row of `table`: how to pool, the plane to pool, and the plane of weights."""
    size = planes.shape[1] * planes.shape[2]
    flat, weighted = (
        planes.reshape(len(planes), size),
        np.empty((1, planes.shape[1], planes.shape[2]), np.float32),
    )
    products = weighted.reshape(size)
    for measure in range(len(table)):
        how, values, weights = table[measure, 0], flat[table[measure, 1]], flat[table[measure, 2]]
        total = weight = np.float32(0)
        for cell in range(size):
            products[cell] = values[cell] * weights[cell]
            total, weight = total + products[cell], weight + weights[cell]
        if how == PEAK:
            smooth(weighted, 0.9)
            total = np.float32(0)
            for cell in range(size):
                total = max(total, products[cell])
        measures[measure] = total / (weight + 0.5) if how == MEAN else total
