"""Where compiled kernels are kept when the install and the home folder cannot be written."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
from seenit.kernels import kernel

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
