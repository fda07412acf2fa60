"""--cluster and --shards."""

import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest
from distributed import LocalCluster

import seenit
from seenit.cli.app import run
from seenit.cluster import workers
from tests.pictures import jpeg, picture


def test_a_local_cluster_serves_from_loopback_alone_and_ends_with_the_server(tmp_path):
    with seenit.open(tmp_path / "shop") as plain:
        plain.add([jpeg(0), jpeg(1)], label="old")
    command = [sys.executable, "-m", "seenit", "serve", tmp_path / "shop", "--port", "0", "--json"]
    command += ["--cluster", "local", "--shards", "2", "--log", "off"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0) as server:
        try:
            with seenit.open(json.loads(server.stdout.readline())["url"]) as served:
                served.add(jpeg(2), label="new")
                served.remove(1)
                found = [[hit.label for hit in served.search(picture(seed)).hits] for seed in range(3)]
            family = [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]
            sockets = [each for process in family for each in process.net_connections()]
        finally:
            os.killpg(server.pid, signal.SIGINT)  # as Ctrl+C does
        complaints = server.communicate(timeout=120)[1].splitlines()
    assert server.returncode == 0 and all(b"Compiling" in line for line in complaints)
    assert found == [[], ["old"], ["new"]]
    assert {end.ip for each in sockets for end in (each.laddr, each.raddr) if end} == {"127.0.0.1"}
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(family, timeout=5)[1])
    assert sorted(path.name for path in (tmp_path / "shop" / "shards").iterdir()) == ["1-of-2", "2-of-2"]


def test_a_scheduler_is_reached_by_its_address(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jpg").write_bytes(jpeg(0))
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, scheduler_kwargs=scheduler, **loopback) as cluster:
        assert run(["add", "shop", "a.jpg", "--label", "a", "--cluster", cluster.scheduler_address]) == 0
        with seenit.open("shop", cluster=cluster.scheduler_address, shards="auto") as sharded:
            assert sharded.search(picture(0)).hits[0].label == "a"
    assert "1 added" in capsys.readouterr().out
    assert [path.name for path in tmp_path.glob("seenit-shards/shop-*/*")] == ["1-of-1"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("serve shop --port 0 --shards 2", "Shards need a cluster"),
        ("serve shop --port 0 --cluster local --shards 5000", "up to 1024 shards"),
        ("add shop a.jpg --cluster locale", "an address such as"),
        ("add shop a.jpg --cluster 127.0.0.1:{port}", "No Dask scheduler answers"),
        ("add shop a.jpg --cluster tls://127.0.0.1:{port}", "TLS"),
        ("add http://127.0.0.1:{port} a.jpg --cluster local", "give the cluster to `seenit serve`"),
    ],
)
def test_mistakes_get_a_sentence_and_leave_no_folder(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers, "CONNECT_S", 0.3)
    (tmp_path / "a.jpg").write_bytes(jpeg(0))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert run(arguments.format(port=deaf.getsockname()[1]).split()) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "shop").exists()
