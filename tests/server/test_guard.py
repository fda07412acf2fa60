"""Who gets in, and how much they may send."""

import errno
import http.client
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi import FastAPI, WebSocket
from fastapi.testclient import TestClient
from starlette.datastructures import UploadFile
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import seenit
from seenit.errors import RemoteError
from seenit.server import limits
from seenit.server.app import create_app
from seenit.server.keys import Keys
from seenit.server.service import ServerSettings
from tests.pictures import jpeg, save
from tests.served import running_app

KEYS = Keys("s" * 16, "m" * 16)


@pytest.fixture
def http_client():
    with httpx.Client(transport=httpx.HTTPTransport(verify=False)) as client:
        yield client


def test_other_sites_can_neither_read_nor_change_the_collection(local, serve, http_client):
    local.add(jpeg(0))
    url = serve()
    foreign = [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example:80"},
        {"X-Forwarded-For": "192.0.2.7"},  # a proxy has made the server public
        {"X-Real-IP": "192.0.2.7"},
    ]
    own = [{}, {"Origin": url, "Sec-Fetch-Site": "same-origin"}, {"Host": "localhost:9"}, {"Host": "[::1]"}]

    for headers in foreign:
        assert http_client.get(f"{url}/v1/items/1/thumbnail", headers=headers).status_code == 403
        assert http_client.delete(f"{url}/v1/items/1", headers=headers).status_code == 403
    for headers in own:
        assert http_client.get(f"{url}/v1/items/1", headers=headers).status_code == 200
    page = http_client.get(url, headers={"Sec-Fetch-Site": "cross-site"})  # a link to the page
    assert "frame-ancestors 'none'" in page.raise_for_status().headers["Content-Security-Policy"]


def test_a_named_site_may_call_the_api(serve, http_client):
    site = {"Origin": "https://shop.example"}
    url = serve(keys=KEYS, origins=(site["Origin"],))

    asking = {"Access-Control-Request-Method": "GET", "Access-Control-Request-Headers": "authorization"}
    assert http_client.options(f"{url}/v1/info", headers=site | asking).status_code == 200
    answer = http_client.get(f"{url}/v1/info", headers=site | {"Authorization": f"Bearer {KEYS.search}"})
    assert answer.raise_for_status().headers["Access-Control-Allow-Origin"] == site["Origin"]


def test_a_named_site_changes_nothing_without_a_key_of_its_own(local, serve, http_client):
    local.add(jpeg(0))
    site = {"Origin": "https://shop.example"}
    keyless, keyed = serve(origins=(site["Origin"],)), serve(keys=KEYS, origins=(site["Origin"],))
    token = http_client.post(f"{keyed}/v1/session", json={"key": KEYS.manage}).json()["token"]
    http_client.params = {"session": token}

    for url in (keyless, keyed):
        assert (
            http_client.post(f"{url}/v1/search", content=jpeg(0), headers=site).json()["verdict"] == "match"
        )
        assert http_client.delete(f"{url}/v1/items/1", headers=site).status_code == 403
    managing = site | {"Authorization": f"Bearer {KEYS.manage}"}
    assert http_client.delete(f"{keyed}/v1/items/1", headers=managing).status_code == 200


def test_without_keys_another_machine_is_refused_whatever_host_it_names(local):
    for address, status in (("192.0.2.7", 403), ("127.0.0.1", 200)):
        client = TestClient(create_app(local), "http://localhost", client=(address, 5000))
        assert client.get("/v1/info").status_code == status


def test_the_guard_holds_where_the_application_is_mounted_below_a_prefix(local, http_client):
    outer = FastAPI()
    outer.mount("/shop", create_app(local, ServerSettings(keys=KEYS)))

    with running_app(outer) as url:
        assert http_client.get(f"{url}/shop/v1/info").status_code == 401
        with pytest.raises(InvalidStatus, match="401"), connect(f"ws{url[4:]}/shop/v1/stream", proxy=None):
            pass
        with seenit.open(f"{url}/shop", key=KEYS.search) as collection:
            assert len(collection) == 0


def test_websockets_are_guarded_too(local):
    app = create_app(local)

    @app.websocket("/v1/role")
    async def role(websocket: WebSocket):
        await websocket.accept()
        await websocket.send_text(websocket.state.role)

    with running_app(app) as url:
        address = f"{url.replace('http', 'ws')}/v1/role"
        with connect(address, origin=url, proxy=None) as websocket:
            assert websocket.recv() == "manage"
        with (
            pytest.raises(InvalidStatus, match="403"),
            connect(address, origin="https://a.example", proxy=None),
        ):
            pass


