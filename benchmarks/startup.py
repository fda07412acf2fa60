"""A cold `seenit search` and `seenit --help`, against the least that any numba program takes to start."""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import seenit
from benchmarks.common import arguments, keeping_bytecode, photo_set, print_table, standard_collection, timed

_BASELINE = """
import cv2, numba, numpy

@numba.njit(cache=True)
def double(values):
    for index in range(len(values)):
        values[index] *= 2

double(numpy.ones(4))
"""


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    query = next(each for each in photo_set(options.data, "objects", "queries") if each.label)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with seenit.open(folder / "db") as collection:
            collection.add([photo.path for photo in standard_collection(options.data)])
        (folder / "baseline.py").write_text(_BASELINE)
        commands = {
            "Import numpy and cv2, call a cached kernel": [folder / "baseline.py"],
            "`seenit search`, 1,305 items": ["-m", "seenit", "search", folder / "db", query.path],
            "`seenit --help`": ["-m", "seenit", "--help"],
        }
        # The first round is not counted: it writes numba's cache, and the bytecode that an install has.
        run = partial(subprocess.run, env=keeping_bytecode(folder), check=True, capture_output=True)
        rounds = [
            [timed(partial(run, [sys.executable, *command]))[1] for command in commands.values()]
            for _ in range(options.repeats + 1)
        ]
    medians = [statistics.median(times) for times in zip(*rounds[1:], strict=True)]
    rows = [(name, f"{ms:.0f}", f"{ms / medians[0]:.2f}") for name, ms in zip(commands, medians, strict=True)]
    print_table(["Command", "Median ms", "Ratio"], rows)


if __name__ == "__main__":
    main()
