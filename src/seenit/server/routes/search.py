"""Searching by photo."""

from functools import partial

from fastapi import Request, Response
from pydantic import Field, TypeAdapter

from seenit.ingest.sources import holds_video
from seenit.media.photos import read_photo, thumbnail
from seenit.records.items import Upload
from seenit.records.results import Result
from seenit.server.answers import Answered
from seenit.server.parameters import SearchQuery, documented, read_query
from seenit.server.routes.clips import answer_clip
from seenit.server.routing import RAW_BODY, PhotoBody, Routes, Served, read_photo_body, sends, service_for

routes = Routes("search")

_PREVIEW_SIDE = 1600


class PhotoQuery(SearchQuery):
    budget: int | None = Field(None, description="Answer as if to a packet of this many bytes")


@routes.search.post("/search", openapi_extra=RAW_BODY | documented(PhotoQuery), response_model=Result)
async def search(request: Request) -> Response:
    """Find the items that a photo shows. Send its file as the body, or as `photo` in a form.

    A video gives the stretches that it shares with stored videos.
    """
    service, photo = service_for(request), await read_photo_body(request)
    query = read_query(PhotoQuery, request.query_params)
    if holds_video(Upload(photo)) and query.budget is None:
        result = await answer_clip(service, photo, query.request())
        return Response(TypeAdapter(Result).dump_json(result), media_type="application/json")
    run = service.run_search
    if query.budget is not None:
        run = partial(Answered.by, partial(service.collection.run_within, query.budget))
    answered = await service.search(run, photo, asked := query.request())
    service.note_scan("photo", photo, asked, answered.json)
    return Response(answered.json, media_type="application/json")


@routes.search.post("/preview", openapi_extra=RAW_BODY, **sends("image/jpeg"))
async def preview(service: Served, photo: PhotoBody) -> Response:
    """Convert a photo that a browser cannot show. The header `Photo-Size` holds its full size as `W,H`."""
    return await service.compute(_preview, photo)


def _preview(content: bytes) -> Response:
    photo = read_photo(content, _PREVIEW_SIDE)
    size = {"Photo-Size": f"{photo.size[0]},{photo.size[1]}"}
    return Response(thumbnail(photo, _PREVIEW_SIDE), headers=size, media_type="image/jpeg")
