"""What a route module is made of.

    routes = Routes("places")

    @routes.search.post("/places/locate", openapi_extra=RAW_BODY)
    async def locate(service: Served, photo: PhotoBody) -> Location:
        return await service.compute(service.collection.places.locate, photo)

Paths lie below /v1. A plain `def` route runs on a thread of its own, which suits reading and writing.
A `SeenitError` becomes its status and sentence, and the client raises it again.
"""

import json
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import UploadFile
from starlette.requests import HTTPConnection

from seenit.errors import InputError
from seenit.server.limits import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from seenit.server.problems import Problem
from seenit.server.service import Service


def body_limit(max_bytes: int = MAX_UPLOAD_BYTES) -> dict[str, Any]:
    """Return the `openapi_extra` that documents and enforces a route's own limit."""
    return {"x-max-bytes": max_bytes}


def binary(media_type: str) -> dict[str, Any]:
    """Describe a body of bytes to OpenAPI."""
    return {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}


RAW_BODY = body_limit() | {"requestBody": {"required": True, **binary("application/octet-stream")}}


class _SearchRoute(APIRoute):
    """Checks the role and the limits before FastAPI reads a body."""

    roles: tuple[str | None, ...] = (None, "search", "manage")  # the guard lets None reach keyless paths only

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        max_bytes = (self.openapi_extra or {}).get("x-max-bytes", MAX_JSON_BYTES)

        async def handle_if_allowed(request: Request) -> Response:
            if request.state.role not in self.roles:
                raise HTTPException(403, "This caller may only search: changes need the key to manage.")
            if request.method in ("GET", "HEAD"):
                return await handle(request)
            with request.app.state.service.admission.admit(request, max_bytes) as admitted:
                return await handle(admitted)

        return handle_if_allowed


class _ManageRoute(_SearchRoute):
    roles = ("manage",)


class Routes:
    """A module's routes: those on `search` (and all WebSockets) take either key, those on `manage` one."""

    def __init__(self, tag: str) -> None:
        failure: dict[int | str, Any] = {"4XX": {"model": Problem, "description": "Why it was refused"}}
        self.search = APIRouter(tags=[tag], route_class=_SearchRoute, responses=failure)
        self.manage = APIRouter(tags=[tag], route_class=_ManageRoute, responses=failure)


def upload_name(digest: str, filename: str | None) -> str:
    """Name a file whose sender gave no `source`.

    Phones call many photos "image.jpg", and trackers many files "gt.txt": one must not replace another.
    """
    return f"uploads/{digest[:12]}/{filename}"


def json_object(text: str, name: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f'`{name}` must be a JSON object, such as {{"shelf": "A"}}.')
    return value


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


async def read_photo_body(request: Request) -> bytes:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await request.body()
    async with request.form() as form:
        if not isinstance(file := form.get("photo"), UploadFile):
            raise InputError("The form must hold a file named `photo`.")
        return await file.read()


Served = Annotated[Service, Depends(_service)]
PhotoBody = Annotated[bytes, Depends(read_photo_body)]  # the body itself, or the file `photo` of a form
