"""The state of the server and of its collection."""

from functools import partial

from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from seenit.records.items import CheckReport, Info
from seenit.server.footage import attachment
from seenit.server.routing import Routes, Served, sends
from seenit.store.backup import exported
from seenit.system.folders import DATABASE_FILE

routes = Routes("upkeep")


@routes.search.get("/health", openapi_extra={"security": []})
async def health() -> dict[str, str]:
    """Answer once the kernels are warm. It needs no key."""
    return {"status": "ok"}


@routes.search.get("/info")
def info(service: Served) -> Info:
    """Count what the collection holds."""
    return service.collection.info()


@routes.search.get("/model", **sends("application/octet-stream"))
def model(service: Served) -> Response:
    """Return the model that made the collection's codes, for devices that extract their own."""
    return Response(service.collection.model.to_bytes(), media_type="application/octet-stream")


@routes.search.get("/metrics", **sends("text/plain"))
def metrics(service: Served) -> Response:
    """Return counters and timings for Prometheus."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@routes.manage.post("/check")
def check(service: Served) -> CheckReport:
    """Read everything, rebuild damaged segments and name any damage to the database."""
    return service.collection.check()


@routes.manage.get("/backup", **sends("application/vnd.sqlite3"))
def backup(service: Served) -> Response:
    """Return the database as it is now. In an empty folder, this one file is the collection.

    It names the videos that were uploaded, whose files come from `/footage/files/{digest}`.
    Each request gets a new copy, so a `Range` is ignored: a download that broke off must begin again.
    """
    file = exported(partial(service.collection.backup, footage=False))
    return attachment(file, DATABASE_FILE, "application/vnd.sqlite3")
