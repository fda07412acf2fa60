from pathlib import Path

import pytest

pytest_plugins = ["tests.served"]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets, which may not be redistributed with seenit."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
