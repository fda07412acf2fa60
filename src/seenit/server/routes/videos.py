"""Adding videos, playing them, and searching from their frames."""

import hashlib
import mimetypes
from typing import Annotated

from fastapi import Form, Query, Response, UploadFile
from fastapi.responses import FileResponse
from pydantic import Json

from seenit.errors import NotFoundError
from seenit.media.moments import Moment
from seenit.media.photos import frame_pixels, read_photo, thumbnail
from seenit.media.video import Video
from seenit.records.items import Origin, Outcome, Upload
from seenit.records.options import numbers
from seenit.records.results import Result
from seenit.server.parameters import Searching
from seenit.server.routing import Routes, Served, body_limit, json_object, sends, upload_name
from seenit.video.records import Timeline
from seenit.video.storage import original_of

routes = Routes("videos")

MAX_VIDEO_BYTES = 100 * 10**9  # held in the system's temporary folder until it has been indexed
_FRAME_SIDE = 1280

Seconds = Annotated[float, Query(ge=0, le=1e9, description="Seconds from the start of the video")]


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
) -> Outcome:
    """Index a video. Only its keyframes are kept. Sending it again carries on where indexing stopped."""
    about = label, json_object(metadata, "metadata"), numbers(position, "`position`", "LAT,LON")
    digest = hashlib.file_digest(video.file, "sha256").hexdigest()  # type: ignore[call-overload]
    name = source or (upload_name(digest, video.filename) if item is None else None)
    upload = Upload(
        None, name, *about, item, digest, stamp, uploaded=True, video=video.file, origin=origin or Origin()
    )
    return service.adding.submit(service.collection.put, upload).result()


@routes.search.get("/items/{item_id}/timeline")
def get_timeline(service: Served, item_id: int) -> Timeline:
    """List a video's shots and keyframes."""
    return service.collection.timeline(item_id)


@routes.search.post("/items/{item_id}/search")
async def search_from_frame(service: Served, item_id: int, time_s: Seconds, request: Searching) -> Result:
    """Search with a frame of a stored video or, where its file is not at hand, with the keyframe for it."""
    return await service.search(service.collection.run_moment, item_id, time_s, request)


@routes.search.get("/items/{item_id}/video", **sends("video/*"))
def play(service: Served, item_id: int) -> Response:
    """Send the file of a video that was added on the server's own machine. `Range` is honoured."""
    path = _original(service, item_id)
    if "positions" not in service.access.rights:
        with Video(path) as video:
            if video.position is not None:  # the file is sent as it is, with its GPS tag
                service.access.require("positions")
    guessed = mimetypes.guess_type(path)[0] or ""
    return FileResponse(path, media_type=guessed if guessed.startswith("video/") else "video/mp4")


@routes.search.get("/items/{item_id}/frame", **sends("image/jpeg"))
async def get_frame(service: Served, item_id: int, time_s: Seconds) -> Response:
    """Return one frame of such a video, for a browser that cannot play it."""

    def frame() -> bytes:
        pixels = frame_pixels(Moment(_original(service, item_id), time_s))
        return thumbnail(read_photo(pixels, _FRAME_SIDE), _FRAME_SIDE)

    return Response(await service.compute(frame), media_type="image/jpeg")


def _original(service: Served, item_id: int) -> str:
    if (path := original_of(service.collection.get(item_id))) is None:
        raise NotFoundError(f"The server does not have a video file for item {item_id}.")
    return path
