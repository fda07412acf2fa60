import pytest

from tests.live.scenes import PICTURES


@pytest.fixture
def stocked(local):
    """`local`, with the items "0", "1" and "2"."""
    for seed in range(3):
        local.add(PICTURES[seed], label=str(seed), metadata={"shelf": seed})
    return local
