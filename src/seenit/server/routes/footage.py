"""Watching a collection's videos, and saving what was found in them."""

from functools import partial

from fastapi import Response
from fastapi.responses import FileResponse

from seenit.errors import NotFoundError
from seenit.footage.local import Footage
from seenit.footage.records import Excerpt, ExportFormat, FollowRequest, FrameOutline
from seenit.media.playback import FootageFile
from seenit.server.footage import add_footage_routes
from seenit.server.routing import Routes, Served, sends
from seenit.server.service import Service

routes = Routes("footage")

_MEDIA_TYPES = {"csv": "text/csv", "edl": "text/plain", "otio": "application/vnd.pixar.opentimelineio+json"}


def _footage(service: Service) -> Footage:
    if not isinstance(footage := service.collection.footage, Footage):
        raise NotFoundError("This server passes on another one's collection: ask that one for its footage.")
    return footage


def _file_of_item(service: Served, item_id: int) -> FootageFile:
    return _footage(service).file(item_id)


add_footage_routes(routes, "/items/{item_id}", _file_of_item)


@routes.search.post("/items/{item_id}/outlines")
async def follow_outline(service: Served, item_id: int, request: FollowRequest) -> list[FrameOutline]:
    """Follow a hit's `outline_in_item` through a few seconds of its video, and give it for each frame."""
    return await service.watching.compute(partial(service.collection.footage.run_follow, item_id, request))


@routes.search.post("/footage/export/{format}", **sends("text/*"))
def export_times(service: Served, format: ExportFormat, excerpts: list[Excerpt]) -> Response:
    """Return hits, or other parts of videos, as a table, an edit list or an OpenTimelineIO timeline."""
    content = _footage(service).run_export(excerpts, format, named=service.access.is_owner)
    headers = {"Content-Disposition": f'attachment; filename="appearances.{format}"'}
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])


@routes.manage.get("/footage/files/{digest}", **sends("application/octet-stream"))
def get_kept_video(service: Served, digest: str) -> Response:
    """Send a kept video by its SHA-256. A backup has it under that name, in the folder `footage`."""
    return FileResponse(_footage(service).kept(digest), media_type="application/octet-stream")
