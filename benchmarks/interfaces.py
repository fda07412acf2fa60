"""Every feature through Python, the command line, HTTP and the web page, at two sizes."""

import re
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
from playwright.sync_api import Page, sync_playwright

import seenit
from benchmarks.common import arguments, keeping_bytecode, print_table
from benchmarks.interface_clocks import Clock, browser_processes, cpu_clock, wall_clock
from benchmarks.interface_inputs import TIMES, Inputs
from benchmarks.interface_jobs import Job, Jobs
from benchmarks.interface_page import PATIENCE_MS, Visitor
from benchmarks.server import serving

WAYS = "Python", "Command", "HTTP", "Page"
_MOST_RUNS = 3
_WARM_MS, _ENOUGH_MS = 600, 200  # a first run under the one is repeated, until all have taken the other
_NO_MATCH = 1  # a command's status


def best_of(job: Job, run: Callable[[], float], most: int) -> float:
    """A first call also loads modules and kernels, which counts for little in a long job."""
    times: list[float] = []
    while len(times) < most and sum(times) < (_WARM_MS if len(times) < 2 else _ENOUGH_MS):
        times.append(run())
        job.undo()
    return min(times)


def call_ms(job: Job, db: seenit.BaseCollection, clock: Clock) -> float:
    started = clock()
    if not job.call(db):
        raise RuntimeError(f"{job.feature}, {job.input} gave the wrong answer from {db}.")
    return clock() - started


def command_ms(job: Job, cache: Path, clock: Clock) -> float:
    """A run that had to compile bytecode or kernels is done again."""
    command, environment = [sys.executable, "-m", "seenit", *map(str, job.command)], keeping_bytecode(cache)
    for _ in range(2):
        modules, started = sum(1 for _ in cache.rglob("*.pyc")), clock()
        ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        ms = clock() - started
        if ran.returncode != _NO_MATCH * ("absent" in job.feature):
            raise RuntimeError(f"{job.feature}, {job.input} ended with {ran.returncode}: {ran.stderr}")
        if "Compiling" not in ran.stderr and modules == sum(1 for _ in cache.rglob("*.pyc")):
            break
        job.undo()
    else:
        raise RuntimeError(f"{job.feature} compiles at every run.")
    return ms


def visit_ms(job: Job, visitor: Visitor) -> float:
    ms = job.visit(visitor)
    visitor.leave()
    return ms


def rows_of(inputs: Inputs, options: Namespace, page: Page) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(inputs.collection, Path(scratch, "db"))
        with (
            seenit.Collection(folder) as local,
            serving(folder) as (url, server),
            seenit.open(url) as remote,
            httpx.Client(base_url=url, trust_env=False, timeout=None) as http,
        ):
            clocks = cpu_clock(), cpu_clock([server]), cpu_clock([server, *browser_processes()], own=False)
            alone, served, shown = [wall_clock] * 3 if options.wall else clocks
            local.warm()
            for job in Jobs(inputs, local, remote, http):
                if not re.search(options.only, job.feature):
                    continue
                runs = (
                    (job.call, partial(call_ms, job, local, alone), _MOST_RUNS),
                    (job.command, partial(command_ms, job, options.cache, alone), 1),
                    (job.call, partial(call_ms, job, remote, served), _MOST_RUNS),
                    (job.visit, partial(visit_ms, job, Visitor(page, url, shown)), 1),
                )
                row, first_ms = [job.feature, job.input], 0.0
                with job.setting():
                    for way, (has, run, most) in zip(WAYS, runs, strict=True):
                        if way not in options.ways:
                            continue
                        if has and first_ms < 1000 * options.longest:
                            row.append(_cell(ms := best_of(job, run, most)))
                            first_ms = first_ms or ms
                        else:
                            row.append("not run" if has else "–")
                print(*row, sep="\t", file=sys.stderr)  # progress
                yield row


def _cell(ms: float) -> str:
    return f"{ms:.1f}" if ms < 10 else f"{float(f'{ms:.3g}'):,.0f}"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps the generated inputs")
    parser.add_argument(
        "--only", default="", help='a pattern for the features to time, such as "clip|review"'
    )
    parser.add_argument(
        "--longest", type=float, default=30, help="seconds; a slower job is done only one way"
    )
    parser.add_argument("--sizes", nargs="+", choices=TIMES, default=list(TIMES))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument(
        "--wall", action="store_true", help="on an idle machine: time that passes, not CPU time"
    )
    options = parser.parse_args()
    options.cache = options.cache.resolve()
    subprocess.run([sys.executable, "-m", "seenit", "warm"], stdout=subprocess.DEVNULL, check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(permissions=["geolocation"], reduced_motion="reduce")
        page.set_default_timeout(PATIENCE_MS)
        tables = [
            list(rows_of(Inputs(options.data, options.cache, TIMES[size]), options, page))
            for size in options.sizes
        ]
    header = ["Feature", "Input", *(f"{way}, ms" for way in WAYS if way in options.ways)]
    print_table(header, (row for rows in zip(*tables, strict=True) for row in rows))


if __name__ == "__main__":
    main()
