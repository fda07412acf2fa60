"""A newcomer's first commands, which compile, and later starts against the least that numba needs."""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import seenit
from benchmarks.common import arguments, keeping_bytecode, photo_set, print_table, standard_collection

_BASELINE = """
import cv2, numba, numpy

@numba.njit(cache=True)
def double(values):
    for index in range(len(values)):
        values[index] *= 2

double(numpy.ones(4))
"""


PARTS = ("first", "warm", "later")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--pause", type=float, default=0, help="seconds between the first add and search")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    query = next(each for each in photo_set(options.data, "objects", "queries") if each.label)
    photos = [each.path for each in photo_set(options.data, "objects", "refs") if each.label == query.label]
    if "first" in options.parts:
        add, search = ["add", "shop", *photos], ["search", "shop", query.path]
        report_fresh_install([add, options.pause, search, search])
    if "warm" in options.parts:
        report_fresh_install([["warm"], ["warm"]])
    if "later" in options.parts:
        report_later_starts(options.data, query.path, options.repeats)


def seconds_of(command: list, **settings: object) -> tuple[float, float]:
    """Run Python, and return its seconds on the clock and on the CPU, less those of unasked helpers."""
    clock, cpu = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run([sys.executable, *command], check=True, capture_output=True, **settings)
    return time.perf_counter() - clock, sum(os.times()[2:4]) - cpu


def report_fresh_install(steps: list) -> None:
    """Run commands, or pause, with a copy of the package that has no kernels."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        package, rows = Path(name, "seenit"), []
        shutil.copytree(Path(seenit.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
        compileall.compile_dir(package, quiet=1)
        environment = os.environ | {"XDG_CACHE_HOME": name, "TMPDIR": name, "NUMBA_CACHE_DIR": ""}
        for step in steps:
            if isinstance(step, list):
                times = seconds_of(["-m", "seenit", *step], cwd=name, env=environment)
                rows.append([f"`seenit {step[0]}`", *(f"{each:.1f}" for each in times)])
            else:
                time.sleep(step)
    print_table(["Command, in this order", "Seconds", "On the CPU"], rows)


def report_later_starts(data: Path, query: Path, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with seenit.open(folder / "db") as collection:
            collection.add([photo.path for photo in standard_collection(data)])
        (folder / "baseline.py").write_text(_BASELINE)
        commands = {
            "Import numpy and cv2, call a cached kernel": [folder / "baseline.py"],
            "`seenit search`, 1,305 items": ["-m", "seenit", "search", folder / "db", query],
            "`seenit --help`": ["-m", "seenit", "--help"],
        }
        # The first round is not counted: it writes numba's cache, and the bytecode that an install has.
        run = partial(seconds_of, env=keeping_bytecode(folder))
        rounds = [[run(command) for command in commands.values()] for _ in range(repeats + 1)]
    medians = np.median(rounds[1:], axis=0)
    rows = [
        (name, f"{1000 * clock:.0f}", f"{1000 * cpu:.0f}", f"{cpu / medians[0, 1]:.2f}")
        for name, (clock, cpu) in zip(commands, medians, strict=True)
    ]
    print_table(["Command", "Median ms", "On the CPU", "Ratio of those"], rows)


if __name__ == "__main__":
    main()
