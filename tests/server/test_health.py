"""The health check follows the database, and tells a stranger nothing else."""

import shutil

import httpx

from seenit.server import health
from seenit.server.keys import Keys


def test_it_fails_while_the_database_is_gone_or_another(local, serve, monkeypatch, caplog):
    monkeypatch.setattr(health, "PROBE_EVERY_S", 0)
    url, path = serve(keys=Keys("s" * 16, "m" * 16)), local.database.path

    def ask():
        reply = httpx.get(f"{url}/v1/health", trust_env=False)
        assert str(path.parent) not in reply.text
        return reply.status_code

    assert ask() == 200
    away = path.rename(path.with_name("away"))
    assert [ask(), ask()] == [503, 503]
    assert caplog.text.count("The health check fails") == 1
    shutil.copy(away, path)
    assert ask() == 503 and "has been replaced" in caplog.text
    away.replace(path)
    assert ask() == 200
