"""The log, abandoned work, and stopping."""

import io
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time

import httpx
import pytest

from seenit.media.video import Video
from seenit.server import logs
from seenit.system.cancelling import WorkCancelled
from tests.pictures import jpeg
from tests.video import clips


def begin_search(url, content, length=None, headers=""):
    address = httpx.URL(url)
    connection = socket.create_connection((address.host, address.port), timeout=120)
    head = f"POST /v1/search HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(content)}\r\n"
    connection.sendall(f"{head}{headers}\r\n".encode() + content)
    return connection


def test_sigterm_finishes_requests_keeps_their_scans_and_leaves_a_log_without_secrets(local):
    local.add(photo := jpeg(0))
    assert local.search(photo)  # so that the server has nothing to compile while it stops
    local.scans.configure(enabled=True)
    command = [sys.executable, "-m", "seenit", "serve", local.database.folder, "--port", "0", "--keys"]
    command += ["--json", "--log", "json", "--jobs", "1", "--stop-timeout", "3"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        try:
            ready = json.loads(server.stdout.readline())
            url, key = ready["url"], ready["keys"]["search"]
            with httpx.Client(base_url=url, trust_env=False, headers={"User-Agent": "secret"}) as client:
                token = client.post("/v1/session", json={"key": key}).json()["token"]
                client.get("/v1/items/1/thumbnail", params={"session": token})
                client.get("/v1/items", params={"session": token, "text": "secret"})
                client.get(f"/v1/items/{key}/secret%0A")
                client.get("/v1/health")
            headers = f"Authorization: Bearer {key}\r\nExpect: 100-continue\r\n"
            with (
                begin_search(url, b"", len(photo), headers) as finished,
                begin_search(url, b"", len(photo), headers) as stalled,
            ):
                assert finished.recv(999)[:12] == stalled.recv(999)[:12] == b"HTTP/1.1 100"
                server.send_signal(signal.SIGTERM)
                finished.sendall(photo)
                assert (finished.recv(12), stalled.recv(12)) == (b"HTTP/1.1 200", b"HTTP/1.1 503")
            log = server.communicate(timeout=120)[1].decode()
        finally:
            server.kill()

    assert server.returncode == 0
    assert local.scans.summary().scans == 1
    assert not [text for text in (key, token, "secret", "trace") if text in log]
    requests = [line for line in map(json.loads, log.splitlines()) if "path" in line]
    assert [(each["role"], each["path"], each["status"]) for each in requests] == [
        ("-", "/v1/session", 200),
        ("search", "/v1/items/1/thumbnail", 200),
        ("search", "/v1/items", 200),
        ("-", "/v1/items/*/*", 401),
        ("search", "/v1/search", 200),
        ("search", "/v1/search", 503),
    ]
    assert (requests[4]["client"], requests[4]["received"]) == ("127.0.0.1", len(photo))


def test_a_stop_has_a_bound_even_if_work_cannot_be_cancelled():
    program = """
import os, signal, threading
from seenit.server import stopping
stopping.TIDY_S = 0.1
with stopping.Shutdown(0) as shutdown:
    shutdown.before_forced_exit(lambda: print("last step", flush=True))
    threading.Thread(target=threading.Event().wait).start()
    signal.raise_signal(signal.SIGTERM)
    print("went on")
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)

    assert (ended.returncode, ended.stdout) == (0, "last step\n")


def test_reading_a_clip_stops_when_its_sender_hangs_up(local, serve, monkeypatch, tmp_path):
    clip = clips.write(tmp_path / "clip.mp4", clips.pan(1, 3)).read_bytes()
    began, stopped, given_up = threading.Event(), threading.Event(), threading.Event()

    def read_for_ever(video, *options):
        began.set()
        with pytest.raises(WorkCancelled):
            while not given_up.wait(0.02):
                with Video(io.BytesIO(video)) as opened:
                    next(opened.frames())
        stopped.set()

    monkeypatch.setattr(local, "run_clip", read_for_ever)
    try:
        with begin_search(serve(), clip):
            assert began.wait(60)
        assert stopped.wait(60)
    finally:
        given_up.set()


@pytest.mark.parametrize("as_json", [False, True])
def test_no_message_can_forge_a_line(as_json):
    record = logging.makeLogRecord(
        {"levelname": "WARNING", "msg": "a\n2027 info b\r\x1b[2J\u2028\x85\udc80c"}
    )

    assert logs.LineFormatter(as_json).format(record).isprintable()


def test_a_log_that_nobody_reads_holds_nothing_up_and_tells_of_its_gap(monkeypatch):
    monkeypatch.setattr(logs, "MAX_QUEUED", 5)
    reader, writer = os.pipe()
    handler = logs.BackgroundHandler(writer)
    for _ in range(20):
        handler.handle(logging.makeLogRecord({"msg": "x" * 2_000_000}))

    with os.fdopen(reader, "rb") as pipe:
        lines = []
        reading = threading.Thread(target=lambda: lines.extend(pipe))
        reading.start()
        while not handler._lines.empty():
            time.sleep(0.01)
        handler.handle(logging.makeLogRecord({"msg": "last"}))
        handler.close()
        handler._thread.join()
        os.close(writer)
        reading.join()
    assert len(lines) < 10
    assert sum(int(line.split()[0]) if b"left out" in line else 1 for line in lines) == 21
