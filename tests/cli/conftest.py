import json
from dataclasses import dataclass

import pytest

from seenit.cli.app import run


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command line in this process."""
    monkeypatch.setenv("SEENIT_DEBUG", "1")

    def call(*arguments):
        capsys.readouterr()
        return Ran(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return call
