"""What things are called: inside the package, and by its users."""

import ast
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import seenit

PACKAGE = Path(seenit.__file__).parent


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(str(path.relative_to(PACKAGE)))
    assert homes["Hit"]
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_a_star_import_gives_the_public_names_and_leaves_open_alone():
    names = {}
    exec("from seenit import *", names)
    assert names["Hit"] is seenit.Hit
    assert "open" not in names


def test_documented_names_resolve_in_a_new_process():
    program = """
import seenit
assert seenit.errors.InputError is seenit.InputError
from seenit.server.app import create_app
from seenit.video.training import train_preset
"""
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
