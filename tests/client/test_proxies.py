"""The client behind a proxy, here a small SOCKS5 one that leads only to the test's own server."""

import os
import select
import socket
import socketserver
import threading

import httpx
import pytest

import seenit
from seenit.client import transport
from seenit.client.proxies import proxy_for
from seenit.errors import InputError, RemoteError
from seenit.server.certificates import self_signed
from seenit.server.keys import Keys
from tests.pictures import jpeg, picture
from tests.served import running_app

KEYS = Keys("s" * 16, "m" * 16)


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(transport, "PAUSES_S", ())


class Socks(socketserver.BaseRequestHandler):
    def handle(self):
        client = self.request
        client.recv(257)
        client.sendall(self.server.greeting)
        if not (wanted := client.recv(262)):
            return
        self.server.hosts.append(wanted[5:-2].decode())
        with socket.create_connection(("127.0.0.1", self.server.target)) as server:
            client.sendall(b"\5\0\0\1" + bytes(6))
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(serve):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.daemon_threads, server.hosts, server.greeting = True, [], b"\5\0"
        server.target = httpx.URL(serve(keys=KEYS)).port
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h"])
def test_requests_and_streams_go_through_a_socks_proxy(local, proxy, monkeypatch, scheme):
    local.add(jpeg(0), label="Dune")
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}/")

    with seenit.open("http://shop.localhost", key=KEYS.search) as db:
        assert db.search(jpeg(0)).hits[0].label == "Dune"
        assert all(each.connected for each in db.watch([picture(0)] * 2))
    assert proxy.hosts == ["shop.localhost"] * 2


def test_a_proxy_that_is_none_is_explained(proxy, monkeypatch):
    proxy.greeting = b"HTTP/1.1 400 Bad Request\r\n\r\n"
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")

    with seenit.open("http://shop.localhost") as db, pytest.raises(RemoteError, match="SOCKS5 proxy"):
        db.info()


def test_a_proxy_that_cannot_be_used_matters_only_where_it_would_be(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:password@127.0.0.1:1")
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:2")
    monkeypatch.setenv("NO_PROXY", ".office.test")

    assert proxy_for(httpx.URL("https://shop.test")) == "http://127.0.0.1:2"
    for direct in "http://127.0.0.1:8000", "http://[::1]:8000", "http://shop.office.test:8000":
        assert proxy_for(httpx.URL(direct)) is None
    with pytest.raises(InputError, match=r"add shop\.test to NO_PROXY") as refusal:
        proxy_for(httpx.URL("http://shop.test"))
    assert "password" not in str(refusal.value)


def test_plain_http_to_a_server_with_https_is_explained(local, tmp_path):
    from seenit.server.app import create_app
    from seenit.server.running import Tls

    with (
        running_app(create_app(local), Tls(*self_signed(tmp_path / "server", ["127.0.0.1"]))) as url,
        seenit.open(url.replace("https", "http")) as db,
        pytest.raises(RemoteError, match="write https://"),
    ):
        db.info()
