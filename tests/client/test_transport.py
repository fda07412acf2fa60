"""What the client repeats, and what it says when it cannot."""

import socket

import httpx
import pytest

import seenit
from seenit.client import transport
from seenit.errors import CollectionError, InputError, RemoteError

BUSY = httpx.Response(429, json={"error": "Busy.", "kind": "RemoteError"})
DAMAGED = httpx.Response(503, json={"error": "Damaged.", "kind": "CollectionError"})


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(transport, "PAUSES_S", (0, 0, 0))


@pytest.mark.parametrize(
    ("failure", "safe", "tries", "error"),
    [
        (httpx.ConnectError("refused"), False, 2, None),
        (BUSY, False, 2, None),
        (httpx.ReadError("reset"), True, 2, None),
        (httpx.Response(502), True, 2, None),
        (httpx.ReadError("reset"), False, 1, (RemoteError, "may or may not have been made")),
        (httpx.Response(502), False, 1, (RemoteError, "502 Bad Gateway")),
        (httpx.ReadTimeout(""), True, 1, (RemoteError, "timed out")),
        (DAMAGED, True, 1, (CollectionError, "Damaged")),
        (httpx.Response(200, text="<html>"), True, 1, (RemoteError, "does not answer as")),
    ],
)
def test_only_what_is_safe_is_repeated(monkeypatch, failure, safe, tries, error):
    requests = []

    def fail_once(request):
        requests.append(request)
        if len(requests) > 1:
            return httpx.Response(200, json=[])
        if isinstance(failure, Exception):
            raise failure
        return failure

    monkeypatch.setattr(httpx, "HTTPTransport", lambda **options: httpx.MockTransport(fail_once))
    with seenit.open("http://localhost") as db:
        call = (lambda: db.lookup(ids=[1])) if safe else (lambda: db.remove(1))
        if error is None:
            assert call() == []
        else:
            with pytest.raises(error[0], match=error[1]):
                call()
    assert len(requests) == tries


def test_a_server_that_is_not_running_is_named():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}"
        with seenit.open(url) as db, pytest.raises(RemoteError, match=f"{url} cannot be reached"):
            db.info()


@pytest.mark.parametrize("url", ["http://", "http://localhost:port", "http://[::1"])
def test_a_malformed_address_is_refused(url):
    with pytest.raises(InputError, match="not a valid address"):
        seenit.open(url)


def test_an_error_of_a_private_class_arrives_as_its_public_one(local, serve, monkeypatch):
    class WorkerGoneError(seenit.CollectionError):
        pass

    def fail():
        raise WorkerGoneError("The worker has gone.")

    monkeypatch.setattr(local, "info", fail)
    with seenit.open(serve()) as remote, pytest.raises(seenit.CollectionError, match="worker has gone"):
        remote.info()
