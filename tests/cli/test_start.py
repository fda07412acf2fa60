"""Starting is most of a command's time, so each loads only what it needs."""

import subprocess
import sys

import pytest
import typer

from seenit.cli.app import COMMAND_MODULES, build_app
from tests.pictures import save

PROGRAM = """
import shlex, sys
from seenit.cli.app import run

assert not any([run(shlex.split(line)) for line in sys.argv[1:]])
print(*sys.modules)
"""
FOR_PIXELS = {"numba", "llvmlite", "cv2", "av", "scipy"}


@pytest.fixture
def loaded_by(local, tmp_path):
    """Runs commands in one new process, and returns the modules that it then has."""
    local.add([save(tmp_path / f"{seed}.jpg", seed) for seed in (1, 2)])

    def run(*lines):
        output = subprocess.check_output([sys.executable, "-c", PROGRAM, *lines], cwd=tmp_path, text=True)
        return set(output.splitlines()[-1].split())

    return run


def test_listing_and_editing_load_not_even_numpy(loaded_by):
    assert not loaded_by("list shop", "edit shop 1 --label one") & {"numpy", "PIL", *FOR_PIXELS}


def test_commands_that_read_no_pixels_load_nothing_for_them(loaded_by, location, tmp_path):
    (tmp_path / "walk.csv").write_text("id,time,x,y\n" + "".join(f"1,{n},{n},{n * n}\n" for n in range(20)))
    lines = "list {}", "info {}", "edit {} 1 --label one", "remove {} 2", "tracks add {} walk.csv"
    assert not loaded_by(*(line.format(f"'{location}'") for line in lines)) & FOR_PIXELS


def test_a_server_does_the_work_on_pixels(loaded_by, serve, tmp_path):
    url, _ = serve(), save(tmp_path / "3.jpg", 3)
    lines = "add {} 3.jpg", "search {} 1.jpg", "tracks list {}"
    assert not loaded_by(*(line.format(url) for line in lines)) & FOR_PIXELS


def test_a_search_with_cached_kernels_loads_no_compiler(loaded_by, cli, tmp_path):
    assert cli("search", tmp_path / "shop", tmp_path / "1.jpg").status == 0
    modules = loaded_by("search shop 1.jpg")
    assert "numba" in modules
    assert not modules & {"scipy.linalg", "numba.np.linalg", "av", "rich"}


def test_each_command_is_listed_under_its_module():
    for commands in COMMAND_MODULES.values():
        assert list(typer.main.get_command(build_app(commands[0])).commands) == commands