def test_streams_past_the_limit_are_refused(serve, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STREAMS", 1)
    address = f"ws{serve()[4:]}/v1/stream"

    with (
        connect(address, proxy=None),
        pytest.raises(InvalidStatus, match="429"),
        connect(address, proxy=None),
    ):
        pass


def test_every_operation_needs_a_key_and_the_search_key_changes_nothing(local, serve, http_client):
    local.add(jpeg(0), label="kept")
    url = serve(keys=KEYS)
    paths = http_client.get(f"{url}/openapi.json").json()["paths"]
    calls = {each["operationId"]: (method, path) for path in paths for method, each in paths[path].items()}

    def refused(key, status):
        headers = {"Authorization": f"Bearer {key}"}
        replies = {
            name: http_client.request(method, url + path.replace("{item_id}", "1"), headers=headers)
            for name, (method, path) in calls.items()
        }
        return {name for name, reply in replies.items() if reply.status_code == status}

    assert calls.keys() - refused("wrong", 401) == {"health", "sign_in", "sign_out"}
    changing = {"add_item", "add_batch", "replace_photo", "edit_item", "remove_item", "remove_items"}
    assert refused(KEYS.search, 403) >= changing | {"backup", "check"}
    with seenit.open(f"{url}/#key={KEYS.search}") as searcher:
        assert searcher.search(jpeg(0)).hits[0].label == "kept"
        with pytest.raises(RemoteError, match="key to manage"):
            searcher.remove(1)
    with seenit.open(url, key=KEYS.manage) as manager:
        assert manager.remove(1)[0].label == "kept"


def test_a_request_cannot_name_a_file_for_the_server_to_read(local, serve, http_client, tmp_path):
    private = str(save(tmp_path / "private.jpg", 0))
    url = serve()

    assert http_client.post(f"{url}/v1/search", content=private).status_code == 400
    assert http_client.post(f"{url}/v1/items", data={"photo": private}).status_code == 422
    assert http_client.get(f"{url}/static/%2e%2e/app.py").status_code == 404
    http_client.post(f"{url}/v1/items", data={"source": private}, files={"photo": jpeg(1)}).raise_for_status()
    assert local.get(1).uploaded
    assert not local.search(private)


def test_uploads_with_one_name_do_not_replace_each_other(serve, http_client):
    url = serve()
    replies = [
        http_client.post(f"{url}/v1/items", files={"photo": ("image.jpg", jpeg(n))}) for n in (0, 1, 0)
    ]

    outcomes = [(reply.json()["id"], reply.json()["status"]) for reply in replies]
    assert outcomes == [(1, "added"), (2, "added"), (1, "unchanged")]
    found = http_client.post(f"{url}/v1/search", files={"photo": jpeg(1)})
    assert found.json()["hits"][0]["id"] == 2


def test_a_large_upload_is_refused_before_it_is_sent(serve, http_client):
    url = httpx.URL(serve())
    connection = http.client.HTTPConnection(url.host, url.port, timeout=10)

    connection.request("POST", "/v1/search", headers={"Content-Length": limits.MAX_UPLOAD_BYTES + 1})

    with connection.getresponse() as reply:
        assert (reply.status, b"256 MB" in reply.read()) == (413, True)
    connection.close()
    unannounced = (b" " * 1_000_000 for _ in range(17))
    assert http_client.post(url.join("/v1/lookup"), content=unannounced).status_code == 413


def test_a_full_disk_is_not_blamed_on_the_upload(serve, http_client, monkeypatch):
    async def write(file, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(UploadFile, "write", write)
    reply = http_client.post(f"{serve()}/v1/items", files={"photo": b"any"})

    assert (reply.status_code, reply.json()["kind"]) == (503, "CollectionError")


def test_a_stalled_upload_gives_up_its_place(serve, monkeypatch):
    monkeypatch.setattr(limits, "STALL_S", 0.05)
    url = httpx.URL(serve())

    with socket.create_connection((url.host, url.port), timeout=10) as connection:
        connection.sendall(b"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nhalf")
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_a_full_queue_refuses_more_and_recovers(local, serve, http_client, monkeypatch):
    release, search = threading.Event(), local.run_search
    monkeypatch.setattr(local, "run_search", lambda *query: release.wait(30) and search(*query))
    url, photo = serve(max_waiting=2), jpeg(0)

    with ThreadPoolExecutor(2) as pool:
        held = [
            pool.submit(http_client.post, f"{url}/v1/search", content=photo, timeout=60) for _ in range(2)
        ]
        while "seenit_waiting_requests 2.0" not in http_client.get(f"{url}/v1/metrics").text:
            time.sleep(0.01)
        refused = http_client.post(f"{url}/v1/search", content=photo)
        release.set()

    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "1")
    assert [each.result().status_code for each in held] == [200, 200]
    metrics = http_client.get(f"{url}/v1/metrics").text
    assert 'seenit_requests_total{operation="search",status="429"} 1.0' in metrics
    assert 'seenit_searches_total{verdict="none"} 2.0' in metrics
    assert "seenit_waiting_requests 0.0" in metrics
