"""Feature extraction against OpenCV's SIFT: time at 640×480, and correct matches on `homographies`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import arguments, best_ms, photo_set, print_table, use_one_thread
from benchmarks.peers import Sift, ratio_pairs, sift_of
from seenit.features.extract import extract
from seenit.features.geometry import carry_points
from seenit.media.photos import read_photo

_TOLERANCE = 3  # pixels


def ours(grey: np.ndarray, count: int) -> Sift:
    features = extract(grey, count=count)
    return Sift(features.keypoints.xy - 0.5, features.descriptors)  # the data counts from a pixel's centre


def correct_matches(folder: Path, describe: Callable[[np.ndarray], Sift]) -> int:
    """Count, from each sequence's first picture to its other five, the pairs that land where they should."""
    correct = 0
    for sequence in sorted(folder.iterdir()):
        first, *others = (describe(cv2.imread(str(path), 0)) for path in sorted(sequence.glob("img*")))
        for number, other in enumerate(others, 2):
            rows, nearest = ratio_pairs(first.descriptors, other.descriptors)
            expected = carry_points(first.xy[rows], np.loadtxt(sequence / f"H1to{number}p"))
            correct += int((np.linalg.norm(expected - other.xy[nearest], axis=1) < _TOLERANCE).sum())
    return correct


def report(data: Path) -> None:
    photos = [read_photo(each.path).grey for each in photo_set(data, "stockholm", "refs")[::15]]
    rows = []
    for count in (1000, 250):
        systems = partial(ours, count=count), partial(sift_of, count=count)
        ms, sift_ms = np.mean(
            [[best_ms(partial(system, grey), 3) for system in systems] for grey in photos], 0
        )
        correct, sift_correct = (correct_matches(data / "homographies", system) for system in systems)
        times = f"{ms:.1f}", f"{sift_ms:.0f} ({sift_ms / ms:.0f}×)"
        rows.append([count, *times, f"{correct} ({correct / sift_correct:.0%})", sift_correct])
    print_table(["Features", "seenit, ms", "SIFT, ms", "seenit's correct matches", "SIFT's"], rows)


if __name__ == "__main__":
    use_one_thread()
    report(arguments(__doc__).parse_args().data)
