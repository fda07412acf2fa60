"""The page's key, kept in a cookie so that pictures, videos and WebSockets carry it too."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Body, HTTPException, Request, Response

from seenit.server.guard import cookie_name
from seenit.server.keys import Role
from seenit.server.routing import Routes, Served

routes = Routes("session")

_COOKIE_LIFE_S = 30 * 24 * 3600


@dataclass(frozen=True)
class Session:
    name: str  # of the collection
    role: Role
    machine: str  # the server's. A client with another name puts that before the paths of its files


@routes.search.get("/session")
async def session(service: Served, request: Request) -> Session:
    """Tell what the caller's key allows."""
    return Session(service.settings.name, request.state.role, service.machine)


@routes.search.post("/session", openapi_extra={"x-max-bytes": 1_000_000, "security": []})
async def sign_in(
    service: Served, request: Request, response: Response, key: Annotated[str, Body(embed=True)]
) -> Session:
    """Exchange a key for a cookie. Programs send `Authorization: Bearer KEY` instead."""
    if service.settings.keys is None:
        return await session(service, request)
    if (role := service.settings.keys.role_of(key)) is None:
        raise HTTPException(401, "That is not one of this server's keys.", {"WWW-Authenticate": "Bearer"})
    secure = request.url.scheme == "https"
    name = cookie_name(request)
    response.set_cookie(name, key, _COOKIE_LIFE_S, secure=secure, httponly=True, samesite="strict")
    return Session(service.settings.name, role, service.machine)
