"""Every feature through Python, the command line, HTTP and the web page, on small and large inputs."""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import seenit
from benchmarks.common import arguments, keeping_bytecode, print_table, timed
from benchmarks.interface_inputs import inputs_in
from benchmarks.interface_jobs import Job, tiny_jobs, usual_jobs, worn_jobs
from benchmarks.interface_page import Visitor
from benchmarks.server import serving

_MOST_RUNS = 3
_ENOUGH_S = 0.5  # a job is not repeated once its runs, with their set-up, have taken this long


def best_run(job: Job, run: Callable[[], float]) -> str:
    times, started = [], time.monotonic()
    while len(times) < _MOST_RUNS and time.monotonic() - started < _ENOUGH_S:
        times.append(run())
        job.undo()
    return f"{min(times):,.{1 if min(times) < 10 else 0}f}"


def call_ms(job: Job, db: seenit.BaseCollection) -> float:
    answer, ms = timed(lambda: job.call(db))
    if not answer:
        raise RuntimeError(f"{job.feature}, {job.input} gave nothing from {db}.")
    return ms


def command_ms(job: Job, cache: Path) -> float:
    command, environment = [sys.executable, "-m", "seenit", *map(str, job.command)], keeping_bytecode(cache)
    return timed(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))[1]


def row_of(
    job: Job, local: seenit.Collection, remote: seenit.BaseCollection, visitor: Visitor, cache: Path
) -> list[str]:
    row = [
        job.feature,
        job.input,
        best_run(job, lambda: call_ms(job, local)),
        best_run(job, lambda: command_ms(job, cache)),
        best_run(job, lambda: call_ms(job, remote)),
        best_run(job, lambda: job.visit(visitor)) if job.visit else "–",
    ]
    print(*row, sep="\t", file=sys.stderr)  # progress
    return row


def rows_of(data: Path, cache: Path, only: str, page: Page) -> Iterator[list[str]]:
    inputs = inputs_in(cache, data)
    for original, jobs in ((inputs.usual, usual_jobs), (inputs.worn, worn_jobs), (inputs.usual, tiny_jobs)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = shutil.copytree(original, Path(scratch, "db"))
            with seenit.Collection(folder) as local, serving(folder) as (url, _), seenit.open(url) as remote:
                local.warm()
                for job in jobs(inputs, local):
                    if re.search(only, f"{job.feature} {job.input}"):
                        yield row_of(job, local, remote, Visitor(page, url), cache)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps the generated inputs")
    parser.add_argument("--only", default="", help='a pattern for the rows to time, such as "search.*HEIC"')
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(permissions=["geolocation"], reduced_motion="reduce")
        rows = list(rows_of(options.data.resolve(), options.cache.resolve(), options.only, page))
    print_table(["Feature", "Input", "Python, ms", "Command, ms", "HTTP, ms", "Page, ms"], rows)


if __name__ == "__main__":
    main()
