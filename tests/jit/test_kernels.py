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
def total(count):
    return np.ones(count).sum()

print(total(3))
try:
    total(-1)
except ValueError:
    print("refused")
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
    assert any((tmp_path / "cache").rglob("*.nbc"))
    assert run_with(5) == 10


def test_compiling_is_announced_once_and_only_when_it_happens(tmp_path):
    program = (
        "import numpy; from seenit.jit.kernels import lowest_bit as low; print(low(8), low(numpy.int32(1)))"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.stdout == second.stdout == "3 0\n"
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")


def test_a_cached_kernel_needs_none_of_the_modules_that_compiled_it(tmp_path):
    (tmp_path / "program.py").write_text(SUMMING)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    command = [sys.executable, "-B", tmp_path / "program.py"]
    answers = [subprocess.check_output(command, env=environment).split() for _ in range(2)]
    assert answers == [[b"3.0", b"refused", b"True"], [b"3.0", b"refused", b"False"]]
