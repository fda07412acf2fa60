"""`seenit serve`."""

import itertools
import json
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace

import pytest
import segno
import uvicorn
from pydantic import TypeAdapter

import seenit
from seenit.cli.app import run
from seenit.client import transport
from seenit.errors import LimitError, RemoteError
from seenit.records.options import SearchRequest
from seenit.records.results import Result
from seenit.server import running
from seenit.server.certificates import self_signed
from seenit.server.keys import KeyFile
from seenit.server.running import listen
from seenit.server.workers import SearchWorkers
from tests.pictures import jpeg, save


def test_killing_the_server_loses_nothing_that_it_confirmed(tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "PAUSES_S", ())
    folder, confirmed, enough = tmp_path / "new", {}, threading.Event()
    command = [sys.executable, "-m", "seenit", "serve", folder, "--port", "0", "--https", "--keys", "--json"]
    command += ["--jobs", "2"]

    def add_until_killed(db, seeds):
        with suppress(RemoteError):
            for seed in seeds:
                confirmed[db.add(jpeg(seed)).ids[0]] = seed
                if len(confirmed) >= 12:
                    enough.set()

    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server,
        ThreadPoolExecutor(3) as pool,
    ):
        try:
            ready = json.loads(server.stdout.readline())
            with seenit.open(ready["url"]) as db, pytest.raises(RemoteError, match="untrusted certificate"):
                db.info()
            monkeypatch.setenv("SSL_CERT_FILE", str(folder / "server" / "certificate.pem"))
            db = seenit.open(ready["url"], key=ready["keys"]["manage"])
            assert run(["add", str(folder), str(save(tmp_path / "beside.jpg", 1000))]) == 0
            assert db.search(jpeg(1000))
            for first in range(3):
                pool.submit(add_until_killed, db, itertools.count(first, 3))
            assert enough.wait(120)
        finally:
            server.kill()
        assert b"Traceback" not in server.stderr.read()  # it ends only when the workers have gone too
    db.close()

    with seenit.open(folder, create=False) as survivor:
        assert survivor.check()
        assert {survivor.search(jpeg(seed)).hits[0].id: seed for seed in confirmed.values()} == confirmed


def test_a_worker_answers_as_the_folder_does_and_is_replaced_if_it_dies(local):
    request = SearchRequest(points=True)
    with closing(SearchWorkers(local.database.folder, 1)) as workers:
        local.add(jpeg(0), metadata={"n": [1, 2.5]}, position=(1, 2))
        with pytest.raises(LimitError, match="megapixels"):
            workers.run_search(b"P5 20000 20000 255 \n\n", request)
        (worker,) = workers._idle.queue
        worker.process.kill()
        worker.process.wait()

        answered = TypeAdapter(Result).validate_json(workers.run_search(jpeg(0), request).json)
        assert replace(answered, ms=0) == replace(local.run_search(jpeg(0), request), ms=0)


def test_any_address_but_loopback_gets_keys_a_qr_code_and_https(tmp_path, monkeypatch, capsys):
    listen = running.listen
    monkeypatch.setattr(running, "listen", lambda host, port: listen("127.0.0.1", 0))  # whatever is asked
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, sockets: None)

    for options, scheme, terminal, shown in [
        ([], "http", True, []),
        (["--host", "0.0.0.0"], "https", True, ["search", "manage", "code"]),
        (["--host", "0.0.0.0"], "https", False, []),  # a log
        (["--phone"], "https", False, ["code"]),
    ]:
        monkeypatch.setattr(sys.stdout, "isatty", lambda terminal=terminal: terminal)
        assert run(["serve", str(tmp_path / "shop"), "--jobs", "1", *options]) == 0
        printed, secrets = capsys.readouterr().out, KeyFile.for_server(tmp_path / "shop").stored()
        assert f"{scheme}://" in printed
        assert [name for name, text in (secrets | {"code": "█"}).items() if text in printed] == shown


def test_behind_a_proxy_there_are_keys_plain_http_and_the_proxys_address(tmp_path, monkeypatch, capsys):
    listen, make_qr, apps, coded = running.listen, segno.make_qr, [], []
    monkeypatch.setattr(running, "listen", lambda host, port: listen("127.0.0.1", 0))
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, sockets: apps.append(server.config.app.app))
    monkeypatch.setattr(segno, "make_qr", lambda text: coded.append(text) or make_qr(text))
    command = ["serve", str(tmp_path / "shop"), "--jobs", "1", "--behind-proxy", "https://shop.example/find/"]

    assert run([*command, "--publish-positions", "--phone"]) == 0
    monkeypatch.setenv("SEENIT_PORT", "tcp://192.0.2.1:80")  # as Kubernetes sets it
    for name, value in {
        "DB": command[1],
        "JOBS": "1",
        "BEHIND_PROXY": command[-1],
        "PHONE": "true",
        "PUBLISH_FOOTAGE": "1",
        "PUBLISH_POSITIONS": "false",
        "ALLOW_ORIGIN": "https://a.example:443 https://b.example",
        "TILES": "",
        "RATE_LIMIT": "5",
        "NAME": "Room 3",
    }.items():
        monkeypatch.setenv(f"SEENIT_SERVE_{name}", value)
    assert run(["serve", "--rate-limit", "7"]) == 0

    assert capsys.readouterr().out.count("0 items, at http://") == 2
    assert coded == [f"https://shop.example/find/#key={KeyFile(tmp_path / 'shop').stored()['search']}"] * 2
    settings = apps[1].state.service.settings
    assert (settings.origins, settings.rate_limit) == (("https://a.example", "https://b.example"), 7)
    assert [app.state.service.settings.name for app in apps] == ["shop", "Room 3"]
    rights = [app.state.visited.access.rights for app in apps]
    assert rights == [{"search", "positions"}, {"search", "footage"}]


def test_mistakes_are_explained(tmp_path, capsys, monkeypatch):
    (tmp_path / "wrong.pem").write_text("words")
    with running.listen("127.0.0.1", 0) as taken:
        monkeypatch.setattr(running, "DEFAULT_PORT", taken.getsockname()[1])
        for options, explanation in [
            (["--port", str(taken.getsockname()[1])], "is in use"),
            (["--behind-proxy", "https://shop.example"], "is in use"),  # the proxy knows no other port
            (["--port", "0", "--certificate", str(tmp_path / "wrong.pem")], "certificate cannot be used"),
            (["--port", "0", "--certificate", str(tmp_path / "absent.pem")], "absent.pem"),
            (["--allow-origin", "*"], "takes one site"),
            (["--behind-proxy", "http://shop.example"], "takes an HTTPS address"),
            (["--trusted-proxy", "192.0.2.1"], "give --behind-proxy too"),
            (["--behind-proxy", "https://shop.example", "--trusted-proxy", "cdn"], "takes addresses"),
            (["--behind-proxy", "https://shop.example", "--trusted-proxy", "::/0"], "every address"),
        ]:
            assert run(["serve", str(tmp_path / "shop"), "--jobs", "1", *options]) == 2
            assert explanation in capsys.readouterr().err


def test_a_certificate_is_kept_until_the_address_changes(tmp_path):
    hosts = (["192.0.2.1", "localhost"], ["localhost"], ["192.0.2.2"])
    first, kept, renewed = (self_signed(tmp_path, each)[0].read_bytes() for each in hosts)

    assert first == kept != renewed


def test_replies_are_not_held_back_for_an_acknowledgement():
    with (
        listen("127.0.0.1", 0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
