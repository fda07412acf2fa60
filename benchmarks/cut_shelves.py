"""`shelves` with its references cut to the carton, by seenit's own matches with its pack shot."""

import csv
from pathlib import Path

import cv2
import numpy as np

import seenit
from benchmarks.common import Labelled, arguments, photo_set
from seenit.collection.base import BaseCollection
from seenit.features.geometry import corners_of

CUT_SHELVES = "cut-shelves"


def carton_in(cartons: BaseCollection, photo: Labelled) -> list[tuple[float, float]] | None:
    """Return where its own pack shot lies on a photo, if that covers the middle, where the held carton is."""
    result = cartons.search(photo.path, where={"label": photo.label})
    middle = tuple(each / 2 for each in result.query_size)
    outlines = (hit.outline for hit in (*result.hits, *result.related) if hit.outline)
    return next(
        (each for each in outlines if cv2.pointPolygonTest(np.float32(each), middle, False) > 0), None
    )


def carton_outlines(data: Path, scratch: Path) -> dict[Path, list[tuple[float, float]] | None]:
    """Return where the carton lies in each reference of `shelves`."""
    with seenit.open(scratch / "cartons") as cartons:
        for each in photo_set(
            data / "families", "cartons", "refs"
        ):  # without the white margin of a pack shot
            printed = cv2.imread(str(each.path)).min(2) < 235
            cartons.add(each.path, label=each.label, box=cv2.boundingRect(printed.astype(np.uint8)))
        return {
            each.path: carton_in(cartons, each) for each in photo_set(data / "families", "shelves", "refs")
        }


def write_cut_shelves(data: Path, scratch: Path) -> Path:
    """Write `shelves` as a photo set for fitting the verdict, with boxes and outlines in turn."""
    folder, outlines = scratch / CUT_SHELVES, carton_outlines(data, scratch)
    folder.mkdir(parents=True, exist_ok=True)
    for part in ("refs", "queries"):
        entries = []
        for number, each in enumerate(photo_set(data / "families", "shelves", part)):
            outline = outlines.get(each.path)
            if outline and number % 2:
                outline = corners_of(cv2.boundingRect(np.float32(outline))).tolist()
            entries.append([each.path.resolve(), each.label, " ".join(f"{x},{y}" for x, y in outline or ())])
        with (folder / f"{part}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["file", "label", "outline"], *entries])
    return folder


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("folder", type=Path, help="in which to write the photo set")
    options = parser.parse_args()
    print(write_cut_shelves(options.data, options.folder))
