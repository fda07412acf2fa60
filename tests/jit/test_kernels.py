import os
import subprocess
import sys

PROGRAM = """
from helper import stepped
from seenit.jit.kernels import kernel

@kernel
def twice_stepped(value):
    return stepped(stepped(value))

print(twice_stepped(0))
"""
HELPER = """
from seenit.jit.kernels import kernel
from settings import STEP

@kernel(inline=True)
def stepped(value):
    return value + STEP
"""
SUMMING = """
import sys
import numpy as np
from seenit.jit.kernels import kernel

@kernel
def factorial(count):
    if count > 20:
        raise ValueError(count)  # a value that is known only now needs the callee's environment
    return 1 if count < 2 else count * factorial(count - 1)

@kernel
def total(count):
    return np.ones(count).sum() + factorial(count)

total.function.__module__ = "seenit.summing"  # so that compiling it is announced
sys.modules["seenit.summing"] = sys.modules[__name__]
print(total(3), factorial(4))
for wrong in (-1, 21):
    try:
        total(wrong)
    except ValueError as error:
        print(str(error).split()[0])
print(bool({"numba.np.arrayobj", "scipy.linalg"} & set(sys.modules)))
"""


def test_the_cache_follows_a_constant_through_other_files(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "helper.py").write_text(HELPER)

    def run_with(step):
        (tmp_path / "settings.py").write_text(f"STEP = {step}")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return int(subprocess.check_output([sys.executable, "-B", tmp_path / "program.py"], env=environment))

    assert run_with(1) == 2
    assert any((tmp_path / "cache").rglob("*.kernel"))
    assert run_with(5) == 10


def test_compiling_is_announced_once_and_a_cached_kernel_needs_no_compiler(tmp_path):
    (tmp_path / "program.py").write_text(SUMMING)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, tmp_path / "program.py"]
    first, second = (
        subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2)
    )
    assert first.stdout.split() == ["9.0", "24", "negative", "21", "True"], first.stderr
    assert second.stdout.split() == ["9.0", "24", "negative", "21", "False"], second.stderr
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
