"""The scan log. It is the owner's alone."""

from typing import Annotated, Literal

from fastapi import Body, Query, Response
from pydantic import BaseModel, ConfigDict, StrictInt

from seenit.records.options import MAX_PAGE
from seenit.scans.base import AssignRequest
from seenit.scans.records import Scan, ScanAssignment, ScanGroup, ScanSettings, ScanSummary
from seenit.server.routing import Routes, Served, sends

routes = Routes("scans")

_JPEG = b"\xff\xd8\xff"


class ScanSettingsChange(BaseModel):
    """What is left out is kept."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"days": ScanSettings.days}]})

    enabled: bool | None = None
    pictures: bool | None = None
    days: StrictInt | None = None
    megabytes: StrictInt | None = None


@routes.manage.get("/scans")
def list_scans(
    service: Served,
    before: Annotated[int | None, Query(description="The last id of the page before")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
) -> list[Scan]:
    """List the scans, newest first."""
    return service.collection.scans.page(before, limit)


@routes.manage.get("/scans/settings")
def get_scan_settings(service: Served) -> ScanSettings:
    return service.collection.scans.settings()


@routes.manage.patch("/scans/settings")
def configure_scans(service: Served, change: ScanSettingsChange) -> ScanSettings:
    """Turn the log on or off, or change what it keeps."""
    return service.collection.scans.configure(**change.model_dump())


@routes.manage.get("/scans/summary")
def summarise_scans(service: Served, top: int = 10) -> ScanSummary:
    """Count the scans and the misses, and name the most scanned items."""
    return service.collection.scans.summary(top)


@routes.manage.get("/scans/review")
def review_scans(service: Served, limit: int = 20) -> list[ScanGroup]:
    """Return the open misses and ambiguous answers, like ones together."""
    return service.collection.scans.review(limit)


@routes.manage.get("/scans/{scan_id}/content", **sends("image/jpeg"))
def get_scan_content(service: Served, scan_id: int) -> Response:
    """Return a scan's photo, or its packet, if that was kept."""
    content = service.collection.scans.content(scan_id)
    kind = "image/jpeg" if content.startswith(_JPEG) else "application/octet-stream"
    return Response(content, headers={"Cache-Control": "no-store"}, media_type=kind)


@routes.manage.post("/scans/assignments")
def assign_scans(service: Served, request: AssignRequest) -> ScanAssignment:
    """Say that scans show an `item`, or else a new one. The first photo, cropped, becomes a picture of it."""
    return service.adding.submit(service.collection.scans.assign, **vars(request)).result()


@routes.manage.post("/scans/marks")
def mark_scans(
    service: Served,
    scans: Annotated[list[StrictInt], Body()],
    state: Annotated[Literal["open", "unknown", "dismissed"], Body()],
) -> list[Scan]:
    """Put scans up for review, or take them out of it. `unknown` says that they show no item."""
    log = service.collection.scans
    return log.reopen(scans) if state == "open" else log.dismiss(scans, unknown=state == "unknown")


@routes.manage.post("/scans/removals")
def remove_scans(service: Served, scans: Annotated[list[StrictInt], Body(embed=True)]) -> dict[str, int]:
    """Erase these scans."""
    return {"removed": service.collection.scans.remove(scans)}


@routes.manage.delete("/scans")
def clear_scans(service: Served) -> dict[str, int]:
    """Erase all scans."""
    return {"removed": service.collection.scans.clear()}
