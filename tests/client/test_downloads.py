"""What a client keeps on disk from one command to the next."""

import os

import pytest

import seenit
from seenit.client import downloads
from seenit.client.models import model_with
from seenit.codes.model import Model
from tests.landmarks.town import CENTRE, at, put_up, shot, street


class ModelServer:
    def __init__(self, model):
        self.model, self.requests = model, 0

    def send(self, method, path):
        self.requests += 1
        return self.model.to_bytes()


def model_of(*parts):
    return Model({name: Model.shipped().part(name) for name in parts})


def test_the_shipped_model_is_never_downloaded(serve, download_folder):
    with seenit.open(serve()) as db:
        assert db.model is Model.shipped()
    assert not download_folder.exists()


def test_another_model_is_downloaded_once_and_never_taken_for_a_third():
    first, second = ModelServer(model_of("local")), ModelServer(model_of("local", "look"))
    model_with(second.model.digests, first)  # a server that names one model and sends another
    for server in (first, second) * 2:
        assert model_with(server.model.digests, server).digests == server.model.digests
    assert (first.requests, second.requests) == (1, 1)


def test_a_codebook_outlasts_its_command_until_it_is_damaged_or_stale(local, serve, download_folder):
    put_up(local, street(range(4)))
    local.landmarks.build()
    url = serve()

    def fetches():
        with seenit.open(url) as db:
            result = db.landmarks.search(shot(2, 5), CENTRE)
        assert result.hits[0].label == "house 2"
        return result.fetched_bytes > 0

    assert [fetches(), fetches()] == [True, False]
    (entry,) = download_folder.iterdir()
    entry.write_bytes(entry.read_bytes()[:-2000])  # any first part of a codebook would read as one
    assert [fetches(), fetches()] == [True, False]
    downloads.keep(f"codebook {url} {local.landmarks._survey().tags[1]} pools None", b"<html>Log in</html>")
    assert [fetches(), fetches()] == [True, False]
    local.remove("house 0")
    put_up(local, {8: at(10)})
    assert [fetches(), fetches()] == [True, False]


def test_what_was_used_longest_ago_leaves_and_other_files_stay(download_folder, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_BYTES", 2500)
    for name in "ab":
        downloads.keep(name, bytes(1000))
    (notes := download_folder / "notes.txt").write_bytes(bytes(5000))
    for path in download_folder.iterdir():
        os.utime(path, (0, 0))
    downloads.recall("a")
    downloads.keep("c", bytes(1000))
    assert [name for name in "abc" if downloads.recall(name)] == ["a", "c"]
    assert notes.exists()


@pytest.mark.parametrize("blocked", ["", "below"])
def test_a_cache_that_cannot_be_written_is_no_error(tmp_path, monkeypatch, blocked):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SEENIT_CACHE", str(tmp_path / "file" / blocked))
    downloads.keep("a", b"content")
    assert downloads.recall("a") is None
