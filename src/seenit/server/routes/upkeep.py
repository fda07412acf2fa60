"""The state of the server and of its collection."""

from functools import partial

from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from seenit.errors import CollectionError
from seenit.records.items import CheckReport, Info
from seenit.records.rereading import RereadRequest
from seenit.server.footage import attachment
from seenit.server.lines import LINES, streamed
from seenit.server.parameters import Filtered
from seenit.server.routing import Routes, Served, sends
from seenit.store.backup import exported
from seenit.system.folders import DATABASE_FILE

routes = Routes("upkeep")


@routes.search.get("/health", openapi_extra={"security": []})
async def health(service: Served) -> dict[str, str]:
    """Answer once the kernels are warm, with status 503 if the database cannot be read. It needs no key."""
    if not await service.health.is_sound():
        raise CollectionError("The server cannot read its collection: its log tells the owner why.")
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


@routes.manage.get("/forecast", **sends(LINES))
def forecast(service: Served, filter: Filtered) -> Response:
    """Say which things are weak or will be confused, and why, with one JSON object a line.

    `{"done", "total"}` comes about once a second, and last `{"things", "flagged", "concerns", "summary"}`.
    A failure on the way ends the answer with `{"error", "kind"}`. Closing the connection stops the work.
    """
    return streamed(service.collection.run_forecast(filter, _half_of(service.jobs)))


@routes.manage.post("/reread", **sends(LINES))
def reread(service: Served) -> Response:
    """Describe the items anew, from kept videos and from the files that were added on the server's machine.

    No path that a client has sent is opened, so uploads and places stay as they are. The codes for a newer
    model are made ready, and `seenit reread` puts them to use once the server has stopped.
    The lines are those of `/forecast`, but the last is the report.
    """
    return streamed(service.collection.run_reread(RereadRequest(jobs=_half_of(service.jobs), served=True)))


def _half_of(cores: int) -> int:
    """Leave the others to searches."""
    return max(1, cores // 2)


@routes.manage.get("/backup", **sends("application/vnd.sqlite3"))
def backup(service: Served) -> Response:
    """Return the database as it is now. In an empty folder, this one file is the collection.

    It names the videos that were uploaded, whose files come from `/footage/files/{digest}`.
    Each request gets a new copy, so a `Range` is ignored: a download that broke off must begin again.
    """
    file = exported(partial(service.collection.backup, footage=False))
    return attachment(file, DATABASE_FILE, "application/vnd.sqlite3")
