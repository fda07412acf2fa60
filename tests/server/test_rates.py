"""Who counts as one visitor, and how much each may ask."""

import ipaddress
import random
import time
from types import SimpleNamespace

import httpx
import pytest
from starlette.requests import HTTPConnection
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import seenit
from seenit.client import transport
from seenit.errors import RemoteError
from seenit.server import rates, working
from seenit.server.addresses import Addresses, ReverseProxy
from seenit.server.keys import Keys

KEYS = Keys("s" * 16, "m" * 16)
PROXY = ReverseProxy("https://shop.example/find")
CHAIN = ReverseProxy(PROXY.url, [ipaddress.ip_network("198.51.100.0/24")])


@pytest.fixture
def clock(monkeypatch):
    """The buckets' time, which passes only when a client sleeps."""
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(rates, "time", clock)
    monkeypatch.setattr(transport, "time", clock)
    return clock


@pytest.mark.parametrize(
    ("proxy", "peer", "forwarded", "expected"),
    [
        (None, "127.0.0.1", ["192.0.2.7"], "127.0.0.1"),
        (PROXY, "127.0.0.1", [], "127.0.0.1"),
        (PROXY, "172.18.0.2", ["192.0.2.1, 192.0.2.7"], "192.0.2.7"),
        (PROXY, "::ffff:10.0.0.2", ["192.0.2.1", "10.0.0.7:4000"], "10.0.0.7"),
        (PROXY, "::1", ["[2001:db8::1%text]:80"], "2001:db8::1"),
        (PROXY, "127.0.0.1", ["192.0.2.1, unknown"], "127.0.0.1"),
        (PROXY, "2600::1", ["192.0.2.7"], "2600::1"),
        (CHAIN, "127.0.0.1", ["192.0.2.1, 192.0.2.7, 198.51.100.9"], "192.0.2.7"),
    ],
)
def test_only_what_a_named_proxy_appended_is_believed(proxy, peer, forwarded, expected):
    headers = [(b"x-forwarded-for", each.encode()) for each in forwarded]
    connection = HTTPConnection({"type": "http", "client": (peer, 1), "headers": headers})

    assert str(Addresses(proxy).of(connection)) == expected


def test_a_bucket_agrees_with_counting_tokens(clock):
    rng, bucket, tokens = random.Random(0), rates.TokenBucket(30), 30.0
    for _ in range(500):
        clock.sleep(passed := rng.choice([0, 0.5, 3, 100 * (rng.random() < 0.1)]))
        tokens = min(30, tokens + passed / 2)
        assert bucket.wait_s(1) == pytest.approx(max(0, 2 * (1 - tokens)))
        bucket.take(taken := rng.choice([0, 1, 7]))
        tokens -= taken


def test_a_whole_minutes_searches_pass_at_once_whatever_the_rate(clock):
    clock.now = 123456.789
    for rate in (1, 7, 11, 600, 999):
        bucket, passed = rates.TokenBucket(rate), 0
        while not bucket.wait_s(1):
            bucket.take(1)
            passed += 1
        assert passed == rate


def test_each_visitor_has_a_limit_and_the_client_waits_for_it(local, serve, clock, monkeypatch):
    url = serve(keys=KEYS, rate_limit=2, proxy=PROXY, origins=("https://a.example",))
    with httpx.Client(base_url=f"{url}/v1", trust_env=False) as client:

        def ask(address, key=KEYS.search, method="POST", path="lookup", origin="https://shop.example"):
            headers = {"Authorization": f"Bearer {key}", "X-Forwarded-For": address, "Origin": origin}
            return client.request(method, path, json={"key": KEYS.manage}, headers=headers)

        assert [ask(f"2001:db8::{n}").status_code for n in range(3)] == [200, 200, 429]
        refused = ask(spent := "2001:db8::9", origin="https://a.example")
        assert (refused.headers["Retry-After"], refused.headers["Access-Control-Expose-Headers"]) == (
            "30",
            "Retry-After",
        )
        others = ask("192.0.2.7"), ask(spent, KEYS.manage), ask(spent, method="GET", path="items")
        assert [each.status_code for each in (*others, ask(spent, path="session"))] == [200] * 4

        monkeypatch.setattr(rates, "MAX_VISITORS", 2)
        assert [ask(each).status_code for each in ("192.0.2.8", "192.0.2.9", spent)] == [200] * 3

        # Long work counts by its time.
        monkeypatch.setattr(working, "time", SimpleNamespace(perf_counter=iter([0, 0.5]).__next__))
        assert ask("192.0.2.5", path="preview").status_code == 400
        assert ask("192.0.2.5").headers["Retry-After"] == "120"
        monkeypatch.setattr(working, "time", time)

    with seenit.open(url, key=KEYS.search) as db:
        assert [db.lookup(ids=[1]) for _ in range(4)] == [[]] * 4
        assert 59 < clock.now < 62
        monkeypatch.setattr(transport, "PATIENCE_S", 10)
        with pytest.raises(RemoteError, match="try again in 30 s"):
            db.lookup(ids=[1])

    monkeypatch.setattr(rates, "MAX_OPEN", 1)

    def stream(address):
        headers = {"Authorization": f"Bearer {KEYS.search}", "X-Forwarded-For": address}
        return connect(f"ws{url[4:]}/v1/stream", additional_headers=headers, proxy=None)

    with (
        stream("192.0.2.1"),
        stream("192.0.2.2"),
        pytest.raises(InvalidStatus, match="429"),
        stream("192.0.2.1"),
    ):
        pass
