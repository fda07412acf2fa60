"""Searching by photo."""

from functools import partial
from typing import Annotated

from fastapi import Query, Response

from seenit.media.photos import read_photo, thumbnail
from seenit.search.results import Result
from seenit.server.routing import RAW_BODY, PhotoBody, Routes, Searching, Served, binary

routes = Routes("search")

_PREVIEW_SIDE = 1600


@routes.search.post("/search", openapi_extra=RAW_BODY)
async def search(
    service: Served,
    photo: PhotoBody,
    request: Searching,
    budget: Annotated[int | None, Query(description="Answer as if to a packet of this many bytes")] = None,
) -> Result:
    """Find the items that a photo shows. Send its file as the body, or as `photo` in a form."""
    run = service.run_search if budget is None else partial(service.collection.run_within, budget)
    return await service.search(run, photo, request)


@routes.search.post(
    "/preview", openapi_extra=RAW_BODY, response_class=Response, responses={200: binary("image/jpeg")}
)
async def preview(service: Served, photo: PhotoBody) -> Response:
    """Convert a photo that a browser cannot show. The header `Photo-Size` holds its full size as `W,H`."""
    return await service.compute(_preview, photo)


def _preview(content: bytes) -> Response:
    photo = read_photo(content, _PREVIEW_SIDE)
    size = {"Photo-Size": f"{photo.size[0]},{photo.size[1]}"}
    return Response(thumbnail(photo, _PREVIEW_SIDE), headers=size, media_type="image/jpeg")
