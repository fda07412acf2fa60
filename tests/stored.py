"""Collections in a folder, and photos to add to them, for the tests of storage and of adding."""

import pytest

import seenit
from seenit.store import upkeep
from tests.pictures import save


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "shop"


@pytest.fixture
def collection(folder):
    with seenit.open(folder, create=True) as collection:
        yield collection


@pytest.fixture
def photos(tmp_path):
    """A folder that holds pictures 0 to 2."""
    for seed in range(3):
        save(tmp_path / "photos" / f"{seed}.jpg", seed)
    return tmp_path / "photos"


@pytest.fixture
def short_tail(monkeypatch):
    """Makes segments of a few views, so that small collections merge often."""
    monkeypatch.setattr(upkeep, "TAIL_VIEWS", 3)
    monkeypatch.setattr(upkeep, "BUSY_TAIL_VIEWS", 6)
