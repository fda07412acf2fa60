"""What a route module is made of.

    routes = Routes("places")

    @routes.search.post("/places/locate", openapi_extra=RAW_BODY)
    async def locate(service: Served, photo: PhotoBody) -> Location:
        return await service.compute(service.collection.places.locate, photo)

Paths lie below /v1. A plain `def` route runs on a thread of its own, which suits reading and writing.
A `SeenitError` becomes its status and sentence, and the client raises it again.
A route on `search` opens to the key to search once `seenit.server.access` lists it, and its answer's fields.
"""

import functools
import json
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.requests import HTTPConnection

from seenit.errors import InputError, SeenitError
from seenit.records.items import upload_name as upload_name
from seenit.server.access import Access
from seenit.server.limits import MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from seenit.server.problems import Problem
from seenit.server.service import Service
from seenit.server.working import caller

_QUICK_BYTES = 50_000  # a longer answer is filtered on a thread, so that it does not block the event loop


def body_limit(max_bytes: int = MAX_UPLOAD_BYTES) -> dict[str, Any]:
    """Return the `openapi_extra` that documents and enforces a route's own limit."""
    return {"x-max-bytes": max_bytes}


def _binary(media_type: str) -> dict[str, Any]:
    return {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}


def sends(media_type: str) -> dict[str, Any]:
    """Return the keyword arguments of a route that answers with bytes, not JSON."""
    return {"response_class": Response, "responses": {200: _binary(media_type)}}


RAW_BODY = body_limit() | {"requestBody": {"required": True, **_binary("application/octet-stream")}}


class _SearchRoute(APIRoute):
    """Checks the rights and the limits before FastAPI reads a body, and filters a visitor's answer."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        max_bytes = (self.openapi_extra or {}).get("x-max-bytes", MAX_JSON_BYTES)

        async def handle_within_limits(request: Request) -> Response:
            if request.method in ("GET", "HEAD"):
                return await handle(request)
            with request.app.state.service.admission.admit(request, max_bytes) as admitted:
                return await handle(admitted)

        async def handle_if_allowed(request: Request) -> Response:
            caller.set(request)
            access = service_for(request).access
            if access.is_owner:
                return await handle_within_limits(request)
            self._admit(access, request)
            try:
                response = await handle_within_limits(request)
            except SeenitError as error:
                raise access.told(error, await run_in_threadpool(_source_asked_about, request)) from None
            if response.headers.get("content-type") != "application/json" or response.status_code == 204:
                return response
            if len(response.body) < _QUICK_BYTES:
                return self._screened(response, access)
            return await run_in_threadpool(self._screened, response, access)

        return handle_if_allowed

    def _admit(self, access: Access, request: Request) -> None:
        access.admit(self.name, request.query_params)

    @functools.cached_property
    def _answer(self) -> TypeAdapter:
        return TypeAdapter(self.response_model)

    def _screened(self, response: Response, access: Access) -> Response:
        """Parse the JSON and filter it: answers from worker processes exist only in that form."""
        response.body = self._answer.dump_json(access.shown(self._answer.validate_json(bytes(response.body))))
        response.headers["content-length"] = str(len(response.body))
        return response


class _ManageRoute(_SearchRoute):
    def _admit(self, access: Access, request: Request) -> None:
        access.require("manage")


def _source_asked_about(request: Request) -> str | None:
    with suppress(SeenitError, KeyError, ValueError):
        return request.app.state.service.collection.get(int(request.path_params["item_id"])).source
    return None


class Routes:
    """A module's routes: those on `manage` are the owner's, and `access` may open those on `search`."""

    def __init__(self, tag: str) -> None:
        failure: dict[int | str, Any] = {"4XX": {"model": Problem, "description": "Why it was refused"}}
        self.search = APIRouter(tags=[tag], route_class=_SearchRoute, responses=failure)
        self.manage = APIRouter(tags=[tag], route_class=_ManageRoute, responses=failure)


def json_object(text: str, name: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f'`{name}` must be a JSON object, such as {{"shelf": "A"}}.')
    return value


def service_for(connection: HTTPConnection) -> Service:
    state = connection.app.state
    return state.service if connection.state.role == "manage" else state.visited


async def _service(connection: HTTPConnection) -> Service:
    service = service_for(connection)
    if connection.scope["type"] == "websocket":  # FastAPI's route classes handle only HTTP
        caller.set(connection)
        service.access.admit(connection.scope["route"].name, connection.query_params)
    return service


async def read_photo_body(request: Request) -> bytes:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await request.body()
    async with request.form() as form:
        if not isinstance(file := form.get("photo"), UploadFile):
            raise InputError("The form must hold a file named `photo`.")
        return await file.read()


Served = Annotated[Service, Depends(_service)]
PhotoBody = Annotated[bytes, Depends(read_photo_body)]  # the body itself, or the file `photo` of a form
