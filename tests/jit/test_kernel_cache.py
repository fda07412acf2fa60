"""Where compiled kernels are kept, and what happens when those files cannot be written or read."""

import importlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import numba
import pytest

from seenit.jit import cache_files

SCRIPT = """
from seenit.jit.kernels import kernel

@kernel
def double(number):
    return 2 * number

print(double(2), len(double.dispatcher.stats.cache_hits))
"""


@pytest.fixture
def start(tmp_path):
    """Runs a kernel in a new process, and returns its answer and whether it came from a cache."""
    (tmp_path / "script.py").write_text(SCRIPT)
    for blocked in ("__pycache__", "home"):  # files in place of folders, as permissions do not bind root
        (tmp_path / blocked).touch()
    places = {"HOME": tmp_path / "home", "XDG_CACHE_HOME": tmp_path / "home", "TMPDIR": tmp_path}
    environment = os.environ | places | {"NUMBA_CACHE_DIR": ""}
    return lambda: subprocess.check_output([sys.executable, tmp_path / "script.py"], env=environment).split()


def test_a_read_only_install_compiles_once(start):
    assert [start(), start()] == [[b"4", b"0"], [b"4", b"1"]]


def test_a_temporary_folder_that_others_can_write_is_not_used(start, tmp_path):
    (shared := tmp_path / f"seenit-kernels-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    assert start() == [b"4", b"0"]
    assert not list(shared.iterdir())


DAMAGE = {
    "empty": lambda data: b"",
    "cut off": lambda data: data[: len(data) // 2],
    "a hole": lambda data: data[: len(data) // 4] + bytes(64) + data[len(data) // 4 + 64 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_written_again(load, tmp_path, damage):
    assert load()(2) == 4
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    for hits in (0, 1):
        double = load()
        assert (double(2), len(double.dispatcher.stats.cache_hits)) == (4, hits)


def test_a_kernel_runs_though_it_cannot_be_saved(load, tmp_path):
    load()(2)
    (file,) = tmp_path.rglob("*.kernel")
    file.unlink()
    file.mkdir()
    assert load()(3) == 6


def test_kernels_are_read_from_a_folder_that_cannot_be_written(load, tmp_path, monkeypatch):
    load()(2)
    monkeypatch.setattr(cache_files, "_writable", lambda *folders: None)
    double = load()
    assert (double(2), len(double.dispatcher.stats.cache_hits), double(0.5)) == (4, 1, 1)


def test_a_kernel_that_another_is_compiling_is_waited_for(load):
    first = load()
    first(2)
    file = first.dispatcher.file_of((numba.int64,))
    compiled = file.read()
    (file.folder / file.name).unlink()
    with ThreadPoolExecutor() as pool:
        with file.claim():
            assert file.is_claimed()
            answer = pool.submit(second := load(), 2)
            assert wait([answer], timeout=0.2).not_done
            file.write(compiled)
        assert (answer.result(), len(second.dispatcher.stats.cache_hits)) == (4, 1)
    assert not file.is_claimed()


def test_other_peoples_functions_made_by_exec_compile(load):
    load()(2)
    names = {}
    exec("def triple(number): return 3 * number", names)
    assert numba.njit(names["triple"])(2) == 6
    assert numba.cfunc("int64(int64)")(names["triple"]).ctypes(3) == 9


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a kernel afresh, with its cache in `tmp_path`."""
    (tmp_path / "doubling.py").write_text(SCRIPT.split("print")[0])
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    yield lambda: importlib.reload(importlib.import_module("doubling")).double
    del sys.modules["doubling"]
