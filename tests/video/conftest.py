import shutil

import pytest

from tests.video.clips import programme, write


@pytest.fixture(scope="session")
def master(tmp_path_factory):
    return write(tmp_path_factory.mktemp("video") / "programme.mp4", programme())


@pytest.fixture
def clip(master, tmp_path):
    """A copy of `programme` that a test may move or delete."""
    return shutil.copy(master, tmp_path / "programme.mp4")
