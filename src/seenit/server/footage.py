"""The routes by which any video file is watched: as it is, a frame at a time, converted, or as a clip."""

import mimetypes
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, BinaryIO
from urllib.parse import quote

from fastapi import Depends, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from seenit.footage.base import clip_name
from seenit.media import transcoding
from seenit.media.files import stamp_of
from seenit.media.photos import thumbnail
from seenit.media.playback import FootageFile, Playback, describe, media_type_of
from seenit.server.routing import Routes, Served, sends
from seenit.server.service import Service

_FRAME_SIDE = 1280
_CHUNK_BYTES = 1 << 20
_REVALIDATE = {"Cache-Control": "private, no-cache"}  # an item's video can be replaced

Seconds = Annotated[float, Query(ge=0, le=1e9, description="Seconds from the start of the video")]


def add_footage_routes(routes: Routes, base: str, locate: Callable[..., FootageFile]) -> None:
    """`locate` is a dependency that finds the file, from the parameters in the path `base`."""

    def shown(service: Served, file: Annotated[FootageFile, Depends(locate)]) -> FootageFile:
        return file if service.access.is_owner else replace(file, name=FootageFile.name)

    located: Any = Depends(shown)
    kind = base.split("/")[1]

    def route(name: str, path: str, **options: Any) -> Any:
        """Rights go by a route's name, which is the same for every kind of footage."""
        operation = name if kind == "items" else f"{name}_of_{kind}"
        return routes.search.get(f"{base}/{path}", name=name, operation_id=operation, **options)

    @route("get_playback", "footage")
    def get_playback(service: Served, file: FootageFile = located) -> Playback:
        """Describe the video's file. Unless it is `direct`, a browser needs its converted parts."""
        about = describe(file)
        return about if _may_send(service, file) else replace(about, direct=False)

    @route("play", "video", **sends("video/*"))
    def play(service: Served, file: FootageFile = located) -> Response:
        """Send the video's file as it is. `Range` is honoured."""
        if not _may_send(service, file):
            service.access.require("positions")
        with file.open() as video:
            guessed = mimetypes.guess_type(file.name)[0] or ""
            media_type = media_type_of(video) or (guessed if guessed.startswith("video/") else "video/mp4")
        name = file.name if service.access.is_owner else None
        return FileResponse(
            file.path, 200, _REVALIDATE, media_type, filename=name, content_disposition_type="inline"
        )

    @route("get_frame", "frame", **sends("image/jpeg"))
    async def get_frame(
        request: Request, service: Served, time_s: Seconds, file: FootageFile = located
    ) -> Response:
        """Return one frame of the video."""

        def frame() -> bytes:
            with file.open() as video:
                return thumbnail(video.frame_at(time_s).photo(_FRAME_SIDE), _FRAME_SIDE)

        with service.admission.admit(request, 0):
            return Response(await service.compute(frame), media_type="image/jpeg")

    @route("get_part", "part", **sends("video/mp4"))
    async def get_part(
        request: Request,
        service: Served,
        index: Annotated[int, Query(ge=0, le=10**8)],
        file: FootageFile = located,
    ) -> Response:
        """Return the `part_s` seconds from `index` × `part_s` on, as fragmented MP4 that browsers play."""
        key = str(file.path), stamp_of(file.path), file.duration_s, index
        with service.admission.admit(request, 0):
            part = await service.watching.part(key, partial(transcoding.part, file, index))
        return Response(part, headers=_REVALIDATE, media_type="video/mp4")

    @route("get_clip", "clip", **sends("video/mp4"))
    async def get_clip(
        request: Request, service: Served, start_s: Seconds, end_s: Seconds, file: FootageFile = located
    ) -> Response:
        """Return just those frames, at their full size and with their sound, as an MP4 file."""
        transcoding.check_clip(start_s, end_s)
        with service.admission.admit(request, 0), ExitStack() as stack:
            clip = stack.enter_context(tempfile.TemporaryFile())
            await service.watching.cut(partial(transcoding.write_clip, file, start_s, end_s, clip))
            stack.pop_all()
        name = clip_name(file.name if service.access.is_owner else None, start_s, end_s)
        return attachment(clip, name, "video/mp4")


def attachment(file: BinaryIO, name: str, media_type: str) -> Response:
    """Send an open file that was made for this request, and close it. A `Range` is ignored."""

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")

    escaped = quote(name, errors="backslashreplace")
    named = f'filename="{name}"' if escaped == name else f"filename*=utf-8''{escaped}"
    headers = {
        "Accept-Ranges": "none",
        "Cache-Control": "no-store",
        "Content-Disposition": f"attachment; {named}",
        "Content-Length": str(file.seek(0, os.SEEK_END)),
    }
    return StreamingResponse(chunks(), headers=headers, media_type=media_type)


def _may_send(service: Service, file: FootageFile) -> bool:
    """The file itself has any GPS tag that the camera wrote. What is converted has none."""
    if "positions" in service.access.rights:
        return True
    with file.open() as video:
        return video.position is None
