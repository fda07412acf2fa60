"""Searching with a video, and the report of where things appear."""

from typing import Annotated, BinaryIO

from fastapi import Query, UploadFile
from pydantic import BaseModel, Field

from seenit.records.options import SearchRequest
from seenit.records.results import Result
from seenit.server.parameters import Filtered, SearchQuery
from seenit.server.routing import Routes, Served, body_limit
from seenit.server.service import Service
from seenit.video.report_records import ReportPage, ReportRequest

routes = Routes("videos")

MAX_CLIP_BYTES = 100 * 10**9  # held in the system's temporary folder during the search
VISITORS_LONGEST_S = 120.0  # a longer query would hold one of the server's threads for minutes

Id = Annotated[int, Field(ge=0, lt=2**63)]


class ClipQuery(SearchQuery):
    longest_s: float | None = Field(None, gt=0, description="Refuse a video that lasts longer than this")
    ticket: str | None = Field(
        None, max_length=64, description="A random text, by which `/videos/{ticket}` follows or stops it"
    )


class ReportBody(BaseModel):
    items: list[Id] = Field(default=[], description="The photo items to look for; by default all")
    videos: list[Id] = Field(default=[], description="The videos to look in; by default all")
    after: Id = Field(default=0, description="The previous page's `next`")


async def answer_clip(
    service: Service,
    video: bytes | BinaryIO,
    request: SearchRequest,
    longest_s: float | None = None,
    ticket: str | None = None,
) -> Result:
    if not service.access.is_owner:
        longest_s = min(longest_s or VISITORS_LONGEST_S, VISITORS_LONGEST_S)
    with service.watching.indexing(ticket) as reading:
        return await service.search_clip(
            service.collection.run_clip, video, request, longest_s, reading.watch
        )


@routes.manage.post("/clips", openapi_extra=body_limit(MAX_CLIP_BYTES))
async def search_with_clip(
    service: Served, video: UploadFile, query: Annotated[ClipQuery, Query()]
) -> Result:
    """Find the stretches that a video shares with the stored ones. `/search` takes a small video too."""
    return await answer_clip(service, video.file, query.request(), query.longest_s, query.ticket)


@routes.manage.post("/appearances")
async def report_appearances(service: Served, wanted: Filtered, body: ReportBody | None = None) -> ReportPage:
    """Say when photo items are seen in videos. Ask again with `after` until `next` is null."""
    body = body or ReportBody()
    request = ReportRequest(tuple(body.items), tuple(body.videos), wanted, body.after)
    return await service.compute(service.collection.run_report, request)
