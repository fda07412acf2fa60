import pytest

from tests.places.inputs import write_scenes


@pytest.fixture(scope="session")
def rooms(tmp_path_factory):
    """A folder for each of three kinds of scene, with four pictures each."""
    return write_scenes(tmp_path_factory.mktemp("places") / "rooms")
