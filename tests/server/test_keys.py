"""Keeping keys, and replacing them under a running server."""

import json
import socket
import stat
import time

import httpx
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from seenit.errors import InputError
from seenit.server.keys import KeyFile, Keys


def test_keys_are_made_once_and_kept_private(tmp_path, monkeypatch):
    made = KeyFile.for_server(tmp_path).current()

    assert KeyFile.for_server(tmp_path).current() == made
    assert stat.S_IMODE((tmp_path / "server" / "keys.json").stat().st_mode) == 0o600
    monkeypatch.setenv("SEENIT_MANAGE_KEY", "m" * 16)
    assert KeyFile.for_server(tmp_path).current() == Keys(made.search, "m" * 16)
    monkeypatch.setenv("SEENIT_MANAGE_KEY", "short")
    with pytest.raises(InputError, match="16 to 200"):
        KeyFile.for_server(tmp_path)


def test_a_key_from_the_servers_environment_is_not_said_to_be_replaced(tmp_path, monkeypatch, cli):
    assert cli("keys", tmp_path, "--replace", "both").status == 2
    made = KeyFile.for_server(tmp_path).current()
    with monkeypatch.context() as server:
        server.setenv("SEENIT_MANAGE_KEY", "m" * 16)
        KeyFile.for_server(tmp_path)

    assert cli("keys", tmp_path, "--replace", "both").status == 2
    assert json.loads(cli("keys", tmp_path, "--json").out) == {"search": made.search, "manage": None}


def test_a_replaced_key_lasts_for_its_grace_and_no_longer(tmp_path, monkeypatch):
    served, file = KeyFile.for_server(tmp_path), KeyFile(tmp_path)
    first = served.current()
    file.replace(["search", "manage"], 100)
    second = served.current()
    assert [second.role_of(key) for key in (first.search, first.manage)] == ["search", "manage"]

    file.replace(["search"])
    keys = first.search, second.search, first.manage, second.manage
    assert [served.current().role_of(key) for key in keys] == [None, None, "manage", "manage"]
    later = time.time() + 101
    monkeypatch.setattr(time, "time", lambda: later)
    assert [served.current().role_of(key) for key in keys] == [None, None, None, "manage"]


def test_sessions_streams_and_uploads_end_with_their_key(local, serve, cli):
    folder = local.database.folder
    file = KeyFile.for_server(folder)
    old, url = file.current(), httpx.URL(serve(keys=file))
    with httpx.Client(base_url=url.join("/v1"), trust_env=False) as client:

        def status(key):
            return client.get("session", headers={"Authorization": f"Bearer {key}"}).status_code

        session = {"session": client.post("session", json={"key": old.search}).json()["token"]}
        bearer = f"Bearer {old.search}"
        with (
            connect(
                f"ws://{url.netloc.decode()}/v1/stream",
                additional_headers={"Authorization": bearer},
                proxy=None,
            ) as stream,
            socket.create_connection((url.host, url.port), timeout=30) as upload,
        ):
            head = f"POST /v1/lookup HTTP/1.1\r\nHost: a\r\nAuthorization: {bearer}\r\nContent-Length: 2\r\n"
            upload.sendall(head.encode() + b"\r\n{")
            assert (
                client.get("session", params=session).raise_for_status().headers["Cache-Control"]
                == "no-store"
            )

            new = json.loads(cli("keys", folder, "--replace", "search", "--json").out)

            assert [status(key) for key in (old.search, new["search"], old.manage)] == [401, 200, 200]
            assert client.get("session", params=session).status_code == 401
            upload.sendall(b"}")
            assert upload.recv(12) == b"HTTP/1.1 401"
            assert json.loads(stream.recv(30))["status"] == 401
            with pytest.raises(ConnectionClosed, match="1008"):
                stream.recv(30)

        for damaged in ("{", "[]", '{"search": 1, "manage": 2}', json.dumps(new | {"retiring": [3]})):
            file.path.write_text(damaged)
            assert status(old.manage) == client.get("health").status_code == 503
        file.path.unlink()
        assert [status(old.manage), status(file.stored()["manage"])] == [401, 200]
