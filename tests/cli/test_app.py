import subprocess
import sys

import pytest

import seenit
from docs import cli_reference

COMMANDS = dict(cli_reference.commands())


def test_the_reference_is_current():
    assert cli_reference.PAGE.read_text(encoding="utf-8") == cli_reference.page(), "run `make docs`"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_explains_its_options_and_gives_an_example(name, cli):
    ran = cli(*name.split()[1:], "--help")
    assert ran.status == 0
    assert name in ran.out.partition("Examples:")[2]
    assert all(parameter.help for parameter in COMMANDS[name].params)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "seenit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "search" in done.stdout
    assert not imported & {"numpy", "numba", "cv2", "PIL", "fastapi", "httpx", "rich"}


def test_help_gives_each_command_a_section_and_a_whole_sentence(cli):
    listing = cli("--help").out.partition("Commands:")[2]
    assert all(f"\n    {name.split()[1]} " in listing for name in COMMANDS)
    assert "Others:" not in listing and "..." not in listing


def test_no_command_shows_the_help_and_version_the_version(cli):
    assert "Commands:" in cli().out
    assert cli("--version").out.startswith("seenit 0.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("serch", "Did you mean 'search'"),
        ("search db", "Missing argument"),
        ("search db q.jpg --top 0", "--top"),
        ("search db q.jpg --box 1,2,3", "--box takes X,Y,W,H"),
        ("search db q.jpg --near 59,3,18,1", "--near takes LAT,LON"),
        ("search db q.jpg --where shelf", "--where takes KEY=VALUE"),
        ("search db q.jpg --radius 5", "radius"),
        ("list db", "db"),
        ("add db missing.jpg", "missing.jpg does not exist"),
        ("edit db 1", "Say what to change"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(arguments, cause, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = cli(*arguments.split())
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert cause in ran.err
    assert not list(tmp_path.iterdir())


def test_a_bug_is_one_line_too(cli, monkeypatch):
    monkeypatch.delenv("SEENIT_DEBUG")
    monkeypatch.setattr(seenit, "open", lambda *_, **__: 1 / 0)
    ran = cli("list", "db")
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert "ZeroDivisionError" in ran.err
