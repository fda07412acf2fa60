"""Adding videos, and searching from their frames."""

import hashlib
from typing import Annotated

from fastapi import Form, Query, UploadFile
from pydantic import Json

from seenit.records.items import Origin, Outcome, Upload
from seenit.records.options import numbers
from seenit.records.results import Result
from seenit.server.footage import Seconds
from seenit.server.parameters import Searching
from seenit.server.routing import Routes, Served, body_limit, json_object, upload_name
from seenit.server.watching import Indexing
from seenit.video.records import Timeline

routes = Routes("videos")

MAX_VIDEO_BYTES = 100 * 10**9  # it passes through the system's temporary folder


@routes.manage.post("/videos", openapi_extra=body_limit(MAX_VIDEO_BYTES))
def add_video(
    service: Served,
    video: UploadFile,
    label: Annotated[str | None, Form()] = None,
    metadata: Annotated[str, Form(description="A JSON object")] = "{}",
    position: Annotated[str | None, Form(description="`LAT,LON`; by default the video's own")] = None,
    source: Annotated[
        str | None, Form(description="A name of yours. An item that has it is replaced.")
    ] = None,
    item: Annotated[int | None, Form(description="The item to replace")] = None,
    stamp: Annotated[str | None, Form(description="Any text by which to know the file unchanged")] = None,
    origin: Annotated[Json[Origin] | None, Form(description="JSON, as in an entry of a batch")] = None,
    uid: Annotated[str | None, Form(description="Your own unique name for it")] = None,
    into: Annotated[int | None, Form(include_in_schema=False)] = None,  # which the store refuses
    ticket: Annotated[
        str | None, Query(max_length=64, description="A random text, by which to follow or stop its indexing")
    ] = None,
) -> Outcome:
    """Keep a video, and index it. Sending it again carries on where indexing stopped."""
    about = label, json_object(metadata, "metadata"), numbers(position, "`position`", "LAT,LON")
    with service.watching.indexing(ticket) as indexing:
        digest = hashlib.file_digest(video.file, "sha256").hexdigest()  # type: ignore[call-overload]
        name = source or (upload_name(digest, video.filename) if item is None else None)
        upload = Upload(
            None,
            name,
            *about,
            item,
            digest,
            stamp,
            uploaded=True,
            video=video.file,
            watch=indexing.watch,
            origin=origin or Origin(),
            uid=uid,
            into=into,
        )
        return service.adding.submit(service.collection.put, upload).result()


@routes.manage.get("/videos/{ticket}")
async def get_indexing(service: Served, ticket: str) -> Indexing:
    """Say how far the indexing of an uploaded video has come."""
    return service.watching.upload(ticket)


@routes.manage.delete("/videos/{ticket}")
async def stop_indexing(service: Served, ticket: str) -> Indexing:
    """Stop it. What has been committed stays, and can be searched and played."""
    indexing = service.watching.upload(ticket)
    indexing.stopped = True
    return indexing


@routes.search.get("/items/{item_id}/timeline")
def get_timeline(service: Served, item_id: int) -> Timeline:
    """List a video's shots and keyframes."""
    return service.collection.timeline(item_id)


@routes.search.post("/items/{item_id}/search")
async def search_from_frame(service: Served, item_id: int, time_s: Seconds, request: Searching) -> Result:
    """Search with a frame of a stored video or, where its file is not at hand, with the keyframe for it."""
    return await service.search(service.collection.run_moment, item_id, time_s, request)
