"""`seenit.warm`: compiling ahead of the first use."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from seenit.records.options import checked_count
from seenit.system.threads import usable_cores


@dataclass(frozen=True)
class WarmReport:
    """What `warm` did."""

    kernels: int  # that are ready
    compiled: int  # those of them that were not ready before
    seconds: float


def warm(*, jobs: int | None = None, progress: Callable[[int, int], None] | None = None) -> WarmReport:
    """Compile every kernel for this CPU now, so that no later call has to. It needs no collection.

    It takes `jobs` processes, by default one a core, and tells `progress` (done, total) meanwhile.
    """
    started, processes = time.perf_counter(), usable_cores() if jobs is None else checked_count(jobs, "jobs")
    from seenit.jit.warming import compile_listed

    kernels, compiled = compile_listed(processes, progress or (lambda done, total: None))
    return WarmReport(kernels, compiled, round(time.perf_counter() - started, 2))
