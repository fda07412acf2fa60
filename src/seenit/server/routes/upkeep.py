"""The state of the server and of its collection."""

import tempfile
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.background import BackgroundTask

from seenit.folders import DATABASE_FILE
from seenit.records import CheckReport, Info
from seenit.server.routing import Routes, Served, binary

routes = Routes("upkeep")


@routes.search.get("/health", openapi_extra={"security": []})
async def health() -> dict[str, str]:
    """Answer once the kernels are warm. It needs no key."""
    return {"status": "ok"}


@routes.search.get("/info")
def info(service: Served) -> Info:
    """Count what the collection holds."""
    return service.collection.info()


@routes.search.get("/model", response_class=Response, responses={200: binary("application/octet-stream")})
def model(service: Served) -> Response:
    """Return the model that made the collection's codes, for devices that extract their own."""
    return Response(service.collection.model.to_bytes(), media_type="application/octet-stream")


@routes.search.get("/metrics", response_class=Response, responses={200: binary("text/plain")})
def metrics(service: Served) -> Response:
    """Return counters and timings for Prometheus."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@routes.manage.post("/check")
def check(service: Served) -> CheckReport:
    """Read everything, rebuild damaged segments and name any damage to the database."""
    return service.collection.check()


@routes.manage.get("/backup", response_class=Response, responses={200: binary("application/vnd.sqlite3")})
def backup(service: Served) -> Response:
    """Return the database as it is now. In an empty folder, this one file is the whole collection."""
    scratch = tempfile.TemporaryDirectory(prefix="seenit-backup-")  # it also goes if the reply is never sent
    copy = Path(scratch.name, "copy")
    service.collection.backup(copy)
    return FileResponse(
        copy / DATABASE_FILE,
        filename=DATABASE_FILE,
        media_type="application/vnd.sqlite3",
        background=BackgroundTask(scratch.cleanup),
    )
