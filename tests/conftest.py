import json
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from seenit.cli.app import run

pytest_plugins = ["tests.served", "tests.stored"]


@pytest.fixture(autouse=True)
def download_folder(tmp_path_factory):
    """Each test is a device that has fetched nothing yet, and leaves the user's own cache alone."""
    folder = tmp_path_factory.getbasetemp() / f"downloads-{uuid.uuid4().hex}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEENIT_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which may not be redistributed with seenit."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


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
