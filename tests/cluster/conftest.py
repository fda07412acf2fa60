import pytest

from seenit.cluster.workers import connect


@pytest.fixture(scope="session")
def shard_home(tmp_path_factory):
    return tmp_path_factory.mktemp("shards")


@pytest.fixture(scope="module")
def two_workers(shard_home):
    """A client of two worker processes on 127.0.0.1, which keep their shards apart from the collection."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEENIT_SHARDS", str(shard_home))
        with connect("local", 2) as client:
            yield client


@pytest.fixture
def cluster(two_workers):
    two_workers.wait_for_workers(2, timeout=120)  # an earlier test may have killed one
    return two_workers
