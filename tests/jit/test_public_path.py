"""Kernels give the same answers, and are still cached, if numba lacks a private name that we use."""

import os
import subprocess
import sys

PROGRAM = """
import sys

import numba.core.codegen
import numpy as np

from seenit.jit.kernels import kernel, popcount
from seenit.jit.lanes import add_up, gather_pairs, greater, load, near_bits, prefetch, signs, splat, store
from seenit.jit.lanes import truncate

if sys.argv[1:]:
    del numba.core.codegen.JITCodeLibrary


@kernel(inline=True, borrows=True)
def clipped(lanes):
    return min(max(abs(lanes), splat(2)), splat(9))


@kernel(borrows=True)
def mixed(values, indices, words):
    prefetch(values, 0)
    store(indices, 0, truncate(load(values, 0)))
    left, right = gather_pairs(values, indices, 0)
    left += right / splat(2)
    store(values, 0, clipped(left * signs(np.uint16(5)) - splat(1)))
    near = near_bits(words, 0, 4, np.uint64(0), 1)
    return add_up(load(values, 0)), popcount(greater(right, splat(10))), max(near, 1, 2)


print(*mixed(np.arange(17, dtype=np.float32), np.empty(16, np.float32), np.arange(4, dtype=np.uint64)))
print(len(mixed.dispatcher.stats.cache_hits), "seenit.jit.numba_internals" in sys.modules)
"""


def test_kernels_run_without_numbas_private_names(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(cache, *arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, tmp_path / "program.py", *arguments]
        return subprocess.check_output(command, env=environment, text=True).splitlines()

    assert run("private") == ["120.0 6 7", "0 True"]
    assert [run("public", "without") for _ in range(2)] == [["120.0 6 7", f"{hits} False"] for hits in (0, 1)]
